"""Kernels on text. But for `concat`, every operand after the first must be a constant."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dq_ops.backends.local.kernels.arrays import TEXT, NoKernelError, text_parts
from dq_ops.backends.local.kernels.matching import spelled
from dq_ops.backends.local.kernels.numbers import Kernels
from dq_ops.sql.expr import Expr

NOTHING = pa.scalar("", TEXT)
LAST_GROUP = 9  # that a replacement can name


def _constants(expr: Expr) -> list[Any]:
    operands = expr.args[1:]
    if not all(operand.op in ("literal", "pattern") for operand in operands):
        raise NoKernelError
    return [operand.detail for operand in operands]


def _length(expr: Expr, texts: pa.Array) -> pa.Array:
    _, content = text_parts(texts)
    is_ascii = np.frombuffer(content, np.uint8).max(initial=0) < 128
    return pc.binary_length(texts) if is_ascii else pc.utf8_length(texts)


def _trim(function: Callable[..., pa.Array], expr: Expr, texts: pa.Array, *_: Any) -> pa.Array:
    (characters,) = _constants(expr)
    return function(texts, characters)


def _change_case(function: Callable[..., pa.Array], expr: Expr, texts: pa.Array) -> pa.Array:
    if pc.string_is_ascii(texts).false_count:
        raise NoKernelError
    return function(texts)


def _substring(expr: Expr, texts: pa.Array, *_: Any) -> pa.Array:
    start, length = _constants(expr)
    if not (isinstance(start, int) and isinstance(length, int) and 1 <= start < 2**31 and 0 <= length < 2**31):
        raise NoKernelError
    # In two steps, since Arrow sets aside memory for the longest result that an end could allow.
    rest = pc.utf8_slice_codeunits(texts, start - 1) if start > 1 else texts
    if length >= pc.max(pc.binary_length(rest)).as_py():
        return rest
    return pc.utf8_slice_codeunits(rest, 0, length)


def _left_pad(expr: Expr, texts: pa.Array, *_: Any) -> pa.Array:
    width, filler = _constants(expr)
    if len(filler) != 1 or not isinstance(width, int) or width < pc.max(pc.utf8_length(texts)).as_py():
        raise NoKernelError
    return pc.utf8_lpad(texts, width, filler)


def _replace(expr: Expr, texts: pa.Array, *_: Any) -> pa.Array:
    old, new = _constants(expr)
    return pc.replace_substring(texts, old, new) if old else texts


def _split_part(expr: Expr, texts: pa.Array, *_: Any) -> pa.Array:
    separator, number = _constants(expr)
    if len(separator) != 1 or number not in (1, 2):
        raise NoKernelError
    with_enough_pieces = pc.binary_join_element_wise(texts, NOTHING, pa.scalar(separator, TEXT))
    return pc.list_element(pc.split_pattern(with_enough_pieces, separator, max_splits=number), number - 1)


def _regex_replace(expr: Expr, texts: pa.Array, *_: Any) -> pa.Array:
    pattern, replacement = _constants(expr)
    if "\\" in replacement:
        raise NoKernelError
    return pc.replace_substring_regex(texts, spelled(*pattern), replacement)


def _regex_extract(expr: Expr, texts: pa.Array, *_: Any) -> pa.Array:
    (pattern, is_whole), group = _constants(expr)
    if not is_whole or group > LAST_GROUP:
        raise NoKernelError
    groups = pc.replace_substring_regex(texts, spelled(pattern, is_whole), f"\\{group}")
    return pc.if_else(pc.match_substring_regex(texts, spelled(pattern, is_whole)), groups, NOTHING)


TEXTS: Kernels = {
    "concat": lambda expr, *parts: pc.binary_join_element_wise(*parts, NOTHING),
    "length": _length,
    "lower": partial(_change_case, pc.ascii_lower),
    "upper": partial(_change_case, pc.ascii_upper),
    "trim": partial(_trim, pc.utf8_trim),
    "ltrim": partial(_trim, pc.utf8_ltrim),
    "rtrim": partial(_trim, pc.utf8_rtrim),
    "left_pad": _left_pad,
    "substring": _substring,
    "split_part": _split_part,
    "replace": _replace,
    "regex_replace": _regex_replace,
    "regex_extract": _regex_extract,
}
