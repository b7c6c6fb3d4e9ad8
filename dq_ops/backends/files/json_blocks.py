"""A JSON file as blocks of whole records, which are found without parsing them."""

import codecs
import os
import re
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from io import BufferedReader
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dq_ops.backends.files.changes import changed, stamp_of, unchanging
from dq_ops.backends.files.damage import damaged
from dq_ops.backends.files.limits import LONGEST_RECORD, TOO_LARGE
from dq_ops.backends.files.lines import LineCounter, Numbers, lines_down
from dq_ops.backends.files.listing import File
from dq_ops.backends.files.text import as_one_value
from dq_ops.model.errors import DataError

BLOCK = 2**20
PARTS = 8
SPACE = b" \t\r\n"
NOT_CLOSED = "the array is not closed, or text follows it; is the file cut?"
CURLY = ord("{") - ord("[")
"""The bit that makes a square bracket a curly one."""


def damaged_at(file: File, offset: int, problem: str) -> DataError:
    """Lines are counted only when there is damage to report."""
    line = 1
    with file.local.open(encoding="latin-1", newline="") as content:
        last = ""
        while offset > 0 and (text := content.read(min(offset, BLOCK))):
            line += text.count("\n") + text.count("\r") - (last + text).count("\r\n")
            last = text[-1]
            offset -= len(text)
    return damaged(file, line, problem)


class RecordLines:
    """Finds the lines of a file's records, once they have been parsed, by reading their blocks again."""

    def __init__(self, file: File) -> None:
        self._file = file
        self._stamp = stamp_of(file.local.stat())
        self._counter = LineCounter(self._read)

    def _read(self, start: int, end: int) -> bytes:
        with self._file.local.open("rb") as content:
            content.seek(start)
            text = content.read(end - start)
            if stamp_of(os.fstat(content.fileno())) != self._stamp:
                raise changed(self._file.name)
        return text

    def in_block(self, offset: int, size: int, records: Numbers) -> Numbers:
        text = self._read(offset, offset + size)
        starts, _, _ = _outline(text)
        return self._counter.line_at(offset) + lines_down(text, starts[records])


def count_matches(text: bytes, pattern: str) -> int:
    """Unlike Python's own patterns, Arrow's are quick and let other threads run."""
    return int(pc.count_substring_regex(as_one_value(text, pa.large_binary()), pattern)[0].as_py())


@dataclass(frozen=True, eq=False)
class Block(ABC):
    """Unless the file is damaged, objects with only white space between them."""

    file: File
    offset: int
    text: bytes

    @abstractmethod
    def count(self) -> int | None:
        """How many records it should hold, or None if it looks wrong already."""

    @abstractmethod
    def parts(self) -> list["Block"]:
        """Smaller blocks, or just one if it is a single record."""


class Lines(Block):
    """One record on each line that is not blank."""

    def count(self) -> int | None:
        content = np.frombuffer(self.text, np.uint8)
        after_line_ends = content[np.flatnonzero(content[:-1] == ord("\n")) + 1]
        if self.text.startswith(b"{") and (after_line_ends == ord("{")).all():
            return len(after_line_ends) + 1
        text = b"\n" + self.text
        return None if count_matches(text, r"\n[ \t\r]*[^ \t\r\n{]") else count_matches(text, r"\n[ \t\r]*\{")

    def parts(self) -> list[Block]:
        size = len(self.text)
        ends = {self.text.find(b"\n", size * number // PARTS) + 1 for number in range(PARTS)}
        spans = pairwise(sorted({0, *ends, size}))
        return [Lines(self.file, self.offset + start, self.text[start:stop]) for start, stop in spans]


@dataclass(frozen=True, eq=False)
class Objects(Block):
    """Laid out in any way."""

    starts: Any
    """Where each record starts in the text."""
    is_cut: bool = False
    """Whether it ends only because its record is too large."""

    def count(self) -> int | None:
        return len(self.starts) if re.match(rb"\s*\{", self.text) and not self.is_cut else None

    def parts(self) -> list[Block]:
        groups = [starts for starts in np.array_split(self.starts, PARTS) if len(starts)]
        if len(groups) < 2:
            return [self]
        spans = pairwise([0, *(int(starts[0]) for starts in groups[1:]), len(self.text)])
        return [
            Objects(self.file, self.offset + start, self.text[start:stop], starts - start)
            for (start, stop), starts in zip(spans, groups, strict=True)
        ]


def blocks_of(file: File) -> Iterator[Block | DataError]:
    """Damage comes in its turn, so that any in the blocks before it is reported first."""
    with unchanging(file.local, file.name) as content:
        if content.read(len(codecs.BOM_UTF8)) != codecs.BOM_UTF8:
            content.seek(0)
        yield from _lines(file, content) if _is_lines(content) else _objects(file, content)


def _is_lines(content: BufferedReader) -> bool:
    if not content.peek(1).startswith(b"{"):
        return False
    start = content.tell()
    first = content.readline(LONGEST_RECORD).rstrip()
    content.seek(start)
    return first.endswith(b"}") and b"\r" not in first


def _lines(file: File, content: BufferedReader) -> Iterator[Block | DataError]:
    offset = content.tell()
    while True:
        # Finding its end first spares a copy of the block.
        content.seek(offset + BLOCK)
        size = BLOCK + len(content.readline(LONGEST_RECORD + 1))
        content.seek(offset)
        text = content.read(size)
        if not text:
            return
        last_line = text.rfind(b"\n", 0, BLOCK) + 1
        if len(text) - last_line > LONGEST_RECORD:
            yield Lines(file, offset, text[:last_line])
            yield damaged_at(file, offset + last_line, TOO_LARGE)
            return
        yield Lines(file, offset, text)
        offset += len(text)


def _next_mark(content: BufferedReader) -> bytes:
    """The next byte that is not white space, with the file left at it."""
    while ahead := content.peek(1):
        rest = ahead.lstrip(SPACE)
        content.read(len(ahead) - len(rest))
        if rest:
            return rest[:1]
    return b""


def _objects(file: File, content: BufferedReader) -> Iterator[Block | DataError]:
    """Those of one array, or objects that follow each other."""
    in_array = _next_mark(content) == b"["
    if in_array:
        content.read(1)
    offset = content.tell()
    text = b""
    while True:
        more = content.read(min(max(BLOCK, len(text)), LONGEST_RECORD + 1 - len(text)))
        text += more
        starts, ends, closing = _outline(text)
        if closing is not None or not more:
            break
        if len(starts) and starts[-1]:
            cut = int(starts[-1])  # the last record may go on
            yield Objects(file, offset, _without_commas(text[:cut], starts[:-1], ends), starts[:-1])
            offset += cut
            text = text[cut:]
        elif len(text) > LONGEST_RECORD:
            yield Objects(file, offset, text, starts, is_cut=True)
            yield damaged_at(file, offset, TOO_LARGE)
            return

    records = text[:closing] if in_array else text
    yield Objects(file, offset, _without_commas(records, starts, ends), starts)
    if in_array:
        content.seek(offset + len(records))
        if content.read(1) != b"]" or _next_mark(content):
            yield damaged_at(file, offset + min(len(records), len(text.rstrip())), NOT_CLOSED)


def _outline(text: bytes) -> tuple[Any, Any, int | None]:
    """Where the outermost values start and end, and the first bracket that closes something around them."""
    if b"\\" in text:
        text = text.replace(b"\\\\", b"__").replace(b'\\"', b"__")
    content = np.frombuffer(text, np.uint8)
    curly = content | CURLY
    brackets = np.flatnonzero((curly == ord("{")) | (curly == ord("}")))
    quotes_before = np.searchsorted(np.flatnonzero(content == ord('"')), brackets)
    brackets = brackets[quotes_before % 2 == 0]
    opens = curly[brackets] == ord("{")
    depths = np.cumsum(np.where(opens, 1, -1))
    starts = brackets[opens & (depths == 1)]
    ends = brackets[~opens & (depths == 0)]
    beyond = brackets[depths < 0]
    if not len(beyond):
        return starts, ends, None
    return starts[starts < beyond[0]], ends[ends < beyond[0]], int(beyond[0])


def _without_commas(text: bytes, starts: Any, ends: Any) -> bytes:
    """The one that may follow each record becomes a space."""
    content = np.frombuffer(text, np.uint8).copy()
    ends = ends[: len(starts)]
    next_starts = np.append(starts[1:], len(text))[: len(ends)]
    commas = np.append(np.flatnonzero(content == ord(",")), len(text))
    following = commas[np.searchsorted(commas, ends)]
    content[following[following < next_starts]] = ord(" ")
    return content.tobytes()
