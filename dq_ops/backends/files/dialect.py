"""How one CSV file is laid out, and whether DuckDB can read it as it is."""

import csv
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from pathlib import Path

from dq_ops.backends.files.header import BLANK, HEAD_ROWS, Row, column_kinds, find_header, folded, likely_header
from dq_ops.backends.files.limits import LONGEST_LINE
from dq_ops.backends.files.listing import File
from dq_ops.backends.files.quoting import StrayQuotes, unescaped
from dq_ops.backends.files.rows import TOTALS_LABEL, Body
from dq_ops.backends.files.scan import damaged
from dq_ops.backends.files.text import BLOCK
from dq_ops.model.errors import DataError
from dq_ops.model.settings import DELIMITERS, CsvOptions

UNCLOSED = (
    "a quote is not closed, or text follows a closing quote; if quotes are only text here, set csv.quote: none, "
    "and if a backslash comes before those inside a field, set csv.escape"
)
STRAY = (
    "a quoted field holds lines that look like rows; set csv.quote: none if its quotes are only text, "
    "or csv.quote: '\"' if it is one field"
)


def _lines(file: File) -> Iterator[str]:
    with file.local.open(encoding="utf-8-sig", newline="") as text:
        for number, line in enumerate(iter(partial(text.readline, LONGEST_LINE + 1), ""), 1):
            if len(line) > LONGEST_LINE:
                raise damaged(file, number, f"the line is longer than {LONGEST_LINE:,} bytes")
            yield line


def without_footer(file: File, count: int | None, scratch: Path) -> File:
    """The footer is cut off before anything is parsed, since it need not be CSV."""
    if not count:
        return file
    last_filled = max((number for number, line in enumerate(_lines(file), 1) if line.strip(BLANK + "\r\n")), default=0)
    copy = file.copy_in(scratch, f"lines left out at the end: {count:,}")
    with copy.local.open("w", encoding="utf-8", newline="") as target:
        target.writelines(islice(_lines(file), max(last_filled - count, 0)))
    return copy


@dataclass(frozen=True)
class Dialect:
    delimiter: str
    skipped: int
    quote: str
    """Empty if fields are never quoted."""
    escape: str
    """Empty if a quote inside a field is doubled."""
    spaced: bool = False
    """Whether a space follows each delimiter."""

    def rows(self, file: File, strict: bool = True) -> Iterator[Row]:
        csv.field_size_limit(max(csv.field_size_limit(), LONGEST_LINE))
        lines, line = islice(_lines(file), self.skipped, None), self.skipped + 1
        reader = csv.reader(
            unescaped(lines, self.delimiter, self.quote, self.escape) if self.escape else lines,
            delimiter=self.delimiter,
            quotechar=self.quote or None,
            quoting=csv.QUOTE_MINIMAL if self.quote else csv.QUOTE_NONE,
            escapechar=self.escape if self.escape and not self.quote else None,
            skipinitialspace=self.spaced,
            strict=strict,
        )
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
        return _without_last_delimiter(head)

    def fit(self, file: File, options: CsvOptions) -> tuple[bool, float, int]:
        """Whether it splits the header, the share of the rows that it splits alike, and into how many fields."""
        with suppress(DataError):  # under the wrong delimiter a quote may seem open
            if head := self.head(file):
                widths = [len(row.cells) for row in head[likely_header(head, options) :]]
                return widths[0] > 1, widths.count(widths[0]) / len(widths) * (widths[0] > 1), widths[0]
        return False, 0, 0


def _without_last_delimiter(head: list[Row]) -> list[Row]:
    """Some writers end the header with a delimiter, and no other row."""
    if len(head) < 2 or head[0].cells[-1].strip():
        return head
    names = head[0].cells[:-1]
    if not all(name.strip() for name in names) or any(len(row.cells) != len(names) for row in head[1:]):
        return head
    return [Row(head[0].line, names), *head[1:]]


def _dialect(file: File, options: CsvOptions) -> Dialect:
    stated = re.fullmatch(r'"?sep=(.)"?\s*', next(_lines(file), ""))  # Excel's own convention
    skipped = int(bool(stated)) if options.skip_rows is None else options.skip_rows
    quote = "" if options.quote == "none" else options.quote or '"'
    escape = "" if options.escape in ("none", quote) else options.escape or ""
    split_by = partial(Dialect, skipped=skipped, quote=quote, escape=escape)
    if delimiter := options.delimiter or (stated and stated[1]):
        return split_by(delimiter)
    fits = {each: split_by(each).fit(file, options) for each in DELIMITERS.values() if each not in (quote, escape)}
    best, second, *_ = sorted(fits, key=fits.__getitem__, reverse=True)
    if not fits[best][0]:  # one column
        if file.local.suffix == ".tsv":
            return split_by("\t")
        return split_by(";" if options.decimal == "," else ",")
    if fits[best] == fits[second]:
        raise DataError(f"{file.name}: both {best!r} and {second!r} could be the delimiter; set csv.delimiter")
    return split_by(best)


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
        self._strays = self._stray_quotes(head)
        if options.final_newline and not self._tail().endswith((b"\r", b"\n")):
            raise damaged(file, sum(1 for _ in _lines(file)), "there is no line end, so the file may have been cut")

    def _stray_quotes(self, head: list[Row]) -> StrayQuotes | None:
        """None where quotes are known to be meant: the suite says so, or the writer quotes even its header."""
        first_line = next(islice(_lines(self.file), max(self.header.line - 1, 0), None), "")
        if self.options.quote or (self.header.line and first_line.startswith('"')):
            return None
        rows = [row for row in head if row.line > self.header.line]
        return StrayQuotes(self.dialect.delimiter, self.dialect.spaced, column_kinds(rows, len(self.header.cells)))

    def _rows(self) -> Iterator[Row]:
        for row in self.dialect.rows(self.file):
            if self._strays and self._strays.hide_rows_in(row.cells):
                raise damaged(self.file, row.line, STRAY)
            yield row

    def _tail(self) -> bytes:
        with self.file.local.open("rb") as content:
            content.seek(max(content.seek(0, os.SEEK_END) - BLOCK, 0))
            return content.read()

    def body(self) -> Body:
        return Body(self.file, self.header, self._rows(), self.options)

    def _odd_line(self) -> re.Pattern[bytes]:
        """What may be a blank row or the header again. The slow path then decides."""
        delimiter, names = re.escape(self.dialect.delimiter), self.header.cells[:2]
        filler = re.escape(BLANK + '"' + self.dialect.quote).replace(self.dialect.delimiter, " ")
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
        if self.header.line and len(next(self.dialect.rows(self.file)).cells) != len(self.header.cells):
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
                if self.dialect.escape and self.dialect.escape.encode() in block:
                    return False
                if self._strays and self._strays.may_be_in(block):
                    return False
                before = b"\n"
        return True
