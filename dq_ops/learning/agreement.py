"""Which columns of a sample should be the same in all the rows about one thing, though many rows disagree.

Agreement far above chance is not enough: a player mostly stays with one team. The disagreement must also look like
error, by coming from some sources more than from others, or by being scattered over values that seldom recur. And
without a column of sources, most of a row must be about the thing: a customer's orders are no reports on the customer.
"""

import math
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from dq_ops.learning.dependence import FEWEST_OF_KEY, LARGE_KEY, Dependence
from dq_ops.learning.dependence_search import Candidate
from dq_ops.learning.sampled import Array

FEWEST_THINGS, MOST_REPORTS = 5, 100
"""A value in more rows than this, on average, is a category and names no thing."""
FEWEST_UNSOURCED, MOST_UNSOURCED = 10, 60
"""The same, where no column names the source of a row."""
WEAKEST = 0.12
MOST_DISSENT = 0.65


@dataclass(frozen=True)
class Vote:
    """How each row stands to the commonest value of its key."""

    counted: Array
    """The rows that have a value, and whose key has enough that do."""
    dissenting: Array
    gaps: int
    """Rows without a value, in keys that mostly have one."""
    dissenting_pairs: int
    agreeing_dissent: float
    """The chance that two dissenting rows of one key agree with each other."""


def take_vote(key: Array, value: Array) -> Vote:
    """Both have a code for each row, or -1 where it is missing."""
    usable = (key >= 0) & (value >= 0)
    keys = int(key.max()) + 1
    width = int(value.max()) + 1
    pairs, pair_of_row, counts = np.unique(key[usable] * width + value[usable], False, True, True)
    key_of_pair = pairs // width
    usual = np.zeros(keys, np.int64)
    np.maximum.at(usual, key_of_pair, counts)
    present = np.bincount(key[usable], minlength=keys)
    missing = np.bincount(key[(key >= 0) & (value < 0)], minlength=keys)

    dissenting = np.zeros(len(key), bool)
    dissenting[usable] = (counts < usual[key_of_pair])[pair_of_row]
    others = present - usual
    dissenting_pairs = int((others * (others - 1)).sum())
    agreeing_pairs = int((counts * (counts - 1)).sum() - (usual * (usual - 1)).sum())
    return Vote(
        counted=usable & (present[key] >= FEWEST_OF_KEY),
        dissenting=dissenting,
        gaps=int(missing[(usual >= 2) & (present >= missing)].sum()),
        dissenting_pairs=dissenting_pairs // 2,
        agreeing_dissent=agreeing_pairs / max(dissenting_pairs, 1),
    )


def _is_crossed(key: Array, other: Array) -> bool:
    """Whether each thing has about one row for each value of the other column, as for each source or each year."""
    usable = (key >= 0) & (other >= 0)
    width = int(other.max()) + 1
    cells = (int(key.max()) + 1) * width
    rows = int(usable.sum())
    if width < FEWEST_OF_KEY or not 0.1 * cells <= rows <= 1.1 * cells:
        return False
    repeats = rows - len(np.unique(key[usable] * width + other[usable]))
    by_chance = rows - cells * (1 - math.exp(-rows / cells))
    return rows >= 0.7 * len(key) and repeats <= by_chance / 3


def _gathers_by(source: Array, vote: Vote) -> bool:
    """Whether some sources dissent far more often than others."""
    rows = vote.counted & (source >= 0)
    if not 0 < vote.dissenting[rows].sum() < rows.sum():
        return False
    rate = vote.dissenting[rows].mean()
    reports = np.bincount(source[rows])
    dissent = np.bincount(source[rows], vote.dissenting[rows])
    seen = reports > 0
    chi_square = ((dissent - rate * reports)[seen] ** 2 / reports[seen]).sum() / (rate * (1 - rate))
    return bool(chi_square >= max(3 * seen.sum() + 10, 0.02 * rows.sum()))


def _blames_the_same_sources(source: Array, vote: Vote, others: Sequence[Vote]) -> bool:
    """Whether those dissent most that do in the other columns. Fewer rows show this than that some stand out."""
    has_source = source >= 0
    size = int(source.max()) + 1
    reports = np.zeros(size)
    dissent = np.zeros(size)
    for other in others:
        rows = other.counted & has_source
        reports += np.bincount(source[rows], minlength=size)
        dissent += np.bincount(source[rows], other.dissenting[rows], size)
    rows = vote.counted & has_source
    expected = (dissent / reports.clip(min=1))[source[rows]]
    if not rows.any() or np.ptp(expected) < 0.1 or not vote.dissenting[rows].std():
        return False
    correlation = np.corrcoef(expected, vote.dissenting[rows])[0, 1]
    return bool(correlation >= max(3.3 / math.sqrt(rows.sum()), 0.15))


def _times_chance(candidate: Candidate) -> float:
    found = candidate.dependence
    return found.agreeing / found.rows / found.chance


def _is_above_chance(candidate: Candidate) -> bool:
    found = candidate.dependence
    return found.keys >= FEWEST_THINGS and found.exceptions <= MOST_DISSENT * found.rows and found.strength >= WEAKEST


def _is_far_above_chance(candidate: Candidate) -> bool:
    strength = candidate.dependence.strength
    return strength >= 0.5 or (strength >= 0.15 and _times_chance(candidate) >= 3)


def _is_scattered(found: Dependence, vote: Vote) -> bool:
    """Whether every thing has its share of dissent, and the dissenters seldom agree."""
    seldom_agree = vote.dissenting_pairs >= 10 and vote.agreeing_dissent <= 0.45
    return found.strength >= 0.2 and found.is_spread and seldom_agree


def _is_misreported(candidate: Candidate, vote: Vote, has_bad_sources: bool) -> bool:
    """Where each source reports each thing once, though no source stands out in this column."""
    found = candidate.dependence
    if found.holds:
        has_few_reports = found.rows < LARGE_KEY * found.keys  # too few for an exception to be rare
        return bool(vote.gaps) or (found.exceptions > 0 and (has_bad_sources or has_few_reports))
    if found.strength >= 0.6 and has_bad_sources:
        return True
    if vote.dissenting_pairs < 10:
        has_one_truth = found.strength >= 0.45
    else:
        # Where a thing truly has a few values, those who lose the vote agree as often as any.
        has_one_truth = vote.agreeing_dissent <= min(0.45, 0.7 * found.agreeing / found.rows)
    is_far_above_chance = found.strength >= 0.6 or (found.strength >= 0.25 and _times_chance(candidate) >= 3)
    return is_far_above_chance and found.is_spread and has_one_truth


def _votes_of_key(
    columns: Sequence[Array], candidates: list[Candidate], labels: Collection[int], width: int
) -> Iterator[Candidate]:
    key = columns[candidates[0].key]
    crossed = [place for place, other in enumerate(columns) if _is_crossed(key, other)]
    sources = [columns[place] for place in crossed if place in labels]
    if crossed and not sources:
        return  # a thing in each year, whose values may change
    things = max(each.dependence.keys for each in candidates)
    if not sources and (things < FEWEST_UNSOURCED or len(key) > MOST_UNSOURCED * (key.max() + 1)):
        return

    votes = {candidate: take_vote(key, columns[candidate.value]) for candidate in candidates}
    by_source = [each for each, vote in votes.items() if any(_gathers_by(source, vote) for source in sources)]
    for candidate in [each for each in candidates if each not in by_source and not each.dependence.holds]:
        others = [vote for each, vote in votes.items() if each != candidate and _is_far_above_chance(each)]
        if any(_blames_the_same_sources(source, votes[candidate], others) for source in sources):
            by_source.append(candidate)
    exact = [each for each in candidates if each.dependence.strength >= 0.98]
    is_mostly_repeated = len(exact) >= max(2, len(columns) / 3)
    is_named = candidates[0].key in labels
    if not (is_named or by_source or is_mostly_repeated):
        return  # rows with the same weight or price are not about one thing
    scattered = [each for each, vote in votes.items() if _is_scattered(each.dependence, vote)]
    is_often_wrong = bool(sources) and is_named and sum(_times_chance(each) >= 10 for each in scattered) >= 2
    has_bad_sources = is_often_wrong or any(map(_is_far_above_chance, by_source))
    agreeing = sum(map(_is_far_above_chance, candidates))
    is_one_thing = bool(sources) or agreeing >= min(0.75 * (width - 1), width - 2)
    for candidate, vote in votes.items():
        found = candidate.dependence
        if candidate in by_source:
            is_error = has_bad_sources or is_mostly_repeated
        elif sources and (is_named or has_bad_sources) and _is_misreported(candidate, vote, has_bad_sources):
            is_error = True
        elif found.holds:
            is_error = bool(vote.gaps) and (found.is_noisy or not found.exceptions or is_mostly_repeated)
        elif not is_one_thing:
            is_error = False
        elif is_mostly_repeated:
            is_error = candidate in scattered and _times_chance(candidate) >= 1.8
        else:
            has_many_reports = found.rows >= 4.5 * found.keys  # in fewer, any dissent looks scattered
            is_error = has_many_reports and candidate in scattered and _times_chance(candidate) >= 10
        if is_error:
            yield candidate


def _coverage(key: Array) -> float:
    """The share of rows that are one of a few with their value. It is 0 for a category, which names no thing."""
    counts = np.bincount(key[key >= 0])
    if counts.sum() > MOST_REPORTS * len(counts):
        return 0
    return float(counts[counts >= FEWEST_OF_KEY].sum() / len(key))


def find_votes(
    columns: Sequence[Array], candidates: Sequence[Candidate], labels: Collection[int], width: int
) -> list[Candidate]:
    """The pairs in which the key's commonest value is likely the right one.

    `labels` are the columns whose values name something, such as a thing or a source, and measure nothing.
    `width` counts the table's columns, with those that are too varied to be in the sample.
    Of the keys that could settle a column, the one that tells most about the whole table is taken.
    """
    by_key = defaultdict(list)
    for candidate in filter(_is_above_chance, candidates):
        by_key[candidate.key].append(candidate)
    coverage = {key: _coverage(columns[key]) for key in by_key}

    def merit(key: int) -> tuple[bool, float]:
        """A disputed column predicts its key well too, but its wrong values stand alone, or repeat in a source."""
        has_sources = any(_is_crossed(columns[key], columns[label]) for label in labels)
        return has_sources, coverage[key] ** 4 * sum(each.dependence.strength for each in by_key[key])

    keys = sorted((key for key in by_key if coverage[key] >= 0.5), key=merit, reverse=True)

    votes: dict[int, Candidate] = {}
    settled: set[int] = set()
    for key in keys:
        if key in settled:
            continue  # it is only a property of a thing
        for candidate in _votes_of_key(columns, by_key[key], labels, width):
            if candidate.value not in settled:
                votes[candidate.value] = candidate
        settled |= {key, *votes, *(each.value for each in by_key[key] if each.dependence.holds)}
    return list(votes.values())
