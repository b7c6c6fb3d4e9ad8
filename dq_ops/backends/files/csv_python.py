"""The slow way to parse CSV records: by Python's strict reader. It reads every dialect, and names the line at fault."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import accumulate, islice
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from dq_ops.backends.files.csv_file import Top
from dq_ops.backends.files.csv_layout import UNCLOSED
from dq_ops.backends.files.csv_records import after_last_line
from dq_ops.backends.files.damage import LineError
from dq_ops.backends.files.header import Row, folded
from dq_ops.backends.files.limits import LONG_LINE, LONGEST_LINE
from dq_ops.backends.files.lines import Numbers
from dq_ops.backends.files.quoting import STRAY, unpadded
from dq_ops.backends.files.rows import REPEATED_HEADER, Findings, ragged, sift, without
from dq_ops.backends.source import positional
from dq_ops.model.settings import CsvOptions

LONGEST_FOOTER = 5


class OutOfLinesError(Exception):
    """The record that was being read goes on past the bytes at hand."""


class SlowlyParsed(NamedTuple):
    table: pa.Table
    findings: Findings
    size: int
    """Of the whole records among the bytes."""
    last_filled_line: int
    lines: Numbers
    """On which each row of the table starts, from 1."""


class _WholeRows:
    """The whole records among bytes that start with one."""

    def __init__(self, data: bytes, top: Top, is_whole: bool) -> None:
        self._data = data
        self._top = top
        self._is_whole = is_whole
        self._taken = 0
        self.size = 0
        """Of those that were given so far."""

    def _text(self, line: bytes, is_open: bool) -> str:
        layout = self._top.layout
        text = line.decode()
        if not layout.quote or layout.spaced or layout.delimiter == " " or (layout.escape and layout.escape in text):
            return text
        return unpadded(text, layout.delimiter, layout.quote, is_open)

    def _lines(self) -> Iterator[str]:
        data = self._data
        whole = data if self._is_whole else data[: after_last_line(data, len(data))]
        lines = whole.splitlines(keepends=True)
        first_line = 1
        for number, (line, end) in enumerate(zip(lines, accumulate(map(len, lines)), strict=True), 1):
            if self._taken == self.size:
                first_line = number
            if len(line) > LONGEST_LINE:
                raise LineError(number, LONG_LINE)
            if end - self.size > LONGEST_LINE:
                raise LineError(first_line, UNCLOSED)
            self._taken = end
            yield self._text(line, is_open=number > first_line)
        if len(data) - len(whole) > LONGEST_LINE:
            raise LineError(len(lines) + 1, LONG_LINE)
        if not self._is_whole:
            raise OutOfLinesError

    def __iter__(self) -> Iterator[Row]:
        with suppress(OutOfLinesError):
            for row in self._top.layout.rows(self._lines()):
                self.size = self._taken
                yield row


def _ragged(cells: list[str], width: int, options: CsvOptions, is_first: bool, is_near_the_end: bool) -> str:
    problems = [ragged(len(cells), width, is_first)]
    if options.escape is None and any(cell.endswith("\\") for cell in cells):
        problems.append("if a backslash escapes what follows it, set csv.escape")
    if options.quote is None and any('"' in cell or "\n" in cell or cell.startswith("'") for cell in cells):
        problems.append("if the file has other quotes, or none, set csv.quote")
    if is_near_the_end:
        problems.append("if it is a footer, set csv.skip_footer to the lines below the last row")
    return "; ".join(problems)


def _are_few(rows: Iterator[Row]) -> bool:
    with suppress(LineError):
        return len(list(islice(rows, LONGEST_FOOTER))) < LONGEST_FOOTER
    return False


def parse(data: bytes, top: Top, options: CsvOptions, is_first: bool, is_last: bool, is_whole: bool) -> SlowlyParsed:
    """`is_first` and `is_last` say where the bytes are in their file. Unless `is_whole`, they end anywhere."""
    width = top.width
    names = folded(top.header.cells)
    whole_rows = _WholeRows(data, top, is_whole)
    rows = iter(whole_rows)
    found: list[list[str]] = []
    lines = []
    blank_widths = {}
    last_filled_line = 0
    for row in rows:
        line, cells = row
        lines.append(line)
        if top.strays and top.strays.hide_rows_in(cells):
            raise LineError(line, STRAY)
        if row.is_blank:
            blank_widths[len(found)] = len(cells)
            found.append(cells if len(cells) == width else [""] * width)
            continue
        if len(cells) != width:
            is_first_row = is_first and not last_filled_line
            raise LineError(line, _ragged(cells, width, options, is_first_row, is_last and _are_few(rows)))
        if top.header.line and folded(cells[:1]) == names[:1] and folded(cells) == names:
            raise LineError(line, REPEATED_HEADER)
        found.append(cells)
        last_filled_line = line

    columns = list(zip(*found, strict=True)) or [()] * width
    table = pa.table([pa.array([cell or None for cell in each], pa.string()) for each in columns], positional(width))
    widths = np.fromiter(blank_widths.values(), np.intp)
    left_out, findings = sift(np.fromiter(blank_widths, np.intp), widths == 0, widths == width, width, options)
    kept_lines = np.delete(np.array(lines, np.intp), left_out)
    return SlowlyParsed(without(table, left_out), findings, whole_rows.size, last_filled_line, kept_lines)
