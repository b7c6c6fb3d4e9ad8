"""How sure a scan is that a flagged cell is wrong, and what the cell should likely hold."""

from typing import NamedTuple

from dq_ops.explore.scanning.scoring import issue_of
from dq_ops.learning.census import census_of
from dq_ops.learning.corrections import bare_number, listed_correction
from dq_ops.learning.memo import learn_once
from dq_ops.learning.typos import find_respellings
from dq_ops.model.scan import Finding, Issue
from dq_ops.rules.base import Rule, samples
from dq_ops.rules.learned import Capitalization, Convention, Format, LearnedRule
from dq_ops.rules.row import RowRule
from dq_ops.rules.values import ParsesAs
from dq_ops.sql.aggregates import count_if
from dq_ops.sql.column import Column
from dq_ops.sql.expr import FALSE, TRUE, Expr, case, null
from dq_ops.sql.table import Table
from dq_ops.sql.types import TEXT

CONFIDENCE: dict[Issue, float] = {
    "data_type": 0.95,
    "data_class": 0.9,
    "missing_spelling": 0.9,
    "duplicate": 0.8,
    "format": 0.8,
    "capitalization": 0.7,
    "missing": 0.5,
}
"""Of the scan's own rules. Those that were given are certain, and `not_suspect` has a figure for each sign."""
LIKELY = "\0likely"


class Reason(NamedTuple):
    words: str
    holds: Expr
    confidence: float
    likely: Expr | None


def _respelt(column: Column) -> Expr:
    def learn() -> Expr:
        return listed_correction(column, find_respellings(census_of(column.table, column.text)))

    return learn_once(column.table, (_respelt, column.value), learn)


def _likely(rule: Rule, column: Column) -> Expr | None:
    """For the rules that have no idea of their own."""
    if not column.is_text:
        return None
    if isinstance(rule, ParsesAs) and rule.type in ("integer", "number"):
        return bare_number(column)
    if isinstance(rule, Capitalization) and rule.style == "upper":
        return Expr("upper", TEXT, column.text)
    if isinstance(rule, Capitalization) and rule.style == "lower":
        return Expr("lower", TEXT, column.text)
    return _respelt(column) if isinstance(rule, Capitalization | Format) else None


def reasons_of(table: Table, rule: Rule, is_given: bool) -> list[Reason]:
    """The first that holds is why a failing row fails."""
    assert isinstance(rule, RowRule)
    own_table = rule.table(table.context)
    columns = rule.read(own_table)
    convention = rule.convention(own_table) if isinstance(rule, LearnedRule) else None
    if not isinstance(convention, Convention):
        convention = Convention("", {})
    faults = convention.faults | {f"expected {rule.requirement()}": TRUE}
    confidence = 1 if is_given else CONFIDENCE.get(issue_of(rule), 0.8)
    is_secret = not columns or columns[-1].sensitive
    likely = None if is_secret or is_given else _likely(rule, columns[-1])

    reasons = []
    for words, holds in faults.items():
        own_likely = None if is_secret else convention.likely.get(words, likely)
        reasons.append(Reason(words, holds, convention.confidence.get(words, confidence), own_likely))
    return [reason for reason in reasons if reason.holds is not FALSE]


def likely_value(reasons: list[Reason]) -> Expr | None:
    if all(reason.likely is None for reason in reasons):
        return None
    return case(*((reason.holds, reason.likely) for reason in reasons), otherwise=null(TEXT))


class Hints(NamedTuple):
    confidence: float
    samples: list[dict[str, object]]
    """Failing rows with their likely values. Empty if the rule has none to offer."""

    def add_to(self, finding: Finding) -> Finding:
        likely = [sample.get(LIKELY) for sample in self.samples]
        changes: dict[str, object] = {"confidence": self.confidence}
        if any(likely):
            rows = [{name: value for name, value in row.items() if name != LIKELY} for row in self.samples]
            changes |= {"samples": rows, "likely": likely}
        return finding.model_copy(update=changes)


def hints_of(table: Table, rule: Rule, is_given: bool) -> Hints | None:
    """It asks for what the rule itself asks for, so that the two share their passes."""
    if not isinstance(rule, RowRule):
        return None
    own_table = rule.table(table.context)
    test = rule.tested(own_table)
    if test.failing.elements:
        return None
    (failed,) = own_table.totals(count_if(test.failing))
    if not failed:
        return None

    reasons = reasons_of(table, rule, is_given)
    confidence = reasons[0].confidence
    if len(reasons) > 2:
        counts = own_table.totals(*(count_if(test.failing & reason.holds) for reason in reasons[:-1]))
        reasons = [reason for reason, count in zip(reasons, counts, strict=False) if count] or reasons[-1:]
        counts = [count for count in counts if count] or [1]
        confidence = sum(count * reason.confidence for count, reason in zip(counts, reasons, strict=True)) / sum(counts)

    likely = likely_value(reasons)
    if likely is None:
        return Hints(round(confidence, 2), [])
    shown = [*own_table.identifiers, *test.columns, Column(own_table, likely, LIKELY)]
    return Hints(round(confidence, 2), samples(own_table, own_table.rows, test.failing, shown, failed))
