"""What a need asks of a table's rows, and so how it can be answered."""

from collections.abc import Iterable
from functools import lru_cache

from dq_ops.backends.local.answers import aggregates_in
from dq_ops.backends.local.kernels.aggregates import has_parts
from dq_ops.backends.local.kernels.batch import SLOW_ON_TEXT
from dq_ops.sql.expr import Expr
from dq_ops.sql.facts import Need, Rows, Total
from dq_ops.sql.primitives import AGGREGATES, Op
from dq_ops.sql.relations import Input, asked_of_inputs

ONLY_IN_SQL: tuple[Op, ...] = ("window", "element", "rows", "draw")
NOT_OF_ONE_ROW: frozenset[Op] = frozenset([*ONLY_IN_SQL, "lookup", "output", "slot"])


def exprs_of(need: Need) -> list[Expr]:
    if isinstance(need, Total):
        return [need.value]
    return [need.condition, *need.values, *([] if need.rank is None else [need.rank])]


def asked_of(rows: Input, need: Need) -> list[Expr]:
    """What the need works out from these rows, at any depth."""
    return [expr for input, exprs in asked_of_inputs(need.relation, exprs_of(need)) if input == rows for expr in exprs]


@lru_cache(maxsize=4096)
def ops_in(expr: Expr) -> frozenset[Op]:
    return frozenset([expr.op]).union(*map(ops_in, expr.args))


def readings_of_text(exprs: Iterable[Expr]) -> list[Expr]:
    """The largest parts that take slow work on one row's text. Kernels do it once for each different value."""
    found = []
    seen = set()
    stack = list(exprs)
    while stack:
        expr = stack.pop()
        if expr in seen or expr.op == "element" or not ops_in(expr) & SLOW_ON_TEXT:
            continue
        seen.add(expr)
        is_plain = expr.per_row and not expr.type.nested and not ops_in(expr) & NOT_OF_ONE_ROW
        if is_plain and (expr.op == "shared" or expr.type.kind == "boolean"):
            found.append(expr)
        else:
            stack += expr.args
    return found


def row_values(need: Need) -> list[Expr]:
    """What has to be worked out for every row."""
    if isinstance(need, Rows):
        return [need.condition]
    return [arg for aggregate in aggregates_in(need.value) for arg in aggregate.args]


def kernels_may_answer(need: Need, parts: Iterable[Expr]) -> bool:
    if isinstance(need, Rows) and need.rank is not None:
        return False
    return not any(part.op in ONLY_IN_SQL or (part.op in AGGREGATES and not has_parts(part)) for part in parts)
