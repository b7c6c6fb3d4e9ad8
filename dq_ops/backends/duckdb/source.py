"""A table or a view in DuckDB, as a source. DuckDB selects its rows and columns, and hands them over as Arrow."""

import copy
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import timedelta

import pyarrow as pa
from duckdb import DuckDBPyConnection, DuckDBPyRelation

from dq_ops.backends import Source, portable_type
from dq_ops.backends.arrow import engine_type
from dq_ops.backends.duckdb.catalog import Table
from dq_ops.backends.duckdb.errors import reading
from dq_ops.backends.duckdb.file import DatabaseFile
from dq_ops.backends.duckdb.running import streamed
from dq_ops.backends.local.dialect import DuckDb
from dq_ops.backends.local.relations import readable
from dq_ops.backends.pieced import PiecedSource
from dq_ops.backends.source import Piece, positional
from dq_ops.sql.bounds import Bounds
from dq_ops.sql.plain import PlainSql
from dq_ops.sql.types import Type

ROW_GROUP = 122_880
# Their stored values compare as those that the rules see.
COMPARABLE = (
    *("TINYINT", "SMALLINT", "INTEGER", "BIGINT", "DECIMAL", "DOUBLE", "BOOLEAN", "VARCHAR"),
    *("DATE", "TIME", "TIMESTAMP", "TIMESTAMP WITH TIME ZONE"),
)


class Streamed(Source):
    """It is read in one query, with all its columns."""

    can_skip_rows = True

    def __init__(self, connection: DuckDBPyConnection, table: Table, timeout: timedelta | None = None) -> None:
        self.connection = connection
        self.timeout = timeout
        self.table = table
        self.dataset = table.dataset
        self.condition = "true"
        with reading(table.name):
            relation = connection.sql(f"FROM {table.sql} LIMIT 0")
            self.schema = readable(relation).to_arrow_table().schema
        self.names = self.schema.names
        self._stored_types = list(map(str, relation.types))
        self.by_position = f"{table.sql} AS s({', '.join(positional(len(self.names)))})"

    def type_of(self, position: int) -> Type:
        return portable_type(engine_type(self.schema.types[position]))

    def read(self) -> pa.RecordBatchReader:
        with reading(self.table.name):
            relation = self.connection.sql(f"FROM {self.by_position} WHERE {self.condition}")
        rows = streamed(self.connection, lambda: relation, self.timeout).read()
        return pa.RecordBatchReader.from_batches(self.schema, (batch.rename_columns(self.names) for batch in rows))

    def within(self, bounds: Bounds) -> Source:
        comparable = {
            position: f"c{position}"
            for position, type in enumerate(self._stored_types)
            if type.partition("(")[0] in COMPARABLE and not type.endswith("]")
        }
        condition = PlainSql(comparable, DuckDb().string).condition(bounds)
        if condition is None:
            return self
        narrowed = copy.copy(self)
        narrowed.condition = condition
        narrowed.skipped_rows = None
        return narrowed

    def skips_any(self) -> bool:
        outside = f"SELECT 1 FROM {self.by_position} WHERE ({self.condition}) IS NOT TRUE LIMIT 1"
        with reading(self.table.name):
            return bool(self.connection.execute(outside).fetchall())

    def places(self) -> frozenset[str]:
        return self.table.places


class StoredTable(PiecedSource, Streamed):
    """In a file that nobody can change meanwhile. Its row groups are read side by side, and only some columns."""

    def __init__(self, connection: DuckDBPyConnection, table: Table, file: DatabaseFile) -> None:
        super().__init__(connection, table)
        self.file = file

    def frozen(self) -> Source:
        return self

    def pieces(self) -> Iterator[Piece]:
        groups = f"SELECT DISTINCT rowid // {ROW_GROUP} FROM {self.by_position} WHERE {self.condition} ORDER BY 1"
        with reading(self.table.name):
            found = self.connection.execute(groups).fetchall()
        return (_RowGroup(self, number * ROW_GROUP) for (number,) in found)


@dataclass(frozen=True)
class _RowGroup(Piece):
    source: StoredTable
    start: int

    def read(self, columns: Sequence[int]) -> pa.Table:
        with self.source.file.cursor() as connection, reading(self.source.table.name):
            table = readable(self._relation(connection, columns)).to_arrow_table()
        return table if columns else table.select([])

    def _relation(self, connection: DuckDBPyConnection, columns: Sequence[int]) -> DuckDBPyRelation:
        values = ", ".join(f"c{position}" for position in columns) or "true"
        rows = f"rowid >= {self.start} AND rowid < {self.start + ROW_GROUP} AND {self.source.condition}"
        return connection.sql(f"SELECT {values} FROM {self.source.by_position} WHERE {rows}")
