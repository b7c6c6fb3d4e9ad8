"""Data files, which no reader sees until a commit lists them.

pyiceberg's own writer holds all the rows of a partitioned table, and turns a missing list of structs into an empty one.
"""

import uuid
from collections.abc import Iterable, Iterator
from contextlib import suppress

import pyarrow as pa
from pyiceberg.io import FileIO
from pyiceberg.io.pyarrow import ParquetFormatWriter, _determine_partitions
from pyiceberg.manifest import DataFile, DataFileContent, FileFormat
from pyiceberg.partitioning import PartitionKey
from pyiceberg.schema import Schema, sanitize_column_names
from pyiceberg.table import TableProperties
from pyiceberg.table.locations import load_location_provider
from pyiceberg.table.metadata import TableMetadata
from pyiceberg.typedef import Record
from pyiceberg.utils.properties import property_as_int

from dq_ops.backends.iceberg.columns import as_arrow
from dq_ops.backends.iceberg.errors import iceberg_errors
from dq_ops.model.errors import DataError

BYTES_AT_ONCE = 32 * 2**20
MOST_OPEN_FILES = 64


class Drafts:
    """The files that a load has written, and that no commit can have listed."""

    def __init__(self) -> None:
        self.paths: dict[str, FileIO] = {}

    def remove(self) -> None:
        for path, io in self.paths.items():
            with suppress(Exception):  # what stays is an orphan, which harms no reader
                io.delete(path)
        self.paths = {}


class Writer:
    """For the table as it will be after the commit, with its new columns."""

    def __init__(self, name: str, metadata: TableMetadata, io: FileIO, drafts: Drafts) -> None:
        self.name = name
        self.metadata = metadata
        self.io = io
        self.drafts = drafts
        self.schema = as_arrow(metadata.schema())
        self.file_schema = _with_plain_names(metadata.schema())
        self.locations = load_location_provider(metadata.location, metadata.properties)

    def write(self, batches: Iterable[pa.RecordBatch]) -> list[DataFile]:
        """Columns go by name, and those that are absent are left empty."""
        written = []
        files: dict[Record, _OpenFile] = {}
        for rows in _gathered(map(self._with_every_column, batches)):
            with iceberg_errors(self.name, "write"):
                for key, part in self._by_partition(rows):
                    partition = Record() if key is None else key.partition
                    file = files.pop(partition, None) or _OpenFile(self, key)
                    file.write(part)
                    if file.is_full or len(files) >= MOST_OPEN_FILES:
                        written.append(file.close())
                    else:
                        files[partition] = file
        with iceberg_errors(self.name, "write"):
            return written + [file.close() for file in files.values()]

    def _with_every_column(self, batch: pa.RecordBatch) -> pa.RecordBatch:
        given = dict(zip(batch.schema.names, batch.columns, strict=True))
        columns = []
        for field in self.schema:
            if field.name in given:
                columns.append(given[field.name])
            elif field.nullable or not len(batch):
                columns.append(pa.nulls(len(batch), field.type))
            else:
                raise DataError(f"{self.name} requires a value in {field.name!r}, which the rows with new keys lack")
        return pa.RecordBatch.from_arrays(columns, schema=self.schema)

    def _by_partition(self, rows: pa.Table) -> Iterator[tuple[PartitionKey | None, pa.Table]]:
        spec = self.metadata.spec()
        if not spec.fields:
            yield None, rows
            return
        placed = 0
        for partition in _determine_partitions(spec, self.metadata.schema(), rows):
            placed += len(partition.arrow_table_partition)
            if len(partition.arrow_table_partition):
                yield partition.partition_key, partition.arrow_table_partition
        if placed != len(rows):
            raise DataError(
                f"{self.name}: pyiceberg finds no single partition for some rows, as for a NaN; "
                "add a rule that sets such rows aside"
            )


class _OpenFile:
    def __init__(self, writer: Writer, key: PartitionKey | None) -> None:
        self._writer = writer
        self._key = key
        self._size = 0
        path = writer.locations.new_data_location(f"{uuid.uuid4()}.parquet", key)
        writer.drafts.paths[path] = writer.io
        self._output = writer.io.new_output(path)
        self._parquet = ParquetFormatWriter(self._output, writer.file_schema, writer.metadata.properties)

    def write(self, rows: pa.Table) -> None:
        self._parquet.write(pa.Table.from_arrays(rows.columns, schema=as_arrow(self._writer.file_schema)))
        self._size += rows.nbytes

    @property
    def is_full(self) -> bool:
        """By its size in memory, as pyiceberg has it."""
        wanted = property_as_int(self._writer.metadata.properties, TableProperties.WRITE_TARGET_FILE_SIZE_BYTES)
        return self._size >= (wanted or TableProperties.WRITE_TARGET_FILE_SIZE_BYTES_DEFAULT)

    def close(self) -> DataFile:
        statistics = self._parquet.close()
        file = DataFile.from_args(
            content=DataFileContent.DATA,
            file_path=self._output.location,
            file_format=FileFormat.PARQUET,
            partition=Record() if self._key is None else self._key.partition,
            file_size_in_bytes=len(self._output),
            **statistics.to_serialized_dict(),
        )
        file.spec_id = self._writer.metadata.default_spec_id
        return file


def _with_plain_names(schema: Schema) -> Schema:
    """As other writers name the columns in a file. Readers go by the ids."""
    names = [field.name for field in sanitize_column_names(schema).fields]
    return Schema(*(field.model_copy(update={"name": name}) for field, name in zip(schema.fields, names, strict=True)))


def _gathered(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.Table]:
    """Enough for a row group at a time."""
    waiting = []
    size = 0
    for batch in filter(len, batches):
        waiting.append(batch)
        size += batch.nbytes
        if size >= BYTES_AT_ONCE:
            yield pa.Table.from_batches(waiting)
            waiting = []
            size = 0
    if waiting:
        yield pa.Table.from_batches(waiting)
