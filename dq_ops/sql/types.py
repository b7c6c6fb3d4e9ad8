"""Portable types.

Inside an expression every temporal value is an integer: days for a date, microseconds for the rest. So no
comparison, literal or fetched value depends on a session's or a driver's time zone.
"""

import struct
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from typing import Any, Literal

Kind = Literal[
    "integer", "decimal", "float", "boolean", "text", "binary", "date", "time", "timestamp", "duration",
    "array", "struct", "map", "json", "null", "other",
]  # fmt: skip

EPOCH = datetime(1970, 1, 1)
SECOND = 10**6
DAY = 86_400 * SECOND
MOST_DIGITS = 38


@dataclass(frozen=True)
class Type:
    kind: Kind
    digits: int = 0
    scale: int = 0
    """Digits after the point; 3 on a timestamp or duration that has nanoseconds."""
    zoned: bool = False
    item: "Type | None" = None
    fields: tuple[tuple[str, "Type"], ...] = ()

    @property
    def exact(self) -> bool:
        return self.kind in ("integer", "decimal")

    @property
    def numeric(self) -> bool:
        return self.exact or self.kind == "float"

    @property
    def dated(self) -> bool:
        return self.kind in ("date", "timestamp")

    @property
    def nested(self) -> bool:
        return self.kind in ("array", "struct", "map")


def decimal(digits: int, scale: int) -> Type:
    return Type("decimal" if scale else "integer", max(digits, scale, 1), scale)


INTEGER = Type("integer", 19)
ANY_DECIMAL = Type("decimal", 2000, 1000)  # PostgreSQL's numeric, which has no fixed scale
FLOAT32 = Type("float", 7)
DOUBLE = Type("float", 15)
BOOLEAN = Type("boolean")
TEXT = Type("text")
DATE = Type("date")
TIME = Type("time")
WALL_CLOCK = Type("timestamp")
INSTANT = Type("timestamp", zoned=True)
DURATION = Type("duration")
JSON = Type("json")
NULL = Type("null")


def to_float32(number: float) -> float:
    """The shortest decimal that stands for the nearest float32: 0.1, not 0.10000000149."""
    if not abs(number) < 3.4028235e38:
        return number
    packed = struct.pack("f", number)
    shorter = (float(f"{struct.unpack('f', packed)[0]:.{digits}g}") for digits in range(1, 10))
    return next(near for near in shorter if abs(near) <= 3.4028235e38 and struct.pack("f", near) == packed)


def decode(raw: Any, type: Type) -> Any:
    """The Python value of what an engine returned."""
    if raw is None:
        return None
    try:
        match type.kind:
            case "integer":
                return int(raw)
            case "decimal":
                return Decimal(raw)
            case "float":
                return to_float32(raw) if type == FLOAT32 else float(raw)
            case "binary":
                return bytes(raw)
            case "date":
                return (EPOCH + timedelta(days=int(raw))).date()
            case "time":
                return (EPOCH + timedelta(microseconds=int(raw))).time()
            case "timestamp" if raw != int(raw):
                import pandas as pd  # only its timestamps hold nanoseconds

                return pd.Timestamp(int(raw * 1000), tz=UTC if type.zoned else None)
            case "timestamp":
                return (EPOCH + timedelta(microseconds=int(raw))).replace(tzinfo=UTC if type.zoned else None)
            case "duration":
                return timedelta(microseconds=int(raw))
    except OverflowError:
        return float("inf") if raw > 0 else float("-inf")
    return raw
