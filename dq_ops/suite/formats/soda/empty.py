"""What SQL gives on an empty table, where our rules are skipped and Soda's checks still run."""

from sqlglot import exp
from sqlglot.optimizer.simplify import simplify

from dq_ops.sql.table import DATA
from dq_ops.suite.formats.soda.thresholds import Threshold

COUNTS = (exp.Count, exp.CountIf)
ARITHMETIC = (exp.Add, exp.Sub, exp.Mul, exp.Div, exp.Paren, exp.Cast, exp.Round, exp.Abs, exp.Neg, exp.Nullif)


def number_of(aggregate: exp.Expr) -> float | None:
    """What it gives over no rows, if that is a number and can be worked out."""
    value = _value_of(aggregate)
    return float(value.to_py()) if value.is_number else None


def aggregate_passes(aggregate: exp.Expr, threshold: Threshold) -> bool:
    """Over no rows. Soda does not judge a NULL. What cannot be worked out is taken to fail."""
    number = number_of(aggregate)
    return _is_null(_value_of(aggregate)) if number is None else threshold.passes(number)


def _value_of(aggregate: exp.Expr) -> exp.Expr:
    if aggregate.find(exp.Select):
        return aggregate
    value: exp.Expr = simplify(exp.paren(aggregate.unalias()).transform(_over_no_rows))
    return value


def _over_no_rows(node: exp.Expr) -> exp.Expr:
    function = node.this if isinstance(node, exp.Filter) else node
    if isinstance(function, COUNTS):
        return exp.Literal.number(0)
    return exp.Null() if isinstance(function, exp.AggFunc) else node


def _is_null(node: exp.Expr) -> bool:
    if isinstance(node, exp.Nullif):
        return node.this == node.expression or _is_null(node.this)
    if isinstance(node, ARITHMETIC):
        return any(_is_null(operand) for operand in node.iter_expressions())
    return isinstance(node, exp.Null)


def is_total(select: exp.Select) -> bool:
    """Whether it aggregates all its rows into one."""
    if select.args.get("group"):
        return False
    own = [each for each in select.find_all(exp.AggFunc) if each.parent_select is select]
    return any(not isinstance(each.find_ancestor(exp.Window, exp.Select), exp.Window) for each in own)


def has_no_rows(query: exp.Expr) -> bool:
    """Whether that is sure when `data` has none."""
    if isinstance(query, exp.Subquery):
        return has_no_rows(query.this)
    if isinstance(query, exp.Union):
        return has_no_rows(query.left) and has_no_rows(query.right)
    if isinstance(query, exp.SetOperation):
        return has_no_rows(query.left)
    if isinstance(query, exp.Table):
        for cte in query.root().find_all(exp.CTE):
            if cte.alias.casefold() == query.name.casefold() and not any(query is node for node in cte.walk()):
                return has_no_rows(cte.this)
        return query.name == DATA
    return isinstance(query, exp.Select) and not is_total(query) and reads_no_rows(query)


def reads_no_rows(select: exp.Select) -> bool:
    source = select.args.get("from_")
    empty = source is not None and has_no_rows(source.this)
    for join in select.args.get("joins") or ():
        if join.side in ("RIGHT", "FULL"):
            empty = has_no_rows(join.this) and (empty or join.side == "RIGHT")
        elif not join.side and join.kind != "ANTI":
            empty = empty or has_no_rows(join.this)
    return empty
