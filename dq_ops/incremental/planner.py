"""Answers needs about the whole table, by merging states in process."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import pyarrow as pa

from dq_ops.backends.engine import Engine
from dq_ops.backends.local.engine import LocalEngine
from dq_ops.incremental.collector import Collector
from dq_ops.incremental.columns import conformed, conformed_key
from dq_ops.incremental.names import PartFinder, Place
from dq_ops.incremental.parts import Inspector, Part
from dq_ops.incremental.rewriter import IS_OWN, Rewriter, Summary
from dq_ops.incremental.state import State
from dq_ops.model.errors import RuleError
from dq_ops.planner.planner import Key, Outcome, Planner
from dq_ops.sql.aggregates import count_if
from dq_ops.sql.expr import Expr, all_of, any_of
from dq_ops.sql.facts import Facts, Need, Rows, Total
from dq_ops.sql.meanings import Meanings
from dq_ops.sql.relations import Grouped, Input, Relation, base
from dq_ops.sql.table import DATA, Context

MOST_NAMED = 3


def _answers(engine: Engine, needs: Iterable[Need]) -> dict[Need, Any]:
    """Each is a value or a RuleError."""
    facts = Facts()
    Planner(engine, facts).run({need: partial(facts.get, [need]) for need in needs}, {})
    return facts.known


class MergingPlanner(Planner):
    engine: Engine

    def __init__(
        self,
        engine: Engine,
        context: Context,
        merger: LocalEngine,
        own: State,
        others: Sequence[State],
        earlier: Sequence[State],
    ) -> None:
        """The `others` are merged. The `earlier` ones, which include any that `own` replaces, say what parts mean."""
        super().__init__(engine, context.facts)
        self.merger = merger
        self.own = own
        self.others = others
        finder = PartFinder(Inspector(context, Input(DATA)), context.facts.meanings, earlier)
        self.collectors = {Input(DATA): Collector(engine, finder, own)}
        # A ref is summarised afresh in each run, so earlier partitions are judged against it as it is now.
        for ref in context.schemas.keys() - {DATA}:
            finder = PartFinder(Inspector(context, Input(ref)), Meanings())
            self.collectors[Input(ref)] = Collector(engine, finder, State(ref))
        self.is_complete = False
        """Whether every task could run on this partition alone."""
        self._merged: Sequence[State] = ()

    def run(self, tasks: Mapping[Key, Callable[[], Outcome]], done: dict[Key, Outcome | RuleError]) -> None:
        """First on this partition alone, so that its state is complete whatever the others lack."""
        before = dict(done)
        self._merged = ()
        super().run(tasks, done)
        self.is_complete = not any(isinstance(outcome, RuleError) for outcome in done.values())
        row_count = Total(Input(DATA), count_if())
        self.own.is_empty = _answers(self.engine, [row_count]).get(row_count) == 0
        self._merged = [state for state in self.others if not state.is_empty]
        if self._merged:
            self.facts.known = {need: known for need, known in self.facts.known.items() if self._is_direct(need)}
            done.clear()
            done |= before
            super().run(tasks, done)
        collector = self.collectors[Input(DATA)]
        self.own.meanings = collector.finder.meanings_of(collector.asked)

    def _collector(self, rows: Relation) -> Collector:
        return self.collectors[base(rows)]  # type: ignore[index]

    def _is_direct(self, need: Need) -> bool:
        """Whether the engine answers it as it stands: it is about a ref, or a sample of what a row settles alone."""
        source = base(need.relation)
        if not isinstance(source, Input):
            return False
        is_local = self._collector(source).inspector.is_local
        return source.name != DATA or (isinstance(need, Rows) and is_local(need.condition))

    def _answer_round(self) -> None:
        needs = self._take_needs()
        direct = {need: need for need in needs if self._is_direct(need)}
        rewriter = Rewriter(lambda rows: self._collector(rows).inspector)
        rewritten = self._prepare(rewriter, [need for need in needs if need not in direct])
        merged = _answers(self.merger, rewritten.values())
        for need, over_states in rewritten.items():
            found = merged[over_states]
            self.facts.known[need] = found
            if isinstance(need, Rows) and isinstance(base(need.relation), Input):
                assert isinstance(over_states, Rows)
                direct |= self._sample(need, rewriter.summaries[Grouped(need.relation, ())], over_states.values, found)
        answers = _answers(self.engine, direct.values())
        self.facts.known |= {need: answers[asked] for need, asked in direct.items()}

    def _sample(self, need: Rows, summary: Summary, columns: Sequence[Expr], found: Any) -> dict[Need, Need]:
        """The need for this partition's rows that have the keys found failing. A hash cannot be traced back."""
        self.facts.known[need] = []
        if isinstance(found, RuleError) or not found or any(column.type.kind == "binary" for column in columns):
            return {}
        keys = {column: key for key, column in summary.columns.items() if isinstance(key, Expr)}
        key_exprs = [keys[column] for column in columns]
        has_failing_key = any_of(all_of(map(_equals, key_exprs, row)) for row in found)
        return {need: replace(need, condition=has_failing_key)}

    def _prepare(self, rewriter: Rewriter, needs: Sequence[Need]) -> dict[Need, Need]:
        """The needs over summaries that are ready to be read. Those that cannot be answered get their error."""
        rewritten = {}
        reads = {}
        for need in needs:
            try:
                rewritten[need] = rewriter.need(need)
                reads[need] = rewriter.parts
            except RuleError as error:
                self.facts.known[need] = error
        wanted = dict.fromkeys(pair for pairs in reads.values() for pair in pairs)
        for collector in self.collectors.values():
            collector.collect(dict.fromkeys(p for _, p in wanted if self._collector(p.rows.parent) is collector))
        errors: dict[Part, RuleError] = {}
        for summary in rewriter.summaries.values():
            tables = self._tables(summary, [part for owner, part in wanted if owner is summary], errors)
            if stacked := list(tables):
                whole = pa.concat_tables(stacked, promote_options="default").combine_chunks()
                self.merger.hold(summary.source.name, whole)
        for need, pairs in reads.items():
            if faults := [errors[part] for _, part in pairs if part in errors]:
                self.facts.known[need] = faults[0]
                del rewritten[need]
        return rewritten

    def _tables(self, summary: Summary, parts: Sequence[Part], errors: dict[Part, RuleError]) -> Iterator[pa.Table]:
        """What each state has of these parts, under the summary's column names."""
        collector = self._collector(summary.rows.parent)
        states = [collector.state, *(self._merged if collector.state is self.own else ())]
        places = {part: collector.finder.find(part, states) for part in parts}
        lacking = defaultdict(list)
        for number, state in enumerate(states):
            found: dict[tuple[int, Grouped], dict[str, Any]] = {}
            for part in parts:
                place = places[part][number]
                if place is None:
                    lacking[part].append(state.partition)
                    continue
                table = state.tables[place.table]
                piece = (place.table, part.rows)
                column = summary.columns[part]
                try:
                    if piece not in found:
                        found[piece] = _key_columns(summary, part, table, place)
                        found[piece][f"c{IS_OWN.detail}"] = pa.repeat(state is self.own, len(table))
                    found[piece][f"c{column.detail}"] = conformed(table[place.column], column.type)
                except RuleError as error:
                    errors[part] = RuleError(f"{error}: see partition {state.partition!r}")
            yield from map(pa.table, found.values())
        errors |= {part: _lacking(partitions) for part, partitions in lacking.items()} | collector.errors


def _equals(key: Expr, value: Any) -> Expr:
    return key.is_null() if value is None else key.eq(value).is_true()


def _key_columns(summary: Summary, part: Part, table: pa.Table, place: Place) -> dict[str, Any]:
    columns = {}
    for key, position in zip(part.rows.keys, place.keys, strict=True):
        column = summary.key(key)
        columns[f"c{column.detail}"] = conformed_key(table[position], key, column.type)
    return columns


def _lacking(partitions: Sequence[str]) -> RuleError:
    more = f" and {len(partitions) - MOST_NAMED:,} more" if len(partitions) > MOST_NAMED else ""
    named = ", ".join(map(repr, partitions[:MOST_NAMED]))
    return RuleError(
        f"the stored states lack what this rule needs, for partition {named}{more}; "
        "after a change to the suite, its params or a column's type, store those partitions again with dq.store_state"
    )
