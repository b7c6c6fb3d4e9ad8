"""The sampled rows of one column, held in this process, and what its values turn out to be."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from dq_ops.learning.census import FEWEST_VALUES, LONGEST, MOST_VALUES, Census
from dq_ops.learning.column_types import find_type, number_pattern, time_pattern, typed_value
from dq_ops.learning.data_classes import ValueClass, find_class, name_words
from dq_ops.learning.identifiers import is_meant_as_key, is_named_as_identifier
from dq_ops.learning.privacy import is_sensitive
from dq_ops.model.settings import ColumnType
from dq_ops.model.values import Scalar
from dq_ops.sql.column import Column
from dq_ops.sql.expr import Expr

Array = NDArray[Any]
FEWEST_UNGUESSABLE = 20


def matches(texts: pa.Array, pattern: str) -> Array:
    return np.asarray(pc.match_substring_regex(texts, f"^(?:{pattern})$"))


@dataclass(frozen=True, eq=False)
class SampledColumn:
    column: Column
    distinct: pa.Array
    """Sorted, so that nothing depends on the order of the rows."""
    codes: Array
    """For each row, its place in `distinct`, or -1 where it is missing."""
    may_be_personal: bool = True
    """False once its owner has said that it is not, so that nothing is guessed."""

    @classmethod
    def of(cls, column: Column, cells: pa.Array) -> "SampledColumn":
        distinct = pc.unique(cells).drop_null().sort()
        return cls(column, distinct, np.asarray(pc.index_in(cells, distinct).fill_null(-1)))

    def without(self, dropped: Array, column: Column) -> "SampledColumn":
        """With these of the distinct values taken as missing."""
        new_places = np.where(dropped, -1, np.cumsum(~dropped) - 1)
        codes = np.append(new_places, -1).astype(self.codes.dtype)[self.codes]
        return SampledColumn(column, self.distinct.filter(pa.array(~dropped)), codes)

    @property
    def name(self) -> str:
        return self.column.name

    @property
    def missing_values(self) -> tuple[Scalar | None, ...]:
        """The table's, but for those that are values in this column."""
        table = self.column.table
        return table.context.settings.missing_values if table.missing_values is None else table.missing_values

    @cached_property
    def words(self) -> str:
        return name_words(self.name)

    @cached_property
    def counts(self) -> Array:
        return np.bincount(self.codes + 1, minlength=len(self.distinct) + 1)[1:]

    @cached_property
    def present(self) -> int:
        return int(self.counts.sum())

    def share(self, chosen: Array) -> float:
        """Of the rows that have a value, those that have one of these."""
        return float(self.counts[chosen].sum() / max(self.present, 1))

    @cached_property
    def census(self) -> Census:
        """As the engine takes one of a whole table. It is empty unless the values are text or whole numbers."""
        if not (self.column.is_text or self.type == "integer"):
            return Census()
        places = np.arange(len(self.counts))
        if len(places) > MOST_VALUES:
            # The values of evenly spaced rows, so that each is taken with a chance in proportion to its count.
            rows = (np.arange(MOST_VALUES) + 0.5) * self.present / MOST_VALUES
            places = np.unique(np.searchsorted(np.cumsum(self.counts), rows))
        places = places[np.argsort(-self.counts[places], kind="stable")]
        counts: Counter[str] = Counter()
        for value, count in zip(self.distinct.take(places).tolist(), self.counts[places].tolist(), strict=True):
            counts[value[:LONGEST] if isinstance(value, str) else f"{value:.0f}"] += count
        return Census(dict(counts), self.present, len(self.counts))

    @cached_property
    def reads_as(self) -> ColumnType | None:
        """For text that is more than text."""
        return find_type(self.column, self.census) if self.column.is_text and self.present else None

    @property
    def time_format(self) -> str | None:
        return self.reads_as.format if self.reads_as else None

    @cached_property
    def type(self) -> str:
        if not self.present:
            return "unknown"
        if self.reads_as:
            return self.reads_as.type
        if not self.column.type.numeric:
            return self.column.type.kind
        return "integer" if self.is_whole else "number"

    @property
    def numeric(self) -> bool:
        return self.type in ("integer", "number")

    @property
    def dated(self) -> bool:
        return self.type in ("date", "timestamp")

    @property
    def is_whole(self) -> bool:
        return self.distinct_numbers is not None and not (self.distinct_numbers % 1 > 0).any()

    @cached_property
    def distinct_numbers(self) -> Array | None:
        """For each distinct value, or NaN. Times are as in expressions: days for a date, microseconds for the rest."""
        stored = self.column.type
        if not self.present:
            return None
        if stored.numeric or stored.dated or stored.kind in ("time", "duration"):
            return _finite(self.distinct.cast(pa.float64(), safe=False))
        if self.reads_as and self.dated:
            return _read_times(self.distinct, self.reads_as)
        if self.reads_as and self.numeric:
            return _read_numbers(self.distinct, self.column)
        return None

    @cached_property
    def numbers(self) -> Array:
        """For each row, or NaN."""
        if self.distinct_numbers is None:
            return np.full(len(self.codes), np.nan)
        return np.append(self.distinct_numbers, np.nan)[self.codes]

    @property
    def typed(self) -> Expr:
        return typed_value(self.column, self.reads_as)

    @cached_property
    def data_class(self) -> ValueClass | None:
        return find_class(self.name, self.census.counts)

    @property
    def is_named_identifier(self) -> bool:
        is_uuid = self.data_class is not None and self.data_class.name == "uuid"
        return self.type in ("text", "integer") and (is_uuid or is_named_as_identifier(self.name))

    @cached_property
    def is_meant_as_key(self) -> bool:
        return is_meant_as_key(self.column, self.type, self.census, len(self.counts), self.present)

    @cached_property
    def is_identifier(self) -> bool:
        """Whether its values name things, of this table or of another, and measure nothing."""
        if self.is_named_identifier or (self.data_class and self.data_class.name in ("ean", "us_zip")):
            return True
        if self.type == "text":
            return self.is_meant_as_key
        if self.type != "integer" or self.present < FEWEST_VALUES or len(self.counts) < 0.98 * self.present:
            return False
        # A count of bytes is nearly unique too, but it neither rises from row to row nor fills a narrow range.
        low, high = np.nanquantile(self.numbers, [0.1, 0.9])
        is_packed = self.present >= 100 and high - low < max(5 * self.present, low / 10)
        is_rising = (np.diff(self.numbers) > 0).mean() > 0.9
        return bool(is_packed or is_rising)

    @cached_property
    def sensitive(self) -> bool:
        if not self.may_be_personal:
            return self.column.sensitive
        is_words = self.column.is_text and self.type in ("text", "json")
        return is_sensitive(self.column, self.data_class, self.distinct if is_words else None)

    @cached_property
    def is_secret_category(self) -> bool:
        """Whether it is sensitive, and has so few values that a length, a format or a letter case points to one."""
        return self.sensitive and len(self.counts) < FEWEST_UNGUESSABLE


def _finite(doubles: pa.Array) -> Array:
    numbers = np.asarray(doubles)
    return np.where(np.isfinite(numbers), numbers, np.nan)


def _read_numbers(texts: pa.Array, column: Column) -> Array:
    notation = column.table.schema
    digits = pc.utf8_trim(texts, " ")
    if notation.thousands:
        digits = pc.replace_substring(digits, notation.thousands, "")
    digits = pc.replace_substring(digits, notation.decimal, ".")
    return _finite(pc.if_else(matches(texts, number_pattern(column)), digits, "nan").cast(pa.float64()))


def _read_times(texts: pa.Array, type: ColumnType) -> Array:
    readable = pc.if_else(matches(texts, time_pattern(type)), pc.utf8_trim(texts, " "), None)
    written = pd.Series(readable.tolist(), dtype=object)
    moments = pd.to_datetime(written, format=type.format or "ISO8601", errors="coerce", utc=True).dt.tz_localize(None)
    unit = "datetime64[D]" if type.type == "date" else "datetime64[us]"
    return np.where(moments.isna(), np.nan, moments.to_numpy().astype(unit).astype("int64"))
