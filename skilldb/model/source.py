"""Sources: the folders that are searched for skills, and the config entries that add some."""

from typing import Any, Literal, NamedTuple

from skilldb import limits
from skilldb.model.fix import Reason

SourceKind = Literal["user", "project", "home", "env", "path", "url", "plugin", "system"]

# How a source is walked. The database stores these numbers.
PLAIN = 0  # Every SKILL.md, but for those in folders whose name starts with a dot.
HIDDEN = 1  # Those too.
COMMANDS = 2  # And every other Markdown file that is not part of a skill.
SHALLOW = 3  # Only a SKILL.md in the source itself or one folder down.

# A path and a walk. Sources with one key share their stored rows, whichever agent or folder asks.
SourceKey = tuple[str, int]

# What a config file says about skills, as JSON values. Each agent's reader chooses the names, but
# for the two below. A name that starts with an underscore is bookkeeping, such as line numbers.
Keys = dict[str, Any]
PATHS, URLS = "paths", "urls"  # The folders and the URLs that the file adds as sources.


def settings_in(keys: Keys) -> Keys:
    """The keys without the bookkeeping."""
    return {key: value for key, value in keys.items() if not key.startswith("_")}


class ConfigEntry(NamedTuple):
    """One entry of a list in a config file."""

    setting: str  # The list's name, as the agent's users know it.
    text: str  # As written, less any secret.
    file: str
    line: int
    displaced_by: str | None = None  # A stronger file whose list replaced this one.

    @property
    def described(self) -> str:
        return f"the {self.setting.rpartition('.')[2]} entry '{self.text}'"


class Remote(NamedTuple):
    """A URL that skills are downloaded from, and what is needed to log in there."""

    url: str  # The only place where a URL's secrets are held.
    identity: str  # A hash of the whole URL.
    shown: str
    expansions: tuple[tuple[str, str], ...] = ()  # Each placeholder's value, and the placeholder.
    personal: bool = False  # The URL is from the user's or the machine's config, not a project's.
    netrc: str | None = None  # The path of the user's .netrc file.
    cache_only: bool = False  # It is never asked, as nobody chose the agent that lists it.

    def __repr__(self) -> str:
        return f"Remote({self.shown!r})"


class Reach(NamedTuple):
    """Which of the files that a walk finds an agent gets to."""

    depths: tuple[int, int] = (0, limits.SOURCE_DEPTH)  # 0 is a SKILL.md in the source itself.
    enters_hidden: bool = True
    enters_skills: bool = True  # It looks further down in a folder that has a SKILL.md.
    skipped_folders: frozenset[str] = frozenset()
    fence: str | None = None  # A skill whose real path leaves this folder is refused.
    only: str | None = None  # One folder or single file, and nothing else.


class Source(NamedTuple):
    """A folder that is searched for skills. For a URL, it is that URL's folder in the cache."""

    kind: SourceKind
    path: str
    label: str  # What users call it. A config folder's skill/ and skills/ have one label.
    entry: ConfigEntry | None = None
    walk: int = PLAIN
    prefix: str = ""  # Goes before the name of each skill here.
    remote: Remote | None = None
    reach: Reach | None = None  # In place of the agent's. What lies beyond is no part of it.
    plugin: str | None = None  # The folder of the plugin that it belongs to.
    deferred: Reason | None = None  # Why its skills load only later, if they do.

    @property
    def key(self) -> SourceKey:
        return self.path, self.walk

    def without_secrets(self) -> Source:
        if self.remote is None:
            return self
        shown = self.remote.shown
        return self._replace(remote=Remote(shown, self.remote.identity, shown))
