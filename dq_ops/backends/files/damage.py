"""The errors for files that are damaged, or that do not belong together."""

import re
from collections.abc import Sequence

import duckdb
import pyarrow as pa

from dq_ops.backends.files.limits import LONGEST_LINE, TOO_LARGE
from dq_ops.backends.files.listing import File
from dq_ops.model.errors import DataError
from dq_ops.model.values import show_all

DAMAGE = {
    "(?i)maximum.line.size|Parallel CSV Reader": f"a row is longer than {LONGEST_LINE:,} bytes",
    "maximum_object_size": TOO_LARGE,
    "Malformed JSON|JSON transform": "it cannot be read as JSON",
    "CSV": "it cannot be read as CSV",
    "(?i)parquet|thrift|decompress|gzip|snappy|corrupt": "the file is damaged",
}
READ_ERRORS = (duckdb.InvalidInputException, duckdb.IOException, duckdb.NotImplementedException, pa.ArrowException)


def kind_of_damage(error: Exception) -> str | None:
    """DuckDB's message quotes the line, so only its kind is passed on. None if no file's content caused the error."""
    if not isinstance(error, (*READ_ERRORS, OSError)):
        return None
    for clue, problem in DAMAGE.items():
        if re.search(clue, str(error)):
            return problem
    return None


class LineError(Exception):
    """Damage on a line of some part of a file. Lines above that part are counted only once there is damage."""

    def __init__(self, line: int, problem: str) -> None:
        self.line = line
        self.problem = problem


def damaged(file: File, line: int, problem: str) -> DataError:
    return DataError(f"{file.name}, line {line}: {problem}")


def require_same_columns(files: Sequence[File], headers: Sequence[Sequence[str]]) -> None:
    """In any order."""
    for file, header in zip(files, headers, strict=True):
        if sorted(header) != sorted(headers[0]):
            odd = show_all(sorted(set(header) ^ set(headers[0]))) or "one is repeated"
            raise DataError(f"{file.name} and {files[0].name} disagree on columns: {odd}")
