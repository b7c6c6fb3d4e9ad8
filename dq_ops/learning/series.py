"""A metric's earlier values, and what they lead one to expect."""

import statistics
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

RECENT = 60
SETTLING = 7  # runs at a new level, after which the old one no longer counts as a return to normal


@dataclass(frozen=True)
class Series:
    """A metric's accepted values, the oldest first."""

    values: list[float]
    slots: list[int]
    """How many partitions before this one each value is, as a negative number. A blocked run leaves a gap."""
    seasons: list[int]
    """The rule's `season` in partitions, or else those that the spacing of the partitions makes likely."""
    waived: list[bool]
    is_volume: bool = False
    """Whether the metric grows with the number of rows."""

    def differenced(self) -> "Series":
        changes = [after - before for before, after in zip(self.values, self.values[1:], strict=False)]
        return replace(self, values=changes, slots=self.slots[1:], waived=self.waived[1:], is_volume=False)


def _forecasts(series: Series, season: int) -> list[float | None]:
    """For each value, and then for the one to come, what those before it would have expected."""
    by_phase: defaultdict[int, list[float]] = defaultdict(list)
    forecasts = []
    for slot, value in zip([*series.slots, 0], [*series.values, 0.0], strict=True):
        earlier = by_phase[slot % season]
        forecasts.append(statistics.median(earlier[-5:]) if earlier else None)
        earlier.append(value)
    return forecasts


def expectation(series: Series) -> tuple[float, list[float]]:
    """The next value by the season that has forecast best, which may be none, and that season's recent errors."""

    def errors(forecasts: Sequence[float | None]) -> list[float]:
        """A volume's errors grow with it, so those of a quiet Sunday are scaled to the value that is to come."""
        runs = zip(series.values, forecasts, series.waived, strict=False)
        pairs = [(value, forecast) for value, forecast, waived in runs if forecast is not None and not waived]
        pairs = pairs[-RECENT:]
        coming = forecasts[-1] or 0
        if series.is_volume and coming > 0 and all(forecast > 0 for _, forecast in pairs):
            return [(value / forecast - 1) * coming for value, forecast in pairs]
        return [value - forecast for value, forecast in pairs]

    def misfit(season: int) -> float:
        pairs = list(zip(series.values, forecasts[season], strict=False))[-RECENT:]
        missed = [abs(value - forecast) for value, forecast in pairs if forecast is not None]
        return statistics.fmean(missed or [0]) * (1 if season == 1 else 1.2)  # a season must earn its place

    forecasts = {season: _forecasts(series, season) for season in (1, *series.seasons)}
    usable = [season for season, made in forecasts.items() if season == 1 or (made[-1] is not None and errors(made))]
    best = forecasts[min(usable, key=misfit)]
    return best[-1] or 0, errors(best)


def _head(series: Series, end: int) -> Series:
    """The series as the run at this position saw it."""
    slots = [slot - series.slots[end] for slot in series.slots[:end]]
    return replace(series, values=series.values[:end], slots=slots, waived=series.waived[:end])


def _moved(series: Series, position: int) -> tuple[Series, Series]:
    """The series if the waived value at this position began a new level, and if it was a one-off."""
    expected, _ = expectation(_head(series, position))
    value = series.values[position]
    before = series.values[:position]
    after = series.values[position + 1 :]
    if series.is_volume and expected:
        at_new_level = [earlier * value / expected for earlier in before]
    else:
        at_new_level = [earlier + value - expected for earlier in before]
    new_level = replace(series, values=[*at_new_level, value, *after])
    one_off = replace(series, values=[*before, expected, *after])
    return new_level, one_off


def _miss(series: Series, position: int) -> float:
    """How far the value at this position is from what was expected, if there is one yet."""
    if position == len(series.values):
        return 0
    expected, _ = expectation(_head(series, position))
    return abs(expected - series.values[position])


def levels(series: Series) -> list[Series]:
    """The series at each acceptable level. A waived value is a new level or a one-off; the next settles which."""
    old_levels: list[Series] = []
    for position in range(1, len(series.values)):
        if not series.waived[position]:
            continue
        new_level, one_off = _moved(series, position)
        if _miss(new_level, position + 1) > _miss(one_off, position + 1):
            series = one_off
            continue
        runs_since = len(series.values) - position - 1
        if runs_since < SETTLING:
            until = slice(position)
            old = replace(series, values=series.values[until], slots=series.slots[until], waived=series.waived[until])
            old_levels.append(old)
        series = new_level
    return [series, *old_levels]
