"""Bounds as a plain SQL condition on bare columns, which a database can match with its partitions and indexes."""

import math
from collections.abc import Callable, Mapping
from datetime import date, datetime, time
from decimal import Decimal
from typing import Any

from dq_ops.sql.bounds import EVERY_ROW, AllOf, AnyOf, Between, Bounds, IsNull, OnColumn, OneOf, any_of, rewritten
from dq_ops.sql.types import MOST_DIGITS

MOST_LISTED = 1000  # Oracle takes no longer list
NEAR_ZERO = 1e-30


def portable(bounds: Bounds, orders_text: Callable[[int], bool] = lambda column: False) -> Bounds:
    """Bounds that select no fewer rows in any database, whatever its collations and its view of -0.0.

    Equal texts are equal in every collation. A range of text is kept only if the column `orders_text` by code point.
    """

    def loosened(leaf: OnColumn) -> Bounds:
        if isinstance(leaf, OneOf):
            return _portable_members(leaf)
        if isinstance(leaf, IsNull):
            return leaf
        is_text = isinstance(leaf.low, str) or isinstance(leaf.high, str)
        if is_text and not orders_text(leaf.column):
            return EVERY_ROW
        return _portable_range(leaf)

    return rewritten(bounds, loosened)


def _is_portable(value: Any) -> bool:
    if isinstance(value, str):
        return "\0" not in value
    if isinstance(value, float):
        return math.isfinite(value)
    if isinstance(value, int | Decimal):
        return sum(character.isdigit() for character in f"{Decimal(value):f}") <= MOST_DIGITS
    return isinstance(value, date | time)


def _is_float_zero(value: Any) -> bool:
    return isinstance(value, float) and value == 0


def _portable_range(span: Between) -> Bounds:
    low = span.low if _is_portable(span.low) else None
    high = span.high if _is_portable(span.high) else None
    if low is None and high is None:
        return EVERY_ROW
    if _is_float_zero(low):
        low = -NEAR_ZERO
    if _is_float_zero(high):
        high = NEAR_ZERO
    return Between(span.column, low, high)


def _portable_members(members: OneOf) -> Bounds:
    if not all(map(_is_portable, members.values)):
        return EVERY_ROW
    others = [value for value in members.values if not _is_float_zero(value)]
    parts: list[Bounds] = [OneOf(members.column, tuple(others))] if others else []
    if len(others) < len(members.values):
        parts.append(Between(members.column, -NEAR_ZERO, NEAR_ZERO))
    return any_of(parts)


class PlainSql:
    """It writes standard SQL. A database that spells a constant otherwise overrides that method."""

    def __init__(self, columns: Mapping[int, str], string: Callable[[str], str]) -> None:
        """`columns` has the SQL of those that may be compared, by position. `string` quotes text."""
        self.columns = columns
        self.string = string

    def condition(self, bounds: Bounds) -> str | None:
        """True in every row that meets the bounds. None if it would leave out no row."""
        usable = rewritten(bounds, lambda leaf: leaf if leaf.column in self.columns else EVERY_ROW)
        usable = portable(usable, self.orders_text)
        return None if usable == EVERY_ROW else self._spelled(usable)

    def orders_text(self, column: int) -> bool:
        """Whether the column's text sorts by code point, with no padding."""
        return False

    def literal(self, value: Any, column: int) -> str:
        match value:
            case bool():
                return str(value).upper()
            case str():
                return self.string(value)
            case float():
                return self.double(value)
            case datetime():
                return self.wall_clock(value) if value.tzinfo is None else self.instant(value)
            case date():
                return f"DATE '{value.isoformat()}'"
            case time():
                return f"TIME '{value.isoformat()}'"
        return f"{Decimal(value):f}"

    def double(self, value: float) -> str:
        return f"CAST('{value!r}' AS DOUBLE PRECISION)"

    def wall_clock(self, value: datetime) -> str:
        return f"TIMESTAMP '{value.isoformat(' ')}'"

    def instant(self, value: datetime) -> str:
        return f"TIMESTAMP WITH TIME ZONE '{value.isoformat(' ')}'"

    def _spelled(self, bounds: Bounds) -> str:
        match bounds:
            case AllOf(parts):
                return _joined(" AND ", [self._spelled(part) for part in parts])
            case AnyOf(parts):
                return _joined(" OR ", [self._spelled(part) for part in parts]) if parts else "1 = 0"
        return self.leaf(bounds)

    def leaf(self, bounds: OnColumn) -> str:
        match bounds:
            case IsNull(column):
                return f"{self.columns[column]} IS NULL"
            case OneOf(column, values):
                literals = [self.literal(value, column) for value in values]
                lists = [literals[start : start + MOST_LISTED] for start in range(0, len(literals), MOST_LISTED)]
                return _joined(" OR ", [f"{self.columns[column]} IN ({', '.join(each)})" for each in lists])
            case Between(column, low, high):
                ends = [(op, value) for op, value in ((">=", low), ("<=", high)) if value is not None]
                return _joined(" AND ", [f"{self.columns[column]} {op} {self.literal(v, column)}" for op, v in ends])


def _joined(word: str, conditions: list[str]) -> str:
    return conditions[0] if len(conditions) == 1 else f"({word.join(conditions)})"
