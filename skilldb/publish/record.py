"""The file in which a site notes what was published, so that nothing else is ever removed."""

import json

from skilldb import diskpath
from skilldb.errors import SkilldbError
from skilldb.fs.writing import replace_file

RECORD_FILE = ".skilldb-published.json"
_VERSION_KEY, _VERSION = "skilldb-published", 1

# By portable path in the site: its SHA-256. While a run is unfinished, the old one and the new.
Record = dict[str, list[str]]


def read(out: str) -> Record:
    path = diskpath.join(out, RECORD_FILE)
    try:
        with open(path, "rb") as file:
            stored = json.load(file)
    except FileNotFoundError:
        return {}
    except ValueError, RecursionError:
        stored = None

    if isinstance(stored, dict) and stored.get(_VERSION_KEY) == _VERSION:
        files = stored.get("files")
        if isinstance(files, dict) and all(map(_is_list_of_text, files.values())):
            return files
    raise SkilldbError(f"{path}: damaged, or from a newer skilldb; publish to an empty folder")


def write(out: str, record: Record) -> None:
    text = json.dumps({_VERSION_KEY: _VERSION, "files": record}, indent=2, sort_keys=True)
    replace_file(diskpath.join(out, RECORD_FILE), f"{text}\n".encode(), 0o644)


def _is_list_of_text(value: object) -> bool:
    return isinstance(value, list) and all(isinstance(item, str) for item in value)
