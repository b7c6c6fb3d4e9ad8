"""A load's rows, fitted to the table that its commit will leave."""

from collections.abc import Iterator
from contextlib import contextmanager
from copy import copy
from dataclasses import dataclass
from functools import cached_property

import pyarrow as pa
from pyiceberg.manifest import DataFile
from pyiceberg.table import Transaction
from pyiceberg.table.update import AssertCurrentSchemaId

from dq_ops.backends.iceberg.catalog import as_iceberg
from dq_ops.backends.iceberg.errors import iceberg_errors
from dq_ops.backends.iceberg.snapshot import Snapshot
from dq_ops.backends.iceberg.writing import Writer
from dq_ops.backends.lake.rows import FittedRows


@dataclass(frozen=True)
class Staged:
    fitted: FittedRows
    writer: Writer
    creation: Transaction | None
    """Of a table that is yet to be created."""

    @cached_property
    def files(self) -> list[DataFile]:
        """They are written once, however often the commit is tried."""
        return self.writer.write(self.fitted.batches())

    @cached_property
    def count(self) -> int:
        with self.fitted.rows.batches() as reader:
            return sum(map(len, reader))

    @contextmanager
    def read(self) -> Iterator[pa.RecordBatchReader]:
        yield pa.RecordBatchReader.from_batches(self.fitted.schema, self.fitted.batches())


def transaction_on(snapshot: Snapshot, fitted: FittedRows) -> Transaction:
    """One that adds the new columns, and fails if the table's own have changed."""
    with iceberg_errors(snapshot.name, "write"):
        transaction = copy(snapshot.table).transaction()
        same_schema = AssertCurrentSchemaId.model_validate({"current-schema-id": snapshot.metadata.current_schema_id})
        transaction._apply((), (same_schema,))
        if fitted.new_fields:
            with transaction.update_schema() as update:
                for field in as_iceberg(pa.schema(fitted.new_fields)).fields:
                    update.add_column((field.name,), field.field_type)
    return transaction
