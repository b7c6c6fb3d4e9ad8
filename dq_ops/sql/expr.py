"""Typed, immutable expressions. primitives.py says what each `op` means, and a dialect spells it."""

import threading
from collections.abc import Collection, Hashable, Iterable, Sequence
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from typing import Any, ClassVar, NoReturn
from weakref import WeakValueDictionary

from dq_ops.model.errors import RuleError, SqlError
from dq_ops.model.patterns import check_pattern
from dq_ops.model.values import Scalar
from dq_ops.sql import types
from dq_ops.sql.primitives import AGGREGATES, LEAVES, LIFTED, Arithmetic, Comparison, Op
from dq_ops.sql.types import BOOLEAN, DOUBLE, EPOCH, INTEGER, MICROSECOND, MOST_DIGITS, NULL, TEXT, Type


class Expr:
    """Equal expressions are one object, so dropping duplicates costs nothing. SQL's `=` is `eq`."""

    __slots__ = ("__weakref__", "args", "detail", "elements", "layer", "op", "per_row", "type")
    _known: ClassVar["WeakValueDictionary[Hashable, Expr]"] = WeakValueDictionary()
    _lock = threading.Lock()

    op: Op
    type: Type
    args: tuple["Expr", ...]
    detail: Any
    layer: int
    """How many projections must come before it can be computed."""
    per_row: bool
    """False for an aggregate, and for what has a meaning only inside a lambda or a query."""
    elements: tuple["Expr", ...]
    """The `[*]` steps that this depends on, outermost first."""

    def __new__(cls, op: Op, type: Type, *args: "Operand", detail: Hashable = None) -> "Expr":
        operands = tuple(map(lit, args))
        key = (op, type, operands, detail)
        if (self := cls._known.get(key)) is not None:
            return self
        self = object.__new__(cls)
        self._set_up(op, type, operands, detail)
        with cls._lock:  # another thread may have made it meanwhile
            return cls._known.setdefault(key, self)

    def _set_up(self, op: Op, type: Type, args: tuple["Expr", ...], detail: Hashable) -> None:
        self.op = op
        self.type = type
        self.args = args
        self.detail = detail
        self.per_row = _is_per_row(op, args)
        self.layer = 0 if op in LEAVES else max((arg.layer for arg in args), default=0)
        if op in LIFTED:
            self.layer += 1
        self.elements = elements_of(args)
        if op == "element":
            self.elements += (self,)

    def __repr__(self) -> str:
        return repr(self.detail) if self.is_literal else f"{self.op}({', '.join(map(repr, self.args))})"

    def __bool__(self) -> NoReturn:
        raise RuleError("an expression has no truth value; use &, | and ~ in place of and, or and not")

    @property
    def is_literal(self) -> bool:
        return self.op == "literal"

    def is_null(self) -> "Expr":
        return lit(self.detail is None) if self.is_literal else Expr("is_null", BOOLEAN, self)

    def is_present(self) -> "Expr":
        return ~self.is_null()

    def is_true(self) -> "Expr":
        """False where this is NULL."""
        if self.is_literal:
            return lit(condition(self).detail is True)
        return self if self._never_null() else Expr("is_true", BOOLEAN, condition(self))

    def _never_null(self) -> bool:
        if self.op in ("and", "or", "not", "shared"):
            return all(arg._never_null() for arg in self.args)
        return self.op in ("is_null", "is_true")

    def only(self, when: "Expr") -> "Expr":
        """NULL unless the condition holds."""
        return case((when, self))

    def shared(self) -> "Expr":
        """The same value, computed once however often it is used."""
        if self.is_literal or self.op in LEAVES or self.op in LIFTED or not self.per_row:
            return self
        return Expr("shared", self.type, self)

    def retyped(self, type: Type) -> "Expr":
        return self if type == self.type else Expr("same", type, self)

    def matches(self, pattern: str, whole: bool = True) -> "Expr":
        return Expr("matches", BOOLEAN, self, regex(pattern, whole))

    def length(self) -> "Expr":
        return Expr("size" if self.type.kind == "array" else "length", INTEGER, self)

    def __invert__(self) -> "Expr":
        if self.is_literal and self.detail is not None:
            return FALSE if condition(self).detail else TRUE
        return self.args[0] if self.op == "not" else Expr("not", BOOLEAN, condition(self))

    def __and__(self, other: "Expr") -> "Expr":
        return all_of([self, other])

    def __or__(self, other: "Expr") -> "Expr":
        return any_of([self, other])

    def eq(self, other: "Operand") -> "Expr":
        return self._apply("=", other)

    def ne(self, other: "Operand") -> "Expr":
        return self._apply("!=", other)

    def __lt__(self, other: "Operand") -> "Expr":
        return self._apply("<", other)

    def __le__(self, other: "Operand") -> "Expr":
        return self._apply("<=", other)

    def __gt__(self, other: "Operand") -> "Expr":
        return self._apply(">", other)

    def __ge__(self, other: "Operand") -> "Expr":
        return self._apply(">=", other)

    def __add__(self, other: "Operand") -> "Expr":
        return self._apply("+", other)

    def __sub__(self, other: "Operand") -> "Expr":
        return self._apply("-", other)

    def __mul__(self, other: "Operand") -> "Expr":
        return self._apply("*", other)

    def __truediv__(self, other: "Operand") -> "Expr":
        return self._apply("/", other)

    def __mod__(self, other: "Operand") -> "Expr":
        return self._apply("%", other)

    def __neg__(self) -> "Expr":
        return lit(0) - self

    def __abs__(self) -> "Expr":
        return case((self < 0, -self), otherwise=self) if self.type.exact else Expr("abs", self.type, self)

    def _apply(self, op: Comparison | Arithmetic, other: "Operand") -> "Expr":
        from dq_ops.sql.operators import apply  # the operators are built of expressions

        return apply(self, op, lit(other))


Operand = Expr | Scalar | timedelta | None


def _is_per_row(op: Op, args: Sequence[Expr]) -> bool:
    if op == "window":  # it makes an aggregate a value of each row
        return True
    if op == "every" and args[1].detail == 0:  # the outermost one binds the last variable
        return args[0].per_row
    if op in AGGREGATES or op in ("variable", "sql"):
        return False
    return all(arg.per_row for arg in args)


def lit(value: Operand) -> Expr:
    match value:
        case Expr():
            return value
        case None:
            return null(NULL)
        case bool():
            return constant(value, BOOLEAN)
        case types.FarTime():
            return constant(value.ticks, value.type)
        case str():
            return constant(value, TEXT)
        case datetime():
            # Not by astimezone, since UTC may already be in the year 10000.
            since_epoch = value.replace(tzinfo=None) - EPOCH - (value.utcoffset() or timedelta())
            micros = since_epoch // MICROSECOND
            nanos = getattr(value, "nanosecond", 0)
            type = Type("timestamp", scale=3 if nanos else 0, zoned=value.utcoffset() is not None)
            return constant(micros + Decimal(nanos) / 1000 if nanos else micros, type)
        case date():
            return constant((value - EPOCH.date()).days, types.DATE)
        case time():
            return constant((datetime.combine(EPOCH, value, None) - EPOCH) // MICROSECOND, types.TIME)
        case timedelta():
            return constant(value // MICROSECOND, types.DURATION)
    whole, _, fraction = f"{Decimal(str(value)):f}".partition(".")
    fraction = fraction.rstrip("0")
    digits = len(whole.lstrip("-0")) + len(fraction)
    if digits > MOST_DIGITS or not whole[-1].isdigit():
        return constant(float(value), DOUBLE)
    return constant(Decimal(f"{whole}.{fraction}") if fraction else int(whole), types.decimal(digits, len(fraction)))


def constant(value: Hashable, type: Type) -> Expr:
    return Expr("literal", type, detail=value)


def null(type: Type) -> Expr:
    return constant(None, type)


def standing_for(meaning: Expr, spelling: Expr) -> Expr:
    """Engines work out the spelling. A stored state knows it as the plainer expression that it stands for."""
    return Expr("same", spelling.type, spelling, detail=meaning)


def regex(pattern: str, whole: bool = False) -> Expr:
    try:
        return Expr("pattern", TEXT, detail=(check_pattern(pattern), whole))
    except ValueError as error:
        raise SqlError(str(error)) from None


def elements_of(exprs: Iterable[Expr]) -> tuple[Expr, ...]:
    return tuple(dict.fromkeys(element for expr in exprs for element in expr.elements))


def parts_of(exprs: Sequence[Expr], ready: Collection[Expr] = ()) -> dict[Expr, None]:
    """The expressions and their operands, down to the leaves and to what is already computed."""
    found: dict[Expr, None] = {}
    stack = list(reversed(exprs))
    while stack:
        expr = stack.pop()
        if expr in found:
            continue
        found[expr] = None
        if expr.op not in LEAVES and expr not in ready:
            stack += reversed(expr.args)
    return found


def condition(expr: Expr) -> Expr:
    if not isinstance(expr, Expr):
        raise RuleError("a condition must be an expression; write a.eq(b), not a == b")
    if expr.type.kind not in ("boolean", "null"):
        raise RuleError(f"expected a condition that is true or false, not {expr.type.kind}")
    return null(BOOLEAN) if expr.type.kind == "null" else expr


def _connect(op: Op, neutral: Expr, conditions: Iterable[Expr]) -> Expr:
    parts: dict[Expr, None] = {}
    for each in map(condition, conditions):
        if each.op == op:
            parts |= dict.fromkeys(each.args)
        elif each is not neutral:
            parts[each] = None
    decisive = FALSE if neutral is TRUE else TRUE
    if decisive in parts:
        return decisive
    if len(parts) > 1:
        return Expr(op, BOOLEAN, *parts)
    return next(iter(parts), neutral)


def all_of(conditions: Iterable[Expr]) -> Expr:
    return _connect("and", TRUE, conditions)


def any_of(conditions: Iterable[Expr]) -> Expr:
    return _connect("or", FALSE, conditions)


def case(*branches: tuple[Expr, Operand], otherwise: Operand = None) -> Expr:
    """The value of the first branch whose condition holds."""
    from dq_ops.sql.operators import unify

    *values, last = unify(*(lit(value) for _, value in branches), lit(otherwise))
    args: list[Expr] = []
    for (when, _), value in zip(branches, values, strict=True):
        if when is TRUE:
            last = value
            break
        if when is not FALSE:
            args += [condition(when), value]
    return Expr("case", last.type, *args, last) if args else last


def coalesce(*values: Operand) -> Expr:
    from dq_ops.sql.operators import unify

    alike = unify(*map(lit, values))
    return Expr("coalesce", alike[0].type, *alike) if len(alike) > 1 else alike[0]


def concat(*parts: Operand) -> Expr:
    """NULL if any part is."""
    return Expr("concat", TEXT, *parts)


TRUE = lit(True)
FALSE = lit(False)
