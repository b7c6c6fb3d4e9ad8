"""Which columns nearly determine which, from a sample of the rows. The rules then judge the whole table."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from dq_ops.explore.scanning.survey import Surveyed
from dq_ops.learning.batch_summary import part
from dq_ops.learning.census import MOST_VALUES, Census, count_values, draw, sizes_of
from dq_ops.learning.conventions import placeholders
from dq_ops.learning.dependence import FEWEST_OF_KEY, LARGE_KEY, Dependence
from dq_ops.rules.learned import FEWEST_VALUES
from dq_ops.rules.suspects import magnitude
from dq_ops.sql.expr import Expr, coalesce, concat
from dq_ops.sql.parsing import replace
from dq_ops.sql.table import Table

BETWEEN, WIDTH = "\x1f", 60
FEW_SIZES = 100
MOST_COLUMNS = 150  # every pair of them is tried
Array = NDArray[np.int64]


def _repeats(found: Surveyed) -> bool:
    """Whether its values may repeat enough to determine or be determined."""
    column = found.column
    if found.distinct is not None:
        return 1 < found.distinct <= found.present / FEWEST_OF_KEY
    if column.type.kind in ("float", "decimal") and (number := magnitude(column)) is not None:
        return len(sizes_of(column.table, number)) <= FEW_SIZES
    return column.type.kind in ("integer", "boolean", "date", "timestamp")


def _thinned(surveyed: Sequence[Surveyed]) -> Expr | None:
    """Some rows of a long table, by a hash of its most varied column, which costs far less than one of each row."""
    varied = max(surveyed, key=lambda found: found.distinct or 0)
    wanted, distinct = 5 * MOST_VALUES, varied.distinct or 0
    is_even = distinct > wanted and max(varied.census.counts.values(), default=0) + varied.missing < varied.rows / 100
    return draw(varied.column.text) < wanted / min(varied.rows, 10 * distinct) if is_even else None


def sample_rows(table: Table, surveyed: Sequence[Surveyed]) -> tuple[list[Surveyed], Census]:
    """The columns that may be related, and their combinations of values: the same on every engine."""
    if len(kept := [found for found in surveyed if _repeats(found)][:MOST_COLUMNS]) < 2:
        return [], Census()
    texts = [coalesce(replace(part(found.column.text, 1, WIDTH), BETWEEN, " "), "") for found in kept]
    row = concat(*(piece for text in texts for piece in (text, BETWEEN)))
    return kept, count_values(table, [row], longest=(WIDTH + 1) * len(kept), only=_thinned(surveyed))[0]


def _dependence(key: Array, value: Array, weights: Array) -> Dependence:
    """As `Pairs.dependence`, of codes in which -1 is missing."""
    usable, width = (key >= 0) & (value >= 0), value.max() + 1
    pairs, places = np.unique(key[usable] * width + value[usable], return_inverse=True)
    counts, keys = np.bincount(places, weights[usable]), pairs // max(width, 1)
    rows, alike = np.bincount(keys, counts), np.bincount(keys, counts * (counts - 1))
    np.maximum.at(top := np.zeros(len(rows)), keys, counts)
    enough, shares = rows >= FEWEST_OF_KEY, np.bincount(value[usable], weights[usable]) / max(counts.sum(), 1)
    rows, odd, alike = rows[enough], (rows - top)[enough], alike[enough]
    sums = (rows.sum(), odd.sum(), (odd**2 / rows).sum(), (alike / (rows - 1)).sum(), (rows**2).sum())
    return Dependence(len(rows), int((rows >= LARGE_KEY).sum()), *sums, (shares**2).sum())


def _urgency(found: Dependence) -> tuple[bool, float]:
    return not (found.holds and found.exceptions), -found.exceptions


def find_pairs(columns: Sequence[Surveyed], sample: Census) -> list[tuple[str, str]]:
    """For each column the one that best determines it. Those with the most exceptions come first."""
    if not sample.counts:
        return []
    # A combination stands for as many rows as a sample of that size would hold.
    scale = 1 if sample.complete else MOST_VALUES / sample.present
    weights = np.array([round(weight * scale) for weight in sample.weights.values()])
    codes = {}
    for column, texts in zip(columns, zip(*(row.split(BETWEEN) for row in sample.counts), strict=True), strict=False):
        cells = pd.Series(texts, dtype=object)
        codes[column.name] = pd.factorize(cells.mask(cells.isin(["", *placeholders(column.census)])))[0]
    best: dict[str, tuple[float, str, Dependence]] = {}
    for value, values in codes.items():
        for key in (key for key in codes if key != value):
            found = _dependence(codes[key], values, weights)
            may_hold = not sample.complete and found.is_even and found.strength >= 0.4  # with all the rows of its keys
            if found.rows >= FEWEST_VALUES and (found.holds or may_hold):
                # A key that says nothing of most rows must not win by being right about the rest.
                merit = found.strength * (found.rows / weights[values >= 0].sum()) ** 0.25
                best[value] = max(best.get(value, (0, "", found)), (merit, key, found), key=lambda each: each[0])
    pairs: dict[tuple[str, str], float] = {}
    # Of two columns that determine each other only one can be blamed: the one that fits worse, or else the later.
    last_first = reversed(best.items())
    for value, (_, key, dependence) in sorted(last_first, key=lambda item: _urgency(item[1][2])):
        pairs |= {} if (value, key) in pairs else {(key, value): dependence.exceptions}
    return list(pairs)
