"""The failing rows as a file for people: a workbook, CSV or Parquet. Only a batch of them is in memory at a time."""

import csv
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import Any

import pyarrow as pa

from dq_ops.backends.arrow import portable_type
from dq_ops.backends.engine import REASONS
from dq_ops.backends.retyping import printed
from dq_ops.model.errors import DataError, SuiteError
from dq_ops.model.report import LINE
from dq_ops.reporters.exports import spreadsheet_cell
from dq_ops.storage.drafts import drafted
from dq_ops.storage.places import is_path
from dq_ops.storage.secrets import without_secrets
from dq_ops.storage.stores import open_store, storage_errors

CELLS_AT_ONCE = 100_000
TYPES_WITHOUT_ROWS = {REASONS: pa.list_(pa.string()), LINE: pa.int64()}


class Number(str):
    """The text of a value that is stored as a number."""


@dataclass(frozen=True)
class FailingList:
    names: Sequence[str]
    """One of them is that of the reasons."""
    notices: Sequence[str]
    """Why rows may be absent. Each comes first as a row that has only a reason, so that such a list is never empty."""
    batches: Iterable[pa.RecordBatch] = ()
    blamed: Mapping[str, Sequence[int]] = field(default_factory=dict)
    """By rule, the columns that it judges."""
    warnings: Collection[str] = ()
    """The rules that only warn."""

    def with_notices(self) -> Iterator[pa.RecordBatch]:
        """At least one batch, and all with one schema."""
        batches = iter(self.batches)
        first = next(batches, None)
        if first is None:
            schema = pa.schema([(name, TYPES_WITHOUT_ROWS.get(name, pa.string())) for name in self.names])
        else:
            schema = pa.schema([each.with_nullable(True) for each in first.schema])
            batches = chain([first], batches)
        columns = [pa.nulls(len(self.notices), type) for type in schema.types]
        at = self.names.index(REASONS)
        columns[at] = pa.array([[notice] for notice in self.notices], schema.types[at])
        yield pa.record_batch(columns, schema=schema)
        for batch in batches:
            yield pa.record_batch(batch.columns, schema=schema)

    def rows(self) -> Iterator[tuple[Any, ...]]:
        """Each cell is text or None, but the reasons are a list."""
        size = max(CELLS_AT_ONCE // len(self.names), 1)
        for batch in self.with_notices():
            for start in range(0, len(batch), size):
                yield from zip(*map(_cells, self.names, batch.slice(start, size).columns), strict=True)


def _cells(name: str, values: pa.Array) -> list[Any]:
    if name == REASONS:
        return list(values.to_pylist())
    texts: list[str | None] = printed(values).to_pylist()
    if portable_type(values.type).numeric:
        return [text and Number(text) for text in texts]
    return texts


def _guarded(cell: object) -> object:
    """Most cells plainly need no guard, which takes several times as long as this look."""
    if isinstance(cell, Number):
        return cell
    if isinstance(cell, str) and cell[:1].isalnum() and ";" not in cell and cell.isprintable():
        return cell
    return spreadsheet_cell(cell)


def _write_csv(failing: FailingList, path: Path) -> None:
    """The byte order mark tells Excel that it is UTF-8."""
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.writer(file)
        for row in chain([failing.names], failing.rows()):
            writer.writerow(map(_guarded, row))


def _write_parquet(failing: FailingList, path: Path) -> None:
    import pyarrow.parquet as pq

    batches = failing.with_notices()
    notices = next(batches)
    with path.open("wb") as file, pq.ParquetWriter(file, notices.schema) as writer:
        for batch in filter(len, chain([notices], batches)):
            writer.write_batch(batch)


def _write_xlsx(failing: FailingList, path: Path) -> None:
    from dq_ops.reporters.workbook import write_workbook

    write_workbook(path, failing.names, failing.rows(), failing.blamed, failing.warnings)


WRITERS = {"xlsx": _write_xlsx, "csv": _write_csv, "parquet": _write_parquet}


def _suffix(url: object) -> str:
    return without_secrets(url).rpartition(".")[2].lower()


def require_known_format(url: object) -> None:
    if not is_path(url) or _suffix(url) not in WRITERS:
        raise SuiteError("`failing_to` takes the path or the URL of one file that ends in .xlsx, .csv or .parquet")


def write(failing: FailingList, url: object) -> None:
    """A reader sees all of the file, or the one that was there before."""
    with storage_errors(url), drafted(*open_store(url)) as draft:
        try:
            WRITERS[_suffix(url)](failing, draft.local)
        except (pa.ArrowException, UnicodeError) as error:  # its text may quote a cell
            raise DataError(f"{without_secrets(url)} cannot hold the failing rows: {type(error).__name__}") from None
        draft.stage()
        draft.commit()
