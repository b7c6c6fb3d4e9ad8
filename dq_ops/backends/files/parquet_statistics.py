"""What a Parquet footer says of the values in a row group."""

import json
from datetime import UTC, timedelta
from typing import Any

import pyarrow as pa

from dq_ops.backends.files.parquet_file import ParquetFile
from dq_ops.sql.extents import Extent
from dq_ops.sql.types import EPOCH

NANOSECONDS = {"milliseconds": 10**6, "microseconds": 1000, "nanoseconds": 1}
# The statistics of these types come as the Python values that bounds hold.
COMPARABLE = (
    pa.types.is_integer,
    pa.types.is_decimal,
    pa.types.is_float32,
    pa.types.is_float64,
    pa.types.is_boolean,
    pa.types.is_date,
    pa.types.is_string,
    pa.types.is_large_string,
    pa.types.is_string_view,
)


def extent_of(part: ParquetFile, group: int, position: int) -> Extent:
    column = part.layout.columns[position]
    type = column.field.type
    if pa.types.is_dictionary(type):
        type = type.value_type
    is_temporal = pa.types.is_timestamp(type) or pa.types.is_time(type)
    if column.is_corrected or not (is_temporal or any(test(type) for test in COMPARABLE)):
        return Extent()

    described = part.stored.metadata.row_group(group)
    statistics = described.column(column.leaves[0]).statistics
    if statistics is None:
        return Extent()
    low = high = None
    if statistics.has_min_max:
        low, high = _ends(statistics, type)
    nulls = statistics.null_count if statistics.has_null_count else None
    return Extent(low, high, may_have_nulls=nulls != 0, may_have_values=nulls != described.num_rows)


def _ends(statistics: Any, type: pa.DataType) -> tuple[Any, Any]:
    try:
        if pa.types.is_timestamp(type):
            return _moments(statistics, is_zoned=type.tz is not None)
        if pa.types.is_time(type):
            return _times_of_day(statistics)
        return statistics.min, statistics.max
    except (OverflowError, ValueError):  # a year beyond Python's, or text that was cut inside a character
        return None, None


def _times_of_day(statistics: Any) -> tuple[Any, Any]:
    """Some writers allow 24:00, which Python would take for 00:00."""
    low, high = _moments(statistics, is_zoned=False)
    if low.date() == high.date() == EPOCH.date():
        return low.time(), high.time()
    return None, None


def _moments(statistics: Any, is_zoned: bool) -> tuple[Any, Any]:
    """Rounded outwards to microseconds."""
    tick = NANOSECONDS[json.loads(statistics.logical_type.to_json())["timeUnit"]]
    epoch = EPOCH.replace(tzinfo=UTC) if is_zoned else EPOCH
    low = statistics.min_raw * tick // 1000
    high = -(-statistics.max_raw * tick // 1000)
    return epoch + timedelta(microseconds=low), epoch + timedelta(microseconds=high)
