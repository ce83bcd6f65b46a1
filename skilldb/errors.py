"""The errors that users are meant to see."""


class SkilldbError(Exception):
    """The work cannot be done. The message names the cause and, where there is one, the fix."""


class NotFoundError(SkilldbError):
    """What was asked for by name does not exist."""


class ConfigError(SkilldbError):
    """A config file cannot be used. `line` is 0 if no single line is to blame."""

    def __init__(self, path: str, line: int, cause: str) -> None:
        where = f"{path}:{line}" if line else path
        super().__init__(f"{where}: {cause}")
        self.path = path
        self.line = line
        self.cause = cause

    def __reduce__(self) -> tuple[object, ...]:
        # By default, pickle would call the constructor with the finished message alone.
        return type(self), (self.path, self.line, self.cause), self.__dict__


class DatabaseError(SkilldbError):
    """The database cannot be used for this work."""

    def __init__(self, cause: str, path: str | None = None) -> None:
        super().__init__(f"{path}: {cause}" if path else cause)
        self.cause = cause
        self.path = path

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), (self.cause, self.path), self.__dict__


class DamagedDatabaseError(DatabaseError):
    """The database is ours, and SQLite finds it malformed."""
