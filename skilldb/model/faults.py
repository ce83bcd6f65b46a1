"""The ways in which a SKILL.md can depart from the plainest form, each with a bit.

A file is parsed once for all agents. Each agent's declaration says which faults it tolerates.
"""

# Raise this whenever parsing or the order of the codes changes: stored files are parsed again.
PARSER_VERSION = 2

CODES = (
    *("unreadable", "below-link", "linked-file", "out-of-reach", "foreign-index", "has-cr"),
    *("no-header", "script-header", "too-large"),
    *("no-name", "no-description", "null-name", "null-description"),
    *("blank-description", "long-name", "metadata-not-map"),
    *("two-values", "stray-line", "structured-value"),
    *("space-before-header", "cr-line-ends", "byte-order-mark", "not-utf-8"),
    *("unclosed-header", "odd-fence", "bare-colon", "bare-colon-crlf"),
    *("unquoted-value", "invalid-value", "scalar-not-text", "brackets-not-text"),
    *("key-spelling", "name-case", "description-case", "repeated-key", "user-only"),
    *("switch-not-boolean", "always-apply", "long-description", "over-megabyte", "over-mebibyte"),
    *("invocable-not-boolean", "option-not-text", "tab-indent"),
)
# These are no faults, but decide who may invoke a skill, when it loads, or how it is shown.
TRAITS = (
    *("user-only-word", "model-only", "needs-paths", "when-to-use", "private"),
    "block-ends-header",  # The description is a `|` or `>` block, and the closing fence follows.
    "header-without-keys",  # The header is valid YAML, but a list or a text.
)
BITS = {code: 1 << position for position, code in enumerate(CODES + TRAITS)}


def mask(*codes: str) -> int:
    return sum({BITS[code] for code in codes})


def codes(faults: int) -> list[str]:
    return [code for code in CODES if faults & BITS[code]]


UNREADABLE, BELOW_LINK, LINKED_FILE, OUT_OF_REACH, FOREIGN, HAS_CR = map(
    BITS.__getitem__, CODES[:6]
)
LINKED = BELOW_LINK | LINKED_FILE

TOO_LARGE, PRIVATE = BITS["too-large"], BITS["private"]
# What the header's switches say. A lenient reading of it may find others.
SWITCHES = mask("user-only", "user-only-word", "model-only", "needs-paths", "when-to-use")

# skilldb cannot offer these to any agent.
UNUSABLE = mask("unreadable", "out-of-reach", "too-large")
NO_HEADER = mask("no-header", "script-header")
MISPLACED_HEADER = mask("space-before-header", "cr-line-ends")
# Not valid YAML, and the meaning is not plain.
AMBIGUOUS = mask("two-values", "stray-line", "structured-value")
# Not what 0x0 reads, though the meaning is plain.
REPAIRABLE = MISPLACED_HEADER | mask(
    *("bare-colon-crlf", "unquoted-value", "invalid-value", "scalar-not-text"),
    *("brackets-not-text", "key-spelling", "name-case", "description-case", "repeated-key"),
)
# What `parse.mend` can put right in the file itself.
MENDABLE = REPAIRABLE | mask("bare-colon", "byte-order-mark")
_ANONYMOUS = mask("no-name", "no-description")


def is_anonymous(faults: int) -> bool:
    """Whether the file shows no sign of being a skill, and so may be anything of the user's."""
    return bool(faults & NO_HEADER or faults & _ANONYMOUS == _ANONYMOUS)
