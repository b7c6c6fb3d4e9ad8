"""How one CSV file is laid out, and whether DuckDB can read it as it is."""

import csv
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice

from dq_ops.model.errors import DataError
from dq_ops.model.settings import DELIMITERS, CsvOptions
from dq_ops.sources.files.header import BLANK, HEAD_ROWS, Row, find_header, folded, likely_header
from dq_ops.sources.files.limits import LONGEST_LINE
from dq_ops.sources.files.listing import File
from dq_ops.sources.files.rows import TOTALS_LABEL, Body
from dq_ops.sources.files.scan import damaged
from dq_ops.sources.files.text import BLOCK

UNCLOSED = "a quote is not closed, or text follows a closing quote"


def _lines(file: File) -> Iterator[str]:
    with file.local.open(encoding="utf-8-sig", newline="") as text:
        for number, line in enumerate(iter(partial(text.readline, LONGEST_LINE + 1), ""), 1):
            if len(line) > LONGEST_LINE:
                raise damaged(file, number, f"the line is longer than {LONGEST_LINE:,} bytes")
            yield line


@dataclass(frozen=True)
class Dialect:
    delimiter: str
    skipped: int
    spaced: bool = False
    """Whether a space follows each delimiter."""

    def rows(self, file: File, strict: bool = True) -> Iterator[Row]:
        csv.field_size_limit(max(csv.field_size_limit(), LONGEST_LINE))
        lines, line = islice(_lines(file), self.skipped, None), self.skipped + 1
        reader = csv.reader(lines, delimiter=self.delimiter, skipinitialspace=self.spaced, strict=strict)
        try:
            for cells in reader:
                yield Row(line, cells)
                line = self.skipped + reader.line_num + 1
        except csv.Error:
            raise damaged(file, line, UNCLOSED) from None

    def head(self, file: File) -> list[Row]:
        """The first rows that are not blank."""
        head: list[Row] = []
        size = 0
        for row in (row for row in self.rows(file, strict=False) if row.filled):
            head.append(row)
            size += sum(map(len, row.cells)) + len(row.cells)
            if len(head) == HEAD_ROWS or (size > BLOCK and len(head) > 2):
                break
        return head

    def fit(self, file: File, options: CsvOptions) -> tuple[bool, float, int]:
        """Whether it splits the header, the share of the rows that it splits alike, and into how many fields."""
        with suppress(DataError):  # under the wrong delimiter a quote may seem open
            if head := self.head(file):
                widths = [len(row.cells) for row in head[likely_header(head, options) :]]
                return widths[0] > 1, widths.count(widths[0]) / len(widths) * (widths[0] > 1), widths[0]
        return False, 0, 0


def _dialect(file: File, options: CsvOptions) -> Dialect:
    stated = re.fullmatch(r'"?sep=(.)"?\s*', next(_lines(file), ""))  # Excel's own convention
    skipped = int(bool(stated)) if options.skip_rows is None else options.skip_rows
    if delimiter := options.delimiter or (stated and stated[1]):
        return Dialect(delimiter, skipped)
    fits = {each: Dialect(each, skipped).fit(file, options) for each in DELIMITERS.values()}
    best, second, *_ = sorted(fits, key=fits.__getitem__, reverse=True)
    if not fits[best][0]:  # one column
        return Dialect("\t" if file.local.suffix == ".tsv" else ";" if options.decimal == "," else ",", skipped)
    if fits[best] == fits[second]:
        raise DataError(f"{file.name}: both {best!r} and {second!r} could be the delimiter; set csv.delimiter")
    return Dialect(best, skipped)


class CsvFile:
    def __init__(self, file: File, options: CsvOptions) -> None:
        self.file, self.options, self.dialect = file, options, _dialect(file, options)
        head = self.dialect.head(file)
        self.header = find_header(file, head, options)
        names = self.header.cells[1:]
        if names and all(re.match(r" \S", name) for name in names):
            self.dialect = replace(self.dialect, spaced=True)
            self.header = find_header(file, self.dialect.head(file), options)
        if (delimiter := self.dialect.delimiter + " " * self.dialect.spaced) != ",":
            self.file = replace(file, notes=(*file.notes, f"the delimiter is {delimiter!r}"))
        if options.final_newline and not self._tail().endswith((b"\r", b"\n")):
            raise damaged(file, sum(1 for _ in _lines(file)), "there is no line end, so the file may have been cut")

    def _tail(self) -> bytes:
        with self.file.local.open("rb") as content:
            content.seek(max(content.seek(0, os.SEEK_END) - BLOCK, 0))
            return content.read()

    def body(self) -> Body:
        return Body(self.file, self.header, self.dialect.rows(self.file), self.options)

    def _odd_line(self) -> re.Pattern[bytes]:
        """What may be a blank row or the header again. The slow path then decides."""
        delimiter, names = re.escape(self.dialect.delimiter), self.header.cells[:2]
        filler = re.escape(BLANK + '"').replace(self.dialect.delimiter, " ")
        empty_matters = len(names) == 1 or self.options.blank_rows == "keep"
        blank = rf"[{filler}{delimiter}]{'*' if empty_matters else '+'}\r?\n"
        again = delimiter.join(
            f"[{filler}]*(?:{re.escape(name)}|{re.escape(fold)})[{filler}]*"
            for name, fold in zip(names, folded(names), strict=True)
        )
        return re.compile(rf"\n(?:{blank}|(?i:{again})[{delimiter}\r\n])".encode())

    def is_plain(self) -> bool:
        """By a search of the bytes, which is several times faster than parsing them."""
        has_totals = re.match(rf"\W*{TOTALS_LABEL}\W".encode(), self._tail().rstrip().rpartition(b"\n")[2])
        if self.dialect.skipped or self.dialect.spaced or self.header.line > 1 or has_totals:
            return False
        odd_line, ends, before = self._odd_line(), set(), b"" if self.header.line else b"\n"
        with self.file.local.open("rb") as content:
            while block := content.read(BLOCK) + (rest := content.readline(LONGEST_LINE)):
                returns = block.count(b"\r") if b"\r" in block else 0
                if returns and not returns == block.count(b"\r\n") == block.count(b"\n"):
                    return False
                ends |= {bool(returns)} if b"\n" in block else set()
                lines = b"".join([before, block, b"" if block.endswith(b"\n") else b"\n"])
                if len(rest) == LONGEST_LINE or len(ends) > 1 or odd_line.search(lines):
                    return False
                before = b"\n"
        return True
