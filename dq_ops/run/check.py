"""From a suite to a report."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from fractions import Fraction
from functools import partial
from typing import Any

from dq_ops.model.errors import DataError, RuleError, did_you_mean
from dq_ops.model.past import Past
from dq_ops.model.report import IN_PARTITION, Dimension, Result, Status
from dq_ops.model.values import exact, plain, show
from dq_ops.reporters.views import Report
from dq_ops.rules.base import CHARACTERISTICS, Outcome, Rule
from dq_ops.rules.row import RowRule
from dq_ops.run.bad_rows import BadRows
from dq_ops.run.modes import is_in_partition, key_rules
from dq_ops.run.origins import tells_rows_apart, with_origins
from dq_ops.run.workspace import Workspace
from dq_ops.sql.aggregates import count_if
from dq_ops.sql.relations import Input
from dq_ops.sql.table import DATA, Table, matching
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
            raise DataError(f"the rows cannot be counted: {self._done[ROWS]}")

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
    def row_count(self) -> int | None:
        return None if isinstance(self._done[ROWS], RuleError) else int(self._done[ROWS])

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
                expanded, self._done[rule.label] = [], error
            for each in expanded:
                name = each.label
                while name in self.rules or name in taken - {rule.label}:
                    name += "_each"
                self.rules[name], self.parents[name] = each, rule.label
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
        named, sql = rule.checked_columns, f"{getattr(rule, 'sql', '')} {rule.where or ''}".casefold()
        formatted = [name for name, declared in self.suite.columns.items() if declared.format]
        for name, hint in self.workspace.sources[DATA].hints.items():
            is_named = name.strip().casefold() in sql or any(matching(each, [name]) for each in named)
            if is_named and not any(matching(declared, [name]) for declared in formatted):
                yield hint

    def _results(self) -> Iterator[Result]:
        for name, rule in self.rules.items():
            dimension = rule.dimension or rule.default_dimension
            yield Result(
                name=name,
                rule=rule.kind(),
                columns=rule.checked_columns,
                dimension=dimension,
                characteristics=list(rule.characteristics or CHARACTERISTICS[dimension]),
                severity=rule.severity,
                description=rule.description,
                owner=rule.owner,
                runbook=rule.runbook,
                where=rule.where and plain(rule.where),
                group_by=list(rule.group_by),
                expanded_from=self.parents.get(name),
                **_fields(self.outcome(name), rule.expected(), rule.where),
            )
        yield _built_in("not_empty", "completeness", "at least one row", self._not_empty())
        if self.suite.max_bad_rate is not None:
            yield _built_in("bad_rate", "validity", *self._budget())
        if STRAY_ROWS in self._done:
            expected = f"{self.workspace.options.partition_column} to be the partition in every good row"
            yield _built_in(IN_PARTITION, "consistency", expected, self._in_partition())

    def _in_partition(self) -> Outcome:
        strays = self._done[STRAY_ROWS]
        if self.row_count == 0 and not self.table.schema.names:
            return Outcome("skip", "the table is empty")
        if isinstance(strays, RuleError):
            return Outcome("error", f"`partition_column` cannot be compared with the partition: {strays}")
        message = f"{strays:,} good row{' is' if strays == 1 else 's are'} of another partition, or of none"
        return Outcome("fail" if strays else "pass", message, strays)

    def _not_empty(self) -> Outcome:
        if self.row_count is None:
            return Outcome("error", f"the suite's `where`: {self._done[ROWS]}")
        status: Status = "pass" if self.row_count else "skip" if self.suite.allow_empty else "fail"
        return Outcome(status, f"it has {self.row_count:,} rows", self.row_count)

    def _budget(self) -> tuple[str, Outcome]:
        """What `max_bad_rate` expects, and how that went."""
        try:
            budget = exact(self.suite.budget(self.context.params))
        except RuleError as error:
            return f"a share of at most {self.suite.max_bad_rate} bad rows", Outcome("error", str(error))
        return f"at most {show(budget * 100)}% bad rows", self._bad_rate(budget)

    def _bad_rate(self, budget: Fraction) -> Outcome:
        if self.row_count is None or self.bad_row_count is None:
            return Outcome("error", f"the bad rows cannot be counted: {self._done[BAD_ROWS]}")
        if not self.row_count:
            return Outcome("skip", "the table is empty")
        rate = Fraction(self.bad_row_count, self.row_count)
        message = f"{self.bad_row_count:,} of {self.row_count:,} rows are bad ({float(rate * 100):.4g}%)"
        return Outcome("fail" if rate > budget else "pass", message, float(rate))

    def _notes(self) -> Iterator[str]:
        for name, source in self.workspace.sources.items():
            yield from (note if name == DATA else f"{name}: {note}" for note in source.notes)
        for name in self.context.unknown_sensitive:
            yield f"`sensitive` names {name!r}, which is no column; in case it is misspelt, every value is masked"
        yield from (f"`key` names {name!r}, which is no column" for name in self.suite.key if not self.table.has(name))
        yield from self._misspelt_params()

    def _misspelt_params(self) -> Iterator[str]:
        """A default would hide the slip. Other params pass unremarked, since an orchestrator gives all of its own."""
        defaults = self.suite.params
        unchanged = [name for name, value in defaults.items() if self.context.params.get(name) is value]
        if not unchanged:
            return
        used = self.suite.used_params()
        for name in self.context.params:
            hint = "" if name in defaults or name in used else did_you_mean(name, unchanged)
            if hint:
                yield f"the suite has no param {name!r}, so its defaults were used{hint}"

    def _lacks_past(self) -> bool:
        """A rule that skips a run but asks to remember it is still learning."""
        outcomes = (self.outcome(name) for name, rule in self.rules.items() if rule.severity == "error")
        return any(outcome.status == "skip" and outcome.remember for outcome in outcomes)

    def report(self, partition: str | None) -> Report:
        sources = self.workspace.sources
        report = Report(
            suite=self.suite.name,
            suite_hash=self.suite.hash,
            dataset=self.workspace.dataset or self.suite.name,
            partition=partition,
            run_id=self.workspace.run_id,
            metadata={key: plain(value) for key, value in self.suite.metadata.items()},
            engine=self.workspace.engine.dialect.name,
            checked_at=self.context.clock,
            now=self.context.now,
            row_count=self.row_count,
            bad_row_count=self.bad_row_count,
            notes=list(self._notes()),
            results=with_origins(list(self._results()), sources[DATA], self.table),
            lacks_past=self._lacks_past(),
            column_types=sources[DATA].type_names(),
            version=sources[DATA].version,
            ref_versions={name: source.version for name, source in sources.items() if name != DATA and source.version},
            refs={name: source.dataset for name, source in sources.items() if name != DATA and source.dataset},
        )
        return self._broken_down(report).owned_by(self.suite.owner, self.suite.runbook)

    def _broken_down(self, report: Report) -> Report:
        if not self.suite.breakdown or not report.problems():
            return report
        from dq_ops.run.breakdown import with_breakdown  # a run that passes does not wait for the statistics to load

        return with_breakdown(report, self.suite.breakdown, self.rules, self.context, self.workspace.planner)


def _fields(outcome: Outcome, expected: str, where: str | None = None) -> dict[str, Any]:
    expected = (outcome.expected or expected) + (f", where {' '.join(where.split()):.200}" if where else "")
    return {key: value for key, value in vars(outcome).items() if key != "remember"} | {"expected": expected}


def _built_in(name: str, dimension: Dimension, expected: str, outcome: Outcome) -> Result:
    characteristics = list(CHARACTERISTICS[dimension])
    return Result(
        name=name, rule=name, dimension=dimension, characteristics=characteristics, **_fields(outcome, expected)
    )
