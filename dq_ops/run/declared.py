"""Columns that the suite declares, in the types that they are published in."""

from dq_ops.sql import operators, parsing, times
from dq_ops.sql.column import Column
from dq_ops.sql.expr import FALSE, Expr, case
from dq_ops.sql.types import DATE, DOUBLE, INSTANT, INTEGER, TEXT

SMALLEST_FULL_DOUBLE = 1e-307  # below this, a double has fewer digits


def typed(column: Column) -> Expr | None:
    """A declared column in the engine's own type, or None if it has that type already."""
    match column.declared and column.declared.type:
        case "date" if column.type != DATE:
            return Expr("store_date", DATE, times.date_of(column.moment, column.table.zone))
        case "timestamp" if column.type.kind != "timestamp":
            return Expr("store_instant", INSTANT, column.instant)
        case "integer" if column.type != INTEGER:
            number = column.number
            return operators.cast(number.only((number >= -(2**63)) & (number < 2**63) & (number % 1).eq(0)), INTEGER)
        case "number" if column.is_text:
            return column.real
        case "boolean" if column.type.kind != "boolean":
            return column.boolean
    return None


def is_unreadable(column: Column) -> Expr:
    """Whether the stored value is not of the declared type at all."""
    assert column.declared is not None
    return ~column.missing & (~column.reads_as(column.declared)).is_true()


def is_changed(column: Column, value: Expr) -> Expr:
    """Whether the type is too small for a readable value."""
    is_cut = FALSE
    if value.type == DOUBLE:
        is_cut = _is_rounded(column.text, value)
    elif value.type == INSTANT and column.is_text:
        is_cut = column.text.matches(r":\d\d\.\d{6}\d*[1-9]", whole=False)
    return ~column.missing & (value.is_null() | is_cut).is_true()


def _is_rounded(text: Expr, double: Expr) -> Expr:
    """The double is printed again. Any number of up to 15 digits comes back as it was, so that is spared the work."""
    is_tiny = abs(double) < SMALLEST_FULL_DOUBLE
    digits = _significant(text.only((text.length() > DOUBLE.digits) | is_tiny)).shared()
    is_doubtful = (digits.length() > DOUBLE.digits) | is_tiny
    printed = _significant(Expr("cast", TEXT, double))
    return case((double.eq(0), digits.ne("")), (is_doubtful, digits.ne(printed)), otherwise=False)


def _significant(number: Expr) -> Expr:
    """The digits without sign, marks, exponent and outer zeros."""
    digits = parsing.substitute(number, r"[eE].*|\D", "")
    return Expr("trim", TEXT, digits, "0")
