"""Temporary files and folders. They hold copies of the data, so they must not outlive a process that is told to end."""

import errno
import os
import shutil
import signal
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from dq_ops.model.errors import OutageError

_in_use: dict[Path, int] = {}
"""Each with the process that made it, since a forked child inherits this."""


def _remove(path: Path) -> None:
    shutil.rmtree(path, ignore_errors=True)
    with suppress(OSError):
        path.unlink()


def remove_temporary_files() -> None:
    """For whoever handles a request to end this process."""
    for path, process in list(_in_use.items()):
        if process == os.getpid():
            _remove(path)


def _end(number: int, _: object) -> None:
    remove_temporary_files()
    signal.signal(number, signal.SIG_DFL)
    signal.raise_signal(number)


@contextmanager
def _cleaning_up_on_sigterm() -> Iterator[None]:
    """By default SIGTERM runs no `finally`. A program that has a handler of its own keeps it."""
    may_handle = threading.current_thread() is threading.main_thread()
    if not may_handle or signal.getsignal(signal.SIGTERM) != signal.SIG_DFL:
        yield
        return
    signal.signal(signal.SIGTERM, _end)
    try:
        yield
    finally:
        if signal.getsignal(signal.SIGTERM) is _end:
            signal.signal(signal.SIGTERM, signal.SIG_DFL)


@contextmanager
def temporary(path: Path) -> Iterator[Path]:
    """Whatever is at this path is removed when the block ends, or the process does."""
    _in_use[path] = os.getpid()
    with _cleaning_up_on_sigterm():
        try:
            yield path
        finally:
            _remove(path)
            del _in_use[path]


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """Only this user can open it."""
    with temporary(Path(tempfile.mkdtemp(prefix="dq-ops-"))) as folder:
        yield folder


def is_out_of_room(error: OSError) -> bool:
    return error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def no_room(error: OSError) -> OutageError:
    reason = os.strerror(error.errno) if error.errno else type(error).__name__
    return OutageError(f"the temporary folder cannot hold the rows ({reason}); TMPDIR chooses another")
