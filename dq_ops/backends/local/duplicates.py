"""How often each row's key occurs, where it occurs more than once.

The sweep keeps a hash of every key. Equal keys have equal hashes, so only rows whose hashes repeat are looked at again.
"""

from functools import partial
from typing import Any, Self

import numpy as np
import pyarrow as pa

from dq_ops.backends.local.collectors import Collector, selected
from dq_ops.backends.local.held import HeldPiece, HeldTable, PieceBatch, columns_in
from dq_ops.backends.local.kernels.arrays import NoKernelError, to_numpy
from dq_ops.backends.local.kernels.batch import Batch
from dq_ops.backends.local.kernels.keys import groups_of, hashes_of
from dq_ops.backends.local.kernels.vector import ALWAYS, Vector
from dq_ops.backends.local.shelf import Shelved
from dq_ops.backends.threads import in_order
from dq_ops.planner.shortcuts import repeated_keys
from dq_ops.sql.aggregates import count_if
from dq_ops.sql.expr import Expr, all_of
from dq_ops.sql.relations import Input, conditions_on

SORTED_AT_ONCE = 4_000_000
MOST_SUSPECTS = 1_000_000
"""DuckDB takes over beyond this, since it can spill to disk."""
SIEVE_BITS = 20
NO_COUNT = Vector.constant(None, pa.int64())


class Duplicates(Collector):
    def __init__(self, lookup: Expr, where: Expr) -> None:
        self.lookup = lookup
        self.where = where
        """The rows whose keys count."""
        self.exprs = [where, *lookup.args]
        self._hashes: dict[HeldPiece, Shelved] = {}
        self._rows = 0

    @classmethod
    def of(cls, lookup: Expr, rows: Input) -> Self | None:
        """None unless the lookup is that of a row's own key among the repeated keys of these rows."""
        join, output = lookup.detail
        groups = repeated_keys(join.relation)
        if groups is None or groups.keys != lookup.args or groups.key_outputs != join.keys:
            return None
        source, where = conditions_on(groups.parent)
        if source != rows or output.detail is not count_if():
            return None
        having = join.relation.condition
        conditions = having.args if having.op == "and" else [having]
        of_keys = [each for each in conditions if each is not (output > 1)]
        return cls(lookup, all_of([where, *of_keys]))

    def part(self, batch: Batch) -> tuple[HeldPiece, Shelved, int]:
        assert isinstance(batch, PieceBatch)
        counts = selected(batch, self.where)
        batch.piece.keep(self.where, counts)
        hashes = hashes_of([batch.value(key) for key in self.lookup.args], batch.size)
        return batch.piece, batch.piece.shelf.put(pa.array(hashes)), batch.size

    def add(self, part: tuple[HeldPiece, Shelved, int]) -> None:
        piece, hashes, size = part
        self._hashes[piece] = hashes
        self._rows += size

    def resolve(self, table: HeldTable) -> None:
        """Leave the lookup's values with each piece."""
        repeated = self._repeated_hashes()
        suspects = []
        if len(repeated):
            sieve = np.zeros(2**SIEVE_BITS, bool)
            sieve[repeated >> np.uint64(64 - SIEVE_BITS)] = True
            rows = 0
            for found in table.sweep(partial(self._suspects, repeated, sieve)):
                if found:
                    suspects.append(found)
                    rows += len(found[1])
                if rows > MOST_SUSPECTS:
                    raise NoKernelError
        values = dict.fromkeys(self._hashes, lambda: NO_COUNT) | _counts_by_piece(suspects)
        for piece, vector in values.items():
            piece.values[self.lookup] = vector

    def _repeated_hashes(self) -> Any:
        """Sorted. A large table's are found a range at a time, so that memory stays bounded."""
        bits = (self._rows // SORTED_AT_ONCE).bit_length()
        repeated = []
        for found in in_order(partial(self._repeated_in_range, bits), range(2**bits)):
            repeated.append(found)
            if 2 * sum(map(len, repeated)) > MOST_SUSPECTS:
                raise NoKernelError
        return np.unique(np.concatenate(repeated))

    def _repeated_in_range(self, bits: int, number: int) -> Any:
        parts = [np.empty(0, np.uint64)]
        for piece, shelved in self._hashes.items():
            hashes = to_numpy(shelved())
            counts = piece.values[self.where]()
            if counts is not ALWAYS:
                hashes = hashes[to_numpy(counts.rows(len(hashes)))]
            parts.append(hashes.compress(hashes >> np.uint64(64 - bits) == number) if bits else hashes)
        hashes = np.concatenate(parts)
        hashes.sort()
        return hashes[1:][hashes[1:] == hashes[:-1]]

    def _suspects(self, repeated: Any, sieve: Any, batch: PieceBatch) -> "Suspects | None":
        hashes = to_numpy(self._hashes[batch.piece]())
        likely = np.flatnonzero(sieve.take((hashes >> np.uint64(64 - SIEVE_BITS)).view(np.int64)))
        rows = likely[repeated.take(repeated.searchsorted(hashes[likely]), mode="clip") == hashes[likely]]
        if not len(rows):
            return None
        batch.load(columns_in(self.lookup.args))
        return batch.piece, rows, [batch.value(expr).at(rows) for expr in self.exprs]


Suspects = tuple[HeldPiece, Any, list[pa.Array]]
"""The positions of a piece's rows whose hashes repeat. Then whether each of them counts, and its keys."""


def _counts_by_piece(suspects: list[Suspects]) -> dict[HeldPiece, Any]:
    if not suspects:
        return {}
    counts, *keys = (pa.concat_arrays(each) for each in zip(*(values for _, _, values in suspects), strict=True))
    groups, different = groups_of(list(map(Vector, keys)), len(counts))
    copies = np.bincount(groups, to_numpy(counts), different).astype(np.int64)[groups]
    by_piece = {}
    for piece, rows, _ in suspects:
        own = copies[: len(rows)]
        copies = copies[len(rows) :]
        by_piece[piece] = partial(_spread_out, piece.size or 0, rows[own > 1], own[own > 1])
    return by_piece


def _spread_out(size: int, rows: Any, copies: Any) -> Vector:
    counts = np.zeros(size, np.int64)
    counts[rows] = copies
    return Vector.of(pa.array(counts, mask=counts == 0))
