"""What a scan's page draws of each column."""

from collections.abc import Mapping, Sequence

from dq_ops.explore.scanning.survey import SurveyedColumn
from dq_ops.learning.column_types import magnitude, with_learned_type
from dq_ops.learning.histograms import LARGEST, Histogram, count_in_engine
from dq_ops.model.profile import Bin, Frequency
from dq_ops.sql.aggregates import count_if, greatest, least
from dq_ops.sql.column import Column
from dq_ops.sql.expr import FALSE, Expr
from dq_ops.sql.table import Table
from dq_ops.sql.types import DOUBLE, Type

MOST_FREQUENT = 10


def frequent(found: SurveyedColumn) -> list[Frequency]:
    if found.sensitive or not found.column.is_text or found.type not in ("text", "json", "boolean"):
        return []
    commonest = list(found.census.counts.items())[:MOST_FREQUENT]
    return [Frequency(value=text, count=count, share=count / found.present) for text, count in commonest if count > 1]


def histograms(table: Table, surveyed: Sequence[SurveyedColumn], flags: Mapping[str, Expr]) -> dict[str, list[Bin]]:
    """Of numbers and dates, from the least to the greatest value that is not flagged."""
    drawable = [found for found in surveyed if not found.sensitive and magnitude(found.column) is not None]
    numbers = {found.name: _as_double(found.column) for found in drawable}
    figures = {}
    for name, (number, _) in numbers.items():
        sound = number.only((abs(number) < LARGEST) & ~flags.get(name, FALSE)).shared()
        has_fraction = Expr("float_floor", DOUBLE, sound) < sound
        figures[name] = (least(sound), greatest(sound), count_if(has_fraction))
        table.prefetch(*figures[name])

    wanted = {}
    for name, (number, type) in numbers.items():
        low, high, fractions = table.totals(*figures[name])
        if low is not None:
            wanted[name] = (number.shared(), Histogram(low, high, not fractions, type))
    return dict(zip(wanted, count_in_engine(table, list(wanted.values())), strict=True))


def _as_double(column: Column) -> tuple[Expr, Type]:
    """And the type that it stands for."""
    column = with_learned_type(column)
    if column.kind in ("date", "timestamp"):
        return Expr("cast", DOUBLE, column.moment), column.moment.type
    return column.real, DOUBLE
