"""Rows that are still inside the database."""

from collections.abc import Sequence
from dataclasses import dataclass

import pyarrow as pa

from dq_ops.backends.engine import Division, Marking
from dq_ops.backends.postgresql.database import Database
from dq_ops.backends.source import Source
from dq_ops.model.errors import DataError
from dq_ops.sql.types import Type

ONLY_INSIDE = "rows that were divided inside PostgreSQL can go only to its tables"


@dataclass
class Selection(Source):
    """Only a table on the same connection takes them, by their SQL."""

    sql: str
    names: Sequence[str]

    def type_of(self, position: int) -> Type:
        raise DataError(ONLY_INSIDE)

    def read(self) -> pa.RecordBatchReader:
        raise DataError(ONLY_INSIDE)


@dataclass(frozen=True)
class DatabaseDivision(Division):
    database: Database
    table: str
    """The temporary table that holds the marked rows."""
    marking: Marking

    def good(self) -> Source:
        columns = ", ".join(self.marking.good_columns)
        return Selection(f"SELECT {columns} FROM {self.table} WHERE good", self.marking.names)

    def bad(self) -> Source:
        columns = ", ".join(self.marking.bad_columns)
        return Selection(f"SELECT {columns} FROM {self.table} WHERE reasons IS NOT NULL", self.marking.bad_names)

    def highest_changed(self) -> int | None:
        highest: int | None = self.database.value(f"SELECT max(changed) FROM {self.table}")
        return highest
