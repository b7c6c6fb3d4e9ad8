"""Rows that have been fetched. The first are held in memory, and the rest in temporary files."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby

import pyarrow as pa

from dq_ops.backends.arrow import Array, engine_type, portable_type, table_of
from dq_ops.backends.database.relation import Column
from dq_ops.backends.database.values import MIXED, common_type, fitted, mixed
from dq_ops.backends.local.shelf import Shelf, Shelved
from dq_ops.backends.pieced import PiecedSource
from dq_ops.backends.source import BATCH, Piece, Source, first_text
from dq_ops.backends.stream import PartlyFetched
from dq_ops.model.errors import DataError, RuleError
from dq_ops.sql.types import TEXT, Type

PIECE_BYTES = 16 * 2**20
Batch = Sequence[Array]


@dataclass(frozen=True)
class Run:
    """Consecutive values of a column, in the type that they arrived in."""

    type: pa.DataType
    values: Shelved


@dataclass(frozen=True)
class Spooled:
    size: int
    runs: Mapping[int, list[Run]]
    """By the column's position."""


def spool(batches: Iterable[Batch], positions: Sequence[int], shelf: Shelf) -> Iterator[Spooled]:
    for group in _in_groups(batches):
        runs: dict[int, list[Run]] = {}
        for position, arrays in zip(positions, zip(*group, strict=True), strict=True):
            runs[position] = [_shelved(list(alike), shelf) for _, alike in groupby(arrays, lambda array: array.type)]
        yield Spooled(sum(len(batch[0]) for batch in group), runs)


def only_counted(count: int) -> Iterator[Spooled]:
    return (Spooled(min(BATCH, count - start), {}) for start in range(0, count, BATCH))


def _in_groups(batches: Iterable[Batch]) -> Iterator[list[Batch]]:
    group: list[Batch] = []
    rows = size = 0
    for batch in batches:
        group.append(batch)
        rows += len(batch[0])
        size += sum(array.get_total_buffer_size() for array in batch)
        if 2 * rows >= BATCH or size >= PIECE_BYTES:
            yield group
            group = []
            rows = size = 0
    if group:
        yield group


def _joined(arrays: Sequence[Array], type: pa.DataType) -> pa.ChunkedArray:
    chunks = [chunk for array in arrays for chunk in getattr(array, "chunks", [array])]
    return pa.chunked_array(chunks, type)


def _shelved(arrays: Sequence[Array], shelf: Shelf) -> Run:
    type = arrays[0].type
    return Run(type, shelf.put(_joined(arrays, type).combine_chunks()))


def settle(column: Column, pieces: Sequence[list[Run]], shelf: Shelf) -> pa.DataType | None:
    """Put all of a column's runs in one type, and give it. If none holds them all, they stay as they are."""
    arrived = {run.type for runs in pieces for run in runs}
    if column.is_exact and any(map(pa.types.is_floating, arrived)):
        return None
    candidates = list(column.types)
    if column.is_loose or not column.types:
        candidates.append(common_type(arrived))
    for type in candidates:
        if type is not None and _convert(column, pieces, type, shelf):
            return type
    return None


def _convert(column: Column, pieces: Sequence[list[Run]], type: pa.DataType, shelf: Shelf) -> bool:
    """All the runs, or none."""
    changes = []
    for runs in pieces:
        for place, run in enumerate(runs):
            if run.type != type:
                values = fitted(run.values(), type, column)
                if values is None:
                    return False
                changes.append((runs, place, Run(type, shelf.put(values))))
    for runs, place, converted in changes:
        runs[place] = converted
    return True


class FetchedRows(PiecedSource, PartlyFetched):
    stored_at: frozenset[str] = frozenset()

    def __init__(
        self, columns: Sequence[Column], types: Mapping[int, pa.DataType | None], spooled: Sequence[Spooled]
    ) -> None:
        """`types` has the columns that were fetched, with None for one whose values fit no type."""
        self.columns = columns
        self.names = [column.name for column in columns]
        self._types = types
        self._spooled = spooled
        self.schema = pa.schema([(name, self._stored_type(position)) for position, name in enumerate(self.names)])

    def _stored_type(self, position: int) -> pa.DataType:
        if position in self._types:
            type = self._types[position]
            return MIXED if type is None else type
        return next(iter(self.columns[position].types), pa.null())

    def has_values_of(self, position: int) -> bool:
        return position in self._types

    def problem_of(self, position: int) -> str | None:
        column = self.columns[position]
        if column.refusal or position not in self._types or self._types[position] is not None:
            return column.refusal
        return f"{column.name} holds {column.misfit}; correct them, or check a dq.SqlQuery that casts the column"

    def type_of(self, position: int) -> Type:
        problem = self.problem_of(position)
        if problem:
            raise RuleError(problem)
        return portable_type(engine_type(self.schema.types[position]))

    def type_names(self) -> dict[str, str]:
        kinds: dict[str, str] = {}
        for position, field in enumerate(self.schema):
            is_unknown = field.type == MIXED or (position not in self._types and not self.columns[position].types)
            kinds[field.name] = "other" if is_unknown else portable_type(field.type).kind
        return kinds

    def example(self, name: str) -> str:
        position = self.names.index(name) if name in self.names else None
        if position is None or not self._spooled or self._types.get(position) is None:
            return ""
        return first_text(self._values(self._spooled[0], position)) if self.type_of(position) == TEXT else ""

    def places(self) -> frozenset[str]:
        return self.stored_at

    def frozen(self) -> Source:
        return self

    def pieces(self) -> Iterator[Piece]:
        return (_Piece(piece, self._values) for piece in self._spooled)

    def _values(self, piece: Spooled, position: int) -> Array:
        column = self.columns[position]
        if position not in self._types:
            raise DataError(column.refusal or f"{column.name} was not fetched, since no rule names it")
        type = self._types[position]
        arrays = [run.values() for run in piece.runs[position]]
        if type is None:
            return _joined([_as_text(array) for array in arrays], MIXED)
        return _joined(arrays, type)


def _as_text(array: Array) -> Array:
    try:
        return array.cast(MIXED)
    except pa.ArrowException:
        return mixed(array.to_pylist())


@dataclass(frozen=True)
class _Piece(Piece):
    spooled: Spooled
    values: Callable[[Spooled, int], Array]

    def read(self, columns: Sequence[int]) -> pa.Table:
        return table_of([self.values(self.spooled, position) for position in columns], self.spooled.size)
