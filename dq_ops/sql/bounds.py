"""Plain conditions on stored top-level columns, by which a source may leave rows unread.

A column is given by its position. Values are Python's own, of the kind that the source's `type_of` gives: int, Decimal,
float, str, bool, date, time or datetime, which is in UTC if the column has a zone. Text compares by code point, and
-0.0 equals 0.0. Only IsNull holds for a NULL. Whether a NaN meets a bound is of no consequence.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Between:
    """Both ends are included. One that is None is open."""

    column: int
    low: Any
    high: Any


@dataclass(frozen=True)
class OneOf:
    column: int
    values: tuple[Any, ...]


@dataclass(frozen=True)
class IsNull:
    column: int


@dataclass(frozen=True)
class AllOf:
    parts: tuple["Bounds", ...]


@dataclass(frozen=True)
class AnyOf:
    parts: tuple["Bounds", ...]


OnColumn = Between | OneOf | IsNull
Bounds = OnColumn | AllOf | AnyOf
EVERY_ROW = AllOf(())
NO_ROW = AnyOf(())


def all_of(bounds: Iterable[Bounds]) -> Bounds:
    parts: dict[Bounds, None] = {}
    for each in bounds:
        parts |= dict.fromkeys(each.parts if isinstance(each, AllOf) else [each])
    if NO_ROW in parts:
        return NO_ROW
    return next(iter(parts)) if len(parts) == 1 else AllOf(tuple(parts))


def any_of(bounds: Iterable[Bounds]) -> Bounds:
    """The values of one column are gathered in one OneOf."""
    parts: dict[Bounds, None] = {}
    values: dict[int, dict[Any, None]] = {}
    for each in bounds:
        for part in each.parts if isinstance(each, AnyOf) else [each]:
            if isinstance(part, OneOf):
                values.setdefault(part.column, {}).update(dict.fromkeys(part.values))
            else:
                parts[part] = None
    if EVERY_ROW in parts:
        return EVERY_ROW
    parts |= dict.fromkeys(OneOf(column, tuple(members)) for column, members in values.items())
    return next(iter(parts)) if len(parts) == 1 else AnyOf(tuple(parts))


def rewritten(bounds: Bounds, change: Callable[[OnColumn], Bounds]) -> Bounds:
    """With each condition on a column changed. To drop one, change it to EVERY_ROW."""
    if isinstance(bounds, AllOf):
        return all_of(rewritten(part, change) for part in bounds.parts)
    if isinstance(bounds, AnyOf):
        return any_of(rewritten(part, change) for part in bounds.parts)
    return change(bounds)
