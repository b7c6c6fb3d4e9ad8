"""The values that a suite may hold, and how they are written in a report."""

import math
import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from fractions import Fraction
from numbers import Integral, Real
from typing import Annotated, Any, TypeVar
from uuid import UUID

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainSerializer,
    PlainValidator,
    StrictInt,
    TypeAdapter,
    WrapSerializer,
)

from dq_ops.model.fields import Parsed

PLAIN_NUMBER = r" *[+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)? *"
LONGEST_TEXT = 200
LONGEST_SECONDS = timedelta.max.days * 86_400
UNITS = {"w": 604_800, "d": 86_400, "h": 3_600, "m": 60, "s": 1}

Numeric = int | float | Decimal
Ordinal = Numeric | datetime | date | time
Scalar = Ordinal | bool | str


class Strict(BaseModel):
    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        coerce_numbers_to_str=True,
        validate_by_name=True,
        serialize_by_alias=True,
        use_attribute_docstrings=True,
        defer_build=True,
    )


def parse_number(text: str) -> Numeric | None:
    """The number exactly as written: a float only where that loses nothing."""
    if not re.fullmatch(PLAIN_NUMBER, text):
        return None
    if re.fullmatch(r" *[+-]?[0-9]{1,100} *", text):
        return int(text)
    near = float(text)
    if not math.isfinite(near):
        return None
    return near if not near or Decimal(repr(near)) == Decimal(text) else Decimal(text)


def parse_time(text: str) -> datetime | date | time | None:
    try:
        if re.fullmatch(r"\d{4}-\d\d-\d\d", text):
            return date.fromisoformat(text)
        if re.match(r"\d{4}-\d\d-\d\d[T ]", text):
            return datetime.fromisoformat(text)
        if re.fullmatch(r"\d\d:\d\d(:\d\d(\.\d+)?)?", text):
            return time.fromisoformat(text)
    except ValueError:
        return None
    return None


def exact(number: Numeric | Fraction) -> Fraction:
    """A float stands for the decimal that it prints as: 0.1 is one tenth."""
    return Fraction(repr(number)) if isinstance(number, float) else Fraction(number)


def as_number(value: object) -> Numeric:
    number = parse_number(value) if isinstance(value, str) else value
    if isinstance(number, Integral) and not isinstance(number, bool):
        return int(number)
    if isinstance(number, Decimal) and number.is_finite():
        return number
    if isinstance(number, Real) and not isinstance(number, bool) and math.isfinite(number):
        return float(number)
    if isinstance(value, str) and value.endswith("%"):
        raise ValueError(f"{show(value)} is not a number; write a share from 0 to 1, such as 0.05 for 5%")
    raise ValueError(f"{show(value)} is not a number; write plain digits, with a point for decimals")


def native(value: Any) -> Any:
    """A NumPy scalar as Python's own."""
    if getattr(value, "shape", None) != ():
        return value
    kind = value.dtype.kind
    return (value.astype(f"{kind}8[us]") if kind in "mM" else value).item()


def as_ordinal(value: object) -> Ordinal:
    value = native(value)
    moment = parse_time(value.strip()) if isinstance(value, str) else value
    if isinstance(moment, date | time):
        return moment
    try:
        return as_number(value)
    except ValueError:
        raise ValueError(f"{show(value)} is not a number (1250.5), a date (2026-01-31) or a time (09:30)") from None


def as_scalar(value: object) -> Scalar | None:
    value = str(value) if isinstance(value, UUID) else native(value)
    if value is None or (value == value) is not True:  # NaN and NaT, and pd.NA, which is not even unequal
        return None
    if isinstance(value, bool | date | time):
        return value
    if isinstance(value, str):
        return str.__str__(value)
    if isinstance(value, Real | Decimal):
        return as_number(value)
    raise ValueError(f"expected text, a number, a date or a boolean, not a {type(value).__name__}")


def as_duration(value: object) -> timedelta:
    value = native(value)
    if isinstance(value, timedelta):
        return value
    text = str(value).strip().lower()
    part = r"(\d+(?:\.\d+)?) *([wdhms]) *"
    if re.fullmatch(rf"[+-]?({part})+", text):
        seconds = sum(Decimal(count) * UNITS[unit] for count, unit in re.findall(part, text))
        if seconds > LONGEST_SECONDS:
            raise ValueError(f"{show(value)} is too long a duration")
        return timedelta(microseconds=int(seconds * 10**6)) * (-1 if text[0] == "-" else 1)
    # Months and years have no fixed length, so only the part after T may hold an M.
    if re.fullmatch(r"-?p(?=.)(\d+w)?(\d+d)?(t(?=.)(\d+h)?(\d+m)?([\d.]+s)?)?", text):
        return TypeAdapter(timedelta).validate_python(text.upper())
    if text == "0":
        return timedelta()
    raise ValueError(f"{show(value)} is not a duration; write 90m, 6h, 2d or ISO 8601 (PT90M)")


def duration_text(duration: timedelta) -> str:
    rest = Decimal(abs(duration) // timedelta(microseconds=1)) / 10**6
    parts = ""
    for unit in "dhm":
        count, rest = divmod(rest, UNITS[unit])
        if count:
            parts += f"{count:f}{unit}"
    if rest or not parts:
        parts += f"{rest.normalize():f}s"
    return ("-" if duration < timedelta() else "") + parts


def as_ordinal_or_duration(value: object) -> Ordinal | timedelta:
    for read in (as_ordinal, as_duration):
        with suppress(ValueError):
            return read(value)
    raise ValueError(f"{show(value)} is not a number (1250.5), a date (2026-01-31), a time (09:30) or a duration (90m)")


def _with_durations_as_text(value: object, serialize: Callable[[Any], Any]) -> Any:
    return duration_text(value) if isinstance(value, timedelta) else serialize(value)


def as_list(value: object) -> object:
    if isinstance(value, set | frozenset):
        return sorted(value, key=str)
    if hasattr(value, "tolist"):
        return value.tolist()
    return [value] if isinstance(value, Scalar) else value


Item = TypeVar("Item")
OneOrMore = Annotated[tuple[Item, ...], BeforeValidator(as_list, json_schema_input_type=list[Item] | Item)]
Listed = Parsed[OneOrMore[Item], Item | Iterable[Item]]
"""The type of a field that holds a tuple, and takes one item or any collection."""
Count = Annotated[StrictInt, Field(ge=0), BeforeValidator(native)]
Number = Annotated[Numeric, PlainValidator(as_number, json_schema_input_type=float)]
Bound = Annotated[Ordinal, PlainValidator(as_ordinal, json_schema_input_type=float | str)]
BoundOrDuration = Annotated[
    Ordinal | timedelta,
    PlainValidator(as_ordinal_or_duration, json_schema_input_type=float | str),
    WrapSerializer(_with_durations_as_text),
]
Value = Annotated[Scalar | None, PlainValidator(as_scalar, json_schema_input_type=str | float | bool | None)]
Duration = Annotated[
    timedelta, PlainValidator(as_duration, json_schema_input_type=str), PlainSerializer(duration_text, str)
]


def plain(value: object) -> Any:
    """The value as strict JSON of bounded size."""
    match value:
        case None | bool() | int():
            return value
        case float() if math.isnan(value):
            return None
        case float():
            return value if math.isfinite(value) else str(value)
        case Fraction():
            return int(value) if value.denominator == 1 else float(value)
        case Decimal() if value.is_finite():
            return plain(Fraction(value))
        case date() | time():
            return value.isoformat()
        case timedelta():
            return duration_text(value)
        case bytes() | bytearray():
            return plain(value.hex())
    text = str(value)
    return text if len(text) <= LONGEST_TEXT else text[:LONGEST_TEXT] + "…"


def show(value: object) -> str:
    """The value for a message."""
    if isinstance(value, tuple):
        return f"({show_all(value)})"
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e15:
        return str(int(value))
    if isinstance(value, str):
        return repr(plain(value))
    return str(value if isinstance(value, Decimal) else plain(value))


def show_all(values: Sequence[object], most: int = 8) -> str:
    rest = f" and {len(values) - most:,} more" if len(values) > most else ""
    return ", ".join(map(show, values[:most])) + rest
