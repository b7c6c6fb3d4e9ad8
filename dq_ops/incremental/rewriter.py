"""A need over the rows of the whole table, as the same need over the states of its partitions.

The lowest grouping over the rows is where a need is cut. Each partition aggregates its own rows below the cut; all
that stands above it (filters, lookups, windows, further groupings) runs unchanged over the merged groups.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cache, partial

from dq_ops.incremental.columns import HASH, held
from dq_ops.incremental.merging import EXTREMES, cannot_merge, merged
from dq_ops.incremental.names import ByShape
from dq_ops.incremental.parts import Inspector, Part, steps
from dq_ops.sql.aggregates import count_if, total_count
from dq_ops.sql.expr import Expr, all_of, any_of
from dq_ops.sql.facts import Need, Rows, Total
from dq_ops.sql.primitives import AGGREGATES, LEAVES, Op
from dq_ops.sql.relations import Exploded, Filtered, Grouped, Input, Join, Relation, Stacked, base
from dq_ops.sql.types import BOOLEAN, Type

IS_OWN = Expr("column", BOOLEAN, detail=0)
"""Whether a row of a summary comes from the partition that is being checked."""
CONNECTIVES: dict[Op, Callable[[Iterable[Expr]], Expr]] = {"and": all_of, "or": any_of}
HIDDEN = "a state holds only counts and hashes of a sensitive column"
Convert = Callable[[Expr], Expr]


class Summary:
    """The rows of every partition's parts for one grouping, one below another. A row is NULL outside its own parts."""

    def __init__(self, rows: Grouped, name: str, inspector: Inspector) -> None:
        self.rows, self.source, self.inspector = rows, Input(name), inspector
        self.columns: dict[Expr | Part, Expr] = {}

    def column(self, content: Expr | Part, type: Type) -> Expr:
        return self.columns.setdefault(content, Expr("column", type, detail=len(self.columns) + 1))

    def key(self, key: Expr) -> Expr:
        return self.column(key, key_type(key, self.inspector))


def key_type(key: Expr, inspector: Inspector) -> Type:
    return HASH if inspector.reveals(key) else held(key.type)


class Rewriter:
    def __init__(self, inspect: Callable[[Relation], Inspector]) -> None:
        self.inspect = inspect
        self.summaries: dict[Grouped, Summary] = {}
        self.parts: dict[tuple[Summary, Part], None] = {}
        """What the latest need reads."""
        self._done: dict[tuple[Expr, Relation], Expr] = {}

    def need(self, need: Need) -> Need:
        """A sample of rows becomes one of the keys that this partition's failing rows have."""
        self.parts, self._done = {}, {}
        if isinstance(base(need.relation), Input):
            summary = self._summary(Grouped(need.relation, ()))
            if isinstance(need, Total):
                return Total(summary.source, self._over_groups(summary, need.value))
            condition, count, keys = self._deferred(summary, need.condition)
            return Rows(summary.source, IS_OWN & count.is_present() & condition, (*map(summary.key, keys),), need.limit)
        rows = self._relation(need.relation)
        convert = partial(self._expr, relation=need.relation)
        if isinstance(need, Total):
            return Total(rows, convert(need.value))
        rank = None if need.rank is None else convert(need.rank)
        return Rows(rows, convert(need.condition), tuple(map(convert, need.values)), need.limit, rank)

    def _summary(self, rows: Grouped) -> Summary:
        if rows not in self.summaries:
            inspector = self.inspect(rows.parent)
            if not all(map(inspector.is_local, [*steps(rows.parent), *rows.keys])):
                raise cannot_merge("which rows it selects depends on other rows, or on the time of the run")
            self.summaries[rows] = Summary(rows, f"summary{len(self.summaries)}", inspector)
        self._stored(self.summaries[rows], (), count_if())  # so that every group is there
        return self.summaries[rows]

    def _relation(self, relation: Relation) -> Relation:
        match relation:
            case Grouped(parent, keys) if isinstance(base(parent), Input):
                summary = self._summary(relation)
                return Grouped(summary.source, tuple(map(summary.key, keys)))
            case Grouped(parent, keys):
                return Grouped(self._relation(parent), self._exprs(keys, parent))
            case Filtered(parent, condition):
                return Filtered(self._relation(parent), self._expr(condition, parent))
            case Exploded(parent, element):
                return Exploded(self._relation(parent), self._expr(element, parent))
            case Stacked(branches):
                both = tuple((self._relation(rows), self._exprs(slots, rows)) for rows, slots in branches)
                if any(slot.type == HASH for _, slots in both for slot in slots):
                    raise cannot_merge(HIDDEN)
                return Stacked(both)
        raise cannot_merge("it needs the rows themselves")

    def _exprs(self, exprs: Iterable[Expr], relation: Relation) -> tuple[Expr, ...]:
        return tuple(self._expr(expr, relation) for expr in exprs)

    def _expr(self, expr: Expr, relation: Relation) -> Expr:
        """An expression over a relation that stands above the cut."""
        if (expr, relation) not in self._done:
            self._done[expr, relation] = self._rewritten(expr, relation)
        return self._done[expr, relation]

    def _rewritten(self, expr: Expr, relation: Relation) -> Expr:
        rows = base(relation)
        if expr.op != "output" or not isinstance(rows, Grouped):
            return self._rebuilt(expr, partial(self._expr, relation=relation))
        is_at_the_cut = isinstance(base(rows.parent), Input)
        if is_at_the_cut:
            return rows.output(self._over_groups(self._summary(rows), expr.detail))
        return rows.output(self._expr(expr.detail, rows.parent))

    def _rebuilt(self, expr: Expr, convert: Convert) -> Expr:
        args = [convert(arg) for arg in expr.args]
        hashed = [arg.type == HASH for arg in args]
        if expr.op == "lookup":
            over_rows, value = expr.detail
            join = Join(self._relation(over_rows.relation), self._exprs(over_rows.keys, over_rows.relation))
            value = self._expr(value, over_rows.relation)
            if hashed != [key.type == HASH for key in join.keys]:
                raise cannot_merge(f"{HIDDEN}; mark the key as sensitive in the ref too")
            return Expr("lookup", value.type, *args, detail=(join, value))
        ordered = hashed[1 + expr.detail[0] :] if expr.op == "window" else hashed
        if any(ordered) and expr.op not in ("is_null", "shared", "same"):
            raise cannot_merge(HIDDEN)
        type = HASH if any(ordered) and expr.op != "is_null" else held(expr.type)
        return Expr(expr.op, type, *args, detail=expr.detail)

    def _stored(self, summary: Summary, more_keys: Sequence[Expr], value: Expr) -> Expr:
        if summary.inspector.reveals(value):
            raise cannot_merge(HIDDEN)
        part = Part(replace(summary.rows, keys=tuple(dict.fromkeys([*summary.rows.keys, *more_keys]))), value)
        self.parts[summary, part] = None
        return summary.column(part, held(value.type))

    def _over_groups(self, summary: Summary, expr: Expr) -> Expr:
        """A key, or a calculation on aggregates, of the grouping at the cut."""
        if expr in summary.rows.keys:
            return summary.key(expr)
        if expr.op not in AGGREGATES:
            if expr.op in LEAVES or expr.op in ("window", "sql"):
                raise cannot_merge("it uses an aggregate that is not known")
            return self._rebuilt(expr, partial(self._over_groups, summary))
        if expr.op != "count_distinct" and summary.inspector.is_local(expr):
            return merged(expr, partial(self._stored, summary, ()))
        if expr.op not in ("count_if", "count_distinct", *EXTREMES):
            raise cannot_merge("what it aggregates depends on other rows, or on the time of the run")
        value, count, _ = self._deferred(summary, expr.args[0])
        if expr.op == "count_if":
            return total_count(count.only(value))
        if value.type == HASH and expr.op != "count_distinct":
            raise cannot_merge(HIDDEN)
        return Expr(expr.op, held(expr.type), value.only(count.is_present()))

    def _deferred(self, summary: Summary, expr: Expr) -> tuple[Expr, Expr, list[Expr]]:
        """A value that no partition can settle alone, the count of the rows that have it, and the keys it rests on.

        A partition counts its rows by whatever the value needs of them, and the rest is worked out after merging.
        """
        is_local = summary.inspector.is_local
        keys = {}

        @cache
        def convert(part: Expr) -> Expr:
            if part.op == "window":
                raise cannot_merge("it judges a row by its neighbours")
            if is_local(part) and part.per_row and _reads_row(part):
                keys[part] = summary.key(part)
                return keys[part]
            if part.op in CONNECTIVES and part.per_row:  # one key for all that is settled
                connect = CONNECTIVES[part.op]
                settled = connect(arg for arg in part.args if is_local(arg))
                rest = [arg for arg in part.args if not is_local(arg)]
                return connect(map(convert, [settled, *rest])) if rest else part
            return self._rebuilt(part, convert)

        value = convert(expr)
        ordered = sorted(keys, key=ByShape(summary.inspector).of)
        return value, self._stored(summary, ordered, count_if()), ordered


def _reads_row(expr: Expr) -> bool:
    return expr.op in LEAVES or any(map(_reads_row, expr.args))
