"""The cells of a sheet as text: their stored values, whatever their display format."""

from collections.abc import Sequence
from datetime import date, datetime, time
from itertools import chain, compress, pairwise
from types import NoneType
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from python_calamine import CalamineSheet, CellError

from dq_ops.backends.source import positional

DIGITS = 15
USUAL_KINDS = (float, str, date, datetime)


class Block(NamedTuple):
    """A rectangle of cells. Rows and columns are counted from 0."""

    top: int
    left: int
    columns: Sequence[pa.Array]

    @property
    def bottom(self) -> int:
        return self.top + len(self.columns[0])

    @property
    def right(self) -> int:
        return self.left + len(self.columns)


def _number(cell: float) -> str:
    """With the digits that Excel shows, and compares by. A whole number keeps all of its own, as it may be an id."""
    if not cell.is_integer():
        cell = float(f"{cell:.{DIGITS}g}")
    return str(int(cell)) if cell.is_integer() and abs(cell) <= 2**53 else repr(cell)


def _numbers(cells: Sequence[float | None], decimal: str) -> pa.Array:
    """Arrow writes most numbers as `_number` does."""
    numbers = pa.array(cells, pa.float64())
    values = numbers.to_numpy(zero_copy_only=False)
    sizes = np.abs(values)
    is_whole = (values == np.trunc(values)) & (sizes <= 2**53)
    if np.count_nonzero(is_whole) + numbers.null_count == len(numbers):
        return numbers.cast(pa.int64()).cast(pa.string())
    texts = numbers.cast(pa.string())
    is_plain = ((sizes >= 1e-4) & (sizes < 1e9)) | (values.view(np.int64) == 0)
    is_short = pc.binary_length(texts).to_numpy(zero_copy_only=False) <= DIGITS + len(".")
    is_other = ~(is_plain & is_short) & numbers.is_valid().to_numpy(zero_copy_only=False)
    if is_other.any():
        others = pa.array(map(_number, values[is_other].tolist()), pa.string())
        texts = pc.replace_with_mask(texts, is_other, others)
    return texts if decimal == "." else pc.replace_substring(texts, ".", decimal)


def _of_one_kind(kind: type, cells: Sequence[Any], decimal: str) -> pa.Array:
    """Those of the usual kinds may have None among them."""
    if kind is float:
        return _numbers(cells, decimal)
    if kind in (str, NoneType):
        texts = pa.array(cells, pa.string())
        is_empty = pc.equal(texts, "")
        return pc.if_else(is_empty, None, texts) if is_empty.true_count else texts
    if kind in (bool, int):
        return pa.array(cells).cast(pa.string())
    if kind is date:
        return pa.array(cells, pa.date32()).cast(pa.string())
    if kind is datetime:
        spaced = pa.array(cells, pa.timestamp("us")).cast(pa.string())
        return pc.replace_substring(pc.replace_substring(spaced, ".000000", ""), " ", "T")
    if kind is time:
        return pa.array(list(map(time.isoformat, cells)), pa.string())
    if kind is CellError:  # #DIV/0! is a bad value, and not a missing one
        return pa.array([cell.value for cell in cells], pa.string())
    return pa.array(list(map(str, cells)), pa.string())


def _texts(cells: Sequence[Any], decimal: str) -> pa.Array:
    kinds = set(map(type, cells))
    if any(kinds == {kind, NoneType} for kind in USUAL_KINDS):
        kinds.remove(NoneType)
    if len(kinds) == 1:
        return _of_one_kind(kinds.pop(), cells, decimal)
    kind_of_each = np.fromiter(map(id, map(type, cells)), np.uintp, len(cells))
    texts = pa.nulls(len(cells), pa.string())
    for kind in kinds - {NoneType}:
        is_of_kind = kind_of_each == id(kind)
        of_kind = _of_one_kind(kind, list(compress(cells, is_of_kind.tolist())), decimal)
        texts = pc.replace_with_mask(texts, is_of_kind, of_kind)
    return texts


def block_of(sheet: CalamineSheet, decimal: str) -> Block | None:
    """None if the sheet is empty."""
    if sheet.start is None:
        return None
    cells = list(chain.from_iterable(sheet.to_python(preserve_errors=True, empty_as_none=True)))
    columns = [_texts(cells[position :: sheet.width], decimal) for position in range(sheet.width)]
    return Block(*sheet.start, columns)


def width_of(blocks: Sequence[Block]) -> int:
    return max((block.right for block in blocks), default=0) - min((block.left for block in blocks), default=0)


def are_in_order(blocks: Sequence[Block]) -> bool:
    return all(above.bottom <= below.top for above, below in pairwise(blocks))


def as_table(blocks: Sequence[Block]) -> pa.Table:
    """From the sheet's first row, and from its first column that has a cell."""
    left = min((block.left for block in blocks), default=0)
    columns: list[list[pa.Array]] = [[] for _ in range(max(width_of(blocks), 1))]
    height = 0
    for block in blocks:
        gap = pa.nulls(block.top - height, pa.string())
        absent = pa.nulls(block.bottom - block.top, pa.string())
        own = dict(enumerate(block.columns, block.left - left))
        for position, chunks in enumerate(columns):
            chunks += [gap, own.get(position, absent)]
        height = block.bottom
    filled = [pa.chunked_array(list(filter(len, chunks)), pa.string()) for chunks in columns]
    return pa.table(filled, positional(len(columns)))
