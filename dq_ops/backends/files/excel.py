"""Excel workbooks. A sheet is read as the CSV that holds its stored values."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Self

import numpy as np
import pyarrow as pa

from dq_ops.backends.files import rows
from dq_ops.backends.files.damage import damaged
from dq_ops.backends.files.header import HEAD_ROWS, Header, Row, find_header
from dq_ops.backends.files.lines import Numbers
from dq_ops.backends.files.listing import File
from dq_ops.backends.files.reader import Decoded, FilePiece, Run
from dq_ops.backends.files.sheet_dates import in_declared_formats
from dq_ops.backends.files.text_reader import TextReader, require_same_header
from dq_ops.backends.files.workbook import read_sheet
from dq_ops.backends.source import positional
from dq_ops.model.settings import ColumnType, CsvOptions

PIECE_ROWS = 2**16


def _filled_rows(cells: pa.Table, start: int) -> Iterator[Row]:
    for top in range(start, len(cells), HEAD_ROWS):
        columns = [column.fill_null("").to_pylist() for column in cells.slice(top, HEAD_ROWS).columns]
        for line, texts in enumerate(zip(*columns, strict=True), top + 1):
            row = Row(line, list(texts))
            if not row.is_blank:
                yield row


def _body(
    file: File, cells: pa.Table, above: int, header: Header, options: CsvOptions
) -> tuple[pa.Table, Numbers, rows.Findings]:
    """The rows below some lines, and the numbers of those that are left out."""
    body = cells.slice(above)
    width = len(header.cells)
    suspects = rows.suspects(body.column(0), header)
    blank = rows.blank_among(suspects, body.columns)
    is_empty = np.isin(blank, rows.empty_among(blank, body.columns))
    is_full = ~is_empty
    if width != body.num_columns:  # the suite names the columns
        filled = np.setdiff1d(np.arange(len(body)), blank)
        if len(filled):
            problem = rows.ragged(body.num_columns, width, is_first=True)
            raise damaged(file, above + filled[0] + 1, problem)
        body = pa.table([pa.nulls(len(body), pa.string())] * width, positional(width))
        is_full[:] = False
    if header.line:
        repeats = rows.headers_among(suspects, body.columns, header.cells)
        if len(repeats):
            raise damaged(file, above + repeats[0] + 1, rows.REPEATED_HEADER)
    left_out, findings = rows.sift(blank, is_empty, is_full, width, options)
    kept = rows.without(body, left_out)

    last = rows.last_filled(body)
    if last is not None and rows.has_totals_label(rows.cells_of(body, last)):
        findings.has_totals = True
        if options.skip_footer is None and rows.holds_sums(rows.cells_of(body, last), lambda each: [kept.select(each)]):
            raise damaged(file, above + last + 1, rows.HOLDS_TOTALS)
    return kept, left_out, findings


def _lines_of(above: int, left_out: Numbers, start: int, numbers: Numbers) -> Numbers:
    return above + 1 + rows.among_all(start + numbers, left_out)


@dataclass(frozen=True)
class Sheet(FilePiece):
    file: File
    header: Header
    table: pa.Table
    above: int
    """How many lines are above its rows."""
    left_out: Numbers
    """The blank rows below those lines."""
    start: int = 0
    """Of a part of a sheet: how many rows come before it."""

    @classmethod
    def open(cls, file: File, options: CsvOptions, declared: Mapping[str, ColumnType], scratch: Path) -> Self:
        cells, note = read_sheet(file, options, scratch)
        file = file.with_notes(note)
        if options.skip_footer:
            file = file.with_notes(f"lines left out at the end: {options.skip_footer:,}")
            last = rows.last_filled(cells)
            cells = cells.slice(0, 0 if last is None else max(last + 1 - options.skip_footer, 0))
        skipped = options.skip_rows or 0
        header = find_header(file, list(islice(_filled_rows(cells, skipped), HEAD_ROWS)), options)
        above = max(header.line, skipped)
        table, left_out, findings = _body(file, cells, above, header, options)
        notes = findings.notes(header.line if header.line > skipped + 1 else None)
        table, doubts = in_declared_formats(table, header.cells, declared)
        return cls(file.with_notes(*notes, *doubts), header, table, above, left_out)

    def on_disk(self, scratch: Path) -> Self:
        path = str(self.file.copy_in(scratch).local)
        with pa.ipc.new_file(path, self.table.schema) as writer:
            writer.write_table(self.table)
        with pa.memory_map(path) as content:
            return replace(self, table=pa.ipc.open_file(content).read_all())

    def read(self, columns: Sequence[int]) -> Decoded:
        lines = partial(_lines_of, self.above, self.left_out, self.start)
        return Decoded(self.table.select(columns), [Run(self.file, len(self.table), lines)])


class ExcelReader(TextReader):
    parses_whole_rows = False

    def __init__(
        self, files: Sequence[File], options: CsvOptions, declared: Mapping[str, ColumnType], scratch: Path
    ) -> None:
        first = Sheet.open(files[0], options, declared, scratch)
        self._sheets = [first]
        for file in files[1:]:
            sheet = Sheet.open(file, options, declared, scratch)
            require_same_header(file, sheet.header, first.file, first.header)
            self._sheets.append(sheet.on_disk(scratch))  # so that a folder need not fit in memory
        self.files = [sheet.file for sheet in self._sheets]
        self.survey(first.file, first.header, None, options)

    def pieces_of_cells(self, small: bool = False) -> Iterator[FilePiece]:
        for sheet in self._sheets:
            for start in range(0, max(len(sheet.table), 1), PIECE_ROWS):
                yield replace(sheet, table=sheet.table.slice(start, PIECE_ROWS), start=start)
