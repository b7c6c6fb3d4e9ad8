"""Portable types.

Inside an expression every temporal value is an integer: days for a date, microseconds for the rest. So no
comparison, literal or fetched value depends on a session's or a driver's time zone.
"""

import math
import struct
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, timezone
from decimal import Decimal
from typing import Any, Literal

Kind = Literal[
    "integer", "decimal", "float", "boolean", "text", "binary", "date", "time", "timestamp", "duration",
    "array", "struct", "map", "json", "null", "other",
]  # fmt: skip

EPOCH = datetime(1970, 1, 1)
SECOND = 10**6
DAY = 86_400 * SECOND
MICROSECOND = timedelta(microseconds=1)
HOUR = timedelta(hours=1)
MOST_DIGITS = 38
FAR_AWAY = 2**62  # stands for an infinite timestamp, with room for arithmetic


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

    @property
    def has_keys(self) -> bool:
        """Whether it is or holds a struct or a map."""
        return self.kind in ("struct", "map") or (self.item is not None and self.item.has_keys)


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


class FarTime(str):
    """A date or a timestamp outside the years 1 to 9999, which Python's own types cannot hold, in ISO 8601."""

    ticks: int
    """As in expressions: days for a date, or else microseconds."""
    type: Type

    def __new__(cls, ticks: int, type: Type) -> "FarTime":
        import numpy as np  # slow to import, and such times are rare

        text = str(np.datetime64(ticks, "D" if type == DATE else "us")).removesuffix(".000000")
        self = super().__new__(cls, f"{text}+00:00" if type.zoned else text)
        self.ticks = ticks
        self.type = type
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return FarTime, (self.ticks, self.type)


def _instant(since_epoch: timedelta) -> datetime:
    """In UTC. Where that is just outside the years 1 to 9999, it is in the nearest zone that is not."""
    too_late = since_epoch - (datetime.max - EPOCH)
    too_early = (datetime.min - EPOCH) - since_epoch
    offset = timedelta()
    if too_late > timedelta():
        offset = -math.ceil(too_late / HOUR) * HOUR
    elif too_early > timedelta():
        offset = math.ceil(too_early / HOUR) * HOUR
    if abs(offset) >= timedelta(days=1):
        raise OverflowError
    return (EPOCH + (since_epoch + offset)).replace(tzinfo=timezone(offset))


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
            case "timestamp" if type.zoned:
                return _instant(timedelta(microseconds=int(raw)))
            case "timestamp":
                return EPOCH + timedelta(microseconds=int(raw))
            case "duration":
                return timedelta(microseconds=int(raw))
    except OverflowError:
        micros = raw * DAY if type == DATE else raw
        if type.dated and abs(micros) < FAR_AWAY // 2:
            return FarTime(int(raw), type)
        return float("inf") if raw > 0 else float("-inf")
    return raw
