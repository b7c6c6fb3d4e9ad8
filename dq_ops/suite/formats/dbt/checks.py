"""The shapes that dbt's tests share. dbt counts the rows of a test's query, so each shape knows what that counts."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from sqlglot import exp

from dq_ops.suite.formats.bounds import within
from dq_ops.suite.formats.dbt.arguments import Arguments, Number
from dq_ops.suite.formats.dbt.fragments import Term
from dq_ops.suite.formats.drafts import NotImportedError
from dq_ops.suite.formats.sql import parsed

Rule = dict[str, Any]
Bounds = Mapping[str, Number | str]
Limits = Callable[[Arguments], Bounds]
# With these, a condition is NULL only if one of its columns is.
NULL_ONLY_FROM_COLUMNS = (
    exp.Column, exp.Identifier, exp.Literal, exp.Boolean, exp.Paren, exp.Predicate, exp.Connector, exp.Not, exp.Neg,
    exp.Add, exp.Sub, exp.Mul, exp.Abs, exp.Round, exp.Length, exp.Lower, exp.Upper, exp.Trim, exp.Coalesce,
    exp.CurrentDate, exp.CurrentTimestamp, exp.Interval, exp.Var, exp.RegexpLike, exp.DataType,
)  # fmt: skip


@dataclass(frozen=True)
class Check:
    rules: Sequence[Rule]
    """They pass when dbt counts no failure."""
    allowing: Callable[[int], Sequence[Rule]] | None = None
    """The rules that pass when it counts at most so many."""
    needs_rows: bool = False
    """Whether it fails on an empty table, where its rules would be skipped."""
    most_failures: int | None = None


@dataclass(frozen=True)
class Mapped:
    """A row of a table of mappings."""

    ours: str
    build: Callable[[Arguments], Check]
    note: str = ""
    condition: str | None = None
    """The argument that selects rows, as `where` does."""
    counts: str | None = None
    """A word in the `fail_calc` that the macro sets for itself."""


def names(*terms: Term) -> list[str] | None:
    """None unless all are plain columns."""
    found = [term.column for term in terms if term.column is not None]
    return found if len(found) == len(terms) else None


def listing(terms: Sequence[Term]) -> str:
    return ", ".join(term.sql for term in terms)


def on(kind: str, *terms: Term, **keys: Any) -> list[Rule]:
    """Our rule of that name, or none if a term is more than a column."""
    columns = names(*terms)
    return [] if columns is None else [{"rule": kind, "columns": columns, **keys}]


def by(groups: Sequence[Term], rules: Sequence[Rule]) -> list[Rule]:
    columns = names(*groups)
    return [] if columns is None else [{**rule, "group_by": columns or None} for rule in rules]


def query(sql: str, rules: Sequence[Rule] = (), on_empty: bool = False) -> Check:
    """Each row of the query is a failure. `rules` say the same while none is allowed."""
    rule = {"rule": "query", "sql": sql, "on_empty": "run" if on_empty else None}
    return Check(rules or [rule], lambda most: [{**rule, "max_failed": most}], needs_rows=bool(rules) and on_empty)


def counted(rule: Rule) -> Check:
    """Our rule counts just what dbt counts."""
    return Check([rule], lambda most: [{**rule, "max_failed": most}])


def each_row(condition: str, rules: Sequence[Rule] = ()) -> Check:
    """Each row in which the condition is false is a failure. `rules` together fail the same rows."""
    if len(rules) == 1:
        return counted(rules[0])
    tree = parsed(condition, None)
    if tree.find(exp.Select, exp.Window):
        return query(f"SELECT * FROM data WHERE NOT ({condition})")
    if not all(isinstance(node, NULL_ONLY_FROM_COLUMNS) or _is_harmless(node) for node in tree.walk()):
        condition = f"coalesce({condition}, TRUE)"
    expression = counted({"rule": "expression", "sql": condition})
    return Check(rules or expression.rules, expression.allowing)


def _is_harmless(node: exp.Expr) -> bool:
    return type(node) is exp.Cast or (isinstance(node, exp.Null) and isinstance(node.parent, exp.Is))


def each_value(column: Term, condition: str, rules: Sequence[Rule]) -> Check:
    """Each distinct value of which the condition is false is a failure."""
    sql = f"SELECT DISTINCT {column.sql} FROM data WHERE NOT ({condition})"
    return query(sql, each_row(condition, rules).rules)


def each_duplicate(key: Sequence[Term], judged: str | None, rules: Sequence[Rule]) -> Check:
    """Each key that several rows have is one failure."""
    where = f" WHERE {judged}" if judged else ""
    return query(f"SELECT {listing(key)} FROM data{where} GROUP BY {listing(key)} HAVING count(*) > 1", rules)


def each_group(groups: Sequence[Term], failing: str, rules: Sequence[Rule] = (), fails_empty: bool = False) -> Check:
    """Each group that meets the condition is a failure. `fails_empty` says that an empty table may be one."""
    if groups:
        return query(
            f"SELECT {listing(groups)} FROM data GROUP BY {listing(groups)} HAVING {failing}", by(groups, rules)
        )
    sql = f"SELECT count(*) AS row_count FROM data HAVING {failing}"
    whole = query(sql, rules, on_empty=fails_empty)
    return Check(whole.rules, needs_rows=whole.needs_rows, most_failures=1)


def bounds(arguments: Arguments, strict: bool) -> Bounds:
    keys = ("gt", "lt") if strict else ("min", "max")
    given = zip(keys, (arguments.bound("min_value"), arguments.bound("max_value")), strict=True)
    found = {key: bound for key, bound in given if bound is not None}
    if not found:
        raise NotImportedError("it has neither `min_value` nor `max_value`")
    return found


def between(arguments: Arguments) -> Bounds:
    return bounds(arguments, arguments.flag("strictly"))


def value_as(key: str) -> Limits:
    def limits(arguments: Arguments) -> Bounds:
        arguments.ignore("quote_values")  # where a macro takes it, it never uses it
        return {key: arguments.number("value")}

    return limits


def are_numbers(limits: Bounds) -> bool:
    return not any(isinstance(bound, str) for bound in limits.values())


def in_range(column: Term, limits: Bounds) -> Check:
    return each_row(within(column.sql, limits), on("in_range", column, **limits) if are_numbers(limits) else [])
