"""Arrays that a run will want again. The first are held in memory, and the rest go to temporary files."""

import threading
from collections.abc import Callable
from functools import partial
from itertools import count
from pathlib import Path

import pyarrow as pa

from dq_ops.model.errors import OutageError

IN_MEMORY = 64 * 2**20
Shelved = Callable[[], pa.Array]


class Shelf:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._room = IN_MEMORY
        self._numbers = count()
        self._lock = threading.Lock()

    def put(self, array: pa.Array) -> Shelved:
        """Call the result to get the array back."""
        with self._lock:
            if array.nbytes <= self._room:
                self._room -= array.nbytes
                return lambda: array
            path = self._folder / f"shelf-{next(self._numbers)}.arrows"
        batch = pa.record_batch({"values": array})
        try:
            with pa.OSFile(str(path), "wb") as file, pa.ipc.new_stream(file, batch.schema) as writer:
                writer.write_batch(batch)
        except OSError as error:
            raise _no_scratch(error) from None
        return partial(_read, path)


def _read(path: Path) -> pa.Array:
    """Not by a memory map, whose pages would stay in the process."""
    try:
        with pa.OSFile(str(path)) as file:
            return pa.ipc.open_stream(file).read_next_batch().column(0)
    except OSError as error:
        raise _no_scratch(error) from None


def _no_scratch(error: OSError) -> OutageError:
    return OutageError(f"the temporary folder cannot hold the rows ({error.strerror}); TMPDIR chooses another")
