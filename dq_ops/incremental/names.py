"""The names under which parts are stored and found.

A part is stored under the shape of its expressions. Beside that, a state lists what each of its parts means, and under
which shape it is. So a part whose expression has been rewritten is still found, in that state and in any other.
"""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from dq_ops.incremental.parts import Inspector, Part, operands, steps
from dq_ops.incremental.state import Shape, State
from dq_ops.sql.expr import Expr
from dq_ops.sql.meanings import Meaning, Meanings
from dq_ops.sql.operators import EXACT, common_type
from dq_ops.sql.parsing import read_number
from dq_ops.sql.primitives import Op
from dq_ops.sql.types import TEXT

SAME_NUMBER: tuple[Op, ...] = ("same", "widen", "nan_to_null", "read_integer", "read_decimal", "read_float")
SYNONYMS: dict[Op, Op] = {"exact_sum": "float_sum", "float%": "%", **{exact: op for op, exact in EXACT.items()}}
Layout = tuple[str, list[int]]
"""A name that a part may have in a state, and the column of each of its keys under that name."""


def spelled(value: Any) -> str:
    """One text for each value, whatever its type: 1, 1.0 and 1.00 are alike."""
    if isinstance(value, tuple):
        return f"({', '.join(map(spelled, value))})"
    if isinstance(value, bool) or not isinstance(value, int | float | Decimal):
        return repr(value)
    digits = f"{Decimal(str(value or 0)):f}"
    return digits.rstrip("0").rstrip(".") if "." in digits else digits


def _digest(*pieces: object) -> str:
    return hashlib.sha256(repr(pieces).encode()).hexdigest()[:24]


def _converted(expr: Expr) -> Expr | None:
    """The number that this only gives another type."""
    if not (expr.type.numeric and len(expr.args) == 1):
        return None
    (number,) = operands(expr)
    if expr.op in SAME_NUMBER:
        return number if number.type.numeric else None
    if number.op == "cast" and number.type == TEXT:  # a wide decimal goes by text
        number = number.args[0]
    widens = expr.op == "cast" and number.type.numeric and common_type([expr.type, number.type]) == expr.type
    return number if widens else None


def _parsed(expr: Expr) -> Expr | None:
    """The text that this reads as a number, in whichever type was inferred for it."""
    if expr.op != "shared" or not expr.type.numeric:
        return None
    text = expr
    while text.type.numeric and text.op in ("shared", "parse", "case"):
        text = text.args[1] if text.op == "case" else text.args[0]
    found = text.op == "case" and text.type == TEXT and read_number(text.args[1], expr.type) is expr
    return text.args[1] if found else None


class ByShape:
    """A column's place in the table and the order of a list do not count. Unless `typed`, nor do numbers' types."""

    def __init__(self, inspector: Inspector, typed: bool = False) -> None:
        self.inspector = inspector
        self.typed = typed
        self._names: dict[Expr, str] = {}

    def of_part(self, part: Part) -> str:
        keys = [self.of_key(key) for key in part.rows.keys]
        return _digest([self.of(step) for step in steps(part.rows.parent)], keys, self.of(part.value))

    def of_key(self, key: Expr) -> tuple[str, bool]:
        is_hashed = self.inspector.reveals(key)
        if key.op == "sorted_json" and not is_hashed:  # stored JSON is sorted again as it is read
            key = Expr("to_json", TEXT, *key.args)
        return self.of(key), is_hashed

    def of(self, expr: Expr) -> str:
        if expr not in self._names:
            self._names[expr] = self._name(expr)
        return self._names[expr]

    def _name(self, expr: Expr) -> str:
        if expr.op == "column":
            return _digest(self.inspector.path(expr))
        if not self.typed:
            if (number := _converted(expr)) is not None:
                return self.of(number)
            if (text := _parsed(expr)) is not None:
                return _digest("number", self.of(text))
        args = [self.of(arg) for arg in operands(expr)]
        if expr.op == "shared" or isinstance(expr.detail, Expr):
            return args[0]
        if expr.op in ("and", "or"):
            args.sort()
        type = expr.type
        loose = type.numeric and not self.typed and expr.op != "cast"
        shape = "number" if loose else (type.kind, type.digits, type.scale, type.zoned)
        detail = sorted(map(spelled, expr.detail)) if expr.op == "in" else spelled(expr.detail)
        return _digest(SYNONYMS.get(expr.op, expr.op), shape, detail, args)


class ByMeaning(ByShape):
    """Shape counts only above the expressions whose meaning is known. It is for the meanings known when it is made."""

    def __init__(self, inspector: Inspector, meanings: Meanings) -> None:
        super().__init__(inspector)
        self.meanings = meanings

    def _name(self, expr: Expr) -> str:
        if expr in self.meanings.failures:
            return _digest(sorted(map(self._of_meaning, self.meanings.failures[expr])))
        if expr in self.meanings.readings:
            return self._of_meaning(self.meanings.readings[expr])
        return super()._name(expr)

    def _of_meaning(self, meaning: Meaning) -> str:
        return _digest(*(self.of(piece) if isinstance(piece, Expr) else piece for piece in meaning))

    def all_of_part(self, part: Part) -> list[str]:
        """One for each rule that asks for it. The order of the keys does not count."""
        rows = [self.of(step) for step in steps(part.rows.parent)], sorted(map(self.of_key, part.rows.keys))
        values = sorted(map(self._of_meaning, self.meanings.answers.get(part.value, ())))
        return [_digest(rows, value) for value in values or [self.of(part.value)]]

    def key_ranks(self, part: Part) -> tuple[int, ...]:
        """For each key, its place when they are sorted by meaning."""
        names = [self.of_key(key) for key in part.rows.keys]
        in_order = sorted(range(len(names)), key=names.__getitem__)
        return tuple(in_order.index(position) for position in range(len(names)))


@dataclass(frozen=True)
class Place:
    """Where a state holds a part."""

    table: int
    column: int
    keys: list[int]
    """The column of each of the part's keys."""


class PartFinder:
    """Finds the parts of one source in states."""

    def __init__(self, inspector: Inspector, meanings: Meanings, earlier: Sequence[State] = ()) -> None:
        self.inspector = inspector
        self.meanings = meanings
        self.earlier = earlier
        self.typed = ByShape(inspector, typed=True)
        self.loose = ByShape(inspector)

    def names(self, part: Part) -> tuple[str, str]:
        """Its exact shape, and one that holds whatever the types of the numbers in it."""
        return self.typed.of_part(part), self.loose.of_part(part)

    def find(self, part: Part, states: Sequence[State]) -> list[Place | None]:
        """Its place in each state."""
        as_it_is = list(range(len(part.rows.keys)))
        layouts = [(name, as_it_is) for name in self.names(part)]
        places = [_place(state, layouts) for state in states]
        if None in places:
            layouts += self._other_layouts(part)
            places = [_place(state, layouts) for state in states]
        return places

    def _other_layouts(self, part: Part) -> Iterator[Layout]:
        naming = ByMeaning(self.inspector, self.meanings)
        ranks = naming.key_ranks(part)
        for meaning in naming.all_of_part(part):
            for shape in self._earlier_shapes(meaning):
                yield shape.name, [shape.key_ranks.index(rank) for rank in ranks]

    def _earlier_shapes(self, meaning: str) -> list[Shape]:
        """What one state says holds for all, so a newer one speaks for those that list no meanings."""
        return list(dict.fromkeys(shape for state in self.earlier for shape in state.meanings.get(meaning, ())))

    def meanings_of(self, parts: Iterable[Part]) -> dict[str, list[Shape]]:
        """For a new state. It repeats the earlier shapes, in case the states that list them are dropped."""
        naming = ByMeaning(self.inspector, self.meanings)
        listed: dict[str, list[Shape]] = {}
        for part in parts:
            shape = Shape(self.loose.of_part(part), naming.key_ranks(part))
            for meaning in naming.all_of_part(part):
                if meaning not in listed:
                    listed[meaning] = self._earlier_shapes(meaning)
                if shape not in listed[meaning]:
                    listed[meaning].append(shape)
        return listed


def _place(state: State, layouts: Sequence[Layout]) -> Place | None:
    for name, keys in layouts:
        if name in state.places:
            table, column = state.places[name]
            return Place(table, column, keys)
    return None
