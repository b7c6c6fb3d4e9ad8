"""What CSV files and sheets have in common: a header, cells of text, and a way of writing numbers."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import zip_longest

import pyarrow as pa

from dq_ops.backends.files.header import Header, folded
from dq_ops.backends.files.listing import File
from dq_ops.backends.files.notation import (
    Shapes,
    decimal_mark,
    has_marks,
    hints_for,
    marked_rows,
    sample_rows,
    shapes_of,
)
from dq_ops.backends.files.reader import Decoded, FilePiece, Reader
from dq_ops.backends.files.rows import EMPTY_ROWS, TOTALS
from dq_ops.backends.source import positional
from dq_ops.model.errors import DataError
from dq_ops.model.settings import CsvOptions
from dq_ops.sql.types import TEXT, Type


def require_same_header(file: File, header: Header, first_file: File, first_header: Header) -> None:
    """The message gives positions and no names, since a first row that differs may well be data."""
    first = folded(first_header.cells)
    names = folded(header.cells)
    if names == first:
        return
    problem = f"{file.name} and {first_file.name} disagree on columns"
    if sorted(names) == sorted(first):
        raise DataError(f"{problem}: their order")
    position = next(number for number, (one, other) in enumerate(zip_longest(names, first), 1) if one != other)
    raise DataError(
        f"{problem}: they have {len(names):,} and {len(first):,}, and the first to differ is number {position:,}; "
        "if the files have no header, set csv.header to the columns' names"
    )


@dataclass(frozen=True)
class _WithoutPadding(FilePiece):
    piece: FilePiece
    kept: Sequence[int]

    def read(self, columns: Sequence[int]) -> Decoded:
        return self.piece.read([self.kept[position] for position in columns])


class TextReader(Reader):
    """A subclass defines `pieces_of_cells`, and calls `survey` once that works."""

    has_lines = True
    all_text = True
    parses_whole_rows = True

    @abstractmethod
    def pieces_of_cells(self, small: bool = False) -> Iterator[FilePiece]:
        """With a column for each cell of the header. Small ones are for a look at the first rows."""

    def survey(self, first_file: File, header: Header, delimiter: str | None, options: CsvOptions) -> None:
        self.header = header
        self.thousands = options.thousands
        self._options = options
        self._kept: Sequence[int] = range(len(header.cells))
        self._sample = self._first_rows(self._tables(self._kept, small=True))
        notes = self._leave_out_padding(header)
        self.schema = pa.schema([(header.cells[position], pa.string()) for position in self._kept])

        self._shapes: Sequence[Shapes] = ()
        self.decimal = options.decimal or "."
        if delimiter and options.decimal is None and options.thousands != ",":
            self._guess_decimal(first_file, delimiter)
        if self.decimal == ",":
            notes.append("numbers are read with a decimal comma")
        self.notes = notes

    def _tables(self, columns: Sequence[int], small: bool = False) -> Iterator[pa.Table]:
        for piece in self.pieces_of_cells(small):
            yield piece.read(columns).table.rename_columns(positional(len(columns)))

    def _first_rows(self, tables: Iterator[pa.Table]) -> pa.Table:
        wanted = sample_rows(len(self._kept))
        found = []
        for table in tables:
            found.append(table.slice(0, wanted))
            wanted -= len(table)
            if wanted <= 0:
                break
        return pa.concat_tables(found)

    def _leave_out_padding(self, header: Header) -> list[str]:
        """Spreadsheets save columns that have neither a name nor a value."""
        unnamed = [position for position, name in enumerate(header.cells) if not name.strip()]
        if len(unnamed) in (0, len(header.cells)) or _has_a_value(self._sample.select(unnamed)):
            return []
        if any(map(_has_a_value, self._tables(unnamed))):
            return []
        self._kept = [position for position, name in enumerate(header.cells) if name.strip()]
        self._sample = self._first_rows(self._tables(self._kept, small=True))
        return [f"empty columns with no name left out: {len(unnamed):,}"]

    def _guess_decimal(self, first_file: File, delimiter: str) -> None:
        semicolons = delimiter == ";"
        self._shapes = shapes_of(self._sample)
        if semicolons and not has_marks(self._shapes):  # a late 1.250 must not be read as 1.25 for want of looking
            late = shapes_of(self._first_rows(map(marked_rows, self._tables(self._kept))))
            self._shapes = [first + more for first, more in zip(self._shapes, late, strict=True)]
        self.decimal = decimal_mark(first_file.name, self._shapes, semicolons)

    @property
    def hints(self) -> Mapping[str, str]:  # type: ignore[override]
        self._shapes = self._shapes or shapes_of(self._sample)
        noted = {note for file in self.files for note in file.notes}
        doubts = sorted(noted & {EMPTY_ROWS, TOTALS})
        hints = {}
        for name, column in zip(self.schema.names, self._shapes, strict=True):
            found = [*hints_for(column, self.decimal, self._options), *doubts]
            if found:
                hints[name] = "; ".join(found)
        return hints

    def pieces(self) -> Iterator[FilePiece]:
        for piece in self.pieces_of_cells():
            yield _WithoutPadding(piece, self._kept)

    def type_of(self, position: int) -> Type:
        return TEXT

    def first_values(self, position: int) -> pa.ChunkedArray:
        return self._sample.column(position)


def _has_a_value(table: pa.Table) -> bool:
    return any(column.null_count < len(column) for column in table.columns)
