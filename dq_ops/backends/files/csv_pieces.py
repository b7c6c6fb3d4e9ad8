"""CSV files as pieces: byte ranges of a large file, or several small files together."""

import math
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from itertools import accumulate
from threading import Lock
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from isal.isal_zlib import crc32

from dq_ops.backends.files import csv_arrow, csv_python
from dq_ops.backends.files.changes import changed
from dq_ops.backends.files.csv_arrow import OddRecordsError
from dq_ops.backends.files.csv_file import CsvFile
from dq_ops.backends.files.csv_python import SlowlyParsed
from dq_ops.backends.files.csv_records import Records, after_last_line
from dq_ops.backends.files.damage import LineError, damaged
from dq_ops.backends.files.header import BLANK
from dq_ops.backends.files.lines import Numbers
from dq_ops.backends.files.reader import Decoded, FilePiece, Run
from dq_ops.backends.files.rows import (
    HOLDS_TOTALS,
    TOTALS_LABEL,
    Findings,
    cells_of,
    has_totals_label,
    holds_sums,
    last_filled,
    sift,
    without,
)
from dq_ops.backends.files.text import is_text, undecodable
from dq_ops.model.errors import DataError
from dq_ops.model.settings import CsvOptions

TAIL = 2**12
MAY_BE_TOTALS = re.compile(rf"\W*{TOTALS_LABEL}(?:\W|$)".encode())


class Chunk(NamedTuple):
    data: bytes
    """From its start to somewhere after its end."""
    found: Records | SlowlyParsed


class Chunks:
    """A file's rows in byte ranges of about one size. Each starts where the last whole record of the one before ends.

    So they are cut in order, each by the thread that is about to parse it.
    """

    def __init__(self, text: CsvFile, options: CsvOptions, size: int) -> None:
        self.text = text
        self.options = options
        self._size = size
        self._starts = [text.start]
        self._checksums: dict[int, int] = {}
        self._cutting = Lock()
        self.findings: dict[int, Findings] = {}
        """By chunk, of those that were read."""
        self._has_totals: bool | None = None

    @property
    def count(self) -> int:
        """So far. A chunk that `numbers` has given is the last of these only if it is the last of the file."""
        return max(math.ceil((self.text.end - self.text.start) / self._size), 1)

    def numbers(self) -> Iterator[int]:
        number = 0
        while number < self.count:
            self.text.reach(self.text.start + (number + 1) * self._size + 1)
            yield number
            number += 1

    def bytes_of(self, number: int) -> bytes:
        """A file's time of change is too coarse to show every change."""
        end = min(self.text.start + (number + 1) * self._size, self.text.end)
        data = self.text.read(self._starts[number], end)
        checksum = crc32(data)
        if self._checksums.setdefault(number, checksum) != checksum:
            raise changed(self.text.file.name)
        return data

    @contextmanager
    def _naming_lines(self, number: int) -> Iterator[None]:
        try:
            yield
        except LineError as error:
            line = self.text.lines.line_at(self._starts[number]) - 1 + error.line
            raise damaged(self.text.file, line, error.problem) from None

    def _slowly(self, number: int, data: bytes, is_whole: bool) -> SlowlyParsed:
        self._require_text(data, len(data) if is_whole else after_last_line(data, len(data)))
        with self._naming_lines(number):
            return csv_python.parse(data, self.text.top, self.options, number == 0, number == self.count - 1, is_whole)

    def _require_text(self, data: bytes, size: int) -> None:
        if not is_text(memoryview(data)[:size]):
            raise undecodable(self.text.file)

    def _cut(self, number: int) -> Chunk:
        data = self.bytes_of(number)
        is_last = number == self.count - 1
        found = Records.find(data, self.text.top.layout, is_last) or self._slowly(number, data, is_last)
        if len(self._starts) == number + 1:
            self._starts.append(self._starts[number] + found.size)
        return Chunk(data, found)

    def _chunk(self, number: int) -> Chunk:
        if len(self._starts) <= number + 1:
            with self._cutting:
                while len(self._starts) <= number:
                    self._cut(len(self._starts) - 1)
                if len(self._starts) == number + 1:
                    return self._cut(number)
        return self._cut(number)

    def _parsed(self, number: int, chunk: Chunk, columns: Sequence[int]) -> tuple[pa.Table, Findings]:
        data, found = chunk
        if isinstance(found, Records):
            self._require_text(data, found.size)
            with suppress(OddRecordsError):
                table, blank, is_empty = csv_arrow.parse(found, self.text.top, columns)
                left_out, findings = sift(blank, is_empty, ~is_empty, self.text.top.width, self.options)
                return without(table, left_out), findings
            found = self._slowly(number, data[: found.size], is_whole=True)
        return found.table.select(columns), found.findings

    def _table(self, number: int, columns: Sequence[int]) -> pa.Table:
        return self._parsed(number, self._chunk(number), columns)[0]

    def read(self, number: int, columns: Sequence[int]) -> pa.Table:
        chunk = self._chunk(number)
        table, findings = self._parsed(number, chunk, columns)
        if number == self.count - 1:
            findings.has_totals = self.ends_in_totals(chunk.data)
        self.findings[number] = findings
        return table

    def run(self, number: int, size: int) -> Run:
        """Of a chunk that was read, and has so many rows."""
        return Run(self.text.file, size, partial(self._lines_of, number, size))

    def _lines_of(self, number: int, size: int, rows: Numbers) -> Numbers:
        end = self.text.end if number == self.count - 1 else self._starts[number + 1]
        first_line = self.text.lines.line_at(self._starts[number])
        last_line = self.text.lines.line_at(end - 1)
        if last_line - first_line + 1 == size:  # a line for each row, so nothing needs parsing
            return first_line + rows
        return first_line - 1 + self._lines_in(number, size)[rows]

    def _lines_in(self, number: int, size: int) -> Numbers:
        """On which of a chunk's own lines each of its rows starts."""
        data, found = self._chunk(number)
        if isinstance(found, Records):
            lines = found.first_lines
            if len(lines) == size:
                return lines
            with suppress(OddRecordsError):
                _, blank, is_empty = csv_arrow.parse(found, self.text.top, [])
                return np.delete(lines, sift(blank, is_empty, ~is_empty, self.text.top.width, self.options)[0])
            found = self._slowly(number, data[: found.size], is_whole=True)
        return found.lines

    def ends_in_totals(self, last_bytes: bytes) -> bool:
        if self._has_totals is None:
            self._has_totals = self._may_end_in_totals(last_bytes) and self._check_totals()
        return self._has_totals

    def _may_end_in_totals(self, last_bytes: bytes) -> bool:
        layout = self.text.top.layout
        filler = f"{BLANK}\r\n{layout.delimiter}{layout.quote}".encode()
        tail = last_bytes[-TAIL:]
        filled = len(tail.rstrip(filler))
        line_start = max(tail.rfind(b"\n", 0, filled), tail.rfind(b"\r", 0, filled)) + 1
        if not line_start and len(tail) < self.text.end - self.text.start:  # the row may start further up
            return True
        may_span_lines = layout.escape or (layout.quote and tail.count(layout.quote.encode(), line_start) % 2)
        if may_span_lines:
            return True
        return bool(MAY_BE_TOTALS.match(tail, line_start))

    def _check_totals(self) -> bool:
        """Whether the last row has the label of totals. It is refused if it also has their sums."""
        for number in reversed(range(self.count)):
            table = self._table(number, range(self.text.top.width))
            row = last_filled(table)
            if row is not None:
                break
        else:
            return False
        cells = cells_of(table, row)
        if not has_totals_label(cells):
            return False

        def tables(columns: Sequence[int]) -> Iterator[pa.Table]:
            return (self._table(each, columns) for each in range(self.count))

        if self.options.skip_footer is None and holds_sums(cells, tables):
            data, found = self._chunk(number)
            line = self._slowly(number, data[: found.size], is_whole=True).last_filled_line
            with self._naming_lines(number):
                raise LineError(line, HOLDS_TOTALS)
        return True


@dataclass(frozen=True)
class PartOfFile(FilePiece):
    chunks: Chunks
    number: int

    def read(self, columns: Sequence[int]) -> Decoded:
        try:
            table = self.chunks.read(self.number, columns)
        except DataError:
            self.chunks.text.reach()  # a wrong checksum at the end would be the cause
            raise
        return Decoded(table, [self.chunks.run(self.number, len(table))])


@dataclass(frozen=True)
class SmallFiles(FilePiece):
    """Files of one chunk each, with one top. Their rows are parsed as one text, unless something in them is odd."""

    files: Sequence[Chunks]

    def read(self, columns: Sequence[int]) -> Decoded:
        with suppress(OddRecordsError):
            return self._together(columns)
        tables = [chunks.read(0, columns) for chunks in self.files]
        runs = [chunks.run(0, len(table)) for chunks, table in zip(self.files, tables, strict=True)]
        return Decoded(pa.concat_tables(tables), runs)

    def _together(self, columns: Sequence[int]) -> Decoded:
        top = self.files[0].text.top
        options = self.files[0].options
        bodies = [chunks.bytes_of(0) for chunks in self.files]
        ended = [body if body[-1:] in b"\n" else body + b"\n" for body in bodies]
        data = b"".join(ended)
        records = Records.find(data, top.layout, is_last=True)
        if records is None or not is_text(data):
            raise OddRecordsError
        ends = np.fromiter(accumulate(map(len, ended), initial=0), np.intp)
        if (records.quotes.searchsorted(ends) % 2).any():  # a quote is open at the end of a file
            raise OddRecordsError
        table, blank, is_empty = csv_arrow.parse(records, top, columns)

        first_rows = records.bounds.searchsorted(ends)
        counts = np.diff(first_rows).tolist()
        first_blank = blank.searchsorted(first_rows).tolist()
        runs = []
        for number, chunks in enumerate(self.files):
            own = slice(first_blank[number], first_blank[number + 1])
            findings = Findings()
            if own.start < own.stop:
                findings = sift(blank[own], is_empty[own], ~is_empty[own], top.width, options)[1]
            findings.has_totals = chunks.ends_in_totals(bodies[number])
            chunks.findings[0] = findings
            runs.append(chunks.run(0, counts[number] - findings.empty_lines - findings.blank_rows))
        left_out = sift(blank, is_empty, ~is_empty, top.width, options)[0]
        return Decoded(without(table, left_out), runs)
