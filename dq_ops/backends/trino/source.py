"""A table, a view or a query's result in Trino, as a source."""

import copy
from collections.abc import Sequence
from datetime import datetime
from decimal import Decimal
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from dq_ops.backends.arrow import portable_type
from dq_ops.backends.source import Source
from dq_ops.backends.trino.cluster import Cluster, TableName
from dq_ops.backends.trino.columns import Column
from dq_ops.backends.trino.fetching import fetch
from dq_ops.backends.trino.spelling import string
from dq_ops.model.errors import DataError, RuleError
from dq_ops.sql.bounds import Bounds
from dq_ops.sql.plain import PlainSql
from dq_ops.sql.types import Type


class PlainTrino(PlainSql):
    def orders_text(self, column: int) -> bool:
        return True

    def literal(self, value: Any, column: int) -> str:
        if isinstance(value, int | Decimal) and not -(2**63) < value < 2**63:
            return f"DECIMAL '{Decimal(value):f}'"
        return super().literal(value, column)

    def instant(self, value: datetime) -> str:
        return f"TIMESTAMP '{value.isoformat(' ')}'"


class TrinoSource(Source):
    can_skip_rows = True

    def __init__(self, cluster: Cluster, rows: str, columns: Sequence[Column], table: TableName | None = None) -> None:
        """`rows` is a table's name as SQL, or a query in brackets."""
        self.cluster = cluster
        self.table = table
        self.engine_name = "trino"
        self.names = [column.name for column in columns]
        self._rows = rows
        self._columns = columns
        self._condition: str | None = None

    @property
    def _whole(self) -> str:
        return f"FROM {self._rows} AS stored({', '.join(column.stored for column in self._columns)})"

    @property
    def sql(self) -> str:
        """Its columns are named by position."""
        values = ", ".join(f"{column.value} AS {column.stored}" for column in self._columns)
        where = f" WHERE {self._condition}" if self._condition else ""
        return f"(SELECT {values} {self._whole}{where})"

    def within(self, bounds: Bounds) -> Source:
        as_stored = {n: column.stored for n, column in enumerate(self._columns) if column.value == column.stored}
        condition = PlainTrino(as_stored, string).condition(bounds)
        if condition is None:
            return self
        narrowed = copy.copy(self)
        narrowed._condition = condition
        narrowed.skipped_rows = None
        return narrowed

    def skips_any(self) -> bool:
        left_out = f"NOT COALESCE({self._condition}, FALSE)"
        return bool(self.cluster.rows(f"SELECT 1 {self._whole} WHERE {left_out} LIMIT 1"))

    def type_of(self, position: int) -> Type:
        column = self._columns[position]
        if column.type is None:
            raise RuleError(_unreadable(column))
        return portable_type(column.type)

    def type_names(self) -> dict[str, str]:
        return {each.name: "other" if each.type is None else portable_type(each.type).kind for each in self._columns}

    def fields(self, positions: Sequence[int]) -> list[pa.Field]:
        columns = [self._columns[position] for position in positions]
        for column in columns:
            if column.type is None:
                raise DataError(_unreadable(column))
        return [pa.field(column.name, column.type) for column in columns]

    def read(self) -> pa.RecordBatchReader:
        return self._fetch(range(len(self.names)))

    def batches(self, columns: Sequence[int] | None = None, where: pc.Expression | None = None) -> pa.RecordBatchReader:
        if not columns or where is not None:
            return super().batches(columns, where)
        return self._fetch(columns)

    def to_arrow(self, limit: int | None = None) -> pa.Table:
        return self._fetch(range(len(self.names)), limit).read_all()

    def _fetch(self, positions: Sequence[int], limit: int | None = None) -> pa.RecordBatchReader:
        values = [self._columns[position].stored for position in positions]
        rest = f"FROM {self.sql} t" if limit is None else f"FROM {self.sql} t LIMIT {limit}"
        return fetch(self.cluster, values, pa.schema(self.fields(positions)), rest)


def _unreadable(column: Column) -> str:
    return f"{column.name} has the type {column.declared}, which cannot be read; convert it in a view or a dq.SqlQuery"
