"""Parses the absolute and relative times of --since and --until."""

import re
from datetime import date, datetime, time, timedelta

from streamrec.errors import StreamrecError

SECONDS_PER_UNIT = {
    unit: seconds
    for seconds, units in {
        1: "s sec secs second seconds",
        60: "m min mins minute minutes",
        3600: "h hr hrs hour hours",
        86400: "d day days",
        604800: "w week weeks",
    }.items()
    for unit in units.split()
}
DURATION_TERM_PATTERN = r"([0-9]+(?:\.[0-9]+)?) ?([a-z]+)"
TIME_OF_DAY_PATTERN = r"([0-9]{1,2}):([0-9]{2})(?::([0-9]{2}))?"
DATE_PATTERN = r"today|yesterday|[0-9]{4}-?[0-9]{2}-?[0-9]{2}"
# A shorter number is more likely a duration that lacks its unit.
UNIX_SECONDS_PATTERN = r"0|[0-9]{9,10}(\.[0-9]+)?"


def parse_timestamp(text: str, now: datetime, *, is_end: bool = False) -> float:
    """Return Unix seconds. `text` is local time unless it has a UTC offset.

    A date without a time means the start of that day, or its end if `is_end`.
    """
    try:
        return _parse_normalised_text(" ".join(text.lower().split()), now, is_end)
    except ValueError, KeyError, OverflowError:
        raise StreamrecError(
            f"{text!r} is not a time such as 2h, '3 days ago', yesterday, 14:30, 2026-05-17,"
            " '2026-05-17 14:30' or Unix seconds."
        ) from None


def _parse_normalised_text(text: str, now: datetime, is_end: bool) -> float:
    if text == "now":
        return now.timestamp()
    if re.fullmatch(UNIX_SECONDS_PATTERN, text):
        return float(text)
    duration = text.removeprefix("-").removesuffix(" ago")
    if re.fullmatch(f"(?:{DURATION_TERM_PATTERN} ?)+", duration):
        terms = re.findall(DURATION_TERM_PATTERN, duration)
        if all(unit in SECONDS_PER_UNIT for _, unit in terms):
            seconds = sum(float(count) * SECONDS_PER_UNIT[unit] for count, unit in terms)
            return now.timestamp() - seconds
    if re.fullmatch(DATE_PATTERN, text):
        return datetime.combine(_parse_date(text, now) + timedelta(days=is_end), time()).timestamp()
    if match := re.fullmatch(f"(?:({DATE_PATTERN}) )?{TIME_OF_DAY_PATTERN}", text):
        date_text, hour, minute, second = match.groups()
        time_of_day = time(int(hour), int(minute), int(second or 0))
        return datetime.combine(_parse_date(date_text or "today", now), time_of_day).timestamp()
    return datetime.fromisoformat(text.upper()).timestamp()


def _parse_date(text: str, now: datetime) -> date:
    if text in ("today", "yesterday"):
        return now.date() - timedelta(days=text == "yesterday")
    return date.fromisoformat(text)
