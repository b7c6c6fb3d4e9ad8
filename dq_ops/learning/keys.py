"""The sets of columns that tell the rows of a sample apart."""

import math
from collections.abc import Sequence
from itertools import combinations

import numpy as np

from dq_ops.learning.sampled import Array, SampledColumn

KEY_TYPES = ("integer", "text", "date", "timestamp", "time", "binary", "boolean")
MOST_PARTS = 10
"""So many columns are tried in combinations."""
WIDEST_KEY, MOST_KEYS = 4, 5
WIDEST_NEAR_KEY = 8
FIRST_ROWS = 4000
ALL_ROWS = slice(None)

Key = tuple[SampledColumn, ...]


def count_combinations(columns: Sequence[SampledColumn], rows: Array | slice = ALL_ROWS) -> int:
    """How many different rows there are in these columns. Missing counts as a value."""
    codes = np.zeros(len(columns[0].codes), np.int64)[rows]
    room = 1
    for values in columns:
        width = len(values.counts) + 1
        if room * width >= 2**63:
            distinct, codes = np.unique(codes, return_inverse=True)
            room = len(distinct)
        codes = codes * width + values.codes[rows] + 1
        room *= width
    codes.sort()  # several times as fast as a hash table
    return int(np.count_nonzero(np.diff(codes))) + 1


def _unlikeliness(values: SampledColumn) -> int:
    """Identifiers name a row, and times and codes may; amounts do so by chance."""
    if values.is_identifier and values.words != "rownames":
        return 0
    if values.dated or values.type == "text":
        return 1
    return 2


def _is_unique(key: Key, rows: int) -> bool:
    """Most sets of columns repeat within the first few rows."""
    first = min(rows, FIRST_ROWS)
    return count_combinations(key, slice(first)) == first and count_combinations(key) == rows


def find_keys(columns: Sequence[SampledColumn]) -> list[Key]:
    """The smallest sets of complete columns in which no sampled row repeats, the likeliest first."""
    if not columns:
        return []
    rows = len(columns[0].codes)
    usable = [each for each in columns if each.type in KEY_TYPES and each.present == rows and len(each.counts) > 1]
    usable.sort(key=lambda values: (_unlikeliness(values), -len(values.counts)))
    keys: list[Key] = [(values,) for values in usable if len(values.counts) == rows]
    parts = [values for values in usable if len(values.counts) < rows][:MOST_PARTS]
    for width in range(2, WIDEST_KEY + 1):
        if len(keys) >= MOST_KEYS or (keys and width > len(keys[0]) + 1):
            break
        for key in combinations(parts, width):
            has_room = math.prod(len(values.counts) for values in key) >= rows
            is_smallest = not any(set(known) <= set(key) for known in keys)
            if has_room and is_smallest and _is_unique(key, rows):
                keys.append(key)
    keys.sort(key=lambda key: (len(key), sum(map(_unlikeliness, key))))
    return keys[:MOST_KEYS]


def find_near_key(columns: Sequence[SampledColumn]) -> Key:
    """For a sample without a key: few columns that tell its rows apart as well as any."""
    chosen: list[SampledColumn] = []
    distinct = 1
    for values in sorted(columns, key=lambda values: -len(values.counts))[:30]:
        with_it = count_combinations([*chosen, values])
        if with_it > distinct:
            chosen.append(values)
            distinct = with_it
        if len(chosen) == WIDEST_NEAR_KEY or distinct == len(values.codes):
            break
    return tuple(chosen)
