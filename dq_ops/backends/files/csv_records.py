"""Where the records of some CSV bytes end, and whether their quotes are in order. Arrow's parser would forgive much."""

import re
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from dq_ops.backends.files.csv_layout import CsvLayout
from dq_ops.backends.files.limits import LONGEST_LINE
from dq_ops.backends.files.lines import CR, LF

Offsets = NDArray[np.intp]
CACHED = 2**19
"""So many bytes stay in the processor's cache from one step to the next."""


def _offsets_of(mark: str, data: bytes) -> Offsets:
    if not mark or mark.encode() not in data:
        return np.empty(0, np.intp)
    content = np.frombuffer(data, np.uint8)
    found = []
    for start in range(0, len(data), CACHED):
        offsets = np.flatnonzero(content[start : start + CACHED] == ord(mark))
        offsets += start
        found.append(offsets)
    return np.concatenate(found)


def _border_on_fields(data: bytes, offsets: Offsets, layout: CsvLayout) -> bool:
    """Whether only delimiters, line ends and quotes are at these offsets. One outside the data reads its own quote."""
    found = np.frombuffer(data, np.uint8).take(offsets, mode="clip")
    return not found.tobytes().translate(None, f"{layout.delimiter}{layout.quote}\r\n".encode())


def _literal_quotes(data: bytes, layout: CsvLayout) -> Offsets:
    """A quote is only text in a field that does not start with one, as an inch mark is."""
    quote = re.escape(layout.quote)
    delimiter = re.escape(layout.delimiter)
    rest_of_quoted = rf"(?<![^{delimiter}\r\n]{quote})(?:[^{quote}]++|{quote}{quote})*+{quote}?"
    found = re.finditer(f"{quote}(?:{rest_of_quoted}|())".encode(), data)
    return np.array([each.start() for each in found if each.lastindex], np.intp)


def _may_be_padded(data: bytes, quotes: Offsets, layout: CsvLayout) -> bool:
    """Whether one of these comes after a space that starts a field."""
    after_space = quotes[np.frombuffer(data, np.uint8).take(quotes - 1, mode="clip") == ord(" ")]
    starts = f"{layout.delimiter}\r\n".encode()
    return any(offset == 1 or data[offset - 2] in starts for offset in after_space.tolist())


def _is_standard(data: bytes, layout: CsvLayout) -> bool:
    if not (layout.delimiter + layout.quote).isascii():
        return False
    if layout.escape and layout.escape.encode() in data:
        return False
    return not (layout.spaced and layout.quote and layout.quote.encode() in data)


def after_last_line(data: bytes, end: int) -> int:
    """Where the last line ends that is whole before this offset. A carriage return just there may be half an end."""
    after_feed = data.rfind(b"\n", 0, end) + 1
    return max(after_feed, data.rfind(b"\r", after_feed, max(end - 1, 0)) + 1)


def _after_last_record(data: bytes, quotes: Offsets, end: int) -> int:
    end = after_last_line(data, end)
    while (count := quotes.searchsorted(end)) % 2:
        end = after_last_line(data, int(quotes[count - 1]))
    return end


@dataclass(frozen=True)
class Records:
    """The whole records among bytes that start with one. An empty line is a record."""

    data: bytes
    size: int
    """Where the last one ends."""
    quotes: Offsets
    """Those that open and close fields, in turn. A doubled quote closes one and opens it again."""

    @classmethod
    def find(cls, data: bytes, layout: CsvLayout, is_last: bool) -> Self | None:
        """None if the bytes are damaged, or in a dialect that Arrow lacks. Unless `is_last`, they end anywhere."""
        if not _is_standard(data, layout):
            return None
        quotes = _offsets_of(layout.quote, data)
        if not _border_on_fields(data, quotes[::2] - 1, layout):
            literal = _literal_quotes(data, layout)
            if _may_be_padded(data, literal, layout):
                return None
            quotes = np.delete(quotes, quotes.searchsorted(literal))
        if not _border_on_fields(data, quotes[1::2] + 1, layout) or (is_last and len(quotes) % 2):
            return None
        size = len(data) if is_last else _after_last_record(data, quotes, len(data))
        if len(data) - size > LONGEST_LINE:
            return None
        return cls(data, size, quotes[: quotes.searchsorted(size)])

    @cached_property
    def may_span_lines(self) -> bool:
        """Whether there may be a line break inside quotes. It is looked for only if few fields are quoted."""
        if not len(self.quotes):
            return False
        if len(self.quotes) > self.size // 50:
            return True
        stretches = self._between(self.quotes)
        quoted = stretches.take(np.arange(0, len(stretches), 2)).buffers()[2].to_pybytes()
        return b"\n" in quoted or b"\r" in quoted

    @cached_property
    def line_bounds(self) -> Offsets:
        """Where each line starts, and where the last ends."""
        ends = _offsets_of("\n", self.data)
        returns = _offsets_of("\r", self.data)
        alone = returns[np.frombuffer(self.data, np.uint8).take(returns + 1, mode="clip") != LF]
        if len(alone):
            ends = np.sort(np.concatenate([ends, alone]))
        return np.concatenate([[0], ends[ends < self.size - 1] + 1, [self.size]])

    @cached_property
    def _is_in_quotes(self) -> NDArray[np.bool_]:
        """For each of the `line_bounds`."""
        return (self.quotes.searchsorted(self.line_bounds) & 1).astype(bool)

    @cached_property
    def bounds(self) -> Offsets:
        """Where each record starts, and where the last ends."""
        return self.line_bounds.compress(~self._is_in_quotes)

    @property
    def first_lines(self) -> Offsets:
        """The line on which each record starts, from 1."""
        return np.flatnonzero(~self._is_in_quotes[:-1]) + 1

    def blocks(self, size: int) -> list[tuple[int, int]]:
        """Where runs of whole records start and end that have about this size."""
        cuts = [_after_last_record(self.data, self.quotes, end) for end in range(size, self.size, size)]
        return list(pairwise(sorted({0, *cuts, self.size})))

    def are_empty(self, numbers: Offsets) -> NDArray[np.bool_]:
        """Whether these records are empty lines."""
        first = np.frombuffer(self.data, np.uint8).take(self.bounds.take(numbers))
        return np.isin(first, (CR, LF))

    def with_full_lines(self, delimiter: str, width: int) -> Offsets:
        """The numbers of those that have two or more lines with delimiters enough for a row."""
        if not self.may_span_lines or len(self.bounds) == len(self.line_bounds):
            return np.empty(0, np.intp)
        lines = np.flatnonzero(self._is_in_quotes[:-1] | self._is_in_quotes[1:])
        delimiters = pc.count_substring(self._between(self.line_bounds).take(lines), delimiter).to_numpy()
        full_lines = self.line_bounds[lines[delimiters >= width - 1]]
        numbers = self.bounds.searchsorted(full_lines, side="right") - 1
        return np.unique(numbers[1:][np.diff(numbers) == 0])

    def _between(self, offsets: Offsets) -> pa.Array:
        """The bytes from each offset to the next, without a copy."""
        buffers = [None, pa.py_buffer(offsets.astype(np.int64)), pa.py_buffer(self.data)]
        return pa.Array.from_buffers(pa.large_binary(), len(offsets) - 1, buffers)
