"""The ways in which a SKILL.md can depart from the plainest form, each with a bit.

A file is parsed once for all agents. Each agent's declaration says which faults it tolerates.
"""

# Raise this whenever parsing or the order of the codes changes: stored files are parsed again.
PARSER_VERSION = 1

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
)
BITS = {code: 1 << position for position, code in enumerate(CODES)}


def mask(*codes: str) -> int:
    return sum({BITS[code] for code in codes})


def codes(faults: int) -> list[str]:
    return [code for code in CODES if faults & BITS[code]]


UNREADABLE, BELOW_LINK, LINKED_FILE, OUT_OF_REACH, FOREIGN, HAS_CR = map(
    BITS.__getitem__, CODES[:6]
)
LINKED = BELOW_LINK | LINKED_FILE

TOO_LARGE = BITS["too-large"]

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
_ANONYMOUS = mask("no-name", "no-description")


def may_be_private(faults: int) -> bool:
    """A link to a file that shows no sign of being a skill may lead to anything of the user's."""
    return bool(faults & LINKED_FILE and (faults & NO_HEADER or faults & _ANONYMOUS == _ANONYMOUS))
