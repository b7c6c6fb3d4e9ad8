"""Sets of rows, and the expressions that reach across them. Equal relations are scanned once."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from dq_ops.sql.expr import TRUE, Expr, elements_of, parts_of
from dq_ops.sql.operators import unify
from dq_ops.sql.types import INTEGER

ROW_POSITION = Expr("row_position", INTEGER)
POSITION = "row_position"
"""Its name in SQL."""


@dataclass(frozen=True)
class Input:
    """The checked table, or a ref."""

    name: str


@dataclass(frozen=True)
class Filtered:
    parent: "Relation"
    condition: Expr


@dataclass(frozen=True)
class Exploded:
    """A row for each element of an array."""

    parent: "Relation"
    element: Expr


@dataclass(frozen=True)
class Grouped:
    """A row for each key; exactly one row if there are no keys. It has whichever outputs are asked of it."""

    parent: "Relation"
    keys: tuple[Expr, ...]
    mostly_unique: bool = False
    """A hint to the engine."""

    def output(self, key_or_aggregate: Expr) -> Expr:
        return Expr("output", key_or_aggregate.type, detail=key_or_aggregate)

    @property
    def key_outputs(self) -> tuple[Expr, ...]:
        return tuple(map(self.output, self.keys))


@dataclass(frozen=True)
class Stacked:
    """The rows of several relations, each projected to the same slots."""

    branches: tuple[tuple["Relation", tuple[Expr, ...]], ...]

    @property
    def slots(self) -> list[Expr]:
        return [Expr("slot", value.type, detail=position) for position, value in enumerate(self.branches[0][1])]


@dataclass(frozen=True)
class Statement:
    """A user's SELECT. Its columns are slots."""

    select: Expr


Relation = Input | Filtered | Exploded | Grouped | Stacked | Statement


def base(relation: Relation) -> Relation:
    """The relation whose columns this one has."""
    return base(relation.parent) if isinstance(relation, Filtered | Exploded) else relation


def input_of(relation: Relation) -> Relation:
    """The relation that this one filters, explodes or groups."""
    return input_of(relation.parent) if isinstance(relation, Filtered | Exploded | Grouped) else relation


def conditions_on(relation: Relation) -> tuple[Relation, Expr]:
    """The relation that this one filters, and the condition that is left of all its filters."""
    if not isinstance(relation, Filtered):
        return relation, TRUE
    parent, condition = conditions_on(relation.parent)
    return parent, condition & relation.condition


def asked_of_inputs(relation: Relation, exprs: Sequence[Expr]) -> Iterator[tuple[Input, Sequence[Expr]]]:
    """Each time that these expressions over the relation read an input, and what they work out from its rows."""
    match relation:
        case Filtered(parent, condition):
            yield from asked_of_inputs(parent, [*exprs, condition])
            return
        case Exploded(parent, element):
            yield from asked_of_inputs(parent, [*exprs, *element.args])
            return

    parts = parts_of(exprs)
    for part in parts:
        if part.op == "lookup":
            join, output = part.detail
            yield from asked_of_inputs(join.relation, [output, *join.keys])
        elif part.op == "rows":
            yield from asked_of_inputs(*part.detail)
    match relation:
        case Input():
            yield relation, exprs
        case Grouped(parent, keys):
            yield from asked_of_inputs(parent, [*keys, *(part.detail for part in parts if part.op == "output")])
        case Stacked(branches):
            for rows, slots in branches:
                yield from asked_of_inputs(rows, [slots[part.detail] for part in parts if part.op == "slot"])
        case Statement(select):
            for part in parts_of([select]):
                if part.op == "rows":
                    yield from asked_of_inputs(*part.detail)


def filtered(relation: Relation, condition: Expr) -> Relation:
    return relation if condition is TRUE else Filtered(exploded(relation, [condition]), condition)


def exploded(relation: Relation, exprs: Iterable[Expr]) -> Relation:
    """The relation with a row for each array element that the expressions read."""
    done = set()
    ancestor = relation
    while isinstance(ancestor, Exploded | Filtered):
        if isinstance(ancestor, Exploded):
            done.add(ancestor.element)
        ancestor = ancestor.parent
    for element in elements_of(exprs):
        if element not in done:
            relation = Exploded(relation, element)
    return relation


def grouped(relation: Relation, keys: Sequence[Expr], aggregates: Iterable[Expr] = ()) -> Grouped:
    return Grouped(exploded(relation, [*keys, *aggregates]), tuple(keys))


def stacked(*branches: tuple[Relation, Sequence[Expr]]) -> Stacked:
    relations, values_by_branch = zip(*branches, strict=True)
    slots = [unify(*values) for values in zip(*values_by_branch, strict=True)]
    unified = zip(relations, zip(*slots, strict=True), strict=True)
    return Stacked(tuple((exploded(relation, values), values) for relation, values in unified))


@dataclass(frozen=True)
class Join:
    relation: Relation
    keys: tuple[Expr, ...]


def lookup(groups: Grouped, keys: Sequence[Expr], aggregate: Expr, having: Expr = TRUE) -> Expr:
    """The aggregate of the group with these keys, or NULL. Missing equals missing, and no row is multiplied."""
    pairs = [unify(ours, theirs) for ours, theirs in zip(keys, groups.key_outputs, strict=True)]
    join = Join(filtered(groups, having), tuple(theirs for _, theirs in pairs))
    return Expr("lookup", aggregate.type, *(ours for ours, _ in pairs), detail=(join, groups.output(aggregate)))


def window(function: Expr, partition: Sequence[Expr], order: Sequence[tuple[Expr, bool]] = (), frame: str = "") -> Expr:
    """A window function. Each member of `order` says whether it descends; NULL sorts last."""
    partition = [key for key in partition if not key.is_literal]
    detail = (len(partition), tuple(descending for _, descending in order), frame)
    return Expr("window", function.type, function, *partition, *(key for key, _ in order), detail=detail)
