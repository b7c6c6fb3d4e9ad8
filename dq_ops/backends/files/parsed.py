"""Rows that were parsed when their files were opened, and are kept as columns."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import mkdtemp

import pyarrow as pa

from dq_ops.backends.arrow import in_one_array
from dq_ops.backends.files.listing import File
from dq_ops.backends.files.reader import Decoded, FilePiece, Reader, Run
from dq_ops.backends.files.widening import widened
from dq_ops.backends.local.shelf import Shelf, Shelved

USUAL_ROWS = 100_000
USUAL_BYTES = 24 * 2**20


@dataclass(frozen=True)
class _Kept:
    runs: Sequence[Run]
    columns: dict[str, Shelved]
    """Those that have a value."""


class ParsedRows:
    """Gathers tables into pieces, which go to the temporary folder once they are many."""

    def __init__(self, scratch: Path) -> None:
        self._shelf = Shelf(Path(mkdtemp(dir=scratch)))
        self._kept: list[_Kept] = []
        self._waiting: list[pa.Table] = []
        self._runs: list[Run] = []
        self._rows = 0
        self._size = 0

    def add(self, run: Run, table: pa.Table) -> None:
        if not run.rows:
            return
        if self._waiting and table.schema != self._waiting[0].schema:
            self._keep()
        self._waiting.append(table)
        self._runs.append(run)
        self._rows += run.rows
        self._size += table.get_total_buffer_size()
        if self._rows >= USUAL_ROWS or self._size >= USUAL_BYTES:
            self._keep()

    def pieces(self, schema: pa.Schema) -> list[FilePiece]:
        """The schema may have more fields and wider types than a table had."""
        if self._waiting:
            self._keep()
        return [_ParsedPiece(kept, schema) for kept in self._kept]

    def _keep(self) -> None:
        table = pa.concat_tables(self._waiting)
        columns = {}
        for name, values in zip(table.column_names, table.columns, strict=True):
            if values.null_count < len(values):
                columns[name] = self._shelf.put(in_one_array(values))
        self._kept.append(_Kept(self._runs, columns))
        self._waiting = []
        self._runs = []
        self._rows = self._size = 0


@dataclass(frozen=True)
class _ParsedPiece(FilePiece):
    kept: _Kept
    schema: pa.Schema

    def read(self, columns: Sequence[int]) -> Decoded:
        fields = [self.schema.field(position) for position in columns]
        return Decoded(pa.table({field.name: self._values(field) for field in fields}), self.kept.runs)

    def _values(self, field: pa.Field) -> pa.Array:
        if field.name in self.kept.columns:
            return widened(self.kept.columns[field.name](), field.type)
        return pa.nulls(sum(run.rows for run in self.kept.runs), field.type)


class ParsedReader(Reader):
    def __init__(self, files: Sequence[File], schema: pa.Schema, rows: ParsedRows) -> None:
        self.files = files
        self.schema = schema
        self._pieces = rows.pieces(schema)

    def pieces(self) -> Iterator[FilePiece]:
        return iter(self._pieces)

    def frozen(self) -> Reader:
        return self
