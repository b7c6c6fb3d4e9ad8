"""Lines of a text file, as an editor counts them: from 1, and each ended by LF, by CRLF or by CR alone."""

from bisect import bisect_right, insort
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

Numbers = NDArray[np.intp]
BLOCK = 2**19
CR = ord("\r")
LF = ord("\n")


def _is_line_end(data: bytes) -> NDArray[np.bool_]:
    """For each byte but the last, which only tells whether a carriage return stands alone."""
    content = np.frombuffer(data, np.uint8)
    is_feed = content == LF
    is_end: NDArray[np.bool_] = is_feed[:-1]
    if b"\r" in data:
        is_end = is_end | ((content[:-1] == CR) & ~is_feed[1:])
    return is_end


def lines_down(data: bytes, offsets: Numbers) -> Numbers:
    """How many lines each of these bytes lies below the first."""
    return np.flatnonzero(_is_line_end(data)).searchsorted(offsets)


class LineCounter:
    """It goes on from the nearest offset that it was asked about, so a file is counted only once."""

    def __init__(self, read: Callable[[int, int], bytes]) -> None:
        self._read = read
        self._known = [(0, 1)]
        """Offsets in order, each with its line."""

    def line_at(self, offset: int) -> int:
        """That of a byte of the file."""
        known, line = self._known[bisect_right(self._known, offset, key=lambda each: each[0]) - 1]
        for start in range(known, offset, BLOCK):
            block = self._read(start, min(start + BLOCK, offset) + 1)
            line += int(np.count_nonzero(_is_line_end(block)))
        insort(self._known, (offset, line))
        return line
