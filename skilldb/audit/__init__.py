"""Why a skill wins, where it came from, what changed and what is wrong."""
