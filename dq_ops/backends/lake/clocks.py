"""Dates, wall clocks and instants as one another. Arrow's own zone kernels go by the machine's rules, often stale."""

from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dq_ops.backends.arrow import INSTANT, WALL_CLOCK, cast_exactly, portable_type
from dq_ops.model.zones import zone_named
from dq_ops.sql.types import DAY, EPOCH, MICROSECOND, SECOND

# Beyond the years that Python has, a zone keeps the offset that it has at that end.
EARLIEST = (datetime.min - EPOCH) // MICROSECOND + 2 * DAY
LATEST = (datetime.max - EPOCH) // MICROSECOND - 2 * DAY


def as_moments(values: pa.Array, type: pa.DataType, zone: str) -> pa.Array | None:
    """None if a value would not come back as it was, such as noon from a date, or a time that the clocks skipped."""
    is_zoned = portable_type(values.type).zoned
    moments = cast_exactly(values, INSTANT if is_zoned else WALL_CLOCK)
    if moments is None:
        return None
    if is_zoned != portable_type(type).zoned:
        moved = _moved(moments, zone)
        if not _moved(moved, zone).equals(moments):
            return None
        moments = moved
    return cast_exactly(moments, type)


def _moved(moments: pa.Array, zone: str) -> pa.Array:
    """The wall clocks of instants, or the instants of wall clocks."""
    micros = moments.cast(pa.int64())
    if moments.type == INSTANT:
        return pc.add(micros, _offsets(micros, partial(_offset_at_instant, zone))).cast(WALL_CLOCK)
    return pc.subtract(micros, _offsets(micros, partial(_offset_at_wall_clock, zone))).cast(INSTANT)


def _offset_at_instant(zone: str, moment: datetime) -> timedelta:
    return moment.replace(tzinfo=UTC).astimezone(zone_named(zone)).utcoffset() or timedelta()


def _offset_at_wall_clock(zone: str, moment: datetime) -> timedelta:
    """Of an hour that occurs twice, the second is meant, as in a check."""
    return min(moment.replace(tzinfo=zone_named(zone), fold=fold).utcoffset() or timedelta() for fold in (0, 1))


def _offsets(micros: pa.Array, offset_at: Callable[[datetime], timedelta]) -> np.ndarray:
    """The zone is asked about each day, and about single seconds only on a day when its clocks change."""

    def at_start_of(unit: int, numbers: np.ndarray) -> np.ndarray:
        encoded = pa.array(numbers).dictionary_encode()
        starts = [EPOCH + number * unit * MICROSECOND for number in encoded.dictionary.to_pylist()]
        offsets = np.array([offset_at(start) // MICROSECOND for start in starts], np.int64)
        return np.asarray(offsets.take(encoded.indices.to_numpy()))

    times = micros.fill_null(0).to_numpy().clip(EARLIEST, LATEST)
    days = times // DAY
    offsets = at_start_of(DAY, days)
    is_changing = offsets != at_start_of(DAY, days + 1)
    offsets[is_changing] = at_start_of(SECOND, times[is_changing] // SECOND)
    return offsets
