"""One CSV file: its header, its rows, and whether DuckDB can read it as it is."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Self

from dq_ops.backends.files.csv_layout import CsvLayout, find_layout, lines_of
from dq_ops.backends.files.damage import damaged
from dq_ops.backends.files.header import BLANK, Header, Row, column_kinds, find_header, folded
from dq_ops.backends.files.limits import LONGEST_LINE
from dq_ops.backends.files.listing import File
from dq_ops.backends.files.quoting import StrayQuotes
from dq_ops.backends.files.rows import TOTALS_LABEL, Body
from dq_ops.backends.files.text import BLOCK
from dq_ops.model.settings import CsvOptions

STRAY = (
    "a quoted field holds lines that look like rows; set csv.quote: none if its quotes are only text, "
    "or csv.quote: '\"' if it is one field"
)


def without_footer(file: File, count: int | None, scratch: Path) -> File:
    """The footer is cut off before anything is parsed, since it need not be CSV."""
    if not count:
        return file
    filled = (number for number, line in enumerate(lines_of(file), 1) if line.strip(BLANK + "\r\n"))
    last_filled = max(filled, default=0)
    copy = file.copy_in(scratch, f"lines left out at the end: {count:,}")
    with copy.local.open("w", encoding="utf-8", newline="") as target:
        target.writelines(islice(lines_of(file), max(last_filled - count, 0)))
    return copy


def _tail(file: File) -> bytes:
    with file.local.open("rb") as content:
        size = content.seek(0, os.SEEK_END)
        content.seek(max(size - BLOCK, 0))
        return content.read()


def _quotes_are_meant(file: File, header: Header, options: CsvOptions) -> bool:
    """The suite says so, or the writer quotes even its header."""
    if options.quote:
        return True
    if not header.line:
        return False
    header_line = next(islice(lines_of(file), header.line - 1, None), "")
    return header_line.startswith('"')


@dataclass(frozen=True)
class CsvFile:
    file: File
    options: CsvOptions
    layout: CsvLayout
    header: Header
    strays: StrayQuotes | None
    """None where quotes are known to be meant."""

    @classmethod
    def open(cls, file: File, options: CsvOptions) -> Self:
        layout = find_layout(file, options)
        head = layout.head(file)
        header = find_header(file, head, options)
        later_names = header.cells[1:]
        if later_names and all(re.match(r" \S", name) for name in later_names):
            layout = replace(layout, spaced=True)
            header = find_header(file, layout.head(file), options)

        delimiter = f"{layout.delimiter} " if layout.spaced else layout.delimiter
        if delimiter != ",":
            file = file.with_notes(f"the delimiter is {delimiter!r}")
        strays = None
        if not _quotes_are_meant(file, header, options):
            rows = [row for row in head if row.line > header.line]
            strays = StrayQuotes(layout.delimiter, layout.spaced, column_kinds(rows, len(header.cells)))
        if options.final_newline and not _tail(file).endswith((b"\r", b"\n")):
            last_line = sum(1 for _ in lines_of(file))
            raise damaged(file, last_line, "there is no line end, so the file may have been cut")
        return cls(file, options, layout, header, strays)

    def _rows(self) -> Iterator[Row]:
        for row in self.layout.rows(self.file):
            if self.strays and self.strays.hide_rows_in(row.cells):
                raise damaged(self.file, row.line, STRAY)
            yield row

    def body(self) -> Body:
        return Body(self.file, self.header, self._rows(), self.options)

    def _odd_line(self) -> re.Pattern[bytes]:
        """What may be a blank row or the header again. The slow path then decides."""
        delimiter = re.escape(self.layout.delimiter)
        names = self.header.cells[:2]
        filler = re.escape(BLANK + '"' + self.layout.quote).replace(self.layout.delimiter, " ")
        empty_matters = len(names) == 1 or self.options.blank_rows == "keep"
        blank = rf"[{filler}{delimiter}]{'*' if empty_matters else '+'}\r?\n"
        again = delimiter.join(
            f"[{filler}]*(?:{re.escape(name)}|{re.escape(fold)})[{filler}]*"
            for name, fold in zip(names, folded(names), strict=True)
        )
        return re.compile(rf"\n(?:{blank}|(?i:{again})[{delimiter}\r\n])".encode())

    def is_plain(self) -> bool:
        """Whether DuckDB can read it as it is."""
        if self.layout.skipped or self.layout.spaced or self.header.line > 1:
            return False
        last_line = _tail(self.file).rstrip().rpartition(b"\n")[2]
        if re.match(rf"\W*{TOTALS_LABEL}\W".encode(), last_line):
            return False
        if self.header.line:
            first_row = next(self.layout.rows(self.file))
            if len(first_row.cells) != len(self.header.cells):
                return False
        return self._has_plain_lines()

    def _has_plain_lines(self) -> bool:
        """By a search of the bytes, which is several times faster than parsing them."""
        odd_line = self._odd_line()
        line_ends = set()
        before = b"" if self.header.line else b"\n"  # the pattern starts at a line end, and must miss the header
        with self.file.local.open("rb") as content:
            while block := content.read(BLOCK):
                rest_of_line = content.readline(LONGEST_LINE)
                if len(rest_of_line) == LONGEST_LINE:
                    return False
                block += rest_of_line
                if b"\r" in block:
                    if not block.count(b"\r") == block.count(b"\r\n") == block.count(b"\n"):
                        return False
                    line_ends.add(b"\r\n")
                elif b"\n" in block:
                    line_ends.add(b"\n")
                if len(line_ends) > 1:
                    return False
                after = b"" if block.endswith(b"\n") else b"\n"
                if odd_line.search(b"".join([before, block, after])):
                    return False
                if self.layout.escape and self.layout.escape.encode() in block:
                    return False
                if self.strays and self.strays.may_be_in(block):
                    return False
                before = b"\n"
        return True
