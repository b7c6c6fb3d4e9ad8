"""Text read as numbers, booleans, times and JSON. Each reader gives NULL for what it cannot read.

Engines' own casts accept different things, so a pattern decides what is readable and the cast only converts.
"""

import re
from functools import lru_cache

from dq_ops.model.formats import MONTHS, OFFSET, compile_format
from dq_ops.model.values import PLAIN_NUMBER
from dq_ops.sql.expr import Expr, any_of, case, concat, lit, regex
from dq_ops.sql.operators import is_finite
from dq_ops.sql.types import DATE, DOUBLE, INSTANT, INTEGER, TEXT, TIME, WALL_CLOCK, Type

_YEAR = r"(?:[1-9]\d{3}|0[1-9]\d\d|00[1-9]\d|000[1-9])"
_FOURTH = r"(?:0[48]|[2468][048]|[13579][26])"
_MONTH_DAY = r"(?:(?:0[1-9]|1[0-2])-(?:0[1-9]|1\d|2[0-8])|(?:0[13-9]|1[0-2])-(?:29|30)|(?:0[13578]|1[02])-31)"
ISO_DATE = rf"(?:{_YEAR}-{_MONTH_DAY}|(?:\d\d{_FOURTH}|{_FOURTH}00)-02-29)"
ISO_TIME = r"(?:[01]\d|2[0-3]):[0-5]\d(?::[0-5]\d(?:\.\d{1,9})?)?"
TIDY_TIME = r"(?:[01]\d|2[0-3]):[0-5]\d:[0-5]\d(?:\.\d{1,6})?"
WHOLE_NUMBER = r" *[+-]?\d+ *"
JSON_DEPTH = 24


def trim(text: Expr) -> Expr:
    return Expr("trim", TEXT, text, " ")


def replace(text: Expr, old: str, new: str) -> Expr:
    return Expr("replace", TEXT, text, old, new)


def substitute(text: Expr, pattern: str, new: str) -> Expr:
    return Expr("regex_replace", TEXT, text, regex(pattern), new)


def extract(text: Expr, pattern: str, group: int = 1) -> Expr:
    return Expr("regex_extract", TEXT, text, regex(pattern, whole=True), group)


def plain_notation(text: Expr, decimal: str, thousands: str | None) -> Expr:
    """`1.250,5` as `1250.5`; NULL where the marks are out of place."""
    if decimal == "." and not thousands:
        return text
    whole = rf"(?:\d*|\d{{1,3}}(?:{re.escape(thousands)}\d{{3}})+)" if thousands else r"\d*"
    in_place = text.matches(rf" *[+-]?{whole}(?:{re.escape(decimal)}\d*)?(?:[eE][+-]?\d+)? *")
    ungrouped = replace(text, thousands, "") if thousands else text
    return replace(ungrouped, decimal, ".").only(in_place).shared()


def fits(text: Expr, type: Type) -> Expr:
    whole = rf"\d{{1,{type.digits - type.scale}}}"
    fraction = rf"\d{{1,{type.scale}}}" if type.scale else ""
    bare = rf"|\.{fraction}" if fraction else ""
    return text.matches(rf" *[+-]?(?:{whole}(?:\.(?:{fraction})?)?{bare}) *").shared()


def read_number(text: Expr, type: Type) -> Expr:
    if type.exact:
        return Expr("parse", type, text.only(fits(text, type))).shared()
    real = Expr("parse", DOUBLE, text.only(text.matches(PLAIN_NUMBER))).shared()
    return real.only(is_finite(real)).shared()


def read_boolean(text: Expr) -> Expr:
    return case((text.matches(" *(?i:true) *"), True), (text.matches(" *(?i:false) *"), False)).shared()


def is_date(text: Expr) -> Expr:
    return text.matches(f" *{ISO_DATE} *").shared()


def read_date(text: Expr) -> Expr:
    return Expr("parse_date", DATE, text.only(is_date(text))).shared()


def read_time(text: Expr) -> Expr:
    on_a_day = concat("1970-01-01 ", trim(text))
    return Expr("parse_wall_clock", TIME, _canonical(on_a_day, f" {ISO_TIME}", f" {TIDY_TIME}"))


@lru_cache(maxsize=64)  # a `where` is compiled several times, and these are its longest part
def read_wall_clock(text: Expr) -> Expr:
    """A date, or a timestamp without an offset."""
    valid = _canonical(text, f"(?:[T ]{ISO_TIME})?", f"(?:[T ]{TIDY_TIME})?")
    return Expr("parse_wall_clock", WALL_CLOCK, valid).shared()


@lru_cache(maxsize=64)
def read_instant(text: Expr) -> Expr:
    """A timestamp with an offset."""
    valid = _canonical(text, f"[T ]{ISO_TIME} ?(?:{OFFSET})", f"[T ]{TIDY_TIME}(?:{OFFSET})")
    return Expr("parse_instant", INSTANT, valid).shared()


def _canonical(text: Expr, time: str, tidy_time: str) -> Expr:
    """Valid ISO text with seconds and at most microseconds, which is the form that all engines read alike."""
    is_tidy = text.matches(ISO_DATE + tidy_time).shared()  # as nearly all text is, and it then needs no more work
    odd = text.only(~is_tidy).shared()
    clean = trim(odd.only(odd.matches(f" *{ISO_DATE}{time} *"))).shared()
    head = Expr("substring", TEXT, clean, 1, 16)
    tail = Expr("substring", TEXT, clean, 17, 99)
    fraction = substitute(Expr("substring", TEXT, clean, 27, 99), r"^\d+", "")
    tidy = case(
        (is_tidy, text),
        (clean.is_null() | clean.length().eq(10), clean),
        (Expr("substring", TEXT, clean, 17, 1).ne(":"), concat(head, ":00", replace(tail, " ", ""))),
        (tail.matches(r":\d\d\.\d{7}.*"), concat(Expr("substring", TEXT, clean, 1, 26), trim(fraction))),
        otherwise=concat(head, replace(tail, " ", "")),
    )
    return tidy.shared()


def to_iso(text: Expr, format: str) -> Expr:
    """Text in a strptime format, rewritten as ISO 8601; NULL if it is not in that format."""
    pattern, directives = compile_format(format)
    valid = text.only(text.matches(pattern)).shared()
    found = {name: extract(valid, pattern, group).shared() for group, name in enumerate(directives, 1)}

    def part(name: str, default: str) -> Expr:
        return Expr("left_pad", TEXT, found[name], len(default), "0") if name in found else lit(default)

    year = part("Y", "1900")
    month = part("m", "01")
    hour = part("H", "00")
    if "y" in found:
        year = concat(case((found["y"] < "69", "20"), otherwise="19"), found["y"])
    for name in found.keys() & set("bB"):
        month = case(*((found[name].matches(f"(?i){m[:3]}.*"), f"{n:02}") for n, m in enumerate(MONTHS, 1)))
    if "I" in found:
        afternoon = found["p"].matches("(?i)pm") if "p" in found else lit(False)
        hours = Expr("parse", INTEGER, found["I"]) % 12 + case((afternoon, 12), otherwise=0)
        hour = Expr("left_pad", TEXT, Expr("cast", TEXT, hours), 2, "0")
    clock: list[Expr | str] = [hour, ":", part("M", "00"), ":", part("S", "00"), ".", found.get("f", "0")]
    offset = replace(found["z"], "z", "Z") if "z" in found else ""
    return concat(year, "-", month, "-", part("d", "01"), "T", *clock, offset).shared()


def is_json(text: Expr) -> Expr:
    """Strict JSON, by reducing it to one token. PostgreSQL 15 cannot test a cast, and the others are lenient."""
    string = "\x01"
    value = "\x02"
    either = f"[{string}{value}]"
    rest = substitute(text, r'\\(?:["\\/bfnrt]|u[0-9a-fA-F]{4})', "_")
    rest = substitute(rest, r'"[^"\\\x00-\x1f]*"', string)
    rest = substitute(rest, r"-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?|true|false|null", value)
    rest = substitute(rest, r"[ \t\r\n]+", "")
    member = f"{string}:{either}"
    for _ in range(JSON_DEPTH):
        rest = substitute(rest, rf"\[(?:{either}(?:,{either})*)?\]|\{{(?:{member}(?:,{member})*)?\}}", value)
    return (~text.matches(either, whole=False) & any_of([rest.eq(string), rest.eq(value)])).shared()


def without_null_fields(json: Expr) -> Expr:
    """Of compact JSON. Inside a string every quote follows a backslash, so these patterns cannot start there."""
    field = r'"(?:[^"\\]|\\.)*":null'
    first_dropped = substitute(substitute(json, f",{field}", ""), rf"\{{{field},", "{")
    return substitute(first_dropped, rf"\{{{field}\}}", "{}").shared()
