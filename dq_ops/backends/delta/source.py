"""A table's rows at one version. deltalake says which files hold them, and the reader of Parquet reads those."""

import uuid
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self
from urllib.parse import unquote

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dq_ops.backends.arrow import converted, engine_type, portable_type, table_of
from dq_ops.backends.delta.location import Location, is_table_object
from dq_ops.backends.delta.snapshot import Snapshot
from dq_ops.backends.files.listing import MOST_DOWNLOADS, File
from dq_ops.backends.files.mirror import Mirror
from dq_ops.backends.files.parquet_file import ParquetFile, open_files
from dq_ops.backends.files.parquet_reader import ParquetReader
from dq_ops.backends.files.parquet_table import ParquetTable
from dq_ops.backends.files.reader import FilePiece
from dq_ops.backends.source import Piece, Source
from dq_ops.backends.threads import in_order
from dq_ops.model.errors import DataError, DataNotFoundError
from dq_ops.sql.bounds import Bounds
from dq_ops.sql.types import TEXT, Type
from dq_ops.storage.stores import is_local, storage_errors


class DeltaSource(Source):
    can_skip_rows = True

    def __init__(self, snapshot: Snapshot, files: Sequence[int], scratch: Path) -> None:
        self.snapshot = snapshot
        self.files = files
        self._scratch = scratch
        self.names = snapshot.schema.names
        self.dataset = snapshot.location.name
        self.version = str(snapshot.version)

    @classmethod
    def open(cls, given: Any, location: Location, scratch: Path) -> Self:
        snapshot = Snapshot(location, given) if is_table_object(given) else Snapshot.latest(location)
        if snapshot is None:
            location.refuse_other_table()
            raise DataNotFoundError(f"{location.name}: no Delta table has been committed there")
        return cls(snapshot, snapshot.files, scratch)

    def type_of(self, position: int) -> Type:
        return portable_type(engine_type(self.snapshot.schema.field(position).type))

    def places(self) -> frozenset[str]:
        return frozenset([self.snapshot.location.place])

    def example(self, name: str) -> str:
        if not self.files or name not in self.names or self.type_of(self.names.index(name)) != TEXT:
            return ""
        return str(self.snapshot.extents(self.names.index(name))[self.files[0]].low or "")

    def within(self, bounds: Bounds) -> "DeltaSource":
        kept = self.snapshot.files_within(bounds, self.files)
        source = DeltaSource(self.snapshot, kept, self._scratch)
        source.skipped_rows = self.snapshot.row_count(list(set(self.files) - set(kept)))
        return source

    def frozen(self) -> Source:
        """A table's files are never written to again."""
        return self

    def pieces(self) -> Iterator[Piece]:
        return iter(self._pieces)

    def read(self) -> pa.RecordBatchReader:
        return self.batches()

    def batches(self, columns: Sequence[int] | None = None, where: pc.Expression | None = None) -> pa.RecordBatchReader:
        if where is not None:
            return super().batches(columns, where)
        positions = range(len(self.names)) if columns is None else columns
        # Without the metadata, which holds the column mapping of this table.
        fields = [self.snapshot.schema.field(position).remove_metadata() for position in positions]
        schema = pa.schema(fields)

        def read(piece: Piece) -> pa.Table:
            table = piece.read(positions)
            return pa.table(list(map(converted, table.columns, schema.types)), schema=schema) if fields else table

        def each_batch() -> Iterator[pa.RecordBatch]:
            for table in in_order(read, self.pieces()):
                yield from table.to_batches()

        return pa.RecordBatchReader.from_batches(schema, each_batch())

    @cached_property
    def _pieces(self) -> list[Piece]:
        if not self.files:
            return []
        numbers = dict(zip(self._opened(), self.files, strict=True))
        alike: dict[bytes, list[ParquetFile]] = {}
        serialized: dict[int, bytes] = {}
        for part in numbers:
            if id(part.layout) not in serialized:  # most files share one
                serialized[id(part.layout)] = part.schema.serialize().to_pybytes()
            alike.setdefault(serialized[id(part.layout)], []).append(part)
        return [piece for parts in alike.values() for piece in self._pieces_of(parts, numbers)]

    def _pieces_of(self, parts: Sequence[ParquetFile], numbers: dict[ParquetFile, int]) -> Iterator[Piece]:
        """Of files that have one schema."""
        snapshot = self.snapshot
        stored = parts[0].schema
        positions = snapshot.mapping.positions(list(snapshot.schema), list(stored))
        by_path = {part.file.local: numbers[part] for part in parts}
        kept = {numbers[part]: self._kept_rows(part, numbers[part]) for part in parts}
        passed: Counter[int] = Counter()
        for piece in ParquetReader(ParquetTable(parts, stored, is_uniform=True), self._scratch).pieces():
            runs = []
            for run in piece.read([]).runs:
                file = by_path[run.file.local]
                mask = kept[file]
                runs.append(_Run(file, run.rows, None if mask is None else mask.slice(passed[file], run.rows)))
                passed[file] += run.rows
            yield _TablePiece(snapshot, piece, positions, runs)

    def _kept_rows(self, part: ParquetFile, file: int) -> pa.BooleanArray | None:
        rows = part.stored.metadata.num_rows
        if self.snapshot.stored_rows[file] not in (None, rows):
            raise DataError(f"{part.file.name} has another number of rows than the table's log says")
        return self.snapshot.kept_rows(file, rows)

    def _opened(self) -> list[ParquetFile]:
        store = self.snapshot.location.store
        try:
            with ThreadPoolExecutor(MOST_DOWNLOADS) as pool:
                each = pool.map if store.async_impl else map
                files = list(each(self._local_file, self.files))
            if len({file.local for file in files}) < len(files):
                raise DataError(f"{self.dataset}: its log lists a file twice")
            return open_files(files)
        except FileNotFoundError:
            raise DataError(
                f"{self.dataset} lacks a file that its log lists for version {self.version}; "
                "if VACUUM removed it, read a later version"
            ) from None
        except OSError as error:
            raise DataError(f"{self.dataset}: a file cannot be read: {error.strerror}") from None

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


@dataclass(frozen=True)
class _Run:
    """Consecutive rows of one file."""

    file: int
    rows: int
    kept: pa.BooleanArray | None


@dataclass(frozen=True)
class _TablePiece(Piece):
    snapshot: Snapshot
    piece: FilePiece
    positions: Sequence[int | None]
    """For each of the table's columns, where the files have it."""
    runs: Sequence[_Run]

    def read(self, columns: Sequence[int]) -> pa.Table:
        size = sum(run.rows for run in self.runs)
        fields = {column: self.snapshot.schema.field(column) for column in columns}
        found = {}
        stored = {}
        for column, field in fields.items():
            position = self.positions[column]
            if field.name in self.snapshot.partition_columns:
                found[column] = self._partition_column(field)
            elif position is None:
                found[column] = pa.nulls(size, field.type)
            else:
                stored[column] = position
        table = self.piece.read(list(stored.values())).table
        for column, values in zip(stored, table.columns, strict=True):
            found[column] = self.snapshot.mapping.as_column(values, fields[column])

        rows = table_of([found[column] for column in columns], size)
        if all(run.kept is None for run in self.runs):
            return rows
        kept = pa.concat_arrays([pa.repeat(True, run.rows) if run.kept is None else run.kept for run in self.runs])
        return rows.filter(kept) if columns else table_of([], kept.true_count)

    def _partition_column(self, field: pa.Field) -> pa.Array:
        by_run = self.snapshot.partition_values(field.name).take([run.file for run in self.runs]).cast(field.type)
        lengths = [run.rows for run in self.runs]
        if portable_type(field.type) != TEXT:
            return by_run.take(np.repeat(np.arange(len(lengths), dtype=np.int32), lengths))
        encoded = by_run.dictionary_encode()
        places = encoded.indices.take(np.repeat(np.arange(len(lengths), dtype=np.int32), lengths))
        return pa.DictionaryArray.from_arrays(places, encoded.dictionary, safe=False)
