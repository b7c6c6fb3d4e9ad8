"""A sheet's date cells, written in the `format` that the suite gives their column, as its CSV would have them."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import datetime

import pyarrow as pa
import pyarrow.compute as pc

from dq_ops.model.formats import compile_format
from dq_ops.model.settings import ColumnType
from dq_ops.sql.names import matching

DATE_CELL = r"^\d{4}-\d\d-\d\d(T[\d:.]+)?$"
DAY_THAT_IS_NO_MONTH = r"^\d{4}-\d\d-(1[3-9]|[23]\d)"


def _written(cell: str, format: str) -> str:
    """A cell that the format cannot hold whole stays as it is, and so fails the format."""
    padded = format.replace("%-", "%")
    with suppress(ValueError):
        moment = datetime.fromisoformat(cell)
        text = moment.strftime(padded)
        if datetime.strptime(text, padded) == moment:
            return text
    return cell


def _may_be_swapped(cells: pa.ChunkedArray, dates: pa.Array, format: str) -> bool:
    """A spreadsheet set to another country takes 01/02 for the wrong date, and leaves 13/02 as text."""
    pattern, _ = compile_format(format)
    has_text_dates = pc.any(pc.match_substring_regex(cells, f"^{pattern}$")).as_py()
    return bool(has_text_dates) and not pc.any(pc.match_substring_regex(dates, DAY_THAT_IS_NO_MONTH)).as_py()


def in_declared_formats(
    table: pa.Table, names: Sequence[str], declared: Mapping[str, ColumnType]
) -> tuple[pa.Table, list[str]]:
    """The rows, and a note for each column that is left as it was because its dates are in doubt."""
    formats = {name: column.format for key, column in declared.items() for name in matching(key, names)}
    notes = []
    for position, name in enumerate(names):
        format = formats.get(name)
        if format is None:
            continue
        cells = table.column(position)
        dates = cells.filter(pc.match_substring_regex(cells, DATE_CELL)).unique()
        written = pa.array([_written(cell, format) for cell in dates.to_pylist()], pa.string())
        if written.equals(dates):
            continue
        if _may_be_swapped(cells, dates, format):
            notes.append(
                f"{name!r} has dates as text, and date cells whose day and month the spreadsheet may have swapped; "
                "those fail its `format`"
            )
            continue
        rewritten = pc.coalesce(written.take(pc.index_in(cells, dates)), cells)
        table = table.set_column(position, table.column_names[position], rewritten)
    return table, notes
