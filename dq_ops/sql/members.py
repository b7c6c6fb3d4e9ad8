"""Whether a value is in a list. Lists can be long, so their members never become expressions."""

from collections.abc import Sequence
from datetime import date, time
from decimal import Decimal
from typing import Any

from dq_ops.model.errors import RuleError
from dq_ops.model.values import Numeric, Scalar, exact, parse_number, parse_time, show
from dq_ops.sql import times
from dq_ops.sql.expr import FALSE, Expr, lit
from dq_ops.sql.types import BOOLEAN, FLOAT32, Type, to_float32

BOOLEANS = {"true": True, "1": True, "false": False, "0": False, "1.0": True, "0.0": False}


def is_among(value: Expr, members: Sequence[Scalar], zone: str, lenient: bool) -> Expr:
    """Never NULL. A number that the type cannot hold equals nothing; a date in another format is a mistake."""
    value = times.instant(value, zone) if value.type.dated else value
    held = dict.fromkeys(_held(member, value.type, zone) for member in members)
    if None in held and not (lenient or value.type.numeric):
        odd = next(member for member in members if _held(member, value.type, zone) is None)
        raise RuleError(f"{show(odd)} is not a {value.type.kind}; write ISO 8601 for times, and true or false")
    held.pop(None, None)
    return Expr("in", BOOLEAN, value, detail=tuple(held)).is_true() if held else FALSE


def _held(member: Scalar, type: Type, zone: str) -> Any:
    if type.kind == "text":
        return member
    if type == BOOLEAN:
        return BOOLEANS.get(str(member).lower())
    parsed: Scalar | None = member
    if isinstance(member, str):
        parsed = parse_number(member) if type.numeric else parse_time(member)
    if type.numeric and isinstance(parsed, Numeric):
        return _number(parsed, type)
    if type.dated and isinstance(parsed, date):
        return times.instant(lit(parsed), zone).detail
    return lit(parsed).detail if type.kind == "time" and isinstance(parsed, time) else None


def _number(number: Numeric, type: Type) -> Numeric | None:
    if not type.exact:
        return to_float32(float(number)) if type == FLOAT32 else float(number)
    steps = exact(number) * 10**type.scale
    if steps.denominator > 1 or abs(steps) >= 10**type.digits:
        return None
    return int(number) if number == int(number) else Decimal(str(number))
