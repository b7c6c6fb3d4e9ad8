"""CSV and TSV. Every column is read as text, and strictly: DuckDB's sniffer would change values and drop rows."""

import csv
import gzip
import itertools
import os
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import IO

from dq_ops.model.errors import DataError
from dq_ops.model.settings import CsvOptions
from dq_ops.sources.base import positional
from dq_ops.sources.duck import path_list, quote
from dq_ops.sources.files.listing import File
from dq_ops.sources.files.scan import Scan, same_columns

DELIMITERS = ",;\t|"


def _open(file: File, options: CsvOptions) -> IO[str]:
    opener = gzip.open if file.local.suffix.lower() == ".gz" else open
    encoding = "utf-8-sig" if options.encoding in (None, "utf-8") else options.encoding
    return opener(file.local, "rt", encoding=encoding, newline="")


def _first_row(file: File, options: CsvOptions, delimiter: str) -> list[str]:
    with _open(file, options) as text:
        row = next(csv.reader(itertools.islice(text, options.skip_rows, None), delimiter=delimiter), [])
    if not row:
        raise DataError(f"{file.name} has no header; if lines come before it, set csv.skip_rows")
    return row


def _as_utf8(file: File, options: CsvOptions, copy: Path) -> Path:
    if options.encoding in (None, "utf-8") and not options.final_newline:
        return file.local
    with _open(file, options) as text, copy.open("w", encoding="utf-8", newline="") as target:
        shutil.copyfileobj(text, target)
    with copy.open("rb") as written:
        written.seek(-1, os.SEEK_END)
        if options.final_newline and written.read() not in (b"\r", b"\n"):
            raise DataError(f"{file.name} does not end with a line end, so it may have been cut")
    return copy


def scan(files: Sequence[File], options: CsvOptions, scratch: Path) -> Scan:
    try:
        delimiter = options.delimiter or max(DELIMITERS, key=lambda each: len(_first_row(files[0], options, each)))
        first_rows = [_first_row(file, options, delimiter) for file in files]
        paths = [_as_utf8(file, options, scratch / f"{number}.csv") for number, file in enumerate(files)]
    except UnicodeError:
        raise DataError(f"{files[0].name} is not {options.encoding or 'UTF-8'} text; set csv.encoding") from None
    except (csv.Error, OSError, EOFError) as error:
        raise DataError(f"{files[0].name} cannot be read as CSV: {type(error).__name__}") from None
    if options.header is True:
        same_columns(files, first_rows, ordered=True)
        names: Sequence[str] = first_rows[0]
    else:
        names = options.header or [f"column_{number}" for number in range(1, len(first_rows[0]) + 1)]
    columns = ", ".join(f"'{name}': 'VARCHAR'" for name in positional(len(names)))
    sql = (
        f"read_csv({path_list(paths)}, auto_detect = false, strict_mode = true, hive_partitioning = false, "
        f"comment = '', quote = '\"', escape = '\"', delim = {quote(delimiter)}, skip = {options.skip_rows or 0}, "
        f"header = {options.header is True}, columns = {{{columns}}})"
    )
    return Scan(sql, names, all_text=True)
