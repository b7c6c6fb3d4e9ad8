"""A run's queries on one connection to Trino.

They share a transaction, in which a connector such as Iceberg's keeps to the snapshot that it first saw. A query that
fails ends the transaction. The next begins another, which must find each table at the version that it had.
"""

import copy
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from datetime import timedelta
from typing import Any, Self

from trino.client import TrinoQuery
from trino.dbapi import Connection

from dq_ops.backends.table_names import identifier
from dq_ops.backends.trino.connection import connect
from dq_ops.backends.trino.errors import trino_errors
from dq_ops.model.errors import DataChangedError, DataError, DqError, OutageError, RuleError

TableName = tuple[str, str, str]
"""Its catalog, its schema and its own name."""


def qualified(parts: Sequence[str]) -> str:
    return ".".join(map(identifier, parts))


class Cluster:
    def __init__(self, connection: Connection, timeout: timedelta | None = None) -> None:
        self.connection = connection
        self.address = f"trino://{connection.host}:{connection.port}"
        self._timeout = timeout
        self._own: Connection | None = None
        """While we have a transaction of our own, the copy of the connection that is in it."""
        self._versions: dict[TableName, str | None] = {}
        self._connectors: dict[str, str] = {}
        self._running: set[TrinoQuery] = set()

    @classmethod
    def open(cls, given: Any, cleanup: ExitStack, timeout: timedelta | None = None) -> Self:
        with trino_errors():
            cluster = cls(connect(given, cleanup), timeout)
        cleanup.callback(cluster._end)
        return cluster

    def rows(self, sql: str) -> list[tuple[Any, ...]]:
        return [tuple(row) for row in self.each_row(sql)]

    def each_row(self, sql: str) -> Iterator[Sequence[Any]]:
        with self._query(sql) as query:
            yield from query.execute()
            if query.cancelled:  # the rows so far must not pass for all
                raise OutageError("a query of Trino's was cancelled, since another in its transaction failed")

    def columns_of(self, sql: str) -> list[dict[str, Any]]:
        """As Trino's protocol describes them. Only that form gives the names of a struct's fields unmistakably."""
        with self._query(f"SELECT * FROM {sql} LIMIT 0") as query:
            list(query.execute())
            return list(query.columns)

    def write(self, statement: str) -> None:
        """Outside any transaction of ours, since most connectors write only so."""
        with trino_errors():
            self.connection.cursor().execute(statement).fetchall()

    def hold(self, table: TableName) -> str | None:
        """The version of an Iceberg table, which it must keep for the rest of the run."""
        if self.connection.transaction is not None:  # it is never begun again, and to ask could end it
            return None
        if not self._connectors:
            with suppress(DataError, RuleError):
                self._connectors = dict(self.rows("SELECT catalog_name, connector_name FROM system.metadata.catalogs"))
        if table not in self._versions and self._connectors.get(table[0]) == "iceberg":
            with suppress(DataError, RuleError):  # it is a view, or the user may not ask
                self._versions[table] = self._version(table)
        return self._versions.get(table)

    def _version(self, table: TableName) -> str | None:
        catalog, schema, name = table
        refs = qualified([catalog, schema, f"{name}$refs"])
        found = self.rows(f"SELECT snapshot_id FROM {refs} WHERE name = 'main'")
        return str(found[0][0]) if found else None

    @contextmanager
    def _query(self, sql: str) -> Iterator[TrinoQuery]:
        try:
            with trino_errors():
                # A request keeps its place in one result, and two may be read at once.
                query = TrinoQuery(copy.copy(self._in_transaction().transaction.request), sql)
                self._running.add(query)
                yield query
                self._running.discard(query)
        except DqError:
            self._end()
            raise

    def _in_transaction(self) -> Connection:
        if self.connection.transaction is not None:
            return self.connection
        if self._own is None:
            self._own = self._begin()
            for table, version in self._versions.items():
                if self._version(table) != version:
                    raise DataChangedError(f"{'.'.join(table)} changed while it was being checked")
        return self._own

    def _begin(self) -> Connection:
        """On a copy, so that the caller's connection keeps its settings and stays free for other work."""
        own = copy.copy(self.connection)
        own._client_session = copy.deepcopy(own._client_session)
        if self._timeout:
            milliseconds = max(self._timeout // timedelta(milliseconds=1), 1)
            own._client_session.properties["query_max_execution_time"] = f"{milliseconds}ms"
        own.start_transaction()  # type: ignore[no-untyped-call]
        return own

    def _end(self) -> None:
        """If this fails, Trino drops them by itself within minutes."""
        running = self._running
        own = self._own
        self._running = set()
        self._own = None
        with suppress(DqError), trino_errors():
            for query in running:
                query.cancel()
        with suppress(DqError), trino_errors():
            if own is not None:
                own.rollback()  # type: ignore[no-untyped-call]
