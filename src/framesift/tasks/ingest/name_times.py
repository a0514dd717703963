"""Read when a recording started from its name, by a pattern such as %Y%m%d_%H%M%S."""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import cache

from framesift.errors import BadValueError

FIELDS = {
    "%Y": r"(?:19|20)\d\d",
    "%y": r"\d\d",
    "%M": r"\d\d",
    "%S": r"\d\d",
    "%j": r"\d{3}",
    "%f": r"\d{1,6}",
    "%b": r"[a-z]{3}",
    "%B": r"[a-z]{3,9}",
    "%p": r"[ap]m",
    "%z": r"(?:z|[-+]\d\d:?\d\d)",
    "%s": r"\d{10}(?:\d{3})?",
} | {f"%{letter}": r"\d\d|(?<!\d)\d(?!\d)" for letter in "mdHI"}
YEAR, DAY, HOUR = {"%Y", "%y"}, {"%d", "%j"}, {"%H", "%I"}
MONTH = {"%m", "%b", "%B", "%j"}


@cache
def name_pattern(pattern: str) -> tuple[re.Pattern[str], list[str]]:
    """Return an expression with a group for each field, and the fields. * stands for any text."""
    words = re.findall(r"%.?|.", pattern, re.DOTALL)
    fields = [word for word in words if word.startswith("%")]
    has_date = [bool(part.intersection(fields)) for part in (YEAR, MONTH, DAY)]
    is_whole = all(has_date) or (not any(has_date) and HOUR.intersection(fields))
    if (
        set(fields) - set(FIELDS)
        or len(set(fields)) < len(fields)
        or not (is_whole or fields == ["%s"])
    ):
        raise BadValueError(
            f"{pattern!r} is no pattern for a time: give a whole date, a time of day or both, "
            f"as in %Y%m%d_%H%M%S, with each of {' '.join(FIELDS)} at most once"
        )
    body = "".join(
        f"({FIELDS[word]})" if word in FIELDS else ".*?" if word == "*" else re.escape(word)
        for word in words
    )
    start = r"(?<!\d)" if words[0] in FIELDS else ""
    return re.compile(f"(?={start}{body})", re.IGNORECASE), fields


def time_from_name(pattern: str, url: str, modified: datetime) -> datetime | None:
    """Times with no zone are local. A time of day is the last such before `modified`."""
    expression, fields = name_pattern(pattern)
    name = "/".join(url.split("/")[-1 - pattern.count("/") :])
    for match in expression.finditer(name):
        if fields == ["%s"]:
            return datetime.fromtimestamp(int(match[1].ljust(13, "0")) / 1000, UTC)
        with suppress(ValueError):
            time = datetime.strptime(" ".join(match.groups()).upper(), " ".join(fields))
            if YEAR.intersection(fields):
                return time.astimezone(UTC)
            time = datetime.combine(modified.astimezone(time.tzinfo), time.timetz())
            return (time - timedelta(days=time.astimezone() > modified)).astimezone(UTC)
    return None
