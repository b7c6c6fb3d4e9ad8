"""The functions that users' SQL may call, by SQLGlot's name for them.

A signature has a letter an argument, which says how it is read: n number, r double, i integer, t text, b boolean,
w wall clock, z instant, v as stored, o ordered, c constant. Capitals are optional arguments.
"""

import math
import re
from collections.abc import Callable
from datetime import timedelta
from typing import Any

from dq_ops.model.errors import RuleError
from dq_ops.sql import parsing, times
from dq_ops.sql.aggregates import count_if, deviation, greatest, least, quantile, statistic, total
from dq_ops.sql.expr import Expr, case, coalesce, concat, lit
from dq_ops.sql.operators import cast, floor_to, is_finite, ln
from dq_ops.sql.types import BOOLEAN, DAY, DOUBLE, INTEGER, MOST_DIGITS, SECOND, TEXT, WALL_CLOCK, decimal

FIXED_UNITS = {"millisecond": 1000, "second": SECOND, "minute": 60 * SECOND, "hour": 3600 * SECOND, "day": DAY}
MONTHS_IN = {"month": 1, "quarter": 3, "year": 12}


def floor(x: Expr) -> Expr:
    if x.type.kind == "decimal":
        return Expr("floor", x.type if x.type.digits > MOST_DIGITS else decimal(x.type.digits, 0), x)
    return x if x.type.exact else Expr("float_floor", DOUBLE, cast(x, DOUBLE))


def sign(x: Expr) -> Expr:
    return case((x > 0, 1), (x < 0, -1), (x.eq(0), 0))


def truncate(x: Expr) -> Expr:
    return sign(x) * floor(abs(x))


def rounded(x: Expr, places: int = 0) -> Expr:
    """Halves go away from zero."""
    if not isinstance(places, int) or abs(places) > 18:
        raise RuleError("round takes a whole number of places, up to 18")
    if x.type.exact and places >= x.type.scale:
        return x
    if x.type.exact and places >= 0:
        type = x.type if x.type.digits > MOST_DIGITS else decimal(x.type.digits - x.type.scale + places + 1, places)
        return Expr("round", type, x, places)
    x = cast(x, DOUBLE).shared()
    unit = lit(10**places)
    return sign(x) * floor(abs(x) * unit + 0.5) / unit


def _real(op: str, x: Expr, domain: Expr) -> Expr:
    return Expr(op, DOUBLE, x.only(domain))


def _power(x: Expr, y: Expr) -> Expr:
    defined = (x > 0) | (x.eq(0) & (y >= 0)) | ((x < 0) & (y % 1).eq(0))
    return Expr("power", DOUBLE, x.only(defined), y)


def lower(text: Expr) -> Expr:
    return Expr("lower", TEXT, parsing.replace(parsing.replace(text, "İ", "i"), "Σ", "σ"))


def _substring(text: Expr, start: Expr, count: Expr | None = None) -> Expr:
    start = case((start < 0, text.length() + start + 1), otherwise=start)
    count = text.length() if count is None else count.only(count >= 0)
    # Positions before the first still use up the count, which is where engines differ.
    kept = case((start < 1, count + start - 1), otherwise=count)
    return Expr("substring", TEXT, text, _at_least(start, 1), _at_least(kept, 0))


def _at_least(value: Expr, bound: int) -> Expr:
    return case((value < bound, bound), otherwise=value)


def _kept(text: Expr, count: Expr) -> Expr:
    return _at_least(case((count < 0, text.length() + count), otherwise=count), 0)


def _position(text: Expr, part: Expr) -> Expr:
    return Expr("position", INTEGER, text, part)


def _pattern(text: Expr, pattern: str, options: str = "", *, whole: bool) -> Expr:
    if set(options) - set("isc"):
        raise RuleError("a pattern's options are i, s and c")
    flags = options.replace("c", "")
    return text.matches(f"(?{flags}){pattern}" if flags else pattern, whole)


def _unit(name: str) -> str:
    return re.sub("s$", "", str(name).lower())


def date_part(unit: str, wall: Expr) -> Expr:
    match unit := _unit(unit):
        case "year" | "quarter" | "month" | "day" | "hour" | "minute" | "week" | "doy":
            return Expr("extract", INTEGER, wall, detail=unit)
        case "second":
            return floor_to(wall, SECOND) - floor_to(wall, 60 * SECOND) * 60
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


SCALARS: dict[str, tuple[str, Callable[..., Expr]]] = {
    "abs": ("n", abs),
    "neg": ("n", lambda x: lit(-x.detail) if x.is_literal and x.detail is not None else -x),
    "sign": ("n", sign),
    "floor": ("n", floor),
    "ceil": ("n", lambda x: -floor(-x)),
    "trunc": ("n", truncate),
    "round": ("nC", rounded),
    "intdiv": ("nn", lambda x, y: cast(x - x % y, DOUBLE) / y),
    "sqrt": ("r", lambda x: _real("sqrt", x, x >= 0)),
    "ln": ("r", ln),
    "log": ("r", lambda x: _real("log10", x, x > 0)),
    "exp": ("r", lambda x: _real("exp", x, abs(x) < 700)),
    "pow": ("rr", _power),
    "pi": ("", lambda: lit(math.pi)),
    "isfinite": ("r", is_finite),
    "isinf": ("r", lambda x: ~is_finite(x)),
    "upper": ("t", lambda text: Expr("upper", TEXT, parsing.replace(text, "ß", "SS"))),
    "lower": ("t", lower),
    "trim": ("tT", lambda text, characters=" ": Expr("trim", TEXT, text, characters)),
    "ltrim": ("tT", lambda text, characters=" ": Expr("ltrim", TEXT, text, characters)),
    "rtrim": ("tT", lambda text, characters=" ": Expr("rtrim", TEXT, text, characters)),
    "substring": ("tiI", _substring),
    "left": ("ti", lambda text, count: Expr("substring", TEXT, text, 1, _kept(text, count))),
    "right": ("ti", lambda text, count: _substring(text, _at_least(text.length() - _kept(text, count) + 1, 1))),
    "replace": ("ttt", lambda text, old, new: Expr("replace", TEXT, text, old, new)),
    "splitpart": ("tti", lambda text, by, n: Expr("split_part", TEXT, text, by.only(by.ne("")), n.only(n.ne(0)))),
    "dpipe": ("tt", concat),
    "concat": ("t" + "T" * 99, lambda *parts: concat(*(coalesce(part, "") for part in parts))),
    "strposition": ("tt", _position),
    "contains": ("tt", lambda text, part: _position(text, part) > 0),
    "startswith": ("tt", lambda text, part: _position(text, part).eq(1)),
    "endswith": ("tt", lambda text, part: Expr("ends_with", BOOLEAN, text, part)),
    "regexplike": ("tcC", lambda *args: _pattern(*args, whole=False)),
    "regexpfullmatch": ("tcC", lambda *args: _pattern(*args, whole=True)),
    "length": ("v", Expr.length),
    "arraysize": ("v", Expr.length),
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
PARTIAL = {"intdiv", "sqrt", "ln", "log", "exp", "pow", "strtotime"}  # NULL from real values is a fault


AGGREGATES: dict[str, tuple[str, Callable[..., Expr]]] = {
    "count": ("v", lambda x: count_if(x.is_present())),
    "count_distinct": ("v", lambda x: Expr("count_distinct", INTEGER, x)),
    "countif": ("b", count_if),
    "sum": ("n", total),
    "avg": ("n", lambda x: total(x) / count_if(x.is_present())),
    "mean": ("n", lambda x: total(x) / count_if(x.is_present())),
    "min": ("o", least),
    "max": ("o", greatest),
    "logicaland": ("b", least),
    "logicalor": ("b", greatest),
    "median": ("r", quantile),
    "percentilecont": ("rc", quantile),
    "variance": ("r", lambda x: statistic("var_samp", x)),
    "variancepop": ("r", lambda x: statistic("var_pop", x)),
    "stddev": ("r", deviation),
    "stddevsamp": ("r", deviation),
    "stddevpop": ("r", lambda x: deviation(x, population=True)),
    "corr": ("rr", lambda x, y: statistic("corr", x, y)),
}
