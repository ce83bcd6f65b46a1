"""Sources."""

from typing import NamedTuple


class ConfigEntry(NamedTuple):
    """One entry of a config list. `text` is as written, less secrets."""

    key: str
    text: str
    file: str
    line: int
    displaced_by: str | None = None


class Remote(NamedTuple):
    """A URL that skills are downloaded from, and what is needed to log in there."""

    url: str  # The only place where a URL's secrets are held.
    identity: str
    shown: str
    expansions: tuple[tuple[str, str], ...] = ()  # Each placeholder's value, and the placeholder.
    personal: bool = False  # The URL is from the user's or the machine's config, not a project's.
    netrc: str | None = None  # The path of the user's .netrc file.

    def __repr__(self) -> str:
        return f"Remote({self.shown!r})"


class Source(NamedTuple):
    """A folder that is searched for SKILL.md files."""

    kind: str
    path: str
    label: str  # What users call it. A config folder's skill/ and skills/ are one source.
    entry: ConfigEntry | None = None
    hidden: bool = False  # Folders whose name starts with a dot are searched too.
    prefix: str = ""  # Goes before the name of each skill here.
    remote: Remote | None = None

    @property
    def key(self) -> tuple[str, bool]:
        """Places with one key share their stored rows, whichever agent or folder asks."""
        return self.path, self.hidden
