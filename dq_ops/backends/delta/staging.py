"""Rows that are known to fit a table, kept on this machine until their commit."""

import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import pyarrow as pa
import pyarrow.compute as pc
from deltalake import Schema

from dq_ops.backends.arrow import WALL_CLOCK, leaves, portable_type
from dq_ops.backends.delta.snapshot import Snapshot
from dq_ops.backends.lake.rows import FittedRows
from dq_ops.backends.lake.types import storable
from dq_ops.backends.source import Source
from dq_ops.backends.target import Load
from dq_ops.model.errors import DataError, OutageError
from dq_ops.sql.types import TEXT

GENERATED = b"delta.generationExpression"


@dataclass(frozen=True)
class Staged:
    fitted: FittedRows
    path: Path
    count: int

    @classmethod
    def of(cls, target: str, rows: Source, load: Load, snapshot: Snapshot | None, scratch: Path) -> Self:
        schema = None if snapshot is None else _without_generated(snapshot.schema, rows.names)
        fitted = FittedRows.of(target, rows, load, schema, storable)
        _refuse_new_fields(target, fitted, snapshot)
        path = scratch / f"{uuid.uuid4().hex}.arrows"
        count = 0
        options = pa.ipc.IpcWriteOptions(compression="lz4")
        try:
            with path.open("wb") as file, pa.ipc.new_stream(file, fitted.schema, options=options) as writer:
                for batch in fitted.batches():
                    _refuse_empty_text(target, batch, snapshot.partition_columns if snapshot else ())
                    writer.write_batch(batch)
                    count += len(batch)
        except OSError as error:
            raise OutageError(f"the rows for {target} cannot be kept in {scratch}: {error.strerror}") from None
        return cls(fitted, path, count)

    @contextmanager
    def read(self) -> Iterator[pa.RecordBatchReader]:
        with pa.OSFile(str(self.path)) as file, pa.ipc.open_stream(file) as reader:
            yield reader


def is_generated(field: pa.Field) -> bool:
    return GENERATED in (field.metadata or {})


def _without_generated(schema: pa.Schema, given: Sequence[str]) -> pa.Schema:
    """deltalake works out those that the rows lack."""
    names = set(map(str.casefold, given))
    return pa.schema([field for field in schema if not is_generated(field) or field.name.casefold() in names])


def _refuse_new_fields(target: str, fitted: FittedRows, snapshot: Snapshot | None) -> None:
    """Those that deltalake would refuse only at the commit, when the bad rows have appeared."""
    for field in fitted.new_fields:
        try:
            Schema.from_arrow(pa.schema([field]))
        except Exception:  # it raises nothing narrower
            raise DataError(f"{target} cannot hold {field.name!r}, which is {field.type}; convert or drop it") from None
        if snapshot is None:
            continue
        advice = "add the column to the table with Spark first"
        if snapshot.mapping.is_on:
            raise DataError(f"{target} has column mapping, under which deltalake cannot add {field.name!r}; {advice}")
        needs_feature = WALL_CLOCK in leaves(field.type) and "timestampNtz" not in snapshot.features
        if needs_feature and fitted.load.mode == "upsert":
            raise DataError(
                f"{target} has no timestamps without a zone yet, and an upsert cannot add the first, {field.name!r}; "
                f"declare it as a timestamp under the suite's `columns`, or {advice}"
            )


def _refuse_empty_text(target: str, batch: pa.RecordBatch, partition_columns: Sequence[str]) -> None:
    for name in set(partition_columns).intersection(batch.schema.names):
        values = batch.column(name)
        if portable_type(values.type) == TEXT and pc.equal(values, "").true_count:
            raise DataError(
                f"{target} is partitioned by {name!r}, where Delta would turn empty text into a missing value; "
                "add a rule that sets such rows aside"
            )
