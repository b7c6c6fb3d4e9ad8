"""What a partition contributes to a whole-table answer."""

from collections.abc import Iterator
from dataclasses import dataclass

from dq_ops.rules.freshness import CLOCK_SKEW
from dq_ops.sql.expr import Expr, lit
from dq_ops.sql.primitives import Op
from dq_ops.sql.relations import Exploded, Filtered, Grouped, Input, Relation
from dq_ops.sql.table import Context, Table
from dq_ops.sql.times import wall_clock
from dq_ops.sql.types import BOOLEAN

ACROSS_ROWS: tuple[Op, ...] = ("lookup", "window", "rows")
SAME_VALUE: tuple[Op, ...] = ("read_boolean", "case", "coalesce", "shared", "min", "max", "all", "any")


@dataclass(frozen=True)
class Part:
    """An aggregate for each key of one partition. Those of several partitions merge."""

    rows: Grouped
    value: Expr


def steps(relation: Relation) -> Iterator[Expr]:
    """The filters and array elements between a relation and its base."""
    while isinstance(relation, Filtered | Exploded):
        yield relation.condition if isinstance(relation, Filtered) else relation.element
        relation = relation.parent


def operands(expr: Expr) -> tuple[Expr, ...]:
    """Of one that is `standing_for` another, that other."""
    return (expr.detail,) if expr.op == "same" and expr.detail is not None else expr.args


class Inspector:
    """Answers questions about expressions over the rows of one source."""

    def __init__(self, context: Context, source: Input) -> None:
        self.table = Table(context, source.name)
        now, horizon = lit(context.now), lit(max(context.now, context.clock) + CLOCK_SKEW)
        self._moving = {now, wall_clock(now, self.table.zone), horizon}
        self._local: dict[Expr, bool] = {}
        self._revealing: dict[Expr, bool] = {}

    def is_local(self, expr: Expr) -> bool:
        """Whether a row settles this for good: it depends on no other row, no ref and not on the time of the run."""
        if expr not in self._local:
            own = expr.op not in ACROSS_ROWS and expr not in self._moving
            self._local[expr] = own and all(map(self.is_local, operands(expr)))
        return self._local[expr]

    def reveals(self, expr: Expr) -> bool:
        """Whether this gives away a sensitive value, rather than its length or a verdict on it."""
        if expr not in self._revealing:
            if (path := self.path(expr)) is not None:
                self._revealing[expr] = self.table.column(path).sensitive
            else:
                is_verdict = expr.type == BOOLEAN and expr.op not in SAME_VALUE
                harmless = is_verdict or expr.op in ("length", "size", "count_if", "hll")
                self._revealing[expr] = not harmless and any(map(self.reveals, expr.args))
        return self._revealing[expr]

    def path(self, expr: Expr) -> str | None:
        if expr.op == "column":
            return str(self.table.schema.names[expr.detail])
        if expr.op in ("field", "element") and (parent := self.path(expr.args[0])) is not None:
            return f"{parent}.{expr.detail}" if expr.op == "field" else f"{parent}[*]"
        return None
