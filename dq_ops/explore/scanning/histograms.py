"""What a scan's page draws of each column."""

from collections.abc import Mapping, Sequence
from typing import Any

from dq_ops.explore.scanning.survey import Surveyed
from dq_ops.learning.census import count_bins, scaled
from dq_ops.model.profile import Bin, Frequency
from dq_ops.model.values import plain
from dq_ops.rules.suspects import magnitude
from dq_ops.sql.aggregates import greatest, least
from dq_ops.sql.expr import FALSE, Expr, lit
from dq_ops.sql.operators import cast
from dq_ops.sql.table import Table
from dq_ops.sql.types import DOUBLE, INSTANT, decode

BINS, MOST_FREQUENT = 20, 10
LARGEST = 1e150


def frequent(found: Surveyed) -> list[Frequency]:
    if found.sensitive or not found.column.is_text or (found.reading and found.reading.type != "boolean"):
        return []
    commonest = list(found.census.counts.items())[:MOST_FREQUENT]
    return [Frequency(value=text, count=count, share=count / found.present) for text, count in commonest if count > 1]


def histograms(table: Table, surveyed: Sequence[Surveyed], flags: Mapping[str, Expr]) -> dict[str, list[Bin]]:
    """Equal bins, from the least to the greatest value that is not flagged."""
    shown = (found for found in surveyed if not found.sensitive)
    numbers = {found: number for found in shown if (number := magnitude(found.column)) is not None}
    sound = [x.only((abs(x) < LARGEST) & ~flags.get(found.name, FALSE)) for found, x in numbers.items()]
    ends = table.totals(*(end(number) for number in sound for end in (least, greatest)))
    ranges = {found: ends[2 * n : 2 * n + 2] for n, found in enumerate(numbers) if ends[2 * n] is not None}
    places = [_place(numbers[found].shared(), low, high) for found, (low, high) in ranges.items()]
    drawn = {}
    for (found, (low, high)), bins in zip(ranges.items(), count_bins(table, places) if places else [], strict=True):
        counts, steps = {int(bin.low): int(bin.rows) for bin in bins}, BINS if high > low else 1
        edges = [_edge(found, low + (high - low) * step / steps) for step in range(steps + 1)]
        drawn[found.name] = [Bin(low=edges[n], high=edges[n + 1], count=counts.get(n, 0)) for n in range(steps)]
    return drawn


def _place(number: Expr, low: float, high: float) -> Expr:
    """The slack keeps the greatest value in the last bin, and the least offset keeps PostgreSQL from an underflow."""
    span = max(high - low, 1 / LARGEST)
    start, least_offset = (cast(lit(each), DOUBLE) for each in (low, span * 1e-12))
    offset = Expr("greatest", DOUBLE, Expr("-", DOUBLE, number, start), least_offset)
    return scaled(offset, (BINS - 1e-6) / span).only((number >= low) & (number <= high))


def _edge(found: Surveyed, number: float) -> Any:
    is_time = (found.reading.type if found.reading else found.column.kind) in ("date", "timestamp")
    return plain(decode(int(round(number, -6)), INSTANT) if is_time else float(f"{number:.12g}"))
