"""What a reader makes of some files."""

from collections.abc import Sequence
from dataclasses import dataclass

from dq_ops.model.errors import DataError
from dq_ops.model.values import show_all
from dq_ops.sources.files.listing import File


@dataclass(frozen=True)
class Scan:
    sql: str
    """A DuckDB table function."""
    names: Sequence[str]
    all_text: bool = False
    notes: Sequence[str] = ()


def same_columns(files: Sequence[File], headers: Sequence[Sequence[str]], ordered: bool) -> None:
    for file, header in zip(files, headers, strict=True):
        if (list if ordered else sorted)(header) != (list if ordered else sorted)(headers[0]):
            odd = sorted(set(header) ^ set(headers[0]))
            raise DataError(f"{file.name} and {files[0].name} disagree on columns: {show_all(odd) or 'their order'}")
