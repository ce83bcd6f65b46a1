"""The checks of the Agent Skills specification, for a SKILL.md that no agent loads."""

from collections.abc import Iterator

from skilldb import diskpath, limits
from skilldb.audit.doctor import between_agents, lint
from skilldb.fs.reading import ABSENT, TooLargeError, read_bytes, reason
from skilldb.model import faults
from skilldb.model.problems import ERROR, Problem, problem
from skilldb.parse.fields import line_of
from skilldb.parse.header import Parsed, parse

_LONGEST_COMPATIBILITY = 500
# Without a header that has a name and a description in valid YAML, a file is no skill at all.
_ERRORS = (
    faults.NO_HEADER
    | faults.AMBIGUOUS
    | faults.mask("no-name", "null-name", "no-description", "null-description", "too-large")
    | faults.mask("blank-description", "unclosed-header")
)
_WARNINGS = faults.MENDABLE | faults.mask("not-utf-8", "odd-fence", "metadata-not-map")


def check(path: str, texts: list[lint.Text]) -> Iterator[Problem]:
    """The file's problems. Its text is added to `texts`, whose links are checked together."""
    try:
        parsed = parse(read_bytes(path, limits.SKILL_BYTES))
    except TooLargeError as error:
        yield problem("too-large", path, 0, reason(error))
        return
    except OSError as error:
        code = "dangling-link" if error.errno in ABSENT else "unreadable"
        yield problem(code, path, 0, reason(error))
        return

    bits = parsed.traits
    for fault in parsed.faults:
        bit = faults.BITS[fault.code]
        bits |= bit
        found = problem(fault.code, path, fault.line, fault.detail)
        if bit & _ERRORS:
            yield found._replace(severity=ERROR)
        elif bit & _WARNINGS:
            yield found._replace(severity="warning")
    if faults.is_anonymous(bits) and diskpath.islink(path):
        return  # It may be any file of the user's, and a finding can quote from it.
    texts.append(lint.Text(path, parsed.head, parsed.body))
    yield from lint.invisible_character(path, parsed.head + parsed.body)
    if bits & _ERRORS:
        return
    yield from lint.of_header(path, parsed.name, parsed.description, parsed.head)
    yield from _of_optional_keys(path, parsed)
    if parsed.lenient:
        text = parsed.head + parsed.body
        yield from between_agents.misread(path, text, parsed.description, bits, parsed.lenient)


def _of_optional_keys(path: str, parsed: Parsed) -> Iterator[Problem]:
    keys = parsed.metadata
    if "compatibility" in keys:
        value = keys["compatibility"]
        if not (isinstance(value, str) and 1 <= len(value) <= _LONGEST_COMPATIBILITY):
            yield problem("spec-compatibility", path, line_of(parsed.head, "compatibility"))
    if isinstance(keys.get("metadata"), dict):
        for key, value in keys["metadata"].items():
            if not isinstance(value, str):
                yield problem("spec-metadata", path, line_of(parsed.head, "metadata"), key)
                break
