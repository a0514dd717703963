"""Budgets, lengths of time and moments, as people type them."""

import re
from datetime import UTC, datetime, timedelta
from fractions import Fraction

from framesift.errors import BadValueError
from framesift.tasks.select.request import Budget, Rate

QUANTITY = re.compile(r"\s*(\d{1,15}(?:\.\d*)?|\.\d+)\s*([a-z%]*)\s*")
BYTES = {"b": 1} | {
    prefix + suffix: base**power
    for power, prefix in enumerate("kmgt", 1)
    for suffix, base in (("b", 1000), ("ib", 1024))
}
SECONDS = {
    name: seconds
    for names, seconds in [
        ("s sec secs second seconds", 1),
        ("m min mins minute minutes", 60),
        ("h hr hrs hour hours", 3600),
        ("d day days", 86_400),
        ("w week weeks", 604_800),
    ]
    for name in names.split()
}
RATE = re.compile(r"\s*(\d{1,15})\s*(?:(?:/|per)\s*(\d{1,9}(?:\.\d+)?)?\s*([a-z]+))?\s*")
LARGEST_RATE = 100_000  # picks in one period: a restart reads them all


def parse_rate(text: int | str) -> Rate:
    match = RATE.fullmatch(str(text).lower())
    count, periods, unit = match.groups() if match else ("0", None, None)
    per = float(periods or 1) * SECONDS.get(unit, 0) if unit else None
    if not int(count) or per == 0:
        raise BadValueError(
            f"`budget=` {text!r} is not a number of frames (50) or a rate (60/hour, 10/5min)"
        )
    if per and int(count) > LARGEST_RATE:
        raise BadValueError(
            f"a rate has at most {LARGEST_RATE:,} frames a period: use a shorter one"
        )
    return Rate(int(count), per)


def parse_budget(text: int | str) -> Budget:
    if str(text).strip().lower() == "distinct":
        return Budget(distinct=True)
    number, unit = _split(text)
    if number and not unit and number.denominator == 1:
        return Budget(count=int(number))
    if unit == "%" and 0 < number <= 100:
        return Budget(share=number / 100)
    if number >= 1 and unit in ("box", "boxes") and number.denominator == 1:
        return Budget(boxes=int(number))
    if number * BYTES.get(unit, 0) >= 1:
        return Budget(bytes=int(number * BYTES[unit]))
    raise BadValueError(
        f"`budget=` {text!r} is not a number of frames (50), a share (1%), a size (200MB), "
        "a number of boxes (500boxes) or distinct"
    )


def parse_seconds(text: float | str, option: str) -> Fraction:
    number, unit = _split(text)
    if number < 0 or (unit or "s") not in SECONDS:
        raise BadValueError(f"`{option}=` {text!r} is not a length of time, such as 5s or 2min")
    return number * SECONDS[unit or "s"]


def parse_moment(text: datetime | str, option: str) -> datetime:
    """Read an ISO date or time, which is local unless it says otherwise, or a time ago."""
    number, unit = _split(text)
    try:
        if unit in SECONDS:
            return datetime.now(UTC) - timedelta(seconds=float(number * SECONDS[unit]))
        return datetime.fromisoformat(str(text).strip()).astimezone(UTC)
    except (ValueError, OverflowError):
        raise BadValueError(
            f"`{option}=` {text!r} is not a date (2026-05-31), a time (2026-05-31T08:00) "
            "or a time ago (24h)"
        ) from None


def _split(text: object) -> tuple[Fraction, str]:
    match = QUANTITY.fullmatch(str(text).lower())
    return (Fraction(match[1]), match[2]) if match else (Fraction(-1), "?")
