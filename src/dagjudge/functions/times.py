"""Times and durations as seconds. Nothing here reads a clock, so a result never depends on one."""

import re
from datetime import UTC, date, datetime
from typing import Any

from dagjudge.model.values import describe

# `fromisoformat` takes any character after the date, and would read a zone there as an hour.
_DATE = re.compile(r"\d{4}(?:-\d\d-\d\d|\d{4}|-?W\d\d-?\d)(?:[T ]|$)")


def time(value: Any) -> float:
    """The seconds from 1970 to an ISO 8601 date or time, which is in UTC unless it has a zone."""
    spelling = value.isoformat() if isinstance(value, date) else value
    if isinstance(spelling, str) and _DATE.match(spelling := spelling.strip().upper()):
        try:
            moment = datetime.fromisoformat(spelling)
        except ValueError:
            pass
        else:
            return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    raise ValueError(
        'Expected an ISO 8601 date or time such as "2024-05-15" or "2024-05-15T15:00:00+09:00", '
        f"not {describe(value)}."
    )


def hours(number: float) -> float:
    """The seconds in this many hours."""
    return number * 3600


def days(number: float) -> float:
    """The seconds in this many days of 24 hours."""
    return number * hours(24)
