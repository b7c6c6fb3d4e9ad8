"""Which format some files are in, and the reader of each format."""

from collections.abc import Mapping, Sequence
from itertools import chain
from pathlib import Path

from dq_ops.backends.files.listing import File
from dq_ops.backends.files.packing import ZIP, Unpacking, first_bytes
from dq_ops.backends.files.reader import Reader
from dq_ops.model.errors import DataError
from dq_ops.model.settings import ColumnType, CsvOptions, FileFormat

SIGNATURES = {b"PAR1": "parquet", b"Obj\x01": "avro", ZIP: "excel", b"\xd0\xcf\x11\xe0": "excel"}
SUFFIXES = {
    "csv": ("csv", "tsv", "tab", "psv"),
    "excel": ("xlsx", "xlsm", "xls", "xlsb", "ods"),
    "json": ("json", "jsonl", "ndjson"),
    "parquet": ("parquet", "pq"),
    "avro": ("avro",),
}
VAGUE_SUFFIXES = ("txt", "dat")


def _format_of(file: File, stated: FileFormat | None) -> str:
    """By its first bytes, or else by its name, or else as the suite says."""
    signature = first_bytes(file)[:4]
    if signature in SIGNATURES:
        return SIGNATURES[signature]
    suffix = file.local.suffix.lower().removeprefix(".")
    for format, suffixes in SUFFIXES.items():
        if suffix in suffixes:
            return format
    if stated:
        return stated
    if suffix in VAGUE_SUFFIXES:
        return "csv"
    known = ", .".join(chain(*SUFFIXES.values(), VAGUE_SUFFIXES))
    raise DataError(
        f"{file.name} is of no format that can be read; expected .{known}, or the suite's `format`, as in format: csv"
    )


def common_format(address: str, files: Sequence[File], stated: FileFormat | None) -> str:
    formats = {_format_of(file, stated) for file in files}
    if len(formats) > 1:
        raise DataError(f"{address} holds files of several formats; choose with a glob such as *.csv")
    return formats.pop()


def open_reader(
    format: str,
    files: Sequence[File],
    options: CsvOptions,
    declared: Mapping[str, ColumnType],
    scratch: Path,
    unpacking: Unpacking | None,
) -> Reader:
    """Only the format in hand is imported."""
    if format == "csv":
        from dq_ops.backends.files import delimited

        return delimited.CsvReader(files, options, scratch, unpacking)
    if unpacking:
        unpacking.finish()
    if format == "excel":
        from dq_ops.backends.files import excel

        return excel.ExcelReader(files, options, declared, scratch)
    if format == "json":
        from dq_ops.backends.files import json_lines

        return json_lines.open_reader(files, options, scratch)
    if format == "avro":
        from dq_ops.backends.files import avro

        return avro.open_reader(files, scratch)
    from dq_ops.backends.files import parquet_reader

    return parquet_reader.open_reader(files, scratch)
