"""Where the failures of row rules gather. One pass samples the rows, and one counts the segments that it suggests."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import pyarrow as pa

from dq_ops.learning.privacy import is_sensitive
from dq_ops.learning.segments import Counts, Proposal, Values, count_confirmed, propose
from dq_ops.model.errors import DqError, RuleError
from dq_ops.model.report import Result, Segment
from dq_ops.model.values import LONGEST_TEXT, parse_number, plain
from dq_ops.reporters.views import Report
from dq_ops.rules.base import Rule
from dq_ops.rules.row import RowRule, RowTest
from dq_ops.run.check import Check
from dq_ops.run.tasks import ask, run_tasks
from dq_ops.sql.aggregates import count_if
from dq_ops.sql.column import Column
from dq_ops.sql.expr import FALSE, TRUE, Expr, all_of, any_of, lit
from dq_ops.sql.operators import cast
from dq_ops.sql.table import Context, Table
from dq_ops.sql.types import DOUBLE, TEXT

KINDS = ("text", "integer", "decimal", "float", "boolean", "date", "timestamp")
MOST_COLUMNS = 200
FEW_VALUES = 200
FEW_NUMBERS = 50
"""A column with more is likely a measure, such as a delay, and not a code."""
PASSING_ROWS = 4000
FAILING_ROWS = 1000
"""Sampled for each rule. If many rules failed, they share ALL_FAILING_ROWS."""
FEWEST_FAILING_ROWS = 200
ALL_FAILING_ROWS = 10_000


@dataclass(frozen=True)
class _Failure:
    name: str
    test: RowTest
    counts: Counts
    is_of_duplicates: bool

    def reads(self, column: Column) -> bool:
        """Whether it is one of the rule's own columns, by which its failures gather as a matter of course."""
        return any(_stored(own) is _stored(column) for own in self.test.columns)


@dataclass(frozen=True)
class _Sample:
    cells: dict[str, Sequence[Hashable]]
    """By column."""
    fails: dict[str, dict[int, bool]]
    """For each rule, the rows that were drawn for it, and whether each fails."""


def _stored(column: Column) -> Expr:
    """The same for a column however its name is spelled, and whatever counts as missing in it."""
    return column.value if column.written is None else column.written


def _failures(results: Sequence[Result], rules: Mapping[str, Rule], context: Context) -> list[_Failure]:
    """Those of rules that count rows, of which some failed and some did not."""
    failures = []
    for result in results:
        rule = rules.get(result.name)
        if not isinstance(rule, RowRule) or not result.failed or result.failed == result.evaluated:
            continue
        table = rule.table(context)
        test = rule.tested(table)
        if test.failing.elements or rule.tally(table, test) != RowRule.tally(rule, table, test):
            continue
        counts = Counts(result.failed, result.evaluated or 0)
        failures.append(_Failure(result.name, test, counts, rule.default_dimension == "uniqueness"))
    return failures


def _usable_column(table: Table, name: str) -> Column:
    column = table.column(name)
    if column.sensitive:
        raise RuleError("it is sensitive")
    if column.type.kind not in KINDS or column.value.elements:
        raise RuleError("it does not hold one text, number, boolean, date or timestamp in each row")
    return column


def _columns(table: Table, wanted: str | Sequence[str]) -> tuple[dict[str, Column], list[str]]:
    """The columns to sample, and a note for each that was named and cannot be used."""
    columns: dict[str, Column] = {}
    notes = []
    for name in table.schema.names if wanted == "auto" else wanted:
        try:
            columns[name] = _usable_column(table, name)
        except RuleError as error:
            notes.append(f"`breakdown` leaves out {name!r}: {error}")
    if wanted == "auto":
        return dict(list(columns.items())[:MOST_COLUMNS]), []
    return columns, notes


def _drawn(wanted: int, count: int) -> Expr:
    """True in about `wanted` of `count` rows. All rules use one draw, so that their samples overlap."""
    if count <= wanted:
        return TRUE
    return Expr("draw", DOUBLE).shared() < cast(lit(wanted / count), DOUBLE)


def _of_bounded_size(column: Column) -> Expr:
    if column.is_text:
        return Expr("substring", TEXT, column.value, 1, LONGEST_TEXT + 1)
    return column.value


def _sample(context: Context, columns: Mapping[str, Column], failures: Sequence[_Failure]) -> _Sample:
    failing_rows = min(FAILING_ROWS, max(FEWEST_FAILING_ROWS, ALL_FAILING_ROWS // len(failures)))
    flags = []
    for failure in failures:
        test, counts = failure.test, failure.counts
        flags.append(test.failing & _drawn(failing_rows, counts.failed))
        flags.append(test.evaluated & ~test.failing & _drawn(PASSING_ROWS, counts.evaluated - counts.failed))

    values = [*map(_of_bounded_size, columns.values()), *flags]
    never_reached = 2 * len(failures) * (failing_rows + PASSING_ROWS)
    rows = context.facts.rows(Table(context).rows, any_of(flags), values, never_reached)

    cells: dict[str, Sequence[Hashable]] = {name: [row[place] for row in rows] for place, name in enumerate(columns)}
    fails = {}
    for number, failure in enumerate(failures):
        place = len(columns) + 2 * number
        drawn = (position for position, row in enumerate(rows) if row[place] or row[place + 1])
        fails[failure.name] = {position: bool(rows[position][place]) for position in drawn}
    return _Sample(cells, fails)


def _suits_auto(column: Column, cells: Sequence[Hashable]) -> bool:
    """Whether it has few values. Nobody asked to see it, so it must not even look personal."""
    distinct = set(cells)
    if not 1 < len(distinct) <= min(FEW_VALUES, len(cells) / 2):
        return False
    texts = [value for value in distinct if isinstance(value, str)]
    if any(len(text) > LONGEST_TEXT for text in texts):
        return False
    numbers = distinct if column.type.numeric else [text for text in texts if parse_number(text) is not None]
    if len(numbers) > FEW_NUMBERS:
        return False
    return not is_sensitive(column, None, pa.array(texts, pa.string()) if column.is_text else None)


def _proposal(failure: _Failure, columns: Mapping[str, Column], sample: _Sample) -> Proposal:
    fails = sample.fails[failure.name]
    others = [name for name, column in columns.items() if not failure.reads(column)]
    cells = {name: [sample.cells[name][row] for row in fails] for name in others}
    return propose(cells, list(fails.values()))


def _has_value(column: Column, value: Any) -> Expr:
    if value is None:
        return column.missing
    if column.is_text:  # as it is written, whatever type it is declared to hold
        return column.value.eq(value).is_true()
    return column.is_in([value]).is_true()


def _is_in(segment: Values, columns: Mapping[str, Column]) -> Expr:
    return all_of(_has_value(columns[name], value) for name, value in segment.items()).shared()


def _segments(context: Context, failure: _Failure, columns: Mapping[str, Column], proposal: Proposal) -> list[Segment]:
    """Those that exact counts confirm."""
    aggregates = []
    is_in_earlier = FALSE
    for segment in proposal.segments:
        is_inside = _is_in(segment, columns)
        for rows in (is_inside, is_inside & ~is_in_earlier):
            aggregates += [count_if(rows & failure.test.failing), count_if(rows & failure.test.evaluated)]
        is_in_earlier |= is_inside

    totals = Table(context).totals(*aggregates)
    counts = [Counts(failed, evaluated) for failed, evaluated in zip(totals[::2], totals[1::2], strict=True)]
    inside, added = counts[::2], counts[1::2]
    confirmed = count_confirmed(added, failure.counts, proposal.tried, copies=2 if failure.is_of_duplicates else 1)

    found = []
    for segment, count in zip(proposal.segments[:confirmed], inside, strict=False):
        shown = {name: plain(value) for name, value in segment.items()}
        found.append(Segment(segment=shown, failed=count.failed, evaluated=count.evaluated))
    return found


def _find(report: Report, check: Check) -> Report:
    workspace, context = check.workspace, check.context
    wanted = check.suite.breakdown
    failed = [result for result in report.results if result.status == "fail"]
    failures = ask(workspace, partial(_failures, [*failed, *report.causes()], check.rules, context))
    if not failures:
        return report
    if context.facts.merged:
        raise RuleError("stored states hold no rows")
    columns, notes = _columns(Table(context), wanted)
    report = report.noting(notes)
    columns = {name: column for name, column in columns.items() if not all(each.reads(column) for each in failures)}
    if not columns:
        return report

    sample = ask(workspace, partial(_sample, context, columns, failures))
    if wanted == "auto":
        columns = {name: column for name, column in columns.items() if _suits_auto(column, sample.cells[name])}
    tasks = {
        each.name: partial(_segments, context, each, columns, _proposal(each, columns, sample)) for each in failures
    }
    found = run_tasks(workspace, tasks)

    results = []
    for result in report.results:
        segments = found.get(result.name, [])
        if isinstance(segments, RuleError):  # its query held cell values, which the engine's message may repeat
            report = report.noting([f"there is no breakdown of {result.name}: its segments could not be counted"])
            segments = []
        results.append(result.model_copy(update={"breakdown": segments}))
    return report.model_copy(update={"results": results})


def with_breakdown(report: Report, check: Check) -> Report:
    """The verdict is settled by now, so whatever goes wrong is only a note."""
    try:
        return _find(report, check)
    except RuleError as error:
        return report.noting([f"there is no breakdown: {error}"])
    except DqError:
        return report.noting(["there is no breakdown: the data could not be read again, with its other columns"])
    except Exception as error:  # its message may hold a value
        return report.noting([f"there is no breakdown: {type(error).__name__}"])
