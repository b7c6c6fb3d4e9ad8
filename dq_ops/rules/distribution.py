"""How far a column's distribution is from a reference."""

import json
import os
from collections.abc import Mapping
from dataclasses import replace
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, StrictInt, model_validator

from dq_ops.learning.snapshots import FEW_VALUES, SMALLEST_SHARE, SO_FAR, Snapshot, take
from dq_ops.model.errors import DataError, RuleError
from dq_ops.model.fields import Parsed, default
from dq_ops.model.past import Memory
from dq_ops.model.report import Status
from dq_ops.model.settings import Keyword
from dq_ops.model.values import Number, Value, show
from dq_ops.rules.base import Outcome, register
from dq_ops.rules.groups import Scope
from dq_ops.rules.metric import Metric, MetricRule
from dq_ops.sql.aggregates import count_if, greatest, total
from dq_ops.sql.column import Column
from dq_ops.sql.expr import FALSE, Expr, case, coalesce, lit
from dq_ops.sql.kinds import aligned
from dq_ops.sql.operators import cast, ln
from dq_ops.sql.relations import Exploded, Grouped, Relation, grouped, lookup, stacked, window
from dq_ops.sql.table import Table
from dq_ops.sql.types import DOUBLE, INTEGER, Type
from dq_ops.storage.stores import read_whole

ZERO, ONE = (cast(lit(n), DOUBLE) for n in (0, 1))

Branch = tuple[Relation, list[Expr]]


class _Bins:
    """A row for each bin of each group, with the data's count and the reference's weight."""

    def __init__(self, rows: Relation, keys: list[Expr], bin: Expr, ours: Expr, theirs: Expr, size: Expr) -> None:
        self.rows: Grouped = grouped(rows, [*keys, bin])
        *self.keys, self.bin = self.rows.key_outputs
        self.ours, self.theirs, self.size = (self.rows.output(coalesce(total(n), 0)) for n in (ours, theirs, size))
        self.all_ours, self.all_theirs = (self._of_group(n) for n in (self.ours, self.theirs))

    @classmethod
    def of(cls, data: Branch, reference: Branch) -> "_Bins":
        """Each branch has the group's keys, the bin and a weight."""
        ours, [*our_keys, our_weight] = data
        theirs, [*their_keys, their_weight] = reference
        both = stacked((ours, [*our_keys, our_weight, ZERO, ONE]), (theirs, [*their_keys, ZERO, their_weight, ZERO]))
        *keys, bin, our_count, their_count, size = both.slots
        return cls(both, keys, bin, our_count.only(bin.is_present()), their_count.only(bin.is_present()), size)

    def _of_group(self, count: Expr) -> Expr:
        return lookup(grouped(self.rows, self.keys), self.keys, total(count))

    def so_far(self, count: Expr) -> Expr:
        return window(Expr("float_sum", DOUBLE, count), self.keys, [(self.bin, False)], SO_FAR)

    def distance(self, method: str) -> Expr:
        if method == "ks":
            return greatest(abs(self.so_far(self.ours) / self.all_ours - self.so_far(self.theirs) / self.all_theirs))
        p = (self.ours / self.all_ours).shared()
        q = (self.theirs / self.all_theirs).shared()
        some_p = case((p.eq(0), SMALLEST_SHARE), otherwise=p).shared()
        some_q = case((q.eq(0), SMALLEST_SHARE), otherwise=q).shared()
        if method == "psi":
            return total((some_p - some_q) * ln(some_p / some_q))
        if method == "kl":
            return total(p * ln(some_p / some_q))
        return total((self.all_ours * (p - some_q) * (p - some_q) / some_q).only((p > 0) | (q > 0)))

    def coarser(self, bins: int) -> "_Bins":
        """Bins that each hold an equal share of the reference, unless it has only a few values."""
        distinct = lookup(grouped(self.rows, self.keys), self.keys, count_if(self.theirs > 0))
        below = self.so_far(self.theirs) - self.theirs
        share = Expr("float_floor", DOUBLE, below * bins / self.all_theirs)
        bin = case(
            (distinct <= FEW_VALUES, below * 2 + case((self.theirs > 0, 1), otherwise=0)),
            (share < bins, share),
            otherwise=bins - 1,
        )
        return _Bins(self.rows, self.keys, bin, self.ours, self.theirs, self.size)


def _saved(given: Any) -> Any:
    if not isinstance(given, str | os.PathLike):
        return given
    try:
        return json.loads(read_whole(given))
    except DataError as error:
        raise ValueError(str(error)) from None


@register("distribution")
class Distribution(MetricRule):
    """How far the column's distribution is from `expected`, a `ref`, a `snapshot`, or else its history.

    `psi` is the population stability index and `kl` the divergence of the data from the reference, in nats; `ks` is the
    largest gap between the two cumulative shares; `chi_square` is Pearson's statistic. Except under `ks`, a share of 0
    counts as 0.0001, and numbers with over 20 distinct values in the ref fall into `bins` equal shares of the ref.

    Example: {rule: distribution, column: status, expected: {open: 0.3, shipped: 0.7}, method: psi, max: 0.2}
    """

    default_dimension = "consistency"
    naming = ("method", "ref")

    method: Annotated[Literal["psi", "kl", "ks", "chi_square"], Keyword] = "psi"
    shares: Parsed[dict[Value, Annotated[Number, Field(ge=0)]] | None, Mapping[Any, Number] | None] = Field(
        default=default(None), alias="expected"
    )
    """The share or the count of each value."""
    ref: str | None = None
    """The name of the other table, as the run's `refs` give it."""
    ref_column: str | None = None
    """The column in the ref; by default the same name."""
    ref_where: str | None = None
    """SQL that selects the ref's rows."""
    bins: Annotated[StrictInt, Field(ge=2)] = 10
    """Into how many bins numbers fall."""

    snapshot: Parsed[
        Annotated[Snapshot, BeforeValidator(_saved, json_schema_input_type=str | dict[str, Any])] | None,
        Snapshot | str | dict[str, Any] | None,
    ] = default(None)
    """What `dq.snapshot` gave, or the path of its JSON."""
    window: Annotated[StrictInt, Field(ge=1, le=1000)] = 7
    """How many earlier runs make up the reference."""
    min_history: Annotated[StrictInt, Field(ge=1)] = 1
    """With fewer earlier runs, the rule is skipped."""

    @model_validator(mode="after")
    def _one_reference(self) -> Self:
        if sum(reference is not None for reference in (self.shares, self.ref, self.snapshot)) > 1:
            raise ValueError("give only one of `expected`, `ref` and `snapshot`")
        if self.group_by and self.shares is None and self.ref is None:
            raise ValueError("`group_by` needs `expected` or a `ref`")
        if self.min_history > self.window:
            raise ValueError("`min_history` is more than `window`, so the rule would never judge")
        if self.shares is not None and not any(self.shares.values()):
            raise ValueError("`expected` needs a share above 0")
        return self

    def _against_expected(self, table: Table, column: Column, shares: dict[Any, Any]) -> tuple[_Bins, Expr]:
        weights = [cast(lit(share), DOUBLE) for share in shares.values()]
        groups = grouped(table.selected_rows, table.group_keys)
        index = Expr("element", INTEGER, Expr("array", Type("array", item=INTEGER), *range(len(shares))))

        def pick(values: list[Expr]) -> Expr:
            return case(*((index.eq(n), value) for n, value in enumerate(values)))

        if self.method == "ks":
            ours, *points = aligned([column, *(Column(table, lit(value)) for value in shares)], ordering=True)
            theirs = pick(points)
            unreadable = column.unreadable(ours)
        else:
            listed = ((column.is_in([value]), n) for n, value in enumerate(shares))
            ours = case((column.missing, None), *listed, otherwise=-1)
            theirs = index
            unreadable = FALSE
        weight = pick(weights).only(groups.output(count_if()) > 0)
        reference = Exploded(groups, index), [*groups.key_outputs, theirs, weight]
        return _Bins.of((table.selected_rows, [*table.group_keys, ours, ONE]), reference), unreadable

    def _against_ref(self, table: Table, column: Column, ref: Table) -> tuple[_Bins, Expr]:
        other = ref.column(self.ref_column or column.name)
        if column.undeclared_text and other.undeclared_text and self.method != "ks":
            ours, theirs = (side.as_kind(other.ordered.type.kind) for side in (column, other))
        else:
            ours, theirs = aligned([column, other], ordering=True)
        unreadable = other.unreadable(theirs)
        if unreadable is not FALSE and ref.guess({ref.count(unreadable): 0})[0]:
            raise RuleError(f"{other.name} in {ref.name} has unreadable values")
        keys = [aligned(pair) for pair in zip(table.groups, ref.groups, strict=True)]
        data = table.selected_rows, [*(key for key, _ in keys), ours, ONE]
        bins = _Bins.of(data, (ref.selected_rows, [*(key for _, key in keys), theirs, ONE]))
        if (ours.type.numeric or ours.type.dated) and self.method != "ks":
            bins = bins.coarser(self.bins)
        return bins, column.unreadable(ours)

    def metric(self, table: Table, column: Column) -> Metric:
        if self.shares is None and self.ref is None:
            raise RuleError("as a metric, a distribution needs `expected` or a `ref`")
        if self.ref is None:
            bins, unreadable = self._against_expected(table, column, self.shares or {})
        else:
            bins, unreadable = self._against_ref(table, column, table.ref(self.ref, self.ref_where, self.group_by))
        scope = Scope(bins.rows, bins.keys, total(bins.size))
        return Metric(bins.distance(self.method), unreadable=unreadable, scope=scope)

    def evaluate(self, table: Table) -> Outcome:
        if self.shares is not None or self.ref is not None:
            return super().evaluate(table)
        key = Distribution(columns=self.columns, missing_values=self.missing_values).memory_key(table)
        (column,) = self.read(table)
        if column.sensitive:
            key += ":masked"
        past = [] if self.snapshot else table.past.recall(key, self.window)
        ours, unreadable = take(column)
        if unreadable:
            return Outcome("fail", f"{unreadable:,} values are unreadable")
        if ours is None:
            return Outcome("fail", "there are no values")
        return replace(self._judge(table, ours, past), remember={key: ours.model_dump()})

    def _judge(self, table: Table, ours: Snapshot, past: list[Memory]) -> Outcome:
        if self.snapshot:
            earlier = [self.snapshot]
        elif len(past) < self.min_history:
            return Outcome("skip", f"{len(past)} of {self.min_history} earlier runs so far")
        else:
            earlier = [Snapshot.model_validate(memory.value) for memory in past]
        # What came before a waived run is what it was accepted in spite of, so it is judged against both.
        last_waived = max((n for n, memory in enumerate(past) if memory.waived), default=0)
        distances = []
        for era in (earlier[:last_waived], earlier[last_waived:]):
            alike = [each for each in era if each.kind == ours.kind]
            if alike:
                distances.append(ours.distance(Snapshot.pooled(alike), self.method, self.bins))
        if not distances:
            return Outcome("fail", f"it now holds {ours.kind}, not {earlier[-1].kind}")
        value = min(distances)
        status: Status = "pass" if self.accepts(value, DOUBLE, table.zone) else "fail"
        return Outcome(status, self.describe(value), value)

    def describe(self, value: Any) -> str:
        return f"{self.method} is {show(value)}"
