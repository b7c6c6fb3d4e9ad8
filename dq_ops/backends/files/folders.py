"""Which of the folders named key=value can hold the rows that a run needs."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import pyarrow as pa

from dq_ops.backends.in_memory import ArrowSource
from dq_ops.backends.local import LocalBackend
from dq_ops.backends.session import NeededBounds, Session
from dq_ops.backends.source import Source, positional
from dq_ops.model.errors import RuleError
from dq_ops.planner.planner import Planner
from dq_ops.sql.bounds import EVERY_ROW
from dq_ops.sql.expr import Expr
from dq_ops.sql.extents import Extent, may_meet
from dq_ops.sql.facts import Facts
from dq_ops.sql.relations import Input
from dq_ops.sql.stored import readable
from dq_ops.sql.table import DATA

Partition = Mapping[str, str | None]


class Folders:
    """The partition of each file in a listing."""

    def __init__(self, partitions: Sequence[Partition], needed_bounds: NeededBounds, session: Session) -> None:
        self._partitions = partitions
        self._needed_bounds = needed_bounds
        self._session = session

    def needed_by_keys(self, keys: Sequence[str]) -> list[int]:
        """The places of the files that are needed, if none of them has a column of its own with a key's name."""
        return self.needed(ArrowSource(pa.table({key: pa.array([], pa.string()) for key in keys})), keys)

    def needed(self, table: Source, keys: Sequence[str]) -> list[int]:
        """The places of the files that are needed. The last columns of the table are these keys."""
        key_at = dict(enumerate(keys, len(table.names) - len(keys)))
        bounds = self._needed_bounds(table, _KeyValues(key_at, self._partitions, self._session))
        if bounds == EVERY_ROW:
            return list(range(len(self._partitions)))

        def extent(partition: Partition, column: int) -> Extent:
            return Extent.of_constant(partition.get(key_at[column])) if column in key_at else Extent()

        return [place for place, each in enumerate(self._partitions) if may_meet(bounds, partial(extent, each))]


class _KeyValues:
    """The keys' values as a small table. An engine reads them just as it will in the check, as dates or numbers."""

    def __init__(self, key_at: Mapping[int, str], partitions: Sequence[Partition], session: Session) -> None:
        self.columns = frozenset(key_at)
        self._key_at = key_at
        self._partitions = partitions
        self._session = session

    def total(self, aggregate: Expr) -> Any:
        return self._answer(lambda facts: facts.totals(Input(DATA), aggregate)[0])

    def values_where(self, column: Expr, condition: Expr) -> list[Any]:
        most = len(self._partitions)
        rows = self._answer(lambda facts: facts.rows(Input(DATA), condition, [readable(column)], most))
        return [value for (value,) in rows]

    def _answer(self, ask: Callable[[Facts], Any]) -> Any:
        columns = [pa.nulls(len(self._partitions))] * min(self.columns)
        for key in self._key_at.values():
            columns.append(pa.array([each.get(key) for each in self._partitions], pa.string()))
        table = ArrowSource(pa.table(columns, positional(len(columns))))
        engine = LocalBackend().engine(table, self._session)
        engine.attach(DATA, table)

        facts = Facts()
        done: dict[None, Any] = {}
        Planner(engine, facts).run({None: partial(ask, facts)}, done)
        if isinstance(done[None], RuleError):
            raise done[None]
        return done[None]
