"""A table's rows at one snapshot. pyiceberg's own reader works ahead without bound, so ours reads the files."""

import os
import uuid
from collections.abc import Hashable, Sequence
from copy import copy
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import pyarrow as pa
from pyiceberg.io import InputFile
from pyiceberg.manifest import FileFormat

from dq_ops.backends.files.listing import File
from dq_ops.backends.files.mirror import BLOCK, SMALL, Mirror
from dq_ops.backends.files.parquet_file import ParquetFile
from dq_ops.backends.iceberg.catalog import Address, local_path
from dq_ops.backends.iceberg.columns import id_of
from dq_ops.backends.iceberg.errors import iceberg_errors, lacks_a_file
from dq_ops.backends.iceberg.skipping import as_stored
from dq_ops.backends.iceberg.snapshot import Entry, Snapshot
from dq_ops.backends.lake.partitions import Partition
from dq_ops.backends.lake.source import LakeSource
from dq_ops.backends.session import Session
from dq_ops.backends.threads import requested
from dq_ops.model.errors import DataError, DataNotFoundError
from dq_ops.sql.bounds import EVERY_ROW, Bounds, all_of
from dq_ops.storage.places import place_of


class IcebergSource(LakeSource[Entry]):
    def __init__(self, snapshot: Snapshot, scratch: Path, bounds: Bounds = EVERY_ROW) -> None:
        super().__init__(snapshot.schema, snapshot.columns, scratch)
        self.snapshot = snapshot
        self.dataset = snapshot.name
        self.version = snapshot.version
        self._bounds = bounds
        self._only: Entry | None = None

    @classmethod
    def open(cls, given: Any, session: Session) -> Self:
        address = Address.of(given, session)
        table = address.load() if isinstance(given, str) else copy(given)
        if table is None:
            raise DataNotFoundError(f"{address.name}: the catalog has no such table")
        return cls(Snapshot(address.name, table), session.scratch)

    @cached_property
    def files(self) -> Sequence[Entry]:  # type: ignore[override]
        return [self._only] if self._only else self.snapshot.files_within(self._bounds)

    def places(self) -> frozenset[str]:
        return frozenset([place_of(self.snapshot.metadata.location)])

    def within(self, bounds: Bounds) -> Self:
        if self._only:
            return self
        return type(self)(self.snapshot, self._scratch, all_of([self._bounds, bounds]))

    @cached_property
    def skipped_rows(self) -> int | None:  # type: ignore[override]
        return 0 if self._bounds == EVERY_ROW else self.snapshot.rows_outside(self.files)

    def of_file(self, entry: Entry) -> Self:
        source = type(self)(self.snapshot, self._scratch)
        source._only = entry
        return source

    def listed_rows(self, partition: Partition | None) -> int | None:
        if any(entry.deletes or not self.is_all_in(entry, partition) for entry in self.files):
            return None
        return sum(entry.file.record_count for entry in self.files)

    def is_all_in(self, entry: Entry, partition: Partition | None) -> bool:
        """As far as the manifest says."""
        if partition is None:
            return True
        value = self.snapshot.partition_value(entry, id_of(self.schema.field(partition.column)))
        return bool(value == as_stored(partition.value.as_py()))

    def file_marks(self) -> set[Hashable]:
        return {(entry.file.file_path, entry.deletes) for entry in self.files}

    def constants(self, field: pa.Field, files: Sequence[Entry], is_stored: bool) -> pa.Array | None:
        """A file that was moved in from Hive lacks its partition's columns."""
        if is_stored:
            return None
        default = self.snapshot.columns.initial_default(field)
        values = [self.snapshot.partition_value(entry, id_of(field)) for entry in files]
        with iceberg_errors(self.snapshot.name, "read"):
            return pa.array([default if value is None else value for value in values], field.type)

    def _kept_rows(self, part: ParquetFile, file: Entry) -> pa.BooleanArray | None:
        if part.stored.metadata.num_rows != file.file.record_count:
            raise DataError(f"{part.file.name} has another number of rows than the table's manifest says")
        return self.snapshot.kept_rows(file)

    def _lacks_a_file(self) -> DataError:
        return lacks_a_file(self.snapshot.name)

    def _local_files(self) -> list[File]:
        return requested(self._local_file, self.files, self.snapshot.downloads_at_once)

    def _local_file(self, entry: Entry) -> File:
        table = self.snapshot.name
        if entry.file.file_format != FileFormat.PARQUET:
            raise DataError(
                f"{table} has {entry.file.file_format.name} data files, and dq-ops reads only Parquet ones; "
                "read it with Spark, and pass the frame"
            )
        name = f"{table}: {entry.name}"
        path = local_path(entry.file.file_path, self.snapshot.io)
        if path:
            return File(name, Path(path), {})
        local = self._scratch / f"{uuid.uuid4().hex}.parquet"
        size = entry.file.file_size_in_bytes
        with iceberg_errors(table, "read"):
            remote = self.snapshot.io.new_input(entry.file.file_path)
            if size > SMALL:
                local.write_bytes(b"PAR1")
                os.truncate(local, size)
                return File(name, local, {}, mirror=_Mirror(remote, table, local, size))
            with remote.open() as stream:
                local.write_bytes(stream.read())
        return File(name, local, {})


class _Mirror(Mirror):
    """Through the table's own FileIO, which has the catalog's credentials. The object never changes."""

    def __init__(self, remote: InputFile, table: str, local: Path, size: int) -> None:
        super().__init__(remote, remote.location, table, local, size, version="")

    def _download(self, requests: list[range]) -> list[bytes]:
        contents = []
        with iceberg_errors(self._name, "read"), self._store.open() as stream:
            for blocks in requests:
                start = blocks.start * BLOCK
                wanted = min(blocks.stop * BLOCK, self.size) - start
                stream.seek(start)
                contents.append(stream.read(wanted))
                if len(contents[-1]) != wanted:
                    raise DataError(f"{self._name}: a file is shorter than the table's manifest says")
        return contents
