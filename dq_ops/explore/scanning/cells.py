"""The flagged cells as a frame. The data is read again, and judged by what the scan learned."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from dq_ops.explore.scanning.hints import likely_value, reasons_of
from dq_ops.explore.scanning.scoring import cell_tests, issue_of
from dq_ops.learning.stacking import TAG, as_text, substring
from dq_ops.model.errors import DataError
from dq_ops.model.report import MASK
from dq_ops.options import Options
from dq_ops.planner.compiler import Compiler
from dq_ops.progress import announce, showing_progress
from dq_ops.rules.base import Rule
from dq_ops.run.tasks import run_tasks
from dq_ops.run.workspace import Workspace
from dq_ops.sql import parsing
from dq_ops.sql.aggregates import count_if
from dq_ops.sql.column import Column
from dq_ops.sql.expr import Expr, case, coalesce, concat, lit, null
from dq_ops.sql.facts import Pending
from dq_ops.sql.relations import Exploded
from dq_ops.sql.table import DATA, Context, Table
from dq_ops.sql.types import DOUBLE, INTEGER, TEXT, Type

TEXTS = Type("array", item=TEXT)
SEPARATOR = "\x1f"


class _Kind(NamedTuple):
    """Of a problem."""

    column: str
    issue: str
    reason: str
    confidence: str


def _shown(column: Column) -> Expr:
    stored = column.value if column.written is None else column.written
    return lit(MASK) if column.sensitive else as_text(replace(column, value=stored))


def _marked(text: Expr | None) -> Expr:
    """So that missing differs from empty."""
    return lit("") if text is None else coalesce(concat("=", text), "")


def _unmarked(marked: Expr) -> Expr:
    return substring(marked, 2).only(marked.length() > 0)


def _problems(table: Table, rules: Mapping[str, Rule], given: Collection[str]) -> tuple[Expr, list[_Kind]]:
    """An element for each problem of a row: the number of its kind, the likely value, and then the value."""
    kinds: list[_Kind] = []
    problems = [null(TEXT)]
    for name, columns, test in cell_tests(table, rules):
        reasons = reasons_of(table, rules[name], name in given)
        likely = likely_value(reasons)
        if likely is not None:
            likely = parsing.replace(likely, SEPARATOR, " ")
        for column in columns:
            tag = case(*((reason.holds, f"{n:0{TAG}}") for n, reason in enumerate(reasons, len(kinds) + 1)))
            kinds += [_Kind(column, issue_of(rules[name]), reason.words, str(reason.confidence)) for reason in reasons]
            problem = concat(tag, _marked(likely), SEPARATOR, _marked(_shown(table.column(column))))
            problems.append(problem.only(test.failing))
    return Expr("element", TEXT, Expr("compact", TEXTS, Expr("array", TEXTS, *problems))), kinds


def _fields(table: Table, problem: Expr, kinds: list[_Kind]) -> dict[str, Expr]:
    """A problem, unpacked into the columns of the frame."""
    number = Expr("parse", INTEGER, substring(problem, 1, TAG)).shared()
    fields = {}
    for field in _Kind._fields:
        texts = [getattr(kind, field) for kind in kinds] or ["0"]
        fields[field] = Expr("item", TEXT, Expr("array", TEXTS, *texts), number)
    confidence = fields.pop("confidence")
    rest = substring(problem, TAG + 1).shared()
    fields["value"] = _unmarked(parsing.extract(rest, f"(?s)[^{SEPARATOR}]*{SEPARATOR}(.*)").shared())
    fields["confidence"] = Expr("parse", DOUBLE, confidence)
    fields["likely"] = _unmarked(parsing.extract(rest, f"(?s)([^{SEPARATOR}]*){SEPARATOR}.*").shared())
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
    data: object,
    options: Options,
    learned: Context,
    names: Sequence[str],
    rules: Mapping[str, Rule],
    given: Collection[str],
) -> Any:
    with Workspace(data, learned.settings, options) as workspace:
        workspace.open(frozen=True)
        engine = workspace.engine
        table = Table(replace(learned, schemas=workspace.sources))
        announce("finding the flagged cells")
        if list(table.schema.names) != list(names) or _has_changed(workspace, table, rules):
            raise DataError("the data has changed since it was scanned; scan it again")
        problem, kinds = _problems(table, rules, given)
        fields = {"row": Expr("column", INTEGER, detail=len(names))} | _fields(table, problem, kinds)
        numbered = f"(SELECT t.*, {engine.row_position()} AS c{len(names)} FROM {engine.tables[DATA]} t)"
        compiler = Compiler(engine.dialect, engine.tables | {DATA: numbered})
        sql = compiler.select(Exploded(table.rows, problem), list(fields.values())) + " ORDER BY v0, v1, v2, v3"
        return engine.to_frame(sql, list(fields))
