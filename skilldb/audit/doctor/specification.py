"""The checks of the Agent Skills specification, for a SKILL.md that no agent loads."""

from collections.abc import Iterator

from skilldb import diskpath, limits
from skilldb.audit.doctor import between_agents, lint
from skilldb.audit.doctor.text_facts import facts_of
from skilldb.fs.reading import ABSENT, TooLargeError, read_bytes, reason, sha256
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


def check(path: str, texts: list[lint.Text], bodies: dict[str, str]) -> Iterator[Problem]:
    """The file's problems. It is added to `texts` and `bodies`, for one check of all links."""
    try:
        data = read_bytes(path, limits.SKILL_BYTES)
    except TooLargeError as error:
        yield problem("too-large", path, 0, reason(error))
        return
    except OSError as error:
        code = "dangling-link" if error.errno in ABSENT else "unreadable"
        yield problem(code, path, 0, reason(error))
        return

    parsed = parse(data)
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
    text = lint.Text(path, sha256(data), facts_of(parsed.head, parsed.body))
    texts.append(text)
    bodies[text.sha256] = parsed.body
    yield from lint.invisible_character(text)
    if bits & _ERRORS:
        return
    yield from lint.of_header(text, parsed.name, parsed.description)
    yield from _of_optional_keys(path, parsed)
    if parsed.lenient:
        whole = parsed.head + parsed.body
        yield from between_agents.misread(path, whole, parsed.description, bits, parsed.lenient)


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
