"""What Arrow can work out about a text column in memory far quicker than SQL can row by row."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dq_ops.model.patterns import as_ascii_run
from dq_ops.sql.expr import LEAVES, Expr, parts_of
from dq_ops.sql.table import readable
from dq_ops.sql.types import TEXT

FEWEST_ROWS = 100_000
"""Below this, the work saved is less than the work of setting it up."""
PROBES, PROBE_ROWS = 8, 1024
SLICE = 1 << 16
NOT_OF_ONE_VALUE = LEAVES | {"lookup", "window", "rows", "draw"}
Columns = dict[Expr, pa.Array | pa.ChunkedArray]


def by_text_column(exprs: Iterable[Expr], done: Collection[Expr]) -> dict[Expr, list[Expr]]:
    """For each stored text column, the largest parts of these expressions that depend on its value alone."""

    @cache
    def inputs(expr: Expr) -> frozenset[Expr]:
        return frozenset([expr]) if expr.op in NOT_OF_ONE_VALUE else frozenset().union(*map(inputs, expr.args))

    found: defaultdict[Expr, list[Expr]] = defaultdict(list)
    seen, stack = set(done), list(exprs)
    while stack:
        if (expr := stack.pop()) in seen or expr.op in LEAVES:
            continue
        seen.add(expr)
        if expr.per_row and len(inputs(expr)) == 1 and not expr.type.nested and expr.type.kind != "json":
            (column,) = inputs(expr)
            if column.op == "column" and column.type == TEXT:
                found[column] += [expr] if expr is not readable(column) else []
                continue
        stack += expr.args
    return found


def worked_out(
    column: Expr, stored: pa.Array | pa.ChunkedArray, exprs: Sequence[Expr], evaluate: Callable[[pa.Array], pa.Table]
) -> Columns:
    """The values of some of these expressions, or of parts of them. `evaluate` gives them all for a few texts."""
    text, parts = pa.chunked_array(getattr(stored, "chunks", [stored])), parts_of(exprs)
    if pa.types.is_string_view(text.type) or all(
        part.op in ("column", "read_text", "is_null", "not") for part in parts
    ):
        return {}
    if pa.types.is_dictionary(text.type) or _repeats(text):
        return dict(zip(exprs, _for_each_distinct_value(text, evaluate), strict=True))
    found: Columns = {}
    for part in (part for part in parts if part.args and part.args[0] is readable(column)):
        if part.op == "length" and _is_ascii(text):
            found[part] = pc.binary_length(text)
        if part.op == "matches" and part.args[1].detail[1] and (run := as_ascii_run(part.args[1].detail[0])):
            found[part] = _is_run(text, *run)
    return found


def _repeats(text: pa.ChunkedArray) -> bool:
    step = max(len(text) // PROBES, PROBE_ROWS)
    probed = pa.chunked_array([c for at in range(0, len(text), step) for c in text.slice(at, PROBE_ROWS).chunks])
    return bool(2 * pc.count_distinct(probed).as_py() <= len(probed) - probed.null_count)


def _for_each_distinct_value(text: pa.ChunkedArray, evaluate: Callable[[pa.Array], pa.Table]) -> list[pa.Array]:
    encoded = pc.dictionary_encode(text).combine_chunks()
    distinct = pa.concat_arrays([encoded.dictionary, pa.nulls(1, encoded.dictionary.type)])
    codes = encoded.indices.cast(pa.from_numpy_dtype(np.min_scalar_type(-len(distinct)))).fill_null(len(distinct) - 1)
    return [pa.DictionaryArray.from_arrays(codes, v.combine_chunks(), safe=False) for v in evaluate(distinct).columns]


def _is_ascii(text: pa.ChunkedArray) -> bool:
    contents = {(held.address, held.size): held for chunk in text.chunks if (held := chunk.buffers()[2])}
    return all(np.frombuffer(content, np.uint8).max() < 128 for content in contents.values())


def _is_run(text: pa.ChunkedArray, characters: str, least: int, most: int) -> pa.ChunkedArray:
    """In slices, since trimming sets aside room for a copy of its input."""
    found = []
    for part in (text.slice(start, SLICE) for start in range(0, len(text), SLICE)):
        size, rest = pc.binary_length(part), pc.binary_length(pc.ascii_ltrim(part, characters))
        found += pc.and_(pc.equal(rest, 0), pc.and_(pc.greater_equal(size, least), pc.less_equal(size, most))).chunks
    return pa.chunked_array(found, pa.bool_())
