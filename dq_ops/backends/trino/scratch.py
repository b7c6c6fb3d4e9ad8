"""A schema for the conformance cases, in the connection's catalog."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import count

import pyarrow as pa

from dq_ops.backends.arrow import normalised
from dq_ops.backends.scratch_schema import CannotStoreError, ScratchSchema, scratch_name
from dq_ops.backends.table_names import identifier
from dq_ops.backends.trino.cluster import Cluster, qualified
from dq_ops.backends.trino.columns import UnknownTypeError
from dq_ops.backends.trino.errors import RefusedQueryError
from dq_ops.backends.trino.sending import as_query
from dq_ops.model.errors import DataError
from dq_ops.model.sql_table import SqlTable


class TrinoSchema(ScratchSchema):
    def __init__(self, cluster: Cluster, connection: object, name: str) -> None:
        self._cluster = cluster
        self._connection = connection
        self._name = name
        self._numbers = count()

    def load(self, table: pa.Table) -> SqlTable:
        if any(name != name.lower() for name in table.column_names):
            raise CannotStoreError("Trino keeps the names of columns in lower case")
        name = f"{self._name}.t{next(self._numbers)}"
        try:
            rows = as_query(list(map(normalised, table.columns)), list(map(identifier, table.column_names)), len(table))
            self._cluster.write(f"CREATE TABLE {name} AS {rows}")
        except UnknownTypeError as error:
            raise CannotStoreError(f"Trino has no type for {error}") from None
        except RefusedQueryError as error:
            raise CannotStoreError(f"the catalog refused the table: {error.reason}") from None
        return SqlTable(name, self._connection)


@contextmanager
def scratch_schema(connection: object) -> Iterator[ScratchSchema]:
    with ExitStack() as cleanup:
        cluster = Cluster.open(connection, cleanup)
        catalog = cluster.connection.catalog
        if not catalog:
            raise DataError("the connection names no catalog; write trino://user@host:port/catalog")
        name = qualified([catalog, scratch_name()])
        try:
            cluster.write(f"CREATE SCHEMA {name}")
        except RefusedQueryError as error:
            raise DataError(f"the catalog {catalog} cannot create a schema: {error.reason}") from None
        cleanup.callback(cluster.write, f"DROP SCHEMA {name} CASCADE")
        yield TrinoSchema(cluster, connection, name)
