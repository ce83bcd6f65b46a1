"""The plugins that agents have installed, switched on or not, and where each came from."""

import glob
from collections.abc import Callable
from typing import Any, NamedTuple

from skilldb import agents, diskpath, limits
from skilldb.errors import ConfigError
from skilldb.fs.reading import ABSENT, read_bytes, reason
from skilldb.model.context import Context
from skilldb.model.problems import Problem, problem
from skilldb.parse.formats import read_json

Parse = Callable[[str, bytes], dict[str, Any]]


class InstalledPlugin(NamedTuple):
    """One plugin's folder, with what its agent recorded when it installed it."""

    name: str
    folder: str
    record: str
    source: str | None = None
    path: str | None = None  # The plugin's folder in that source.
    revision: str | None = None
    original: str | None = None  # The same plugin in its marketplace's local clone.
    is_current: bool = True  # False for a version that is only left in the cache.


class RecordReader:
    """Reads installers' records. One that is broken counts as empty, and goes to `problems`."""

    def __init__(self) -> None:
        self.problems: list[Problem] = []

    def read(self, path: str, parse: Parse = read_json) -> dict[str, Any]:
        try:
            return parse(path, read_bytes(path, limits.RECORD_BYTES))
        except ConfigError as error:
            self.problems.append(problem("bad-record", path, error.line, error.cause))
        except OSError as error:
            if error.errno not in ABSENT:
                self.problems.append(problem("bad-record", path, 0, reason(error)))
        except ValueError:
            pass  # Another record gave a path that no file can have.
        return {}

    def entries(self, path: str, key: str, of: type, parse: Parse = read_json) -> Any:
        """What a record lists under a key. Any other shape there is one that is not known."""
        listed = self.read(path, parse).get(key) or of()
        members = listed.values() if isinstance(listed, dict) else listed
        if isinstance(listed, of) and all(isinstance(each, dict | list) for each in members):
            return listed
        self.problems.append(problem("bad-record", path, 0, f"{key} is not in a known form"))
        return of()


def cached_versions(cache: str) -> dict[tuple[str, str], list[str]]:
    """The folders MARKETPLACE/NAME/VERSION of a cache, by their first two parts."""
    versions: dict[tuple[str, str], list[str]] = {}
    for found in sorted(glob.glob("*/*/*/", root_dir=cache)):
        market, name, version, _ = diskpath.slashed(found).split("/")
        versions.setdefault((market, name), []).append(diskpath.join(cache, market, name, version))
    return versions


def installed_plugins(context: Context, records: RecordReader) -> list[InstalledPlugin]:
    if context.no_home or context.dirs:
        return []
    found = []
    for agent in agents.every():
        if part := agents.part(agent.name, "installs"):
            found += part.installed(context, records)
    return [plugin for plugin in found if "\0" not in plugin.folder + (plugin.original or "")]


def plugins_folders(context: Context) -> list[str]:
    """Where the agents keep the plugins that they install."""
    parts = (agents.part(name, "installs") for name in agents.NAMES)
    return [part.plugins_folder(context) for part in parts if part]
