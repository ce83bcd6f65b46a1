"""Running git, and reading trees, blobs and ignore rules through it."""
