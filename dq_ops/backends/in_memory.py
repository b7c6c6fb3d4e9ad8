"""Rows that are held in this process."""

import pyarrow as pa

from dq_ops.backends.arrow import Array, normalised, portable_type, unreadable
from dq_ops.backends.source import BATCH, Source, first_text
from dq_ops.model.errors import RuleError
from dq_ops.sql.types import Type


class ArrowSource(Source):
    """Converts only the columns that rules read."""

    def __init__(self, table: pa.Table) -> None:
        self.table = table
        self.names = table.column_names
        self.row_count = len(table)
        self.loaded: dict[int, Array] = {}

    def convert(self, position: int) -> Array:
        return self.table.column(position)

    def column(self, position: int) -> Array:
        if position not in self.loaded:
            try:
                self.loaded[position] = normalised(self.convert(position))
            except (pa.ArrowException, ValueError, TypeError, OverflowError):
                raise RuleError(unreadable(self.names[position])) from None
        return self.loaded[position]

    def type_of(self, position: int) -> Type:
        return portable_type(self.column(position).type)

    def example(self, name: str) -> str:
        return first_text(self.column(self.names.index(name))) if name in self.names else ""

    def type_names(self) -> dict[str, str]:
        if self.header_in_doubt:
            return {}
        return {field.name: portable_type(field.type).kind for field in self.table.schema}

    def to_arrow(self, limit: int | None = None) -> pa.Table:
        return self.table

    def read(self) -> pa.RecordBatchReader:
        return self.to_arrow().to_reader(BATCH)
