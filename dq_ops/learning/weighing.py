"""Adds up the signs in the columns of a batch, and says which columns are to blame."""

import math
import statistics
from collections.abc import Sequence
from typing import NamedTuple

from dq_ops.learning.deviations import Comparison
from dq_ops.learning.novelties import Novelties, Sighting

# In the units of a sighting's evidence.
ORDINARY = 4.5  # what some column of a sound batch of ten columns is apt to show
DECISIVE = 3.5  # so much more fails the batch, from one column or from several
SECOND_ORDINARY, SECOND_WEIGHT = 2.5, 0.7  # of the further families in a column, which mostly see the same cells
FEWEST_COLUMNS = 6
WORTH_NAMING = 0.5
SAME_GAPS = 0.9  # columns that lack as many values most likely lack them in the same rows


class Suspect(NamedTuple):
    comparison: Comparison
    weight: float
    """Above 1, the column fails the batch by itself."""
    descriptions: list[str]
    """The most telling first."""


def unlike_columns(comparisons: Sequence[Comparison]) -> dict[str, list[str]]:
    """What is off in each column, or nothing if all the signs together are too weak."""
    # The more columns there are, the more of them show something by chance.
    ordinary = ORDINARY + math.log(max(len(comparisons), FEWEST_COLUMNS) / 10)
    suspects = [_suspect(comparison, ordinary) for comparison in comparisons]
    suspects = [suspect for suspect in suspects if suspect.weight > 0]
    if not _are_decisive(suspects):
        return {}
    named = [suspect for suspect in suspects if suspect.weight > WORTH_NAMING]
    if not _are_decisive(named):
        named = suspects
    return {suspect.comparison.name: suspect.descriptions for suspect in named}


def _suspect(comparison: Comparison, ordinary: float) -> Suspect:
    deviations = comparison.deviations()
    if deviations:
        return Suspect(comparison, deviations[0].excess, [str(deviation) for deviation in deviations])
    strongest: dict[str, Sighting] = {}
    for sighting in sorted(Novelties(comparison).sightings(), key=lambda each: -each.evidence):
        strongest.setdefault(sighting.family, sighting)
    telling = [sighting for sighting in strongest.values() if sighting.evidence > SECOND_ORDINARY]
    if not telling:
        return Suspect(comparison, 0, [])
    further = sum(sighting.evidence - SECOND_ORDINARY for sighting in telling[1:])
    evidence = telling[0].evidence + SECOND_WEIGHT * further
    return Suspect(comparison, (evidence - ordinary) / DECISIVE, [sighting.description for sighting in telling])


def _are_decisive(suspects: Sequence[Suspect]) -> bool:
    """Each column counts as far as it does not move with a stronger one."""
    total = 0.0
    stronger: list[Comparison] = []
    for suspect in sorted(suspects, key=lambda each: -each.weight):
        shared = max((_moving_together(suspect.comparison, other) for other in stronger), default=0)
        total += suspect.weight * (1 - shared)
        if total > 1:
            return True
        stronger.append(suspect.comparison)
    return False


def _moving_together(one: Comparison, other: Comparison) -> float:
    """From 0 to 1. A code and its name have more or fewer values in the same batches, and go missing in the same."""
    pairs = list(zip(reversed(one.past), reversed(other.past), strict=False))
    distinct = [(left.column.distinct / left.rows, right.column.distinct / right.rows) for left, right in pairs]
    present = [(left.column.present / left.rows, right.column.present / right.rows) for left, right in pairs]
    has_same_gaps = 0 < _lacking(one) == _lacking(other)
    return max(_explained(distinct), _explained(present), SAME_GAPS if has_same_gaps else 0)


def _lacking(comparison: Comparison) -> int:
    return comparison.now.rows - comparison.now.column.present


def _explained(pairs: Sequence[tuple[float, float]]) -> float:
    """How much of the variance of one side the other explains."""
    left, right = zip(*pairs, strict=True)
    if len(set(left)) == 1 or len(set(right)) == 1:
        return 0
    return statistics.correlation(left, right) ** 2
