"""The plugins that agents have installed, switched on or not, and where each came from."""

from collections.abc import Callable
from typing import Any, NamedTuple

from skilldb import agents, limits
from skilldb.errors import ConfigError
from skilldb.fs.reading import ABSENT, read_bytes, reason
from skilldb.model.context import Context
from skilldb.model.problems import Problem, problem
from skilldb.parse.formats import read_json


class InstalledPlugin(NamedTuple):
    """One plugin's folder, with what its agent recorded when it installed it."""

    name: str
    folder: str
    record: str
    source: str | None = None
    path: str | None = None  # The plugin's folder in that source.
    revision: str | None = None
    original: str | None = None  # The same plugin in its marketplace's local clone.


class RecordReader:
    """Reads installers' records. One that is broken counts as empty, and goes to `problems`."""

    def __init__(self) -> None:
        self.problems: list[Problem] = []

    def read(
        self, path: str, parse: Callable[[str, bytes], dict[str, Any]] = read_json
    ) -> dict[str, Any]:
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


def installed_plugins(context: Context, records: RecordReader) -> list[InstalledPlugin]:
    if context.no_home or context.dirs:
        return []
    found = []
    for agent in agents.every():
        if part := agents.part(agent.name, "installs"):
            found += part.installed(context, records)
    return [plugin for plugin in found if "\0" not in plugin.folder + (plugin.original or "")]
