"""What `dq.measure` can give besides a number."""

from typing import Annotated, Any

from pydantic import Field, StrictInt

from dq_ops.learning.snapshots import take
from dq_ops.model.errors import RuleError
from dq_ops.model.values import plain
from dq_ops.rules.base import Rule
from dq_ops.rules.frequencies import Frequencies
from dq_ops.sql.aggregates import count_if, greatest, least
from dq_ops.sql.expr import Expr, case
from dq_ops.sql.operators import is_finite
from dq_ops.sql.relations import filtered, grouped
from dq_ops.sql.table import Table
from dq_ops.sql.types import DOUBLE


class Summary(Rule):
    def summary(self, table: Table) -> dict[Any, Any]:
        raise NotImplementedError


class SnapshotOf(Summary):
    def summary(self, table: Table) -> dict[str, Any]:
        taken, unreadable = take(self.read(table)[0])
        if taken is None or unreadable:
            raise RuleError("it has no values, or some that are unreadable")
        return taken.model_dump(mode="json")


class Histogram(Summary):
    """For `dq.measure`: the count of each of the most frequent values, or with `bins`, of equal ranges of numbers."""

    rule = "histogram"

    bins: Annotated[StrictInt, Field(ge=1, le=10_000)] | None = None
    limit: Annotated[StrictInt, Field(ge=1, le=100_000)] = 1000
    """How many values to count, without `bins`. Missing is one of them, as None."""

    def summary(self, table: Table) -> dict[Any, int]:
        (column,) = self.read(table)
        if column.sensitive:
            raise RuleError(f"{column.name} is sensitive, so it has no histogram")
        if self.bins is None:
            values = Frequencies(table, [column])
            found = table.facts.rows(
                values.rows, values.count > 0, [values.columns[0].value, values.count], self.limit, values.count
            )
            return {plain(value): count for value, count in found}
        x = column.real.only(table.selected)
        low, high, odd = table.totals(least(x), greatest(x), table.count(~column.missing & ~is_finite(x).is_true()))
        if odd:
            raise RuleError(f"{odd:,} values are unreadable or infinite")
        if low is None:
            return {}
        bins = self.bins if high > low else 1
        edges = [low + (high - low) * step / bins for step in range(bins)] + [high]
        near = Expr("float_floor", DOUBLE, (x - low) * bins / ((high - low) or 1))
        rows = grouped(filtered(table.rows, x.is_present()), [case((near >= bins, bins - 1), otherwise=near)])
        count = rows.output(count_if())
        counted = dict(table.facts.rows(rows, count > 0, [*rows.key_outputs, count], bins, count))
        return {(edges[step], edges[step + 1]): counted.get(step, 0) for step in range(bins)}
