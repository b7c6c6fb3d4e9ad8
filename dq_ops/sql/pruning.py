"""Bounds that every row in a `where` meets, worked out from its compiled expression.

Each function gives bounds that are necessary for something, and never sufficient. So whatever is not understood here
gives EVERY_ROW, and an engine still applies the `where` itself.
"""

import math
import struct
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from datetime import date
from decimal import Decimal
from fractions import Fraction
from typing import Any, Protocol

from dq_ops.model.errors import RuleError
from dq_ops.sql.bounds import EVERY_ROW, NO_ROW, Between, Bounds, IsNull, OneOf, all_of, any_of
from dq_ops.sql.expr import Expr, parts_of
from dq_ops.sql.facts import Facts, Need, Pending, Total
from dq_ops.sql.iso_text import IsoText, iso_texts_in
from dq_ops.sql.operators import MIRRORED, OPPOSITES
from dq_ops.sql.primitives import LEAVES, Comparison
from dq_ops.sql.table import Context, Table
from dq_ops.sql.types import ANY_DECIMAL, DAY, FLOAT32, SECOND, Type, decode

UNCHANGED = ("shared", "same", "fence", "widen")
ZONE_SHIFTS = ("to_instant", "to_wall_clock")
READINGS = (
    *("read_integer", "read_decimal", "read_float", "read_boolean", "read_text"),
    *("read_date", "read_time", "read_timestamp"),
)
# Engines have their own copies of the zones' rules. In none has a clock ever been this far from UTC.
WIDEST_OFFSET = 16 * 3600 * SECOND
LONGEST = {"week": 7 * DAY, "month": 31 * DAY, "quarter": 92 * DAY, "year": 366 * DAY}
LARGEST_FLOAT32 = 3.4e38


class KnownValues(Protocol):
    """Columns whose every value is known before any row is read, as the keys of folders are.

    Any condition on one of them gives bounds, since it can be tried on each value. The methods may raise RuleError.
    """

    columns: frozenset[int]

    def total(self, aggregate: Expr) -> Any:
        """Over rows that hold each of the values at least once."""

    def values_where(self, column: Expr, condition: Expr) -> list[Any]: ...


def bounds_of_suite(context: Context, known: KnownValues | None = None) -> Bounds:
    """Without the other rows, the `where` selects just what it would with them."""
    return _bounds(Table(context), lambda table: table.in_suite, known)


def bounds_of_selection(table: Table, known: KnownValues | None = None) -> Bounds:
    """The same for a table's own `where`, which for a ref is the rule's `ref_where`."""
    return _bounds(table, lambda table: table.selected, known)


def _bounds(table: Table, condition: Callable[[Table], Expr], known: KnownValues | None) -> Bounds:
    def compiled(facts: Facts) -> Expr:
        return condition(replace(table, context=replace(table.context, facts=facts)))

    try:
        selects = _without_rows(compiled, known)
        if selects is None:
            return EVERY_ROW
        if any(part.op in ("lookup", "window") for part in parts_of([selects])):  # an aggregate is over all the rows
            return EVERY_ROW
        return _Conditions(known, iso_texts_in(selects, table)).gives(selects, True)
    except RuleError:  # the check reports it
        return EVERY_ROW


def _without_rows(compiled: Callable[[Facts], Expr], known: KnownValues | None) -> Expr | None:
    """None if the way in which the condition reads a column depends on which rows there are."""
    facts = Facts()
    while True:
        try:
            selects = facts.attempt(lambda: compiled(facts))
        except Pending:
            needs = list(facts.needed)
            if known is None or not needs or not all(_finds_nothing(need, known) for need in needs):
                return None
            facts.known |= dict.fromkeys(needs, 0)
            facts.needed.clear()
            continue
        if isinstance(selects, RuleError):
            raise selects
        return selects


def _finds_nothing(need: Need, known: KnownValues) -> bool:
    """Whether a count of odd values, or of their digits, is 0. It then is in any part of the rows too."""
    if not isinstance(need, Total) or need.value.op not in ("count_if", "max"):
        return False
    return _known_column(need.value, known) is not None and not known.total(need.value)


def _known_column(expr: Expr, known: KnownValues) -> Expr | None:
    """The column that the expression reads, if it reads just one, whose values are known."""
    leaves = [part for part in parts_of([expr]) if part.op in LEAVES]
    if len(leaves) == 1 and leaves[0].op == "column" and leaves[0].detail in known.columns:
        return leaves[0]
    return None


@dataclass(frozen=True)
class _Span:
    """Values as expressions hold them. Both ends are included, and one that is None is open."""

    low: Any
    high: Any

    def moved(self, low_by: int, high_by: int) -> "_Span":
        low = None if self.low is None else self.low + low_by
        high = None if self.high is None else self.high + high_by
        return _Span(low, high)

    def floor_divided(self, unit: int) -> "_Span":
        low = None if self.low is None else math.floor(self.low) // unit
        high = None if self.high is None else math.floor(self.high) // unit
        return _Span(low, high)

    def times(self, unit: int) -> "_Span":
        low = None if self.low is None else math.floor(self.low) * unit
        high = None if self.high is None else math.ceil(self.high) * unit
        return _Span(low, high)


def _is_whole(type: Type) -> bool:
    return type.kind in ("integer", "date", "time", "timestamp", "duration") and not type.scale


def _constant(expr: Expr) -> _Span | None:
    """What an expression of literals may come to. None if that is unknown, or may be NULL."""
    if expr.is_literal:
        return None if expr.detail is None else _Span(expr.detail, expr.detail)
    if not expr.args or not _is_whole(expr.type) or not _is_whole(expr.args[0].type):
        return None
    first = _constant(expr.args[0])
    if first is None:
        return None
    if expr.op in UNCHANGED or expr.op == "cast":
        return first
    if expr.op in ZONE_SHIFTS:
        return first.moved(-WIDEST_OFFSET, WIDEST_OFFSET)
    if expr.op == "truncate" and expr.detail in LONGEST:
        return first.moved(-LONGEST[expr.detail], 0)
    if len(expr.args) != 2 or not _is_whole(expr.args[1].type):
        return None
    second = _constant(expr.args[1])
    return None if second is None else _calculated(first, expr.op.removeprefix("exact"), second)


def _calculated(first: _Span, op: str, second: _Span) -> _Span | None:
    match op:
        case "+":
            return first.moved(second.low, second.high)
        case "-":
            return first.moved(-second.high, -second.low)
        case "*":
            products = [a * b for a in (first.low, first.high) for b in (second.low, second.high)]
            return _Span(min(products), max(products))
        case "floor_divide" if second.low == second.high:
            return first.floor_divided(second.low)
        case "add_months":
            shifts = [months * days * DAY for months in (second.low, second.high) for days in (28, 31)]
            return first.moved(min(shifts), max(shifts))
    return None


def _operand_span(expr: Expr, span: _Span) -> _Span | None:
    """Where the first operand lies if the expression lies in the span, for an op that is NULL only where that is."""
    if expr.op in UNCHANGED:
        return span
    if expr.op in ZONE_SHIFTS:
        return span.moved(-WIDEST_OFFSET, WIDEST_OFFSET)
    if expr.op == "truncate" and expr.detail in LONGEST:
        return span.moved(0, LONGEST[expr.detail])
    if len(expr.args) != 2 or not expr.args[0].type.dated:
        return None
    other = _constant(expr.args[1])
    if other is None:
        return None
    match expr.op:
        case "+":
            return span.moved(-other.high, -other.low)
        case "-":
            return span.moved(other.low, other.high)
        case "*" if other.low == other.high and other.low > 0 and _is_whole(expr.args[0].type):
            return span.moved(other.low - 1, 0).floor_divided(other.low) if _is_whole(expr.type) else None
        case "floor_divide" if other.low == other.high:
            return span.times(other.low).moved(0, other.low - 1 if _is_whole(expr.args[0].type) else other.low)
    return None


def _stored_column(expr: Expr) -> Expr | None:
    """The top-level column that this reads as it is stored."""
    if expr.op in READINGS and expr.args[0].op == "column" and expr.args[0].type.kind == expr.type.kind:
        return expr.args[0]
    return None


def _stored_value(value: Any, type: Type) -> Any:
    """None if Python's own type has no room for it."""
    if value is None:
        return None
    if type == FLOAT32:  # a literal is the shortest decimal that stands for it
        return struct.unpack("f", struct.pack("f", value))[0] if abs(value) < LARGEST_FLOAT32 else None
    if type.kind == "decimal":
        return Decimal(value) if abs(value) < 10 ** (type.digits - type.scale) else None
    if type.kind == "time":
        return decode(value, type) if 0 <= value < DAY else None
    if not type.dated:
        return value
    moment = decode(value, type)
    if not isinstance(moment, date) or not 1 < moment.year < 9999:
        return None
    return moment


def _at_scale(span: _Span, scale: int) -> _Span:
    """Outwards. To compare with more decimals than it has, a database might round the column, or overflow."""
    low = None if span.low is None else Decimal(f"{math.floor(Fraction(span.low) * 10**scale)}e-{scale}")
    high = None if span.high is None else Decimal(f"{math.ceil(Fraction(span.high) * 10**scale)}e-{scale}")
    return _Span(low, high)


def _column_within(column: Expr, span: _Span) -> Bounds:
    if column.type.dated or column.type.kind in ("integer", "time"):
        span = span.times(1)  # outwards, to whole ticks
    elif column.type.kind == "decimal" and column.type != ANY_DECIMAL:
        span = _at_scale(span, column.type.scale)
    if span.low is not None and span.high is not None and span.low > span.high:
        return NO_ROW
    low = _stored_value(span.low, column.type)
    high = _stored_value(span.high, column.type)
    if low is None and high is None:
        return EVERY_ROW
    return OneOf(column.detail, (low,)) if low == high else Between(column.detail, low, high)


def _tried(expr: Expr, outcome: bool | None, column: Expr, known: KnownValues) -> Bounds:
    """The column's values for which the expression has this outcome."""
    condition = expr.is_null()
    if outcome is not None:
        condition = (expr if outcome else ~expr).is_true()
    values = dict.fromkeys(known.values_where(column, condition))
    return any_of(IsNull(column.detail) if value is None else OneOf(column.detail, (value,)) for value in values)


class _Conditions:
    """It remembers its answers, since a `where` repeats each condition in the test for rows that it cannot tell."""

    def __init__(self, values: KnownValues | None, iso_texts: Mapping[Expr, IsoText]) -> None:
        self._values = values
        self._iso_texts = iso_texts
        self._known: dict[tuple[Expr, bool | None], Bounds] = {}

    def gives(self, condition: Expr, outcome: bool | None) -> Bounds:
        """For the condition to be true, false or NULL. The last may be asked of any expression."""
        if (condition, outcome) not in self._known:
            self._known[condition, outcome] = self._worked_out(condition, outcome)
        return self._known[condition, outcome]

    def _worked_out(self, expr: Expr, outcome: bool | None) -> Bounds:
        if self._values is not None:
            column = _known_column(expr, self._values)
            if column is not None:
                return _tried(expr, outcome, column, self._values)
        return self._null(expr) if outcome is None else self._decided(expr, outcome)

    def _decided(self, expr: Expr, outcome: bool) -> Bounds:
        if expr.is_literal:
            return EVERY_ROW if expr.detail is outcome else NO_ROW
        if expr.op in UNCHANGED:
            return self.gives(expr.args[0], outcome)
        match expr.op:
            case "=" | "!=" | "<" | "<=" | ">" | ">=":
                return self._compared(expr.args[0], expr.op if outcome else OPPOSITES[expr.op], expr.args[1])
            case "not":
                return self.gives(expr.args[0], not outcome)
            case "and" | "or":
                needs_all = outcome == (expr.op == "and")
                parts = [self.gives(part, outcome) for part in expr.args]
                return all_of(parts) if needs_all else any_of(parts)
            case "is_true" if outcome:
                return self.gives(expr.args[0], True)
            case "is_true":
                return any_of([self.gives(expr.args[0], False), self.gives(expr.args[0], None)])
            case "is_null" if outcome:
                return self.gives(expr.args[0], None)
            case "in" if outcome:
                return any_of(self._within(expr.args[0], _Span(member, member)) for member in expr.detail)
            case "read_boolean" | "case":
                return self._within(expr, _Span(outcome, outcome))
        return EVERY_ROW

    def _compared(self, left: Expr, op: Comparison, right: Expr) -> Bounds:
        """For the comparison to be true."""
        bound = _constant(right)
        if bound is None:
            return EVERY_ROW if _constant(left) is None else self._compared(right, MIRRORED[op], left)
        if op == "!=":
            return EVERY_ROW
        if op == "=":
            return self._within(left, bound)
        span = _Span(None, bound.high) if "<" in op else _Span(bound.low, None)
        if op in ("<", ">") and _is_whole(left.type) and _is_whole(right.type):
            span = span.moved(1, -1)
        return self._within(left, span)

    def _within(self, expr: Expr, span: _Span) -> Bounds:
        """For the expression to have a value in the span."""
        if expr.is_literal:
            return NO_ROW if expr.detail is None else EVERY_ROW
        if expr in self._iso_texts:
            ticks = span.times(1)
            return self._iso_texts[expr].within(ticks.low, ticks.high)
        column = _stored_column(expr)
        if column is not None:
            return _column_within(column, span)
        if expr.op == "case":
            return any_of(self._within(value, span) for value in [*expr.args[1:-1:2], expr.args[-1]])
        inner = _operand_span(expr, span)
        return EVERY_ROW if inner is None else self._within(expr.args[0], inner)

    def _null(self, expr: Expr) -> Bounds:
        if expr in self._iso_texts:
            text = self._iso_texts[expr]
            return any_of([self.gives(text.value, None), text.odd])
        if expr.op in ("is_null", "is_true") or _constant(expr) is not None:
            return NO_ROW
        column = _stored_column(expr)
        if column is not None:
            may_be_nan = column.type.kind in ("float", "decimal")
            return EVERY_ROW if may_be_nan else IsNull(column.detail)
        if expr.op in ("and", "or", "not", "in", *OPPOSITES):
            return any_of(self.gives(part, None) for part in expr.args)
        if expr.op == "case":
            branches = zip(expr.args[0:-1:2], expr.args[1:-1:2], strict=True)
            chosen = [all_of([self.gives(when, True), self.gives(value, None)]) for when, value in branches]
            return any_of([*chosen, self.gives(expr.args[-1], None)])
        if _operand_span(expr, _Span(None, None)) is not None:
            return self.gives(expr.args[0], None)
        return EVERY_ROW
