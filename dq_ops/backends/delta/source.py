"""A table's rows at one version. deltalake says which files hold them, and the reader of Parquet reads those."""

import uuid
from collections.abc import Hashable, Sequence
from pathlib import Path
from typing import Any, Self
from urllib.parse import unquote

import pyarrow as pa

from dq_ops.backends.delta.location import Location, is_table_object
from dq_ops.backends.delta.snapshot import Snapshot
from dq_ops.backends.files.listing import MOST_DOWNLOADS, File
from dq_ops.backends.files.mirror import Mirror
from dq_ops.backends.files.parquet_file import ParquetFile
from dq_ops.backends.lake.partitions import Partition
from dq_ops.backends.lake.source import LakeSource
from dq_ops.backends.threads import requested
from dq_ops.model.errors import DataError, DataNotFoundError
from dq_ops.sql.bounds import Bounds
from dq_ops.sql.types import TEXT
from dq_ops.storage.stores import is_local, storage_errors


class DeltaSource(LakeSource[int]):
    def __init__(self, snapshot: Snapshot, files: Sequence[int], scratch: Path) -> None:
        super().__init__(snapshot.schema, snapshot.mapping, scratch)
        self.snapshot = snapshot
        self.files = files
        self.dataset = snapshot.location.name
        self.version = str(snapshot.version)

    @classmethod
    def open(cls, given: Any, location: Location, scratch: Path) -> Self:
        snapshot = Snapshot(location, given) if is_table_object(given) else Snapshot.latest(location)
        if snapshot is None:
            location.refuse_other_table()
            raise DataNotFoundError(f"{location.name}: no Delta table has been committed there")
        return cls(snapshot, snapshot.files, scratch)

    def places(self) -> frozenset[str]:
        return frozenset([self.snapshot.location.place])

    def example(self, name: str) -> str:
        if not self.files or name not in self.names or self.type_of(self.names.index(name)) != TEXT:
            return ""
        return str(self.snapshot.extents(self.names.index(name))[self.files[0]].low or "")

    def within(self, bounds: Bounds) -> Self:
        kept = self.snapshot.files_within(bounds, self.files)
        source = type(self)(self.snapshot, kept, self._scratch)
        source.skipped_rows = self.snapshot.row_count(list(set(self.files) - set(kept)))
        return source

    def listed_rows(self, partition: Partition | None) -> int | None:
        is_whole_files = partition is None or partition.column in self.snapshot.partition_columns
        return self.snapshot.row_count(self.files) if is_whole_files else None

    def file_marks(self) -> set[Hashable]:
        return {(self.snapshot.paths[file], self.snapshot.deleted_rows[file]) for file in self.files}

    def constants(self, field: pa.Field, files: Sequence[int], is_stored: bool) -> pa.Array | None:
        if field.name not in self.snapshot.partition_columns:
            return None
        return self.snapshot.partition_values(field.name).take(files).cast(field.type)

    def _kept_rows(self, part: ParquetFile, file: int) -> pa.BooleanArray | None:
        rows = part.stored.metadata.num_rows
        if self.snapshot.stored_rows[file] not in (None, rows):
            raise DataError(f"{part.file.name} has another number of rows than the table's log says")
        return self.snapshot.kept_rows(file, rows)

    def _lacks_a_file(self) -> DataError:
        return DataError(
            f"{self.dataset} lacks a file that its log lists for version {self.version}; "
            "if VACUUM removed it, read a later version"
        )

    def _local_files(self) -> list[File]:
        at_once = MOST_DOWNLOADS if self.snapshot.location.store.async_impl else 1
        return requested(self._local_file, self.files, at_once)

    def _local_file(self, file: int) -> File:
        location = self.snapshot.location
        path = location.path_of(self.snapshot.paths[file])
        # Without its folders, whose names are values of the partition columns.
        name = f"{location.name}: {unquote(self.snapshot.paths[file]).rpartition('/')[2]}"
        if is_local(location.store):
            return File(name, Path(path), {})
        local = self._scratch / f"{uuid.uuid4().hex}.parquet"
        with storage_errors(location.name):
            mirror = Mirror.of_parquet(location.store, path, name, local)
            if mirror is None:
                location.store.get_file(path, str(local))
        return File(name, local, {}, mirror=mirror)
