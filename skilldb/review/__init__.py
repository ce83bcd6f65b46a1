"""The review gate: `lock`, `verify` and `diff`, on a repository as every clone has it.

A `Tree` holds the files that git has, in the working tree or in a commit. `collect` runs discovery
on one to make a manifest, which is then written as the lock or compared with another.
"""

LOCK_FILE = "skilldb.lock"
