"""The date and time functions of users' SQL. functions.py explains the signatures."""

import re
from collections.abc import Callable, Sequence
from datetime import timedelta
from typing import Any

from dq_ops.model.errors import RuleError, SqlError
from dq_ops.model.formats import MONTHS
from dq_ops.sql import parsing, times
from dq_ops.sql.expr import Expr, case, concat, lit, standing_for
from dq_ops.sql.operators import cast, floor_to
from dq_ops.sql.types import DAY, INTEGER, SECOND, TEXT, WALL_CLOCK

FIXED_UNITS = {"millisecond": 1000, "second": SECOND, "minute": 60 * SECOND, "hour": 3600 * SECOND, "day": DAY}
MONTHS_IN = {"month": 1, "quarter": 3, "year": 12}
DAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
PLACES = {"%Y": (1, 4), "%y": (3, 2), "%m": (6, 2), "%d": (9, 2), "%H": (12, 2), "%M": (15, 2), "%S": (18, 2)}
"""Where they start in an ISO timestamp, and their lengths."""
SHORT_FORMATS = {"%c": "%x %X", "%x": "%F", "%F": "%Y-%m-%d", "%X": "%T", "%T": "%H:%M:%S", "%h": "%b"}


def _strftime(wall: Expr, format: str) -> Expr:
    for short, full in SHORT_FORMATS.items():
        format = "%%".join(piece.replace(short, full) for piece in format.split("%%"))
    tokens = re.findall(r"%-?.?|[^%]+", format, re.DOTALL)
    wall = wall.shared()
    pieces = [lit(_formatted(wall, token)).shared() if token[0] == "%" else token for token in tokens]
    return concat("", *pieces).shared()  # written out for each use, it would be too long for Trino to compile


def _formatted(wall: Expr, token: str) -> Expr | str:
    if token in PLACES:
        return _piece_of_text(wall, *PLACES[token])
    letter = token.removeprefix("%").removeprefix("-")
    if letter in NUMBERS:
        width, number = NUMBERS[letter]
        digits = Expr("cast", TEXT, cast(number(wall), INTEGER)).shared()
        if token.startswith("%-"):
            return digits
        return case((digits.length() < width, Expr("left_pad", TEXT, digits, width, "0")), otherwise=digits)
    match token:
        case "%%":
            return "%"
        case "%p":
            return case((date_part("hour", wall) < 12, "AM"), (wall.is_present(), "PM"))
        case "%B" | "%b":
            return _named(date_part("month", wall), [month.title() for month in MONTHS], is_short=token == "%b")
        case "%A" | "%a":
            return _named(date_part("isodow", wall), DAYS, is_short=token == "%a")
    known = sorted({*PLACES, *SHORT_FORMATS, *(f"%{letter}" for letter in [*NUMBERS, *"pBbAa"])})
    raise SqlError(f"strftime has no {token}; it takes {' '.join(known)}")


def _piece_of_text(wall: Expr, start: int, length: int) -> Expr:
    """Counted from the end, since the last evening of 9999 is in the year 10000 further east."""
    written = Expr("timestamp_text", TEXT, wall).shared()
    longer_by = Expr("-", INTEGER, written.length(), len("2026-01-31 09:30:00"))
    if start == 1:
        found = Expr("substring", TEXT, written, start, Expr("+", INTEGER, longer_by, length))
    else:
        found = Expr("substring", TEXT, written, Expr("+", INTEGER, longer_by, start), length)
    return standing_for(Expr("substring", TEXT, written, start, length), found)


def _named(number: Expr, names: Sequence[str], is_short: bool) -> Expr:
    listed = " ".join(name[:3] if is_short else name for name in names)
    return Expr("split_part", TEXT, listed, " ", number)


def _fraction(wall: Expr, unit: int) -> Expr:
    """Of the second, in units of so many microseconds."""
    return Expr("-", INTEGER, floor_to(wall, unit), Expr("*", INTEGER, floor_to(wall, SECOND), SECOND // unit))


def _iso_year(wall: Expr) -> Expr:
    """That of the week's Thursday."""
    thursday = cast(floor_to(wall, DAY) - date_part("isodow", wall) + 4, INTEGER)
    return date_part("year", Expr("*", WALL_CLOCK, thursday, DAY))


def _week_of_year(wall: Expr, days_into_week: Expr) -> Expr:
    """The days before the first whole week are week 0."""
    return floor_to(cast(date_part("doy", wall) + 6 - days_into_week, INTEGER), 7)


NUMBERS: dict[str, tuple[int, Callable[[Expr], Expr]]] = {
    "y": (2, lambda wall: date_part("year", wall) % 100),
    "m": (2, lambda wall: date_part("month", wall)),
    "d": (2, lambda wall: date_part("day", wall)),
    "j": (3, lambda wall: date_part("doy", wall)),
    "H": (2, lambda wall: date_part("hour", wall)),
    "I": (2, lambda wall: (date_part("hour", wall) + 11) % 12 + 1),
    "M": (2, lambda wall: date_part("minute", wall)),
    "S": (2, lambda wall: date_part("second", wall)),
    "g": (3, lambda wall: _fraction(wall, 1000)),
    "f": (6, lambda wall: _fraction(wall, 1)),
    "u": (1, lambda wall: date_part("isodow", wall)),
    "w": (1, lambda wall: date_part("dow", wall)),
    "V": (2, lambda wall: date_part("week", wall)),
    "G": (4, _iso_year),
    "U": (2, lambda wall: _week_of_year(wall, date_part("dow", wall))),
    "W": (2, lambda wall: _week_of_year(wall, date_part("isodow", wall) - 1)),
}
"""The directives of strftime that write a number, and how many digits it has at least."""


def _unit(name: str) -> str:
    return re.sub("s$", "", str(name).lower())


def date_part(unit: str, wall: Expr) -> Expr:
    match unit := _unit(unit):
        case "year" | "quarter" | "month" | "day" | "hour" | "minute" | "week" | "doy":
            return Expr("extract", INTEGER, wall, detail=unit)
        case "second":
            return floor_to(wall, SECOND) - floor_to(wall, 60 * SECOND) * 60
        case "epoch":
            return wall.retyped(INTEGER) / SECOND
        case "dow" | "dayofweek":
            return date_part("isodow", wall) % 7
        case "isodow":
            return (floor_to(wall, DAY) % 7 + 10) % 7 + 1  # day 0 was a Thursday
    raise SqlError(f"{unit!r} is not a part of a date that works on every engine")


def _date_trunc(wall: Expr, unit: str) -> Expr:
    if (unit := _unit(unit)) in FIXED_UNITS:
        return Expr("*", WALL_CLOCK, floor_to(wall, FIXED_UNITS[unit]), FIXED_UNITS[unit])
    if unit not in (*MONTHS_IN, "week"):
        raise SqlError(f"cannot truncate a date to {unit!r}")
    return Expr("truncate", WALL_CLOCK, wall, detail=unit)


def _date_diff(end: Expr, start: Expr, unit: str) -> Expr:
    """The boundaries crossed, as DuckDB counts them."""
    if (unit := _unit(unit)) in FIXED_UNITS:
        return floor_to(end, FIXED_UNITS[unit]) - floor_to(start, FIXED_UNITS[unit])
    if unit not in MONTHS_IN:
        raise SqlError(f"date_diff counts in {', '.join([*FIXED_UNITS, *MONTHS_IN])}")
    months = [date_part("year", wall) * 12 + date_part("month", wall) - 1 for wall in (end, start)]
    return floor_to(months[0], MONTHS_IN[unit]) - floor_to(months[1], MONTHS_IN[unit])


def interval(count: Expr | str, unit: str = "") -> tuple[Expr, Expr]:
    """The months and the fixed time in `INTERVAL '1 day 2 hours'` or `INTERVAL (n) DAY`."""
    months = lit(0)
    fixed = lit(timedelta())
    parts: list[tuple[Any, str]] = [(count, unit)]
    if isinstance(count, str):
        part = r" *([+-]?\d+) *([a-zA-Z]+) *"
        if not re.fullmatch(f"({part})+", text := f"{count} {unit}"):
            raise SqlError(f"write an interval as whole units, like '1 day 2 hours', not {text.strip()!r}")
        parts = [(lit(int(number)), name) for number, name in re.findall(part, text)]
    for number, name in parts:
        if (name := _unit(name)) in MONTHS_IN:
            months = months + number * MONTHS_IN[name]
        elif name in FIXED_UNITS or name == "week":
            fixed = fixed + lit(timedelta(microseconds=FIXED_UNITS.get(name, 7 * DAY))) * cast(number, INTEGER)
        else:
            refusal = SqlError if name else RuleError  # a param may yet bring its unit, as in '1 day'
            raise refusal(f"{name!r} is not a unit of an interval")
    return months, fixed


def _strptime(text: Expr, format: str) -> Expr:
    try:
        iso = parsing.to_iso(text, format)
    except ValueError as error:
        raise SqlError(str(error)) from None
    return parsing.read_instant(iso) if "%z" in format else parsing.read_wall_clock(iso)


def _last_day(wall: Expr) -> Expr:
    next_month = Expr("add_months", WALL_CLOCK, _date_trunc(wall, "month"), 1)
    return times.date_of(next_month, "UTC") - 1


def _part(unit: str) -> tuple[str, Callable[..., Expr]]:
    return "w", lambda wall: date_part(unit, wall)


FUNCTIONS: dict[str, tuple[str, Callable[..., Expr]]] = {
    "timetostr": ("wc", _strftime),
    **{unit: _part(unit) for unit in ("year", "quarter", "month", "day", "hour", "minute", "second", "week")},
    "monthname": ("w", lambda wall: _strftime(wall, "%B")),
    "dayname": ("w", lambda wall: _strftime(wall, "%A")),
    "lastday": ("w", _last_day),
    "dayofmonth": _part("day"),
    "dayofyear": _part("doy"),
    "dayofweek": _part("dow"),
    "dayofweekiso": _part("isodow"),
    "extract": ("cw", date_part),
    "date_part": ("cw", date_part),
    "timestamptrunc": ("wc", _date_trunc),
    "datetrunc": ("cw", lambda unit, wall: _date_trunc(wall, unit)),
    "datediff": ("wwc", _date_diff),
    "date": ("w", lambda wall: times.date_of(wall, "UTC")),
    "timetounix": ("z", lambda moment: moment.retyped(INTEGER) / SECOND),
    "strtotime": ("tc", _strptime),
    "try_strptime": ("tc", _strptime),
}
