"""Whether a file or a row group may hold rows within some bounds, by what its metadata says."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from dq_ops.sql.bounds import AllOf, AnyOf, Between, Bounds, IsNull


@dataclass(frozen=True)
class Extent:
    """Of one column in one file. By default, nothing is known."""

    low: Any = None
    high: Any = None
    may_have_nulls: bool = True
    may_have_values: bool = True

    @classmethod
    def of_constant(cls, value: Any) -> "Extent":
        return cls(value, value, may_have_nulls=value is None, may_have_values=value is not None)

    def overlaps(self, low: Any, high: Any) -> bool:
        """No comparison with NaN is true, so such an end counts as unknown."""
        is_below = low is not None and self.high is not None and self.high < low
        is_above = high is not None and self.low is not None and self.low > high
        return self.may_have_values and not is_below and not is_above


def may_meet(bounds: Bounds, extent_of: Callable[[int], Extent]) -> bool:
    if isinstance(bounds, AllOf):
        return all(may_meet(part, extent_of) for part in bounds.parts)
    if isinstance(bounds, AnyOf):
        return any(may_meet(part, extent_of) for part in bounds.parts)
    extent = extent_of(bounds.column)
    if isinstance(bounds, IsNull):
        return extent.may_have_nulls
    if isinstance(bounds, Between):
        return extent.overlaps(bounds.low, bounds.high)
    if extent.low is not None and extent.low == extent.high:
        return extent.may_have_values and extent.low in bounds.values
    return any(extent.overlaps(value, value) for value in bounds.values)
