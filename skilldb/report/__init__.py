"""The HTML report, for one machine or a fleet: one file that needs nothing else."""
