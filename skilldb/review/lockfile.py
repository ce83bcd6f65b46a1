"""skilldb.lock: JSON Lines in blocks, one for each config file and each skill.

Every line stands on its own, so that a diff reads well and a union merge stays valid.
"""

import json
import re
from json.encoder import encode_basestring_ascii as quoted
from typing import Any

from skilldb import limits
from skilldb.changes.manifest import Item, Manifest
from skilldb.errors import SkilldbError
from skilldb.fs.reading import read_bytes, reason
from skilldb.fs.skill_files import FileState
from skilldb.model.layout import SKILL_FILE
from skilldb.paths import native, portable
from skilldb.text import decode

FORMAT = 1
_FIRST, _LAST = "skilldb-lock", "end"
_AGAIN = "restore it, or review the skills and run `skilldb lock`"


def dumps(manifest: Manifest) -> str:
    manifest = manifest.with_paths(portable)
    wins: dict[str, list[str]] = {}
    for name, by_agent in sorted(manifest.winners.items()):
        for agent, by_package in sorted(by_agent.items()):
            for package, key in sorted(by_package.items()):
                won = f'"name": {quoted(name)}, "agent": {quoted(agent)}, "in": {quoted(package)}'
                wins.setdefault(key, []).append(f'"wins": {{{won}}}')

    blocks = [[json.dumps({_FIRST: FORMAT})]]
    for file, keys in sorted(manifest.configs.items()):
        blocks.append([json.dumps({"config": file, key: keys[key]}) for key in sorted(keys)])
    # These lines are so many that they are put together by hand, which is twice as fast.
    for key, item in sorted(manifest.items.items()):
        facts = [f'"name": {quoted(item.name)}', *wins.get(key, ())]
        facts += [_file_facts(path, *state) for path, state in sorted(item.files.items())]
        skill = quoted(key)
        blocks.append([f'{{"skill": {skill}, {each}}}' for each in facts])
    blocks.append([json.dumps({_LAST: True})])
    return "\n\n".join(map("\n".join, blocks)) + "\n"


def _file_facts(path: str, sha256: str | None, executable: bool, link: str | None) -> str:
    return (
        f'"file": {quoted(path)}'
        + (f', "sha256": {quoted(sha256)}' if sha256 else "")
        + (', "executable": true' if executable else "")
        + (f', "link": {quoted(link)}' if link else "")
    )


def read(path: str) -> Manifest:
    try:
        data = read_bytes(path, limits.LOCK_BYTES)
    except FileNotFoundError:
        raise SkilldbError(
            f"{path}: there is no lock file; create it with `skilldb lock`"
        ) from None
    except OSError as error:
        raise SkilldbError(f"{path}: cannot be read ({reason(error)})") from None
    return loads(path, decode(data)[0])


def loads(path: str, text: str) -> Manifest:
    if marker := re.search(r"\n(<{7}|={7}|>{7})", "\n" + text):
        number = text.count("\n", 0, marker.start()) + 1
        cause = "the lock has merge conflict markers; merge the skills, then run `skilldb lock`"
        raise SkilldbError(f"{path}:{number}: {cause}")
    version = readable_format(path, text)
    lines = [(number, line) for number, line in enumerate(text.split("\n"), 1) if line.strip()]
    if lines and not version:
        raise SkilldbError(f"{path}:1: this is not a skilldb lock, or it is cut off; {_AGAIN}")
    if not lines or "".join(lines[-1][1].split()) != f'{{"{_LAST}":true}}':
        raise SkilldbError(f"{path}: the lock is cut off; {_AGAIN}")

    manifest, parse = Manifest({}, {}, {}), json.JSONDecoder().raw_decode
    for number, line in lines[1:-1]:
        try:
            bare = line.strip(" \t\r")  # Only what JSON counts as blank.
            facts, end = parse(bare)
            if end < len(bare):
                raise ValueError
            _take(facts, manifest)
        except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
            cause = "this line is malformed, or contradicts an earlier one"
            raise SkilldbError(f"{path}:{number}: {cause}; {_AGAIN}") from None
    return manifest.with_paths(native)


def readable_format(path: str, text: str) -> int:
    """0 if the text does not start as a lock does. One from a newer skilldb is an error."""
    first = re.match(rf'\s*\{{\s*"{_FIRST}"\s*:\s*(\d{{1,9}})', text)
    version = int(first[1]) if first else 0
    if version > FORMAT:
        raise SkilldbError(f"{path}: the lock has format {version}, from a newer skilldb; upgrade")
    return version


def _text(value: Any) -> str:
    if not isinstance(value, str):
        raise TypeError
    return value


def _put(mapping: dict[str, Any], key: Any, value: Any) -> None:
    """A second line must not be able to overrule the one that a reviewer read."""
    if mapping.setdefault(_text(key), value) != value:
        raise ValueError


def _take(line: dict[str, Any], manifest: Manifest) -> None:
    if "config" in line:
        keys = manifest.configs.setdefault(_text(line.pop("config")), {})
        for key, value in line.items():
            _put(keys, key, [_text(each) for each in value] if key == "url_ids" else value)
        return
    key = _text(line["skill"])
    if "name" in line:
        _put(
            manifest.items, key, Item(_text(line["name"]), "", f"{key}/{SKILL_FILE}", "", None, {})
        )
    elif "wins" in line:
        won = line["wins"]
        by_agent = manifest.winners.setdefault(_text(won["name"]), {})
        by_agent.setdefault(_text(won["agent"]), {})[_text(won["in"])] = key
    else:
        state = FileState(line.get("sha256"), line.get("executable", False), line.get("link"))
        hash(state)
        _put(manifest.items[key].files, line["file"], state)
