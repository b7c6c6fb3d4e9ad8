"""Arrays that a run will want again. The first are held in memory, and the rest go to temporary files."""

import threading
from collections.abc import Callable
from functools import partial
from itertools import count
from pathlib import Path

import pyarrow as pa

from dq_ops.backends.arrow import Array, in_few_arrays
from dq_ops.storage.scratch import no_room

IN_MEMORY = 64 * 2**20
Shelved = Callable[[], Array]


class Shelf:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._room = IN_MEMORY
        self._numbers = count()
        self._lock = threading.Lock()

    def put(self, array: Array) -> Shelved:
        """Call the result to get the array back."""
        with self._lock:
            if array.nbytes <= self._room:
                self._room -= array.nbytes
                return lambda: array
            path = self._folder / f"shelf-{next(self._numbers)}.arrows"
        table = pa.table({"values": array})
        try:
            with pa.OSFile(str(path), "wb") as file, pa.ipc.new_stream(file, table.schema) as writer:
                writer.write_table(table)
        except OSError as error:
            raise no_room(error) from None
        return partial(_read, path)


def _read(path: Path) -> Array:
    """Not by a memory map, whose pages would stay in the process."""
    try:
        with pa.OSFile(str(path)) as file:
            return in_few_arrays(pa.ipc.open_stream(file).read_all().column(0))
    except OSError as error:
        raise no_room(error) from None
