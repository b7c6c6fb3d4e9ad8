"""A column against a length of time."""

from datetime import timedelta
from decimal import Decimal

from dq_ops.model.errors import RuleError
from dq_ops.model.values import UNITS
from dq_ops.sql import parsing
from dq_ops.sql.column import Column
from dq_ops.sql.expr import Expr, case, coalesce, lit
from dq_ops.sql.operators import compare
from dq_ops.sql.primitives import Comparison
from dq_ops.sql.types import DURATION, NULL, SECOND, TEXT, decimal

COUNT = r"\d{1,12}(?:\.\d{1,9})?"
COUNT_TYPE = decimal(21, 9)
SHORT = "".join(f"(?:{COUNT} *{unit} *)?" for unit in UNITS)
# Months and years have no fixed length, so only the part after T may hold an M.
ISO = f"p(?:{COUNT}w)?(?:{COUNT}d)?(?:t(?:{COUNT}h)?(?:{COUNT}m)?(?:{COUNT}s)?)?"
# As pandas, Python and PostgreSQL print one. The days and the clock each have their own sign.
DAYS = r"[+-]?\d{1,12} days?"
CLOCK = r"[+-]?\d{1,12}:[0-5]\d:[0-5]\d(?:\.\d{1,9})?"


def compare_to_duration(column: Column, op: Comparison, bound: timedelta) -> Expr:
    """NULL if the value is missing or unreadable."""
    if column.is_text:
        return compare(_seconds(column.value), op, lit(Decimal(lit(bound).detail) / SECOND))
    if column.type.kind == "time":  # MySQL has one type for both
        return compare(column.value.retyped(DURATION), op, lit(bound))
    if column.type.kind == "duration" or column.type == NULL:
        return compare(column.value, op, lit(bound))
    way = "write the bound as a number, in the column's unit" if column.type.numeric else "see the rule time_window"
    raise RuleError(f"{column.name} holds {column.type.kind} values, which are not durations; {way}")


def _seconds(text: Expr) -> Expr:
    tidy = Expr("lower", TEXT, parsing.trim(text)).shared()
    has_units = tidy.matches(f"[+-]?(?:{SHORT}|{ISO})") & tidy.matches(r"\d", whole=False)
    has_clock = tidy.matches(f"{DAYS}|(?:{DAYS},? )?{CLOCK}")
    return case((has_units, _by_units(tidy)), (has_clock, _by_clock(tidy))).shared()


def _count(text: Expr, pattern: str) -> Expr:
    """The number in the pattern's group, or 0."""
    return coalesce(parsing.read_number(parsing.extract(text, pattern).shared(), COUNT_TYPE), lit(0))


def _by_units(text: Expr) -> Expr:
    seconds = lit(0)
    for unit, length in UNITS.items():
        seconds = seconds + _count(text, rf"(?:.*[^0-9.])?([0-9.]+) *{unit}.*") * length
    return seconds * case((text.matches("-.*"), -1), otherwise=1)


def _by_clock(text: Expr) -> Expr:
    days = _count(text, r"([+-]?\d+) day.*")
    hours = _count(text, r"(?:.*[^0-9])?(\d+):\d\d:[0-9.]+")
    minutes = _count(text, r".*:(\d\d):[0-9.]+")
    clock = hours * UNITS["h"] + minutes * UNITS["m"] + _count(text, r".*:([0-9.]+)")
    return days * UNITS["d"] + clock * case((text.matches(r".*-\d+:.*"), -1), otherwise=1)
