"""Expressions on one text column of a frame, worked out once for each distinct value instead of once a row."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dq_ops.model.patterns import classes_in
from dq_ops.sql.expr import Expr, parts_of
from dq_ops.sql.primitives import LEAVES, Op
from dq_ops.sql.table import readable
from dq_ops.sql.types import TEXT

FEWEST_ROWS = 100_000
"""Below this, the work saved is less than the work of setting it up."""
PROBES, PROBE_ROWS = 8, 1024
SLICE = 1 << 16
NOT_OF_ONE_VALUE: tuple[Op, ...] = (*LEAVES, "lookup", "window", "rows", "draw")
CHEAP: tuple[Op, ...] = ("column", "read_text", "shared", "is_null", "not")
SEE_ONLY_SHAPE: tuple[Op, ...] = (*CHEAP, "case", "length", "matches", "in")
Columns = dict[Expr, pa.Array]


def _largest(exprs: Iterable[Expr], fits: Callable[[Expr], bool], done: Collection[Expr] = ()) -> Iterator[Expr]:
    seen, stack = set(done), list(exprs)
    while stack:
        if (expr := stack.pop()) not in seen and expr.op not in LEAVES and not expr.is_literal:
            seen.add(expr)
            if fits(expr):
                yield expr
            else:
                stack += expr.args


def by_text_column(exprs: Iterable[Expr], done: Collection[Expr]) -> dict[Expr, list[Expr]]:
    """For each stored text column, the largest parts of these expressions that depend on its value alone."""

    @cache
    def inputs(expr: Expr) -> frozenset[Expr]:
        return frozenset([expr]) if expr.op in NOT_OF_ONE_VALUE else frozenset().union(*map(inputs, expr.args))

    def is_of_one_value(expr: Expr) -> bool:
        is_plain = expr.per_row and not expr.type.nested and expr.type.kind != "json"
        return is_plain and [(each.op, each.type) for each in inputs(expr)] == [("column", TEXT)]

    found: defaultdict[Expr, list[Expr]] = defaultdict(list)
    for expr in _largest(exprs, is_of_one_value, done):
        (column,) = inputs(expr)
        if expr is not readable(column):
            found[column].append(expr)
    return found


def worked_out(
    stored: pa.Array | pa.ChunkedArray, exprs: Sequence[Expr], evaluate: Callable[[pa.Array, Sequence[Expr]], pa.Table]
) -> Columns:
    """The values of these expressions, or of parts of them. `evaluate` gives those of a few texts."""
    text = pa.chunked_array(getattr(stored, "chunks", [stored]))
    if pa.types.is_string_view(text.type) or _are_cheap(exprs):
        return {}
    if pa.types.is_dictionary(text.type) or _repeats(_probed(text)):
        encoded = pc.dictionary_encode(text)
    else:  # ids and free text differ, but mostly not in any way that their patterns can tell
        exprs = list(_largest(exprs, _sees_only_shape))
        table = _stand_ins(exprs)
        if _are_cheap(exprs) or not _repeats(pa.chunked_array(_shapes(_probed(text), table))):
            return {}
        encoded = pa.chunked_array(map(pc.dictionary_encode, _shapes(text, table)))
    encoded = encoded.combine_chunks()
    distinct = pa.concat_arrays([encoded.dictionary, pa.nulls(1, encoded.dictionary.type)])
    codes = encoded.indices.cast(pa.from_numpy_dtype(np.min_scalar_type(-len(distinct)))).fill_null(len(distinct) - 1)
    return {
        expr: pa.DictionaryArray.from_arrays(codes, values.combine_chunks(), safe=False)
        for expr, values in zip(exprs, evaluate(distinct, exprs).columns, strict=True)
    }


def _are_cheap(exprs: Sequence[Expr]) -> bool:
    return all(part.op in CHEAP for part in parts_of(exprs))


def _probed(text: pa.ChunkedArray) -> pa.ChunkedArray:
    step = max(len(text) // PROBES, PROBE_ROWS)
    return pa.chunked_array([chunk for at in range(0, len(text), step) for chunk in text.slice(at, PROBE_ROWS).chunks])


def _repeats(probed: pa.ChunkedArray) -> bool:
    return bool(2 * pc.count_distinct(probed).as_py() <= len(probed) - probed.null_count)


def _sees_only_shape(expr: Expr) -> bool:
    """Whether all that it does with the text is to measure it, match it and look for it in lists."""
    parts = parts_of([expr])
    readers = (part for part in parts if any(arg.type == TEXT for arg in part.args))
    is_of_text = any(part.op == "column" for part in parts)
    return is_of_text and expr.type != TEXT and all(part.op in SEE_ONLY_SHAPE for part in readers)


def _stand_ins(exprs: Sequence[Expr]) -> bytes:
    """For each ASCII character, the first that none of these expressions can tell from it. Other bytes stay."""
    classes: set[frozenset[int]] = set()
    for part in parts_of(exprs):
        if part.op == "pattern":
            classes |= classes_in(part.detail[0])
        if part.op == "in" and part.args[0].type == TEXT:
            classes |= {frozenset([ord(character)]) for character in set("".join(part.detail))}
    first: dict[tuple[bool, ...], int] = {}
    alike = [first.setdefault(tuple(code in each for each in classes), code) for code in range(128)]
    return bytes([*alike, *range(128, 256)])


def _shapes(text: pa.ChunkedArray, table: bytes) -> Iterator[pa.Array]:
    """The text in stand-ins, as `Flat 12` may be `Aaaa 00`. In slices, so that the column is never held twice."""
    for start in range(0, len(text), SLICE):
        part = pa.concat_arrays(text.slice(start, SLICE).chunks)
        present, offsets, content = part.buffers()
        shaped = pa.py_buffer(content.to_pybytes().translate(table))
        yield pa.Array.from_buffers(part.type, len(part), [present, offsets, shaped], offset=part.offset)
