"""Row rules that learn from the column what they are not told."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Annotated, Any, ClassVar, Self

from pydantic import AfterValidator, Field, PrivateAttr, model_validator

from dq_ops.learning.batch_summary import as_text, format_of, text_format
from dq_ops.learning.census import Census, among, census_of, once
from dq_ops.learning.conventions import (
    PLACEHOLDER,
    STYLES,
    Style,
    established,
    find_formats,
    find_style,
    placeholders,
    real_values,
)
from dq_ops.learning.data_classes import data_class, find_class
from dq_ops.model.errors import RuleError
from dq_ops.model.report import Dimension
from dq_ops.model.settings import Keyword
from dq_ops.model.values import Count, OneOrMore, show_all
from dq_ops.rules.base import Outcome, register
from dq_ops.rules.row import RowRule, RowTest
from dq_ops.sql.aggregates import count_if
from dq_ops.sql.column import Column
from dq_ops.sql.expr import FALSE, Expr, all_of, any_of
from dq_ops.sql.members import is_among
from dq_ops.sql.table import Table

FEWEST_VALUES = 20
IN_WORDS: dict[Style, str] = {
    "upper": "upper case",
    "lower": "lower case",
    "title": "Title Case",
    "sentence": "Sentence case",
    "capitalized": "a capital first, and not capitals only",
}


@dataclass(frozen=True)
class Lesson:
    """What a good value is, and each way to be a bad one, by its reason. No text here holds a cell value."""

    expected: str
    faults: dict[str, Expr]


class NothingLearnedError(Exception):
    """The column has no convention to hold its values to."""


class LearnedRule(RowRule):
    """A subclass defines `learn`."""

    default_dimension: ClassVar[Dimension] = "consistency"

    min_values: Count = FEWEST_VALUES
    """It learns nothing from fewer values. A rule that has learned nothing has the status of `on_empty`."""

    _siblings: tuple[str, ...] = PrivateAttr(())

    def learn(self, *columns: Any) -> Lesson:
        raise NotImplementedError

    def expand(self, columns: Sequence[str]) -> list[Self]:
        """The rules of one `for_each` learn in one pass."""
        rules = super().expand(columns)
        for rule in rules if self.for_each else ():
            rule._siblings = tuple(each.columns[0] for each in rules)
        return rules

    def of_siblings(self, table: Table, read: Callable[[Column], Expr | None]) -> Iterator[Expr]:
        for name in self._siblings:
            with suppress(RuleError):  # that column's own rule will say so
                if (value := read(table.column(name))) is not None:
                    yield value

    def census(self, column: Column) -> Census:
        def texts() -> Iterator[Expr]:
            return self.of_siblings(column.table, lambda other: other.text if other.is_text else None)

        return census_of(column.table, as_text(column), texts)

    def need(self, values: int) -> None:
        if values < max(self.min_values, 1):
            raise NothingLearnedError(f"it has {values:,} values, and `min_values` is {self.min_values:,}")

    def enough(self, column: Column) -> Census:
        self.need((census := self.census(column)).present)
        return census

    def lesson(self, table: Table) -> Lesson | str:
        """Or why there is none."""
        columns = self.read(table)

        def learn() -> Lesson | str:
            try:
                return self.learn(*columns)
            except NothingLearnedError as nothing:
                return f"nothing was learned: {nothing}"

        return learn() if self.is_told else once(table, (self.model_dump_json(), *(c.value for c in columns)), learn)

    @property
    def is_told(self) -> bool:
        """Whether its keys leave nothing to learn, so that it is a row rule like any other."""
        return False

    def test(self, table: Table) -> RowTest:
        columns, lesson = self.read(table), self.lesson(table)
        if isinstance(lesson, str):
            return self.verdict(table, FALSE, FALSE, columns)
        return self.verdict(table, self.applies(*columns), ~any_of(lesson.faults.values()).is_true(), columns)

    def evaluate(self, table: Table) -> Outcome:
        if isinstance(lesson := self.lesson(table), str):
            return Outcome(self.on_empty, lesson, evaluated=0, failed=0)
        failing = self.test(table).failing
        counts = {reason: count_if(failing & fault) for reason, fault in lesson.faults.items() if fault is not FALSE}
        counts = counts if len(lesson.faults) > 1 else {}
        table.prefetch(*counts.values())
        outcome = super().evaluate(table)
        found = zip(counts, table.totals(*counts.values()), strict=True)
        reasons = [f"in {count:,} the value {reason}" for reason, count in found if count]
        expected = self.expected().replace(self.requirement(), lesson.expected, 1)
        return replace(outcome, message="; ".join([outcome.message, *reasons]), expected=expected)


@register("data_class")
class DataClass(LearnedRule):
    """The value is of a [data class](scanning.md#data-classes), such as an e-mail address, an IBAN or a country.

    Example: {rule: data_class, column: email, class: email}
    """

    default_dimension = "validity"

    class_: Annotated[str, Keyword, AfterValidator(lambda name: data_class(name).name)] | None = Field(
        None, alias="class"
    )
    """By default, the class of most of the values."""

    @model_validator(mode="after")
    def _judges_values(self) -> Self:
        if self.class_ and not data_class(self.class_).judges_values:
            raise ValueError(f"the class {self.class_} describes a whole column, and cannot judge a value")
        return self

    @property
    def is_told(self) -> bool:
        return self.class_ is not None

    def learn(self, column: Column) -> Lesson:
        found = data_class(self.class_) if self.class_ else find_class(column.name, self._values(column))
        if not (found and found.judges_values):
            raise NothingLearnedError("its values are of no known class; give `class`")
        return Lesson(self._named(found.name), {f"is not of the class {found.name}": ~found.holds(column)})

    def _values(self, column: Column) -> dict[str, int]:
        return real_values(self.enough(column)).counts

    def _named(self, name: str | None) -> str:
        return f"a value of the class {name}" if name else "a value of the column's class"

    def requirement(self) -> str:
        return self._named(self.class_)


def _format(given: str) -> str:
    if text_format(given).replace("A", "Y") != given.replace("A", "Y"):
        raise ValueError(
            f"{given!r} is not a format, in which one A, a or 9 stands for a run; try {text_format(given)!r}"
        )
    return given


Formats = Annotated[OneOrMore[Annotated[str, AfterValidator(_format)]], Field(min_length=1)]


@register("format")
class Format(LearnedRule):
    """The value has a usual format. In a format `A` is a run of capitals, `a` of small letters and `9` of digits, `Y`
    is the year of a date, and all else stands for itself. Only the first 40 characters count.

    Example: {rule: format, column: customer, formats: [a9]}
    """

    formats: Formats | None = None
    """The formats that pass. By default, the few that nearly all values of a column of codes have."""
    invalid: Formats | None = None
    """Or those that fail."""

    @model_validator(mode="after")
    def _one_list(self) -> Self:
        if self.formats and self.invalid:
            raise ValueError("give `formats` or `invalid`, not both")
        return self

    @property
    def is_told(self) -> bool:
        return bool(self.formats or self.invalid)

    def learn(self, column: Column) -> Lesson:
        if not (formats := self.invalid or self.formats or find_formats(self.enough(column))):
            raise NothingLearnedError("its values have no few formats in common; give `formats`")
        listed = is_among(format_of(column.text), formats, "UTC", lenient=False)
        expected = self.requirement() if self.is_told or column.sensitive else f"the format {show_all(formats)}"
        return Lesson(expected, {f"is not in {expected}": listed if self.invalid else ~listed})

    def requirement(self) -> str:
        if self.invalid:
            return f"a format other than {show_all(self.invalid)}"
        return f"the format {show_all(self.formats)}" if self.formats else "a usual format"


@register("capitalization")
class Capitalization(LearnedRule):
    """The text follows one style of capitals. Title case allows small words such as `of`, and short abbreviations.

    Example: {rule: capitalization, column: status, style: lower}
    """

    style: Annotated[Style, Keyword] | None = None
    """By default, that of most of the values."""
    spare_established: bool = False
    """While most values have the `style`, pass one that is always written otherwise, as `MAZDA` beside `Ford`. Without
    `style` it always does."""

    @property
    def is_told(self) -> bool:
        return self.style is not None and not self.spare_established

    def learn(self, column: Column) -> Lesson:
        if not (style := self.style or (find_style(self.enough(column)) if column.is_text else None)):
            raise NothingLearnedError("its values have no style in common; give `style`")
        follows = all_of(column.text.matches(pattern) for pattern in STYLES[style])
        if not self.is_told and (spared := established(self.census(column), style)):
            follows |= among(column, spared)
        return Lesson(IN_WORDS[style], {f"is not written in the column's style: {IN_WORDS[style]}": ~follows})

    def requirement(self) -> str:
        return IN_WORDS[self.style] if self.style else "the usual style of capitals"


@register("consistent_missing")
class ConsistentMissing(LearnedRule):
    """Missing is written one way. If a value is truly missing, then blanks and placeholders such as `N/A` fail;
    otherwise all but the commonest of them do. What is listed in `missing_values` is truly missing.

    Example: {rule: consistent_missing, column: email}
    """

    placeholders: OneOrMore[str] = ()
    """More spellings of missing, besides those that it knows."""
    min_values: Count = 1

    def learn(self, column: Column) -> Lesson:
        if not (column.is_text or self.placeholders):
            return Lesson(self.requirement(), {})
        (missing,), census = column.table.totals(column.table.count(column.missing)), self.enough(column)
        counts = {text: census.counts.get(text, 0) for text in [*placeholders(census), *self.placeholders]}
        usual = [] if missing or not counts else [min(counts, key=lambda text: (-counts[text], text))]
        spelt = among(column, list(counts)) | (FALSE if census.exact else column.text.matches(PLACEHOLDER))
        if usual and not counts[usual[0]]:
            usual = []
        return Lesson(self.requirement(), {"is another way to write missing": spelt & ~among(column, usual)})

    def requirement(self) -> str:
        return "one way to write missing"
