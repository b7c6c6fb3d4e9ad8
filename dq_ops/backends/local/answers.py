"""The collectors for some needs, and what they come to."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

from dq_ops.backends.local.collectors import Aggregate, Collector, Samples
from dq_ops.backends.local.kernels.arrays import GIVING_UP
from dq_ops.backends.local.kernels.batch import Batch
from dq_ops.sql.expr import Expr
from dq_ops.sql.facts import Need, Rows, Total
from dq_ops.sql.primitives import AGGREGATES
from dq_ops.sql.types import decode


def aggregates_in(total: Expr) -> list[Expr]:
    found = []
    seen = set()
    stack = [total]
    while stack:
        expr = stack.pop()
        if expr in seen:
            continue
        seen.add(expr)
        if expr.op in AGGREGATES:
            found.append(expr)
        else:
            stack += expr.args
    return found


class Answers:
    def __init__(self) -> None:
        self._aggregates: dict[tuple[Expr, Expr], Aggregate] = {}
        self._totals: dict[Total, list[Aggregate]] = {}
        self._samples: list[Samples] = []

    def ask(self, need: Need, where: Expr) -> None:
        if isinstance(need, Rows):
            self._samples.append(Samples(where, need))
            return
        self._totals[need] = []
        for part in aggregates_in(need.value):
            if (where, part) not in self._aggregates:
                self._aggregates[where, part] = Aggregate(where, part)
            self._totals[need].append(self._aggregates[where, part])

    @property
    def collectors(self) -> list[Collector]:
        return [*self._aggregates.values(), *self._samples]

    def found(self) -> dict[Need, Any]:
        found: dict[Need, Any] = {}
        for need, aggregates in self._totals.items():
            if not any(each.gave_up for each in aggregates):
                with suppress(*GIVING_UP):
                    row = Batch(1, {each.aggregate: each.result() for each in aggregates})
                    found[need] = decode(row.value(need.value).values[0].as_py(), need.value.type)
        for samples in self._samples:
            if not samples.gave_up:
                found[samples.need] = samples.rows
                # A rule that has learnt how few there are asks for just so many.
                found[replace(samples.need, limit=len(samples.rows))] = samples.rows
        return found
