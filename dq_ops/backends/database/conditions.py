"""Bounds as a WHERE clause with bound values. It selects no fewer rows than they do."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from dq_ops.backends.database.database import Database
from dq_ops.backends.database.relation import VALUE, Column
from dq_ops.sql.bounds import EVERY_ROW, Between, Bounds, IsNull, OnColumn, OneOf, any_of, rewritten
from dq_ops.sql.plain import PlainSql

MOST_VALUES = 1000  # SQL Server binds about twice as many


@dataclass(frozen=True, repr=False)
class Condition:
    sql: str
    values: Sequence[Any]


class _Binding(PlainSql):
    def __init__(self, columns: Mapping[int, Column], database: Database) -> None:
        super().__init__({position: database.compared(column) for position, column in columns.items()}, str)
        self.described = columns
        self.database = database
        self.values: list[Any] = []

    def literal(self, value: Any, column: int) -> str:
        self.values.append(self.database.as_bound(value))
        return VALUE

    def orders_text(self, column: int) -> bool:
        return self.database.orders_text

    def leaf(self, bounds: OnColumn) -> str:
        sql = super().leaf(bounds)
        stray = self.described[bounds.column].stray
        if stray is None:
            return sql
        return f"({sql} OR {stray.format(self.columns[bounds.column])})"


def condition_for(bounds: Bounds, columns: Mapping[int, Column], database: Database) -> Condition | None:
    """`columns` has those that the database may compare. None if no row would be left out."""
    binding = _Binding(columns, database)
    sql = binding.condition(rewritten(bounds, lambda leaf: _loosened(leaf, database)))
    if sql is None or len(binding.values) > MOST_VALUES:
        return None
    return Condition(sql, binding.values)


def _loosened(leaf: OnColumn, database: Database) -> Bounds:
    if isinstance(leaf, IsNull):
        return leaf
    values = leaf.values if isinstance(leaf, OneOf) else (leaf.low, leaf.high)
    if not all(database.can_compare(value) for value in values if value is not None):
        return EVERY_ROW
    if not database.time_margin or not any(isinstance(value, datetime) for value in values):
        return leaf
    spans = [(value, value) for value in values] if isinstance(leaf, OneOf) else [(leaf.low, leaf.high)]
    margin = database.time_margin
    return any_of(Between(leaf.column, _moved(low, -margin), _moved(high, margin)) for low, high in spans)


def _moved(moment: datetime | None, by: timedelta) -> datetime | None:
    """To a whole second, which no driver rounds. No margin is shorter, so it still moves outwards."""
    if moment is None:
        return None
    return datetime(*moment.timetuple()[:6], tzinfo=moment.tzinfo) + by
