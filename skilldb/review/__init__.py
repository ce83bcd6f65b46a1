"""The review gate: a repository as every clone has it, locked, verified and compared."""

LOCK_FILE = "skilldb.lock"
