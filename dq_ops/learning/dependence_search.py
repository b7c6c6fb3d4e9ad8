"""Which columns of a sample determine which."""

from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from dq_ops.learning.census import FEWEST_VALUES, MOST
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


class Exceptions:
    """Of a candidate, the rows that lack their key's commonest value. They may be true, and no errors."""

    def __init__(self, columns: Sequence[Array], weights: Array, candidate: Candidate) -> None:
        self.columns = columns
        self.candidate = candidate
        self.usable = (columns[candidate.key] >= 0) & (columns[candidate.value] >= 0)
        self.key = columns[candidate.key][self.usable].astype(np.int64)
        self.value = columns[candidate.value][self.usable]
        self.weights = weights[self.usable]

    @cached_property
    def _pair_counts(self) -> Array:
        """For each row, how many have its key and its value."""
        _, pair_of_row = np.unique(self.key * (self.value.max() + 1) + self.value, return_inverse=True)
        return np.bincount(pair_of_row, self.weights)[pair_of_row]

    @cached_property
    def _rows(self) -> Array:
        """The weights, with 0 for what is no exception."""
        usual = np.zeros(self.key.max() + 1)
        np.maximum.at(usual, self.key, self._pair_counts)
        return np.where(self._pair_counts < usual[self.key], self.weights, 0)

    def are_subdivisions(self) -> bool:
        """Whether most recur, and always with one key, as a state's lesser cities do."""
        if not self.candidate.dependence.is_noisy:
            return False
        value_counts = np.bincount(self.value, self.weights)[self.value]
        is_own = (self._pair_counts > 1) & (self._pair_counts >= 0.9 * value_counts)
        return bool(self._rows[is_own].sum() >= MOST * self._rows.sum())

    def second_key(self) -> int | None:
        """A column that accounts for them, as the country does where a product's price is in another currency.

        Most are then in rows with certain of its values, nearly all such rows are exceptions, and they agree.
        """
        total = self.candidate.dependence.exceptions
        if total < FEWEST_VALUES / 2 or 2 * self._rows[self._pair_counts > 1].sum() < total:
            return None
        if len(np.unique(self.key[self._rows > 0])) < 4:
            return None  # a few rows have much in common by chance
        fitting = []
        for place, column in enumerate(self.columns):
            other = column[self.usable] + 1
            rows = np.bincount(other, self.weights)
            gathered = np.bincount(other, self._rows)
            is_telling = (gathered >= 0.9 * rows) & (rows >= LARGE_KEY)
            if place in self.candidate[:2] or gathered[is_telling].sum() < MOST * total:
                continue
            _, both = np.unique(self.key * len(rows) + other, return_inverse=True)
            found = dependence_in_sample(both, self.value, self.weights)
            if found.rows >= self.weights.sum() / 2 and found.exceptions <= total / 2:
                fitting.append((len(rows), place))
        return min(fitting)[1] if fitting else None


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
