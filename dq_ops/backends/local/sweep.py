"""Answers a round's needs in one reading of a table. What it cannot answer, it prepares for DuckDB."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

from dq_ops.backends.local.answers import Answers
from dq_ops.backends.local.collectors import Collector, Frequencies, Keeper
from dq_ops.backends.local.duplicates import Duplicates
from dq_ops.backends.local.held import HeldTable, columns_in
from dq_ops.backends.local.kernels.aggregates import COUNTS
from dq_ops.backends.local.kernels.arrays import GIVING_UP
from dq_ops.backends.local.kernels.batch import Batch
from dq_ops.backends.local.needs import (
    NOT_OF_ONE_ROW,
    asked_of,
    exprs_of,
    kernels_may_answer,
    ops_in,
    readings_of_text,
    row_values,
)
from dq_ops.progress import announce
from dq_ops.sql.expr import TRUE, Expr, parts_of
from dq_ops.sql.facts import Need, Rows, Total
from dq_ops.sql.relations import Grouped, Input, conditions_on


def _parts(collectors: Sequence[Collector], batch: Batch) -> list[tuple[Collector, Any]]:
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
    """One sweep. It ends early once every collector has had enough, or has given up."""
    announce("going through the rows")
    kept = table.kept_values()
    columns = columns_in([expr for collector in collectors for expr in collector.exprs], kept)
    if columns:
        columns.update(also_reading)
    for parts in table.sweep(partial(_parts, collectors), columns):
        _add(parts)
        table.will_read_again(columns_in([expr for each in collectors if each.gave_up for expr in each.exprs]))
        if all(collector.gave_up or collector.is_full for collector in collectors):
            return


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
        self._read_later: list[Expr] = []
        self._shown: list[Expr] = []

    def ask(self, need: Need) -> None:
        rows, where = conditions_on(need.relation)
        parts = parts_of([where, *exprs_of(need)], self._kept)
        lookups = [part for part in parts if part.op == "lookup" and part not in self._kept]
        is_in_reach = kernels_may_answer(need, parts)
        if rows == self._rows and isinstance(need, Rows):
            self._shown += need.values
        if rows == self._rows and is_in_reach and not lookups:
            self._at_once.ask(need, where)
            self._keep_failures(need, where)
            return

        # Each of the others takes a second look at its columns, if only because a kernel may give up.
        asked = asked_of(self._rows, need)
        self._read_later += asked
        if rows == self._rows and is_in_reach and all(map(self._find_duplicates, lookups)):
            self._after_duplicates.ask(need, where)
            self._keep_conditions([where, *row_values(need)], where)
        elif is_in_reach and not lookups and isinstance(rows, Grouped) and self._can_tally(rows, parts):
            self._of_groups[rows].append((need, where))
        else:
            for reading in readings_of_text(asked):
                self.keep(reading)

    def _can_tally(self, rows: Grouped, parts: Iterable[Expr]) -> bool:
        outputs = [part.detail for part in parts if part.op == "output"]
        if not rows.keys or conditions_on(rows.parent)[0] != self._rows:
            return False
        are_counts = all(output.op in COUNTS or output in rows.keys for output in outputs)
        return are_counts and not any(ops_in(expr) & NOT_OF_ONE_ROW for expr in [*rows.keys, *outputs])

    def _find_duplicates(self, lookup: Expr) -> Duplicates | None:
        if lookup not in self._duplicates:
            self._duplicates[lookup] = Duplicates.of(lookup, self._rows)
        return self._duplicates[lookup]

    def _keep_failures(self, need: Need, where: Expr) -> None:
        """Which rows fail a rule is asked again for the count of bad rows, and to divide them."""
        if isinstance(need, Total) and need.value.op == "count_if" and need.value.args[0].op == "shared":
            self.keep(need.value.args[0], where)

    def _keep_conditions(self, exprs: Sequence[Expr], where: Expr) -> None:
        """The largest in them that wait for no lookup, so that the second sweep reads no column."""
        for expr in exprs:
            if "lookup" in ops_in(expr):
                self._keep_conditions(expr.args, where)
            elif expr.type.kind == "boolean" and not expr.is_literal:
                self.keep(expr, where)

    def keep(self, expr: Expr, where: Expr = TRUE) -> None:
        if expr in self._kept:
            return
        if expr in self._keepers and self._keepers[expr].where is not where:
            where = TRUE
        self._keepers[expr] = Keeper(where, expr)

    def _frequencies(self, rows: Grouped) -> Frequencies:
        _, where = conditions_on(rows.parent)
        exprs = [expr for need, having in self._of_groups[rows] for expr in [having, *exprs_of(need)]]
        outputs = [part.detail for part in parts_of(exprs) if part.op == "output"]
        return Frequencies(where, rows.keys, [output for output in outputs if output.op in COUNTS])

    def run(self) -> dict[Need, Any]:
        table = self._table
        table.will_read_again(columns_in(self._read_later, {*self._kept, *self._keepers}))
        duplicates = [each for each in self._duplicates.values() if each]
        frequencies = {rows: self._frequencies(rows) for rows in self._of_groups}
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
            _add(_parts(answers.collectors, groups))
        return answers.found()
