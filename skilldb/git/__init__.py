"""Everything that runs git or parses its output. Nothing here writes to a repository.

`runner` starts git. `blobs` and `trees` read objects, `revisions` and `history` read commits, and
`checkout` reads the working tree. `ignore` says what git ignores, and `unignored` lists the files
of skills without that.
"""
