"""Runs tasks in rounds, and answers all their needs with one query for each relation."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, Protocol, TypeVar

from dq_ops.model.errors import RuleError
from dq_ops.planner.compiler import Compiler, From
from dq_ops.planner.rows import are_rare, early_rows, first_rows, rare_rows, top_rows
from dq_ops.planner.shortcuts import narrowed, repeated_keys
from dq_ops.progress import announce
from dq_ops.sql.aggregates import count_if
from dq_ops.sql.dialect import Dialect
from dq_ops.sql.expr import Expr
from dq_ops.sql.facts import Facts, Foreseen, Need, Pending, Rows, Total
from dq_ops.sql.relations import Filtered, Grouped, Relation
from dq_ops.sql.types import decode

Key = TypeVar("Key")
Outcome = TypeVar("Outcome")
MOST_ROUNDS = 50


class Queryable(Protocol):
    """The part of an engine that the planner uses. `dq_ops.backends.Engine` describes each member."""

    dialect: Dialect
    tables: dict[str, str]

    def fetch(self, sql: str) -> list[tuple[Any, ...]]: ...

    def spell_python(self, call: Expr, args: Sequence[str]) -> str: ...

    def keep(self, sql: str) -> str | None: ...

    def keep_few(self, sql: str, names: Sequence[str]) -> str | None: ...

    def stream(self, sql: str) -> Iterable[Any] | None: ...

    def answer(self, needs: Sequence[Need], foreseen: Sequence[Foreseen], compiler: Compiler) -> Mapping[Need, Any]: ...

    def suspects(self, groups: Grouped, compiler: Compiler) -> Expr | None: ...

    def expect(self, queries: Iterable[str]) -> None: ...


class Planner:
    def __init__(self, engine: Queryable, facts: Facts) -> None:
        self.engine = engine
        self.facts = facts
        self.compiler = Compiler(engine.dialect, engine.tables, engine.spell_python)
        self.passes = 0

    def run(self, tasks: Mapping[Key, Callable[[], Outcome]], done: dict[Key, Outcome | RuleError]) -> None:
        """Put in `done` what each task returns, or the RuleError that it raises."""
        for _ in range(MOST_ROUNDS):
            for key, task in tasks.items():
                if key not in done:
                    with suppress(Pending):
                        done[key] = self.facts.attempt(task)
            if all(key in done for key in tasks):
                return
            self._answer_round()
        done |= {key: RuleError("it never stops asking for more") for key in tasks if key not in done}

    def _take_needs(self) -> list[Need]:
        """Samples wait until all counts are in, so that they share one pass."""
        needs = list(self.facts.needed)
        self.facts.needed = {}
        return [need for need in needs if isinstance(need, Total)] or needs

    def _answer_round(self) -> None:
        needs = self._without_sql(self._take_needs())
        fused: defaultdict[tuple[Relation, bool], list[Need]] = defaultdict(list)
        for need in needs:
            fused[need.relation, isinstance(need, Rows) and need.rank is None].append(need)
        totals = [[need for need in group if isinstance(need, Total)] for group in fused.values()]
        self._keep_what_is_reused(totals)
        if len(totals) > 1:
            self.engine.expect(self._queries(totals))
        for group in fused.values():
            self.passes += 1
            announce(f"pass {self.passes}: {'measuring' if isinstance(group[0], Total) else 'fetching rows'}")
            size = self.engine.dialect.most_columns
            for start in range(0, len(group), size):
                self._answer(group[start : start + size])

    def _without_sql(self, needs: Sequence[Need]) -> list[Need]:
        """Let the engine answer what it can by itself, and give the rest."""
        known = self.facts.known
        foreseen = [need for need in self.facts.foreseen if need not in known]
        self.facts.foreseen = {}
        known |= self.engine.answer(needs, foreseen, self.compiler)
        return [need for need in needs if need not in known]

    def _queries(self, groups: Sequence[Sequence[Total]]) -> Iterator[str]:
        """Those that `_answer` will begin with. It also finds the rule at fault in one that cannot be written."""
        for totals in groups:
            if 0 < len(totals) <= self.engine.dialect.most_columns:
                with suppress(RuleError):
                    yield self.compiler.select(totals[0].relation, [total.value for total in totals])

    def _keep_what_is_reused(self, groups: Sequence[Sequence[Total]]) -> None:
        """Lookups are read again for samples, and a frequency table may have several readers."""
        compiler = self.compiler
        compiler.demands = {}
        for totals in filter(None, groups):
            with suppress(RuleError):
                compiler.select(totals[0].relation, [total.value for total in totals])
        for relation, demand in list(compiler.demands.items()):
            if demand.joined or (isinstance(relation, Grouped) and len(demand.readers) > 1):
                with suppress(RuleError):  # the query that needs it will fail too, and find the rule at fault
                    self._keep(relation, list(demand.leaves))

    def _keep(self, relation: Relation, leaves: Sequence[Expr]) -> None:
        compiler = self.compiler
        names = [self.compiler.name(leaf) for leaf in leaves]
        if isinstance(relation, Filtered) and (groups := repeated_keys(relation)):
            if groups not in compiler.kept:
                groups = narrowed(groups, self.engine.suspects(groups, compiler))
            table = self.engine.keep_few(compiler.select(Filtered(groups, relation.condition), leaves, names), names)
        else:
            table = self.engine.keep(compiler.select(relation, leaves, names))
        if table:
            compiler.kept[relation] = From(f"{table} t", frozenset(leaves))

    def _answer(self, needs: Sequence[Need]) -> None:
        """If a fused query fails, halve it until the need at fault is alone."""
        try:
            self.facts.known.update(zip(needs, self._query(needs), strict=True))
        except RuleError as error:
            if len(needs) == 1:
                self.facts.known[needs[0]] = error
            else:
                self._answer(needs[: len(needs) // 2])
                self._answer(needs[len(needs) // 2 :])

    def _query(self, needs: Sequence[Need]) -> Sequence[Any]:
        if rows := [need for need in needs if isinstance(need, Rows)]:
            return self._rows(rows)
        values = [need.value for need in needs if isinstance(need, Total)]
        (answers,) = self.engine.fetch(self.compiler.select(needs[0].relation, values))
        return [decode(answer, value.type) for answer, value in zip(answers, values, strict=True)]

    def _known_counts(self, needs: Sequence[Rows]) -> dict[Rows, int]:
        """How many rows meet each condition, where that has been asked."""
        counts = {}
        for need in needs:
            count = self.facts.known.get(Total(need.relation, count_if(need.condition)))
            if isinstance(count, int):
                counts[need] = count
        return counts

    def _rows(self, needs: Sequence[Rows]) -> Sequence[Any]:
        found = {}
        counts = self._known_counts(needs)
        if needs[0].rank is None:
            if first := first_rows(needs, self.compiler, self.engine.stream):
                return first
            found = early_rows(counts, self.compiler, self.engine.fetch)
        if rest := [need for need in needs if need not in found]:
            find_rows = rare_rows if are_rare(rest, counts) else top_rows
            found |= zip(rest, find_rows(rest, self.compiler, self.engine.fetch), strict=True)
        return [found[need] for need in needs]
