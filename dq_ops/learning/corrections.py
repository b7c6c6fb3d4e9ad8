"""The value that a faulty cell was likely meant to hold, as text in the engine. NULL where there is no telling."""

from collections.abc import Mapping

from dq_ops.learning.census import LONGEST
from dq_ops.learning.quantities import QUANTITY
from dq_ops.sql.column import Column
from dq_ops.sql.expr import Expr, case, coalesce, concat, null
from dq_ops.sql.parsing import extract, replace
from dq_ops.sql.types import INTEGER, TEXT

BEFORE, BETWEEN = "\x1e", "\x1f"
MOST_LISTED = 2000


def listed_correction(column: Column, meant: Mapping[str, str]) -> Expr:
    """The list is one text to search, since a branch for each value would take engines long to plan."""
    entries = [f"{wrong}{BETWEEN}{right}" for wrong, right in meant.items() if (wrong + right).isprintable()]
    entries = [entry for entry in entries if len(entry) < LONGEST][:MOST_LISTED]
    if column.sensitive or not entries:
        return null(TEXT)
    listed = BEFORE + BEFORE.join(entries)
    place = Expr("position", INTEGER, listed, concat(BEFORE, column.text, BETWEEN))
    entry = Expr("substring", TEXT, listed, place, LONGEST + 1)
    return extract(entry, f"(?s)[^{BETWEEN}]*{BETWEEN}([^{BEFORE}]*)(?:{BEFORE}.*)?").only(place > 0)


def part_of(column: Column, pattern: str) -> Expr:
    """The pattern's group, where the value matches."""
    return extract(column.text, pattern).only(column.text.matches(pattern))


def bare_number(column: Column) -> Expr:
    """Without its unit, or with a point for a decimal comma."""
    notation = column.table.schema
    if notation.thousands or notation.decimal != ".":
        return null(TEXT)
    has_decimal_comma = column.text.matches(r"-?\d+,(?:\d\d?|\d{4,})")
    is_ambiguous = column.text.matches(r" *-?\d+,\d{3} *")
    digits = replace(part_of(column, QUANTITY), ",", "").only(~is_ambiguous)
    return coalesce(digits, case((has_decimal_comma, replace(column.text, ",", "."))))
