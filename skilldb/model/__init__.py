"""Plain values: skills, sources and problems. Nothing here reads a file or the database."""
