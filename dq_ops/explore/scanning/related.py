"""Which pairs of columns to check for suspect combinations, from a sample. The rules then judge the whole table."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from dq_ops.explore.scanning.survey import SurveyedColumn
from dq_ops.learning.census import MOST_VALUES, Census, hash_fraction, take_censuses
from dq_ops.learning.column_types import magnitude
from dq_ops.learning.dependence import FEWEST_OF_KEY
from dq_ops.learning.dependence_search import Candidate, find_dependences
from dq_ops.learning.histograms import spans_of
from dq_ops.learning.placeholders import find_placeholders
from dq_ops.learning.sampled import Array
from dq_ops.learning.stacking import substring
from dq_ops.sql.expr import Expr, coalesce, concat
from dq_ops.sql.parsing import replace
from dq_ops.sql.table import Table

SEPARATOR = "\x1f"
WIDTH = 60
FEW_SPANS = 100
MOST_COLUMNS = 150  # every pair of them is tried


def _repeats_enough(found: SurveyedColumn) -> bool:
    """Whether its values may repeat enough to determine or be determined."""
    column = found.column
    if found.distinct is not None:
        return 1 < found.distinct <= found.present / FEWEST_OF_KEY
    if column.type.kind in ("float", "decimal"):
        number = magnitude(column)
        return number is not None and len(spans_of(column.table, number)) <= FEW_SPANS
    return column.type.kind in ("integer", "boolean", "date", "timestamp")


def _thinning(surveyed: Sequence[SurveyedColumn]) -> Expr | None:
    """Some rows of a long table, by a hash of its most varied column, which costs far less than one of each row."""
    varied = max(surveyed, key=lambda found: found.distinct or 0)
    distinct = varied.distinct or 0
    wanted = 5 * MOST_VALUES
    commonest = max(varied.census.counts.values(), default=0)
    if distinct <= wanted or commonest + varied.missing >= varied.rows / 100:
        return None
    return hash_fraction(varied.column.text) < wanted / min(varied.rows, 10 * distinct)


def sample_rows(table: Table, surveyed: Sequence[SurveyedColumn]) -> tuple[list[SurveyedColumn], Census]:
    """The columns that may be related, and their combinations of values: the same on every engine."""
    kept = list(filter(_repeats_enough, surveyed))[:MOST_COLUMNS]
    if len(kept) < 2:
        return [], Census()
    pieces: list[Expr | str] = []
    for found in kept:
        text = replace(substring(found.column.text, 1, WIDTH), SEPARATOR, " ")
        pieces += [coalesce(text, ""), SEPARATOR]
    (sample,) = take_censuses(table, [concat(*pieces)], longest=(WIDTH + 1) * len(kept), only=_thinning(surveyed))
    return kept, sample


def _codes(columns: Sequence[SurveyedColumn], sample: Census) -> list[Array]:
    """For each column, a number for its value in each combination, or -1 for a missing one."""
    by_column = zip(*(row.split(SEPARATOR) for row in sample.counts), strict=True)
    codes = []
    for column, texts in zip(columns, by_column, strict=False):
        cells = pd.Series(texts, dtype=object)
        is_missing = cells.isin(["", *find_placeholders(column.census)])
        codes.append(pd.factorize(cells.mask(is_missing))[0])
    return codes


def find_pairs(columns: Sequence[SurveyedColumn], sample: Census) -> list[tuple[str, str]]:
    """For each column the one that best determines it. Those with the most exceptions come first."""
    if not sample.counts:
        return []
    # A combination stands for as many rows as a sample of that size would hold.
    scale = 1 if sample.complete else MOST_VALUES / sample.present
    weights = np.array([round(weight * scale) for weight in sample.weights.values()])
    codes = _codes(columns, sample)

    def merit(candidate: Candidate) -> float:
        """A key that says nothing of most rows must not win by being right about the rest."""
        coverage = candidate.dependence.rows / weights[codes[candidate.value] >= 0].sum()
        return float(candidate.dependence.strength * coverage**0.25)

    best: dict[int, Candidate] = {}
    for candidate in find_dependences(codes, weights):
        found = candidate.dependence
        may_hold = not sample.complete and found.is_even and found.strength >= 0.4  # with all the rows of its keys
        if found.holds or may_hold:
            best[candidate.value] = max(best.get(candidate.value, candidate), candidate, key=merit)

    def urgency(candidate: Candidate) -> tuple[bool, float, int]:
        found = candidate.dependence
        return bool(found.holds and found.exceptions), found.exceptions, candidate.value

    # Of two columns that determine each other only one can be blamed: the one that fits worse, or else the later.
    pairs: list[tuple[str, str]] = []
    for candidate in sorted(best.values(), key=urgency, reverse=True):
        key = columns[candidate.key].name
        value = columns[candidate.value].name
        if (value, key) not in pairs:
            pairs.append((key, value))
    return pairs
