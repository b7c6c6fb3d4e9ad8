"""Row rules that learn from the column what they are not told."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Annotated, Any, ClassVar, Self

from pydantic import AfterValidator, Field, PrivateAttr, model_validator

from dq_ops.learning.capitals import STYLES, Style, established_exceptions, find_style
from dq_ops.learning.census import FEWEST_VALUES, Census, census_of, is_one_of
from dq_ops.learning.data_classes import data_class, find_class
from dq_ops.learning.formats import check_format, find_formats, format_in_engine
from dq_ops.learning.memo import learn_once
from dq_ops.learning.placeholders import PLACEHOLDER, find_placeholders, real_values
from dq_ops.learning.stacking import as_text
from dq_ops.model.errors import RuleError
from dq_ops.model.fields import Parsed, default
from dq_ops.model.report import Dimension
from dq_ops.model.settings import Keyword
from dq_ops.model.values import Count, Listed, OneOrMore, show_all
from dq_ops.rules.base import Outcome, register
from dq_ops.rules.row import RowRule, RowTest
from dq_ops.sql.aggregates import count_if
from dq_ops.sql.column import Column
from dq_ops.sql.expr import FALSE, Expr, all_of, any_of
from dq_ops.sql.members import is_among
from dq_ops.sql.table import Table

IN_WORDS: dict[Style, str] = {
    "upper": "upper case",
    "lower": "lower case",
    "title": "Title Case",
    "sentence": "Sentence case",
    "capitalized": "a capital first, and not capitals only",
}


@dataclass(frozen=True)
class Convention:
    """What a good value is, and each way to be a bad one, by its reason. No text here holds a cell value."""

    expected: str
    faults: dict[str, Expr]
    confidence: dict[str, float] = field(default_factory=dict)
    """By reason, how sure it is that such a value is wrong. Only a scan reads this and `likely`."""
    likely: dict[str, Expr] = field(default_factory=dict)
    """By reason, the text that was likely meant."""

    def add(self, reason: str, confidence: float, fault: Expr, likely: Expr | None) -> None:
        self.faults[reason] = fault
        self.confidence[reason] = confidence
        if likely is not None:
            self.likely[reason] = likely


class NothingLearnedError(Exception):
    """The column has no convention to hold its values to."""


class LearnedRule(RowRule):
    """A subclass defines `learn`."""

    default_dimension: ClassVar[Dimension] = "consistency"

    min_values: Count = FEWEST_VALUES
    """It learns nothing from fewer values. A rule that has learned nothing has the status of `on_empty`."""

    _siblings: tuple[str, ...] = PrivateAttr(())

    def learn(self, *columns: Any) -> Convention:
        raise NotImplementedError

    @property
    def has_to_learn(self) -> bool:
        """False if its keys leave nothing to learn, so that it is a row rule like any other."""
        return True

    def expand(self, columns: Sequence[str]) -> list[Self]:
        """The rules of one `for_each` learn in one pass."""
        rules = super().expand(columns)
        if self.for_each:
            siblings = tuple(rule.columns[0] for rule in rules)
            for rule in rules:
                rule._siblings = siblings
        return rules

    def of_siblings(self, table: Table, read: Callable[[Column], Expr | None]) -> Iterator[Expr]:
        """What `read` gives for each column of the `for_each` that this rule came from."""
        for name in self._siblings:
            with suppress(RuleError):  # that column's own rule will say so
                value = read(table.column(name))
                if value is not None:
                    yield value

    def census(self, column: Column) -> Census:
        def texts() -> Iterator[Expr]:
            return self.of_siblings(column.table, lambda other: other.text if other.is_text else None)

        return census_of(column.table, as_text(column), texts)

    def require_values(self, count: int) -> None:
        if count < max(self.min_values, 1):
            raise NothingLearnedError(f"it has {count:,} values, and `min_values` is {self.min_values:,}")

    def sufficient_census(self, column: Column) -> Census:
        census = self.census(column)
        self.require_values(census.present)
        return census

    def convention(self, table: Table) -> Convention | str:
        """Or why there is none."""
        columns = self.read(table)

        def learn() -> Convention | str:
            try:
                return self.learn(*columns)
            except NothingLearnedError as nothing:
                return f"nothing was learned: {nothing}"

        if not self.has_to_learn:
            return learn()
        topic = (self.model_dump_json(), *(column.value for column in columns))
        return learn_once(table, topic, learn)

    def test(self, table: Table) -> RowTest:
        columns = self.read(table)
        convention = self.convention(table)
        if isinstance(convention, str):
            return self.verdict(table, FALSE, FALSE, columns)
        is_good = ~any_of(convention.faults.values()).is_true()
        return self.verdict(table, self.applies(*columns), is_good, columns)

    def evaluate(self, table: Table) -> Outcome:
        convention = self.convention(table)
        if isinstance(convention, str):
            return Outcome(self.on_empty, convention, evaluated=0, failed=0)
        failing = self.test(table).failing
        counts = {}
        if len(convention.faults) > 1:
            faults = convention.faults.items()
            counts = {reason: count_if(failing & fault) for reason, fault in faults if fault is not FALSE}
        table.prefetch(*counts.values())
        outcome = super().evaluate(table)
        found = zip(counts, table.totals(*counts.values()), strict=True)
        reasons = [f"in {count:,} the value {reason}" for reason, count in found if count]
        expected = self.expected().replace(self.requirement(), convention.expected, 1)
        return replace(outcome, message="; ".join([outcome.message, *reasons]), expected=expected)


@register("data_class")
class DataClass(LearnedRule):
    """The value is of a [data class](scanning.md#data-classes), such as an e-mail address, an IBAN or a country.

    Example: {rule: data_class, column: email, class: email}
    """

    default_dimension = "validity"

    class_: Annotated[
        Annotated[str, Keyword, AfterValidator(lambda name: data_class(name).name)] | None, Field(alias="class")
    ] = None
    """By default, the class of most of the values."""

    @model_validator(mode="after")
    def _judges_values(self) -> Self:
        if self.class_ and not data_class(self.class_).judges_values:
            raise ValueError(f"the class {self.class_} describes a whole column, and cannot judge a value")
        return self

    @property
    def has_to_learn(self) -> bool:
        return self.class_ is None

    def learn(self, column: Column) -> Convention:
        found = data_class(self.class_) if self.class_ else find_class(column.name, self._values(column))
        if not (found and found.judges_values):
            raise NothingLearnedError("its values are of no known class; give `class`")
        return Convention(self._named(found.name), {f"is not of the class {found.name}": ~found.holds(column)})

    def _values(self, column: Column) -> dict[str, int]:
        return real_values(self.sufficient_census(column)).counts

    def _named(self, name: str | None) -> str:
        return f"a value of the class {name}" if name else "a value of the column's class"

    def requirement(self) -> str:
        return self._named(self.class_)


Formats = Annotated[OneOrMore[Annotated[str, AfterValidator(check_format)]], Field(min_length=1)]


@register("format")
class Format(LearnedRule):
    """The value has a usual format. In a format `A` is a run of capitals, `a` of small letters and `9` of digits, `Y`
    is the year of a date, and all else stands for itself. Only the first 40 characters count.

    Example: {rule: format, column: customer, formats: [a9]}
    """

    formats: Parsed[Formats | None, str | Iterable[str] | None] = default(None)
    """The formats that pass. By default, the few that nearly all values of a column of codes have."""
    invalid: Parsed[Formats | None, str | Iterable[str] | None] = default(None)
    """The formats that fail, in place of `formats`."""

    @model_validator(mode="after")
    def _one_list(self) -> Self:
        if self.formats and self.invalid:
            raise ValueError("give `formats` or `invalid`, not both")
        return self

    @property
    def has_to_learn(self) -> bool:
        return not (self.formats or self.invalid)

    def learn(self, column: Column) -> Convention:
        formats = self.invalid or self.formats or find_formats(self.sufficient_census(column))
        if not formats:
            raise NothingLearnedError("its values have no few formats in common; give `formats`")
        expected = self.requirement()
        if self.has_to_learn and not column.sensitive:
            expected = f"the format {show_all(formats)}"
        is_listed = is_among(format_in_engine(column.text), formats, "UTC", lenient=False)
        return Convention(expected, {f"is not in {expected}": is_listed if self.invalid else ~is_listed})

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
    def has_to_learn(self) -> bool:
        return self.style is None or self.spare_established

    def learn(self, column: Column) -> Convention:
        style = self.style
        if style is None and column.is_text:
            style = find_style(self.sufficient_census(column))
        if style is None:
            raise NothingLearnedError("its values have no style in common; give `style`")
        follows = all_of(column.text.matches(pattern) for pattern in STYLES[style])
        if self.has_to_learn:
            spared = established_exceptions(self.census(column), style)
            if spared:
                follows |= is_one_of(column, spared)
        return Convention(IN_WORDS[style], {f"is not written in the column's style: {IN_WORDS[style]}": ~follows})

    def requirement(self) -> str:
        return IN_WORDS[self.style] if self.style else "the usual style of capitals"


@register("consistent_missing")
class ConsistentMissing(LearnedRule):
    """Missing is written one way. If a value is truly missing, then blanks and placeholders such as `N/A` fail;
    otherwise all but the commonest of them do. What is listed in `missing_values` is truly missing.

    Example: {rule: consistent_missing, column: email}
    """

    placeholders: Listed[str] = default(())
    """More spellings of missing, besides those that it knows."""
    min_values: Count = 1
    """It learns nothing from fewer values."""

    def learn(self, column: Column) -> Convention:
        if not (column.is_text or self.placeholders):
            return Convention(self.requirement(), {})
        (missing,) = column.table.totals(column.table.count(column.missing))
        census = self.sufficient_census(column)
        spellings = [*find_placeholders(census), *self.placeholders]
        is_placeholder = is_one_of(column, set(spellings))
        if not census.exact:
            is_placeholder |= column.text.matches(PLACEHOLDER)
        usual = []
        seen = [text for text in spellings if text in census.counts]
        if seen and not missing:
            usual = [min(seen, key=lambda text: (-census.counts[text], text))]
        fault = is_placeholder & ~is_one_of(column, usual)
        return Convention(self.requirement(), {"is another way to write missing": fault})

    def requirement(self) -> str:
        return "one way to write missing"
