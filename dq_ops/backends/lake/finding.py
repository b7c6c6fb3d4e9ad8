"""Looking for an append's rows in a table. A receipt outlasts a DELETE or a RESTORE, so it is not believed alone."""

from collections import Counter
from collections.abc import Iterable, Sequence

import pyarrow as pa
import pyarrow.compute as pc

from dq_ops.backends.arrow import portable_type
from dq_ops.backends.fingerprint import row_digests
from dq_ops.backends.lake.held import HeldRows
from dq_ops.sql.bounds import Between, Bounds, all_of


def count_held(rows: Iterable[pa.RecordBatch], names: Sequence[str], held: HeldRows) -> int:
    """How many of the rows have a match of their own among those held, going by these columns."""
    if not names:
        return 0
    missing: Counter[bytes] = Counter()
    ends = []
    for batch in rows:
        missing.update(row_digests(batch.select(names).columns))
        ends.append(_ends(batch.select(names)))
    count = missing.total()
    absent = count
    nearby = HeldRows(held.table.within(_bounds(ends, held.table.names)), held.partition)
    for batch in nearby.read(names):
        for digest in row_digests(batch.columns):
            if missing[digest]:
                missing[digest] -= 1
                absent -= 1
        if not absent:
            break
    return count - absent


def _ends(batch: pa.RecordBatch) -> dict[str, pa.StructScalar]:
    """The least and the greatest value of each column by which files can be passed over."""
    ends = {}
    for name, values in zip(batch.schema.names, batch.columns, strict=True):
        type = portable_type(values.type)
        if not values.null_count and (type.exact or type.dated or values.type == pa.string()):
            ends[name] = pc.min_max(values)
    return ends


def _bounds(ends: Sequence[dict[str, pa.StructScalar]], names: Sequence[str]) -> Bounds:
    bounds = []
    for position, name in enumerate(names):
        if not all(name in each for each in ends):
            continue
        try:
            low = min(each[name]["min"].as_py() for each in ends)
            high = max(each[name]["max"].as_py() for each in ends)
        except (OverflowError, ValueError):  # a year that Python lacks
            continue
        bounds.append(Between(position, low, high))
    return all_of(bounds)
