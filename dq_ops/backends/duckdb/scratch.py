"""A schema for the conformance cases in a DuckDB file."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import duckdb
import pyarrow as pa

from dq_ops.backends import CannotStoreError, ScratchSchema
from dq_ops.backends.duckdb.address import SCHEME
from dq_ops.backends.duckdb.file import unopened
from dq_ops.backends.scratch_schema import scratch_name
from dq_ops.model.sql_table import SqlTable


def _connect(path: Path) -> duckdb.DuckDBPyConnection:
    """Briefly, since a file that is open for writing cannot be checked in place."""
    try:
        return duckdb.connect(path, config={"autoinstall_known_extensions": False})
    except duckdb.Error as error:
        raise unopened(path, error) from None


class DuckDbScratch(ScratchSchema):
    def __init__(self, path: Path, schema: str) -> None:
        self._path = path
        self._schema = schema

    def load(self, table: pa.Table) -> SqlTable:
        if len({name.lower() for name in table.column_names}) < table.num_columns:
            raise CannotStoreError("DuckDB takes names that differ only in case for the same")
        name = f"{self._schema}.{scratch_name()}"
        with _connect(self._path) as connection:
            connection.from_arrow(table).create(name)
        return SqlTable(name, f"{SCHEME}/{self._path}")


@contextmanager
def scratch_schema(path: Path) -> Iterator[ScratchSchema]:
    schema = scratch_name()
    is_new = not path.exists()
    with _connect(path) as connection:
        connection.execute(f"CREATE SCHEMA {schema}")
    try:
        yield DuckDbScratch(path, schema)
    finally:
        with _connect(path) as connection:
            connection.execute(f"DROP SCHEMA {schema} CASCADE")
        if is_new:
            path.unlink()
