"""One CSV file: its layout, its header, and the bytes that hold its rows."""

import codecs
import math
import os
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import islice
from pathlib import Path
from typing import BinaryIO, Self

from dq_ops.backends.files.changes import changed, stamp_of
from dq_ops.backends.files.csv_layout import CsvLayout, find_layout, lines_of
from dq_ops.backends.files.damage import LineError, damaged
from dq_ops.backends.files.header import BLANK, Header, column_kinds, find_header
from dq_ops.backends.files.lines import LineCounter
from dq_ops.backends.files.listing import File
from dq_ops.backends.files.packing import Unpacking
from dq_ops.backends.files.quoting import StrayQuotes
from dq_ops.backends.files.text import BLOCK, encoding_of, recoded, require_text
from dq_ops.model.errors import DataError
from dq_ops.model.settings import CsvOptions

Lines = Callable[[], Iterator[str]]
FIRST_LINE = 2**12
ENOUGH_ROWS = 3


def _lines_upwards(content: BinaryIO, end: int) -> Iterator[bytes]:
    partial_line = b""
    while end:
        start = max(end - max(BLOCK, len(partial_line)), 0)
        content.seek(start)
        partial_line, *lines = (content.read(end - start) + partial_line).splitlines(keepends=True)
        yield from reversed(lines)
        end = start
    yield partial_line


def _above_footer(file: File, size: int, count: int | None) -> int:
    """Where the footer starts. It is cut off before anything is parsed, since it need not be CSV."""
    if not count:
        return size
    end = size
    found = 0
    with file.local.open("rb") as content:
        for line in _lines_upwards(content, size):
            end -= len(line)
            if found or line.decode(errors="replace").strip(BLANK + "\r\n"):
                found += 1
            if found == count:
                break
    require_text(file, end, size)
    return end


def _bom_size(file: File) -> int:
    with file.local.open("rb") as content:
        return len(codecs.BOM_UTF8) if content.read(3) == codecs.BOM_UTF8 else 0


def _size_of(line: str) -> int:
    return len(line.encode(errors="surrogateescape"))


def _lines_within(file: File, size: int) -> Iterator[str]:
    with closing(lines_of(file)) as lines:
        for line in lines:
            if size <= 0:
                return
            size -= _size_of(line)
            yield line


def _size_above_rows(lines: Iterator[str], layout: CsvLayout, header: Header) -> int:
    """That of the title and the header."""
    if not header.line:
        return sum(map(_size_of, islice(lines, layout.skipped)))
    size = 0

    def measured() -> Iterator[str]:
        nonlocal size
        for line in lines:
            size += _size_of(line)
            yield line

    for row in layout.rows(measured(), layout.skipped):
        if row.line == header.line:
            break
    return size


def _quotes_are_meant(lines: Lines, header: Header, options: CsvOptions) -> bool:
    """The suite says so, or the writer quotes even its header."""
    if options.quote:
        return True
    if not header.line:
        return False
    header_line = next(islice(lines(), header.line - 1, None), "")
    return header_line.startswith('"')


@dataclass(frozen=True)
class Top:
    """All that comes before a file's rows, and what it says of them. The files of a folder mostly share one."""

    content: bytes
    layout: CsvLayout
    header: Header
    strays: StrayQuotes | None
    """None where quotes are known to be meant."""
    is_sure: bool
    """Whether the file shows enough for others to go by. In one with next to no rows, a title passes for the header."""

    @classmethod
    def of(cls, file: File, end: int, options: CsvOptions) -> Self:
        bom_size = _bom_size(file)
        lines = partial(_lines_within, file, end - bom_size)
        layout = find_layout(file, lines, options)
        head = layout.head(lines())
        header = find_header(file, head, options)
        later_names = header.cells[1:]
        if later_names and all(re.match(r" \S", name) for name in later_names):
            layout = replace(layout, spaced=True)
            header = find_header(file, layout.head(lines()), options)

        rows = [row for row in head if row.line > header.line]
        is_sure = header.stands_out or (len(header.cells) > 1 and len(rows) >= ENOUGH_ROWS)
        strays = None
        if not _quotes_are_meant(lines, header, options):
            strays = StrayQuotes(layout.delimiter, layout.spaced, partial(column_kinds, rows, len(header.cells)))
        size = min(bom_size + _size_above_rows(lines(), layout, header), end)
        require_text(file, 0, size)
        with file.local.open("rb") as content:
            return cls(content.read(size), layout, header, strays, is_sure)

    @property
    def width(self) -> int:
        return len(self.header.cells)

    @property
    def has_title(self) -> bool:
        return self.header.line > self.layout.skipped + 1

    @property
    def is_plain(self) -> bool:
        if self.header.line > 1 or self.layout.skipped or self.layout.spaced:
            return False
        return self.width > 1 and not self.content.endswith(b"\r")

    def notes(self) -> list[str]:
        delimiter = f"{self.layout.delimiter} " if self.layout.spaced else self.layout.delimiter
        return [] if delimiter == "," else [f"the delimiter is {delimiter!r}"]

    def is_top_of(self, start: bytes) -> bool:
        """Whether a file with these first bytes is laid out the same way."""
        if not self.is_sure or not start.startswith(self.content):
            return False
        if self.header.line:
            return self.content.endswith(b"\n")
        first_row = start[len(self.content) :].partition(b"\n")[0]
        if not first_row.isascii() or b"\0" in first_row or b"sep=" in first_row:  # it may have a BOM
            return False
        return 1 < first_row.count(self.layout.delimiter.encode()) + 1 == self.width


@dataclass(frozen=True)
class CsvFile:
    file: File
    """In UTF-8."""
    top: Top
    status: os.stat_result
    """When it was opened."""
    footer_size: int
    unpacking: Unpacking | None = None
    """If the file is a copy that is still growing."""

    @classmethod
    def open(cls, file: File, options: CsvOptions, scratch: Path, known: Sequence[Top] = ()) -> Self:
        """A file that starts as a known one does is not searched for its layout."""
        if options.encoding:
            file = recoded(file, encoding_of(file, options.encoding), scratch)
        status, top = _look_at(file, known)
        if top is None and not options.encoding:
            file = recoded(file, encoding_of(file, None), scratch)
            status, top = _look_at(file, known)
        if top is None:
            require_text(file, 0, BLOCK)  # or else a wrong encoding would show as a wrong layout
        end = _above_footer(file, status.st_size, options.skip_footer)
        if top is None or end < len(top.content):
            try:
                top = Top.of(file, end, options)
            except LineError as error:
                raise damaged(file, error.line, error.problem) from None

        text = cls(file, top, status, status.st_size - end)
        if options.final_newline and text.read(max(end - 1, 0), end) not in (b"\r", b"\n"):
            last_line = text.lines.line_at(end - 1) if end else 0
            raise damaged(file, last_line, "there is no line end, so the file may have been cut")
        return text

    @classmethod
    def open_packed(cls, unpacking: Unpacking, options: CsvOptions, scratch: Path) -> Self:
        """Before all of it is unpacked, if its start is enough to go by."""
        needs_its_end = options.skip_footer or options.final_newline
        if not needs_its_end and encoding_of(unpacking.copy, options.encoding) == "utf-8":
            with suppress(DataError):  # the fault may be in the packing, or in where the copy ends so far
                text = cls.open(unpacking.copy, options, scratch)
                if text.top.is_sure and text.start < BLOCK:
                    return replace(text, unpacking=unpacking)
        return cls.open(unpacking.finish(), options, scratch)

    @property
    def end(self) -> int:
        """Of its rows, as far as they have been unpacked."""
        return self.unpacking.size if self.unpacking else self.status.st_size - self.footer_size

    def reach(self, size: float = math.inf) -> None:
        if self.unpacking:
            self.unpacking.reach(size)

    @property
    def start(self) -> int:
        """Of its rows."""
        return len(self.top.content)

    def read(self, start: int, end: int) -> bytes:
        with self.file.local.open("rb", buffering=0) as content:
            content.seek(start)
            data = content.read(end - start)
            while len(data) < end - start and (more := content.read(end - start - len(data))):
                data += more
            is_as_opened = self.unpacking or stamp_of(os.fstat(content.fileno())) == stamp_of(self.status)
        if len(data) < end - start or not is_as_opened:
            raise changed(self.file.name)
        return data

    @cached_property
    def lines(self) -> LineCounter:
        return LineCounter(self.read)


def _look_at(file: File, known: Sequence[Top]) -> tuple[os.stat_result, Top | None]:
    with file.local.open("rb", buffering=0) as content:
        status = os.fstat(content.fileno())
        start = content.read(max((len(top.content) for top in known), default=0) + FIRST_LINE)
    return status, next((top for top in known if top.is_top_of(start)), None)
