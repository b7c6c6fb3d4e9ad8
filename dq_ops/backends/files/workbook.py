"""Which sheet of a workbook holds the table, and its cells."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import BinaryIO, NamedTuple

import pyarrow as pa
from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from dq_ops.backends.files import xlsx
from dq_ops.backends.files.limits import MOST_CELLS
from dq_ops.backends.files.listing import File
from dq_ops.backends.files.packing import ZIP, first_bytes
from dq_ops.backends.files.sheet_cells import Block, are_in_order, as_table, block_of, width_of
from dq_ops.backends.threads import in_order
from dq_ops.model.errors import DataError, did_you_mean
from dq_ops.model.settings import CsvOptions
from dq_ops.model.values import show_all


class Loaded(NamedTuple):
    names: Sequence[str]
    """Of all the sheets."""
    blocks: dict[str, list[Block]]
    """Of those that may hold the table."""


def _candidates(file: File, workbook: CalamineWorkbook, wanted: str | None) -> list[str]:
    sheets = [each for each in workbook.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet]
    if wanted is None:
        return [each.name for each in sheets if each.visible == SheetVisibleEnum.Visible]
    names = [each.name for each in sheets]
    named = [name for name in names if name.strip().casefold() == wanted.strip().casefold()]
    if not named:
        hint = did_you_mean(wanted, names) or f"; it has {show_all(names)}"
        raise DataError(f"{file.name} has no sheet {wanted!r}{hint}")
    return named[:1]


def _load(file: File, content: BinaryIO | Path, options: CsvOptions) -> Loaded:
    blocks = {}
    try:
        with CalamineWorkbook.from_object(content) as workbook:
            for name in _candidates(file, workbook, options.sheet):
                block = block_of(workbook.get_sheet_by_name(name, load_merged_cells=False), options.decimal or ".")
                blocks[name] = [block] if block else []
            return Loaded(workbook.sheet_names, blocks)
    except CalamineError:
        raise DataError(f"{file.name} is not a whole Excel workbook, or it needs a password") from None


def _load_portions(file: File, portions: Iterable[xlsx.Portion], options: CsvOptions, scratch: Path) -> Loaded:
    def load(portion: xlsx.Portion) -> Loaded:
        with portion.saved(scratch) as path:
            return _load(file, path, options)

    blocks: dict[str, list[Block]] = defaultdict(list)
    for loaded in in_order(load, portions):
        for name, more in loaded.blocks.items():
            blocks[name] += more
            rows = max((block.bottom for block in blocks[name]), default=0)
            columns = max((block.right for block in blocks[name]), default=0)
            if rows * columns > MOST_CELLS:
                raise xlsx.too_many_cells(file)
    return Loaded(loaded.names, blocks)


def _load_all(file: File, options: CsvOptions, scratch: Path) -> Loaded:
    if not first_bytes(file).startswith(ZIP):
        with file.local.open("rb") as content:  # its suffix may be wrong
            return _load(file, content, options)
    loaded = _load_portions(file, xlsx.portions(file), options, scratch)
    if all(map(are_in_order, loaded.blocks.values())):
        return loaded
    return _load_portions(file, xlsx.portions(file, whole=True), options, scratch)


def _chosen(file: File, blocks: dict[str, list[Block]]) -> str:
    widths = {name: width_of(each) for name, each in blocks.items()}
    # Beside a table, a sheet of one column is a cover or a read-me.
    filled = [name for name in widths if widths[name] > 1] or [name for name in widths if widths[name]]
    if len(filled) != 1:
        problem = f"has several sheets ({show_all(filled)})" if filled else "has no visible sheet with data"
        raise DataError(f"{file.name} {problem}; set csv.sheet")
    return filled[0]


def read_sheet(file: File, options: CsvOptions, scratch: Path) -> tuple[pa.Table, str]:
    """Its cells, from line 1, and a note that names it."""
    names, blocks = _load_all(file, options, scratch)
    if options.sheet is not None:
        [name] = blocks
        return as_table(blocks[name]), f"read from the sheet {name!r}"
    name = _chosen(file, blocks)
    others = [other for other in names if other != name]
    unread = f", and not {show_all(others)}; csv.sheet chooses another" if others else ""
    return as_table(blocks[name]), f"read from the sheet {name!r}{unread}"
