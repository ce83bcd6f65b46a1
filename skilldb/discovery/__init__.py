"""From the disk to values: config, sources in order, the walk and the header. No SQL."""
