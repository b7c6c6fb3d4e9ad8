"""A table's rows at one version. Its format says which files hold them, and the reader of Parquet reads those."""

from abc import abstractmethod
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Generic, Self, TypeVar

import numpy as np
import pyarrow as pa

from dq_ops.backends.arrow import engine_type, portable_type, table_of
from dq_ops.backends.files.listing import File
from dq_ops.backends.files.parquet_file import ParquetFile, open_files
from dq_ops.backends.files.parquet_reader import ParquetReader
from dq_ops.backends.files.parquet_table import ParquetTable
from dq_ops.backends.files.reader import FilePiece
from dq_ops.backends.lake.columns import Columns
from dq_ops.backends.lake.partitions import Partition
from dq_ops.backends.pieced import PiecedSource
from dq_ops.backends.source import Piece, Source
from dq_ops.model.errors import DataError
from dq_ops.sql.bounds import Bounds
from dq_ops.sql.types import Type

Entry = TypeVar("Entry", bound=Hashable)
"""What a format knows a file by."""


class LakeSource(PiecedSource, Generic[Entry]):
    can_skip_rows = True
    files: Sequence[Entry]

    def __init__(self, schema: pa.Schema, columns: Columns, scratch: Path) -> None:
        self.schema = schema
        self.columns = columns
        self.names = schema.names
        self._scratch = scratch

    @abstractmethod
    def within(self, bounds: Bounds) -> Self: ...

    @abstractmethod
    def listed_rows(self, partition: Partition | None) -> int | None:
        """How many rows its files hold, if the metadata says so, and says that all are of this partition."""

    @abstractmethod
    def file_marks(self) -> set[Hashable]:
        """Equal in two versions only if those have the same files, with the same rows deleted."""

    @abstractmethod
    def constants(self, field: pa.Field, files: Sequence[Entry], is_stored: bool) -> pa.Array | None:
        """For each file, the value that the metadata gives all its rows. None to read the column, or take nulls."""

    @abstractmethod
    def _local_files(self) -> list[File]: ...

    @abstractmethod
    def _kept_rows(self, part: ParquetFile, file: Entry) -> pa.BooleanArray | None:
        """For each row in the file, whether it is still in the table. None if all are."""

    @abstractmethod
    def _lacks_a_file(self) -> DataError: ...

    def type_of(self, position: int) -> Type:
        return portable_type(engine_type(self.schema.field(position).type))

    def frozen(self) -> Source:
        """A table's files are never written to again."""
        return self

    def pieces(self) -> Iterator[Piece]:
        return iter(self._pieces)

    def schema_of(self, columns: Sequence[int]) -> pa.Schema:
        """Without the metadata, which holds this table's own ids for its columns."""
        return pa.schema([self.schema.field(position).remove_metadata() for position in columns])

    @cached_property
    def _pieces(self) -> list[Piece]:
        if not self.files:
            return []
        entries = dict(zip(self._opened(), self.files, strict=True))
        alike: dict[bytes, list[ParquetFile]] = {}
        serialized: dict[int, bytes] = {}
        for part in entries:
            if id(part.layout) not in serialized:  # most files share one
                serialized[id(part.layout)] = part.schema.serialize().to_pybytes()
            alike.setdefault(serialized[id(part.layout)], []).append(part)
        return [piece for parts in alike.values() for piece in self._pieces_of(parts, entries)]

    def _pieces_of(self, parts: Sequence[ParquetFile], entries: dict[ParquetFile, Entry]) -> Iterator[Piece]:
        """Of files that have one schema."""
        stored = parts[0].schema
        positions = self.columns.positions(list(self.schema), list(stored))
        by_path = {part.file.local: entries[part] for part in parts}
        kept = {entries[part]: self._kept_rows(part, entries[part]) for part in parts}
        passed: Counter[Entry] = Counter()
        for piece in ParquetReader(ParquetTable(parts, stored, is_uniform=True), self._scratch).pieces():
            runs = []
            for run in piece.read([]).runs:
                file = by_path[run.file.local]
                mask = kept[file]
                runs.append(_Run(file, run.rows, None if mask is None else mask.slice(passed[file], run.rows)))
                passed[file] += run.rows
            yield _TablePiece(self, piece, positions, runs)

    def _opened(self) -> list[ParquetFile]:
        try:
            files = self._local_files()
            if len({file.local for file in files}) < len(files):
                raise DataError(f"{self.dataset}: its log lists a file twice")
            return open_files(files)
        except FileNotFoundError:
            raise self._lacks_a_file() from None
        except OSError as error:
            raise DataError(f"{self.dataset}: a file cannot be read: {error.strerror}") from None


@dataclass(frozen=True)
class _Run:
    """Consecutive rows of one file."""

    file: Hashable
    rows: int
    kept: pa.BooleanArray | None


@dataclass(frozen=True)
class _TablePiece(Piece):
    source: LakeSource[Any]
    piece: FilePiece
    positions: Sequence[int | None]
    """For each of the table's columns, where the files have it."""
    runs: Sequence[_Run]

    def read(self, columns: Sequence[int]) -> pa.Table:
        size = sum(run.rows for run in self.runs)
        files = [run.file for run in self.runs]
        fields = {column: self.source.schema.field(column) for column in columns}
        found = {}
        stored = {}
        for column, field in fields.items():
            position = self.positions[column]
            constants = self.source.constants(field, files, is_stored=position is not None)
            if constants is not None:
                found[column] = self._repeated(constants)
            elif position is None:
                found[column] = pa.nulls(size, field.type)
            else:
                stored[column] = position
        table = self.piece.read(list(stored.values())).table
        for column, values in zip(stored, table.columns, strict=True):
            found[column] = self.source.columns.as_column(values, fields[column])

        rows = table_of([found[column] for column in columns], size)
        if all(run.kept is None for run in self.runs):
            return rows
        kept = pa.concat_arrays([pa.repeat(True, run.rows) if run.kept is None else run.kept for run in self.runs])
        return rows.filter(kept) if columns else table_of([], kept.true_count)

    def _repeated(self, by_run: pa.Array) -> pa.Array:
        run_of_row = np.repeat(np.arange(len(self.runs), dtype=np.int32), [run.rows for run in self.runs])
        if by_run.type not in (pa.string(), pa.large_string(), pa.string_view()):
            return by_run.take(run_of_row)
        encoded = by_run.dictionary_encode()
        return pa.DictionaryArray.from_arrays(encoded.indices.take(run_of_row), encoded.dictionary, safe=False)
