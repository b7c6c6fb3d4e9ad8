"""The report of a check that has run: a result for each rule, those that every run adds, and notes."""

from collections.abc import Iterator, Mapping
from fractions import Fraction
from typing import Any

from dq_ops.model.errors import RuleError, did_you_mean
from dq_ops.model.report import IN_PARTITION, Dimension, Result
from dq_ops.model.text import counted
from dq_ops.model.values import exact, plain, show
from dq_ops.reporters.views import Report
from dq_ops.rules.base import CHARACTERISTICS, Outcome
from dq_ops.run.check import Check
from dq_ops.run.origins import with_origins
from dq_ops.run.workspace import Workspace
from dq_ops.sql.column import Column
from dq_ops.sql.table import DATA
from dq_ops.suite.model import Suite


def report_of(check: Check, partition: str | None) -> Report:
    suite, workspace = check.suite, check.workspace
    data = workspace.sources[DATA]
    refs = {name: source for name, source in workspace.sources.items() if name != DATA}
    results = [*_rule_results(check), *_built_in_results(check)]
    report = Report(
        **run_fields(workspace, suite),
        dataset=workspace.dataset or suite.name,
        partition=partition,
        row_count=check.row_count,
        bad_row_count=check.bad_row_count,
        notes=list(_notes(check)),
        results=with_origins(results, data, check.table),
        lacks_past=_lacks_past(check),
        column_types=data.type_names(),
        version=data.version,
        ref_versions={name: ref.version for name, ref in refs.items() if ref.version},
        refs={name: ref.dataset for name, ref in refs.items() if ref.dataset},
    )
    if suite.breakdown and report.problems():
        from dq_ops.run.breakdown import with_breakdown  # a run that passes does not wait for the statistics to load

        report = with_breakdown(report, check)
    return report.owned_by(suite.owner, suite.runbook)


def run_fields(workspace: Workspace, suite: Suite) -> dict[str, Any]:
    """The fields of a report that are known before any rule has run."""
    return {
        "suite": suite.name,
        "suite_hash": suite.hash,
        "run_id": workspace.run_id,
        "metadata": {key: plain(value) for key, value in suite.metadata.items()},
        "engine": workspace.engine.dialect.name,
        "checked_at": workspace.context.clock,
        "now": workspace.context.now,
    }


def _rule_results(check: Check) -> Iterator[Result]:
    for name, rule in check.rules.items():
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
            expanded_from=check.parents.get(name),
            **_outcome_fields(check.outcome(name), rule.expected(), rule.where),
        )


def _outcome_fields(outcome: Outcome, expected: str, where: str | None = None) -> dict[str, Any]:
    fields = {key: value for key, value in vars(outcome).items() if key != "remember"}
    fields["expected"] = outcome.expected or expected
    if where:
        fields["expected"] += f", where {' '.join(where.split()):.200}"
    return fields


def _built_in_results(check: Check) -> Iterator[Result]:
    yield _built_in("not_empty", "completeness", "at least one row", _not_empty(check))
    if check.suite.max_bad_rate is not None:
        yield _built_in("bad_rate", "validity", *_budget(check))
    strays = check.stray_rows_outcome
    if strays is not None:
        expected = f"{check.workspace.options.partition_column} to be the partition in every good row"
        yield _built_in(IN_PARTITION, "consistency", expected, _in_partition(check, strays))


def _built_in(name: str, dimension: Dimension, expected: str, outcome: Outcome) -> Result:
    characteristics = list(CHARACTERISTICS[dimension])
    fields = _outcome_fields(outcome, expected)
    return Result(name=name, rule=name, dimension=dimension, characteristics=characteristics, **fields)


def _not_empty(check: Check) -> Outcome:
    count = check.row_count
    if count is None:
        return Outcome("error", f"the suite's `where`: {check.rows_outcome}")
    message = f"it has {counted(count, 'row')}"
    if count:
        return Outcome("pass", message, count)
    return Outcome("skip" if check.suite.allow_empty else "fail", message, count)


def _budget(check: Check) -> tuple[str, Outcome]:
    """What `max_bad_rate` expects, and how that went."""
    try:
        budget = exact(check.suite.budget(check.context.params))
    except RuleError as error:
        return f"a share of at most {check.suite.max_bad_rate} bad rows", Outcome("error", str(error))
    return f"at most {show(budget * 100)}% bad rows", _bad_rate(check, budget)


def _bad_rate(check: Check, budget: Fraction) -> Outcome:
    if check.row_count is None or check.bad_row_count is None:
        return Outcome("error", f"the bad rows cannot be counted: {check.bad_rows_outcome}")
    if not check.row_count:
        return Outcome("skip", "the table is empty")
    rate = Fraction(check.bad_row_count, check.row_count)
    message = f"{check.bad_row_count:,} of {check.row_count:,} rows are bad ({float(rate * 100):.4g}%)"
    return Outcome("fail" if rate > budget else "pass", message, float(rate))


def _in_partition(check: Check, strays: int | RuleError) -> Outcome:
    if check.row_count == 0 and not check.table.schema.names:
        return Outcome("skip", "the table is empty")
    if isinstance(strays, RuleError):
        return Outcome("error", f"`partition_column` cannot be compared with the partition: {strays}")
    message = f"{strays:,} good row{' is' if strays == 1 else 's are'} of another partition, or of none"
    if strays and _holds_timestamps(check.table.column(str(check.workspace.options.partition_column))):
        message += "; a timestamp must equal the partition, so for a day name a column of dates, or no column"
    return Outcome("fail" if strays else "pass", message, strays)


def _holds_timestamps(column: Column) -> bool:
    return (column.declared.type if column.declared else column.kind) == "timestamp"


def _notes(check: Check) -> Iterator[str]:
    for name, source in check.workspace.sources.items():
        for note in source.notes:
            yield note if name == DATA else f"{name}: {note}"
    for name in check.context.unknown_sensitive:
        yield f"`sensitive` names {name!r}, which is no column; in case it is misspelt, every value is masked"
    for name in check.suite.key:
        if not check.table.has(name):
            yield f"`key` names {name!r}, which is no column"
    yield from _misspelt_params(check.suite, check.context.params)


def _misspelt_params(suite: Suite, params: Mapping[str, Any]) -> Iterator[str]:
    """A likely slip was refused before the run. These names are only somewhat like one that kept its default."""
    unchanged = [name for name, default in suite.params.items() if params.get(name) is default]
    if not unchanged:
        return
    known = {*suite.params, *suite.used_params()}
    for name in params:
        hint = "" if name in known else did_you_mean(name, unchanged)
        if hint:
            yield f"the suite has no param {name!r}, so its defaults were used{hint}"


def _lacks_past(check: Check) -> bool:
    """A rule that skips a run but asks to remember it is still learning."""
    outcomes = (check.outcome(name) for name, rule in check.rules.items() if rule.severity == "error")
    return any(outcome.status == "skip" and outcome.remember for outcome in outcomes)
