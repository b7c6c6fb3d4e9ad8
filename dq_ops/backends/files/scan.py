"""What a reader makes of some files."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from dq_ops.backends.files.listing import File
from dq_ops.model.errors import DataError
from dq_ops.model.values import show_all


class Header(NamedTuple):
    line: int
    """0 if the file has none."""
    cells: list[str]
    is_stated: bool = False
    """Whether the suite says that these are the names."""
    stands_out: bool = False
    """Whether it has words where the rows below it have numbers, dates or the like."""


@dataclass(frozen=True)
class Scan:
    sql: str
    """A DuckDB table function or view, which also has the column `file_index`."""
    names: Sequence[str]
    files: Sequence[File]
    """As DuckDB reads them: in place, or copies."""
    values: Sequence[str] = ("*",)
    """What to select from the table function."""
    all_text: bool = False
    header: Header | None = None
    """Of the first text file."""
    delimiter: str | None = None
    """Of the CSV files as they came."""
    decimal: str = "."
    notes: Sequence[str] = ()
    hints: Mapping[str, str] = field(default_factory=dict)
    find_damage: Callable[[], object] = lambda: None
    """Reads the files again slowly and raises at the damage, since DuckDB counts rows and not lines."""


def damaged(file: File, line: int, problem: str) -> DataError:
    return DataError(f"{file.name}, line {line}: {problem}")


def same_columns(files: Sequence[File], headers: Sequence[Sequence[str]]) -> None:
    """In any order."""
    for file, header in zip(files, headers, strict=True):
        if sorted(header) != sorted(headers[0]):
            odd = show_all(sorted(set(header) ^ set(headers[0]))) or "one is repeated"
            raise DataError(f"{file.name} and {files[0].name} disagree on columns: {odd}")
