"""The segments in which failures gather: proposed from a sample, and then confirmed by exact counts."""

import math
from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

MOST_SEGMENTS = 5
FEWEST_FAILURES = 3
LEAST_SHARE = 0.05
"""Of all failures, that a segment must add to those before it."""
LEAST_RATIO = 2
"""Of the failure rate in a segment to that in the other rows."""
FALSE_ALARMS = 0.001
"""The chance of naming any segment when failures are spread evenly."""

Values = dict[str, Hashable]
"""A segment: the value of one column, or of two."""
Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Counts:
    failed: int
    evaluated: int

    def __sub__(self, other: "Counts") -> "Counts":
        return Counts(self.failed - other.failed, self.evaluated - other.evaluated)


@dataclass(frozen=True)
class Proposal:
    segments: list[Values]
    """The most telling first. Each was chosen among the rows that are in none before it."""
    tried: int
    """How many segments the columns make."""


def _log_choose(n: int, k: int) -> float:
    return math.lgamma(n + 1) - math.lgamma(k + 1) - math.lgamma(n - k + 1)


def log_chance(part: Counts, whole: Counts) -> float:
    """The logarithm of the chance that rows drawn at random hold so many failures: Fisher's test, rounded up."""
    rest = whole - part
    part_passed = part.evaluated - part.failed
    rest_passed = rest.evaluated - rest.failed
    if min(part.failed, part_passed, rest.failed, rest_passed) < 0:  # the data changed between two counts
        return 0
    # Each further failure is less likely by this factor or a smaller one, so a geometric series bounds the tail.
    factor = part_passed * rest.failed / ((part.failed + 1) * (rest_passed + 1))
    if factor >= 1:
        return 0
    ways = _log_choose(part.evaluated, part.failed) + _log_choose(rest.evaluated, rest.failed)
    return min(ways - _log_choose(whole.evaluated, whole.failed) - math.log1p(-factor), 0)


def _fewest(failed: int) -> float:
    return max(FEWEST_FAILURES, LEAST_SHARE * failed)


def count_confirmed(added: Iterable[Counts], whole: Counts, tried: int, copies: int = 1) -> int:
    """How many of the proposed segments hold up. `added` counts the rows of each that are in none before it.

    Rows that fail in sets of `copies`, as duplicates do, are that much less evidence.
    """
    confirmed = 0
    left = whole
    for part in added:
        rest = left - part
        is_large = part.failed >= _fewest(whole.failed)
        is_worse = part.failed * rest.evaluated >= LEAST_RATIO * rest.failed * part.evaluated
        is_sure = log_chance(part, left) / copies <= math.log(FALSE_ALARMS / tried)
        if not (is_large and is_worse and is_sure):
            break
        confirmed += 1
        left = rest
    return confirmed


def _log_likelihood(failed: Floats, passed: Floats) -> Floats:
    """Of rows that all have the same chance to fail."""
    rows = np.maximum(failed + passed, 1)
    return failed * np.log(np.maximum(failed, 1) / rows) + passed * np.log(np.maximum(passed, 1) / rows)


def _best(failing: NDArray[np.bool_], passing: NDArray[np.bool_], fewest: float, tried: int) -> list[int]:
    """The one or two values that best tell failing rows from passing ones. Each matrix has a column for each value."""
    has_failing = failing.astype(float)
    has_passing = passing.astype(float)
    # How many rows have both of two values; on the diagonal, how many have the one.
    failed = has_failing.T @ has_failing
    passed = has_passing.T @ has_passing

    is_candidate = (failed >= fewest) & (failed * len(passing) > passed * len(failing))
    firsts, seconds = np.nonzero(np.triu(is_candidate))
    if not len(firsts):
        return []
    failed = failed[firsts, seconds]
    passed = passed[firsts, seconds]
    fit = _log_likelihood(failed, passed) + _log_likelihood(len(failing) - failed, len(passing) - passed)
    # Some second column always improves the fit by chance, so it must do better than that.
    fit[firsts != seconds] -= math.log(tried) + 2
    best = int(np.argmax(fit))
    return sorted({int(firsts[best]), int(seconds[best])})


def _count_segments(columns: Iterable[Sequence[Hashable]]) -> int:
    sizes = [len(set(cells)) for cells in columns]
    pairs = (sum(sizes) ** 2 - sum(size**2 for size in sizes)) // 2
    return max(sum(sizes) + pairs, 1)


def propose(columns: Mapping[str, Sequence[Hashable]], fails: Sequence[bool]) -> Proposal:
    """From some failing rows and some passing ones, each drawn at random, though at different rates."""
    tried = _count_segments(columns.values())
    is_failing = np.array(fails, bool)
    failing_rows = np.flatnonzero(is_failing).tolist()
    fewest = _fewest(len(failing_rows))

    common: list[tuple[str, Hashable]] = []
    holders = []
    for name, cells in columns.items():
        for value, count in Counter(cells[row] for row in failing_rows).items():
            if count >= fewest:
                common.append((name, value))
                holders.append([cell == value for cell in cells])
    if not common:
        return Proposal([], tried)
    holds = np.array(holders, bool).T

    segments: list[Values] = []
    while len(segments) < MOST_SEGMENTS:
        chosen = _best(holds[is_failing], holds[~is_failing], fewest, tried)
        if not chosen:
            break
        inside = holds[:, chosen].all(axis=1)
        part = Counts(int(is_failing[inside].sum()), int(inside.sum()))
        whole = Counts(int(is_failing.sum()), len(is_failing))
        if log_chance(part, whole) > -math.log(tried):  # no more than chance would give, so not worth counting
            break
        segments.append(dict(common[each] for each in chosen))
        holds = holds[~inside]
        is_failing = is_failing[~inside]
    return Proposal(segments, tried)
