"""A table or a view in PostgreSQL, as a source."""

import copy
import re
from collections.abc import Sequence
from typing import Self

import pyarrow as pa
import pyarrow.compute as pc

from dq_ops.backends.postgresql import catalog
from dq_ops.backends.postgresql.database import Database
from dq_ops.backends.postgresql.fetching import fetch
from dq_ops.backends.postgresql.plain import PostgreSqlPlain
from dq_ops.backends.source import BATCH, Source, positional
from dq_ops.model.errors import DataError, DataNotFoundError, RuleError
from dq_ops.model.values import show_all
from dq_ops.sql import types
from dq_ops.sql.bounds import Bounds
from dq_ops.sql.types import Type

TYPES = {
    **dict.fromkeys(("int2", "int4", "int8"), types.INTEGER),
    "float4": types.FLOAT32,
    "float8": types.DOUBLE,
    **dict.fromkeys(("numeric", "money"), types.ANY_DECIMAL),
    **dict.fromkeys(("text", "varchar", "bpchar"), types.TEXT),
    "bool": types.BOOLEAN,
    "bytea": Type("binary"),
    "date": types.DATE,
    "time": types.TIME,
    "timestamp": types.WALL_CLOCK,
    "timestamptz": types.INSTANT,
    "interval": types.DURATION,
}
# The text of a whole array would show the padding and the currency sign that its items are read without.
ARRAYS_READ_AS = {"bpchar": "TEXT[]", "money": "NUMERIC[]"}
# In any other, the server's lengths, patterns or order would not go by Unicode's characters.
CHECKED_ENCODINGS = ("UTF8", "LATIN1")


class TableSource(Source):
    can_skip_rows = True
    condition: str | None = None
    """On the columns by position. Every query of its rows has it."""
    is_own_copy = False
    """Whether only this run can change the table."""

    def __init__(self, database: Database, table: catalog.TableName, columns: Sequence[catalog.TableColumn]) -> None:
        self.database = database
        self._table = table
        self.columns = columns
        self.engine_name = "postgresql" if database.encoding in CHECKED_ENCODINGS else None
        self.qualified = table.sql
        self.dataset = f"{database.address}.{table}"
        self.names = [column.name for column in columns]
        self._granted = {position: column for position, column in enumerate(columns) if column.may_select}

    @classmethod
    def open(cls, database: Database, name: str, accept_row_security: Sequence[str]) -> Self:
        table = catalog.resolve(database, name)
        if table is None:
            raise DataNotFoundError(f"{database.address} has no table {name}")
        catalog.refuse_hidden_rows(database, table, accept_row_security)
        source = cls(database, table, catalog.columns_of(database, table.sql))
        if not source._granted:
            source.require_every_column()
        return source

    @property
    def sql(self) -> str:
        """The columns that the role may read, named by position."""
        values = []
        for position, column in self._granted.items():
            value = f"c{position}"
            if column.is_array and column.base in ARRAYS_READ_AS:
                value = f"CAST({value} AS {ARRAYS_READ_AS[column.base]}) AS {value}"
            values.append(value)
        where = f" WHERE {self.condition}" if self.condition else ""
        return f"(SELECT {', '.join(values)} FROM {self._aliased}{where})"

    @property
    def _aliased(self) -> str:
        return f"{self.qualified} AS s({', '.join(positional(len(self.names)))})"

    def within(self, bounds: Bounds) -> Source:
        condition = self._condition_for(bounds)
        if condition is None:
            return self
        narrowed = copy.copy(self)
        narrowed.condition = condition
        narrowed.skipped_rows = None
        return narrowed

    def _condition_for(self, bounds: Bounds) -> str | None:
        return PostgreSqlPlain(self.database, self._granted).condition(bounds)

    def skips_any(self) -> bool | None:
        """It stops at the first such row."""
        return self.database.exists(f"SELECT FROM {self._aliased} WHERE ({self.condition}) IS NOT TRUE")

    def require_every_column(self) -> None:
        denied = [column.name for column in self.columns if not column.may_select]
        if denied:
            raise DataError(f"the role lacks the SELECT privilege on {show_all(denied)} of {self.dataset}")

    def type_of(self, position: int) -> Type:
        if position not in self._granted:
            raise RuleError(f"the role lacks the SELECT privilege on {self.names[position]}")
        return portable_type(self.columns[position])

    def type_names(self) -> dict[str, str]:
        return {column.name: portable_type(column).kind for column in self.columns}

    def inferred_columns(self) -> frozenset[str]:
        unsized = (types.ANY_DECIMAL, Type("array", item=types.ANY_DECIMAL))
        return frozenset(column.name for column in self.columns if portable_type(column) in unsized)

    def places(self) -> frozenset[str]:
        return catalog.places_of(self.database, self._table)

    def read(self) -> pa.RecordBatchReader:
        return self.to_arrow().to_reader(BATCH)

    def batches(self, columns: Sequence[int] | None = None, where: pc.Expression | None = None) -> pa.RecordBatchReader:
        if not columns or where is not None or not self._granted.keys() >= set(columns):
            return super().batches(columns, where)
        wanted = {position: self.columns[position] for position in columns}
        return fetch(self.database, self.sql, wanted, self.type_of, None).to_reader(BATCH)

    def to_arrow(self, limit: int | None = None) -> pa.Table:
        if limit is None:  # the rows themselves are wanted, not a ref's keys
            self.require_every_column()
        return fetch(self.database, self.sql, self._granted, self.type_of, limit)


def portable_type(column: catalog.TableColumn) -> Type:
    type = TYPES.get(column.base, Type("other"))
    sized = re.fullmatch(r"numeric\((\d+),(\d+)\)", column.sized)
    if sized:
        digits, scale = map(int, sized.groups())
        if scale <= digits <= types.MOST_DIGITS:
            type = Type("decimal", digits, scale)
    return Type("array", item=type) if column.is_array else type
