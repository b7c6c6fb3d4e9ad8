"""Which columns of a sample determine which."""

from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from dq_ops.learning.census import FEWEST_VALUES
from dq_ops.learning.dependence import FEWEST_OF_KEY, LARGE_KEY, WEAKEST, Dependence
from dq_ops.learning.sampled import Array

TRIED_PAIRS = 2000


class Candidate(NamedTuple):
    key: int
    value: int
    """Both are places in the list of columns."""
    dependence: Dependence


def find_dependences(
    columns: Sequence[Array], weights: Array | None = None, keys: Collection[int] | None = None
) -> Iterator[Candidate]:
    """The pairs of columns that have enough rows to judge by and are not clearly unrelated.

    A column has a code for each row, from 0, or -1 where it is missing. `weights` says how many times a row counts.
    `keys` are the places of the columns to try as keys; by default all are.
    """
    if len(columns) < 2 or not len(columns[0]):
        return
    if weights is None:
        weights = np.ones(len(columns[0]), np.int64)
    # Mixed, since neighbouring rows agree in whatever the table is sorted by.
    mixed = np.random.default_rng(0).permutation(np.repeat(np.arange(len(weights)), weights))
    cells = np.column_stack(columns)
    chances = np.array([_chance(column[column >= 0], weights[column >= 0]) for column in columns])
    for key, codes in enumerate(columns):
        if keys is not None and key not in keys:
            continue
        for value in _worth_trying(codes, cells, mixed, chances):
            if value == key:
                continue
            found = dependence_in_sample(codes, columns[value], weights)
            if found.rows >= FEWEST_VALUES:
                yield Candidate(key, value, found)


def _worth_trying(key: Array, cells: Array, mixed: Array, chances: Array) -> list[int]:
    """Some pairs of rows that share a key rule out most columns at once, if they agree there only by chance."""
    rows = mixed[key[mixed] >= 0]
    rows = rows[np.argsort(key[rows], kind="stable")]
    starts = np.flatnonzero(np.diff(key[rows]) == 0)
    if len(starts) < FEWEST_VALUES / 2:
        return []
    starts = starts[:: len(starts) // TRIED_PAIRS + 1]
    first = cells[rows[starts]]
    second = cells[rows[starts + 1]]
    both_present = (first >= 0) & (second >= 0)
    disagreeing = (both_present & (first != second)).sum(axis=0)
    by_chance = both_present.sum(axis=0) * (1 - chances)
    # Half the weakest strength, since so few pairs measure it roughly. Where they cannot at all, the column is tried.
    may_depend = (disagreeing <= by_chance * (1 - WEAKEST / 2)) | (by_chance < 10)
    return np.flatnonzero(may_depend & (chances < 1)).tolist()


def _chance(values: Array, weights: Array) -> float:
    """That two rows agree."""
    if not weights.sum():
        return 1
    shares = np.bincount(values, weights) / weights.sum()
    return float((shares**2).sum())


def dependence_in_sample(key: Array, value: Array, weights: Array) -> Dependence:
    """The sums that `PairCounts` takes in the engine."""
    usable = (key >= 0) & (value >= 0)
    width = max(int(value.max()) + 1, 1)
    pairs, pair_of_row = np.unique(key[usable].astype(np.int64) * width + value[usable], return_inverse=True)
    counts = np.bincount(pair_of_row, weights[usable])
    key_of_pair = pairs // width

    rows = np.bincount(key_of_pair, counts)
    agreeing_pairs = np.bincount(key_of_pair, counts * (counts - 1))
    usual = np.zeros(len(rows))
    np.maximum.at(usual, key_of_pair, counts)

    enough = rows >= FEWEST_OF_KEY
    exceptions = (rows - usual)[enough]
    rows = rows[enough]
    return Dependence(
        keys=len(rows),
        large_keys=int((rows >= LARGE_KEY).sum()),
        rows=rows.sum(),
        exceptions=exceptions.sum(),
        squared_exceptions=(exceptions**2 / rows).sum(),
        agreeing=(agreeing_pairs[enough] / (rows - 1)).sum(),
        squared_rows=(rows**2).sum(),
        chance=_chance(value[usable], weights[usable]),
    )
