"""Runs a suite's rules, and counts the rows that they make bad."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from dq_ops.model.errors import DataError, RuleError
from dq_ops.model.past import Past
from dq_ops.rules.base import Outcome, Rule
from dq_ops.rules.row import RowRule
from dq_ops.run.bad_rows import BadRows
from dq_ops.run.modes import is_in_partition, key_rules
from dq_ops.run.origins import tells_rows_apart
from dq_ops.run.workspace import Workspace
from dq_ops.sql.aggregates import count_if
from dq_ops.sql.names import matching
from dq_ops.sql.relations import Input
from dq_ops.sql.table import DATA, Table
from dq_ops.suite.model import Suite

# Not text, so that no rule can have the same name.
ROWS, BAD_ROWS, STRAY_ROWS = ("rows",), ("bad rows",), ("stray rows",)


class Check:
    """A suite's rules on the data of a workspace. `run` comes first."""

    bad_rows: BadRows

    def __init__(
        self, workspace: Workspace, suite: Suite, past: Past | None = None, bad_rows: type[BadRows] = BadRows
    ) -> None:
        self.workspace, self.suite = workspace, suite
        self.context = replace(workspace.context, past=past, numbers_samples=tells_rows_apart(workspace.sources[DATA]))
        self.rules: dict[str, Rule] = {}
        self.key_rules = {rule.label: rule for rule in key_rules(workspace.options, suite)}
        self.parents: dict[str, str] = {}
        """For each rule that a `for_each` gave, the name of that."""
        self._bad_rows_type = bad_rows
        self._done: dict[Any, Any] = {}

    def run(
        self,
        alongside: Callable[["Check"], None] | None = None,
        only: Callable[["Check"], Collection[str]] | None = None,
    ) -> None:
        """`alongside` is one more task, whose needs share the passes of the rules. `only` chooses among `rules`."""
        self._expand()
        self._apply_params()
        if only:
            chosen = only(self)
            self.rules = {name: rule for name, rule in self.rules.items() if name in chosen}
        self.bad_rows = self._bad_rows_type(self.context, self._blocking_row_rules(), self._done)

        tasks: dict[Any, Callable[[], Any]] = {ROWS: lambda: self.table.totals(count_if())[0]}
        tasks |= {name: partial(rule.run, self.context) for name, rule in self.rules.items()}
        tasks |= self._counts()
        if alongside:
            tasks[alongside] = partial(alongside, self)
        self.workspace.planner.run(tasks, self._done)
        if self.row_count is None and self.suite.where is None:
            raise DataError(f"the rows cannot be counted: {self.rows_outcome}")

    def _blocking_row_rules(self) -> dict[str, RowRule]:
        return {
            name: rule
            for name, rule in self.rules.items()
            if isinstance(rule, RowRule) and rule.severity == "error" and not rule.lacks_its_columns(self.table)
        }

    def _counts(self) -> dict[Any, Callable[[], int]]:
        """The tasks that depend on which rows are bad."""
        counts: dict[Any, Callable[[], int]] = {BAD_ROWS: self.bad_rows.count}
        if self.workspace.options.partition_column:
            counts[STRAY_ROWS] = self._count_stray_rows
        return counts

    def _count_stray_rows(self) -> int:
        """The rows that would load, though they belong to another partition."""
        options, table = self.workspace.options, self.table
        would_load = ~(table.in_suite & self.bad_rows.is_bad())
        if self.suite.unselected != "keep":
            would_load &= table.in_suite
        belongs = is_in_partition(table, str(options.partition_column), str(options.partition))
        return int(table.facts.totals(Input(DATA), count_if(would_load & ~belongs))[0])

    def excuse(self, names: Iterable[str]) -> None:
        """From now on, these rules make no row bad. Those on an upsert's key always do."""
        fewer = self.bad_rows.excusing(set(names) - self.key_rules.keys())
        if fewer.rules != self.bad_rows.rules:
            self.bad_rows = fewer
            counts = self._counts()
            for task in counts:
                del self._done[task]
            self.workspace.planner.run(counts, self._done)

    def rows_failing(self, rules: Mapping[str, RowRule]) -> BadRows:
        """As if just these of its rules made rows bad, whatever their severity and their waivers."""
        return BadRows(self.context, rules, self._done)

    @property
    def table(self) -> Table:
        return Table(self.context)

    @property
    def rows_outcome(self) -> int | RuleError:
        outcome: int | RuleError = self._done[ROWS]
        return outcome

    @property
    def row_count(self) -> int | None:
        outcome = self.rows_outcome
        return None if isinstance(outcome, RuleError) else int(outcome)

    @property
    def stray_rows_outcome(self) -> int | RuleError | None:
        """None without a `partition_column`."""
        return self._done.get(STRAY_ROWS)

    @property
    def bad_rows_outcome(self) -> int | RuleError:
        outcome: int | RuleError = self._done[BAD_ROWS]
        return outcome

    @property
    def bad_row_count(self) -> int | None:
        outcome = self.bad_rows_outcome
        return None if isinstance(outcome, RuleError) else outcome

    @property
    def every_row_judged(self) -> bool:
        if self.row_count is None or self.bad_row_count is None:
            return False
        return all(self.outcome(name).status != "error" for name in self.bad_rows.rules)

    def _expand(self) -> None:
        declared = [*self.suite.all_rules, *self.key_rules.values()]
        taken = {rule.label for rule in declared}
        for rule in declared:
            try:
                expanded = rule.expand(self.table.schema.names) if rule.for_each else []
            except RuleError as error:
                expanded = []
                self._done[rule.label] = error
            for each in expanded:
                name = each.label
                while name in self.rules or name in taken - {rule.label}:
                    name += "_each"
                self.rules[name] = each
                self.parents[name] = rule.label
            if not expanded:
                self.rules[rule.label] = rule

    def _apply_params(self) -> None:
        for name, rule in self.rules.items():
            try:
                self.rules[name] = rule.for_run(self.context.params)
            except RuleError as error:
                self._done.setdefault(name, error)

    def outcome(self, name: str) -> Outcome:
        rule = self.rules[name]
        outcome: Outcome | RuleError = self._done[name]
        # A table with no rows may come with no columns either, which is no fault of the rule.
        excused = not (isinstance(outcome, RuleError) and self.table.schema.names)
        if self.row_count == 0 and self.suite.allow_empty and not rule.runs_on_empty() and excused:
            return Outcome("skip", "the table is empty")
        if isinstance(outcome, RuleError):
            return Outcome("error", str(outcome))
        hints = dict.fromkeys(self._hints(rule)) if outcome.status == "fail" else ()
        return replace(outcome, message="; ".join([outcome.message, *hints]))

    def _hints(self, rule: Rule) -> Iterator[str]:
        """For the columns that the rule names, in its keys or in its SQL."""
        named = rule.checked_columns
        sql = f"{getattr(rule, 'sql', '')} {rule.where or ''}".casefold()
        formatted = [name for name, declared in self.suite.columns.items() if declared.format]
        for name, hint in self.workspace.sources[DATA].hints.items():
            is_named = name.strip().casefold() in sql or any(matching(each, [name]) for each in named)
            if is_named and not any(matching(declared, [name]) for declared in formatted):
                yield hint
