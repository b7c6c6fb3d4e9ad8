"""From the outcomes of rules to findings and scores."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress

from dq_ops.model.errors import RuleError
from dq_ops.model.scan import Finding, Issue
from dq_ops.model.values import Numeric
from dq_ops.rules.base import Outcome, Rule
from dq_ops.rules.metric import MeasuredRule
from dq_ops.rules.row import RowRule, RowTest
from dq_ops.rules.suspects import NotSuspect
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


def issue_of(rule: Rule) -> Issue:
    issue = ISSUES.get(rule.kind(), "rule")
    return "suspect_combination" if issue == "suspect" and len(rule.columns) + bool(rule.for_each) > 1 else issue


def blamed(table: Table, rule: Rule, test: RowTest | None) -> list[str]:
    """The table's columns that a rule's failures count against."""
    names = [column.name for column in test.columns] if test else rule.checked_columns
    found = []
    for name in names[-1:] if isinstance(rule, NotSuspect) else names:
        with suppress(RuleError):
            found.append(table.locate(name)[1][0])
    return list(dict.fromkeys(found))


def cell_tests(table: Table, rules: Mapping[str, Rule]) -> Iterator[tuple[str, list[str], RowTest]]:
    """Of the rules that can say which cells fail, by name and with their columns."""
    for name, rule in rules.items():
        if isinstance(rule, RowRule):
            with suppress(RuleError):
                test = rule.test(rule.table(table.context))
                if not test.failing.elements and (columns := blamed(table, rule, test)):
                    yield name, columns, test


def flags_by_column(table: Table, rules: Mapping[str, Rule]) -> dict[str, Expr]:
    """Whether a cell has any problem, so that it counts once."""
    failing = defaultdict(list)
    for _, columns, test in cell_tests(table, rules):
        for column in columns:
            failing[column].append(test.failing)
    return {column: any_of(flags) for column, flags in failing.items()}


def _share(rule: Rule, outcome: Outcome, rows: int) -> float:
    """How much of a column is at fault, where it is not known which cells. For a metric, by how much it misses."""
    if outcome.failed:
        return min(outcome.failed / (outcome.evaluated or rows or 1), 1)
    value = outcome.value
    if not isinstance(rule, MeasuredRule) or not isinstance(value, int | float):
        return 1
    misses = [
        abs(value - float(bound)) / (1 if rule.kind() in RATIOS else max(abs(value), abs(float(bound))) or 1)
        for op, bound in rule.limits()
        if isinstance(bound, Numeric) and not COMPARISONS[op](value, bound)
    ]
    return min(max(misses, default=1), 1) or 1


def finding(
    table: Table, name: str, rule: Rule, outcome: Outcome | RuleError, cells: tuple[list[str], int] | None, rows: int
) -> Finding | None:
    """`cells` is the columns and the count of the rows that fail, if those are known."""
    columns, count = cells or (blamed(table, rule, None), None)
    common = {"issue": issue_of(rule), "rule": name, "columns": columns, "expected": rule.expected()}
    if isinstance(outcome, RuleError):
        return Finding.model_validate(common | {"message": f"could not run: {outcome}"})
    if not (count or outcome.failed or outcome.status == "fail"):
        return None
    own = {"cells": count or None, "share": count / rows if count else _share(rule, outcome, rows)}
    told = {"message": outcome.message, "expected": outcome.expected or rule.expected(), "samples": outcome.samples}
    return Finding.model_validate(common | own | told)


def left_by(findings: Sequence[Finding], column: str | None) -> float:
    """What the problems of a whole column leave of its score, or with None, those of the whole table."""
    own = [each for each in findings if (column in each.columns if column is not None else not each.columns)]
    return math.prod(1 - each.share for each in own if each.cells is None and each.share)
