"""From a table, with or without a suite, to its problems and its score."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import partial
from statistics import fmean
from typing import Any, NamedTuple, Unpack, get_args

from dq_ops.explore.scanning import charts, scoring
from dq_ops.explore.scanning.cells import flagged_cells
from dq_ops.explore.scanning.choosing import TWO_PASS, Choice, Chooser
from dq_ops.explore.scanning.hints import Hints, hints_of
from dq_ops.explore.scanning.result import Scan
from dq_ops.explore.scanning.survey import SurveyedColumn, SurveyedTable, survey
from dq_ops.keywords import ScanKeywords
from dq_ops.learning.census import FEWEST_VALUES
from dq_ops.model.errors import RuleError, SuiteError, did_you_mean
from dq_ops.model.profile import Bin
from dq_ops.model.scan import ColumnScan, Finding, Issue
from dq_ops.model.settings import TableSettings
from dq_ops.model.values import show_all
from dq_ops.options import Options
from dq_ops.progress import announce, showing_progress
from dq_ops.reporters.delivery import files_only
from dq_ops.rules.base import Rule
from dq_ops.rules.row import RowRule
from dq_ops.run.workspace import Workspace
from dq_ops.sql.table import DATA, Context
from dq_ops.suite.model import Suite, SuiteLike, as_suite, read_suite


@showing_progress()
def scan(
    data: Any,
    suite: SuiteLike | TableSettings | None = None,
    *,
    ranges: Mapping[str, tuple[Any, Any]] | None = None,
    missing_threshold: float = 0.01,
    two_pass: bool = True,
    skip: Collection[Issue] = (),
    **keywords: Unpack[ScanKeywords],
) -> Scan:
    """Find problems with no rules given, and score the table and its columns.

    `suite` adds rules, which replace the scan's own of their kind, or it holds only the keys that say how to read the
    table. `ranges` gives a column's least and greatest value, or None. A missing value is a problem where less than
    `missing_threshold` of a column is missing. `skip` names issues not to look for; so does `two_pass=False`, for the
    suspect values.
    """
    skipped = {skip} if isinstance(skip, str) else set(skip)
    for unknown in skipped - set(get_args(Issue)):
        hint = did_you_mean(unknown, get_args(Issue)) or f"; there are {', '.join(get_args(Issue))}"
        raise SuiteError(f"unknown issue {unknown!r}{hint}")
    if not two_pass:
        skipped.update(TWO_PASS)
    if not 0 <= missing_threshold <= 1:
        raise SuiteError("`missing_threshold` is a share from 0 to 1")
    options = Options.parse(keywords, "scan")
    files = files_only(options)
    settings = read_suite(suite)
    given = [*getattr(settings, "rules", ()), *_range_rules(ranges or {})]
    with Workspace(data, settings, options) as workspace:
        workspace.open()
        surveyed = survey(workspace)
        choice = Chooser(surveyed, skipped).choose(given, missing_threshold)
        judgement = _judge(surveyed, choice)
        found = _summarize(surveyed, choice, judgement)
    found._suite = _as_suite(surveyed.context.settings, choice.rules)
    names = list(surveyed.table.schema.names)
    found._cells = partial(flagged_cells, data, options, surveyed.context, names, judgement.flagging, judgement.given)
    for file in files:
        found.write(file)
    return found


def _range_rules(ranges: Mapping[str, tuple[Any, Any]]) -> Sequence[Rule]:
    if not all(isinstance(ends, tuple | list) and len(ends) == 2 for ends in ranges.values()):
        raise SuiteError("write each of `ranges` as (least, greatest), with None for an open end")
    bounds = [{"rule": "in_range", "column": name, "min": low, "max": high} for name, (low, high) in ranges.items()]
    try:
        return as_suite(bounds).rules if bounds else ()
    except SuiteError as error:
        raise SuiteError(f"a range: {str(error).partition(': ')[2]}") from None


def _as_suite(settings: TableSettings, rules: list[Rule]) -> Suite | None:
    if not rules:
        return None
    keys = {name: getattr(settings, name) for name in settings.model_fields_set}
    return Suite.model_validate({"name": "scan", **keys, "rules": rules})


class _Judgement(NamedTuple):
    findings: list[Finding]
    flagging: dict[str, Rule]
    """The rules that flag cells, by name."""
    flagged: dict[str, int]
    """For each column, its cells that have a problem."""
    given: set[str]
    """The names of the rules that the user gave."""


def _judge(surveyed: SurveyedTable, choice: Choice) -> _Judgement:
    context = surveyed.context
    expanded, refused = surveyed.expand(choice.rules)
    rules = {rule.label: rule for rule in scoring.named_apart(expanded)}
    given = set(list(rules)[: choice.given])
    announce(f"judging every cell by {len(rules):,} rules")
    surveyed.run({name: partial(_learn, rule, context) for name, rule in rules.items()})
    tasks: dict[Any, Any] = {name: partial(rule.run, context) for name, rule in rules.items()}
    tasks[None] = lambda: scoring.count_cells(surveyed.table, rules)  # here, so that it shares their pass
    for name, rule in rules.items():
        tasks[Hints, name] = partial(hints_of, surveyed.table, rule, name in given)
    outcomes = surveyed.run(tasks)
    sound = {name: rule for name, rule in rules.items() if not isinstance(outcomes[name], RuleError)}
    by_rule, by_column = surveyed.ask(lambda table: scoring.count_cells(table, sound))

    table = surveyed.table
    findings = [scoring.finding(table, rule.label, rule, error, None, surveyed.rows) for rule, error in refused]
    for name, rule in rules.items():
        finding = scoring.finding(table, name, rule, outcomes[name], by_rule.get(name), surveyed.rows)
        hints = outcomes[Hints, name]
        if finding and name in sound and isinstance(hints, Hints):
            finding = hints.add_to(finding)
        findings.append(finding)
    flagging = {name: rules[name] for name, cells in by_rule.items() if cells.rows}
    return _Judgement([finding for finding in findings if finding], flagging, by_column, given)


def _learn(rule: Rule, context: Context) -> None:
    """Ahead of judging, so that all the rules then count in one pass."""
    if isinstance(rule, RowRule):
        rule.tested(rule.table(context))


def _summarize(surveyed: SurveyedTable, choice: Choice, judgement: _Judgement) -> Scan:
    announce("drawing the histograms")
    histograms = surveyed.ask(
        lambda table: charts.histograms(table, surveyed.columns, scoring.flags_by_column(table, judgement.flagging))
    )
    findings = [*choice.findings, *judgement.findings]
    columns = [
        _column(found, judgement.flagged.get(found.name, 0), findings, histograms.get(found.name, []))
        for found in surveyed.columns
    ]
    scores = [column.score for column in columns if column.score is not None]
    workspace = surveyed.workspace
    return Scan(
        dataset=workspace.dataset,
        engine=workspace.engine.dialect.name,
        row_count=surveyed.rows,
        score=fmean(scores) * scoring.left_by(findings, None) if scores else None,
        flagged=sum(judgement.flagged.values()),
        columns=columns,
        findings=sorted(findings, key=_urgency),
        notes=[*workspace.sources[DATA].notes, *surveyed.notes, *choice.notes, *_notes_on_columns(surveyed.columns)],
    )


def _urgency(finding: Finding) -> tuple[bool, float, float]:
    return finding.share is not None, -(finding.confidence or 0), -(finding.share or 0)


def _column(found: SurveyedColumn, flagged: int, findings: list[Finding], histogram: list[Bin]) -> ColumnScan:
    return ColumnScan(
        name=found.name,
        type=found.type,
        data_class=found.data_class.name if found.data_class else None,
        sensitive=found.sensitive,
        missing=found.missing,
        flagged=flagged,
        score=(1 - flagged / found.rows) * scoring.left_by(findings, found.name) if found.rows else None,
        histogram=histogram,
        frequent=charts.frequent(found),
    )


def _notes_on_columns(columns: list[SurveyedColumn]) -> Iterator[str]:
    empty = [found.name for found in columns if found.rows and not found.present]
    if empty:
        yield f"wholly missing, which the score does not count against them: {show_all(empty)}"
    with_units = [found.name for found in columns if found.quantities]
    if with_units:
        yield f"numbers that are written with a unit, and so are kept as text: {show_all(with_units)}"
    sparse = sum(0 < found.present < FEWEST_VALUES for found in columns)
    if sparse:
        yield f"{sparse:,} of the columns have under {FEWEST_VALUES} values, too few to learn much from"
