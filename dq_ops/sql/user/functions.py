"""The functions that users' SQL may call, by SQLGlot's name for them.

A signature has a letter an argument, which says how it is read: n number, r double, i integer, t text, b boolean,
w wall clock, z instant, m either of these, v text or array, s text or bytes, k key, o ordered, c constant.
Capitals are optional arguments.
"""

import math
import re
from collections.abc import Callable
from functools import partial

from dq_ops.model.errors import SqlError, SuiteError
from dq_ops.model.settings import TableSettings
from dq_ops.sql import parsing, times
from dq_ops.sql.aggregates import count_if, deviation, greatest, least, quantile, statistic, total
from dq_ops.sql.expr import Expr, case, coalesce, concat, lit, regex, standing_for
from dq_ops.sql.operators import cast, is_finite, ln
from dq_ops.sql.primitives import Op
from dq_ops.sql.types import BOOLEAN, DOUBLE, INTEGER, MOST_DIGITS, TEXT, decimal
from dq_ops.sql.user import dates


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
        raise SqlError("round takes a whole number of places, up to 18")
    if x.type.exact and places >= x.type.scale:
        return x
    if x.type.exact and places >= 0:
        type = x.type if x.type.digits > MOST_DIGITS else decimal(x.type.digits - x.type.scale + places + 1, places)
        return Expr("round", type, x, places)
    x = cast(x, DOUBLE).shared()
    unit = lit(10**places)
    return sign(x) * floor(abs(x) * unit + 0.5) / unit


def _quotient(x: Expr, y: Expr) -> Expr:
    near = cast(x - x % y, DOUBLE) / y
    if x.type.kind == y.type.kind == "integer":
        return near
    # A division of doubles may miss the whole number by its last bit.
    return standing_for(near, Expr("round", DOUBLE, near))


def _real(op: Op, x: Expr, domain: Expr) -> Expr:
    return Expr(op, DOUBLE, x.only(domain))


def _log10(x: Expr) -> Expr:
    return _real("log10", x, x > 0)


def _power(x: Expr, y: Expr) -> Expr:
    defined = (x > 0) | (x.eq(0) & (y >= 0)) | ((x < 0) & (y % 1).eq(0))
    return Expr("power", DOUBLE, x.only(defined), y)


def lower(text: Expr) -> Expr:
    return Expr("lower", TEXT, parsing.replace(parsing.replace(text, "İ", "i"), "Σ", "σ"))


def _substring(text: Expr, start: Expr, count: Expr | None = None) -> Expr:
    start = case((start < 0, text.length() + start + 1), otherwise=start).shared()
    count = text.length() if count is None else count.only(count >= 0)
    # Positions before the first still use up the count, which is where engines differ.
    kept = case((start < 1, count + start - 1), otherwise=count)
    return Expr("substring", TEXT, text, _at_least(start, 1), _at_least(kept, 0))


def _at_least(value: Expr, bound: int) -> Expr:
    value = value.shared()
    return case((value < bound, bound), otherwise=value).shared()


def _kept(text: Expr, count: Expr) -> Expr:
    return _at_least(case((count < 0, text.length() + count), otherwise=count), 0)


def _position(text: Expr, part: Expr) -> Expr:
    return Expr("position", INTEGER, text, part)


def _pattern(text: Expr, pattern: str, options: str = "", *, whole: bool) -> Expr:
    if set(options) - set("isc"):
        raise SqlError("a pattern's options are i, s and c")
    flags = options.replace("c", "")
    return text.matches(f"(?{flags}){pattern}" if flags else pattern, whole)


def _search(pattern: str) -> Expr:
    """For finding where a match is, and not just whether there is one."""
    regex(pattern)
    if re.search(r"\||[*+?}]\?", re.sub(r"\\.|\[[^]]*\]", "x", pattern)) or re.fullmatch(pattern, ""):
        raise SqlError("engines disagree on where a pattern matches if it has |, is lazy, or can match nothing")
    return regex(f"({pattern})")


def _regexp_replace(text: Expr, pattern: str, new: str, options: str) -> Expr:
    if options != "g" or set(new) & set("\\$"):
        raise SqlError("regexp_replace needs the option 'g', and a replacement without \\ or $")
    return Expr("regex_replace", TEXT, text, _search(pattern), new)


def _regexp_extract(text: Expr, pattern: str, group: int = 0) -> Expr:
    return coalesce(Expr("regex_extract", TEXT, text, _search(pattern), group + 1), "").only(text.is_present())


def _joined(separator: Expr, *parts: Expr) -> Expr:
    after_separators = [coalesce(concat(separator, part), "") for part in parts]
    return _substring(concat(*after_separators).shared(), separator.length() + 1)


def _timezone(zone: str, moment: Expr) -> Expr:
    """What the zone's clocks show at an instant, or the instant at which they show a time."""
    try:
        TableSettings(timezone=zone)
    except (ValueError, SuiteError):
        raise SqlError(f"{zone!r:.40} is not an IANA time zone, such as 'Europe/Paris'") from None
    return times.wall_clock(moment, zone) if moment.type.zoned else times.instant(moment, zone)


def _pad(op: Op) -> tuple[str, Callable[..., Expr]]:
    return "tct", lambda text, width, fill: Expr(op, TEXT, text, width, fill)


SCALARS: dict[str, tuple[str, Callable[..., Expr]]] = {
    "abs": ("n", abs),
    "neg": ("n", lambda x: lit(-x.detail) if x.is_literal and x.detail is not None else -x),
    "sign": ("n", sign),
    "floor": ("n", floor),
    "ceil": ("n", lambda x: -floor(-x)),
    "trunc": ("n", truncate),
    "round": ("nC", rounded),
    "intdiv": ("nn", _quotient),
    "sqrt": ("r", lambda x: _real("sqrt", x, x >= 0)),
    "ln": ("r", ln),
    "log": ("rR", lambda first, x=None: _log10(first) if x is None else _log10(x) / _log10(first)),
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
    "regexpreplace": ("tccc", _regexp_replace),
    "regexpextract": ("tcC", _regexp_extract),
    "concatws": ("tt" + "T" * 99, _joined),
    "md5": ("s", lambda value: Expr("md5", TEXT, value)),
    "lpad": _pad("left_pad"),
    "rpad": _pad("right_pad"),
    "length": ("v", Expr.length),
    "arraysize": ("v", Expr.length),
    "timezone": ("cm", _timezone),
    **dates.FUNCTIONS,
}
PARTIAL = {"intdiv", "sqrt", "ln", "log", "exp", "pow", "strtotime"}  # NULL from real values is a fault


SPREADS: dict[str, tuple[str, Callable[..., Expr]]] = {
    "variance": ("r", partial(statistic, "var_samp")),
    "variancepop": ("r", partial(statistic, "var_pop")),
    "stddev": ("r", deviation),
    "stddevsamp": ("r", deviation),
    "stddevpop": ("r", partial(deviation, population=True)),
    "corr": ("rr", partial(statistic, "corr")),
}
AGGREGATES: dict[str, tuple[str, Callable[..., Expr]]] = {
    "count": ("k", lambda x: count_if(x.is_present())),
    "count_distinct": ("k", lambda x: Expr("count_distinct", INTEGER, x)),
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
    **SPREADS,
}
