"""Reads the files that we published. Their layout is known, so nothing is guessed as it is for a source."""

import csv
import io
import re
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq

from dq_ops.backends.engine import REASONS
from dq_ops.backends.quarantine import not_a_quarantine
from dq_ops.model.errors import DataError

QUOTE = ord('"')
LINE_END = ord("\n")
# A spreadsheet saves with the delimiter of its user's country.
BESIDE_REASONS = re.compile(rf'([,;\t])"?{REASONS}|{REASONS}"?([,;\t])'.encode())


def parquet_file(file: IO[bytes]) -> pq.ParquetFile:
    return pq.ParquetFile(file, coerce_int96_timestamp_unit="us")


def parquet_schema(file: IO[bytes]) -> pa.Schema | None:
    try:
        return parquet_file(file).schema_arrow
    except pa.ArrowException:
        return None


def parquet_row_count(file: IO[bytes]) -> int:
    try:
        return int(parquet_file(file).metadata.num_rows)
    except pa.ArrowException:  # `overwrite` replaces any file
        return 0


def csv_header(file: IO[bytes], delimiter: str = ",") -> list[str]:
    text = io.TextIOWrapper(file, "utf-8-sig", errors="replace", newline="")
    return next(csv.reader(text, delimiter=delimiter), [])


def csv_row_count(file: IO[bytes]) -> int:
    """The line ends outside quotes, less the header's. That is quicker than to parse the file."""
    lines = 0
    quotes = 0
    while block := file.read(2**18):
        characters = np.frombuffer(block, np.uint8)
        marks = characters[np.flatnonzero((characters == QUOTE) | (characters == LINE_END))]
        ends = np.flatnonzero(marks == LINE_END)
        quotes_before = quotes + ends - np.arange(len(ends))
        lines += int(np.count_nonzero(quotes_before & 1 == 0))
        quotes += len(marks) - len(ends)
    return max(lines - 1, 0)


def quarantined_parquet(target: str, file: IO[bytes]) -> pa.Table:
    try:
        table = parquet_file(file).read()
    except pa.ArrowException:
        raise DataError(f"{target}: the partition's file is not Parquet, or is damaged") from None
    return _with_listed_reasons(target, table.replace_schema_metadata())


def quarantined_csv(target: str, file: IO[bytes], has_empty_texts: bool) -> pa.Table:
    """All its columns are text. With `has_empty_texts`, "" differs from a missing value, as it did in the source."""
    content = file.read()
    found = BESIDE_REASONS.search(content)
    if found is None:
        raise not_a_quarantine(target)
    delimiter = (found[1] or found[2]).decode()
    names = csv_header(io.BytesIO(content), delimiter)
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(content),
            pyarrow.csv.ReadOptions(use_threads=False, block_size=min(len(content) + 1, 2**30)),
            pyarrow.csv.ParseOptions(delimiter=delimiter, newlines_in_values=True),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()),
                null_values=[""],
                strings_can_be_null=True,
                quoted_strings_can_be_null=not has_empty_texts,
            ),
        )
    except (pa.ArrowInvalid, UnicodeError):  # Arrow's message quotes the row
        raise DataError(
            f"{target}: the partition's file cannot be read; save it as CSV in UTF-8, with a cell for each column"
        ) from None
    return _with_listed_reasons(target, _without_cleared_rows(table))


def _without_cleared_rows(table: pa.Table) -> pa.Table:
    """A spreadsheet still saves the delimiters of a row whose cells were emptied. A real row has a reason."""
    has_value = pa.repeat(False, len(table))
    for column in table.columns:
        has_value = pc.or_(has_value, column.is_valid())
    return table.filter(has_value)


def _with_listed_reasons(target: str, table: pa.Table) -> pa.Table:
    if table.column_names.count(REASONS) != 1:
        raise not_a_quarantine(target)
    reasons = table[REASONS]
    if not pa.types.is_nested(reasons.type):
        reasons = pc.split_pattern(reasons.cast(pa.string()), ",")
    return table.drop_columns(REASONS).append_column(REASONS, reasons.cast(pa.list_(pa.string())))
