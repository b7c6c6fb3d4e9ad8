"""Under which names or ids a file has the table's columns."""

from collections.abc import Sequence
from dataclasses import dataclass

import pyarrow as pa

from dq_ops.backends.fitting import matched
from dq_ops.backends.lake.columns import Columns, positions_by_id
from dq_ops.model.errors import DataError

PHYSICAL_NAME = b"delta.columnMapping.physicalName"
COLUMN_ID = b"delta.columnMapping.id"


@dataclass(frozen=True)
class ColumnMapping(Columns):
    table: str
    mode: str | None

    @property
    def is_on(self) -> bool:
        return self.mode in ("name", "id")

    def physical_name(self, field: pa.Field) -> str:
        if not self.is_on:
            return str(field.name)
        return str((field.metadata or {}).get(PHYSICAL_NAME, field.name.encode()).decode())

    def positions(self, wanted: Sequence[pa.Field], stored: Sequence[pa.Field]) -> list[int | None]:
        if self.mode != "id":
            return matched([field.name for field in stored], list(map(self.physical_name, wanted)))
        by_id = positions_by_id(stored)
        if not by_id:
            raise DataError(f"{self.table} has column mapping by id, and a file with no ids, which cannot be read")
        return [by_id.get((field.metadata or {}).get(COLUMN_ID, b"")) for field in wanted]
