"""Files that change while they are read. Some of their rows would be old, and some new."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from io import BufferedReader
from pathlib import Path

from dq_ops.model.errors import DataChangedError


def changed(name: str) -> DataChangedError:
    return DataChangedError(f"{name} changed while it was being read; run again once its writer has finished")


def stamp_of(status: os.stat_result) -> tuple[int, ...]:
    """A writer can put back the time of modification, but not that of change."""
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns


@contextmanager
def unchanging(path: Path, name: str) -> Iterator[BufferedReader]:
    """For a file that is read in one go."""
    with path.open("rb") as content:
        before = stamp_of(os.fstat(content.fileno()))
        yield content
        if stamp_of(os.fstat(content.fileno())) != before:
            raise changed(name)
