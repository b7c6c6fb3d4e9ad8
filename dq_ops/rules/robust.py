"""The default strategy of `anomaly`: medians of the same weekday or hour, within the errors that they have made."""

import statistics
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from dq_ops.rules.strategies import Amount, Band, Series, Strategy, register_strategy

RECENT = 60
VOLUME_TOLERANCE, OTHER_TOLERANCE = 0.2, 0.01


def _forecasts(series: Series, season: int) -> list[float | None]:
    """For each value, and then for the one to come, what those before it would have expected."""
    by_phase: defaultdict[int, list[float]] = defaultdict(list)
    forecasts = []
    for slot, value in zip([*series.slots, 0], [*series.values, 0.0], strict=True):
        earlier = by_phase[slot % season]
        forecasts.append(statistics.median(earlier[-5:]) if earlier else None)
        earlier.append(value)
    return forecasts


def _expectation(series: Series) -> tuple[float, list[float]]:
    """The next value by the season that has forecast best, which may be none, and that season's recent errors."""

    def errors(forecasts: Sequence[float | None]) -> list[float]:
        """A volume's errors grow with it, so those of a quiet Sunday are scaled to the value that is to come."""
        runs = zip(series.values, forecasts, series.waived, strict=False)
        pairs = [(value, forecast) for value, forecast, waived in runs if forecast is not None and not waived][-RECENT:]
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


def _levels(series: Series) -> list[Series]:
    """A waived value is a new level or a one-off. The next value settles which; until it comes, both stand."""
    for position in (position for position, waived in enumerate(series.waived) if waived and position):
        (expected, _), value = _expectation(_head(series, position)), series.values[position]
        before, after = series.values[:position], series.values[position + 1 :]
        moved = [x * value / expected if series.is_volume and expected else x + value - expected for x in before]
        options = [replace(series, values=[*moved, value, *after]), replace(series, values=[*before, expected, *after])]
        if not after:
            return options
        series = min(options, key=lambda option: abs(_expectation(_head(option, position + 1))[0] - after[0]))
    return [series]


@register_strategy("robust")
class Robust(Strategy):
    default_window = 700  # four weeks of hours

    deviations: Amount = 5
    tolerance: Amount | None = None
    """The share of the expected value by which any value may differ."""

    def bands(self, series: Series) -> list[Band]:
        return list(map(self.band, _levels(series)))

    def band(self, series: Series) -> Band:
        expected, errors = _expectation(series)
        drift, sizes = statistics.median(errors or [0]), sorted(map(abs, errors or [0]))
        # Four errors in five are within 1.28 standard deviations. Few errors say little, so they count for more.
        spread = sizes[int(0.8 * len(sizes))] / 1.28 * (1 + 5 / len(sizes))
        usual = VOLUME_TOLERANCE if series.is_volume else OTHER_TOLERANCE
        reach = max(self.deviations * spread, abs(expected) * (usual if self.tolerance is None else self.tolerance))
        return expected + drift - reach, expected + drift + reach
