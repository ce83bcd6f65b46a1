"""The review gate: `lock`, `verify` and `diff`, on a repository as every clone has it.

A `Tree` holds the files that git has, in the working tree or in a commit. `collect` runs discovery
on one to make a manifest, which is then written as the lock or compared with another.
"""

LOCK_FILE = "skilldb.lock"

# What lock format 1 covers: these agents, in the order in which they name a skill, and these keys.
LOCKED_AGENTS = ("0x0", "opencode", "codex", "gemini", "claude")
LOCKED_KEYS = frozenset(
    {
        *("paths", "urls", "permission", "resets_permission", "placeholders"),
        *("overrides", "plugins", "plugins_only", "plugins_on", "rules", "markers", "trust"),
        *("products", "disabled", "enabled", "folder_trust"),
    }
)
