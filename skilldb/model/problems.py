"""Everything that skilldb warns of: a stable code, a severity, a cause and a fix for each."""

from collections.abc import Callable
from typing import Final, Literal, NamedTuple

from skilldb.errors import ConfigError

Severity = Literal["error", "warning"]
ERROR: Final = "error"
WARNING: Final = "warning"
_QUOTE = "put the value in single quotes"
_ADD_HEADER = "start the file with ---, name:, description: and ---"

# code: (severity, cause, fix). `{}` stands for the detail.
INSTALL_SEMANTIC = 'run `pip install ".[semantic]"` in a clone'

CATALOG: dict[str, tuple[Severity, str, str]] = {
    # A SKILL.md. Whether a fault loads, repairs or skips the file depends on the agent.
    "no-header": (ERROR, "the file does not start with a --- header", _ADD_HEADER),
    "script-header": (ERROR, "the header is code, which 0x0 would run", "write it as YAML"),
    "too-large": (ERROR, "{}", "make it smaller"),
    "no-name": (ERROR, "the header has no name", "add a name: line"),
    "no-description": (ERROR, "the header has no description", "add a description: line"),
    "null-name": (ERROR, "the name has no value", "write one after the colon"),
    "null-description": (ERROR, "the description has no value", "write one after the colon"),
    "blank-description": (ERROR, "the description is empty", "say when to use the skill"),
    "long-name": (ERROR, "the name is over 64 characters", "shorten it"),
    "two-values": (ERROR, "the header gives two different values for {}", "keep one"),
    "stray-line": (
        ERROR,
        "this header line is not a key: value entry",
        "indent it, or close the header above it with ---",
    ),
    "structured-value": (ERROR, "the {} is a list or a mapping", "write it as text"),
    "metadata-not-map": (ERROR, "metadata is not a mapping", "write it as key: value lines"),
    "space-before-header": (WARNING, "blank space comes before the header", "remove it"),
    "cr-line-ends": (WARNING, "lines end in a carriage return alone", "save with LF line ends"),
    "byte-order-mark": (WARNING, "the file has a byte order mark", "save it as plain UTF-8"),
    "not-utf-8": (WARNING, "the file is not UTF-8, so some bytes were replaced", "save as UTF-8"),
    "unclosed-header": (WARNING, "the header is never closed", "end it with a --- line"),
    "odd-fence": (WARNING, "the header's --- line has more on it", "leave only ---"),
    "bare-colon": (WARNING, "the value of {} holds a colon", _QUOTE),
    "bare-colon-crlf": (WARNING, "the value of {} holds a colon, on a CRLF line", _QUOTE),
    "unquoted-value": (WARNING, "the value of {} is not valid YAML", _QUOTE),
    "invalid-value": (WARNING, "the entry for {} is not valid YAML", _QUOTE),
    "scalar-not-text": (WARNING, "YAML does not read the {} as text", _QUOTE),
    "brackets-not-text": (WARNING, "YAML reads the {} as a list or a mapping", _QUOTE),
    "key-spelling": (WARNING, "this entry must start with '{}: '", "write it so"),
    "name-case": (WARNING, "the key name is not in lower case", "write name:"),
    "description-case": (WARNING, "the key is not in lower case", "write description:"),
    "repeated-key": (WARNING, "the key {} is repeated", "keep one"),
    "user-only": (WARNING, "only the user may invoke this skill", "remove the key to serve it"),
    "switch-not-boolean": (WARNING, "{} is neither true nor false", "write one of those, unquoted"),
    "invocable-not-boolean": (WARNING, "user-invocable is neither true nor false", "write one"),
    "option-not-text": (WARNING, "YAML does not read the value of {} as text", _QUOTE),
    "tab-indent": (WARNING, "a line of the header starts with a tab", "indent with spaces"),
    "always-apply": (WARNING, "alwaysApply makes the file a rule", "remove the key"),
    "long-description": (WARNING, "the description is over 1,024 characters", "shorten it"),
    "over-megabyte": (WARNING, "the file is over 1,000,000 bytes", "make it smaller"),
    "over-mebibyte": (WARNING, "the file is over 1 MiB", "make it smaller"),
    "linked-file": (WARNING, "SKILL.md is a link", "link the folder instead"),
    "out-of-reach": (WARNING, "{} does not look in this folder", "move it to skills/NAME"),
    "foreign-index": (
        WARNING,
        "the agent cannot read an Agent Skills 0.2.0 index",
        "also publish an index with files lists",
    ),
    # A source.
    "unreadable": (ERROR, "cannot be read ({})", "check its permissions"),
    "source-too-large": (ERROR, "{}", "point the source at a smaller folder"),
    "link-loop": (WARNING, "the link leads back to a folder being walked", "remove the link"),
    "dangling-link": (WARNING, "the link leads nowhere", "remove it or restore its target"),
    "source-is-file": (
        WARNING,
        "a file stands where agents look for a folder of skills",
        "if git has a link here, set core.symlinks to true and check it out again",
    ),
    "special-file": (
        WARNING,
        "not a regular file, so it was not opened",
        "put a file in its place",
    ),
    "name-not-utf-8": (WARNING, "the folder's name is not UTF-8, so it was skipped", "rename it"),
    "leaves-repository": (ERROR, "{} leads out of the repository", "keep the files inside it"),
    "duplicate": (WARNING, "duplicate skill {}", "rename or remove one"),
    "tie": (WARNING, "duplicate skill {}; the agent may choose either", "rename or remove one"),
    "wildcard-folder": (WARNING, "no rule can match this folder alone", "rename it without * or ?"),
    # Config.
    "near-miss-key": (WARNING, "this key sets nothing", "write {}"),
    "missing-path": (WARNING, "{} is not a folder", "create it or remove the entry"),
    "empty-path": (WARNING, "{} is empty, and so the working directory", "set it or remove it"),
    "bad-config": (ERROR, "{}", "correct the file"),
    "ignored-config": (WARNING, "the agent ignores this whole file: {}", "correct the file"),
    "ignored-setting": (WARNING, "{}", "move it to your own config"),
    "broken-plugin": (WARNING, "{}", "install it again, or switch it off"),
    "package-skipped": (
        WARNING,
        "{}, so the packages that read this git-ignored file were skipped",
        "correct or remove the file",
    ),
    "missing-config": (WARNING, "the config file named by {} does not exist", "correct the path"),
    "placeholder-in-url": (
        WARNING,
        "{} was skipped: a project's URL may not hold a placeholder",
        "use .netrc, or move the entry to your own config",
    ),
    "bad-url": (ERROR, "{} is not an http or https URL", "correct the entry"),
    # Remote sources.
    "remote-failed": (
        ERROR,
        "{}",
        "check the URL or tell its publisher; `skilldb remote refresh` tries again",
    ),
    "not-fetched": (
        WARNING,
        "not fetched, as the project lists it for an agent that you did not choose",
        "add --agent {} to fetch it",
    ),
    "remote-entry-skipped": (WARNING, "{}", "ask the publisher to correct the index"),
    # The database.
    "database-unusable": (WARNING, "{}", "answering from memory, and recording nothing"),
    "database-damaged": (
        WARNING,
        "the database is damaged",
        "it was rebuilt with all that could still be read: {}",
    ),
    "gc-unfinished": (
        WARNING,
        "there was no room to drop everything ({})",
        "free some space, and run `skilldb db gc` again",
    ),
    # Found by doctor alone.
    "comment-cuts-text": (WARNING, "YAML drops the {} from the # on", _QUOTE),
    "near-miss-name": (WARNING, "nothing loads from here", "rename it to {}"),
    "not-checked": (
        WARNING,
        "not all of it was searched for invisible characters: {}",
        "read it yourself",
    ),
    "hidden-folder": (WARNING, "the hidden folder {} is not searched", "drop the dot to load it"),
    "spec-name": (
        WARNING,
        "the name is not 1 to 64 lower-case letters, digits and single hyphens",
        "rename the skill",
    ),
    "spec-folder": (WARNING, "the name differs from the folder's, {}", "make them equal"),
    "spec-description": (WARNING, "the description has {} characters", "use 1 to 1,024"),
    "missing-link-target": (WARNING, "the link to {} leads nowhere", "add the file or fix it"),
    "invisible-character": (WARNING, "invisible or direction-changing {}", "remove it"),
    "wide-folder": (WARNING, "this skill opens {} to the agent", "give it a folder of its own"),
    "spec-compatibility": (
        WARNING,
        "compatibility is not text of 1 to 500 characters",
        "make it so",
    ),
    "spec-metadata": (WARNING, "the value of {} under metadata is not text", "put it in quotes"),
    "agents-disagree": (WARNING, "{}", "mend the fault that it names"),
    "header-misread": (WARNING, "{}", "write the header as plain, valid YAML"),
    "sees-no-skill": (
        WARNING,
        "{} is set up here, but sees none of the repository's skills",
        "link its skills folder to theirs",
    ),
    "forbidden": (ERROR, "the policy forbids {}", "remove it, or have the policy allow it"),
    "not-listed": (ERROR, "git cannot list the files here ({})", "make `git status` work"),
    # Origins and history.
    "origin-not-allowed": (
        ERROR,
        "the policy does not allow its origin, {}",
        "remove the skill, or add its origin to the policy",
    ),
    "record-without-folder": (
        WARNING,
        "it records the skill '{}', which is not there",
        "install it again, or remove the entry",
    ),
    "plugin-behind": (
        WARNING,
        "this copy of the plugin differs from its marketplace's clone at {}",
        "update the plugin, or install it again",
    ),
    "bad-record": (WARNING, "this installer's record cannot be read ({})", "repair or remove it"),
    "no-history": (ERROR, "git's history cannot be read ({})", "make `git log` work here"),
    "shallow-history": (
        WARNING,
        "this clone is shallow, so the beginning of its history is unknown",
        "run `git fetch --unshallow`",
    ),
    "history-not-in-clone": (
        ERROR,
        "this partial clone lacks past versions of files ({}), so they were not seen",
        "use a full clone",
    ),
    "link-not-followed": (
        WARNING,
        "the link leads to a folder elsewhere on the disk, whose files were not read",
        "check {} yourself, or move its files into the skill",
    ),
    # Budgets and uses.
    "over-budget": (WARNING, "{}", "see in `skilldb cost` what is cut; disable some skills"),
    "transcript-unread": (
        WARNING,
        "uses may be missing, as this transcript was not read in full ({})",
        "if its agent is not still writing it, only a later --since leaves it out",
    ),
    "no-semantic-extra": (
        WARNING,
        "the model is set up, but its libraries are missing",
        INSTALL_SEMANTIC,
    ),
    # Other agents.
    "other-agent": (WARNING, "no skills are in effect here", "{}"),
    "agents-differ": (WARNING, "{}", "choose with --agent"),
    "untrusted-folder": (WARNING, "its skills are not read: {}", "trust it in the agent"),
    # The review gate.
    "not-locked": (WARNING, "{}, so it is not locked", "nothing guards it"),
    "unguarded": (
        WARNING,
        "the skill '{}' is in effect, but git does not have it, so it is not locked",
        "commit it, or remove it",
    ),
    "uncommitted": (
        WARNING,
        "uncommitted edits to skills are left out (files: {})",
        "add --worktree to include them",
    ),
    "not-in-clone": (
        ERROR,
        "this partial clone lacks files that the comparison needs ({})",
        "leave out --offline to fetch them",
    ),
    "not-checked-out": (ERROR, "its files cannot be seen", "{}"),
}

# With any of these, an agent may act on something that skilldb has not seen.
_BLIND = frozenset(
    {
        *("script-header", "too-large", "unreadable", "source-too-large", "name-not-utf-8"),
        *("leaves-repository", "remote-failed", "not-fetched", "not-checked-out"),
        *("bad-config", "not-listed", "not-in-clone", "link-not-followed"),
        *("no-history", "history-not-in-clone", "bad-record", "transcript-unread"),
    }
)

_QUOTING = {
    "header-misread": "Claude Code reads the header otherwise than it was meant",
    "missing-link-target": "a link in the body leads nowhere",
    "bad-config": "this config file cannot be used",
    "ignored-config": "the agent ignores this whole file",
    "package-skipped": "this git-ignored config file cannot be used",
    "bad-record": "this installer's record cannot be read",
}


class Problem(NamedTuple):
    """Something wrong at one place. `line` is 0 where no line applies."""

    code: str
    severity: Severity
    path: str
    line: int
    cause: str
    fix: str

    @property
    def unseen(self) -> bool:
        """Whether the answer may be incomplete because of this."""
        return self.code in _BLIND

    @property
    def where(self) -> str:
        return f"{self.path}:{self.line}" if self.line else self.path

    def __str__(self) -> str:
        return f"{self.where}: {self.cause}; {self.fix}"


class StoredProblem(NamedTuple):
    """A problem at a path relative to a source, as it is stored."""

    code: str
    line: int = 0
    detail: str = ""
    path: str = ""


Warn = Callable[[Problem], object]


def ignore(problem: Problem) -> None:
    """The default callback: discard the warning."""


def bad_config(error: ConfigError) -> Problem:
    return problem("bad-config", error.path, error.line, error.cause)


def problem(code: str, path: str, line: int = 0, detail: str = "") -> Problem:
    severity, cause, fix = CATALOG[code]
    return Problem(code, severity, path, line, cause.format(detail), fix.format(detail))


def without_quotation(found: Problem) -> Problem:
    """For what leaves the machine. These causes may repeat a piece of the file."""
    if found.code in _QUOTING:
        return found._replace(cause=_QUOTING[found.code])
    return found
