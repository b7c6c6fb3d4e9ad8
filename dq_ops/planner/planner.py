"""Runs tasks in rounds, and answers all their needs with one query for each relation."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any, Protocol, TypeVar

from dq_ops.model.errors import RuleError
from dq_ops.model.progress import announce
from dq_ops.planner.compiler import Compiler, From
from dq_ops.planner.rows import first_rows, top_rows
from dq_ops.sql.dialects.base import Dialect
from dq_ops.sql.facts import Facts, Need, Pending, Rows, Total
from dq_ops.sql.relations import Grouped, Relation
from dq_ops.sql.types import decode

Key = TypeVar("Key")
Outcome = TypeVar("Outcome")
MOST_ROUNDS = 50


class Engine(Protocol):
    """A query that the engine rejects raises RuleError. Any other error stops the run."""

    dialect: Dialect
    tables: dict[str, str]
    """The SQL for each source, whose columns are c0, c1 and so on."""

    def fetch(self, sql: str) -> list[tuple[Any, ...]]: ...

    def keep(self, sql: str) -> str | None:
        """Hold a query's rows for the rest of the run, if the engine can, and give the SQL for them."""

    def stream(self, sql: str) -> Iterable[Any] | None:
        """Arrow batches, if the rows are in this process anyway."""


class Planner:
    def __init__(self, engine: Engine, facts: Facts) -> None:
        self.engine, self.facts = engine, facts
        self.compiler = Compiler(engine.dialect, engine.tables)
        self.passes = 0

    def run(self, tasks: Mapping[Key, Callable[[], Outcome]], done: dict[Key, Outcome | RuleError]) -> None:
        """Put in `done` what each task returns, or the RuleError that it raises."""
        for _ in range(MOST_ROUNDS):
            for key in (key for key in tasks if key not in done):
                with suppress(Pending):
                    done[key] = self.facts.attempt(tasks[key])
            if all(key in done for key in tasks):
                return
            self._answer_round()
        done |= {key: RuleError("it never stops asking for more") for key in tasks if key not in done}

    def _answer_round(self) -> None:
        needs, self.facts.needed = list(self.facts.needed), {}
        # Samples wait until all counts are in, so that they share one pass.
        needs = [need for need in needs if isinstance(need, Total)] or needs
        fused: defaultdict[tuple[Relation, bool], list[Need]] = defaultdict(list)
        for need in needs:
            fused[need.relation, isinstance(need, Rows) and need.rank is None].append(need)
        self._keep_what_is_reused([[need for need in group if isinstance(need, Total)] for group in fused.values()])
        for group in fused.values():
            self.passes += 1
            announce(f"pass {self.passes}: {'measuring' if isinstance(group[0], Total) else 'fetching rows'}")
            for start in range(0, len(group), size := self.engine.dialect.most_columns):
                self._answer(group[start : start + size])

    def _keep_what_is_reused(self, groups: Sequence[Sequence[Total]]) -> None:
        """Lookups are read again for samples, and a frequency table may have several readers."""
        compiler = self.compiler
        compiler.demands = {}
        for totals in filter(None, groups):
            with suppress(RuleError):
                compiler.select(totals[0].relation, [total.value for total in totals])
        for relation, demand in list(compiler.demands.items()):
            if demand.joined or (isinstance(relation, Grouped) and len(demand.readers) > 1):
                leaves = list(demand.leaves)
                with suppress(RuleError):  # the query that needs it will fail too, and find the rule at fault
                    if table := self.engine.keep(compiler.select(relation, leaves, [*map(compiler.name, leaves)])):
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
            first = None if rows[0].rank is not None else first_rows(rows, self.compiler, self.engine.stream)
            return first or top_rows(rows, self.compiler, self.engine.fetch)
        values = [need.value for need in needs if isinstance(need, Total)]
        (answers,) = self.engine.fetch(self.compiler.select(needs[0].relation, values))
        return [decode(answer, value.type) for answer, value in zip(answers, values, strict=True)]
