"""How much the sampled columns say about each other: correlations and predictability."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
import pandas as pd

from dq_ops.learning.census import FEWEST_VALUES
from dq_ops.learning.sampled import Array, SampledColumn
from dq_ops.model.profile import Correlation, Predictability

LEVELS = 50
"""The most values that are each a category of their own."""
MOST_TRAINED = 20_000


def find_correlations(columns: Sequence[SampledColumn]) -> list[Correlation]:
    """Those of at least 0.5 either way, the strongest first."""
    measured = []
    numeric = [values for values in columns if values.numeric and len(values.counts) > 1]
    frame = pd.DataFrame(dict(enumerate(values.numbers for values in numeric)))
    pearson = frame.corr(min_periods=5).to_numpy()
    for first, second in combinations(range(len(numeric)), 2):
        measured.append((numeric[first], numeric[second], "pearson", pearson[first, second]))
    categories = [values for values in columns if values.type in ("text", "boolean") and len(values.counts) <= LEVELS]
    for one, other in combinations(categories, 2):
        measured.append((one, other, "cramers_v", _cramers_v(one, other)))
    strong = [
        Correlation(columns=(one.name, other.name), method=method, value=round(value, 6))
        for one, other, method, value in measured
        if abs(value) >= 0.5
    ]
    return sorted(strong, key=lambda each: -abs(each.value))


def _cross_table(first: Array, second: Array, height: int, width: int) -> Array:
    return np.bincount(first * width + second, minlength=height * width).reshape(height, width)


def _cramers_v(one: SampledColumn, other: SampledColumn) -> float:
    table = _cross_table(one.codes + 1, other.codes + 1, len(one.counts) + 1, len(other.counts) + 1)
    table = table[1:, 1:]  # without the missing
    table = table[table.any(axis=1)][:, table.any(axis=0)]
    if min(table.shape) < 2 or table.sum() < 2 * table.size:  # so few rows fit any pattern
        return 0
    association = (table**2 / np.outer(table.sum(axis=1), table.sum(axis=0))).sum() - 1
    return float(np.sqrt(max(association, 0) / (min(table.shape) - 1)))


def _levels(values: SampledColumn) -> Array:
    """For each row 0 if it is missing, or else its tenth of the numbers or its rank among the commonest values."""
    if len(values.counts) > LEVELS and values.distinct_numbers is not None:
        edges = np.nanquantile(values.numbers, np.arange(1, 10) / 10)
        return np.where(np.isnan(values.numbers), 0, np.searchsorted(edges, values.numbers) + 1)
    ranks = np.argsort(np.argsort(-values.counts, kind="stable"))
    return np.append(np.minimum(ranks, LEVELS) + 1, 0)[values.codes]


def find_predictability(columns: Sequence[SampledColumn]) -> list[Predictability | None]:
    """For each column, naive Bayes on the others: trained on four rows in five, and judged on the fifth."""
    if not columns or len(columns[0].codes) < FEWEST_VALUES:
        return [None] * len(columns)
    levels = np.array([_levels(values) for values in columns])
    # Sorted before they are shuffled, so that the engine's order of rows does not matter.
    shuffled = np.lexsort(levels)[np.random.default_rng(0).permutation(levels.shape[1])]
    levels = levels[:, shuffled[:MOST_TRAINED]]
    return [_predict(levels, target) if len(values.counts) > 1 else None for target, values in enumerate(columns)]


def _predict(levels: Array, target: int) -> Predictability | None:
    truth = levels[target]
    sizes = levels.max(axis=1) + 1
    held_out = np.arange(len(truth)) % 5 == 0
    present = truth > 0
    known = present & (truth <= LEVELS)  # rare values are not one class to be found
    train = known & ~held_out
    test = present & held_out
    if not train.any() or not test.any() or known.sum() < present.sum() / 2:
        return None
    prior = np.bincount(truth[train], minlength=sizes[target])
    scores = np.tile(np.where(prior > 0, np.log(prior + 1), -np.inf), (test.sum(), 1))
    for other, evidence in enumerate(levels):
        if other != target:
            counts = _cross_table(evidence[train], truth[train], sizes[other], sizes[target]) + 1
            scores += np.log(counts / counts.sum(axis=0))[evidence[test]]
    accuracy = (scores.argmax(axis=1) == truth[test]).mean()
    return Predictability(accuracy=accuracy, baseline=(truth[test] == prior.argmax()).mean())
