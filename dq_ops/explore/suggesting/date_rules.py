"""Dates move on, so only their era is held. That blocks the defaults of other systems: 1900, 1970 and 9999."""

from collections.abc import Iterator
from datetime import date

import numpy as np

from dq_ops.explore.suggesting.batches import Suggestion
from dq_ops.explore.suggesting.last_resort import FEWEST_VALUES, mostly
from dq_ops.learning.sampled import SampledColumn
from dq_ops.sql.types import DAY

YEARS_BACK, YEARS_AHEAD = 10, 30
EPOCH = 1970
FIRST_YEAR, LAST_YEAR = 1000, 9000


def date_rules(values: SampledColumn) -> Iterator[Suggestion]:
    """The bounds are whole decades, which say nothing of any one value."""
    numbers = values.numbers[~np.isnan(values.numbers)]
    if len(numbers) < FEWEST_VALUES or len(numbers) < 0.9 * values.present:
        return
    days = np.quantile(numbers, [0.001, 0.999], method="nearest") / (DAY if values.type == "timestamp" else 1)
    early, late = EPOCH + days / 365.2425
    earliest = None
    if FIRST_YEAR < early < LAST_YEAR:
        year = int(early - YEARS_BACK) // 10 * 10
        if early >= EPOCH + 2 and not values.sensitive:
            year = max(year, EPOCH + 1)
        earliest = date(year, 1, 1)
    latest = None
    if FIRST_YEAR < late < LAST_YEAR:
        latest = date(int(late + YEARS_AHEAD) // 10 * 10 + 10, 1, 1)
    if earliest or latest:
        evidence = "dates move on, so only their era is held"
        yield mostly(values, "in_range", evidence, min=earliest, max=latest)
