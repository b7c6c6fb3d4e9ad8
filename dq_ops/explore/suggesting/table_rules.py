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
    quoted,
    rule_name,
    suggestion,
    wilson_low,
)
from dq_ops.learning import across
from dq_ops.learning.sampled import Values

MOST_DEPENDENCIES, WIDEST_FINGERPRINT = 3, 8


def fingerprint(columns: Sequence[Values]) -> tuple[list[Values], bool]:
    """Few columns that tell the rows apart as well as any, and whether they are a key of the sample."""
    if keys := across.find_keys(columns):
        return sorted(keys[0], key=columns.index), True
    chosen: list[Values] = []
    distinct, rows = 1, len(columns[0].codes)
    for values in sorted(columns, key=lambda values: -len(values.counts))[:30]:
        if len(chosen) < WIDEST_FINGERPRINT and (more := across.combined([*chosen, values]).max() + 1) > distinct:
            chosen, distinct = [*chosen, values], more
            if distinct == rows:
                break
    return sorted(chosen, key=columns.index), False


def duplicate_rules(
    key: Sequence[Values], is_key: bool, once: float, rows: int, batches: Batches
) -> Iterator[Suggestion]:
    """`once` is the share of all the rows that no other row equals in these columns."""
    names = [values.name for values in key]
    if is_key and once == 1:
        sure = len(key) == 1 and key[0].is_named_identifier and rows >= ENOUGH
        doubt = "" if sure else ", which may be chance"
        yield suggestion("unique", f"no repeat in {rows:,} rows{doubt}", sure, True, columns=names)
        if sure:
            return
    if (least := floor_share(wilson_low(once, batches.rows / 2) * 0.95)) > 0.1:
        evidence = f"{percent(once)} of {rows:,} rows differ from all others in these; a load that came twice has 0"
        yield suggestion("uniqueness", evidence, rows >= ENOUGH / 5, True, columns=names, min=least)


def order_rules(columns: Sequence[Values], dense: set[Values], batches: Batches) -> Iterator[Suggestion]:
    """Between dates, and between numbers of like name and size, which no rule on one column could tell apart."""
    usable = [v for v in columns if v.dated or (v.numeric and not v.is_identifier and len(v.counts) > 10)]
    usable = [values for values in usable if values.present >= ENOUGH and not values.sensitive]
    middles = {values: np.nanquantile(values.numbers, [0.1, 0.9]) for values in usable}

    def likeness(pair: tuple[Values, Values]) -> float:
        a, b = (set(values.words.split()) for values in pair)
        return 0 if a == b else len(a & b) / len(a | b)  # x1 and x2 are only numbered

    lesser: set[Values] = set()
    greater: set[Values] = set()
    for a, b in sorted(combinations(usable, 2), key=lambda pair: -likeness(pair)):
        if a.type != b.type if a.dated or b.dated else not likeness((a, b)):
            continue
        if a.numeric and (middles[a][0] > middles[b][1] or middles[b][0] > middles[a][1]):
            continue
        gap = b.numbers - a.numbers
        a, b, gap = (a, b, gap) if (gap > 0).sum() > (gap < 0).sum() else (b, a, -gap)
        known = ~np.isnan(gap)
        if a in lesser or b in greater or known.sum() < ENOUGH or (gap > 0).sum() < 0.6 * known.sum():
            continue
        share, rows = float((gap[known] >= 0).mean()), f"{known.sum():,} {'sampled ' * batches.sampled}rows"
        if share == 1 and (a.dated or (gap == 0).sum() >= 0.01 * known.sum()):  # ties show that there is a limit
            yield suggestion("compare", f"so in all {rows} that have both", column=a.name, op="<=", other=b.name)
        elif (
            a.numeric
            and {a, b} <= dense
            and share > 0.85
            and (least := batches.least_share(np.where(known, gap >= 0, np.nan))) > 0.5
        ):
            yield suggestion(
                "aggregate",
                f"so in {percent(share)} of {rows}; far fewer suggests that they were swapped",
                name=rule_name(a.name, "mostly_le", b.name),
                sql=f"avg(CAST({quoted(a)} <= {quoted(b)} AS INTEGER))",
                min=floor_share(max(least * 0.7, 0.45)),
            )
        else:
            continue
        lesser.add(a)
        greater.add(b)


def dependency_rules(columns: Sequence[Values], batches: Batches) -> Iterator[Suggestion]:
    """Only warnings: a customer can move, and one changed row fails all of that customer's."""
    labels = [v for v in columns if v.type == "text" or v.is_identifier]
    exact = ((a, b) for a, b, found in across.find_dependencies(labels) if found.strength == 1 and a.present >= ENOUGH)
    for a, b in islice(exact, MOST_DEPENDENCIES):
        evidence = (
            f"each of its {len(a.counts):,} {'sampled ' * batches.sampled}values goes with only one of the other's"
        )
        yield suggestion("functional_dependency", evidence, sure=False, column=a.name, determines=b.name)
