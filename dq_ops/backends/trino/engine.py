"""The `trino` engine: queries inside the cluster, which only read."""

from typing import Any

import pyarrow as pa

from dq_ops.backends.arrow import portable_type
from dq_ops.backends.engine import REASONS, Division, Engine, Marking, OnlyFailures
from dq_ops.backends.in_memory import ArrowSource
from dq_ops.backends.sent_refs import SentRefs
from dq_ops.backends.source import Source
from dq_ops.backends.trino.cluster import Cluster
from dq_ops.backends.trino.columns import UnknownTypeError
from dq_ops.backends.trino.dialect import Trino
from dq_ops.backends.trino.fetching import fetch
from dq_ops.backends.trino.sending import as_query
from dq_ops.backends.trino.source import TrinoSource
from dq_ops.model.errors import RuleError
from dq_ops.sql.types import Type


class TrinoEngine(Engine):
    dialect = Trino()

    def __init__(self, data: TrinoSource) -> None:
        super().__init__()
        self.data = data
        self.cluster = data.cluster
        self._refs = SentRefs(_rows)

    def attach(self, name: str, source: Source, frozen: bool = False) -> Source:
        if isinstance(source, TrinoSource) and self._reaches(source):
            if source.table and source.cluster is not self.cluster:
                self.cluster.hold(source.table)
            self.tables[name] = source.sql
            return source
        held = ArrowSource.fetched_from(source, name)
        self.tables[name] = self._refs.add(held)
        return held

    def _reaches(self, source: TrinoSource) -> bool:
        """A table has its full name, but a query may rely on its own connection's schema."""
        if source.cluster is self.cluster:
            return True
        same_user = source.cluster.connection.user == self.cluster.connection.user
        return source.table is not None and source.cluster.address == self.cluster.address and same_user

    def fetch(self, sql: str) -> list[tuple[Any, ...]]:
        return self.cluster.rows(self._refs.put_into(sql))

    def divide(self, marking: Marking) -> Division:
        """Only for the bad rows. Where the good ones are wanted too, all are fetched and checked in process."""
        fields = [*self.data.fields(marking.kept_in_bad), pa.field(REASONS, pa.list_(pa.string()))]
        marked = self._refs.put_into(marking.needed_sql)
        return OnlyFailures(Failures(self.cluster, marked, marking.bad_columns, pa.schema(fields)))


def _rows(source: ArrowSource) -> str:
    """Only the columns that rules have asked for."""
    try:
        return as_query(list(source.loaded.values()), [f"c{n}" for n in source.loaded], source.row_count)
    except UnknownTypeError as error:
        raise RuleError(f"Trino has no type for a ref's {error}") from None


class Failures(Source):
    """Each reading works them out again."""

    def __init__(self, cluster: Cluster, marked: str, columns: list[str], schema: pa.Schema) -> None:
        self.names = schema.names
        self._cluster = cluster
        self._marked = marked
        self._columns = columns
        self._schema = schema

    def type_of(self, position: int) -> Type:
        return portable_type(self._schema.types[position])

    def read(self) -> pa.RecordBatchReader:
        return fetch(self._cluster, self._columns, self._schema, f"FROM ({self._marked}) t")
