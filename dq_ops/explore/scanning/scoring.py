"""From the outcomes of rules to findings and scores."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from dq_ops.model.errors import RuleError
from dq_ops.model.scan import Finding, Issue
from dq_ops.model.values import Numeric
from dq_ops.rules.base import Outcome, Rule
from dq_ops.rules.metric import MeasuredRule
from dq_ops.rules.row import RowRule, RowTest
from dq_ops.rules.suspects import NotSuspect
from dq_ops.sql.aggregates import count_if
from dq_ops.sql.expr import Expr, any_of
from dq_ops.sql.operators import COMPARISONS
from dq_ops.sql.table import Table

ISSUES: dict[str, Issue] = {
    "unique": "duplicate",
    "data_class": "data_class",
    "parses_as": "data_type",
    "format": "format",
    "capitalization": "capitalization",
    "consistent_missing": "missing_spelling",
    "not_null": "missing",
    "not_blank": "missing",
    "in_range": "out_of_range",
    "not_suspect": "suspect",
}
RATIOS = ("distinctness", "uniqueness", "unique_value_ratio", "value_share", "type_share")


class FailedCells(NamedTuple):
    columns: list[str]
    rows: int


def issue_of(rule: Rule) -> Issue:
    if isinstance(rule, NotSuspect) and len(rule.columns) + bool(rule.for_each) > 1:
        return "suspect_combination"
    return ISSUES.get(rule.kind(), "rule")


def named_apart(rules: Sequence[Rule]) -> list[Rule]:
    named: dict[str, Rule] = {}
    for rule in rules:
        while rule.label in named:
            rule = rule.model_copy(update={"name": f"{rule.label}_2"})
        named[rule.label] = rule
    return list(named.values())


def blamed(table: Table, rule: Rule, test: RowTest | None) -> list[str]:
    """The table's columns that a rule's failures count against."""
    names = [column.name for column in test.columns] if test else rule.checked_columns
    if isinstance(rule, NotSuspect):
        names = names[-1:]
    found = []
    for name in names:
        with suppress(RuleError):
            _, path = table.locate(name)
            found.append(path[0])
    return list(dict.fromkeys(found))


def cell_tests(table: Table, rules: Mapping[str, Rule]) -> Iterator[tuple[str, list[str], RowTest]]:
    """Of the rules that can say which cells fail, by name and with their columns."""
    for name, rule in rules.items():
        if isinstance(rule, RowRule):
            with suppress(RuleError):
                test = rule.tested(rule.table(table.context))
                columns = blamed(table, rule, test)
                if columns and not test.failing.elements:
                    yield name, columns, test


def flags_by_column(table: Table, rules: Mapping[str, Rule]) -> dict[str, Expr]:
    """Whether a cell has any problem, so that it counts once."""
    failing = defaultdict(list)
    for _, columns, test in cell_tests(table, rules):
        for column in columns:
            failing[column].append(test.failing)
    return {column: any_of(flags) for column, flags in failing.items()}


def count_cells(table: Table, rules: Mapping[str, Rule]) -> tuple[dict[str, FailedCells], dict[str, int]]:
    """The cells that fail each rule, and for each column how many of its cells fail any."""
    tests = list(cell_tests(table, rules))
    flags = flags_by_column(table, rules)
    counts = table.totals(*(count_if(test.failing) for _, _, test in tests), *map(count_if, flags.values()))
    by_rule = {name: FailedCells(columns, count) for (name, columns, _), count in zip(tests, counts, strict=False)}
    return by_rule, dict(zip(flags, counts[len(tests) :], strict=True))


def _share(rule: Rule, outcome: Outcome, rows: int) -> float:
    """How much of a column is at fault, where it is not known which cells. For a metric, by how much it misses."""
    if outcome.failed:
        return min(outcome.failed / (outcome.evaluated or rows or 1), 1)
    value = outcome.value
    if not isinstance(rule, MeasuredRule) or not isinstance(value, int | float):
        return 1
    misses = []
    for op, bound in rule.limits():
        if isinstance(bound, Numeric) and not COMPARISONS[op](value, bound):
            miss = abs(value - float(bound))
            if rule.kind() not in RATIOS:
                miss /= max(abs(value), abs(float(bound))) or 1
            misses.append(miss)
    return min(max(misses, default=1), 1) or 1


def finding(
    table: Table, name: str, rule: Rule, outcome: Outcome | RuleError, cells: FailedCells | None, rows: int
) -> Finding | None:
    """None if there is no problem. `cells` is None if the rule cannot say which fail."""
    issue = issue_of(rule)
    columns = cells.columns if cells else blamed(table, rule, None)
    if isinstance(outcome, RuleError):
        message = f"could not run: {outcome}"
        return Finding(issue=issue, rule=name, columns=columns, message=message, expected=rule.expected())
    count = cells.rows if cells else 0
    if not (count or outcome.failed or outcome.status == "fail"):
        return None
    return Finding(
        issue=issue,
        rule=name,
        columns=columns,
        cells=count or None,
        share=count / rows if count else _share(rule, outcome, rows),
        confidence=1,
        message=outcome.message,
        expected=outcome.expected or rule.expected(),
        samples=list(outcome.samples),
    )


def left_by(findings: Sequence[Finding], column: str | None) -> float:
    """What the problems of a whole column leave of its score, or with None, those of the whole table."""
    if column is None:
        own = [each for each in findings if not each.columns]
    else:
        own = [each for each in findings if column in each.columns]
    return math.prod(1 - each.share for each in own if each.cells is None and each.share)
