"""Works out the parts of the partition that is being checked, on the engine that holds it."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from dq_ops.backends.engine import Engine
from dq_ops.incremental.columns import alike, to_column
from dq_ops.incremental.merging import SKETCHES
from dq_ops.incremental.names import PartFinder
from dq_ops.incremental.parts import Part
from dq_ops.incremental.rewriter import key_type
from dq_ops.incremental.state import State
from dq_ops.model.errors import RuleError
from dq_ops.planner.compiler import Compiler
from dq_ops.sql.aggregates import count_if
from dq_ops.sql.expr import Expr
from dq_ops.sql.relations import Grouped


class Collector:
    def __init__(self, engine: Engine, finder: PartFinder, state: State) -> None:
        self.engine = engine
        self.finder = finder
        self.inspector = finder.inspector
        self.state = state
        self.asked: dict[Part, None] = {}
        self.errors: dict[Part, RuleError] = {}

    def collect(self, parts: Iterable[Part]) -> None:
        """One query for each grouping, and one for each sketch."""
        fused: defaultdict[Grouped | Part, list[Part]] = defaultdict(list)
        for part in parts:
            self.asked[part] = None
            if self.finder.typed.of_part(part) not in self.state.places and part not in self.errors:
                fused[part if part.value.op in SKETCHES else part.rows].append(part)
        size = self.engine.dialect.most_columns
        for group in fused.values():
            for start in range(0, len(group), size):
                self._collect(group[start : start + size])

    def _collect(self, parts: Sequence[Part]) -> None:
        """If a fused query fails, its parts are asked for one at a time."""
        rows, values = parts[0].rows, [part.value for part in parts]
        try:
            found = self._sketches(parts[0]) if values[0].op in SKETCHES else self._fetch(rows, values)
            types = [*(key_type(key, self.inspector) for key in rows.keys), *(value.type for value in values)]
            columns = list(map(to_column, found, types))
        except RuleError as error:
            if len(parts) == 1:
                self.errors[parts[0]] = error
            else:
                for part in parts:
                    self._collect([part])
            return
        names = map(self.finder.names, parts)
        width = len(rows.keys)
        self.state.add(columns[:width], list(zip(names, columns[width:], strict=True)))

    def _fetch(self, rows: Grouped, values: Sequence[Expr]) -> list[Sequence[Any]]:
        """A column for each key, and then for each value."""
        compiler = Compiler(self.engine.dialect, self.engine.tables, self.engine.spell_python)
        outputs = [*rows.key_outputs, *map(rows.output, values)]
        found = self.engine.fetch(compiler.select(rows, outputs))
        return [alike([row[place] for row in found], output.type) for place, output in enumerate(outputs)]

    def _sketches(self, part: Part) -> list[Sequence[Any]]:
        """No two engines share a sketch's format, so it is built here, from the count of each value."""
        counts: defaultdict[tuple[Any, ...], list[tuple[Any, int]]] = defaultdict(list)
        by_value = replace(part.rows, keys=(*part.rows.keys, *part.value.args))
        for *keys, value, count in zip(*self._fetch(by_value, [count_if()]), strict=True):
            of_group = counts[tuple(keys)]  # a group with no value still has a sketch
            if value is not None:
                of_group.append((value, count))
        labels = ([keys[place] for keys in counts] for place in range(len(part.rows.keys)))
        return [*labels, list(map(SKETCHES[part.value.op], counts.values()))]
