"""A block of JSON, record by record. That is slow, but it learns any shape, and finds the line of any damage."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from decimal import Decimal, InvalidOperation
from functools import cache, partial
from itertools import accumulate, chain
from typing import Any

import pyarrow as pa

from dq_ops.backends.files.json_blocks import Block, Lines, Objects, damaged_at
from dq_ops.backends.files.json_shapes import Kind, Shape
from dq_ops.backends.files.limits import MOST_DEPTH, TOO_DEEP, TOO_LARGE
from dq_ops.model.errors import DataError

SPACE = re.compile(r"[ \t\r\n\ufeff]*")
SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")
LAST_COMMA = re.compile(r",\s*[}\]]")
NOT_JSON = "this is not valid JSON; is the file cut?"
LONG_DIGITS = 16
LONGEST_TOKEN = len("-Infinity")
LONG_FRACTION = "|".join(
    [
        # More digits than a double is written with.
        r"0\.0*[1-9]\d{17}",
        *(rf"[1-9]\d{{{whole - 1}}}\.\d{{{18 - whole}}}" for whole in range(1, 14)),
        r"\d{18,}[eE]",
        # Cents on an amount that leaves them no room.
        r"\d{14,}\.",
        # A size that a double may lack.
        r"0\.0{99}",
        r"[\d.]+[eE][+-]?\d{3}",
    ]
)
STARTS_AS_LONG_FRACTION = re.compile(f"-?(?:{LONG_FRACTION})").match


class Integer(str):
    """As it was written."""


class Fraction(str):
    """As it was written."""


PLAIN_KINDS = {bool: Kind.BOOLEAN, str: Kind.STRING, list: Kind.LIST, dict: Kind.OBJECT}


def _distinct(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    record = dict(pairs)
    if len(record) < len(pairs):
        raise KeyError
    return record


DECODER = json.JSONDecoder(
    object_pairs_hook=_distinct, parse_int=Integer, parse_float=Fraction, parse_constant=Fraction
)


def records_of(block: Block) -> list[dict[str, Any]]:
    if not isinstance(block, Lines):
        return list(_records(block, block.offset, block.text))
    records = []
    offset = block.offset
    for line in block.text.split(b"\n"):
        found = list(_records(block, offset, line))
        if len(found) > 1:
            raise damaged_at(block.file, offset, "each line must be one JSON object")
        records += found
        offset += len(line) + 1
    return records


def _records(block: Block, offset: int, content: bytes) -> Iterator[dict[str, Any]]:
    text = content.decode(errors="ignore")  # only a block that was cut can end inside a character

    def after_space(position: int) -> int:
        return SPACE.match(text, position).end()  # type: ignore[union-attr]

    def refuse(position: int, problem: str) -> DataError:
        before = text.rstrip()[:position]
        return damaged_at(block.file, offset + len(before.encode()), problem)

    at = after_space(0)
    while at < len(text):
        if text[at] != "{":
            raise refuse(at, "JSON has no comments" if text[at] in "/#" else "each record must be a JSON object")
        try:
            record, end = DECODER.raw_decode(text, at)
            if SURROGATE.search(text, at, end):
                _spelling(record).encode()
        except json.JSONDecodeError as error:
            runs_on = error.msg.startswith("Unterminated") or error.pos >= len(text) - LONGEST_TOKEN
            if runs_on and isinstance(block, Objects) and block.is_cut:
                raise refuse(at, TOO_LARGE) from None
            comma = text.rfind(",", at, error.pos + 1)  # versions of Python point at it or past it
            has_last_comma = comma >= 0 and LAST_COMMA.match(text, comma) and not text[comma + 1 : error.pos].strip()
            problem = "JSON has no comma before } or ]" if has_last_comma else NOT_JSON
            raise refuse(error.pos, problem) from None
        except UnicodeEncodeError:
            raise refuse(at, "this record has half of a character, as a \\u escape") from None
        except KeyError:
            raise refuse(at, "a key is repeated in this record") from None
        except RecursionError:
            raise refuse(at, TOO_DEEP) from None
        yield record
        at = after_space(end)
        if isinstance(block, Objects) and block.is_cut:
            return


def shape_of(values: Sequence[Any], depth: int = 0) -> Shape:
    """It raises RecursionError if they are nested too deep."""
    if depth > MOST_DEPTH:
        raise RecursionError
    types = set(map(type, values))
    kinds = Kind.NOTHING
    for found in types & PLAIN_KINDS.keys():
        kinds |= PLAIN_KINDS[found]
    if Integer in types:
        kinds |= Kind.INTEGER
        for number in _only(Integer, values):
            if len(number) >= LONG_DIGITS:
                kinds |= _integer_kind(number)
    if Fraction in types:
        long = filter(STARTS_AS_LONG_FRACTION, _only(Fraction, values))
        kinds |= Kind.FRACTION if all(map(_is_a_double, long)) else Kind.LONG_FRACTION

    by_key = defaultdict(list)
    item = None
    if dict in types:
        for key, value in chain.from_iterable(map(dict.items, _only(dict, values))):
            by_key[key].append(value)
    if list in types:
        item = shape_of(list(chain.from_iterable(_only(list, values))), depth + 1)
    fields = {key: shape_of(inner, depth + 1) for key, inner in by_key.items()}
    return Shape().joined(Shape(kinds, fields, item))  # which drops the fields if they are too many


def _only(wanted: type, values: Sequence[Any]) -> list[Any]:
    return [value for value in values if type(value) is wanted]


def _integer_kind(number: str) -> Kind:
    digits = len(number.removeprefix("-"))
    if digits < LONG_DIGITS:
        return Kind.INTEGER
    if digits > len(str(2**64)) or not -(2**63) <= int(number) < 2**64:
        return Kind.VAST_INTEGER
    return Kind.LONG_INTEGER if int(number) < 2**63 else Kind.UNSIGNED_INTEGER


def _is_a_double(number: str) -> bool:
    """Whether the nearest double gives back every digit that was written."""
    with suppress(InvalidOperation):  # an exponent beyond even a Decimal
        written = Decimal(number)
        digits = "".join(map(str, written.as_tuple().digits)).rstrip("0")
        nearest = float(number)
        return written in (Decimal(repr(nearest)), Decimal(f"{nearest:.{max(len(digits), 1)}g}"))
    return False


def columns_of(objects: Sequence[dict[str, Any]], shape: Shape) -> list[pa.Array]:
    """The shape must cover them."""
    rows = len(objects)
    by_key: dict[str, list[Any]] = defaultdict(lambda: [None] * rows)
    for row, each in enumerate(objects):
        for key, value in each.items():
            by_key[key][row] = value
    nulls = cache(partial(pa.nulls, rows))
    return [_array(by_key[key], inner) if key in by_key else nulls(inner.type) for key, inner in shape.fields.items()]


def _array(values: list[Any], shape: Shape) -> pa.Array:
    if pa.types.is_nested(shape.type):
        missing = pa.array([value is None for value in values], pa.bool_())
        if shape.item is None:
            columns = columns_of([value or {} for value in values], shape)
            return pa.StructArray.from_arrays(columns, fields=list(shape.type), mask=missing)
        lists = [value or [] for value in values]
        offsets = pa.array(accumulate(map(len, lists), initial=0), pa.int32())
        return pa.ListArray.from_arrays(offsets, _array(list(chain.from_iterable(lists)), shape.item), mask=missing)
    if shape.type in (pa.null(), pa.bool_()):
        return pa.array(values, shape.type)
    if shape.kinds & (Kind.BOOLEAN | Kind.LIST | Kind.OBJECT):
        values = [value if value is None or isinstance(value, str) else _spelling(value) for value in values]
    return pa.array(values, pa.string()).cast(shape.type)


def _spelling(value: object) -> str:
    """Without white space, and with its numbers as they were written."""
    if isinstance(value, Integer | Fraction):
        return value
    if isinstance(value, dict):
        return "{" + ",".join([f"{_spelling(key)}:{_spelling(inner)}" for key, inner in value.items()]) + "}"
    if isinstance(value, list):
        return "[" + ",".join(map(_spelling, value)) + "]"
    return json.dumps(value, ensure_ascii=False)
