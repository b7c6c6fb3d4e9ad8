"""The date and time functions of users' SQL. functions.py explains the signatures."""

import re
from collections.abc import Callable
from datetime import timedelta
from typing import Any

from dq_ops.model.errors import RuleError
from dq_ops.sql import parsing, times
from dq_ops.sql.expr import Expr, concat, lit, standing_for
from dq_ops.sql.operators import cast, floor_to
from dq_ops.sql.types import DAY, INTEGER, SECOND, TEXT, WALL_CLOCK

FIXED_UNITS = {"millisecond": 1000, "second": SECOND, "minute": 60 * SECOND, "hour": 3600 * SECOND, "day": DAY}
MONTHS_IN = {"month": 1, "quarter": 3, "year": 12}


def _strftime(wall: Expr, format: str) -> Expr:
    written = Expr("timestamp_text", TEXT, wall).shared()
    places = {"%Y": (1, 4), "%y": (3, 2), "%m": (6, 2), "%d": (9, 2), "%H": (12, 2), "%M": (15, 2), "%S": (18, 2)}
    tokens = re.findall(r"%.?|[^%]+", format)
    if any(token[0] == "%" and token not in places for token in tokens):
        raise RuleError(f"strftime takes {' '.join(places)}")

    def piece(start: int, length: int) -> Expr:
        """Counted from the end, since the last evening of 9999 is in the year 10000 further east."""
        longer_by = Expr("-", INTEGER, written.length(), len("2026-01-31 09:30:00"))
        if start == 1:
            found = Expr("substring", TEXT, written, start, Expr("+", INTEGER, longer_by, length))
        else:
            found = Expr("substring", TEXT, written, Expr("+", INTEGER, longer_by, start), length)
        return standing_for(Expr("substring", TEXT, written, start, length), found)

    return concat("", *(piece(*places[token]) if token in places else token for token in tokens))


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
    raise RuleError(f"{unit!r} is not a part of a date that works on every engine")


def _date_trunc(wall: Expr, unit: str) -> Expr:
    if (unit := _unit(unit)) in FIXED_UNITS:
        return Expr("*", WALL_CLOCK, floor_to(wall, FIXED_UNITS[unit]), FIXED_UNITS[unit])
    if unit not in (*MONTHS_IN, "week"):
        raise RuleError(f"cannot truncate a date to {unit!r}")
    return Expr("truncate", WALL_CLOCK, wall, detail=unit)


def _date_diff(end: Expr, start: Expr, unit: str) -> Expr:
    """The boundaries crossed, as DuckDB counts them."""
    if (unit := _unit(unit)) in FIXED_UNITS:
        return floor_to(end, FIXED_UNITS[unit]) - floor_to(start, FIXED_UNITS[unit])
    if unit not in MONTHS_IN:
        raise RuleError(f"date_diff counts in {', '.join([*FIXED_UNITS, *MONTHS_IN])}")
    months = [date_part("year", wall) * 12 + date_part("month", wall) - 1 for wall in (end, start)]
    return floor_to(months[0], MONTHS_IN[unit]) - floor_to(months[1], MONTHS_IN[unit])


def interval(count: Expr | str, unit: str = "") -> tuple[Expr, Expr]:
    """The months and the fixed time in `INTERVAL '1 day 2 hours'` or `INTERVAL (n) DAY`."""
    months, fixed = lit(0), lit(timedelta())
    parts: list[tuple[Any, str]] = [(count, unit)]
    if isinstance(count, str):
        part = r" *([+-]?\d+) *([a-zA-Z]+) *"
        if not re.fullmatch(f"({part})+", text := f"{count} {unit}"):
            raise RuleError(f"write an interval as whole units, like '1 day 2 hours', not {text.strip()!r}")
        parts = [(lit(int(number)), name) for number, name in re.findall(part, text)]
    for number, name in parts:
        if (name := _unit(name)) in MONTHS_IN:
            months = months + number * MONTHS_IN[name]
        elif name in FIXED_UNITS or name == "week":
            fixed = fixed + lit(timedelta(microseconds=FIXED_UNITS.get(name, 7 * DAY))) * cast(number, INTEGER)
        else:
            raise RuleError(f"{name!r} is not a unit of an interval")
    return months, fixed


def _strptime(text: Expr, format: str) -> Expr:
    try:
        iso = parsing.to_iso(text, format)
    except ValueError as error:
        raise RuleError(str(error)) from None
    return parsing.read_instant(iso) if "%z" in format else parsing.read_wall_clock(iso)


def _part(unit: str) -> tuple[str, Callable[..., Expr]]:
    return "w", lambda wall: date_part(unit, wall)


FUNCTIONS: dict[str, tuple[str, Callable[..., Expr]]] = {
    "timetostr": ("wc", _strftime),
    **{unit: _part(unit) for unit in ("year", "quarter", "month", "day", "hour", "minute", "second", "week")},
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
