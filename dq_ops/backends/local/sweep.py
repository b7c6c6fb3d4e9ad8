"""Answers a round's needs in one reading of a table. What it cannot answer is left to DuckDB."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from dq_ops.backends.local.collectors import Aggregate, Collector, Frequencies, Keeper, Samples
from dq_ops.backends.local.duplicates import Duplicates
from dq_ops.backends.local.held import HeldTable, columns_in
from dq_ops.backends.local.kernels.aggregates import COUNTS, has_parts
from dq_ops.backends.local.kernels.arrays import GIVING_UP
from dq_ops.backends.local.kernels.batch import Batch
from dq_ops.sql.expr import Expr, parts_of
from dq_ops.sql.facts import Need, Rows, Total
from dq_ops.sql.primitives import AGGREGATES, Op
from dq_ops.sql.relations import Grouped, Input, conditions_on, exprs_in
from dq_ops.sql.types import decode

ONLY_IN_SQL: tuple[Op, ...] = ("window", "element", "rows", "draw")


def exprs_of(need: Need) -> list[Expr]:
    return [need.value] if isinstance(need, Total) else [need.condition, *need.values]


def _parts(batch: Batch, collectors: Sequence[Collector]) -> list[tuple[Collector, Any]]:
    parts = []
    for collector in collectors:
        if collector.gave_up or collector.is_full:
            continue
        try:
            parts.append((collector, collector.part(batch)))
        except GIVING_UP:
            collector.gave_up = True
    return parts


def _add(parts: Iterable[tuple[Collector, Any]]) -> None:
    for collector, part in parts:
        if part is not None and not collector.gave_up:
            try:
                collector.add(part)
            except GIVING_UP:
                collector.gave_up = True


def collect(table: HeldTable, collectors: Sequence[Collector], also_reading: Iterable[int] = ()) -> None:
    """One sweep. It ends early if every collector has had enough, so a table's first needs one that never has."""
    kept = table.kept_values()
    columns = columns_in([expr for collector in collectors for expr in collector.exprs], kept)
    if columns:
        columns.update(also_reading)
    active = list(collectors)
    for parts in table.sweep(lambda batch: _parts(batch, active), columns):
        _add(parts)
        for collector in active:
            if collector.gave_up:
                table.will_read_again(columns_in(collector.exprs))
        active = [collector for collector in active if not (collector.gave_up or collector.is_full)]
        if not active:
            return


class Answers:
    """The collectors for some needs over the same rows, and what they come to."""

    def __init__(self) -> None:
        self._aggregates: dict[tuple[Expr, Expr], Aggregate] = {}
        self._totals: dict[Total, list[Aggregate]] = {}
        self._samples: list[Samples] = []

    def ask(self, need: Need, where: Expr) -> None:
        if isinstance(need, Rows):
            self._samples.append(Samples(where, need))
            return
        self._totals[need] = []
        for part in _aggregates_in(need.value):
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


def _aggregates_in(total: Expr) -> list[Expr]:
    found: dict[Expr, None] = {}
    seen, stack = set(), [total]
    while stack:
        expr = stack.pop()
        if expr.op in AGGREGATES:
            found[expr] = None
        elif expr not in seen:
            seen.add(expr)
            stack += expr.args
    return list(found)


def _row_values(need: Need) -> list[Expr]:
    """What has to be worked out for every row."""
    if isinstance(need, Rows):
        return [need.condition]
    return [arg for aggregate in _aggregates_in(need.value) for arg in aggregate.args]


def _is_in_reach(need: Need, parts: Iterable[Expr]) -> bool:
    if isinstance(need, Rows) and need.rank is not None:
        return False
    return not any(part.op in ONLY_IN_SQL or (part.op in AGGREGATES and not has_parts(part)) for part in parts)


class Sweep:
    def __init__(self, name: str, table: HeldTable) -> None:
        self._rows = Input(name)
        self._table = table
        self._kept = table.kept_values()
        self._at_once = Answers()
        self._after_duplicates = Answers()
        self._duplicates: dict[Expr, Duplicates | None] = {}
        self._of_groups: defaultdict[Grouped, list[tuple[Need, Expr]]] = defaultdict(list)
        self._keepers: dict[Expr, Keeper] = {}
        self._waiting: dict[Expr, bool] = {}
        self._read_later: list[Expr] = []
        self._shown: list[Expr] = []

    def ask(self, need: Need) -> None:
        rows, where = conditions_on(need.relation)
        exprs = [where, *exprs_of(need)]
        parts = parts_of(exprs, self._kept)
        lookups = [part for part in parts if part.op == "lookup" and part not in self._kept]
        if isinstance(need, Rows):
            self._shown += need.values

        if rows == self._rows and _is_in_reach(need, parts) and not lookups:
            self._at_once.ask(need, where)
            self._keep_failures(need, where)
            return
        # Each of the others takes a second look at its columns, if only because a kernel may give up.
        self._read_later += [*exprs, *exprs_in(rows)]
        if not _is_in_reach(need, parts):
            return
        if rows == self._rows and all(map(self._find_duplicates, lookups)):
            self._after_duplicates.ask(need, where)
            self._keep_conditions([where, *_row_values(need)], where)
        elif isinstance(rows, Grouped) and rows.keys and not lookups:
            self._of_groups[rows].append((need, where))

    def _find_duplicates(self, lookup: Expr) -> Duplicates | None:
        if lookup not in self._duplicates:
            self._duplicates[lookup] = Duplicates.of(lookup, self._rows)
        return self._duplicates[lookup]

    def _keep_failures(self, need: Need, where: Expr) -> None:
        """Which rows fail a rule is asked again for the count of bad rows, and to divide them."""
        if isinstance(need, Total) and need.value.op == "count_if" and need.value.args[0].op == "shared":
            self._keep(need.value.args[0], where)

    def _keep_conditions(self, exprs: Sequence[Expr], where: Expr) -> None:
        """The largest in them that wait for no lookup, so that the second sweep reads no column."""
        for expr in exprs:
            if self._waits(expr):
                self._keep_conditions(expr.args, where)
            elif expr.type.kind == "boolean" and not expr.is_literal:
                self._keep(expr, where)

    def _waits(self, expr: Expr) -> bool:
        if expr not in self._waiting:
            self._waiting[expr] = expr.op == "lookup" or any(map(self._waits, expr.args))
        return self._waiting[expr]

    def _keep(self, condition: Expr, where: Expr) -> None:
        if condition not in self._kept:
            self._keepers.setdefault(condition, Keeper(where, condition))

    def _frequencies(self, rows: Grouped) -> Frequencies | None:
        source, where = conditions_on(rows.parent)
        exprs = [expr for need, having in self._of_groups[rows] for expr in [having, *exprs_of(need)]]
        outputs = [part.detail for part in parts_of(exprs) if part.op == "output"]
        counts = [output for output in outputs if output.op in COUNTS]
        return Frequencies(where, rows.keys, counts) if source == self._rows else None

    def run(self) -> dict[Need, Any]:
        table = self._table
        table.will_read_again(columns_in(self._read_later, {*self._kept, *self._keepers}))
        duplicates = [each for each in self._duplicates.values() if each]
        frequencies = {rows: found for rows in self._of_groups if (found := self._frequencies(rows))}
        first = [*self._keepers.values(), *self._at_once.collectors, *duplicates, *frequencies.values()]
        if first:
            collect(table, first, columns_in(self._shown) if table.source.parses_whole_rows else ())
        found = self._at_once.found()

        for each in duplicates:
            if not each.gave_up:
                with suppress(*GIVING_UP):
                    each.resolve(table)
        if second := self._after_duplicates.collectors:
            collect(table, second)
            found |= self._after_duplicates.found()
        for rows, collector in frequencies.items():
            if not collector.gave_up:
                found |= self._about_groups(rows, collector)
        return found

    def _about_groups(self, rows: Grouped, frequencies: Frequencies) -> dict[Need, Any]:
        answers = Answers()
        for need, having in self._of_groups[rows]:
            answers.ask(need, having)
        if groups := frequencies.result():
            _add(_parts(groups, answers.collectors))
        return answers.found()
