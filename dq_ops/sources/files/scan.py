"""What a reader makes of some files."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from dq_ops.model.errors import DataError
from dq_ops.model.values import show_all
from dq_ops.sources.files.listing import File


@dataclass(frozen=True)
class Scan:
    sql: str
    """A DuckDB table function."""
    names: Sequence[str]
    files: Sequence[File]
    """As DuckDB reads them: in place, or copies."""
    values: Sequence[str] = ("*",)
    """What to select from the table function."""
    all_text: bool = False
    delimiter: str | None = None
    """Of the CSV files as they came."""
    decimal: str = "."
    notes: Sequence[str] = ()
    hints: Mapping[str, str] = field(default_factory=dict)
    find_damage: Callable[[], object] = lambda: None
    """Reads the files again slowly and raises at the damage, since DuckDB counts rows and not lines."""


def damaged(file: File, line: int, problem: str) -> DataError:
    return DataError(f"{file.name}, line {line}: {problem}")


def same_columns(files: Sequence[File], headers: Sequence[Sequence[str]], ordered: bool) -> None:
    for file, header in zip(files, headers, strict=True):
        if (list if ordered else sorted)(header) != (list if ordered else sorted)(headers[0]):
            odd = sorted(set(header) ^ set(headers[0]))
            raise DataError(f"{file.name} and {files[0].name} disagree on columns: {show_all(odd) or 'their order'}")
