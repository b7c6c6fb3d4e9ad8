"""The file and the line of a failing row, for samples and for the list of all such rows."""

from collections.abc import Sequence
from typing import Any
from urllib.parse import unquote

import numpy as np

from dq_ops.backends import Source
from dq_ops.model.errors import DataChangedError, DataError
from dq_ops.model.report import FILE, LINE, MASK, Result
from dq_ops.rules.base import SAMPLE_POSITION
from dq_ops.sql.table import Table


def tells_rows_apart(source: Source) -> bool:
    """Whether origins say anything that the data's own name does not."""
    return source.has_lines or source.file_count > 1


def masked_path(path: str, table: Table) -> str:
    """A folder named key=value holds a cell of the column `key`."""
    *folders, name = path.split("/")
    for number, folder in enumerate(folders):
        key, has_value, _ = folder.partition("=")
        if has_value and table.has(unquote(key)) and table.column(unquote(key)).sensitive:
            folders[number] = f"{key}={MASK}"
    return "/".join([*folders, name])


def _origins_at(positions: Sequence[int], source: Source, table: Table) -> dict[int, dict[str, Any]]:
    try:
        origins = source.origins(np.array(positions, np.intp))
    except (DataChangedError, DataError):  # the file changed or went once it had been read, which alters no verdict
        return {}
    found: dict[int, dict[str, Any]] = {}
    for position, file, line in zip(positions, origins.files.to_pylist(), origins.lines.to_pylist(), strict=True):
        found[position] = {}
        if source.file_count > 1:
            found[position][FILE] = masked_path(file, table)
        if line is not None:
            found[position][LINE] = line
    return found


def with_origins(results: list[Result], source: Source, table: Table) -> list[Result]:
    """Each sample has its file and line in place of its position. All are looked up at once, to read little."""
    positions = [each[SAMPLE_POSITION] for result in results for each in result.samples if SAMPLE_POSITION in each]
    if not positions:
        return results
    origins = _origins_at(positions, source, table)

    def placed(sample: dict[str, Any]) -> dict[str, Any]:
        values = dict(sample)
        position = values.pop(SAMPLE_POSITION, None)
        return origins.get(position, {}) | values

    return [result.model_copy(update={"samples": list(map(placed, result.samples))}) for result in results]
