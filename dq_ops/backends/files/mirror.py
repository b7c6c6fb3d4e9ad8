"""A remote object as a local file with holes, which are filled as they are needed."""

import os
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any, Self

from dq_ops.backends.files.changes import changed
from dq_ops.model.errors import OutageError
from dq_ops.storage.stores import storage_errors

BLOCK = 2**14
BLOCKS_IN_REQUEST = 2**8
MOST_REQUESTS = 8
SMALL = 2**20
"""Up to this size, one request for it all is quicker than several for its parts."""


class Mirror:
    """All that it ever holds is from one version of the object. Threads may share it."""

    def __init__(self, store: Any, path: str, name: str, local: Path, size: int, version: str) -> None:
        self._store = store
        self._path = path
        self._name = name
        self._local = local
        self._version = version
        self._held: set[int] = set()
        self.size = size

    @classmethod
    def of_parquet(cls, store: Any, path: str, name: str, local: Path) -> Self | None:
        """With its first bytes fetched. None for what had better be copied whole."""
        if "s3" not in store.protocol:
            return None
        info = store.info(path)
        if info["size"] <= SMALL or not info.get("ETag") or store.cat_file(path, start=0, end=4) != b"PAR1":
            return None
        local.write_bytes(b"PAR1")
        os.truncate(local, info["size"])
        return cls(store, path, name, local, info["size"], info["ETag"])

    @property
    def is_whole(self) -> bool:
        return len(self._held) * BLOCK >= self.size

    def fetch(self, spans: Iterable[range]) -> None:
        """Fill in these bytes."""
        wanted: set[int] = set()
        for span in spans:
            stop = min(span.stop, self.size)
            wanted.update(range(max(span.start, 0) // BLOCK, (stop + BLOCK - 1) // BLOCK))
        requests = _consecutive(sorted(wanted - self._held))
        while some := list(islice(requests, MOST_REQUESTS)):
            contents = self._download(some)
            with self._local.open("r+b") as target:
                for blocks, content in zip(some, contents, strict=True):
                    target.seek(blocks.start * BLOCK)
                    target.write(content)
            self._held.update(*some)

    def _download(self, requests: list[range]) -> list[bytes]:
        starts = [blocks.start * BLOCK for blocks in requests]
        ends = [min(blocks.stop * BLOCK, self.size) for blocks in requests]
        with storage_errors(self._name):
            contents = self._store.cat_ranges([self._path] * len(requests), starts, ends, on_error="return")
            if self._present_version() != self._version:
                raise changed(self._name)
            for content, start, end in zip(contents, starts, ends, strict=True):
                if isinstance(content, Exception):
                    raise content
                if len(content) != end - start:
                    raise OutageError(f"{self._name}: the store did not send the bytes that were asked for")
        return list(contents)

    def _present_version(self) -> str | None:
        try:
            return str(self._store.info(self._path, refresh=True).get("ETag"))
        except FileNotFoundError:
            return None


def _consecutive(blocks: list[int]) -> Iterator[range]:
    run = range(0)
    for block in blocks:
        if run and block == run.stop and len(run) < BLOCKS_IN_REQUEST:
            run = range(run.start, block + 1)
            continue
        if run:
            yield run
        run = range(block, block + 1)
    if run:
        yield run
