"""Relations and expressions as SQL text."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from dq_ops.model.errors import RuleError
from dq_ops.planner.shortcuts import unconverted
from dq_ops.sql.dialect import Dialect
from dq_ops.sql.expr import Expr, parts_of
from dq_ops.sql.primitives import LEAVES, LIFTED, READINGS
from dq_ops.sql.relations import (
    POSITION,
    ROW_POSITION,
    Exploded,
    Filtered,
    Grouped,
    Input,
    Join,
    Relation,
    Stacked,
    Statement,
)

FEW_COLUMNS = 4
FEW_PARTS = 40
SpellPython = Callable[[Expr, Sequence[str]], str]


def _no_python(call: Expr, args: Sequence[str]) -> str:
    raise RuleError("a rule in Python cannot run here")


@dataclass(frozen=True)
class From:
    """A FROM clause under the alias `t`, and the expressions that are columns of it."""

    sql: str
    columns: frozenset[Expr] = frozenset()


@dataclass
class Demand:
    """How the queries compiled so far use a relation."""

    leaves: dict[Expr, None] = field(default_factory=dict)
    readers: set[Relation | None] = field(default_factory=set)
    joined: bool = False


class Compiler:
    """Builds a query from the top down, so that each relation computes only what is asked of it."""

    def __init__(self, dialect: Dialect, sources: Mapping[str, str], spell_python: SpellPython = _no_python) -> None:
        self.dialect = dialect
        self.sources = sources
        self._spell_python = spell_python
        self.kept: dict[Relation, From] = {}
        self.given: defaultdict[str, set[Expr]] = defaultdict(set)
        """For each source, the expressions that its engine holds as columns of it."""
        self.demands: dict[Relation, Demand] = {}
        """Each relation comes after those that it reads."""
        self._names: dict[Expr, str] = {ROW_POSITION: POSITION}
        self._sizes: dict[Expr, int] = {}
        self._readers: list[Relation | None] = [None]

    def name(self, expr: Expr) -> str:
        return f"c{expr.detail}" if expr.op == "column" else self._names.setdefault(expr, f"e{len(self._names)}")

    def give(self, source: str, expr: Expr, column: str) -> None:
        self.given[source].add(expr)
        self._names[expr] = column

    def select(
        self,
        relation: Relation,
        values: Sequence[Expr],
        labels: Sequence[str] = (),
        by: Sequence[Expr] = (),
        mostly_unique: bool = False,
    ) -> str:
        """The values, which may be aggregates, named v0, v1... unless there are labels."""
        rows = self._with(relation, [], [*by, *values])
        labels = labels or [f"v{position}" for position in range(len(values))]
        listed = ", ".join(f"{self._render(v, rows)} AS {label}" for v, label in zip(values, labels, strict=True))
        keys = ", ".join(self._render(key, rows) for key in by)
        source = self.dialect.mostly_unique(rows.sql, keys) if by and mostly_unique else rows.sql
        sql = f"SELECT {listed or '1 AS v'} FROM {source}"
        return f"{sql} GROUP BY {keys}" if by else sql

    def extend(self, relation: Relation, values: Mapping[str, Expr]) -> str:
        """Every column of a source, and these values beside them."""
        rows = self._with(relation, [], list(values.values()))
        added = "".join(f", {self._fenced(value, rows)} AS {label}" for label, value in values.items())
        return f"SELECT t.*{added} FROM {rows.sql}"

    def _render(self, expr: Expr, rows: From) -> str:
        if expr in rows.columns:
            return self.name(expr)
        if expr.op == "rows":
            return self.select(*expr.detail)
        if expr.op == "python":
            return self._spell_python(expr, [self._render(arg, rows) for arg in expr.args])
        if not any(arg in rows.columns for arg in expr.args):
            expr = unconverted(expr)
        return self.dialect.spell(expr, [self._render(arg, rows) for arg in expr.args])

    def _fenced(self, expr: Expr, rows: From) -> str:
        """A filter or a projection, hidden from the engine's optimiser if it is big enough to swamp it."""
        sql = self._render(expr, rows)
        return self.dialect.fill("fence", expr, sql) if expr.op != "window" and self._is_big(expr) else sql

    def _is_big(self, expr: Expr) -> bool:
        return self._inlined_size(expr) > FEW_PARTS or sum(part.op in LEAVES for part in parts_of([expr])) > FEW_COLUMNS

    def _inlined_size(self, expr: Expr) -> int:
        if expr not in self._sizes:
            size = 1
            for arg in expr.args:
                inlined = self._inlined_size(arg)
                is_fenced = arg.op in LIFTED and inlined > FEW_PARTS
                size += 1 if is_fenced else inlined
            self._sizes[expr] = size
        return self._sizes[expr]

    def _with(self, relation: Relation, leaves: Sequence[Expr], exprs: Sequence[Expr]) -> From:
        """The relation with these leaves, and with all that is needed to compute these expressions."""
        leaves = list(dict.fromkeys([*leaves, *(part for part in parts_of(exprs) if part.op in LEAVES)]))
        rows = self.kept.get(relation)
        if rows is None or not rows.columns.issuperset(leaves):
            self._readers.append(relation)
            try:
                rows = self._base(relation, leaves)
            finally:
                self._readers.pop()
            demand = self.demands.setdefault(relation, Demand())
            demand.leaves |= dict.fromkeys(leaves)
            demand.readers.add(self._readers[-1])
        return self._lift(rows, exprs)

    def _base(self, relation: Relation, leaves: list[Expr]) -> From:
        labels = [self.name(leaf) for leaf in leaves]
        match relation:
            case Input(name):
                return From(f"{self.sources[name]} t", frozenset([*leaves, *self.given[name]]))
            case Filtered(parent, condition):
                rows = self._with(parent, leaves, [condition])
                return From(f"(SELECT * FROM {rows.sql} WHERE {self._fenced(condition, rows)}) t", rows.columns)
            case Exploded(parent, element):
                rows = self._with(parent, [leaf for leaf in leaves if leaf is not element], element.args)
                array = self._render(element.args[0], rows)
                sql = self.dialect.exploded(rows.sql, element, array, self.name(element))
                return From(f"({sql}) t", rows.columns | {element})
            case Grouped(parent, keys, mostly_unique):
                by = {key: key.shared() for key in keys if not key.is_literal}
                outputs = [by.get(leaf.detail, leaf.detail) for leaf in leaves]
                sql = self.select(parent, outputs, labels, [*by.values()], mostly_unique)
            case Stacked(branches):
                parts = (self.select(rows, [slots[leaf.detail] for leaf in leaves], labels) for rows, slots in branches)
                sql = " UNION ALL ".join(parts)
            case Statement(select):
                listed = ", ".join(f"v{leaf.detail} AS {label}" for leaf, label in zip(leaves, labels, strict=True))
                sql = f"SELECT {listed or '1 AS v'} FROM ({self._render(select, From(''))}) t"
        return From(f"({sql}) t", frozenset(leaves))

    def _lift(self, rows: From, exprs: Sequence[Expr]) -> From:
        """Add a projection for each layer of windows, lookups and shared values."""
        lifted = [part for part in parts_of(exprs, rows.columns) if part.op in LIFTED and part not in rows.columns]
        if len(lifted) > self.dialect.most_columns:
            lifted = [expr for expr in lifted if expr.op != "shared"]
        for layer in sorted({expr.layer for expr in lifted}):
            due = [expr for expr in lifted if expr.layer == layer]
            added = [f"{self._fenced(expr, rows)} AS {self.name(expr)}" for expr in due if expr.op != "lookup"]
            joins: defaultdict[tuple[Join, tuple[Expr, ...]], list[Expr]] = defaultdict(list)
            for expr in due:
                if expr.op == "lookup":
                    joins[expr.detail[0], expr.args].append(expr)
            source = rows.sql
            for number, ((join, keys), lookups) in enumerate(joins.items()):
                source += self._join(f"j{number}", join, [self._render(key, rows) for key in keys], lookups)
                added += [f"j{number}.v{position} AS {self.name(expr)}" for position, expr in enumerate(lookups)]
            end = self.dialect.computed_once if any(map(_is_computed, due)) else ""
            rows = From(f"(SELECT t.*, {', '.join(added)} FROM {source}{end}) t", rows.columns.union(due))
        return rows

    def _join(self, alias: str, join: Join, keys: Sequence[str], lookups: Sequence[Expr]) -> str:
        theirs = self.select(join.relation, [*(expr.detail[1] for expr in lookups), *join.keys])
        if demand := self.demands.get(join.relation):
            demand.joined = True
        on = [self.dialect.same_key(key, f"{alias}.v{position}") for position, key in enumerate(keys, len(lookups))]
        return f" LEFT JOIN ({theirs}) {alias} ON {' AND '.join(on) or 'TRUE'}"


def _is_computed(expr: Expr) -> bool:
    """A value that is only read is left in the engine's sight, with its statistics and indexes."""
    if expr.op != "shared":
        return False
    (value,) = expr.args
    return not (value.op in READINGS and value.args[0].op in LEAVES)
