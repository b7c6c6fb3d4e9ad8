"""What an aggregate gives on an empty table, where our rules are skipped and Soda's checks still run."""

from sqlglot import exp
from sqlglot.optimizer.simplify import simplify

from dq_ops.suite.formats.soda.thresholds import Threshold

COUNTS = (exp.Count, exp.CountIf)
ARITHMETIC = (exp.Add, exp.Sub, exp.Mul, exp.Div, exp.Paren, exp.Cast, exp.Round, exp.Abs, exp.Neg, exp.Nullif)


def aggregate_passes(aggregate: exp.Expr, threshold: Threshold) -> bool:
    """Over no rows. Soda does not judge a NULL. What cannot be worked out is taken to fail."""
    value = _value_of(aggregate)
    return threshold.passes(float(value.to_py())) if value.is_number else _is_null(value)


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
