"""Bounds on dates and timestamps that are kept as ISO 8601 text, which sorts by its day.

Text that cannot be read must be checked whatever the `where` says. So this works only for a source that can list the
few values that are not plain ISO 8601.
"""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import date
from typing import Protocol, runtime_checkable

from dq_ops.sql.bounds import EVERY_ROW, Between, Bounds, OneOf, any_of
from dq_ops.sql.expr import Expr, parts_of
from dq_ops.sql.table import Table
from dq_ops.sql.types import DATE, DAY, TEXT, decode

AFTER_ANY_TIME = "~"  # a day is followed by a space or a T, and both sort before this


@runtime_checkable
class ListsOddTexts(Protocol):
    def odd_texts(self, position: int, with_times: bool) -> Collection[str] | None:
        """Every value of a text column that is no plain ISO date, or timestamp if `with_times`. None if too many.

        It may list more. A value that it leaves out is one that `parsing` reads, and starts with its day.
        """


@dataclass(frozen=True)
class IsoText:
    """A text column, as it is read as a date or an instant."""

    position: int
    value: Expr
    """The text, but NULL where it is missing."""
    is_day: bool
    """Whether it is read as a date. Otherwise it is read as an instant."""
    odd_texts: Collection[str]
    margin: int
    """How far the reading may be from the day that is written, in microseconds."""

    @property
    def odd(self) -> Bounds:
        """For the text to be unreadable."""
        return any_of(OneOf(self.position, (text,)) for text in self.odd_texts)

    def within(self, low: int | None, high: int | None) -> Bounds:
        """For the reading to lie between these. They are days if it is a date, and otherwise microseconds."""
        first = self._day(low, -self.margin)
        last = self._day(high, self.margin)
        if first is None and last is None:
            return EVERY_ROW
        if last is not None:
            last += AFTER_ANY_TIME
        return any_of([Between(self.position, first, last), self.odd])

    def _day(self, end: int | None, margin: int) -> str | None:
        if end is None:
            return None
        day = decode(end if self.is_day else (end + margin) // DAY, DATE)
        return day.isoformat() if isinstance(day, date) else None


def iso_texts_in(condition: Expr, table: Table) -> dict[Expr, IsoText]:
    """By the reading, for each text column that the condition reads as a date or an instant."""
    schema = table.schema
    if not isinstance(schema, ListsOddTexts):
        return {}
    parts = set(parts_of([condition]))
    found = {}
    for position in [part.detail for part in parts if part.op == "column" and part.type == TEXT]:
        column = table.column(schema.names[position])
        has_format = column.declared is not None and column.declared.format is not None
        if has_format or column.moment not in parts:
            continue
        is_day = column.moment.type == DATE
        odd_texts = schema.odd_texts(position, with_times=False)
        margin = 0 if table.zone == "UTC" else DAY
        if odd_texts is None and not is_day:
            odd_texts = schema.odd_texts(position, with_times=True)
            margin = DAY  # a timestamp may have an offset of its own
        if odd_texts is not None:
            found[column.moment] = IsoText(position, column.value, is_day, odd_texts, margin)
    return found
