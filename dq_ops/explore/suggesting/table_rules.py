"""Rules on several columns: what makes a row unlike the others, and which columns keep an order."""

from collections.abc import Iterator, Sequence
from itertools import combinations, islice

import numpy as np

from dq_ops.explore.suggesting.batches import (
    ENOUGH,
    Batches,
    Suggestion,
    floor_share,
    percent,
    suggestion,
    wilson_low,
)
from dq_ops.learning.dependence_search import find_dependences
from dq_ops.learning.keys import count_combinations, find_keys, find_near_key
from dq_ops.learning.sampled import SampledColumn

MOST_DEPENDENCIES = 3
ALIKE_IN_SIZE = 20
NEARLY_ALWAYS = 0.95
"""A weaker order is mostly two unrelated numbers, of which one happens to be the larger."""


def distinguishing_columns(columns: Sequence[SampledColumn]) -> tuple[list[SampledColumn], bool]:
    """Few columns that tell the rows apart as well as any, and whether they are a key of the sample."""
    keys = find_keys(columns)
    chosen = keys[0] if keys else find_near_key(columns)
    return sorted(chosen, key=columns.index), bool(keys)


def duplicate_rules(
    key: Sequence[SampledColumn], is_key: bool, once: float, rows: int, batches: Batches
) -> Iterator[Suggestion]:
    """`once` is the share of all the rows that no other row equals in these columns."""
    names = [values.name for values in key]
    if is_key and once == 1:
        sure = len(key) == 1 and key[0].is_named_identifier and rows >= ENOUGH
        doubt = "" if sure else ", which may be chance"
        yield suggestion("unique", f"no repeat in {rows:,} rows{doubt}", sure, proven=True, columns=names)
        if sure:
            return
    least = floor_share(wilson_low(once, batches.rows / 2) * 0.95)
    if least > 0.1:
        evidence = f"{percent(once)} of {rows:,} rows differ from all others in these; a load that came twice has 0"
        yield suggestion("uniqueness", evidence, rows >= ENOUGH / 5, proven=True, columns=names, min=least)


def order_rules(columns: Sequence[SampledColumn], dense: set[SampledColumn], batches: Batches) -> Iterator[Suggestion]:
    """Between dates, and between numbers of like name and size, which no rule on one column could tell apart."""
    usable = [v for v in columns if v.dated or (v.numeric and not v.is_identifier and len(v.counts) > 10)]
    usable = [values for values in usable if values.present >= ENOUGH and not values.sensitive]
    middles = {values: np.nanquantile(values.numbers, [0.1, 0.9]) for values in usable}

    def are_comparable(one: SampledColumn, other: SampledColumn) -> bool:
        if one.dated or other.dated:
            return one.type == other.type
        are_apart = middles[one][0] > middles[other][1] or middles[other][0] > middles[one][1]
        # A count is below an amount of money, but nobody would write that down.
        smaller, larger = sorted(np.abs(middles[each]).max() for each in (one, other))
        return _likeness_of_names(one, other) > 0 and not are_apart and larger <= ALIKE_IN_SIZE * smaller

    # A column is in at most one rule on each side, with the likest name that it can have.
    used_as_lesser: set[SampledColumn] = set()
    used_as_greater: set[SampledColumn] = set()
    for lesser, greater in sorted(combinations(usable, 2), key=lambda pair: -_likeness_of_names(*pair)):
        if not are_comparable(lesser, greater):
            continue
        if (greater.numbers > lesser.numbers).sum() <= (greater.numbers < lesser.numbers).sum():
            lesser, greater = greater, lesser
        if lesser in used_as_lesser or greater in used_as_greater:
            continue
        found = _order_rule(lesser, greater, {lesser, greater} <= dense, batches)
        if found:
            used_as_lesser.add(lesser)
            used_as_greater.add(greater)
            yield found


def _likeness_of_names(one: SampledColumn, other: SampledColumn) -> float:
    ours = set(one.words.split())
    theirs = set(other.words.split())
    if ours == theirs:  # x1 and x2 are only numbered
        return 0
    return len(ours & theirs) / len(ours | theirs)


def _order_rule(lesser: SampledColumn, greater: SampledColumn, dense: bool, batches: Batches) -> Suggestion | None:
    gap = greater.numbers - lesser.numbers
    known = ~np.isnan(gap)
    count = int(known.sum())
    if count < ENOUGH or (gap > 0).sum() < 0.6 * count:
        return None
    share = float((gap[known] >= 0).mean())
    rows = batches.counted(count, "rows")
    has_ties = (gap == 0).sum() >= 0.01 * count  # they show that there is a limit
    if share == 1 and (lesser.dated or has_ties):
        evidence = f"so in all {rows} that have both"
        return suggestion("compare", evidence, column=lesser.name, op="<=", other=greater.name)
    if not (lesser.numeric and dense and share > NEARLY_ALWAYS):
        return None
    least = batches.least_share(np.where(known, gap >= 0, np.nan))
    if least <= 0.5:
        return None
    in_order = suggestion("compare", "", column=lesser.name, op="<=", other=greater.name).rule
    evidence = f"so in {percent(share)} of {rows}; far fewer suggests that they were swapped"
    return suggestion("pass_rate", evidence, of=in_order, min=floor_share(max(least * 0.7, 0.45)))


def dependency_rules(columns: Sequence[SampledColumn], batches: Batches) -> Iterator[Suggestion]:
    """Only warnings: a customer can move, and one changed row fails all of that customer's."""
    labels = [values for values in columns if values.type == "text" or values.is_identifier]
    for key, other in islice(_without_exceptions(labels), MOST_DEPENDENCIES):
        evidence = f"each of its {batches.counted(len(key.counts))} goes with only one of the other's"
        yield suggestion("functional_dependency", evidence, sure=False, column=key.name, determines=other.name)


def _without_exceptions(columns: Sequence[SampledColumn]) -> Iterator[tuple[SampledColumn, SampledColumn]]:
    """The dependences that the rule would pass. It counts a missing value as one more, and spares no rare key."""
    for found in find_dependences([values.codes for values in columns]):
        key = columns[found.key]
        other = columns[found.value]
        if found.dependence.holds and key.present >= ENOUGH:
            has_key = key.codes >= 0
            if count_combinations([key, other], has_key) == len(key.counts):
                yield key, other
