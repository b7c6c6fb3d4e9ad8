"""Finds a table on a DuckDB connection. A name is looked up, since DuckDB would take `a.csv` for a file to read."""

from collections.abc import Sequence
from dataclasses import dataclass

from duckdb import DuckDBPyConnection

from dq_ops.backends.duckdb.errors import reading
from dq_ops.backends.table_names import identifier, name_parts
from dq_ops.model.errors import DataNotFoundError, did_you_mean
from dq_ops.storage.places import place_of

DEFAULTS = "SELECT current_database(), current_schema()"
TABLES = """
SELECT table_catalog, table_schema, table_name, table_type = 'VIEW', path
FROM system.information_schema.tables JOIN duckdb_databases() ON database_name = table_catalog
"""


@dataclass(frozen=True)
class Table:
    catalog: str
    schema: str
    name: str
    is_view: bool
    file: str | None

    @property
    def sql(self) -> str:
        return _quoted([self.catalog, self.schema, self.name])

    @property
    def places(self) -> frozenset[str]:
        return frozenset([place_of(self.file)] if self.file else [])

    @property
    def dataset(self) -> str:
        name = f"{self.schema}.{self.name}"
        return f"duckdb://{place_of(self.file)}/{name}" if self.file else name


def _quoted(parts: Sequence[str]) -> str:
    return ".".join(map(identifier, parts))


def find_table(connection: DuckDBPyConnection, given: str) -> Table:
    """Case does not count, as in DuckDB's SQL."""
    with reading(given):
        [(catalog, schema)] = connection.execute(DEFAULTS).fetchall()
        tables = [Table(*row) for row in connection.execute(TABLES).fetchall()]
    match name_parts(given, most=3):
        case [name]:
            readings = [["temp", "main", name], [catalog, schema, name]]
        case [first, name]:
            readings = [[catalog, first, name], [first, "main", name]]
        case parts:
            readings = [parts]
    known = {table.sql.lower(): table for table in tables}
    for spelling in map(_quoted, readings):
        if spelling.lower() in known:
            return known[spelling.lower()]
    near = [table.name if table.schema == schema else f"{table.schema}.{table.name}" for table in tables]
    raise DataNotFoundError(f"the DuckDB database {catalog} has no table {given}{did_you_mean(given, near)}")
