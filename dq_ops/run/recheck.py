"""Which quarantined rows pass now. They are a fragment of their load, so what only the whole load shows is unknown."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from dq_ops.backends import Source
from dq_ops.model.errors import RuleError
from dq_ops.model.report import IN_PARTITION, KEY_UNIQUE, Result
from dq_ops.options import Options
from dq_ops.reporters.views import Report
from dq_ops.rules.across_rows import FunctionalDependency, Unique
from dq_ops.rules.across_tables import EqualsRef
from dq_ops.rules.base import Rule, is_ours
from dq_ops.rules.learned import LearnedRule
from dq_ops.rules.row import RowRule
from dq_ops.run.check import Check
from dq_ops.run.fragment import copies_in, masks, opened, paired
from dq_ops.run.modes import is_in_partition
from dq_ops.run.quarantine import Mask
from dq_ops.run.reporting import report_of
from dq_ops.run.tasks import run_tasks
from dq_ops.sql.column import Column
from dq_ops.sql.expr import FALSE, TRUE, Expr, any_of, parts_of
from dq_ops.sql.names import find_name
from dq_ops.sql.relations import Input, asked_of_inputs
from dq_ops.sql.table import DATA, Table
from dq_ops.suite.model import Suite

TARGET = "the target"
"""The name of the ref with the rows that are already loaded."""
OUTSIDE_WHERE = "dq_outside_where"
NO_THRESHOLDS = {"min_pass_rate": None, "max_failed": None, "on_empty": "skip", "expected_groups": None}
HAS_RIVAL = "the target already has a row with this key"
UNFIT = "dq_unfit_for_target"
WHY_UNFIT = "a value does not read as the type of its column in the target"
NEEDS_THE_LOAD = "the rule goes by the other rows of the load; correct the data and load the partition again"
NEEDS_TYPES = "the rule reads text as the other rows of the load suggest; declare its columns under `columns`"


@dataclass(frozen=True)
class Hold:
    """Rows that stay for another cause than a rule that they fail."""

    reason: str
    """What their dq_failed_rules say."""
    why: str
    rows: Mask


@dataclass(frozen=True)
class Loaded:
    """The rows in the target."""

    rows: Source
    partition: tuple[str, str] | None = None
    """A column and a value in it, if only the rows that have that count."""


@dataclass(frozen=True)
class Rechecked:
    report: Report
    """It is blocked if a rule could not run. Nothing is then known of the rows."""
    failures: dict[str, Mask] = field(default_factory=dict)
    holds: list[Hold] = field(default_factory=list)


@dataclass(frozen=True, eq=False)
class _TracingTable(Table):
    """Notes what a rule's test takes from the rows as a whole, where the expressions do not show it."""

    took: set[str] = field(default_factory=set)

    def totals(self, *aggregates: Expr) -> list[Any]:
        self.took.add("totals")
        return super().totals(*aggregates)

    def depends_on(self, *input: object) -> None:
        if input[0] == "read as" and input[-1] == "text":  # in a fragment, unreadable numbers can be the majority
            self.took.add("types")


def _reads_other_rows(expr: Expr) -> bool:
    readings = [table for table, _ in asked_of_inputs(Input(DATA), [expr]) if table.name == DATA]
    return len(readings) > 1 or any(part.op == "window" for part in parts_of([expr]))


def goes_by_key(rule: Rule) -> bool:
    """Whether the only other rows that bear on a row are those with its key, which the target can be asked for."""
    return isinstance(rule, Unique | FunctionalDependency | EqualsRef) and rule.severity == "error"


def compared_names(suite: Suite, names: Sequence[str]) -> list[str]:
    """The columns in which rows with these `names` are compared with the target's."""
    wanted = list(suite.key)
    for rule in filter(goes_by_key, suite.rules):
        if rule.for_each or isinstance(rule, EqualsRef) or not rule.checked_columns:
            return list(names)
        wanted += [*rule.checked_columns, *rule.group_by]
    return wanted


def target_columns(suite: Suite, names: Sequence[str], more: Sequence[str]) -> list[int] | None:
    """The positions of those that the rules need from the target. None stands for all."""
    if any(rule.where for rule in filter(goes_by_key, suite.rules)):
        return None
    positions = {find_name(name, names) for name in [*compared_names(suite, names), *more]}
    return None if None in positions else sorted(position for position in positions if position is not None)


def _compared(rule: RowRule, table: Table) -> tuple[list[Column], list[Column]]:
    """The columns in which a rival is the same, and those in which it must differ to be one."""
    columns = list(rule.read(table))
    if isinstance(rule, FunctionalDependency):
        return [*table.groups, *columns[: len(rule.columns)]], columns[len(rule.columns) :]
    if isinstance(rule, EqualsRef) and rule.match_on:
        return [*table.groups, *columns[: len(rule.match_on)]], []
    return [*table.groups, *columns], []


def _has_rival(rule: RowRule, table: Table, upsert_key: Sequence[str], loaded: Loaded | None) -> Expr:
    """Whether the row would fail beside one that is loaded. An upsert takes the place of the row with its key."""
    if loaded is None:
        return FALSE
    target = table.ref(TARGET, rule.where)
    counts = is_in_partition(target, *loaded.partition) if loaded.partition else TRUE
    same, agreeing = _compared(rule, table)
    key = [table.column(name) for name in upsert_key]

    def rivals(*more: Any) -> Expr:
        count = copies_in(target, [*same, *more], counts)
        return count - copies_in(target, [*same, *more, *agreeing], counts) if agreeing else count

    return rivals() > (rivals(*key) if key else 0)


def _incomparable(check: Check) -> tuple[str, Expr]:
    """The target may take a spelling that we cannot read, and then have the key twice."""
    faults = []
    for rule in filter(goes_by_key, check.bad_rows.rules.values()):
        table = rule.table(check.context)
        same, _ = _compared(rule, table)
        fault = paired(table.ref(TARGET), same).our_fault
        if not fault.elements:
            faults.append(fault)
    return WHY_UNFIT, any_of(faults)


def _doubt(check: Check, rule: RowRule, target: Loaded | None) -> tuple[str, Expr]:
    """Why a row may pass the rule only for being in a fragment, and the rows of which that is so."""
    table = _TracingTable(check.context, missing_values=rule.missing_values, where=rule.where, group_by=rule.group_by)
    test = rule.test(table)
    goes_by_totals = "totals" in table.took and not is_ours(rule)  # ours ask only to choose a number's width
    if isinstance(rule, LearnedRule) and rule.has_to_learn:
        why, doubtful = NEEDS_THE_LOAD, table.selected & rule.applies(*rule.read(table)).is_true()
    elif goes_by_key(rule) and not test.failing.elements and not _reads_other_rows(test.evaluated):
        upsert_key = check.suite.key if check.workspace.options.mode == "upsert" else ()
        return HAS_RIVAL, test.evaluated & _has_rival(rule, table, upsert_key, target)
    elif _reads_other_rows(test.failing) or goes_by_totals:
        why, doubtful = NEEDS_THE_LOAD, test.evaluated
    elif "types" in table.took:
        why, doubtful = NEEDS_TYPES, test.evaluated
    else:
        return "", FALSE
    if _reads_other_rows(doubtful):
        return why, TRUE
    return why, check.bad_rows.flag(replace(test, failing=doubtful))


def _of_rows(suite: Suite) -> Suite:
    """Only the rules on rows. A threshold says how many may be bad, and never that one is good."""
    rules = tuple(rule.model_copy(update=NO_THRESHOLDS) for rule in suite.rules if isinstance(rule, RowRule))
    return suite.model_copy(update={"rules": rules, "max_bad_rate": None, "allow_empty": True, "breakdown": ()})


def _results(check: Check, suite: Suite, results: Sequence[Result]) -> Iterator[Result]:
    """Rows that still fail stay where they are, which is no cause to block the others."""
    for result in results:
        if result.name in check.rules:
            yield result.model_copy(update={"severity": "warn"}) if result.status == "fail" else result
        elif result.status == "error":
            yield result
    for rule in suite.rules:
        if not isinstance(rule, RowRule):
            yield Result(
                name=rule.label,
                rule=rule.kind(),
                columns=rule.checked_columns,
                dimension=rule.dimension or rule.default_dimension,
                severity=rule.severity,
                owner=rule.owner,
                runbook=rule.runbook,
                status="skip",
                message="it judges a whole load, and not the rows of a replay",
            )


def _failed(report: Report, name: str, error: RuleError) -> Report:
    results = [result for result in report.results if result.name != name]
    failure = Result(name=name, rule="replay", dimension="validity", status="error", message=str(error))
    return report.model_copy(update={"results": [*results, failure]})


def recheck(
    rows: Source,
    suite: Suite,
    options: Options,
    target: Loaded | None = None,
    listing: Callable[[Check, Report], Report] | None = None,
) -> Rechecked:
    """`listing` is given the check while its rows can still be read."""
    refs = dict(options.refs) if target is None else {**options.refs, TARGET: target.rows}
    of_rows = _of_rows(suite)
    with opened(rows, of_rows, replace(options, refs=refs, partition_column=None)) as workspace:
        check = Check(workspace, of_rows)
        check.run()
        report = report_of(check, options.partition)
        results = list(_results(check, suite, report.results))
        ref_names = {name: dataset for name, dataset in report.refs.items() if name != TARGET}
        report = report.model_copy(update={"suite_hash": suite.hash, "results": results, "refs": ref_names})
        if listing:
            report = listing(check, report)
        if not check.every_row_judged:
            if not report.blocked:
                report = _failed(report, "bad_rows", RuleError(str(check.bad_rows_outcome)))
            return Rechecked(report)

        tasks = {name: partial(_doubt, check, rule, target) for name, rule in check.bad_rows.rules.items()}
        tasks.pop(KEY_UNIQUE, None)  # of two versions of a key, an upsert keeps only one in the quarantine
        if target is not None:
            tasks[UNFIT] = partial(_incomparable, check)
        doubts = run_tasks(workspace, {**tasks, **_misplaced_rows(check, options)})
        for name, doubt in doubts.items():
            if isinstance(doubt, RuleError):
                return Rechecked(_failed(report, name, doubt))
        flags = check.bad_rows.flags()
        found = masks(workspace, [*flags.values(), *(doubtful for _, doubtful in doubts.values())])

    failures = dict(zip(flags, found, strict=False))
    holds = []
    for (name, (why, _)), doubtful in zip(doubts.items(), found[len(flags) :], strict=True):
        is_failing = failures.get(name, np.zeros(len(doubtful), bool))
        holds.append(Hold(name, why, doubtful & ~is_failing))
    return Rechecked(report, failures, holds)


def _misplaced_rows(check: Check, options: Options) -> dict[str, Any]:
    """The tasks for rows that are not this load's to move."""

    def unselected() -> tuple[str, Expr]:
        return "the suite's `where` does not select them, so they were not checked", ~check.table.in_suite

    def stray() -> tuple[str, Expr]:
        belongs = is_in_partition(check.table, str(options.partition_column), str(options.partition))
        return f"their {options.partition_column} is not the partition", ~belongs

    tasks = {OUTSIDE_WHERE: unselected}
    if options.partition_column:
        tasks[IN_PARTITION] = stray
    return tasks
