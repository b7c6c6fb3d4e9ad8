"""From a suite to a report."""

import uuid
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from functools import partial
from typing import Any

from dq_ops.engine.workspace import Workspace
from dq_ops.model.errors import DataError, RuleError, SuiteError, did_you_mean
from dq_ops.model.past import Memory, series_name, strand_of
from dq_ops.model.report import BUILT_IN, Dimension, Report, Result, Status
from dq_ops.model.storage import without_secrets
from dq_ops.model.values import exact, plain, show
from dq_ops.model.waiver import Waiver
from dq_ops.rules.base import CHARACTERISTICS, Outcome, Rule
from dq_ops.rules.row import RowRule, RowTest
from dq_ops.sql.aggregates import count_if
from dq_ops.sql.expr import FALSE, Expr, any_of, parts_of
from dq_ops.sql.relations import filtered, grouped, lookup
from dq_ops.sql.table import DATA, Table, matching
from dq_ops.suite.model import Suite

ROWS, BAD_ROWS = ("rows",), ("bad rows",)


class Check:
    def __init__(self, workspace: Workspace, data: object, suite: Suite, frozen: bool = False) -> None:
        workspace.load(data, suite, budgeted=suite.max_bad_rate is not None, frozen=frozen)
        self.workspace, self.suite, self.partition = workspace, suite, workspace.partition
        named, address = without_secrets(workspace.options.get("dataset") or ""), workspace.sources[DATA].dataset
        if any(workspace.is_report_target(source.dataset) for source in workspace.sources.values()):
            raise SuiteError("`report_to` would overwrite the data")
        self.dataset, self.timeline = named or address or suite.name, None
        if (history := workspace.options.get("history")) is not None:
            from dq_ops.history.timeline import Timeline  # SQLAlchemy is slow to import

            self.partition = self.partition or workspace.context.now.isoformat()
            dataset = named or (series_name(address, self.partition) if address else suite.name)
            self.timeline = Timeline(history, suite.name, dataset + strand_of(self.partition), self.partition)
        self.context = replace(workspace.context, past=self.timeline)
        self.waivers = Waiver.listed(workspace.options.get("waivers") or ())
        self.done: dict[Any, Any] = {}
        self.rules: dict[str, Rule] = {}
        self.parents: dict[str, str] = {}
        self._expand()
        self.blocking_row_rules = {
            name: rule for name, rule in self.rules.items() if isinstance(rule, RowRule) and rule.severity == "error"
        }
        tasks: dict[Any, Callable[[], Any]] = {ROWS: lambda: self.table.totals(count_if())[0]}
        tasks |= {name: partial(rule.run, self.context) for name, rule in self.rules.items()}
        workspace.planner.run(tasks | {BAD_ROWS: self._count_bad_rows}, self.done)
        if isinstance(self.done[ROWS], RuleError) and suite.where is None:
            raise DataError(f"the rows cannot be counted: {self.done[ROWS]}")
        self.row_count: int | None = None if isinstance(self.done[ROWS], RuleError) else self.done[ROWS]
        self.bad_row_count: int | None = None if isinstance(self.done[BAD_ROWS], RuleError) else self.done[BAD_ROWS]

    @property
    def table(self) -> Table:
        return Table(self.context)

    def _expand(self) -> None:
        declared = self.suite.all_rules
        taken = {rule.label for rule in declared}
        for rule in declared:
            try:
                expanded = rule.expand(self.table.schema.names) if rule.for_each else []
            except RuleError as error:
                expanded, self.done[rule.label] = [], error
            for each in expanded:
                name = each.label
                while name in self.rules or name in taken - {rule.label}:
                    name += "_each"
                self.rules[name], self.parents[name] = each, rule.label
            self.rules |= {} if expanded else {rule.label: rule}

    def _tests(self) -> Iterator[tuple[str, RowTest, int]]:
        """The test of each blocking row rule that can run, and how often it fails (0 until that is known)."""
        for name, rule in self.blocking_row_rules.items():
            if not isinstance(self.done.get(name), RuleError):
                with suppress(RuleError):
                    test = rule.test(rule.table(self.context))
                    yield name, test, self.table.guess({count_if(test.failing): 0})[0]

    def _bad(self, test: RowTest) -> Expr:
        """Whether a row fails. A test of elements is traced back to its rows by the values that it reads."""
        if not test.failing.elements:
            return test.failing
        keys = [self.table.stored(position).key for position in sorted(_positions(test.failing))]
        return lookup(grouped(filtered(self.table.rows, test.failing), keys), keys, count_if()).is_present()

    def _count_bad_rows(self) -> int:
        """Over all the rules and not just those that failed, so that it shares their pass."""
        bad = any_of(self._bad(test) for _, test, failures in self._tests() if failures or not test.failing.elements)
        return 0 if bad is FALSE else int(self.table.totals(count_if(bad))[0])

    @property
    def every_row_judged(self) -> bool:
        outcomes = (self._outcome(name, rule) for name, rule in self.blocking_row_rules.items())
        return None not in (self.row_count, self.bad_row_count) and all(o.status != "error" for o in outcomes)

    def bad_flags(self) -> dict[str, Expr]:
        """For each rule that makes rows bad, whether it does so to a row of the whole input."""
        return {name: self.table.in_suite & self._bad(test) for name, test, failures in self._tests() if failures}

    def _outcome(self, name: str, rule: Rule) -> Outcome:
        outcome: Outcome | RuleError = self.done[name]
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
                where=rule.where and plain(rule.where),
                group_by=list(rule.group_by),
                expanded_from=self.parents.get(name),
                **_fields(self._outcome(name, rule), rule.expected(), rule.where),
            )
        yield _built_in("not_empty", "completeness", "at least one row", self._not_empty())
        if self.suite.max_bad_rate is not None:
            budget = exact(self.suite.max_bad_rate)
            yield _built_in("bad_rate", "validity", f"at most {show(budget * 100)}% bad rows", self._bad_rate(budget))

    def _not_empty(self) -> Outcome:
        if self.row_count is None:
            return Outcome("error", f"the suite's `where`: {self.done[ROWS]}")
        status: Status = "pass" if self.row_count else "skip" if self.suite.allow_empty else "fail"
        return Outcome(status, f"it has {self.row_count:,} rows", self.row_count)

    def _bad_rate(self, budget: Fraction) -> Outcome:
        if self.row_count is None or self.bad_row_count is None:
            return Outcome("error", f"the bad rows cannot be counted: {self.done[BAD_ROWS]}")
        if not self.row_count:
            return Outcome("skip", "the table is empty")
        rate = Fraction(self.bad_row_count, self.row_count)
        message = f"{self.bad_row_count:,} of {self.row_count:,} rows are bad ({float(rate * 100):.4g}%)"
        return Outcome("fail" if rate > budget else "pass", message, float(rate))

    def _waivers_for(self, result: Result) -> list[Waiver]:
        return [w for w in self.waivers if result.status == "fail" and w.rule in (result.name, result.expanded_from)]

    def _waived(self, result: Result) -> Result:
        for waiver in self._waivers_for(result):
            in_time = waiver.expires is None or self.context.clock < waiver.expires
            if in_time and waiver.partition in (None, self.workspace.partition):
                return result.model_copy(update={"waived": waiver})
        if self._waivers_for(result):
            unused = "; its waiver has expired, or is not for this partition"
            return result.model_copy(update={"message": result.message + unused})
        return result

    def _notes(self) -> Iterator[str]:
        for name, source in self.workspace.sources.items():
            yield from (note if name == DATA else f"{name}: {note}" for note in source.notes)
        for name in self.context.unknown_sensitive:
            yield f"`sensitive` names {name!r}, which is no column; in case it is misspelt, every value is masked"
        yield from (f"`key` names {name!r}, which is no column" for name in self.suite.key if not self.table.has(name))
        yield from self.timeline.notes() if self.timeline else ()
        known = {*self.rules, *self.parents.values(), *BUILT_IN}
        for rule in (waiver.rule for waiver in self.waivers if waiver.rule not in known):
            yield f"a waiver names {rule!r}, which is no rule of this suite{did_you_mean(rule, known)}"

    def report(self) -> Report:
        """It is saved to the history before it is returned, so nothing is published that the history lacks."""
        report = self._report()
        if self.timeline:
            outcomes = [(self._outcome(r.name, self.rules[r.name]), r) for r in report.results if r.name in self.rules]
            remembered = {
                key: Memory(value, waived=result.waived is not None)
                for outcome, result in sorted(outcomes, key=lambda pair: pair[1].waived is not None)
                for key, value in outcome.remember.items()
            }
            self.timeline.history.save(report, self.timeline.dataset, remembered)
        return report

    def _report(self) -> Report:
        options, sources = self.workspace.options, self.workspace.sources
        return Report(
            suite=self.suite.name,
            suite_hash=self.suite.hash,
            dataset=self.dataset,
            partition=self.partition,
            run_id=str(options.get("run_id") or uuid.uuid4()),
            metadata={key: plain(value) for key, value in self.suite.metadata.items()},
            engine=self.workspace.executor.dialect.name,
            checked_at=self.context.clock,
            now=self.context.now,
            row_count=self.row_count,
            bad_row_count=self.bad_row_count,
            notes=list(self._notes()),
            results=[self._waived(result) for result in self._results()],
            column_types=sources[DATA].type_names(),
            refs={name: source.dataset for name, source in sources.items() if name != DATA and source.dataset},
        )


def _fields(outcome: Outcome, expected: str, where: str | None = None) -> dict[str, Any]:
    expected = (outcome.expected or expected) + (f", where {' '.join(where.split()):.200}" if where else "")
    return {key: value for key, value in vars(outcome).items() if key != "remember"} | {"expected": expected}


def _built_in(name: str, dimension: Dimension, expected: str, outcome: Outcome) -> Result:
    characteristics = list(CHARACTERISTICS[dimension])
    return Result(
        name=name, rule=name, dimension=dimension, characteristics=characteristics, **_fields(outcome, expected)
    )


def _positions(expr: Expr) -> set[int]:
    """Of the columns that an expression reads."""
    arrays = [element.args[0] for element in expr.elements]
    return {part.detail for part in parts_of([expr, *arrays]) if part.op == "column"}
