"""Quicker ways to the same answers. They are taken after rules have asked, so stored states never see them."""

from collections.abc import Sequence
from dataclasses import replace

from dq_ops.sql.aggregates import count_if
from dq_ops.sql.expr import Expr
from dq_ops.sql.operators import COMPARISONS
from dq_ops.sql.primitives import Op
from dq_ops.sql.relations import Filtered, Grouped, Relation, base, filtered
from dq_ops.sql.types import BOOLEAN

IN_ORDER: tuple[Op, ...] = ("read_timestamp", "read_date")
NEVER_LOST: tuple[Op, ...] = ("same", "read_integer", "read_text", *IN_ORDER)


def unconverted(expr: Expr) -> Expr:
    """The same test on the values as they are stored, where converting them changes nothing."""
    if expr.op == "is_null":
        return Expr("is_null", BOOLEAN, _inside(expr.args[0], NEVER_LOST))
    if expr.op in COMPARISONS:
        left, right = (_inside(side, ("same",)) for side in expr.args)
        if left.op in IN_ORDER and (left.op, left.type) == (right.op, right.type) and not left.type.scale:
            return Expr(expr.op, BOOLEAN, left.args[0], right.args[0])
    return expr


def _inside(expr: Expr, ops: Sequence[Op]) -> Expr:
    return _inside(expr.args[0], ops) if expr.op in ops else expr


def repeated_keys(relation: Relation) -> Grouped | None:
    """The grouping of a table's rows, if the relation wants only those keys that occur more than once."""
    match relation:
        case Filtered(Grouped(rows, keys) as groups, having) if keys and not isinstance(base(rows), Grouped):
            wanted = having.args if having.op == "and" else [having]
            return groups if any(part is (groups.output(count_if()) > 1) for part in wanted) else None
    return None


def narrowed(groups: Grouped, suspect: Expr | None) -> Grouped:
    """Only the rows that are suspected of having a repeated key need to be grouped."""
    if suspect is None:
        return replace(groups, mostly_unique=True)
    return replace(groups, parent=filtered(groups.parent, suspect))
