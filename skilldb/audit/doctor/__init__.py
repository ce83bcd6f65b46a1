"""`doctor`. `checkup` runs the checks in the other modules, and `fixing` is `--fix`."""
