"""Which earlier runs a file continues, when each load has a name of its own.

`batch_0007.csv` follows `batch_0006.csv`, but `store_7.csv` has nothing to do with `store_6.csv`. What tells them
apart is that a store's name comes back for each partition, and a batch's never does.
"""

import json
from collections.abc import Sequence

import sqlalchemy as sa

from dq_ops.history.baseline import WAS_ACCEPTED
from dq_ops.history.connection import Store
from dq_ops.history.schema import memories, runs
from dq_ops.model.past import calendar_names, series_names, untimed_part

OWN_NAME = "dataset"
"""The key under which an entry of a shared series remembers its own name."""


def names_of(address: str, partition: str) -> list[str]:
    return [name + untimed_part(partition) for name in series_names(address, partition)]


class SeriesFinder:
    def __init__(self, store: Store, suite: str, partition: str, names: Sequence[str]) -> None:
        """`names` are those that the run's series may have: first its own, and then ever wider ones."""
        self.store, self.suite, self.partition = store, suite, partition
        self.own, *self.shared = names

    def find(self) -> str:
        """The narrowest name that has a past. Entries that were filed under another are moved to it."""
        if not self.shared:
            return self.own
        with self.store.transaction(write=True) as connection:
            self._take_back_own(connection)
            if self._has_past(connection, self.own, WAS_ACCEPTED):
                return self.own
            for name in self.shared:
                if self._has_past(connection, name) or self._gather(connection, name):
                    return name
        return self.own

    def place_in(self, series: str) -> str:
        """Where to file this run: in the series, unless another file was loaded there for the same partition."""
        if series == self.own:
            return series
        rival = self._entries(series, runs.c.partition == self.partition, WAS_ACCEPTED).where(
            memories.c.run == runs.c.id, memories.c.key == OWN_NAME, memories.c.value != json.dumps(self.own)
        )
        with self.store.transaction() as connection:
            return self.own if connection.execute(rival).first() else series

    def _entries(self, dataset: str, *conditions: sa.ColumnElement[bool]) -> sa.Select[int]:
        return sa.select(runs.c.id).where(runs.c.suite == self.suite, runs.c.dataset == dataset, *conditions)

    def _has_past(self, connection: sa.Connection, dataset: str, *conditions: sa.ColumnElement[bool]) -> bool:
        others = self._entries(dataset, runs.c.partition != self.partition, *conditions)
        return connection.execute(others.limit(1)).first() is not None

    def _take_back_own(self, connection: sa.Connection) -> None:
        """A name that has come back is no number in a series."""
        own = sa.select(runs.c.id, runs.c.partition).where(
            runs.c.suite == self.suite,
            runs.c.dataset.in_(self.shared),
            runs.c.partition != self.partition,
            WAS_ACCEPTED,
            memories.c.run == runs.c.id,
            memories.c.key == OWN_NAME,
            memories.c.value == json.dumps(self.own),
        )
        for id, partition in connection.execute(own).all():
            self._move(connection, id, partition, self.own)

    def _gather(self, connection: sa.Connection, name: str) -> bool:
        """Start a series of the datasets that fit this name and were seen only once. Says whether there are any."""
        seen_once = (
            sa.select(runs.c.dataset, sa.func.min(runs.c.id), sa.func.min(runs.c.partition))
            .where(runs.c.suite == self.suite, runs.c.dataset != self.own)
            .group_by(runs.c.dataset)
            .having(sa.func.count() == 1)
        )
        found = False
        undated = calendar_names(name, self.partition)[0]
        for dataset, id, partition in connection.execute(seen_once).all():
            its_names = names_of(dataset.removesuffix(untimed_part(partition)), partition)
            fits = name in its_names
            if not fits and undated != name:
                fits = any(calendar_names(each, self.partition)[0] == undated for each in its_names)
            if fits and partition != self.partition and self._move(connection, id, partition, name):
                connection.execute(memories.delete().where(memories.c.run == id, memories.c.key == OWN_NAME))
                memory = {"run": id, "key": OWN_NAME, "value": json.dumps(dataset), "waived": False}
                connection.execute(memories.insert().values(memory))
                found = True
        return found

    def _move(self, connection: sa.Connection, id: int, partition: str, dataset: str) -> bool:
        """Unless that dataset has an entry for the partition already."""
        if connection.execute(self._entries(dataset, runs.c.partition == partition)).first():
            return False
        connection.execute(runs.update().where(runs.c.id == id).values(dataset=dataset))
        return True
