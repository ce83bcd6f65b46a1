"""How large untrusted input may be. docs/limits.md lists these for users."""

MIB = 1024 * 1024

SKILL_BYTES = 4 * MIB
HEADER_BYTES = 128 * 1024
HEADER_NODES = 10_000
YAML_LEVELS = 64
CONFIG_BYTES = 4 * MIB
CONFIG_NODES = 1_000_000

SOURCE_DEPTH = 64
SOURCE_FOLDERS = 1_000_000
# A few links can multiply into any number of paths, so these count against a tighter limit.
SOURCE_REVISITS = 100_000

REMOTE_INDEX_BYTES = 32 * MIB
REMOTE_ENTRIES = 100_000
REMOTE_SKILL_BYTES = 256 * MIB
REMOTE_SKILL_FILES = 10_000
WAIT_WITH_COPY_SECONDS = 2.0
WAIT_WITHOUT_COPY_SECONDS = 15.0

LOCK_BYTES = 256 * MIB
SERVED_FILE_BYTES = 16 * MIB

# The names that MCP's lists and `doctor` look at in one skill, and the text that `doctor` checks.
WALKED_NAMES = 10_000
CHECKED_FILE_BYTES = 4 * MIB

# Lists for a model.
LISTED_FILES = 200
LISTED_MATCHES = 100
LISTED_DESCRIPTION = 1024

KEPT_FILE_BYTES = 256 * 1024  # A plugin's or a remote skill's file, for the log.
SEARCHED_FILE_BYTES = 64 * MIB
RECORD_BYTES = 16 * MIB  # An installer's lock file.
COMPARED_FOLDER_BYTES = 256 * MIB  # A skill or a plugin that is checked against a record.
TRANSCRIPT_RECORD_BYTES = 8 * MIB

EXPORT_BYTES = 256 * MIB
EXPORT_LINE_BYTES = 32 * MIB
MACHINE_NAME = 200
