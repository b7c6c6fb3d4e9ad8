"""Rows that are still inside the database."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import pyarrow as pa
import pyarrow.compute as pc

from dq_ops.backends.engine import Division, Marking
from dq_ops.backends.postgresql.casts import printed_row
from dq_ops.backends.postgresql.catalog import TableColumn, columns_of_query
from dq_ops.backends.postgresql.database import Database
from dq_ops.backends.postgresql.fetching import fetch, text_where_needed
from dq_ops.backends.postgresql.source import portable_type
from dq_ops.backends.source import BATCH, Source, positional
from dq_ops.sql.types import Type

# The sums of two parts of each row's hash. OFFSET keeps the planner from hashing twice.
DIGEST = """
SELECT count(*), sum(CAST(CAST('x' || left(hash, 16) AS BIT(64)) AS BIGINT)),
    sum(CAST(CAST('x' || right(hash, 16) AS BIT(64)) AS BIGINT))
FROM (SELECT encode(sha256(convert_to({row}, 'UTF8')), 'hex') AS hash FROM {rows} OFFSET 0) AS hashes
"""


def fingerprint_in(database: Database, rows: str, values: dict[TableColumn, str]) -> str:
    """Of these values of `rows`, in any order of rows and columns. Receipts store it, so it must never change."""
    in_order = dict(sorted(values.items(), key=lambda item: item[0].name.casefold()))
    # The other settings that bear on a value's text are fixed for the whole transaction.
    with database.setting("TimeZone", "UTC"), database.setting("lc_monetary", "C"):
        ((count, first, second),) = database.rows(DIGEST.format(row=printed_row(in_order), rows=rows))
    if not count:
        return "no rows"
    names = [column.name.casefold() for column in in_order]
    return hashlib.sha256(f"{names} {count} {first} {second}".encode()).hexdigest()[:32]


def fetch_any(database: Database, rows: str, columns: dict[int, TableColumn]) -> pa.Table:
    """These columns of `rows`, which names them by position. One that cannot leave in its own type comes as text."""
    described = text_where_needed(database, rows, columns)
    return fetch(database, rows, described, lambda position: portable_type(described[position]), None)


@dataclass
class Selection(Source):
    """A table on the same connection takes them by their SQL."""

    database: Database
    sql: str
    names: Sequence[str]

    @property
    def aliased(self) -> str:
        """For a FROM clause, with the columns named by position."""
        if not self.names:
            return f"({self.sql}) AS s"
        return f"({self.sql}) AS s({', '.join(positional(len(self.names)))})"

    @cached_property
    def columns(self) -> list[TableColumn]:
        return columns_of_query(self.database, f"SELECT * FROM {self.aliased}", self.names)

    def without(self, name: str) -> "Selection":
        if name not in self.names:
            return self
        kept = [position for position, other in enumerate(self.names) if other != name]
        values = ", ".join(f"c{position}" for position in kept)
        names = [self.names[position] for position in kept]
        return Selection(self.database, f"SELECT {values} FROM {self.aliased}", names)

    def type_of(self, position: int) -> Type:
        return portable_type(self.columns[position])

    def read(self) -> pa.RecordBatchReader:
        return self._fetched(range(len(self.names)))

    def batches(self, columns: Sequence[int] | None = None, where: pc.Expression | None = None) -> pa.RecordBatchReader:
        if columns and where is None:
            return self._fetched(columns)
        return super().batches(columns, where)

    def _fetched(self, positions: Sequence[int]) -> pa.RecordBatchReader:
        columns = {position: self.columns[position] for position in positions}
        return fetch_any(self.database, f"(SELECT * FROM {self.aliased})", columns).to_reader(BATCH)

    def fingerprint(self) -> str:
        values = dict(zip(self.columns, positional(len(self.names)), strict=True))
        return fingerprint_in(self.database, self.aliased, values)


@dataclass(frozen=True)
class DatabaseDivision(Division):
    database: Database
    table: str
    """The temporary table that holds the marked rows."""
    marking: Marking

    def good(self) -> Source:
        columns = ", ".join(self.marking.good_columns)
        return Selection(self.database, f"SELECT {columns} FROM {self.table} WHERE good", self.marking.names)

    def bad(self) -> Source:
        columns = ", ".join(self.marking.bad_columns)
        sql = f"SELECT {columns} FROM {self.table} WHERE reasons IS NOT NULL"
        return Selection(self.database, sql, self.marking.bad_names)

    def highest_changed(self) -> int | None:
        highest: int | None = self.database.value(f"SELECT max(changed) FROM {self.table}")
        return highest
