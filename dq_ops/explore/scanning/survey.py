"""What each column turns out to be, and the rules that this calls for."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import pyarrow as pa

from dq_ops.learning.census import Census, census_of
from dq_ops.learning.conventions import BLANK, established, find_formats, find_style, real_values
from dq_ops.learning.data_classes import DATA_CLASSES, ValueClass, find_class, name_words
from dq_ops.learning.sampled import IDENTIFIER, Values
from dq_ops.model.errors import RuleError
from dq_ops.model.settings import ColumnType
from dq_ops.rules.across_rows import Unique
from dq_ops.rules.base import Rule
from dq_ops.rules.learned import FEWEST_VALUES, Capitalization, ConsistentMissing, DataClass, Format
from dq_ops.rules.missing import NotBlank, NotNull
from dq_ops.rules.suspects import type_of
from dq_ops.rules.values import ParsesAs
from dq_ops.sql.aggregates import count_if
from dq_ops.sql.column import Column
from dq_ops.sql.expr import Expr
from dq_ops.sql.table import Table
from dq_ops.sql.types import INTEGER

FEWEST_TYPED, MOST_BLANKS = 5, 5


@dataclass(frozen=True, eq=False)
class Surveyed:
    column: Column
    rows: int
    missing: int
    census: Census
    """Empty, unless it is text or a number that its name makes a code."""
    distinct: int | None
    """Known for text, and for a whole number that may be a key."""

    @property
    def name(self) -> str:
        return self.column.name

    @property
    def present(self) -> int:
        return self.rows - self.missing

    @cached_property
    def reading(self) -> ColumnType | None:
        return type_of(self.column) if self.column.is_text and self.present >= FEWEST_TYPED else None

    @cached_property
    def data_class(self) -> ValueClass | None:
        return find_class(self.name, real_values(self.census).counts)

    @cached_property
    def sensitive(self) -> bool:
        texts = list(self.census.counts) if self.column.is_text else []
        is_personal = self.data_class is not None and self.data_class.personal
        return is_personal or Values.of(self.column, pa.array(texts, pa.string())).sensitive

    @property
    def repeats(self) -> int | None:
        """If it looks like a key, how many of its values repeat an earlier one."""
        values, type = real_values(self.census), self.reading.type if self.reading else "text"
        if self.distinct is None or self.present < FEWEST_VALUES or type not in ("text", "integer"):
            return None
        # Placeholders and the like are no keys, and must not hide that the rest are.
        ratio = self.distinct / self.present / (self.census.share(values.counts) or 1)
        if _is_named_key(self.column):
            is_key = ratio >= (0.9 if name_words(self.name) == "id" else 0.95)
        elif type == "text" and self.column.is_text:
            is_key = ratio >= 0.99 and values.share(values.matching(r"\S+")) > 0.9
        else:
            is_key = ratio >= 0.99 and _is_first(self.column)
        return self.present - self.distinct if is_key else None

    def rules(self, missing_threshold: float) -> Iterator[Rule]:
        """They are told what was learned, so that they also fail on a later batch that is wholly different."""
        columns, census, is_text = (self.name,), self.census, self.column.is_text
        blanks = census.matching(BLANK)
        if self.missing + sum(map(census.weights.__getitem__, blanks)) < missing_threshold * self.rows:
            yield (NotBlank if is_text else NotNull)(columns=columns)
        if is_text and self.present:
            yield ConsistentMissing(columns=columns)
        # A blank is for those two to judge.
        missing = (*self.column.table.context.settings.missing_values, *blanks[:MOST_BLANKS])
        for rule in self._of_values():
            yield rule.model_copy(update={"missing_values": missing}) if blanks else rule

    def _of_values(self) -> Iterator[Rule]:
        columns, type = (self.name,), self.column.declared or self.reading
        if self.repeats is not None:
            yield Unique(columns=columns)
        if self.data_class and self.data_class.judges_values and self.present >= FEWEST_TYPED:
            yield DataClass.model_validate({"column": self.name, "class": self.data_class.name})
            type = self.column.declared
        if type and type.type != "text":
            yield ParsesAs.model_validate({"column": self.name, **type.model_dump()})
        if self.column.is_text and not self.reading and self.present >= FEWEST_VALUES:
            if style := find_style(self.census):
                spare = {"spare_established": True} if established(self.census, style) else {}
                yield Capitalization.model_validate({"column": self.name, "style": style, **spare})
            if formats := find_formats(self.census):
                yield Format(columns=columns, formats=None if self.sensitive else tuple(formats))


def _is_first(column: Column) -> bool:
    return column.name == column.table.schema.names[0]


def _is_named_key(column: Column) -> bool:
    return bool(re.search(IDENTIFIER, name_words(column.name)))


def _is_whole(column: Column) -> bool:
    return column.type.kind in ("integer", "float")  # pandas keeps integers as floats when one is missing


def readable_columns(table: Table) -> tuple[list[Column], list[str]]:
    """And why the others are not."""
    columns, notes = [], []
    for name in dict.fromkeys(table.schema.names):
        try:
            columns.append(table.column(name))
        except RuleError as error:
            notes.append(f"not scanned: {error}")
    return columns, notes


def survey(table: Table, columns: list[Column]) -> list[Surveyed]:
    """In two passes: one for totals, and one for the values of every text column."""

    def is_code(column: Column) -> bool:
        return _is_whole(column) and any(each.is_named_by(column.name) for each in DATA_CLASSES.values())

    keys = [c for c in columns if _is_whole(c) and (_is_named_key(c) or (_is_first(c) and c.type.exact))]
    distinct = [Expr("count_distinct", INTEGER, column.value) for column in keys]
    rows, *totals = table.totals(count_if(), *(count_if(column.missing) for column in columns), *distinct)
    texts = {column: column.text for column in columns if column.is_text or is_code(column)}
    censuses = {column: census_of(table, text, texts.values) for column, text in texts.items()}
    counts = dict(zip(keys, totals[len(columns) :], strict=True))
    counts |= {column: census.distinct for column, census in censuses.items() if column.is_text}
    return [
        Surveyed(column, rows, missing, censuses.get(column, Census()), counts.get(column))
        for column, missing in zip(columns, totals, strict=False)
    ]
