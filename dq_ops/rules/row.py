"""Rules that judge each row."""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from dq_ops.model.fields import Parsed, default
from dq_ops.model.params import GivenParam, OrParam, Param
from dq_ops.model.report import Status
from dq_ops.model.settings import Keyword
from dq_ops.model.values import Count, Number, Numeric, exact, show
from dq_ops.rules.base import Outcome, Rule, foresee_samples, samples
from dq_ops.rules.groups import Groups, Scope
from dq_ops.sql.aggregates import count_if, total_count
from dq_ops.sql.column import Column
from dq_ops.sql.expr import Expr, all_of, condition, lit
from dq_ops.sql.table import Table

OptionalCount = Parsed[Annotated[Count | None, OrParam], int | GivenParam | None]
OptionalShare = Parsed[Annotated[Annotated[Number, Field(ge=0, le=1)] | None, OrParam], Numeric | GivenParam | None]


@dataclass(frozen=True)
class RowTest:
    """Two booleans that are never NULL. Counts, samples and quarantine all derive from them."""

    evaluated: Expr
    failing: Expr
    columns: Sequence[Column]


@dataclass(frozen=True)
class Tally:
    scope: Scope
    evaluated: Expr
    failed: Expr
    unit: str = "rows"


class RowRule(Rule):
    """A subclass defines `good`. A row with a missing column is passed over; one where `good` is NULL fails."""

    min_pass_rate: OptionalShare = default(None)
    """The share of evaluated rows that must be good. By default no row may fail."""
    max_failed: OptionalCount = default(None)
    """How many rows may fail."""
    on_empty: Annotated[Literal["skip", "fail"], Keyword] = "skip"
    """The status when there is no row to evaluate."""

    @model_validator(mode="after")
    def _one_threshold(self) -> Self:
        if self.min_pass_rate is not None and self.max_failed is not None:
            raise ValueError("give `min_pass_rate` or `max_failed`, not both")
        return self

    def good(self, *columns: Any, **_: Any) -> Expr:
        """Whether a row is good. It gets a Column for each of `columns`, so a subclass names as many as it takes."""
        raise NotImplementedError

    def applies(self, *columns: Column) -> Expr:
        """Whether a row is evaluated."""
        return all_of(~column.missing for column in columns)

    def test(self, table: Table) -> RowTest:
        columns = self.read(table)
        return self.verdict(table, self.applies(*columns), self.good(*columns), columns)

    def tested(self, table: Table) -> RowTest:
        """The `test`, built only once."""
        key = (id(self), table.name, table.where, table.group_by, repr(table.missing_values))
        _, test = table.once(key, lambda: (self, self.test(table)))  # with the rule, so that its id stays its own
        return test

    def verdict(self, table: Table, applies: Expr, good: Expr, columns: Sequence[Column]) -> RowTest:
        evaluated = table.selected & applies.is_true()
        failing = (evaluated & (~condition(good).is_true() | table.doubtful)).shared()
        if meaning := self.meaning(table, "rows"):
            meanings = table.facts.meanings
            meanings.answers[count_if(evaluated)].add((*meaning, "evaluated"))
            meanings.answers[count_if(failing)].add((*meaning, "failed"))
            if not failing.is_literal:
                meanings.failures[failing].add(meaning)
        return RowTest(evaluated, failing, columns)

    def tally(self, table: Table, test: RowTest) -> Tally:
        """What is counted: by default the rows of the test."""
        return Tally(Scope.of(table), count_if(test.evaluated), count_if(test.failing))

    def requirement(self) -> str:
        """What a good row is, in a few words."""
        return super().expected()

    def expected(self) -> str:
        if isinstance(self.min_pass_rate, Param):
            return f"{self.requirement()} with a pass rate of at least {self.min_pass_rate}"
        if self.min_pass_rate is not None:
            return f"{self.requirement()} in at least {show(exact(self.min_pass_rate) * 100)}% of rows"
        return self.requirement() + (f" in all but {self.max_failed:,} rows" if self.max_failed else "")

    def _fails(self, evaluated: Any, failed: Any, budgeted: bool) -> Any:
        """Of numbers or of expressions."""
        if self.min_pass_rate is not None:
            rate = self.min_pass_rate if isinstance(failed, Expr) else exact(self.min_pass_rate)
            return evaluated - failed < evaluated * rate
        if budgeted and self.max_failed is None:
            return failed < 0  # never, as a boolean or as an expression: `max_bad_rate` gives the verdict
        return failed > (self.max_failed or 0)

    def evaluate(self, table: Table) -> Outcome:
        test = self.tested(table)
        tally = self.tally(table, test)
        # The budget is of bad rows, so it cannot answer for a rule that counts anything else.
        budgeted = table.context.budgeted and self.severity == "error" and tally == RowRule.tally(self, table, test)
        bad = count_if(test.failing)
        table.prefetch(bad)
        shown_columns = [*table.identifiers, *test.columns]
        foresee_samples(table, table.rows, test.failing, shown_columns)
        if self.group_by:
            groups = Groups(self, table, tally.scope, tally.evaluated, tally.failed)
            seen, lost = groups.of(tally.evaluated), groups.of(tally.failed)
            failing = self._fails(seen, lost, budgeted) | (seen.eq(0) & lit(self.on_empty == "fail"))
            shown = {"value": (seen - lost) / seen, "evaluated": seen, "failed": lost}
            verdict, (evaluated, failed) = groups.judge(
                failing, lost / seen, shown, total_count(seen), total_count(lost)
            )
            passed = verdict.passed
            detail = f"; {verdict}"
            of_groups: dict[str, Any] = {"groups": verdict.worst, "failed_groups": verdict.failed_or_absent}
        else:
            evaluated, failed = table.facts.totals(tally.scope.rows, tally.evaluated, tally.failed)
            passed = not self._fails(evaluated, failed, budgeted)
            detail = ""
            of_groups = {}
        if not evaluated:
            status: Status = self.on_empty if passed else "fail"
            return Outcome(status, f"no row to evaluate{detail}", evaluated=0, failed=0, **of_groups)
        rate = Fraction(evaluated - failed, evaluated)
        unit = "elements" if test.failing.elements else tally.unit
        message = f"{failed:,} of {evaluated:,} {unit} failed (pass rate {percent(rate)}){detail}"
        found = samples(table, table.rows, test.failing, shown_columns, table.totals(bad)[0]) if failed else []
        status = "pass" if passed else "fail"
        return Outcome(status, message, float(rate), evaluated, failed, samples=found, **of_groups)


def percent(rate: Fraction) -> str:
    """Cut short and not rounded, so that a failure never reads as 100%."""
    return f"{int(rate * 10_000) / 100:g}%"
