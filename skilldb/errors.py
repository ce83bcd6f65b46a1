"""The errors that users are meant to see."""


class SkilldbError(Exception):
    """The work cannot be done. The message names the cause and, where there is one, the fix."""


class NotFoundError(SkilldbError):
    """What was asked for by name does not exist."""


class ConfigError(SkilldbError):
    """A config file cannot be used."""

    def __init__(self, path: str, line: int, cause: str) -> None:
        super().__init__(f"{path}:{line}: {cause}" if line else f"{path}: {cause}")
        self.path, self.line, self.cause = path, line, cause


class DatabaseError(SkilldbError):
    """The database cannot be used for this work."""

    def __init__(self, cause: str, path: str | None = None) -> None:
        super().__init__(f"{path}: {cause}" if path else cause)
        self.cause = cause


class DamagedDatabaseError(DatabaseError):
    """The database is ours, and SQLite finds it malformed."""
