"""Pieces of a SELECT as expressions, so that each dialect spells the values in them."""

from collections.abc import Sequence

from dq_ops.sql.expr import Expr
from dq_ops.sql.types import NULL, Type


def sql(*parts: Expr | str, type: Type = NULL) -> Expr:
    """Our own SQL text around expressions."""
    text = " ".join("{}" if isinstance(part, Expr) else part for part in parts)
    return Expr("sql", type, *(part for part in parts if isinstance(part, Expr)), detail=text)


def listed(items: Sequence[Expr]) -> Expr:
    after_commas = [part for item in items for part in (",", item)]
    return sql(*after_commas[1:])


def projection(values: Sequence[Expr]) -> Expr:
    """They are named v0, v1 and so on."""
    return listed([sql(value, f"AS v{position}") for position, value in enumerate(values)])
