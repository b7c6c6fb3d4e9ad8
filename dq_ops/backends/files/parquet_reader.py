"""Parquet files as pieces."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa

from dq_ops.backends.files.listing import File
from dq_ops.backends.files.parquet_file import ParquetFile
from dq_ops.backends.files.parquet_table import ParquetTable
from dq_ops.backends.files.reader import Decoded, FilePiece, Reader, Run
from dq_ops.backends.source import ParquetFiles
from dq_ops.model.values import show_all


@dataclass(frozen=True)
class WholeFile(FilePiece):
    table: ParquetTable
    part: ParquetFile

    def read(self, columns: Sequence[int]) -> Decoded:
        table = pa.concat_tables(list(self.table.tables(self.part)) or [self.table.schema.empty_table()])
        return Decoded(table.select(columns), [Run(self.part.file, len(table))])


class ParquetReader(Reader):
    def __init__(self, files: Sequence[File]) -> None:
        self._table = ParquetTable.open(files)
        self.files = files
        self.schema = self._table.schema
        if self._table.widened:
            widened = show_all(sorted(self._table.widened))
            self.notes = [f"the files disagree on the type of {widened}, so the widest is used"]

    def pieces(self) -> Iterator[FilePiece]:
        for part in self._table.parts:
            yield WholeFile(self._table, part)

    def parquet_files(self) -> ParquetFiles | None:
        if not self._table.is_uniform or any(part.interval_columns for part in self._table.parts):
            return None
        return ParquetFiles([file.local for file in self.files], self.schema)


def open_reader(files: Sequence[File], scratch: Path) -> Reader:
    return ParquetReader(files)
