"""The flagged cells as a frame. The data is read again, and judged by what the scan learned."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from dq_ops.explore.scanning.scoring import cell_tests, issue_of
from dq_ops.explore.tasks import run_tasks
from dq_ops.learning.stacking import TAG, as_text, substring
from dq_ops.model.errors import DataError
from dq_ops.model.report import MASK
from dq_ops.options import Options
from dq_ops.planner.compiler import Compiler
from dq_ops.progress import announce, showing_progress
from dq_ops.rules.base import Rule
from dq_ops.rules.learned import Convention, LearnedRule
from dq_ops.rules.row import RowRule
from dq_ops.run.workspace import Workspace
from dq_ops.sql.aggregates import count_if
from dq_ops.sql.column import Column
from dq_ops.sql.expr import TRUE, Expr, case, coalesce, concat, lit, null
from dq_ops.sql.facts import Pending
from dq_ops.sql.relations import Exploded
from dq_ops.sql.table import DATA, Context, Table
from dq_ops.sql.types import INTEGER, TEXT, Type

TEXTS = Type("array", item=TEXT)


class _Kind(NamedTuple):
    """Of a problem."""

    column: str
    issue: str
    reason: str


def _shown(column: Column) -> Expr:
    stored = column.value if column.written is None else column.written
    return lit(MASK) if column.sensitive else as_text(replace(column, value=stored))


def _reasons(table: Table, rule: Rule) -> dict[str, Expr]:
    """The first that holds is why a failing row fails."""
    assert isinstance(rule, RowRule)
    convention = rule.convention(rule.table(table.context)) if isinstance(rule, LearnedRule) else None
    reasons = convention.faults if isinstance(convention, Convention) else {}
    return reasons | {f"expected {rule.requirement()}": TRUE}


def _problems(table: Table, rules: Mapping[str, Rule]) -> tuple[Expr, list[_Kind]]:
    """An element for each problem of a row: the number of its column, issue and reason, and then the value."""
    kinds: list[_Kind] = []
    problems = [null(TEXT)]
    for name, columns, test in cell_tests(table, rules):
        reasons = _reasons(table, rules[name])
        for column in columns:
            tag = case(*((holds, f"{n:0{TAG}}") for n, holds in enumerate(reasons.values(), len(kinds) + 1)))
            kinds += [_Kind(column, issue_of(rules[name]), reason) for reason in reasons]
            problems.append(concat(tag, coalesce(concat("=", _shown(table.column(column))), "")).only(test.failing))
    return Expr("element", TEXT, Expr("compact", TEXTS, Expr("array", TEXTS, *problems))), kinds


def _fields(table: Table, problem: Expr, kinds: list[_Kind]) -> dict[str, Expr]:
    """A problem, unpacked into the columns of the frame."""
    number = Expr("parse", INTEGER, substring(problem, 1, TAG)).shared()
    fields = {}
    for field in _Kind._fields:
        texts = [getattr(kind, field) for kind in kinds] or [""]
        fields[field] = Expr("item", TEXT, Expr("array", TEXTS, *texts), number)
    fields["value"] = substring(problem, TAG + 2).only(problem.length() > TAG)
    key: list[Expr | str] = []
    for column in table.identifiers:
        key += [", ", coalesce(_shown(column), "")]
    if key:
        fields["key"] = concat(*key[1:])
    return fields


def _has_changed(workspace: Workspace, table: Table, rules: Mapping[str, Rule]) -> bool:
    """By the count of the rows, and of those that fail each rule."""
    try:
        counts = [count_if(), *(count_if(test.failing) for _, _, test in cell_tests(table, rules))]
        then = table.totals(*counts)
    except Pending:  # a column has another type
        return True
    now = run_tasks(workspace, {None: lambda: workspace.context.facts.totals(table.rows, *counts)})
    return bool(now[None] != then)


@showing_progress()
def flagged_cells(
    data: object, options: Options, learned: Context, names: Sequence[str], rules: Mapping[str, Rule]
) -> Any:
    with Workspace(data, learned.settings, options) as workspace:
        workspace.open(frozen=True)
        engine = workspace.engine
        table = Table(replace(learned, schemas=workspace.sources))
        announce("finding the flagged cells")
        if list(table.schema.names) != list(names) or _has_changed(workspace, table, rules):
            raise DataError("the data has changed since it was scanned; scan it again")
        problem, kinds = _problems(table, rules)
        fields = {"row": Expr("column", INTEGER, detail=len(names))} | _fields(table, problem, kinds)
        numbered = f"(SELECT t.*, {engine.row_position()} AS c{len(names)} FROM {engine.tables[DATA]} t)"
        compiler = Compiler(engine.dialect, engine.tables | {DATA: numbered})
        sql = compiler.select(Exploded(table.rows, problem), list(fields.values())) + " ORDER BY v0, v1, v2, v3"
        return engine.to_frame(sql, list(fields))
