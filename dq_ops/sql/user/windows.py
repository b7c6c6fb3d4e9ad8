"""The OVER clauses of a user's query."""

from sqlglot import exp

from dq_ops.sql.expr import Expr, lit
from dq_ops.sql.primitives import AGGREGATES
from dq_ops.sql.user.fragments import listed, sql
from dq_ops.sql.user.syntax import expect_only, path_of, unsupported


def frame_clause(spec: exp.Expr | None) -> str:
    """Only one that means the same on every engine."""
    if spec is None:
        return ""
    expect_only(spec, "kind", "start", "start_side", "end", "end_side")
    ends = [f"{spec.text(end)} {spec.text(f'{end}_side')}".strip().upper() or "CURRENT ROW" for end in ("start", "end")]
    counted = all(end.split()[0] in ("UNBOUNDED", "CURRENT") or end.split()[0].isdecimal() for end in ends)
    kind = spec.text("kind").upper()
    has_distance = any(end[0].isdecimal() for end in ends)
    is_portable = kind == "ROWS" or (kind == "RANGE" and not has_distance)
    if not is_portable or not counted or any(path_of(part) for part in spec.iter_expressions()):
        raise unsupported(spec)
    return f"{kind} BETWEEN {ends[0]} AND {ends[1]}"


def windowed(value: Expr, over: Expr) -> Expr:
    """The value with the OVER clause after each aggregate in it."""
    # A dialect may spell these two as more than one call.
    if value.op == "corr":
        x, y = (sql("NULLIF(stddev_pop(", each, ")", over, ", 0)") for each in value.args)
        return sql("( covar_pop(", listed(value.args), ")", over, "/", x, "/", y, ")", type=value.type)
    if value.op == "count_if":
        return sql("count(", lit(1).only(value.args[0]), ")", over, type=value.type)
    if value.op in AGGREGATES:
        return sql(value, over, type=value.type)
    return Expr(value.op, value.type, *(windowed(arg, over) for arg in value.args), detail=value.detail)
