"""A folder of states, local or on object storage."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any
from urllib.parse import quote, unquote

from dq_ops.incremental.state import State
from dq_ops.model.errors import DataError, DataNotFoundError, OutageError
from dq_ops.model.past import sort_key
from dq_ops.storage.secrets import without_secrets
from dq_ops.storage.stores import open_store, put_whole, refuse_unknown_prefix, storage_errors

STATE, MARKER = "state", "stored"
READERS = 8
Listing = dict[str, Any]
"""For each partition, what the file system says of its state: None if there is only the marker."""


class States:
    """The stored states of one table's partitions. Each has a marker beside it, so that its loss is noticed."""

    def __init__(self, url: Any) -> None:
        refuse_unknown_prefix(url)
        self._url, self._name = url, without_secrets(url).rstrip("/")
        self._files, folder = open_store(url)
        self._folder = folder.rstrip("/")

    def __repr__(self) -> str:
        return f"States({self._name!r})"

    def partitions(self) -> list[str]:
        return sorted(self.listing(), key=sort_key)

    def drop(self, partition: str) -> None:
        """Forget a partition, as when its rows are deleted."""
        if partition not in self.listing():
            raise DataNotFoundError(f"{self._name} has no partition {partition!r}")
        for kind in (MARKER, STATE):
            with storage_errors(self._url), suppress(FileNotFoundError):
                self._files.rm_file(self._path(partition, kind))

    def _path(self, partition: str, kind: str = STATE) -> str:
        return f"{self._folder}/{quote(partition, safe='')}.{kind}"

    def listing(self, without: str | None = None) -> Listing:
        found: Listing = {}
        with storage_errors(self._url), suppress(FileNotFoundError):  # the first partition makes the folder
            self._files.invalidate_cache()
            for entry in self._files.ls(self._folder, detail=True):
                name, _, kind = entry["name"].rpartition("/")[2].rpartition(".")
                if entry["name"] == self._folder and entry["size"] and entry["type"] == "file":
                    raise DataError(f"{self._name} is a file, and `states` is a folder")
                partition = unquote(name)
                if kind in (STATE, MARKER) and partition != without:
                    found[partition] = entry if kind == STATE else found.get(partition)
        return found

    def _read(self, partition: str) -> bytes | None:
        with storage_errors(self._url), suppress(FileNotFoundError):
            return bytes(self._files.cat_file(self._path(partition)))
        return None

    def load(self, listing: Listing) -> list[State]:
        def one(partition: str) -> State:
            address = f"{self._name}/{self._path(partition).rpartition('/')[2]}"
            text = self._read(partition)
            if text is None:
                raise DataError(f"{address} is missing; store the state of partition {partition!r} again, or drop it")
            return State.from_json(text, partition, address)

        with ThreadPoolExecutor(READERS) as readers:
            return list(readers.map(one, sorted(listing, key=sort_key)))

    def replaced_by(self, own: State) -> list[State]:
        """The earlier state of the same partition, if there is a sound one."""
        previous = self._read(own.partition)
        if previous is not None:
            with suppress(DataError):  # a rerun is how a damaged state is mended
                return [State.from_json(previous, own.partition, self._name)]
        return []

    def refuse_other_tables(self, own: State, stored: Sequence[State]) -> None:
        """Neither merge with the states of another table, nor replace one of them."""
        for other in stored:
            if not own.is_of_same_table(other):
                raise DataError(
                    f"{self._name} holds the states of {other.owner}, and this run is of {own.owner}; give each table "
                    "a folder of its own, or after a change of name, store each partition again with dq.store_state"
                )

    def save(self, state: State) -> None:
        self._write(state.partition, state.to_json())

    def _write(self, partition: str, text: str) -> None:
        with storage_errors(self._url):
            put_whole(self._files, self._path(partition), text)
            put_whole(self._files, self._path(partition, MARKER), "")

    def save_if_unchanged(self, state: State, others: Listing) -> Callable[[], None]:
        """Two runs at once would each pass without the other's rows. Each writes and then looks, so one finds out.

        What it returns puts the partition back as it was.
        """
        previous = self._read(state.partition)

        def put_back() -> None:
            if previous is None:
                self.drop(state.partition)
            else:
                self._write(state.partition, previous.decode(errors="replace"))

        self.save(state)
        if self.listing(without=state.partition) != others:
            put_back()
            raise OutageError(f"{self._name}: another partition's state changed during the check; run it again")
        return put_back
