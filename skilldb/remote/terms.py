"""The formats of an index, and when a source is asked again."""

DEFAULT_MAX_AGE = 3600.0
SHORTEST_MAX_AGE = 60.0
LONGEST_MAX_AGE = 86400.0
RETRY_AFTER_FAILURE = 300.0

FILES_FORMAT, DISCOVERY_FORMAT = "0x0", "0.2.0"
INVALID = "invalid"  # The type of an entry that the index describes wrongly.


def is_due(checked_at: float | None, due_at: float | None, now: float) -> bool:
    """Whether it is time to ask the server again."""
    if checked_at is None or due_at is None:
        return True
    if now < checked_at - 1:
        # The clock was set back, so there is no telling how old the last check is.
        return True
    return now >= due_at
