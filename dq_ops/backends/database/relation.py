"""A table or a query as its database describes it, before any row is fetched."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

VALUE = "\0"
"""Stands for a bound value in SQL, until the driver's own placeholder is put there. No name or query holds it."""
TIME = pa.time64("us")


@dataclass(frozen=True)
class Column:
    name: str
    types: Sequence[pa.DataType] = ()
    """It arrives as the first of these that holds all its values unchanged."""
    is_loose: bool = False
    """Whether, if none does, it arrives in the type of the values themselves. So does a column with no `types`."""
    is_exact: bool = False
    """Whether floats in it can only be the driver's rounding."""
    fetched_as: str = "{0}"
    """The SQL that selects it."""
    is_spelled: bool = False
    """Whether its dates, times or decimals are fetched as text."""
    misfit: str = "values that cannot be fetched unchanged"
    """What it holds, if it cannot arrive."""
    refusal: str | None = None
    """Why it cannot be fetched at all."""

    known_type: pa.DataType | None = None
    """What `where` may take every row's value to be. With none, a `where` that names it is not sent down."""
    unless: str | None = None
    """The SQL for a value that is not of `known_type` after all, in a database that allows such values."""
    stray: str | None = None
    """The same, where an index can find such values. Their rows are fetched whatever the bound on this column."""
    is_comparable: bool = False
    """Whether the database orders its values as we do, or for text, finds equal texts equal."""


def typed(name: str, type: pa.DataType, **how: Any) -> Column:
    """A column that the database holds to its type. Floats are not compared there, since a bound might be rounded."""
    kinds = (pa.types.is_integer, pa.types.is_decimal, pa.types.is_date, pa.types.is_timestamp, pa.types.is_string)
    settings = {"known_type": type, "is_comparable": any(is_kind(type) for is_kind in kinds), **how}
    return Column(name, [type], **settings)


@dataclass(frozen=True, repr=False)
class Relation:
    sql: str
    """What follows FROM."""
    columns: Sequence[Column]
    values: Sequence[Any] = ()
    dataset: str | None = None
    """A query has none."""
    hides_columns: bool = False
    """Whether it has other columns, which the user may not even list."""
