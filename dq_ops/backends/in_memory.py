"""Rows that are held in this process."""

from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import accumulate
from typing import Any

import pyarrow as pa

from dq_ops.backends.arrow import Array, normalised, portable_type, rows_where, table_of, unreadable
from dq_ops.backends.engine import REASONS
from dq_ops.backends.source import BATCH, Piece, Source, first_text
from dq_ops.model.errors import RuleError
from dq_ops.sql.types import Type


@dataclass(frozen=True)
class Pick:
    """The good rows of a source, or the bad."""

    rows: pa.BooleanArray
    typed: Mapping[int, Array] = field(default_factory=dict)
    """By position, the values that take the place of a column's."""
    reasons: Array | None = None


def picked_from(table: pa.Table, pick: Pick) -> pa.Table:
    if pick.rows.false_count:
        table = pa.table([rows_where(column, pick.rows) for column in table.columns], schema=table.schema)
    for position, values in pick.typed.items():
        table = table.set_column(position, table.column_names[position], values)
    if pick.typed:
        table = table.replace_schema_metadata()  # pandas' would name the old types
    if pick.reasons is None:
        return table
    # A quarantine that is checked again gets new reasons in place of its old ones.
    others = [position for position, name in enumerate(table.column_names) if name != REASONS]
    return table.select(others).append_column(REASONS, pick.reasons)


@dataclass(frozen=True)
class _Slice(Piece):
    column: Callable[[int], Array]
    start: int
    size: int

    def read(self, columns: Sequence[int]) -> pa.Table:
        slices = [self.column(position).slice(self.start, self.size) for position in columns]
        return table_of(slices, self.size)


class ArrowSource(Source):
    """Converts only the columns that rules read."""

    def __init__(self, table: pa.Table) -> None:
        self.table = table
        self.names = table.column_names
        self.row_count = len(table)
        self.loaded: dict[int, Array] = {}

    @staticmethod
    def fetched_from(source: Source, name: str) -> "ArrowSource":
        """For an engine other than the one that holds the rows."""
        held = ArrowSource(source.moved(name))
        held.read_like(source)
        return held

    def convert(self, position: int) -> Array:
        return self.table.column(position)

    def for_engine(self, position: int) -> Array:
        """Like `convert`, in whatever layout is the quickest to get."""
        return self.convert(position)

    def column(self, position: int) -> Array:
        if position not in self.loaded:
            try:
                self.loaded[position] = normalised(self.for_engine(position))
            except (pa.ArrowException, ValueError, TypeError, OverflowError):
                raise RuleError(unreadable(self.names[position])) from None
        return self.loaded[position]

    def type_of(self, position: int) -> Type:
        return portable_type(self.column(position).type)

    def example(self, name: str) -> str:
        return first_text(self.column(self.names.index(name))) if name in self.names else ""

    def type_names(self) -> dict[str, str]:
        if self.header_in_doubt:
            return {}
        return {column.name: portable_type(column.type).kind for column in self.table.schema}

    def to_arrow(self, limit: int | None = None) -> pa.Table:
        return self.table

    def read(self) -> pa.RecordBatchReader:
        return self.to_arrow().to_reader(BATCH)

    def pieces(self) -> Iterator[Piece]:
        return self._slices(self.convert)

    def pieces_for_engine(self) -> Iterator[Piece]:
        return self._slices(self.column)

    def _slices(self, column: Callable[[int], Array]) -> Iterator[Piece]:
        start = 0
        for end in self._ends_of_chunks():
            if 4 * (end - start) >= BATCH or end == self.row_count:
                for at in range(start, end, BATCH):
                    yield _Slice(column, at, min(BATCH, end - at))
                start = end

    def _ends_of_chunks(self) -> Iterable[int]:
        """A piece that ends where the columns' own chunks do needs no copy."""
        chunked = [column for column in self.loaded.values() if isinstance(column, pa.ChunkedArray)]
        if not chunked:
            return [self.row_count]
        return accumulate(map(len, max(chunked, key=lambda column: column.num_chunks).chunks))

    def picked(self, pick: Pick) -> pa.Table:
        return picked_from(self.to_arrow(), pick)


class HeldFrame(ArrowSource):
    """A frame of some library, which `split` gives back in kind."""

    @abstractmethod
    def picked_frame(self, pick: Pick) -> Any: ...
