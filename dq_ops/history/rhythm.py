"""When a dataset's next load is due, going by its earlier ones."""

from bisect import bisect_right
from collections.abc import Sequence
from datetime import datetime, timedelta
from itertools import pairwise
from statistics import median_high, median_low
from typing import NamedTuple

HOUR, DAY, WEEK = timedelta(hours=1), timedelta(days=1), timedelta(weeks=1)
FEWEST_LOADS = 4
WEEKS_COMPARED = 4
LEAST_GRACE, MOST_GRACE = timedelta(minutes=30), timedelta(days=3)
WEEKEND = timedelta(days=2)
LONG_WEEKEND = timedelta(days=4)


class Load(NamedTuple):
    slot: datetime
    """The time that its partition stands for, or else when it was checked."""
    checked_at: datetime

    @property
    def lag(self) -> timedelta:
        return self.checked_at - self.slot


class Rhythm:
    def __init__(self, loads: Sequence[Load]) -> None:
        """At least FEWEST_LOADS of them, each in a slot of its own, the oldest first."""
        self.loads = loads
        self.slots = [load.slot for load in loads]
        self.gaps = [later - earlier for earlier, later in pairwise(self.slots)]
        self.step = median_low(self.gaps)
        # In a backfill, only the last partition's lag says anything of what is to come.
        self.lag = min(median_low(load.lag for load in loads[-5:]), loads[-1].lag)

    def earliest_deadline(self) -> datetime:
        """No pause that a longer past might show can make a load overdue before this."""
        return self.slots[-1] + self.step + self.lag + self._grace()

    def deadline(self) -> datetime:
        """After this, the next load is overdue."""
        return max(self._expected() + self._grace(), self.earliest_deadline())

    def _grace(self) -> timedelta:
        usual = sum(abs(gap - self.step) <= self.step / 4 for gap in self.gaps)
        if usual < 0.4 * len(self.gaps):  # loaded now and then, so only an unheard-of silence counts
            return max(*self.gaps, LEAST_GRACE)
        return min(max(self.step / 2, LEAST_GRACE), MOST_GRACE)

    def _expected(self) -> datetime:
        if self.step > WEEK - DAY:  # months differ in length
            return self.slots[-1] + min(max(self.gaps), self.step * 1.25) + self.lag
        as_before = [self._as_it_went(weeks * WEEK) for weeks in range(1, WEEKS_COMPARED + 1)]
        known = [moment for moment in as_before if moment is not None]
        if known:
            return median_high(known)
        return self._in_the_first_week()

    def _as_it_went(self, ago: timedelta) -> datetime | None:
        """When the next load would come, if it followed the last one as it did that long ago."""
        then = self.slots[-1] - ago + min(self.gaps) / 2 + HOUR  # the hour is for a change of the clocks
        following = bisect_right(self.slots, then)
        if following in (0, len(self.slots)):
            return None
        load = self.loads[following]
        was_run_again = load.lag > self.lag + LONG_WEEKEND
        return load.slot + ago + (self.lag if was_run_again else load.lag)

    def _in_the_first_week(self) -> datetime:
        """A day of the week that has never had a load may be the start of a weekend."""
        slot = self.slots[-1] + max(self.gaps)
        expected = slot + self.lag
        has_slots = slot.weekday() in {each.weekday() for each in self.slots}
        has_checks = expected.weekday() in {load.checked_at.weekday() for load in self.loads}
        return expected if has_slots and has_checks else expected + WEEKEND
