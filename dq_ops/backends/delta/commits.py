"""The commit of a load. It follows just the version that it was planned on, or else fails with a ConflictError."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime
from typing import Any

import pyarrow as pa
from deltalake import CommitProperties, Transaction, write_deltalake

from dq_ops.backends.delta.constraints import naming_constraints
from dq_ops.backends.delta.errors import delta_errors
from dq_ops.backends.delta.location import Location
from dq_ops.backends.delta.snapshot import Snapshot
from dq_ops.backends.delta.staging import Staged, is_generated
from dq_ops.backends.lake.partitions import Partition
from dq_ops.backends.lake.target import ConflictError
from dq_ops.backends.target import Load
from dq_ops.model.errors import DqError
from dq_ops.model.report import Written

# As often as Spark does. Each commit since the last checkpoint makes the table slower to open.
NEW_TABLE = {"delta.checkpointInterval": "10"}


@dataclass(frozen=True)
class Commit:
    location: Location
    load: Load
    rows: Staged
    receipts: Sequence[Transaction] = ()

    @property
    def _properties(self) -> CommitProperties:
        """deltalake's own retries would not look for a receipt again, nor at who else wrote the partition."""
        return CommitProperties(dict(self.load.provenance), 0, list(self.receipts) or None)

    def create(self, partition_by: str | None) -> Written:
        self.location.refuse_other_contents()
        self.location.begin_log()
        options = self.location.options()
        try:
            with self.rows.read() as rows, delta_errors(self.location.name, "write"):
                write_deltalake(
                    self.location.uri,
                    rows,
                    mode="error",
                    partition_by=partition_by,
                    configuration=NEW_TABLE,
                    storage_options=options or None,
                    commit_properties=self._properties,
                )
        except DqError:
            if Snapshot.latest(self.location) is None:
                raise
            raise ConflictError(f"another run created {self.location.name} meanwhile; run this one again") from None
        self.location.end_creation()
        return Written(added=self.rows.count, version="0")

    def append(self, snapshot: Snapshot) -> Written:
        return self._write(snapshot, mode="append")

    def replace(self, snapshot: Snapshot, partition: Partition | None, removed: int) -> Written:
        predicate = None if partition is None else f"{_quoted(partition.column)} = {_literal(partition.value)}"
        written = self._write(snapshot, mode="overwrite", predicate=predicate)
        return written.model_copy(update={"removed": removed})

    def _write(self, snapshot: Snapshot, **how: Any) -> Written:
        schema_mode: Any = "merge" if self.rows.fitted.new_fields else None
        with (
            self.rows.read() as rows,
            naming_constraints(snapshot, self.rows),
            delta_errors(self.location.name, "write"),
        ):
            write_deltalake(snapshot.table, rows, schema_mode=schema_mode, commit_properties=self._properties, **how)
        return Written(added=self.rows.count, version=str(snapshot.version + 1))

    def upsert(self, snapshot: Snapshot) -> Written:
        fitted = self.rows.fitted
        same_key = " AND ".join(f"target.{_quoted(name)} = source.{_quoted(name)}" for name in fitted.key)
        # deltalake adds the generated columns to the source, but updates only those that are named.
        generated = [field.name for field in snapshot.schema if is_generated(field)]
        values = {_quoted(name): f"source.{_quoted(name)}" for name in [*fitted.schema.names, *generated]}
        with (
            self.rows.read() as rows,
            naming_constraints(snapshot, self.rows),
            delta_errors(self.location.name, "write"),
        ):
            merge = snapshot.table.merge(
                rows,
                same_key,
                source_alias="source",
                target_alias="target",
                merge_schema=bool(fitted.new_fields),
                commit_properties=self._properties,
            )
            counts = merge.when_matched_update(values).when_not_matched_insert(values).execute()
        return Written(
            added=counts["num_target_rows_inserted"],
            updated=counts["num_target_rows_updated"],
            version=str(snapshot.version + 1),
        )


def _quoted(name: str) -> str:
    return "`" + name.replace("`", "``") + "`"


def _literal(scalar: pa.Scalar) -> str:
    value = scalar.as_py()
    if pa.types.is_decimal(scalar.type):  # a bare number would be read as a double
        return f"CAST('{value:f}' AS DECIMAL({scalar.type.precision}, {scalar.type.scale}))"
    if isinstance(value, datetime | date):
        value = value.isoformat()
    if isinstance(value, str):
        return "'" + value.replace("'", "''") + "'"
    return str(value)
