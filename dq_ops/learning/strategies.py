"""Ways to say, from a metric's earlier values, where the next one should lie."""

import math
import statistics
import warnings
from collections.abc import Callable
from typing import Annotated, Any, ClassVar, Self, TypeVar

from pydantic import Field, StrictInt, model_serializer, model_validator

from dq_ops.learning.series import Series, expectation, levels
from dq_ops.model.errors import RuleError, did_you_mean
from dq_ops.model.values import Strict

VOLUME_TOLERANCE, OTHER_TOLERANCE = 0.2, 0.01
Band = tuple[float, float]
Amount = Annotated[float, Field(ge=0, allow_inf_nan=False)]
STRATEGIES: dict[str, type["Strategy"]] = {}


class Strategy(Strict):
    """A subclass defines `band`."""

    type: ClassVar[str]
    default_window: ClassVar[int] = 90
    follows_level: ClassVar[bool] = False
    """Whether earlier values are moved to the level of a waived one."""

    differencing: Annotated[StrictInt, Field(ge=0, le=10)] = 0
    """Judge the change from one run to the next, this many times over."""

    @model_serializer(mode="wrap")
    def _with_type(self, serialize: Callable[[Any], dict[str, Any]]) -> dict[str, Any]:
        return {"type": getattr(self, "type", self.__class__.__name__), **serialize(self)}

    def needs(self, series: Series) -> int:
        """How many earlier values it takes, unless the rule's `min_history` says otherwise."""
        return 8

    def band(self, series: Series) -> Band:
        """The lowest and the highest value to accept; either may be infinite."""
        raise NotImplementedError

    def bands(self, series: Series) -> list[Band]:
        """The value must lie in one of them."""
        if not self.follows_level:
            return [self.band(series)]
        return [self.band(level) for level in levels(series)]


AnyStrategy = TypeVar("AnyStrategy", bound=type[Strategy])


def register_strategy(name: str) -> Callable[[AnyStrategy], AnyStrategy]:
    """Make a strategy available in YAML."""

    def add(cls: AnyStrategy) -> AnyStrategy:
        if not cls.__module__.startswith("dq_ops.") and "." not in name:
            raise ValueError(f"give your strategy a dotted name, such as acme.{name}")
        cls.type = name
        STRATEGIES[name] = cls
        return cls

    return add


def as_strategy(given: Any) -> Any:
    keys = {"type": given} if isinstance(given, str) else given
    if not isinstance(keys, dict):
        return given
    name = str(keys.get("type")).lower()
    if name not in STRATEGIES:
        hint = did_you_mean(name, STRATEGIES) or f"; its `type` is one of {', '.join(STRATEGIES)}"
        raise ValueError(f"unknown strategy {name!r}{hint}")
    return STRATEGIES[name].model_validate({key: value for key, value in keys.items() if key != "type"})


@register_strategy("threshold")
class Threshold(Strategy):
    min: float = -math.inf
    max: float = math.inf

    @model_validator(mode="after")
    def _has_bounds(self) -> Self:
        if not (self.min <= self.max and (math.isfinite(self.min) or math.isfinite(self.max))):
            raise ValueError("threshold needs `min` or `max`, in that order")
        return self

    def needs(self, series: Series) -> int:
        return 0

    def band(self, series: Series) -> Band:
        return self.min, self.max


@register_strategy("absolute_change")
class AbsoluteChange(Strategy):
    max_increase: Amount | None = None
    max_decrease: Amount | None = None

    @model_validator(mode="after")
    def _has_bounds(self) -> Self:
        if self.max_increase is None and self.max_decrease is None:
            raise ValueError(f"{self.type} needs `max_increase` or `max_decrease`")
        return self

    def needs(self, series: Series) -> int:
        return 1

    def unit(self, last: float) -> float:
        return 1

    def band(self, series: Series) -> Band:
        last = series.values[-1]
        down = math.inf if self.max_decrease is None else self.max_decrease * self.unit(last)
        up = math.inf if self.max_increase is None else self.max_increase * self.unit(last)
        return last - down, last + up


@register_strategy("relative_change")
class RelativeChange(AbsoluteChange):
    def unit(self, last: float) -> float:
        return abs(last)


@register_strategy("batch_normal")
class BatchNormal(Strategy):
    follows_level = True

    deviations: Amount = 3

    def band(self, series: Series) -> Band:
        return self._around(series.values)

    def _around(self, values: list[float]) -> Band:
        mean = statistics.fmean(values)
        reach = self.deviations * statistics.stdev(values) if len(values) > 1 else 0
        return mean - reach, mean + reach


@register_strategy("online_normal")
class OnlineNormal(BatchNormal):
    """Its running mean and variance leave out the values that it would have refused, unless they were waived."""

    def band(self, series: Series) -> Band:
        taken = series.values[: self.needs(series)]
        for value, waived in list(zip(series.values, series.waived, strict=True))[len(taken) :]:
            low, high = self._around(taken)
            if waived or low <= value <= high or low == high:
                taken.append(value)
        return self._around(taken)


@register_strategy("holt_winters")
class HoltWinters(Strategy):
    follows_level = True

    deviations: Amount = 3

    def needs(self, series: Series) -> int:
        return 2 * series.seasons[0] + 1

    def band(self, series: Series) -> Band:
        import numpy as np
        from statsmodels.tsa.holtwinters import ExponentialSmoothing

        season = series.seasons[0]
        known = dict(zip(series.slots, series.values, strict=True))
        filled: list[float] = []
        for slot in range(series.slots[0], 0):  # the model takes no gaps
            if slot in known:
                filled.append(known[slot])
            elif len(filled) >= season:
                filled.append(filled[-season])
            else:
                filled.append(filled[-1])
        if len(filled) < 2 * season:
            raise RuleError(f"holt_winters needs two seasons of {season} runs; raise `min_history`")
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # a perfect fit makes its optimiser complain
            fit = ExponentialSmoothing(np.array(filled), trend="add", seasonal="add", seasonal_periods=season).fit()
        expected = float(fit.forecast(1)[0])
        fitted = season + 4  # what was fitted has no error left to show
        spread = math.sqrt(fit.sse / max(len(known) - fitted, 1))
        reach = max(self.deviations * spread, abs(expected) * 1e-4)
        return expected - reach, expected + reach


@register_strategy("robust")
class Robust(Strategy):
    """Medians of the same weekday or hour, within the errors that they have made."""

    follows_level = True
    default_window = 700  # four weeks of hours

    deviations: Amount = 5
    tolerance: Amount | None = None
    """The share of the expected value by which any value may differ."""

    def needs(self, series: Series) -> int:
        """One whole day, week or year: what is blocked for being unseen would never be learned."""
        season = series.seasons[0]
        if season > self.default_window // 2:
            return 8
        return max(season + 1, 8)

    def band(self, series: Series) -> Band:
        expected, errors = expectation(series)
        drift = statistics.median(errors or [0])
        sizes = sorted(map(abs, errors or [0]))
        # Four errors in five are within 1.28 standard deviations. Few errors say little, so they count for more.
        spread = sizes[int(0.8 * len(sizes))] / 1.28 * (1 + 5 / len(sizes))
        tolerance = self.tolerance
        if tolerance is None:
            tolerance = VOLUME_TOLERANCE if series.is_volume else OTHER_TOLERANCE
        reach = max(self.deviations * spread, abs(expected) * tolerance)
        return expected + drift - reach, expected + drift + reach
