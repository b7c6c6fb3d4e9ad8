"""Finds where integer keys repeat, without shuffling every key.

Keys that differ only in their lowest bits share a *tile* of 64 cells, and each task sends on one word for each tile,
with a bit for each cell that it saw. A tile with more rows than bits holds a repeated key. Equal keys always have the
same tile and cell, so none is missed; whatever else comes to share a cell is told apart when those rows are grouped.
"""

from collections.abc import Callable, Sequence
from typing import Any

from dq_ops.planner.compiler import Compiler
from dq_ops.sql.expr import FALSE, Expr
from dq_ops.sql.relations import Grouped
from dq_ops.sql.types import BOOLEAN, INTEGER

CELL_BITS = 6
PROBED_ROWS = 1000
FEWEST_ROWS_A_TILE = 4  # with fewer, it is quicker to shuffle the keys
MOST_SUSPECTS = 1000


def fits_tiles(keys: Sequence[Expr]) -> bool:
    """Floats are left out, since equal ones may differ in their bits."""
    kinds = [key.type.kind for key in keys]
    return 0 < kinds.count("integer") <= CELL_BITS and "float" not in kinds


def _tile_and_cell(keys: Sequence[Expr]) -> tuple[Expr, Expr]:
    integers = [key for key in keys if key.type.kind == "integer"]
    others = [key for key in keys if key.type.kind != "integer"]
    bits = CELL_BITS // len(integers)
    high_parts = []
    low_parts = []
    for place, key in enumerate(integers):
        long = "coalesce(try_cast({0} AS BIGINT), 0)"
        high_parts.append(Expr("sql", INTEGER, key, detail=f"shiftright({long}, {bits})"))
        low_parts.append(Expr("sql", INTEGER, key, detail=f"shiftleft({long} & {2**bits - 1}, {bits * place})"))
    return Expr("hash", INTEGER, *high_parts, *others), Expr("add_all", INTEGER, *low_parts)


def in_crowded_tile(groups: Grouped, compiler: Compiler, fetch: Callable[[str], list[tuple[Any, ...]]]) -> Expr | None:
    """Whether a row's tile has a repeated key. None if the keys lie far apart, or if many repeat."""
    tile, cell = _tile_and_cell(groups.keys)
    probed = fetch(f"{compiler.select(groups.parent, [tile])} LIMIT {PROBED_ROWS}")
    if len(set(probed)) * FEWEST_ROWS_A_TILE > len(probed):
        return None

    rows = compiler.select(groups.parent, [tile, cell], ["tile", "cell"])
    cells_seen = "bit_count(bit_or(shiftleft(1L, CAST(cell AS INT))))"
    # A LIMIT would cost a job for each few partitions, where a sorted one takes one job.
    crowded = fetch(
        f"SELECT tile FROM ({rows}) t GROUP BY tile HAVING count(*) > {cells_seen} "
        f"ORDER BY tile LIMIT {MOST_SUSPECTS + 1}"
    )
    if len(crowded) > MOST_SUSPECTS:
        return None
    if not crowded:
        return FALSE
    return Expr("in", BOOLEAN, tile, detail=tuple(hashed for (hashed,) in crowded))
