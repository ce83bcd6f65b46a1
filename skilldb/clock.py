"""Times are stored as seconds since 1970 and shown as ISO 8601 in UTC."""

import re
import time
from datetime import datetime

from skilldb.errors import SkilldbError

_UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 7 * 86400}
_AGE = r"(\d+)\s*(s|secs?|seconds?|m|mins?|minutes?|h|hours?|d|days?|w|weeks?)(?:\s+ago)?"


def iso(seconds: float | None) -> str | None:
    return None if seconds is None else time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(seconds))


def moment(when: str | datetime) -> float:
    """The time that an age (`3d`, `2 hours ago`) or an ISO date stands for."""
    if isinstance(when, datetime):
        return when.timestamp()
    try:
        if age := re.fullmatch(_AGE, when.strip().lower().replace("yesterday", "1d")):
            return time.time() - int(age[1]) * _UNITS[age[2][0]]
        return datetime.fromisoformat(when.strip()).timestamp()
    except (ValueError, OverflowError):
        raise SkilldbError(
            f"{when!r} is not a time; give an age such as 30m, 12h, 7d or 2w, "
            "or a date such as 2027-01-31"
        ) from None
