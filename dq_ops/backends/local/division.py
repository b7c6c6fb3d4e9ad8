"""Good rows and bad rows in this process. The engine only says which are which, so no value passes through it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dq_ops.backends.arrow import converted, portable_type, rows_where, table_of
from dq_ops.backends.engine import Division, Marking
from dq_ops.backends.in_memory import ArrowSource, HeldFrame, Pick, picked_from
from dq_ops.backends.local.held import HeldPiece, HeldTable
from dq_ops.backends.local.kernels.arrays import arrow_type, to_numpy
from dq_ops.backends.local.kernels.logic import both, either, negated
from dq_ops.backends.local.kernels.vector import NEVER, Vector
from dq_ops.backends.pieced import PiecedSource, some_of
from dq_ops.backends.source import Piece, Source
from dq_ops.backends.threads import in_order
from dq_ops.sql.expr import Expr
from dq_ops.sql.relations import POSITION
from dq_ops.sql.types import Type

REASONS_TYPE = pa.list_(pa.string())
STORED = {"store_date": pa.date32(), "store_instant": pa.timestamp("us", "UTC")}
Picker = Callable[[HeldPiece], Pick]


def _type_of(typed: Expr) -> pa.DataType:
    return STORED.get(typed.op) or arrow_type(typed.type)


@dataclass
class LocalDivision(Division):
    table: HeldTable
    """Each piece has kept the values of the marking."""
    marking: Marking

    def _pieces(self) -> list[HeldPiece]:
        return [piece for piece in self.table.pieces() if piece.size]

    def _flags(self, piece: HeldPiece) -> list[Vector]:
        return [piece.values[flag]() for flag in self.marking.flags.values()]

    def _is_good(self, piece: HeldPiece) -> pa.Array:
        is_bad = reduce(either, self._flags(piece), NEVER)
        return both(negated(is_bad), piece.values[self.marking.may_load]()).rows(piece.size or 0)

    def _pick_good(self, piece: HeldPiece) -> Pick:
        is_good = self._is_good(piece)
        typed = {
            position: converted(piece.values[expr]().rows(len(is_good)).filter(is_good), _type_of(expr))
            for position, expr in self.marking.typed.items()
        }
        return Pick(is_good, typed)

    def _pick_bad(self, piece: HeldPiece) -> Pick:
        flags = self._flags(piece)
        is_bad = reduce(either, flags, NEVER).rows(piece.size or 0)
        rows = pc.indices_nonzero(is_bad)
        failed = np.zeros((len(rows), len(flags)), bool)
        for number, flag in enumerate(flags):
            if flag is not NEVER:
                failed[:, number] = to_numpy(flag.at(rows))
        names = pa.array(list(self.marking.flags), pa.string()).take(failed.nonzero()[1])
        ends = np.concatenate([[0], failed.sum(axis=1).cumsum()])
        return Pick(is_bad, reasons=pa.ListArray.from_arrays(ends, names))

    def highest_changed(self) -> int | None:
        highest = []
        for piece in self._pieces():
            is_good = self._is_good(piece)
            highest.append(pc.max(piece.values[self.marking.change]().rows(len(is_good)).filter(is_good)).as_py())
        return max((each for each in highest if each is not None), default=None)

    @cached_property
    def _frame(self) -> pa.Table | None:
        """Of a frame, all the columns as they are given. They are converted once, for both targets."""
        source = self.table.source
        return source.to_arrow() if isinstance(source, ArrowSource) else None

    @cached_property
    def _schema(self) -> pa.Schema:
        return self.table.schema if self._frame is None else self._frame.schema

    @cached_property
    def _starts(self) -> dict[HeldPiece, int]:
        return self.table.starts()

    def _stored(self, piece: HeldPiece, columns: Sequence[int]) -> dict[int, Any]:
        if self._frame is not None:
            return {position: self._frame[position].slice(self._starts[piece], piece.size) for position in columns}
        return piece.read(columns)

    def _no_good(self) -> Pick:
        typed = {position: pa.array([], _type_of(expr)) for position, expr in self.marking.typed.items()}
        return Pick(pa.array([], pa.bool_()), typed)

    def _no_bad(self) -> Pick:
        return Pick(pa.array([], pa.bool_()), reasons=pa.array([], REASONS_TYPE))

    def _rows(self, pick: Picker, none: Pick, positions: Sequence[int], numbered: bool = False) -> Source:
        schema = picked_from(self._schema.empty_table(), none).schema
        if numbered:
            schema = schema.append(pa.field(POSITION, pa.int64()))
        return _Picked(schema, [_PickedPiece(self, piece, pick, positions, schema) for piece in self._pieces()])

    def good(self) -> Source:
        return self._rows(self._pick_good, self._no_good(), range(len(self.marking.names)))

    def bad(self) -> Source:
        return self._rows(self._pick_bad, self._no_bad(), self.marking.kept_in_bad, self.marking.numbered)

    def _whole(self, pick: Picker, none: Pick) -> Pick:
        picks = [none, *in_order(pick, self._pieces())]
        rows = pa.concat_arrays([each.rows for each in picks])
        typed = {position: pa.chunked_array([each.typed[position] for each in picks]) for position in none.typed}
        reasons = None if none.reasons is None else pa.chunked_array([each.reasons for each in picks])
        return Pick(rows, typed, reasons)

    def frames(self) -> tuple[Any, Any]:
        """In the kind of frame that was given. What was no frame, such as a file, gives pandas frames."""
        data = self.table.source
        if not isinstance(data, HeldFrame):
            from dq_ops.backends.local.frames import FrameSource

            everything = self._rows(_pick_all, Pick(pa.array([], pa.bool_())), range(len(data.names))).to_arrow()
            data = FrameSource(everything.to_pandas(integer_object_nulls=True, ignore_metadata=True))
        good = data.picked_frame(self._whole(self._pick_good, self._no_good()))
        return good, data.picked_frame(self._whole(self._pick_bad, self._no_bad()))

    def bad_frame(self) -> Any | None:
        data = self.table.source
        if not isinstance(data, HeldFrame):
            return None
        return data.picked_frame(self._whole(self._pick_bad, self._no_bad()))


def _pick_all(piece: HeldPiece) -> Pick:
    return Pick(pa.repeat(True, piece.size))


@dataclass(frozen=True)
class _PickedPiece(Piece):
    division: LocalDivision
    piece: HeldPiece
    picker: Picker
    positions: Sequence[int]
    """For each column, but for those that are added, its position in the data."""
    schema: pa.Schema

    def read(self, columns: Sequence[int]) -> pa.Table:
        pick = self.picker(self.piece)
        schema = some_of(self.schema, columns)
        count = pick.rows.true_count
        if not count or not columns:
            return schema.empty_table() if columns else table_of([], count)

        positions = [self.positions[column] for column in columns if column < len(self.positions)]
        values = self.division._stored(self.piece, [position for position in positions if position not in pick.typed])
        if count < len(pick.rows):
            values = {position: rows_where(stored, pick.rows) for position, stored in values.items()}
        values |= pick.typed
        arrays = [self._column(column, values, pick) for column in columns]
        return pa.table(list(map(converted, arrays, schema.types)), schema=schema)

    def _column(self, column: int, values: dict[int, Any], pick: Pick) -> Any:
        """The data's columns come first, then any reasons, and then any positions."""
        if column < len(self.positions):
            return values[self.positions[column]]
        if column == len(self.positions):
            return pick.reasons
        return pa.array(self.piece.start + np.flatnonzero(to_numpy(pick.rows)))


class _Picked(PiecedSource):
    """The good rows or the bad, read a piece at a time."""

    def __init__(self, schema: pa.Schema, pieces: Sequence[Piece]) -> None:
        self.names = schema.names
        self.schema = schema
        self._pieces = pieces

    def type_of(self, position: int) -> Type:
        return portable_type(self.schema.types[position])

    def pieces(self) -> Iterator[Piece]:
        return iter(self._pieces)
