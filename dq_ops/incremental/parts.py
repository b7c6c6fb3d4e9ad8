"""What a partition contributes to a whole-table answer, and the names under which it is stored."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from dq_ops.rules.freshness import CLOCK_SKEW
from dq_ops.sql.expr import Expr, lit
from dq_ops.sql.operators import common_type
from dq_ops.sql.parsing import read_number
from dq_ops.sql.relations import Exploded, Filtered, Grouped, Input, Relation
from dq_ops.sql.table import Context, Table
from dq_ops.sql.times import wall_clock
from dq_ops.sql.types import BOOLEAN, TEXT

ACROSS_ROWS = ("lookup", "window", "rows")
SAME_NUMBER = ("same", "widen", "nan_to_null", "read_integer", "read_decimal", "read_float")
SAME_VALUE = ("read_boolean", "case", "coalesce", "shared", "min", "max", "all", "any")
SYNONYMS = {"exact_sum": "float_sum", "float%": "%", **{f"exact{op}": op for op in "+-*%"}}


@dataclass(frozen=True)
class Part:
    """An aggregate for each key of one partition. Those of several partitions merge."""

    rows: Grouped
    value: Expr


def steps(relation: Relation) -> Iterator[Expr]:
    """The filters and array elements between a relation and its base."""
    while isinstance(relation, Filtered | Exploded):
        yield relation.condition if isinstance(relation, Filtered) else relation.element
        relation = relation.parent


def standing_for(meaning: Expr, spelling: Expr) -> Expr:
    """A lookup that only traces elements back to their row is as local as the test of those elements."""
    return Expr("same", spelling.type, spelling, detail=meaning)


def _operands(expr: Expr) -> tuple[Expr, ...]:
    return (expr.detail,) if expr.op == "same" and expr.detail is not None else expr.args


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
    number = expr.args[0]
    if expr.op in SAME_NUMBER:
        return number if number.type.numeric else None
    number = number.args[0] if number.op == "cast" and number.type == TEXT else number  # a wide decimal goes by text
    widens = expr.op == "cast" and number.type.numeric and common_type([expr.type, number.type]) == expr.type
    return number if widens else None


def _parsed(expr: Expr) -> Expr | None:
    """The text that this reads as a number, in whichever type was inferred for it."""
    if expr.op != "shared" or not expr.type.numeric:
        return None
    text = expr
    while text.type.numeric and text.op in ("shared", "parse", "case"):
        text = text.args[text.op == "case"]
    found = text.op == "case" and text.type == TEXT and read_number(text.args[1], expr.type) is expr
    return text.args[1] if found else None


class Inspector:
    """Answers questions about expressions over the rows of one source."""

    def __init__(self, context: Context, source: Input) -> None:
        self.table = Table(context, source.name)
        now, horizon = lit(context.now), lit(max(context.now, context.clock) + CLOCK_SKEW)
        self._moving = {now, wall_clock(now, self.table.zone), horizon}
        self._local: dict[Expr, bool] = {}
        self._revealing: dict[Expr, bool] = {}
        self._names: dict[tuple[Expr, bool], str] = {}

    def is_local(self, expr: Expr) -> bool:
        """Whether a row settles this for good: it depends on no other row, no ref and not on the time of the run."""
        if expr not in self._local:
            own = expr.op not in ACROSS_ROWS and expr not in self._moving
            self._local[expr] = own and all(map(self.is_local, _operands(expr)))
        return self._local[expr]

    def reveals(self, expr: Expr) -> bool:
        """Whether this gives away a sensitive value, rather than its length or a verdict on it."""
        if expr not in self._revealing:
            if (path := self._path(expr)) is not None:
                self._revealing[expr] = self.table.column(path).sensitive
            else:
                is_verdict = expr.type == BOOLEAN and expr.op not in SAME_VALUE
                harmless = is_verdict or expr.op in ("length", "size", "count_if", "hll")
                self._revealing[expr] = not harmless and any(map(self.reveals, expr.args))
        return self._revealing[expr]

    def _path(self, expr: Expr) -> str | None:
        if expr.op == "column":
            return str(self.table.schema.names[expr.detail])
        if expr.op in ("field", "element") and (parent := self._path(expr.args[0])) is not None:
            return f"{parent}.{expr.detail}" if expr.op == "field" else f"{parent}[*]"
        return None

    def names(self, part: Part) -> tuple[str, str]:
        """Its exact name, and one that holds whatever the types of the numbers in it."""

        def name(typed: bool) -> str:
            keys = [(self.name(key, typed), self.reveals(key)) for key in part.rows.keys]
            return _digest([self.name(s, typed) for s in steps(part.rows.parent)], keys, self.name(part.value, typed))

        return name(True), name(False)

    def name(self, expr: Expr, typed: bool = False) -> str:
        """By meaning: a column's place in the table and the order of a list do not count."""
        if (expr, typed) not in self._names:
            self._names[expr, typed] = self._name(expr, typed)
        return self._names[expr, typed]

    def _name(self, expr: Expr, typed: bool) -> str:
        if expr.op == "column":
            return _digest(self._path(expr))
        if not typed and (number := _converted(expr)) is not None:
            return self.name(number)
        if not typed and (text := _parsed(expr)) is not None:
            return _digest("number", self.name(text))
        args = [self.name(arg, typed) for arg in _operands(expr)]
        if expr.op == "shared" or isinstance(expr.detail, Expr):
            return args[0]
        type = expr.type
        loose = type.numeric and not typed and expr.op != "cast"
        shape = "number" if loose else (type.kind, type.digits, type.scale, type.zoned)
        detail = sorted(map(spelled, expr.detail)) if expr.op == "in" else spelled(expr.detail)
        return _digest(
            SYNONYMS.get(expr.op, expr.op), shape, detail, sorted(args) if expr.op in ("and", "or") else args
        )
