"""A source as the engine holds it: its pieces, and whatever has been kept of each."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import accumulate
from typing import TypeVar

import pyarrow as pa
import pyarrow.compute as pc

from dq_ops.backends.arrow import Array, converted, engine_type, in_few_arrays, in_one_array, unreadable
from dq_ops.backends.in_memory import ArrowSource
from dq_ops.backends.local.kernels.batch import Batch
from dq_ops.backends.local.kernels.vector import Vector
from dq_ops.backends.local.shelf import Shelf, Shelved
from dq_ops.backends.source import BATCH, Piece, Source
from dq_ops.backends.stream import StreamSource, Unfetched
from dq_ops.backends.threads import in_order
from dq_ops.model.errors import DataError, RuleError
from dq_ops.sql.expr import Expr, parts_of

Result = TypeVar("Result")


def columns_in(exprs: Sequence[Expr], ready: Collection[Expr] = ()) -> set[int]:
    return {part.detail for part in parts_of(exprs, ready) if part.op == "column"}


class HeldPiece:
    def __init__(self, piece: Piece, shelf: Shelf) -> None:
        self._piece = piece
        self.shelf = shelf
        self.size: int | None = None
        """Known once it has been read."""
        self.start = 0
        """The position of its first row. It is known once a sweep has given its result."""
        self.columns: dict[int, Shelved] = {}
        self.values: dict[Expr, Callable[[], Vector]] = {}

    def read(self, columns: Collection[int], keep: Collection[int] = ()) -> dict[int, Array]:
        """The columns as they are stored. Those under `keep` are not read from the source again."""
        found = {position: self.columns[position]() for position in columns if position in self.columns}
        unread = sorted({*columns, *keep} - self.columns.keys())
        if self.size is not None and not unread:
            return found
        table = self._piece.read(unread)
        if self.size not in (None, len(table)):
            raise DataError("the data changed while it was being checked")
        self.size = len(table)
        for position, column in zip(unread, table.columns, strict=True):
            found[position] = in_few_arrays(column)
            if position in keep:
                self.columns[position] = self.shelf.put(found[position])
        return found

    def keep(self, expr: Expr, vector: Vector) -> None:
        if expr in self.values:
            return
        if vector.is_constant:
            self.values[expr] = lambda: vector
        elif vector.codes and vector.values.type != pa.bool_():
            places = self.shelf.put(vector.codes.narrowest())
            values = self.shelf.put(vector.values)
            self.values[expr] = lambda: Vector.of(pc.take(values(), places(), boundscheck=False))
        else:
            shelved = self.shelf.put(vector.rows(self.size or 0))
            self.values[expr] = lambda: Vector.of(shelved())


class PieceBatch(Batch):
    """It reads a column only if nothing that was kept will do."""

    def __init__(self, table: "HeldTable", piece: HeldPiece, stored: dict[int, Array]) -> None:
        super().__init__(piece.size or 0, {})
        self.piece = piece
        self._table = table
        self._stored = stored

    def load(self, columns: Collection[int]) -> None:
        """In one reading, for a source in which each reading is dear."""
        self._stored |= self.piece.read(set(columns) - self._stored.keys())

    def column(self, position: int) -> pa.Array:
        """In the type in which engines read it."""
        self.load([position])
        stored = self._stored[position]
        try:
            return in_one_array(converted(stored, self._table.engine_type(position, stored.type)))
        except pa.ArrowException:
            raise RuleError(unreadable(self._table.source.names[position])) from None

    def _worked_out(self, expr: Expr) -> Vector:
        if expr in self.piece.values:
            return self.piece.values[expr]()
        if expr.op != "column":
            return super()._worked_out(expr)
        values = self.column(expr.detail)
        return Vector.of_dictionary(values) if isinstance(values, pa.DictionaryArray) else Vector.of(values)


class HeldTable:
    def __init__(self, source: Source, pieces: Iterable[HeldPiece], keeps_all: bool = False) -> None:
        self.source = source
        self._listed: list[HeldPiece] = []
        self._unlisted = iter(pieces)
        self._keep = set(range(len(source.names))) if keeps_all else set()

    @classmethod
    def of(cls, source: Source, shelf: Shelf, frozen: bool) -> "HeldTable":
        if isinstance(source, ArrowSource):
            return cls(source, (HeldPiece(piece, shelf) for piece in source.pieces_for_engine()))
        if isinstance(source, Unfetched):
            source = source.fetch_wanted()
        copy = source.frozen() if frozen else None
        source = copy or source
        pieces = source.pieces()
        if pieces is not None:
            return cls(source, (HeldPiece(piece, shelf) for piece in pieces), keeps_all=frozen and copy is None)
        if not isinstance(source, StreamSource):
            source = StreamSource.of(source)
        with source.read() as reader:
            held = cls(source, [_shelved(table, shelf) for table in _evened(reader)])
            held.schema = reader.schema
        return held

    @property
    def is_in_memory(self) -> bool:
        return isinstance(self.source, ArrowSource)

    @cached_property
    def schema(self) -> pa.Schema:
        """As stored."""
        with self.source.read() as reader:
            return reader.schema

    def engine_type(self, position: int, stored: pa.DataType) -> pa.DataType:
        """A source may know that its nanoseconds are all whole microseconds."""
        type = engine_type(stored)
        if pa.types.is_timestamp(type) and not self.source.type_of(position).scale:
            return pa.timestamp("us", type.tz)
        return type

    def pieces(self) -> Iterator[HeldPiece]:
        """They are listed as they are needed, since that may itself take a reading."""
        yield from list(self._listed)
        for piece in self._unlisted:
            self._listed.append(piece)
            yield piece

    def starts(self) -> dict[HeldPiece, int]:
        """The position of each piece's first row, once all have been read."""
        pieces = list(self.pieces())
        return dict(zip(pieces, accumulate((piece.size or 0 for piece in pieces), initial=0), strict=False))

    def will_read_again(self, columns: Iterable[int]) -> None:
        if self.source.parses_whole_rows:
            self._keep = self._keep.union(columns)

    def kept_values(self) -> set[Expr]:
        """Those that every piece has."""
        kept = [piece.values.keys() for piece in self._listed if piece.size != 0]
        return set(kept[0]).intersection(*kept[1:]) if kept else set()

    def sweep(self, work: Callable[[PieceBatch], Result], columns: Collection[int] = ()) -> Iterator[Result]:
        """The work's result for each piece that has rows, in order. These columns are read for it in one go."""

        def run(piece: HeldPiece) -> tuple[HeldPiece, list[Result]]:
            stored = piece.read(columns, self._keep if columns or piece.size is None else ())
            return piece, [work(PieceBatch(self, piece, stored))] if piece.size else []

        start = 0
        for piece, results in in_order(run, self.pieces()):
            piece.start = start
            start += piece.size or 0
            yield from results

    def settle(self, columns: Collection[int] = ()) -> None:
        """Read every piece that has not been, so that sizes are known and damage is found. Keep these columns."""
        self.will_read_again(columns)
        for _ in in_order(lambda piece: piece.read((), self._keep), self.pieces()):
            pass


class _Rows(Piece):
    def __init__(self, table: pa.Table) -> None:
        self.table = table

    def read(self, columns: Sequence[int]) -> pa.Table:
        return self.table.select(columns)


def _shelved(table: pa.Table, shelf: Shelf) -> HeldPiece:
    rows = _Rows(table)
    piece = HeldPiece(rows, shelf)
    piece.read((), keep=range(table.num_columns))
    rows.table = table.select([])
    return piece


def _evened(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.Table]:
    """Small batches are put together, since each piece costs some work whatever its size."""
    waiting: list[pa.RecordBatch] = []
    rows = 0
    for batch in batches:
        waiting.append(batch)
        rows += len(batch)
        if 2 * rows >= BATCH:
            yield pa.Table.from_batches(waiting)
            waiting = []
            rows = 0
    if rows:
        yield pa.Table.from_batches(waiting)
