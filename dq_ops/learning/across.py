"""What the sampled columns say about each other: keys, dependencies, correlations and predictability."""

from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np
import pandas as pd

from dq_ops.learning.sampled import Array, Values
from dq_ops.model.profile import Correlation, Dependency, Predictability

KEY_PARTS, WIDEST_KEY, MOST_KEYS = 10, 4, 5
MOST_LISTED = 100
FEWEST_ROWS = 20
LEVELS = 50


def combined(columns: Sequence[Values]) -> Array:
    """For each row, a number from 0 that rows share if they agree in these columns."""
    codes = np.zeros(len(columns[0].codes), np.int64)
    for values in columns:
        codes = pd.factorize(codes * (len(values.counts) + 1) + values.codes + 1)[0]
    return codes


def _key_rank(values: Values) -> tuple[int, int]:
    """Names, times and codes identify a row; amounts do so by chance."""
    numbered = values.is_identifier and values.words != "rownames"
    return 0 if numbered else 1 if values.dated or values.type == "text" else 2, -len(values.counts)


def find_keys(columns: Sequence[Values]) -> list[tuple[Values, ...]]:
    """The smallest sets of complete columns in which no sampled row repeats, the likeliest first."""
    rows = len(columns[0].codes) if columns else 0
    kinds = ("integer", "text", "date", "timestamp", "time", "binary", "boolean")
    usable = sorted((c for c in columns if c.type in kinds and c.present == rows and len(c.counts) > 1), key=_key_rank)
    keys: list[tuple[Values, ...]] = [(values,) for values in usable if len(values.counts) == rows]
    parts = [values for values in usable if len(values.counts) < rows][:KEY_PARTS]
    for width in range(2, WIDEST_KEY + 1):
        if len(keys) >= MOST_KEYS or (keys and width > len(keys[0]) + 1):
            break
        keys += [
            key
            for key in combinations(parts, width)
            if np.prod([float(len(values.counts)) for values in key]) >= rows
            and not any(set(known) <= set(key) for known in keys)
            and combined(key).max() + 1 == rows
        ]
    return sorted(keys, key=lambda key: (len(key), sum(_key_rank(values)[0] for values in key)))[:MOST_KEYS]


def find_dependencies(columns: Sequence[Values]) -> Iterator[tuple[Values, Values, Dependency]]:
    """Pairs in which one column all but settles the other, and far better than guessing its commonest value would."""
    varied = [values for values in columns if len(values.counts) > 1]
    cells = np.column_stack([values.codes for values in varied]) if varied else np.empty(0)
    for values in varied:
        if (repeats := values.present - len(values.counts)) < max(FEWEST_ROWS, values.present / 10):
            continue
        # A few pairs of rows that share a value rule out most other columns at once.
        order = np.argsort(values.codes, kind="stable")[-values.present :]
        pairs = np.flatnonzero(np.diff(values.codes[order]) == 0)[:: repeats // 500 + 1]
        agreeing = (cells[order[pairs]] == cells[order[pairs + 1]]).mean(axis=0)
        for other in (varied[place] for place in np.flatnonzero(agreeing > 0.8) if varied[place] is not values):
            both = values.codes[order].astype(np.int64) * (width := len(other.counts) + 1) + other.codes[order] + 1
            seen, counts = np.unique(both, return_counts=True)
            broken = values.present - np.maximum.reduceat(counts, np.unique(seen // width, return_index=True)[1]).sum()
            guessed_wrong = 1 - np.bincount(other.codes[order] + 1).max() / values.present
            if broken / repeats <= 0.05 * guessed_wrong and guessed_wrong * repeats >= FEWEST_ROWS / 2:
                yield (
                    values,
                    other,
                    Dependency(column=values.name, determines=other.name, strength=1 - broken / repeats),
                )


def find_correlations(columns: Sequence[Values]) -> list[Correlation]:
    """The strongest, of at least 0.5 either way."""
    numeric = [values for values in columns if values.numeric and len(values.counts) > 1]
    pearson = pd.DataFrame(dict(enumerate(values.numbers for values in numeric))).corr(min_periods=5).to_numpy()
    found = [(a, b, "pearson", pearson[i, j]) for (i, a), (j, b) in combinations(enumerate(numeric), 2)]
    categories = [values for values in columns if values.type in ("text", "boolean") and len(values.counts) <= LEVELS]
    found += [(a, b, "cramers_v", _cramers_v(a, b)) for a, b in combinations(categories, 2)]
    strong = [
        Correlation(columns=(a.name, b.name), method=method, value=round(value, 6))
        for a, b, method, value in found
        if abs(value) >= 0.5
    ]
    return sorted(strong, key=lambda each: -abs(each.value))[:MOST_LISTED]


def _crossed(first: Array, second: Array, height: int, width: int) -> Array:
    return np.bincount(first * width + second, minlength=height * width).reshape(height, width)


def _cramers_v(a: Values, b: Values) -> float:
    table = _crossed(a.codes + 1, b.codes + 1, len(a.counts) + 1, len(b.counts) + 1)[1:, 1:]
    table = table[table.any(axis=1)][:, table.any(axis=0)]
    if min(table.shape) < 2 or table.sum() < 2 * table.size:  # so few rows fit any pattern
        return 0
    association = (table**2 / np.outer(table.sum(axis=1), table.sum(axis=0))).sum() - 1
    return float(np.sqrt(max(association, 0) / (min(table.shape) - 1)))


def _levels(values: Values) -> Array:
    """For each row 0 if it is missing, or else its tenth of the numbers or its rank among the commonest values."""
    if len(values.counts) > LEVELS and values.reading.numbers is not None:
        edges = np.nanquantile(values.numbers, np.arange(1, 10) / 10)
        return np.where(np.isnan(values.numbers), 0, np.searchsorted(edges, values.numbers) + 1)
    ranks = np.argsort(np.argsort(-values.counts, kind="stable"))
    return np.append(np.minimum(ranks, LEVELS) + 1, 0)[values.codes]


def predictability(columns: Sequence[Values]) -> Iterator[Predictability | None]:
    """For each column, naive Bayes on the others: trained on four rows in five, and judged on the fifth."""
    levels = np.array([_levels(values) for values in columns])
    if not columns or levels.shape[1] < FEWEST_ROWS:
        yield from [None] * len(columns)
        return
    # Sorted before they are shuffled, so that the engine's order of rows does not matter.
    levels = levels[:, np.lexsort(levels)[np.random.default_rng(0).permutation(levels.shape[1])[:20_000]]]
    held_out, sizes = np.arange(levels.shape[1]) % 5 == 0, levels.max(axis=1) + 1
    for target, (values, truth) in enumerate(zip(columns, levels, strict=True)):
        known = (truth > 0) & (truth <= LEVELS)  # rare values are not one class to be found
        train, test = known & ~held_out, (truth > 0) & held_out
        if len(values.counts) < 2 or not train.any() or not test.any() or known.sum() < (truth > 0).sum() / 2:
            yield None
            continue
        prior = np.bincount(truth[train], minlength=sizes[target])
        scores = np.tile(np.where(prior > 0, np.log(prior + 1), -np.inf), (test.sum(), 1))
        for other in (other for other in range(len(columns)) if other != target):
            counts = _crossed(levels[other, train], truth[train], sizes[other], sizes[target]) + 1
            scores += np.log(counts / counts.sum(axis=0))[levels[other, test]]
        yield Predictability(
            accuracy=(scores.argmax(axis=1) == truth[test]).mean(), baseline=(truth[test] == prior.argmax()).mean()
        )
