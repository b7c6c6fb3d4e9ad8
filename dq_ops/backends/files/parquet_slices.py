"""A row group that is too large to decode at once.

Its columns can only be decoded from their start, so its slices share cursors. Each column has its own, and so one
thread decodes a column of one slice while another decodes the next column of the slice before.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from threading import Lock
from typing import Any

import pyarrow as pa

from dq_ops.backends.arrow import Array
from dq_ops.backends.files.parquet_bytes import BUFFER, OpenParquet
from dq_ops.backends.files.parquet_file import ParquetFile
from dq_ops.backends.files.parquet_types import Column

MOST_CURSORS = 3
"""A pass that goes back to some slices gets a cursor of its own, behind the first."""


class SlicedGroup:
    def __init__(self, part: ParquetFile, group: int, slice_rows: int) -> None:
        self._part = part
        self._group = group
        rows = part.stored.metadata.row_group(group).num_rows
        columns = part.layout.columns
        texts = [position for position, column in enumerate(columns) if column.is_plain_text]
        dictionaries = [position for position in texts if part.has_dictionary(group, position)]
        self._opened = OpenParquet(part.stored, part.leaves(dictionaries), BUFFER)
        self._fetching = Lock()
        self._columns = [_Cursors(partial(_slices, self._opened, group, rows, slice_rows, each)) for each in columns]

    def read(self, number: int, positions: Sequence[int]) -> list[Array]:
        with self._fetching:
            self._part.stored.fetch([self._group], self._part.leaves(positions))
        columns = self._part.layout.columns
        with self._opened.reading():
            return [columns[position].decoded(self._columns[position].take(number)) for position in positions]


def _slices(opened: OpenParquet, group: int, rows: int, slice_rows: int, column: Column) -> Iterator[pa.ChunkedArray]:
    """Arrow may give a slice in several batches."""
    batches = opened.batches(group, column.leaves, column.int96_unit, slice_rows)
    for start in range(0, rows, slice_rows):
        missing = min(slice_rows, rows - start)
        chunks = []
        for batch in batches:
            chunks.append(batch)
            missing -= len(batch)
            if missing <= 0:
                break
        if missing:
            raise pa.ArrowInvalid("the pages and the footer disagree on the number of rows")
        yield pa.chunked_array(chunks)


class _Cursors:
    """The slices of one column, in any order, and quickest in about their own."""

    def __init__(self, start: Callable[[], Iterator[pa.ChunkedArray]]) -> None:
        self._start = start
        self._lock = Lock()
        self._cursors: dict[int, Iterator[pa.ChunkedArray]] = {}
        """By the number of the slice that each gives next."""
        self._overtaken: dict[int, pa.ChunkedArray] = {}
        """Slices that were decoded on the way to a later one, and whose threads are probably about to ask."""

    def take(self, number: int) -> pa.ChunkedArray:
        with self._lock:
            if number in self._overtaken:
                return self._overtaken.pop(number)
            nearest = max((at for at in self._cursors if at <= number), default=0)
            cursor = self._cursors.pop(nearest) if nearest else self._start()
            for passed in range(nearest, number):
                self._overtaken[passed] = next(cursor)
                _drop_oldest(self._overtaken, pa.cpu_count())
            found = next(cursor)
            self._cursors[number + 1] = cursor
            _drop_oldest(self._cursors, MOST_CURSORS)
            return found


def _drop_oldest(held: dict[int, Any], most: int) -> None:
    if len(held) > most:
        del held[next(iter(held))]
