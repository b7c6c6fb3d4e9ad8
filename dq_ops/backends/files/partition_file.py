"""The file that holds a partition, and what is noted of it: in Parquet's metadata, or in hidden files beside CSV."""

import hashlib
import json
import posixpath
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

import pyarrow as pa

from dq_ops.backends.files.reading_back import csv_header, csv_row_count, parquet_row_count, parquet_schema
from dq_ops.backends.quarantine import Owner
from dq_ops.storage.stores import put_whole

LABEL = b"dq_ops.partition"
STAMP = b"dq_ops.quarantine"
RECEIPTS = b"dq_ops.receipts"
VERSION_KEYS = ("size", "ino", "mtime", "ETag", "etag", "generation", "created", "modify")
Receipts = dict[str, str]
"""For each append that the file holds, the fingerprint of its rows."""


class PartitionFile:
    def __init__(self, store: Any, path: str, is_csv: bool) -> None:
        self.store = store
        self.path = path
        self.is_csv = is_csv
        self._folder, self._leaf = posixpath.split(path)
        self._ledger = f"{self._folder}/.{self._leaf}.dq-ops"
        self._stamp = f"{self._folder}/.{self._leaf}.dq-owner"

    def open(self) -> IO[bytes]:
        file: IO[bytes] = self.store.open(self.path, "rb")
        return file

    def version(self) -> dict[str, Any] | None:
        """None if there is no file."""
        self.store.invalidate_cache()
        try:
            found = self.store.info(self.path)
        except (FileNotFoundError, NotADirectoryError):
            return None
        return {key: found.get(key) for key in VERSION_KEYS}

    def exists(self) -> bool:
        return self.version() is not None

    def names(self) -> list[str]:
        """None at all if it cannot be read."""
        with self.open() as file:
            if self.is_csv:
                return csv_header(file)
            return list((parquet_schema(file) or pa.schema([])).names)

    def row_count(self) -> int:
        with self.open() as file:
            return csv_row_count(file) if self.is_csv else parquet_row_count(file)

    def _metadata(self, key: bytes) -> bytes | None:
        with self.open() as file:
            schema = parquet_schema(file)
        return None if schema is None else (schema.metadata or {}).get(key)

    def _beside(self, path: str) -> bytes | None:
        try:
            return bytes(self.store.cat_file(path))
        except FileNotFoundError:
            return None

    def owner(self) -> Owner | None:
        return Owner.from_stamp(self._beside(self._stamp) if self.is_csv else self._metadata(STAMP))

    def _digests(self) -> dict[str, list[str]]:
        """By partition, the contents that it gave to a CSV file which stands alone."""
        with suppress(ValueError):
            return dict(json.loads(self._beside(self._ledger) or ""))
        return {}

    def digest(self) -> str:
        with self.open() as file:
            return digest_of(file)

    def label(self) -> str | None:
        """The partition that wrote a file which stands alone, though it may have been edited since."""
        if self.is_csv:
            return next(iter(self._digests()), None)
        label = self._metadata(LABEL)
        return None if label is None else label.decode(errors="replace")

    def is_as_written_by(self, label: str) -> bool:
        if self.is_csv:
            return self.digest() in self._digests().get(label, [])
        return self.label() == label

    def receipts(self) -> Receipts:
        stored = self._beside(self._receipts_of(self.digest())) if self.is_csv else self._metadata(RECEIPTS)
        return dict(json.loads(stored or "{}"))

    @property
    def _receipts_prefix(self) -> str:
        name = hashlib.sha256(self._leaf.encode(errors="surrogateescape")).hexdigest()[:16]
        return f".dq-receipts-{name}-"

    def _receipts_of(self, digest: str) -> str:
        """Named for the content, so that they count from the moment when the file has it, and for no other."""
        return f"{self._folder}/{self._receipts_prefix}{digest[:32]}"

    @contextmanager
    def taking_receipts(self, draft: Path, receipts: Receipts) -> Iterator[None]:
        """Around the commit of a CSV draft. Those of earlier contents go once it is done."""
        names = map(posixpath.basename, self.store.ls(self._folder, detail=False)) if self.exists() else ()
        outdated = {f"{self._folder}/{name}" for name in names if name.startswith(self._receipts_prefix)}
        if receipts:
            with draft.open("rb") as file:
                path = self._receipts_of(digest_of(file))
            put_whole(self.store, path, json.dumps(receipts))
            outdated.discard(path)
        yield
        for path in outdated:
            with suppress(FileNotFoundError):
                self.store.rm_file(path)

    def note_label(self, draft: Path, label: str) -> None:
        """With the last digest, which is still that of the file if the commit never comes."""
        digests = []
        if self.exists() and self.is_as_written_by(label):
            digests.append(self.digest())
        with draft.open("rb") as new:
            digests.append(digest_of(new))
        put_whole(self.store, self._ledger, json.dumps({label: digests}))

    def note_owner(self, owner: Owner | None) -> None:
        if owner is not None:
            put_whole(self.store, self._stamp, owner.stamp)
            return
        with suppress(FileNotFoundError):
            self.store.rm_file(self._stamp)


def digest_of(file: IO[bytes]) -> str:
    digest = hashlib.sha256()
    while block := file.read(2**20):
        digest.update(block)
    return digest.hexdigest()
