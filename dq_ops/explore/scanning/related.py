"""Which pairs of columns to check for suspect combinations, from a sample. The rules then judge the whole table."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dq_ops.explore.scanning.survey import SurveyedColumn, SurveyedTable
from dq_ops.learning.agreement import (
    FEWEST_THINGS,
    FEWEST_UNSOURCED,
    MOST_REPORTS,
    MOST_UNSOURCED,
    find_votes,
    take_vote,
)
from dq_ops.learning.census import MOST_VALUES, Census, hash_fraction, take_censuses
from dq_ops.learning.column_types import magnitude
from dq_ops.learning.data_classes import name_words
from dq_ops.learning.dependence import FEWEST_OF_KEY
from dq_ops.learning.dependence_search import Candidate, Exceptions, find_dependences
from dq_ops.learning.histograms import spans_of
from dq_ops.learning.identifiers import is_named_as_identifier
from dq_ops.learning.placeholders import find_placeholders
from dq_ops.learning.sampled import Array
from dq_ops.learning.stacking import substring
from dq_ops.rules.suspects import NotSuspect
from dq_ops.sql.expr import Expr, coalesce, concat
from dq_ops.sql.parsing import replace
from dq_ops.sql.table import Table

SEPARATOR = "\x1f"
WIDTH = 60
FEW_SPANS = 100
MOST_COLUMNS = 150  # every pair of them is tried
SOURCE = r"\b(?:source|src|feed|provider|vendor|site|supplier|system)\b"
PERIOD = r"\b(?:year|season|quarter|month|week|day|date|period|term|wave|round)$"
PERIODS = r"(?:(?:19|20)\d\d[-/ ]?[QHW]?\d{1,4}|(?:FY|[QH]\d|[A-Z][a-z]{2,8})[-/ ](?:19|20)\d\d)"
"""By name or by value. A thing may change from one to the next, so they are no sources."""


class Sample(NamedTuple):
    columns: list[SurveyedColumn]
    """Those that may be related."""
    rows: Census
    """Their combinations of values: the same on every engine."""
    is_whole: bool
    keys: frozenset[int] = frozenset()
    """The places of the columns that repeat enough to determine another."""
    width: int = 0
    """How many of the table's columns say something of a row: not those that are constant, or that number the rows."""


def _repeats_enough(found: SurveyedColumn) -> bool:
    """Whether its values may repeat enough to determine or be determined."""
    column = found.column
    if found.distinct is not None:
        return 1 < found.distinct <= found.present / FEWEST_OF_KEY
    if column.type.kind in ("float", "decimal"):
        number = magnitude(column)
        return number is not None and len(spans_of(column.table, number)) <= FEW_SPANS
    return column.type.kind in ("integer", "boolean", "date", "timestamp")


def _things(surveyed: Sequence[SurveyedColumn]) -> list[SurveyedColumn]:
    """The columns that may be a key with a few rows for each thing."""
    has_sources = any(re.search(SOURCE, name_words(found.name)) for found in surveyed)
    fewest = FEWEST_THINGS if has_sources else FEWEST_UNSOURCED
    most = MOST_REPORTS if has_sources else MOST_UNSOURCED
    varied = [(found, found.distinct) for found in surveyed if found.distinct and found.distinct >= fewest]
    return [found for found, distinct in varied if FEWEST_OF_KEY * distinct <= found.present <= most * distinct]


def _may_be_disputed(found: SurveyedColumn) -> bool:
    """Wrong values make a column more varied than its key."""
    if found.distinct is None:
        return found.column.type.kind in ("float", "decimal")
    return 1 < found.distinct <= 0.75 * found.present


def _is_label(found: SurveyedColumn) -> bool:
    if re.search(PERIOD, name_words(found.name)) or (found.is_words and found.census.share_matching(PERIODS) > 0.9):
        return False
    if found.quantities:
        return False
    return found.is_words or is_named_as_identifier(found.name) or bool(re.search(SOURCE, name_words(found.name)))


def _is_spread(found: SurveyedColumn) -> bool:
    commonest = max(found.census.counts.values(), default=0)
    return commonest + found.missing < found.rows / 100


def _thinning(surveyed: Sequence[SurveyedColumn]) -> Expr | None:
    """Some rows of a long table, by a hash of one column, which costs far less than one of each row."""
    things = list(filter(_is_spread, _things(surveyed)))
    if things and things[0].rows > MOST_VALUES:
        # All the rows of some things, or they could not be compared.
        key = max(things, key=lambda found: (is_named_as_identifier(found.name), found.is_words, found.distinct))
        return hash_fraction(key.column.text) < 0.9 * MOST_VALUES / key.rows
    varied = max(surveyed, key=lambda found: found.distinct or 0)
    distinct = varied.distinct or 0
    wanted = 5 * MOST_VALUES
    if distinct <= wanted or not _is_spread(varied):
        return None
    return hash_fraction(varied.column.text) < wanted / min(varied.rows, 10 * distinct)


def sample_rows(table: Table, surveyed: Sequence[SurveyedColumn]) -> Sample:
    has_things = any(found.type in ("text", "integer") for found in _things(surveyed))
    kept = [found for found in surveyed if _repeats_enough(found) or (has_things and _may_be_disputed(found))]
    kept = kept[:MOST_COLUMNS]
    if len(kept) < 2:
        return Sample([], Census(), True)
    pieces: list[Expr | str] = []
    for found in kept:
        text = replace(substring(found.column.text, 1, WIDTH), SEPARATOR, " ")
        pieces += [coalesce(text, ""), SEPARATOR]
    thinning = _thinning(surveyed)
    (rows,) = take_censuses(table, [concat(*pieces)], longest=(WIDTH + 1) * len(kept), only=thinning)
    keys = frozenset(place for place, found in enumerate(kept) if _repeats_enough(found))
    width = sum(found.distinct != 1 and found.present > 0 and found.repeats is None for found in surveyed)
    return Sample(kept, rows, rows.complete and thinning is None, keys, width)


def _codes(columns: Sequence[SurveyedColumn], sample: Census) -> list[Array]:
    """For each column, a number for its value in each combination, or -1 for a missing one."""
    by_column = zip(*(row.split(SEPARATOR) for row in sample.counts), strict=True)
    codes = []
    for column, texts in zip(columns, by_column, strict=False):
        places = dict.fromkeys(["", *find_placeholders(column.census)], -1)
        present = [text for text in dict.fromkeys(texts) if text not in places]
        places.update(zip(present, range(len(present)), strict=True))
        codes.append(np.fromiter(map(places.__getitem__, texts), np.int64))
    return codes


def _best_keys(candidates: Sequence[Candidate], codes: list[Array], weights: Array, is_whole: bool) -> list[Candidate]:
    """For each column the one that best determines it. Those with the most exceptions come first."""

    def merit(candidate: Candidate) -> float:
        """A key that says nothing of most rows must not win by being right about the rest."""
        coverage = candidate.dependence.rows / weights[codes[candidate.value] >= 0].sum()
        return float(candidate.dependence.strength * coverage**0.25)

    def urgency(candidate: Candidate) -> tuple[bool, float, int]:
        found = candidate.dependence
        return bool(found.holds and found.exceptions), found.exceptions, candidate.value

    best: dict[int, Candidate] = {}
    for candidate in candidates:
        found = candidate.dependence
        may_hold = not is_whole and found.is_even and found.strength >= 0.4  # with all the rows of its keys
        if found.holds or may_hold:
            best[candidate.value] = max(best.get(candidate.value, candidate), candidate, key=merit)
    return sorted(best.values(), key=urgency, reverse=True)


def _blame_the_same_rows(one: Array, other: Array, weights: Array) -> bool:
    """Of two columns that determine each other. They do not if each has typos of its own."""
    one = np.repeat(one, weights)
    other = np.repeat(other, weights)
    blamed = take_vote(other, one).dissenting
    return bool(2 * (blamed & ~take_vote(one, other).dissenting).sum() <= blamed.sum())


def find_pairs(sample: Sample) -> list[NotSuspect]:
    """At most one rule for each column, the most telling first."""
    columns = sample.columns
    if not sample.rows.counts:
        return []
    # A combination stands for as many rows as a sample of that size would hold.
    scale = 1 if sample.rows.complete else MOST_VALUES / sample.rows.present
    weights = np.array([round(weight * scale) for weight in sample.rows.weights.values()])
    codes = _codes(columns, sample.rows)
    candidates = list(find_dependences(codes, weights, sample.keys))

    votes = []
    if weights.sum() <= 5 * MOST_VALUES:  # more rows in so few combinations are about categories, and not things
        labels = [place for place, found in enumerate(columns) if _is_label(found)]
        votes = find_votes([np.repeat(column, weights) for column in codes], candidates, labels, sample.width)
    disputed = {vote.value for vote in votes}
    unreliable = {vote.value for vote in votes if vote.dependence.strength < 0.85}
    undisputed = [each for each in candidates if each.key not in unreliable and each.value not in disputed]

    # Of two columns that determine each other only one can be blamed: the one that fits worse, or else the later.
    pairs = dict.fromkeys(votes, "vote")
    taken = {(vote.key, vote.value) for vote in votes}
    for candidate in _best_keys(undisputed, codes, weights, sample.is_whole):
        key, value, _ = candidate
        if (value, key) not in taken or not _blame_the_same_rows(codes[value], codes[key], weights.clip(max=100)):
            pairs[candidate] = "dependence"
            taken.add((key, value))

    rules = []
    for candidate, method in pairs.items():
        places = [candidate.key, candidate.value]
        exceptions = Exceptions(codes, weights, candidate)
        second_key = exceptions.second_key()
        if second_key is not None:
            places.insert(1, second_key)
        elif method == "dependence" and exceptions.are_subdivisions():
            continue
        rules.append(_rule([columns[place] for place in places], method))
    return rules


def find_neighbours(surveyed: SurveyedTable) -> list[NotSuspect]:
    """For the columns into which a neighbour may have run, and for that neighbour if it was left empty."""
    rules = []
    for place, other in surveyed.run_ins:
        found = surveyed.columns[place]
        neighbour = surveyed.columns[other]
        rules.append(_rule([neighbour, found], "run_in"))
        if neighbour.gaps:
            rules.append(_rule([found, neighbour], "moved"))
    return rules


def _rule(columns: Sequence[SurveyedColumn], method: str) -> NotSuspect:
    keys: dict[str, object] = {"columns": tuple(found.name for found in columns)}
    if method != "dependence":
        keys["method"] = method
    return NotSuspect.model_validate(keys)
