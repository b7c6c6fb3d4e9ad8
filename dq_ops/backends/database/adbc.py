"""An open ADBC connection, which gives Arrow itself."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import timedelta
from typing import Any

import pyarrow as pa

from dq_ops.backends.arrow import Array, retyped
from dq_ops.backends.database.database import Database
from dq_ops.backends.database.relation import Column, typed
from dq_ops.backends.database.values import MIXED
from dq_ops.model.sql_table import SYNONYMS

# By these, SQLite's driver would turn numbers into text, or round integers, without a word.
SQLITE_MIXES = """
count(DISTINCT CASE typeof({0}) WHEN 'null' THEN NULL WHEN 'integer' THEN 'real' ELSE typeof({0}) END) > 1
OR (max(typeof({0}) = 'real') AND max(typeof({0}) = 'integer' AND {0} NOT BETWEEN -9e15 AND 9e15))
"""


class AdbcDatabase(Database):
    def __init__(self, connection: Any, kind: str, timeout: timedelta | None) -> None:
        super().__init__(connection, kind, timeout)
        with self.errors():
            vendor = str(connection.adbc_get_info().get("vendor_name", kind)).lower()
        self.kind = SYNONYMS.get(vendor, vendor)
        if self.kind in ("bigquery", "mysql", "databricks"):
            self.quotes = ("`", "`")

    @property
    def paramstyle(self) -> str:
        return "numeric_dollar" if self.kind == "postgresql" else "qmark"

    def described(self, cursor: Any) -> list[Column]:
        schema = cursor.fetch_record_batch().schema
        if self.kind == "sqlite":  # with no rows to go by, its driver calls every column an integer
            return [Column(name) for name in schema.names]
        return [typed(field.name, _usual(field.type), is_loose=True) for field in schema]

    def columns_of(self, rows: str, values: Sequence[Any] = ()) -> list[Column]:
        columns = super().columns_of(rows, values)
        if self.kind != "sqlite":
            return columns
        tests = [SQLITE_MIXES.format(f"t.{self.quoted(column.name)}") for column in columns]
        (are_mixed,) = self.rows(f"SELECT {', '.join(tests)} FROM {rows} t", values)
        for position, column in enumerate(columns):
            if are_mixed[position]:
                refusal = f"{column.name} holds values of several types; check a dq.SqlQuery that casts the column"
                columns[position] = replace(column, refusal=refusal)
        return columns

    def batches(self, cursor: Any, width: int) -> Iterator[Sequence[Array]]:
        for batch in cursor.fetch_record_batch():
            yield [column.cast(_usual(column.type)) for column in batch.columns]


def _usual(type: pa.DataType) -> pa.DataType:
    return retyped(type, lambda leaf: pa.string() if leaf == MIXED else leaf)
