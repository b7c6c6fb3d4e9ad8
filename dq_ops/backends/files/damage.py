"""The errors for files that are damaged, or that do not belong together."""

from collections.abc import Sequence

from dq_ops.backends.files.listing import File
from dq_ops.model.errors import DataError
from dq_ops.model.values import show_all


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
