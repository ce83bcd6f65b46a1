"""Reading the times that users type, and showing stored ones.

Times are stored as seconds since 1970 and shown as ISO 8601 in UTC.
"""

import re
import time
from datetime import datetime

from skilldb.errors import SkilldbError

_AGE = r"(\d+)\s*(s|secs?|seconds?|m|mins?|minutes?|h|hours?|d|days?|w|weeks?)(?:\s+ago)?"
_SECONDS_BY_INITIAL = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 7 * 86400}


def iso(seconds: float | None) -> str | None:
    """A stored time as `2027-01-31T12:00:00Z`. None stays None."""
    if seconds is None:
        return None
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(seconds))


def moment(when: str | datetime) -> float:
    """The time that an age (`3d`, `2 hours ago`, `yesterday`) or an ISO date stands for."""
    if isinstance(when, datetime):
        return when.timestamp()
    text = when.strip()
    age = re.fullmatch(_AGE, text.lower().replace("yesterday", "1d"))
    try:
        if age:
            count, unit = age.groups()
            return time.time() - int(count) * _SECONDS_BY_INITIAL[unit[0]]
        return datetime.fromisoformat(text).timestamp()
    except ValueError, OverflowError:
        raise SkilldbError(
            f"{when!r} is not a time; give an age such as 30m, 12h, 7d or 2w, "
            "or a date such as 2027-01-31"
        ) from None
