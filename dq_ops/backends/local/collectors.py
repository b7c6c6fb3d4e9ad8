"""What a sweep gathers. A collector takes a part from each batch, in its thread, and then gets the parts in order."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dq_ops.backends.local.held import HeldPiece, PieceBatch, columns_in
from dq_ops.backends.local.kernels import aggregates
from dq_ops.backends.local.kernels.arrays import NoKernelError, arrow_type, to_numpy
from dq_ops.backends.local.kernels.batch import Batch
from dq_ops.backends.local.kernels.keys import groups_of
from dq_ops.backends.local.kernels.logic import both, is_true
from dq_ops.backends.local.kernels.vector import ALWAYS, NEVER, Vector
from dq_ops.sql.expr import Expr
from dq_ops.sql.facts import Rows
from dq_ops.sql.relations import ROW_POSITION
from dq_ops.sql.types import decode

MOST_GROUPS = 500_000
"""DuckDB takes over beyond this, since it can spill to disk."""
MOST_IN_A_BATCH = 50_000
"""Where keys hardly repeat, it is also the quicker."""


class Collector(ABC):
    exprs: Sequence[Expr]
    """What it works out in every batch."""

    gave_up = False
    is_full = False

    @abstractmethod
    def part(self, batch: Batch) -> Any:
        """None if the batch adds nothing."""

    @abstractmethod
    def add(self, part: Any) -> None: ...


def selected(batch: Batch, condition: Expr) -> Vector:
    return is_true(batch.value(condition))


def positions(holds: Vector, size: int) -> pa.Array:
    return pc.indices_nonzero(holds.rows(size))


class Aggregate(Collector):
    def __init__(self, where: Expr, aggregate: Expr) -> None:
        self.where = where
        self.aggregate = aggregate
        self.exprs = [where, *aggregate.args]
        self._parts: list[Any] = []

    def part(self, batch: Batch) -> Any:
        return aggregates.part_of(batch, self.aggregate, selected(batch, self.where))

    def add(self, part: Any) -> None:
        self._parts.append(part)

    def result(self) -> Vector:
        return aggregates.whole_of(self.aggregate, self._parts)


class Keeper(Collector):
    """Leaves an expression's values with each piece, so that nothing has to be read again for them."""

    def __init__(self, where: Expr, expr: Expr) -> None:
        self.where = where
        self.expr = expr
        self.exprs = [where, expr]

    def part(self, batch: Batch) -> None:
        if isinstance(batch, PieceBatch) and selected(batch, self.where) is not NEVER:
            batch.piece.keep(self.expr, batch.value(self.expr))

    def add(self, part: None) -> None:
        return


class Sampled(NamedTuple):
    piece: HeldPiece | None
    """None for a batch of groups."""
    rows: list[int]
    values: dict[Expr, list[Any]]


class Samples(Collector):
    """The first rows that meet a condition."""

    def __init__(self, where: Expr, need: Rows) -> None:
        self.where = where
        self.need = need
        self.exprs = [where, need.condition]
        self.rows: list[tuple[Any, ...]] = []

    def part(self, batch: Batch) -> Sampled | None:
        hits = selected(batch, self.where)
        if hits is not NEVER:
            hits = both(hits, selected(batch, self.need.condition))
        if hits is NEVER:
            return None
        first = positions(hits, batch.size)[: self.need.limit]
        piece = None
        if isinstance(batch, PieceBatch):
            piece = batch.piece
            batch.load(columns_in(self.need.values, batch.known))
        values = {}
        for value in self.need.values:
            if value is not ROW_POSITION:
                raw = batch.value(value).at(first).cast(arrow_type(value.type)).to_pylist()
                values[value] = [decode(each, value.type) for each in raw]
        return Sampled(piece, first.to_pylist(), values)

    def add(self, part: Sampled) -> None:
        if part.piece:  # only now have all the pieces before it been read
            part.values[ROW_POSITION] = [part.piece.start + row for row in part.rows]
        for number in range(min(len(part.rows), self.need.limit - len(self.rows))):
            self.rows.append(tuple(part.values[value][number] for value in self.need.values))
        self.is_full = len(self.rows) == self.need.limit


class Tallies(NamedTuple):
    """A row for each key."""

    keys: list[pa.Array]
    counts: list[Any]
    """In NumPy. The first is that of the rows."""


def _tallied(keys: Sequence[Vector], weights: Sequence[Any], size: int) -> Tallies:
    """A weight of None counts each row once. Keys whose first weights are all 0 are left out."""
    groups, count = groups_of(keys, size)
    counts = [np.bincount(groups, weight, count).astype(np.int64) for weight in weights]
    a_row_of_each = np.zeros(count, np.int64)
    a_row_of_each[groups] = np.arange(size)
    seen = np.flatnonzero(counts[0])
    return Tallies([key.at(a_row_of_each[seen]) for key in keys], [each[seen] for each in counts])


class Frequencies(Collector):
    """The rows of a grouping whose aggregates are all counts."""

    def __init__(self, where: Expr, keys: Sequence[Expr], counts: Sequence[Expr]) -> None:
        self.where = where
        self.keys = keys
        self.counts = counts
        self.exprs = [where, *keys, *(arg for count in counts for arg in count.args)]
        self._parts: list[Tallies] = []

    def part(self, batch: Batch) -> Tallies | None:
        rows = selected(batch, self.where)
        if rows is NEVER:
            return None
        counted = [rows, *(both(rows, aggregates.counted(batch, count)) for count in self.counts)]
        weights = [None if each is ALWAYS else to_numpy(each.rows(batch.size)) for each in counted]
        tallies = _tallied([batch.value(key) for key in self.keys], weights, batch.size)
        if len(tallies.counts[0]) > MOST_IN_A_BATCH:
            raise NoKernelError
        return tallies

    def add(self, part: Tallies) -> None:
        self._parts.append(part)
        if sum(len(each.counts[0]) for each in self._parts) > 2 * MOST_GROUPS:
            self._parts = [self._merged()]
            if len(self._parts[0].counts[0]) > MOST_GROUPS:
                self._parts = []
                raise NoKernelError

    def _merged(self) -> Tallies:
        if len(self._parts) == 1:
            return self._parts[0]
        keys = [Vector(pa.concat_arrays(each)) for each in zip(*(part.keys for part in self._parts), strict=True)]
        counts = [np.concatenate(each) for each in zip(*(part.counts for part in self._parts), strict=True)]
        return _tallied(keys, counts, len(counts[0]))

    def result(self) -> Batch | None:
        """None if there is no group."""
        if not self._parts:
            return None
        keys, (rows, *counts) = self._merged()
        values = [*keys, *map(pa.array, counts)]
        return Batch(len(rows), dict(zip([*self.keys, *self.counts], map(Vector.of, values), strict=True)))
