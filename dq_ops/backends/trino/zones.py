"""Moving between wall clocks and instants by our own copy of a zone's rules. Trino's is as old as its release."""

import json
from bisect import bisect_left
from datetime import UTC, datetime, timedelta
from functools import cache

from dq_ops.backends.trino.spelling import once
from dq_ops.backends.trino.times import floor_divide
from dq_ops.model.zones import zone_named

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
SECOND = timedelta(seconds=1)
FIRST = (datetime(1800, 1, 1, tzinfo=UTC) - EPOCH) // SECOND  # no zone had changed its offset by then
REGULAR = (datetime(2100, 1, 1, tzinfo=UTC) - EPOCH) // SECOND  # from then on, each follows the calendar
CYCLE = 146_097 * 86_400  # the calendar repeats itself in 400 years
STEP = 2 * 86_400  # no offset has lasted less


def to_wall_clock(instant: str, zone: str) -> str:
    changes, offsets = _rules(zone)
    return f"({instant} + {_offset(instant, changes, offsets)})"


def to_instant(wall: str, zone: str) -> str:
    """A new offset holds from the first time that clocks show under it, so a repeated hour is its second."""
    changes, offsets = _rules(zone)
    shown = [change + offset for change, offset in zip(changes, offsets[1:], strict=True)]
    return f"({wall} - {_offset(wall, shown, offsets)})"


def _offset(moment: str, changes: list[int], offsets: list[int]) -> str:
    if not changes:
        return f"BIGINT '{offsets[0] * 10**6}'"
    second = once(
        f"IF({{0}} < {REGULAR}, {{0}}, {REGULAR} + ({{0}} - {REGULAR}) % {CYCLE})", floor_divide(moment, 10**6)
    )
    passed = f"width_bucket({second}, {_array(changes, 'DOUBLE')})"
    return f"{_array(offsets, 'BIGINT')}[{passed} + 1] * 1000000"


def _array(numbers: list[int], type: str) -> str:
    """As one text, which Trino plans far sooner than so many constants."""
    return f"CAST(json_parse('{json.dumps(numbers, separators=(',', ':'))}') AS ARRAY({type}))"


@cache
def _rules(name: str) -> tuple[list[int], list[int]]:
    """The seconds at which the offset changes, and the offsets in seconds before, between and after them."""
    zone = zone_named(name)

    def offset_at(second: int) -> int:
        return ((EPOCH + second * SECOND).astimezone(zone).utcoffset() or timedelta()) // SECOND

    changes: list[int] = []
    offsets = [offset_at(FIRST)]
    for start in range(FIRST, REGULAR + CYCLE, STEP):
        later = offset_at(start + STEP)
        if later != offsets[-1]:
            seconds = range(start, start + STEP)
            changes.append(start + bisect_left(seconds, True, key=lambda second: offset_at(second) != offsets[-1]))
            offsets.append(later)
    return changes, offsets
