"""Which rows have equal keys. Missing equals missing."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dq_ops.backends.local.kernels.arrays import TEXT, NoKernelError, ends_of, text_parts, to_numpy
from dq_ops.backends.local.kernels.numbers import without_negative_zero
from dq_ops.backends.local.kernels.vector import Vector

ODD = np.uint64(0x9E3779B97F4A7C15)
OF_NULL = np.uint64(0x2545F4914F6CDD1D)
WORD = 8
HASHED_BYTES = 256
FIRST_BYTES = np.array([2 ** (8 * count) - 1 for count in range(WORD + 1)], np.uint64)


def _numbered(values: pa.Array) -> tuple[Any, int]:
    if values.type == pa.int64() and not values.null_count:
        least, greatest = ends_of(values)
        if greatest - least < len(values):  # integers that lie close together number themselves
            return to_numpy(values) - least, greatest - least + 1
    encoded = pc.dictionary_encode(without_negative_zero(values), null_encoding="encode")
    return to_numpy(encoded.indices), len(encoded.dictionary)


def _by_row(key: Vector, of_values: Any) -> Any:
    return of_values if key.codes is None else of_values.take(to_numpy(key.codes.places))


def groups_of(keys: Sequence[Vector], size: int) -> tuple[Any, int]:
    """The number of each row's group, and a count that all those numbers are below. A number may have no row."""
    groups = np.zeros(size, np.int32)
    count = 1
    for key in keys:
        if key.is_constant:
            continue
        numbers, different = _numbered(key.values)
        numbers = _by_row(key, numbers)
        if count == 1:
            groups = numbers
            count = different
        else:
            groups, count = _numbered(pa.array(groups.astype(np.int64) * different + numbers))
    return groups, count


def _mix(hashes: Any) -> Any:
    """In place. Different numbers stay different, and 0 stays 0."""
    hashes *= ODD
    hashes ^= hashes >> np.uint64(32)
    return hashes


def _text_hashes(texts: pa.Array) -> Any:
    """A word of every text at a time. Words past a text's end add nothing, so its neighbours do not matter."""
    offsets, content = text_parts(texts)
    starts = offsets[:-1]
    lengths = np.diff(offsets)
    padded = np.zeros(len(content) + HASHED_BYTES + WORD, np.uint8)
    padded[: len(content)] = np.frombuffer(content, np.uint8)
    hashes = lengths.astype(np.uint64)
    for at in range(0, min(int(lengths.max()), HASHED_BYTES), WORD):
        word_at_each_byte: Any = np.ndarray(len(content) + 1, np.uint64, padded, at, strides=(1,))
        words = word_at_each_byte[starts]
        words &= FIRST_BYTES.take(lengths - at, mode="clip")
        words *= np.uint64(2 * at + 1)
        hashes += _mix(_mix(words))
    return hashes


def _hashes(values: pa.Array) -> Any:
    if values.type in (TEXT, pa.large_binary()):
        hashes = _text_hashes(values)
    elif pa.types.is_decimal(values.type):  # the lower half of each
        hashes = np.frombuffer(values.buffers()[1], np.uint64, 2 * len(values), 16 * values.offset)[::2]
    elif pa.types.is_floating(values.type):
        hashes = to_numpy(without_negative_zero(values).cast(pa.float64())).view(np.uint64)
    elif values.type in (pa.int64(), pa.bool_()):
        hashes = to_numpy(values.cast(pa.int64())).view(np.uint64)
    else:
        raise NoKernelError
    return np.where(to_numpy(values.is_null()), OF_NULL, hashes) if values.null_count else hashes


def hashes_of(keys: Sequence[Vector], size: int) -> Any:
    """Rows with equal keys have equal hashes, in any batch."""
    hashes = np.zeros(size, np.uint64)
    for key in keys:
        hashes += _by_row(key, _hashes(key.values))
        _mix(hashes)
    return hashes
