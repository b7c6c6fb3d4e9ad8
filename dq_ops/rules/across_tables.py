"""Rules that look rows up in a ref."""

from collections.abc import Sequence
from typing import Annotated, Literal, Self

from pydantic import Field, StrictBool, model_validator

from dq_ops.model.errors import RuleError
from dq_ops.model.fields import Parsed, default
from dq_ops.model.params import GivenParam, OrParam
from dq_ops.model.settings import Keyword
from dq_ops.model.text import counted
from dq_ops.model.values import Count, Listed, Number, Numeric, show
from dq_ops.rules.across_rows import KeyRule
from dq_ops.rules.base import Outcome, Rule, register, samples
from dq_ops.rules.groups import Scope
from dq_ops.rules.row import RowRule, RowTest, Tally
from dq_ops.rules.tolerance import Tolerance
from dq_ops.sql.aggregates import count_if, greatest, total_count
from dq_ops.sql.column import Column
from dq_ops.sql.expr import FALSE, TRUE, Expr, any_of, case, lit
from dq_ops.sql.kinds import aligned
from dq_ops.sql.names import find_name
from dq_ops.sql.relations import Grouped, Statement, filtered, grouped, lookup, stacked
from dq_ops.sql.table import Table

Amount = Annotated[Number, Field(ge=0)]


class Pairs:
    """Columns of the data and of a ref, read so that they compare."""

    def __init__(self, ours: Sequence[Column], theirs: Sequence[Column]) -> None:
        if len(ours) != len(theirs):
            raise RuleError(f"`ref_columns` must name {counted(len(ours), 'column')}")
        self.ours: list[Expr] = []
        self.theirs: list[Expr] = []
        for our_column, their_column in zip(ours, theirs, strict=True):
            our_reading, their_reading = aligned([our_column, their_column])
            self.ours.append(our_column.against(our_reading, their_reading))
            self.theirs.append(their_column.against(their_reading, our_reading))
        self.our_fault = any_of(map(Column.unreadable, ours, self.ours))
        self.their_fault = any_of(map(Column.unreadable, theirs, self.theirs))


@register("foreign_key")
class ForeignKey(KeyRule):
    """The key is found in a ref.

    Example: {rule: foreign_key, column: customer, ref: customers, ref_columns: [id]}
    """

    default_dimension = "consistency"
    naming = ("ref",)

    ref: str
    """The name of the other table, as the run's `refs` give it."""
    ref_columns: Listed[str] = default(())
    """The key's columns in the ref; by default the same names."""
    ref_where: str | None = None
    """SQL that selects the ref's rows."""
    distinct: StrictBool = False
    """Count distinct keys instead of rows, so that the pass rate is the share of keys that join."""

    @model_validator(mode="after")
    def _as_many_columns(self) -> Self:
        if self.ref_columns and len(self.ref_columns) != self._column_count:
            raise ValueError("`ref_columns` must name as many columns as the key has")
        return self

    def good(self, *columns: Column) -> Expr:
        ref = columns[0].table.ref(self.ref, self.ref_where)
        keys = Pairs(columns, [ref.column(name) for name in self.ref_columns or self.columns])
        known = grouped(filtered(ref.rows, ref.selected & ~ref.doubtful & ~keys.their_fault), keys.theirs)
        return ~keys.our_fault & lookup(known, keys.ours, count_if()).is_present()

    def tally(self, table: Table, test: RowTest) -> Tally:
        if not self.distinct:
            return super().tally(table, test)
        keys = grouped(table.rows, [*table.group_keys, *(column.key for column in test.columns)])
        size, evaluated, failed = (
            count_if(keys.output(count_if(flag)) > 0) for flag in (table.selected, test.evaluated, test.failing)
        )
        return Tally(Scope(keys, keys.key_outputs[: len(self.group_by)], size), evaluated, failed, "keys")

    def requirement(self) -> str:
        return f"a key found in {self.ref}"


@register("equals_ref")
class EqualsRef(RowRule):
    """The rows equal those of a ref, in `columns` or else in all the data's columns. Missing equals missing.

    A row fails if the ref has no such row, or has fewer copies of it. Each row that only the ref has counts as one more
    evaluated and failed, unless a failed row of the data already stands for it by having its `match_on` key.

    Example: {rule: equals_ref, ref: source, match_on: [id], columns: [status, total]}
    """

    default_dimension = "accuracy"
    characteristics = ("accuracy", "completeness", "consistency", "compliance")
    column_range = (0, None)
    naming = ("ref",)
    judges_empty = True

    ref: str
    """The name of the other table, as the run's `refs` give it."""
    match_on: Listed[str] = default(())
    """The key that pairs a row with one of the ref."""
    ref_columns: Listed[str] = default(())
    """The ref's names for `columns`, or for `match_on` and then `columns`."""
    ref_where: str | None = None
    """SQL that selects the ref's rows."""
    direction: Annotated[Literal["both", "data_in_ref", "ref_in_data"], Keyword] = "both"
    """`data_in_ref` lets the ref have more rows, and `ref_in_data` lets the data."""
    tolerance: Parsed[Annotated[Amount | None, OrParam], Numeric | GivenParam | None] = default(None)
    """How far a number may be from the ref's, in its own units. It needs `match_on`. That key is compared exactly, and
    so are rows whose key has several different numbers in the ref."""
    distinct: StrictBool = False
    """Compare the sets of rows, however many copies each has."""

    @model_validator(mode="after")
    def _tolerance_has_pairs(self) -> Self:
        if self.tolerance is not None and not self.match_on:
            raise ValueError("`tolerance` needs `match_on`, the key that pairs a row with one of the ref")
        return self

    def read(self, table: Table) -> list[Column]:
        others = self.columns or [name for name in table.schema.names if find_name(name, self.match_on) is None]
        return [table.column(name) for name in (*self.match_on, *others)]

    def _copies(self, table: Table) -> tuple[Grouped, list[Expr], Expr, Expr]:
        """Each distinct row, its keys in the data, and the aggregates that count its copies on each side."""
        ref, columns = table.ref(self.ref, self.ref_where, self.group_by), self.read(table)
        names = [column.name for column in columns]
        if self.ref_columns:
            names = [*(self.match_on if len(self.ref_columns) < len(names) else ()), *self.ref_columns]
        our_columns = [*table.groups, *columns]
        their_columns = [*ref.groups, *map(ref.column, names)]
        pairs = Pairs(our_columns, their_columns)
        compared = self._compared(pairs, list(zip(our_columns, their_columns, strict=True)), ref)
        # An unreadable value equals nothing, not even a missing one. Nor does a row whose `where` cannot tell.
        ours = [*(value for value, _ in compared), case((pairs.our_fault | table.doubtful, 1), otherwise=0)]
        theirs = [*(value for _, value in compared), case((pairs.their_fault | ref.doubtful, 2), otherwise=0)]
        both = stacked((table.selected_rows, [*ours, TRUE]), (ref.selected_rows, [*theirs, FALSE]))
        *keys, is_ours = both.slots
        return grouped(both, keys), ours, self._count(is_ours), self._count(~is_ours)

    def _count(self, is_of_side: Expr) -> Expr:
        if self.distinct:
            return greatest(case((is_of_side, 1), otherwise=0))
        return count_if(is_of_side)

    def _compared(self, pairs: Pairs, columns: Sequence[tuple[Column, Column]], ref: Table) -> list[tuple[Expr, Expr]]:
        """The values that must be equal, the key's first."""
        readings = list(zip(pairs.ours, pairs.theirs, strict=True))
        if self.tolerance is None:
            return readings
        width = len(self.group_by) + len(self.match_on)
        tolerance = Tolerance(self.tolerance, grouped(ref.selected_rows, pairs.theirs[:width]), pairs.ours[:width])
        compared = readings[:width]
        for both, (ours, theirs) in zip(columns[width:], readings[width:], strict=True):
            compared += tolerance.comparable(both, ours, theirs)
        return compared

    def test(self, table: Table) -> RowTest:
        if self.direction == "ref_in_data":
            return self.verdict(table, FALSE, TRUE, [])
        rows, keys, ours, theirs = self._copies(table)
        surplus = lookup(rows, keys, ours, having=rows.output(ours) > rows.output(theirs))
        return self.verdict(table, TRUE, surplus.is_null(), self.read(table))

    def tally(self, table: Table, test: RowTest) -> Tally:
        if self.direction == "data_in_ref":
            return super().tally(table, test)
        rows, _, *copies = self._copies(table)
        ours, theirs = map(rows.output, copies)
        groups, lacking = len(self.group_by), (theirs - ours).only(theirs > ours)
        if self.direction == "ref_in_data":
            return Tally(Scope(rows, rows.key_outputs[:groups], count_if()), total_count(theirs), total_count(lacking))
        keys = grouped(rows, rows.key_outputs[: groups + len(self.match_on) if self.match_on else None])
        seen, surplus, lacking = (keys.output(total_count(n)) for n in (ours, ours.only(ours > theirs), lacking))
        unpaired = case((lacking > surplus, lacking - surplus), otherwise=lit(0))
        scope = Scope(keys, keys.key_outputs[:groups], count_if())
        return Tally(scope, total_count(seen + unpaired), total_count(surplus + unpaired))

    def requirement(self) -> str:
        rows = {"both": "the same rows as", "data_in_ref": "only rows of", "ref_in_data": "every row of"}
        within = "" if self.tolerance is None else f", with numbers within {show(self.tolerance)}"
        return f"{rows[self.direction]} {self.ref}{within}"


@register("query")
class Query(Rule):
    """A SELECT over `data` and the refs returns no rows. It reports their number as `failed`, and marks no row as bad.

    Example: {rule: query, sql: SELECT data.id FROM data ANTI JOIN customers c ON customer = c.id}
    """

    default_dimension = "consistency"
    column_range = (0, 0)
    naming = ("sql",)

    sql: str
    """The SELECT, in [our SQL](sql.md)."""
    max_failed: Parsed[Annotated[Count, OrParam], int | GivenParam] = default(0)
    """How many rows it may return."""
    on_empty: Annotated[Literal["skip", "run"], Keyword] = "skip"
    """Whether it still runs on an empty table under `allow_empty`."""

    def runs_on_empty(self) -> bool:
        return self.on_empty == "run"

    @model_validator(mode="after")
    def _no_groups(self) -> Self:
        if self.group_by:
            raise ValueError("query takes no `group_by`; group inside the SQL")
        return self

    def evaluate(self, table: Table) -> Outcome:
        select, unreadable = table.sql_query(self.sql)
        if table.doubtful is not FALSE:
            unreadable[table, table.doubtful] = "`where`"
        rows = Statement(select.statement)
        for source, misread in unreadable:
            source.prefetch(source.count(misread))
        (failed,) = table.facts.totals(rows, count_if())
        for (source, misread), name in unreadable.items():
            if count := source.totals(source.count(misread))[0]:
                return Outcome("fail", f"{name} has {counted(count, 'unreadable value')}", failed=failed)
        shown = [
            column.at(Expr("slot", column.type, detail=position))
            for position, (column, chosen) in enumerate(zip(select.columns, select.chosen, strict=True))
            if chosen or find_name(column.name, table.context.settings.key) is not None
        ]
        message = f"the query returned {counted(failed, 'row')}"
        found = samples(table, rows, TRUE, shown, failed)
        return Outcome("fail" if failed > self.max_failed else "pass", message, failed, failed=failed, samples=found)

    def expected(self) -> str:
        return f"at most {self.max_failed:,} rows" if self.max_failed else "no rows"
