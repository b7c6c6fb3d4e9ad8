"""Arrow's tables, datasets and streams. Each is read once, since a stream can be read no more than that."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import pyarrow as pa

from dq_ops.backends.backend import is_instance
from dq_ops.backends.in_memory import HeldFrame, Pick
from dq_ops.backends.source import Source
from dq_ops.backends.stream import StreamSource
from dq_ops.model.errors import DataError, OutageError
from dq_ops.storage.places import place_of


def is_dataset(given: object) -> bool:
    return is_instance(given, "pyarrow.dataset", "Dataset")


@contextmanager
def _reading(given: object) -> Iterator[None]:
    """The errors of whatever makes the rows may quote a cell, so only their kind is passed on."""
    try:
        yield
    except OSError as error:
        raise OutageError(f"the {type(given).__name__} cannot be read: {type(error).__name__}") from None
    except Exception as error:
        raise DataError(f"cannot check a {type(given).__name__} that is no table ({type(error).__name__})") from None


def _places(given: object) -> frozenset[str]:
    return frozenset(map(place_of, getattr(given, "files", ()))) if is_dataset(given) else frozenset()


def _batches(given: object, reader: pa.RecordBatchReader) -> Iterator[pa.RecordBatch]:
    with _reading(given):
        yield from reader


def open_object(given: Any, is_handed_back: bool) -> Source:
    with _reading(given):
        if is_handed_back or isinstance(given, pa.Table | pa.RecordBatch):
            return ArrowObjectSource(given.to_table() if is_dataset(given) else pa.table(given), given)
        if is_dataset(given):
            reader = given.scanner(batch_readahead=2, fragment_readahead=1).to_reader()
        else:
            reader = pa.RecordBatchReader.from_stream(given)
    return StreamSource(reader.schema, _batches(given, reader), _places(given))


class ArrowObjectSource(HeldFrame):
    def __init__(self, table: pa.Table, given: object) -> None:
        super().__init__(table)
        self.given = given

    def picked_frame(self, pick: Pick) -> pa.Table:
        return self.picked(pick)

    def places(self) -> frozenset[str]:
        return _places(self.given)

    def as_checked(self) -> object | None:
        if is_dataset(self.given):
            held: object = sys.modules["pyarrow.dataset"].dataset(self.table)
            return held
        return self.table.to_reader() if isinstance(self.given, pa.RecordBatchReader) else None
