"""Writing and reading skilldb.lock: JSON Lines, with a block for each config, skill and file.

Every line stands on its own, so that a diff reads well and a union merge stays valid. The first
line gives the format, and the last marks the end, so that a file that was cut off is noticed.
"""

import json
import re
from typing import Any, NamedTuple

from skilldb import limits
from skilldb.changes.manifest import Manifest, SkillRecord
from skilldb.errors import SkilldbError
from skilldb.fs.reading import read_bytes, reason
from skilldb.fs.skill_files import FileState
from skilldb.model.layout import ROOT, SKILL_FILE
from skilldb.paths import native, portable
from skilldb.review.records import is_skill, path_of, single_file
from skilldb.text import decode

FORMAT = 2
_FORMAT_KEY = "skilldb-lock"
_END_KEY = "end"
_FIRST_LINE = re.compile(rf'\s*\{{\s*"{_FORMAT_KEY}"\s*:\s*(?P<format>\d{{1,9}})')
_CONFLICT_MARKER = re.compile(r"\n(<{7}|={7}|>{7})")
_FIX = "restore it, or review the skills and run `skilldb lock`"

_Line = dict[str, Any]


class Lock(NamedTuple):
    """What a lock file holds."""

    format: int
    manifest: Manifest


def dumps(manifest: Manifest) -> str:
    """The text of the lock. Equal manifests give the same bytes on every machine."""
    manifest = manifest.with_paths(portable)
    blocks: list[list[_Line]] = [[{_FORMAT_KEY: FORMAT}]]
    for file, keys in sorted(manifest.configs.items()):
        blocks.append([{"config": file, key: keys[key]} for key in sorted(keys)])

    wins = _wins_by_skill(manifest)
    for key, item in sorted(manifest.items.items()):
        lines: list[_Line]
        if is_skill(item):
            owner = {"skill": key}
            lines = [owner | {"name": item.name}]
            files = [
                owner | {"file": path} | _state(item.files[path]) for path in sorted(item.files)
            ]
        else:
            owner = {"path": key}
            lines = [owner | _state(item.files[ROOT])]
            files = []
        lines += [owner | {"can": fact} for fact in item.capabilities or ()]
        lines += [{**owner, "wins": win} for win in wins.get(key, ())]
        lines += files
        blocks.append(lines)
    blocks.append([{_END_KEY: True}])

    texts = ["\n".join(map(json.dumps, lines)) for lines in blocks]
    return "\n\n".join(texts) + "\n"


def _wins_by_skill(manifest: Manifest) -> dict[str, list[dict[str, str]]]:
    wins: dict[str, list[dict[str, str]]] = {}
    for name, by_agent in sorted(manifest.winners.items()):
        for agent, by_package in sorted(by_agent.items()):
            for package, key in sorted(by_package.items()):
                wins.setdefault(key, []).append({"name": name, "agent": agent, "in": package})
    return wins


def _state(state: FileState) -> _Line:
    line: _Line = {}
    if state.sha256:
        line["sha256"] = state.sha256
    if state.executable:
        line["executable"] = True
    if state.link:
        line["link"] = state.link
    return line


def read(path: str) -> Lock:
    """The lock in a file. Raises SkilldbError if the file is missing or damaged."""
    try:
        data = read_bytes(path, limits.LOCK_BYTES)
    except FileNotFoundError:
        cause = "there is no lock file; create it with `skilldb lock`"
        raise SkilldbError(f"{path}: {cause}") from None
    except OSError as error:
        raise SkilldbError(f"{path}: cannot be read ({reason(error)})") from None
    text, _ = decode(data)
    return loads(path, text)


def loads(path: str, text: str) -> Lock:
    """The lock in a text. `path` is only for error messages."""
    manifest = Manifest({}, {}, {})
    for number, line in _inner_lines(path, text):
        try:
            _add_line(manifest, json.loads(line))
        except ValueError, KeyError, TypeError, AttributeError, RecursionError:
            cause = "this line is malformed, or contradicts an earlier one"
            raise SkilldbError(f"{path}:{number}: {cause}; {_FIX}") from None
    version = readable_format(path, text)
    for key, item in manifest.items.items():
        facts = tuple(sorted(set(item.capabilities or ()))) if version > 1 else None
        main = next((name for name in sorted(item.files) if name.lower() == "skill.md"), None)
        location = path_of(key, main) if main else item.location
        manifest.items[key] = item._replace(capabilities=facts, location=location)
    return Lock(version, manifest.with_paths(native))


def readable_format(path: str, text: str) -> int:
    """The lock's format, or 0 if the text is no lock. Raises if a newer skilldb wrote it."""
    first_line = _FIRST_LINE.match(text)
    if first_line is None:
        return 0
    version = int(first_line["format"])
    if version > FORMAT:
        raise SkilldbError(f"{path}: the lock has format {version}, from a newer skilldb; upgrade")
    return version


def _inner_lines(path: str, text: str) -> list[tuple[int, str]]:
    """Check that the lock is whole, and number the lines between its first and its last."""
    if marker := _CONFLICT_MARKER.search("\n" + text):
        number = text.count("\n", 0, marker.start()) + 1
        cause = "the lock has merge conflict markers; merge the skills, then run `skilldb lock`"
        raise SkilldbError(f"{path}:{number}: {cause}")

    lines = [(number, line) for number, line in enumerate(text.split("\n"), 1) if line.strip()]
    if lines and not readable_format(path, text):
        raise SkilldbError(f"{path}:1: this is not a skilldb lock, or it is cut off; {_FIX}")
    last_line = text.rstrip().rpartition("\n")[-1]
    if re.sub(r"\s", "", last_line) != f'{{"{_END_KEY}":true}}':
        raise SkilldbError(f"{path}: the lock is cut off; {_FIX}")
    return lines[1:-1]


def _add_line(manifest: Manifest, line: _Line) -> None:
    """Add what one line says. A line of the wrong shape raises whichever error it runs into."""
    if "config" in line:
        file = _text(line.pop("config"))
        keys = manifest.configs.setdefault(file, {})
        for key, value in line.items():
            if key == "url_ids":
                value = [_text(url_id) for url_id in value]
            _set_once(keys, key, value)
        return

    key = _text(line["path"] if "path" in line else line["skill"])
    if "can" in line:
        item = manifest.items[key]
        facts = (*(item.capabilities or ()), _text(line["can"]))
        manifest.items[key] = item._replace(capabilities=facts)
    elif "name" in line:
        item = SkillRecord(
            name=_text(line["name"]),
            description="",
            location=f"{key}/{SKILL_FILE}",
            source="",
            sha256=None,
            files={},
        )
        if manifest.items.setdefault(key, item).name != item.name:
            raise ValueError
    elif "wins" in line:
        win = line["wins"]
        by_agent = manifest.winners.setdefault(_text(win["name"]), {})
        by_package = by_agent.setdefault(_text(win["agent"]), {})
        by_package[_text(win["in"])] = key
    else:
        state = FileState(line.get("sha256"), line.get("executable", False), line.get("link"))
        hash(state)  # Raises TypeError if a field is a list or an object.
        if "path" in line:
            manifest.items.setdefault(key, single_file(key, state))
        _set_once(manifest.items[key].files, ROOT if "path" in line else line["file"], state)


def _text(value: Any) -> str:
    if not isinstance(value, str):
        raise TypeError
    return value


def _set_once(mapping: dict[str, Any], key: Any, value: Any) -> None:
    """Refuse a second, different value: it could overrule the line that a reviewer read."""
    if mapping.setdefault(_text(key), value) != value:
        raise ValueError
