"""What changed: manifests, their differences, `scan`, `log` and `watch`."""
