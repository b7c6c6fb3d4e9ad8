"""One snapshot of a table, as its manifests describe it. A manifest is read only when its files may be wanted."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
import pyarrow as pa
from pyiceberg.io.pyarrow import _read_deletes
from pyiceberg.manifest import DataFile, DataFileContent, ManifestContent, ManifestEntry, ManifestFile
from pyiceberg.table import Table
from pyiceberg.table.delete_file_index import DeleteFileIndex
from pyiceberg.transforms import IdentityTransform

from dq_ops.backends.files.listing import MOST_DOWNLOADS
from dq_ops.backends.iceberg.catalog import local_path
from dq_ops.backends.iceberg.columns import ColumnsById, as_arrow
from dq_ops.backends.iceberg.errors import iceberg_errors
from dq_ops.backends.iceberg.skipping import Filter
from dq_ops.backends.threads import requested
from dq_ops.model.errors import DataError
from dq_ops.sql.bounds import EVERY_ROW, Bounds

DELETE_FILES_KEPT = 16


@dataclass(frozen=True, eq=False)
class Entry:
    """A data file, with the delete files that apply to it."""

    file: DataFile
    manifest: str
    sequence: int
    deletes: frozenset[DataFile]

    @property
    def has_equality_deletes(self) -> bool:
        return any(file.content == DataFileContent.EQUALITY_DELETES for file in self.deletes)

    @property
    def name(self) -> str:
        """Without its folders, whose names are values of the partition columns."""
        return self.file.file_path.rpartition("/")[2]


class Snapshot:
    def __init__(self, name: str, table: Table) -> None:
        self.name = name
        self.table = table
        self.metadata = table.metadata
        self.io = table.io
        self.current = table.current_snapshot()
        self.version = None if self.current is None else str(self.current.snapshot_id)
        with iceberg_errors(name, "read"):
            self.schema = as_arrow(self.metadata.schema())
            self.columns = ColumnsById(name, self.metadata)
        self._specs = self.metadata.specs()
        self._entries: dict[str, list[Entry]] = {}
        self._deleted_positions = lru_cache(DELETE_FILES_KEPT)(lambda file: _read_deletes(self.io, file))

    def _manifests(self, content: ManifestContent) -> list[ManifestFile]:
        return [manifest for manifest in self._all_manifests if manifest.content == content]

    @cached_property
    def _all_manifests(self) -> list[ManifestFile]:
        with iceberg_errors(self.name, "read"):
            return [] if self.current is None else self.current.manifests(self.io)

    def files_within(self, bounds: Bounds) -> list[Entry]:
        """The oldest first, so that a table's rows always come in one order."""
        with iceberg_errors(self.name, "read"):
            wanted = Filter(bounds, self.metadata.schema(), self._specs)
            manifests = list(filter(wanted.takes_manifest, self._manifests(ManifestContent.DATA)))
            unread = [manifest for manifest in manifests if manifest.manifest_path not in self._entries]
            for manifest, listed in zip(unread, self._fetch(unread), strict=True):
                self._entries[manifest.manifest_path] = [self._entry(manifest, each) for each in listed]
            entries = [entry for manifest in manifests for entry in self._entries[manifest.manifest_path]]
            found = [entry for entry in entries if wanted.takes_file(entry.file)]
        return sorted(found, key=lambda entry: (entry.sequence, entry.file.file_path))

    def _fetch(self, manifests: Sequence[ManifestFile]) -> list[list[ManifestEntry]]:
        return requested(lambda manifest: manifest.fetch_manifest_entry(self.io), manifests, self.downloads_at_once)

    @property
    def downloads_at_once(self) -> int:
        return 1 if local_path(self.metadata.location, self.io) else MOST_DOWNLOADS

    def _entry(self, manifest: ManifestFile, listed: ManifestEntry) -> Entry:
        file = listed.data_file
        sequence = listed.sequence_number or 0
        deletes = self._position_deletes.for_data_file(sequence, file, file.partition)
        for other in self._equality_deletes:
            is_global = self._specs[other.data_file.spec_id].is_unpartitioned()
            is_beside = (other.data_file.spec_id, other.data_file.partition) == (file.spec_id, file.partition)
            if sequence < (other.sequence_number or 0) and (is_global or is_beside):
                deletes.add(other.data_file)
                break  # one is enough to refuse the file
        return Entry(file, manifest.manifest_path, sequence, frozenset(deletes))

    @cached_property
    def _deletes(self) -> list[ManifestEntry]:
        return [entry for listed in self._fetch(self._manifests(ManifestContent.DELETES)) for entry in listed]

    @cached_property
    def _position_deletes(self) -> DeleteFileIndex:
        """Deletion vectors too."""
        index = DeleteFileIndex()
        for entry in self._deletes:
            if entry.data_file.content == DataFileContent.POSITION_DELETES:
                index.add_delete_file(entry, entry.data_file.partition)
        return index

    @cached_property
    def _equality_deletes(self) -> list[ManifestEntry]:
        return [entry for entry in self._deletes if entry.data_file.content == DataFileContent.EQUALITY_DELETES]

    def rows_outside(self, files: Sequence[Entry]) -> int | None:
        """How many rows the other files hold. None if only those files themselves can say."""
        manifests = self._manifests(ManifestContent.DATA)
        counts = [count for each in manifests for count in (each.added_rows_count, each.existing_rows_count)]
        if None not in counts and not self._manifests(ManifestContent.DELETES):
            return sum(filter(None, counts)) - sum(entry.file.record_count for entry in files)
        total = 0
        for entry in set(self.files_within(EVERY_ROW)).difference(files):
            if entry.has_equality_deletes:
                return None
            kept = self.kept_rows(entry)
            total += entry.file.record_count if kept is None else kept.true_count
        return total

    def kept_rows(self, entry: Entry) -> pa.BooleanArray | None:
        if not entry.deletes:
            return None
        if entry.has_equality_deletes:
            raise DataError(
                f"{self.name} has equality delete files, which dq-ops cannot apply; "
                "compact the table, as with Spark's rewrite_data_files, or read it with Spark and pass the frame"
            )
        kept = np.ones(entry.file.record_count, bool)
        with iceberg_errors(self.name, "read the delete files of"):
            for file in entry.deletes:
                positions = self._deleted_positions(file).get(entry.file.file_path)
                if positions is not None:
                    kept[positions.to_numpy()] = False
        return pa.array(kept)

    def partition_value(self, entry: Entry, column_id: int) -> Any:
        """What the column holds in every row of the file. None if the file is not partitioned by it."""
        for position, field in enumerate(self._specs[entry.file.spec_id].fields):
            if field.source_id == column_id and isinstance(field.transform, IdentityTransform):
                return entry.file.partition[position]
        return None
