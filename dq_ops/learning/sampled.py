"""The sampled values of one column, and what they turn out to be."""

import re
from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from dq_ops.learning.conventions import TIME_FORMATS
from dq_ops.learning.data_classes import ValueClass, find_class, name_words
from dq_ops.learning.privacy import CLUES, looks_personal, mentions_a_person
from dq_ops.model.formats import OFFSET, compile_format
from dq_ops.model.settings import ColumnType
from dq_ops.model.values import PLAIN_NUMBER, Scalar
from dq_ops.sql.column import Column
from dq_ops.sql.expr import Expr
from dq_ops.sql.operators import is_finite
from dq_ops.sql.parsing import ISO_DATE, ISO_TIME, WHOLE_NUMBER

Array = NDArray[Any]
MOSTLY = 0.9
PROBED = 1000
FEWEST_UNGUESSABLE = 20
IDENTIFIER = r"\b(?:\w*uid|id|key|no|nr|number|ref|reference|sku|serial|account|token|hash|rownames|index)$|^id\b"
FULL_NAME = r"\p{Lu}\p{Ll}+,?(?: \p{Lu}\.?)? \p{Lu}[\p{L}'-]*\p{Ll}"


def matches(texts: pa.Array, pattern: str) -> Array:
    return np.asarray(pc.match_substring_regex(texts, f"^(?:{pattern})$"))


@dataclass(frozen=True)
class Reading:
    type: str
    numbers: Array | None = None
    """For each distinct value, or NaN. Times are as in expressions: days for a date, microseconds for the rest."""
    format: str | None = None


@dataclass(frozen=True, eq=False)
class Values:
    column: Column
    distinct: pa.Array
    """Sorted, so that nothing depends on the order of the rows."""
    codes: Array
    """For each row, its place in `distinct`, or -1 where it is missing."""

    @classmethod
    def of(cls, column: Column, cells: pa.Array) -> "Values":
        distinct = pc.unique(cells).drop_null().sort()
        return cls(column, distinct, np.asarray(pc.index_in(cells, distinct).fill_null(-1)))

    def without(self, dropped: Array, column: Column) -> "Values":
        """With these of the distinct values taken as missing."""
        places = np.append(np.where(dropped, -1, np.cumsum(~dropped) - 1), -1).astype(self.codes.dtype)
        return Values(column, self.distinct.filter(pa.array(~dropped)), places[self.codes])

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
    def texts(self) -> Counter[str]:
        """The counts of an even spread of the distinct values, and of the commonest."""
        if not (self.column.is_text or self.type == "integer"):
            return Counter()
        spread = np.arange(0, len(self.counts), len(self.counts) // PROBED + 1)
        places = np.union1d(spread, np.argsort(-self.counts, kind="stable")[:20])
        written = (value if isinstance(value, str) else f"{value:.0f}" for value in self.distinct.take(places).tolist())
        return Counter(dict(zip(written, self.counts[places].tolist(), strict=True)))

    @cached_property
    def reading(self) -> Reading:
        stored, declared = self.column.type, self.column.declared
        if not self.present:
            return Reading("unknown")
        if self.column.is_text:
            return Reading("text") if declared and declared.type == "text" else self._read_text()
        if not (stored.numeric or stored.dated or stored.kind in ("time", "duration")):
            return Reading(stored.kind)
        numbers = _finite(np.asarray(self.distinct.cast(pa.float64(), safe=False)))
        if not stored.numeric:
            return Reading(stored.kind, numbers)
        return Reading("number" if (numbers % 1 > 0).any() else "integer", numbers)

    def _read_text(self) -> Reading:
        texts, source = pc.utf8_trim(self.distinct, " "), self.column.table.schema
        digits = pc.replace_substring(texts, source.thousands, "") if source.thousands else texts
        digits = pc.replace_substring(digits, source.decimal, ".")
        fits = matches(digits, PLAIN_NUMBER)
        if (
            source.thousands or source.decimal != "."
        ):  # the marks must be in their places, as in 31.01.2026 they are not
            groups = rf"(?:{re.escape(source.thousands or '')}\d{{3}})*"
            fits = fits & matches(texts, rf"[+-]?\d*{groups}(?:[{source.decimal}]\d*)?(?:[eE].*)?")
        if self.share(fits) >= MOSTLY:
            # With a leading zero or more digits than a number holds, it is a code.
            if self.share(matches(digits, r"0\d+|\+?\d{19,}")) > 0.01:
                return Reading("text")
            numbers = _finite(np.asarray(pc.if_else(fits, digits, "nan").cast(pa.float64())))
            return Reading("integer" if matches(digits, WHOLE_NUMBER)[fits].all() else "number", numbers)
        if self.share(matches(texts, "(?i:true|false)")) >= MOSTLY:
            return Reading("boolean")
        if self.share(fits := matches(texts, f"{ISO_DATE}(?:[T ]{ISO_TIME}(?: ?(?:{OFFSET}))?)?")) >= MOSTLY:
            return self._read_times(texts, fits, None, timed=not matches(texts, ISO_DATE)[fits].all())
        if self.share(matches(texts, r"(?s)\{.*\}|\[.*\]|[\[{].{200,}")) >= MOSTLY:
            return Reading("json")
        declared = self.column.declared and self.column.declared.format
        if self.share(matches(texts, r"\w+[ ./-]\w+,?[ ./-]\d+(?: .*)?" if not declared else ".*")) < MOSTLY:
            return Reading("text")
        formats = [declared] if declared else TIME_FORMATS
        fitting = {format: matches(texts, compile_format(format)[0]) for format in formats}
        best, *others = sorted(formats, key=lambda format: -self.share(fitting[format]))
        # If day and month could be either way round, a guess would fail on the 13th.
        if self.share(fitting[best]) < MOSTLY or any((fitting[best] == fitting[other]).all() for other in others):
            return Reading("text")
        return self._read_times(texts, fitting[best], best, timed="%M" in best)

    def _read_times(self, texts: pa.Array, fits: Array, format: str | None, timed: bool) -> Reading:
        written = pd.Series(pc.if_else(fits, texts, None).tolist(), dtype=object)
        moments = pd.to_datetime(written, format=format or "ISO8601", errors="coerce", utc=True).dt.tz_localize(None)
        ticks = moments.to_numpy().astype("datetime64[us]" if timed else "datetime64[D]").astype("int64")
        return Reading("timestamp" if timed else "date", np.where(moments.isna(), np.nan, ticks), format)

    @property
    def type(self) -> str:
        return self.reading.type

    @property
    def numeric(self) -> bool:
        return self.type in ("integer", "number")

    @property
    def dated(self) -> bool:
        return self.type in ("date", "timestamp")

    @cached_property
    def numbers(self) -> Array:
        """For each row, or NaN."""
        known = self.reading.numbers
        return np.full(len(self.codes), np.nan) if known is None else np.append(known, np.nan)[self.codes]

    @property
    def typed(self) -> Expr:
        """In the engine, the value as its inferred type: NULL where it is unreadable or infinite."""
        column = self.column
        if self.dated and column.is_text:
            return replace(column, declared=ColumnType(type=self.type, format=self.reading.format)).moment
        if column.is_text:
            return column.real if self.numeric else column.boolean if self.type == "boolean" else column.value
        return column.value.only(is_finite(column.value)).shared() if column.type.kind == "float" else column.value

    @cached_property
    def data_class(self) -> ValueClass | None:
        return find_class(self.name, self.texts)

    @property
    def is_named_identifier(self) -> bool:
        is_uuid = self.data_class and self.data_class.name == "uuid"
        return self.type in ("text", "integer") and bool(is_uuid or re.search(IDENTIFIER, self.words))

    @cached_property
    def is_identifier(self) -> bool:
        if self.is_named_identifier or (self.data_class and self.data_class.name in ("ean", "us_zip")):
            return True
        if self.present < 20 or len(self.counts) < 0.98 * self.present:
            return False
        if self.type != "integer":
            return self.type == "text"
        # A count of bytes is nearly unique too, but it neither rises from row to row nor fills a narrow range.
        low, high = np.nanquantile(self.numbers, [0.1, 0.9])
        packed = self.present >= 100 and high - low < max(5 * self.present, low / 10)
        return bool(packed or (np.diff(self.numbers) > 0).mean() > MOSTLY)

    @cached_property
    def sensitive(self) -> bool:
        """Declared so, or personal by its name or by its values."""
        is_text = self.column.is_text and self.type in ("text", "json")
        if (
            self.column.sensitive
            or (self.data_class and self.data_class.personal)
            or looks_personal(self.name, is_text)
        ):
            return True
        if not is_text:
            return False
        if len(self.counts) > 2 and matches(self.distinct, FULL_NAME).mean() > 0.8:
            return True
        likely = (self.distinct.filter(pc.match_substring_regex(self.distinct, clue)) for clue in CLUES)
        return any(mentions_a_person(text) for texts in likely for text in texts[:: len(texts) // 200 + 1].tolist())

    @cached_property
    def is_secret_category(self) -> bool:
        """Whether it is sensitive, and has so few values that a length, a format or a letter case points to one."""
        return self.sensitive and len(self.counts) < FEWEST_UNGUESSABLE

    @cached_property
    def shapes(self) -> pa.Array:
        """For each distinct text, `Flat 12-b` as `Aaaa 99-a`."""
        shapes = self.distinct
        for members, mark in ((r"\p{Lu}", "A"), (r"[\p{Ll}\p{Lo}]", "a"), (r"\p{N}", "9")):
            shapes = pc.replace_substring_regex(shapes, members, mark)
        return shapes


def _finite(numbers: Array) -> Array:
    return np.where(np.isfinite(numbers), numbers, np.nan)
