"""Rules that judge a row by the rows around it. With `group_by`, each group stands alone."""

from collections.abc import Sequence
from datetime import timedelta
from typing import Annotated, Any, Literal, Self

from pydantic import Field, PlainSerializer, PlainValidator, StrictBool, model_validator

from dq_ops.model.errors import RuleError
from dq_ops.model.fields import Parsed, default
from dq_ops.model.settings import Keyword
from dq_ops.model.text import counted
from dq_ops.model.values import Listed, Numeric, Ordinal, as_duration, as_number, parse_number, plain, show
from dq_ops.rules.base import register
from dq_ops.rules.frequencies import Frequencies
from dq_ops.rules.metric import MeasuredRule, Metric
from dq_ops.rules.row import RowRule
from dq_ops.sql import times
from dq_ops.sql.aggregates import count_if, greatest
from dq_ops.sql.column import Column
from dq_ops.sql.expr import FALSE, Expr, all_of, any_of, lit
from dq_ops.sql.kinds import aligned
from dq_ops.sql.names import matching
from dq_ops.sql.operators import is_finite
from dq_ops.sql.primitives import Comparison
from dq_ops.sql.relations import grouped, lookup, window
from dq_ops.sql.table import Table

ALL_COLUMNS = ("*",)


class KeyRule(RowRule):
    """A wholly missing key is passed over; in a partly missing one, missing equals missing."""

    column_range = (1, None)

    def applies(self, *columns: Column) -> Expr:
        return any_of(~column.missing for column in columns[: len(self.columns)])


def _keys(columns: Sequence[Column]) -> Frequencies:
    return Frequencies(columns[0].table, [column.canonical() for column in columns])


@register("unique")
class Unique(KeyRule):
    """No two rows have the same key. Every copy of a duplicate fails. With `columns: ["*"]` the key is the whole row.

    Example: {rule: unique, column: id}
    """

    default_dimension = "uniqueness"

    @model_validator(mode="after")
    def _star_stands_alone(self) -> Self:
        if self.is_of_whole_rows and (self.for_each or self.optional is True):
            raise ValueError("`*` is every column that there is, so it goes with neither `for_each` nor `optional`")
        return self

    @property
    def is_of_whole_rows(self) -> bool:
        return self.columns == ALL_COLUMNS

    @property
    def label(self) -> str:
        if self.is_of_whole_rows:
            return self.model_copy(update={"columns": ("all_columns",)}).label
        return super().label

    @property
    def checked_columns(self) -> list[str]:
        return [] if self.is_of_whole_rows else list(self.columns)

    def read(self, table: Table) -> list[Column]:
        if not self.is_of_whole_rows:
            return super().read(table)
        if not table.schema.names:
            raise RuleError("the data has no columns")
        return [table.column(name) for name in matching("*", table.schema.names)]

    def applies(self, *columns: Column) -> Expr:
        return any_of(~column.missing for column in columns)

    def good(self, *columns: Column) -> Expr:
        counts = _keys(columns)
        return lookup(counts.rows, counts.rows.keys, count_if(), having=(counts.count > 1) & counts.present).is_null()

    def requirement(self) -> str:
        return "a unique row" if self.is_of_whole_rows else "a unique key"


@register("functional_dependency")
class FunctionalDependency(KeyRule):
    """The key determines other columns. Every row of a key that has several dependent values fails.

    Example: {rule: functional_dependency, columns: [customer], determines: [country]}
    """

    default_dimension = "consistency"
    naming = ("determines",)

    determines: Annotated[Listed[str], Field(min_length=1)]
    """A missing dependent value counts as a value."""

    @property
    def checked_columns(self) -> list[str]:
        return [*self.columns, *self.determines]

    def good(self, *columns: Column) -> Expr:
        pairs, width = _keys(columns).rows, len(self.group_by) + len(self.columns)
        keys = grouped(pairs, pairs.key_outputs[:width])
        return lookup(keys, pairs.keys[:width], count_if(), having=keys.output(count_if()) > 1).is_null()

    def requirement(self) -> str:
        return f"one {', '.join(self.determines)} for each {', '.join(self.columns)}"


@register("not_constant")
class NotConstant(MeasuredRule):
    """The column has more than one distinct value. The result's value is how many it has.

    Example: {rule: not_constant, column: price}
    """

    def metric(self, table: Table, column: Column) -> Metric:
        counts = Frequencies(table, [column])
        return Metric(counts.distinct, scope=counts.scope)

    def limits(self) -> list[tuple[Comparison, Ordinal]]:
        return [(">", 1)]

    def describe(self, value: Any) -> str:
        return f"it has {counted(value, 'distinct value')}"

    def expected(self) -> str:
        return "more than one distinct value"


def _among_neighbours(
    function: Expr, table: Table, comparable: Expr, order: Sequence[tuple[Expr, bool]], frame: str = ""
) -> Expr:
    """A window over the rows that can be compared.

    Of two equal rows, one whose `where` cannot tell is the later, as it fails anyway. Next, the suite's key decides.
    """
    ties = [] if table.doubtful is FALSE else [(table.doubtful.is_true(), False)]
    ties += [(column.key, False) for column in table.identifiers]
    partition = [table.in_suite & table.selected & comparable.is_true(), *table.group_keys]
    return window(function, partition, [*order, *ties], frame)


def _previous(value: Expr) -> Expr:
    return Expr("lag", value.type, value)


@register("monotonic")
class Monotonic(RowRule):
    """The value only rises, or only falls, in the order of `order_by`. Of two neighbours out of order, the later fails.

    Example: {rule: monotonic, column: ordered, order_by: id}
    """

    default_dimension = "consistency"
    naming = ("order_by",)

    order_by: Annotated[Listed[str], Field(min_length=1)]
    """Rows that tie are taken in the order of their values."""
    direction: Annotated[Literal["increasing", "decreasing"], Keyword] = "increasing"
    strict: StrictBool = False
    """Refuse equal neighbours."""

    @property
    def checked_columns(self) -> list[str]:
        return [*self.columns, *self.order_by]

    def good(self, column: Column, *order_by: Column) -> Expr:
        value, falling = column.ordered, self.direction == "decreasing"
        order = [*((key.ordered, False) for key in order_by), (value, falling)]
        readable = all_of(key.is_present() for key, _ in order)
        before = _among_neighbours(_previous(value), column.table, readable, order)
        low, high = (value, before) if falling else (before, value)
        return readable & (before.is_null() | (low < high if self.strict else low <= high))

    def requirement(self) -> str:
        return f"{'strictly ' * self.strict}{self.direction} by {', '.join(self.order_by)}"


def _as_step(given: object) -> Numeric | timedelta:
    is_number = not isinstance(given, str | timedelta) or (isinstance(given, str) and parse_number(given) is not None)
    step = as_number(given) if is_number else as_duration(given)
    if (step.total_seconds() if isinstance(step, timedelta) else step) <= 0:
        raise ValueError("`step` must be above zero")
    return step


Step = Annotated[
    Numeric | timedelta, PlainValidator(_as_step, json_schema_input_type=float | str), PlainSerializer(plain)
]


@register("sequential")
class Sequential(RowRule):
    """In sorted order each value is one `step` after the last, so there is no gap and no repeat.

    Example: {rule: sequential, column: id, step: 1}
    """

    default_dimension = "completeness"

    step: Parsed[Step, Numeric | timedelta | str] = default(1)
    """A number, or a duration. Whole days are calendar days, whatever the clocks do."""

    def good(self, column: Column) -> Expr:
        table, step = column.table, self.step
        if isinstance(step, timedelta):
            value = column.instant if step % timedelta(days=1) else times.wall_clock(column.moment, table.zone)
        elif column.ordered.type.dated:
            raise RuleError(f"{column.name} holds dates, so `step` must be a duration, such as 1d")
        else:
            value = column.number
        before = _among_neighbours(_previous(value), table, is_finite(value), [(value, False)])
        gap = value - before
        # Binary floats cannot be exactly 0.1 apart.
        in_step = abs(gap - step) <= lit(step) * 1e-9 if gap.type.kind == "float" else gap.eq(step)
        return is_finite(value) & (before.is_null() | in_step)

    def requirement(self) -> str:
        return f"steps of {show(self.step)}"


@register("no_overlap")
class NoOverlap(RowRule):
    """Half-open ranges do not overlap. A range fails if it overlaps any earlier one, or if it ends before it starts.

    Example: {rule: no_overlap, lower: ordered, upper: shipped, group_by: [customer]}
    """

    default_dimension = "consistency"
    column_range = (0, 0)
    naming = ("lower", "upper")

    lower: str
    """The column with the start, inclusive."""
    upper: str
    """The column with the end, exclusive."""
    gaps: Annotated[Literal["allowed", "forbidden", "required"], Keyword] = "allowed"

    @model_validator(mode="after")
    def _two_columns(self) -> Self:
        if self.lower == self.upper:
            raise ValueError("`lower` and `upper` must be different columns")
        return self

    @property
    def checked_columns(self) -> list[str]:
        return [self.lower, self.upper]

    def good(self, lower: Column, upper: Column) -> Expr:
        start, end = aligned([lower, upper], ordering=True)
        earlier = "ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING"
        reach = _among_neighbours(greatest(end), lower.table, start <= end, [(start, False), (end, False)], earlier)
        follows = {"allowed": start >= reach, "forbidden": start.eq(reach), "required": start > reach}[self.gaps]
        return (start <= end) & (reach.is_null() | follows)

    def requirement(self) -> str:
        return "no overlap" + {"allowed": "", "forbidden": " and no gap", "required": " and a gap"}[self.gaps]
