"""Parquet and CSV through fsspec. A partition is one file, since one rename or one upload is atomic."""

import hashlib
import json
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any
from urllib.parse import quote

import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq

from dq_ops.engine.split import REASONS
from dq_ops.model.errors import DataError
from dq_ops.model.storage import open_store, put_whole, storage_errors
from dq_ops.publishing.batches import as_json, batches
from dq_ops.publishing.targets import Target
from dq_ops.sources.files.listing import dataset_name, is_local

OWNER = b"dq_ops.partition"
OTHER_FORMATS = (".json", ".jsonl", ".ndjson", ".tsv", ".txt", ".gz", ".zip", ".xlsx", ".avro", ".orc")


class FileTarget(Target):
    def __init__(self, url: object, partition: str, overwrite: bool, scratch: Path) -> None:
        self.url, self.name, self.partition, self.scratch = url, dataset_name(url), partition, scratch
        with storage_errors(url):
            self.store, path = open_store(url)
            self.store.invalidate_cache()
            suffix = Path(path).suffix.lower()
            self.is_csv = suffix == ".csv"
            if suffix in OTHER_FORMATS:
                raise DataError(f"{self.name}: a target is Parquet or CSV")
            is_folder = str(url).endswith("/") or suffix not in (".csv", ".parquet", ".pq") or self.store.isdir(path)
        extension = "csv" if self.is_csv else "parquet"
        self.path = f"{path.rstrip('/')}/part-dq-{quote(partition, safe='')}.{extension}" if is_folder else path
        self.folder, _, leaf = self.path.rpartition("/")
        self.leaf, self.ledger = leaf, f"{self.folder}/.{leaf}.dq-ops"
        self.named_for_us, self.overwrite = is_folder, overwrite

    def _digests(self) -> list[str]:
        """CSV has no place for metadata, so a hidden file beside it says which contents this partition wrote."""
        with suppress(FileNotFoundError, ValueError):
            return list(json.loads(self.store.cat_file(self.ledger)).get(self.partition, []))
        return []

    def _claim(self) -> list[str]:
        """Refuse to replace rows that are not ours. Returns the digest of the CSV that is there now."""
        if self.named_for_us or not self.store.exists(self.path):
            return []
        with self.store.open(self.path, "rb") as old:
            digest = _digest(old) if self.is_csv else ""
            ours = digest in self._digests() if self.is_csv else _owner(old) == self.partition.encode()
        if not (ours or self.overwrite):
            raise DataError(
                f"{self.name} holds rows that this partition did not publish; "
                "publish into a folder, or pass overwrite=True (--overwrite) to replace them"
            )
        return [digest] if ours else []

    def _write(self, rows: Any, draft: Path) -> None:
        with batches(rows, self.scratch) as reader, draft.open("wb") as file:
            schema = reader.schema.with_metadata({**(reader.schema.metadata or {}), OWNER: self.partition})
            shape = _as_text if self.is_csv else lambda batch: batch
            empty = shape(pa.RecordBatch.from_pylist([], schema))
            try:
                with (pyarrow.csv.CSVWriter if self.is_csv else pq.ParquetWriter)(file, empty.schema) as writer:
                    for batch in reader:
                        writer.write_batch(shape(batch))
            except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
                raise DataError(f"{self.name} cannot hold a column, such as one of bytes in CSV") from None
            file.flush()
            os.fsync(file.fileno())

    @contextmanager
    def staged(self, rows: Any) -> Iterator[None]:
        local = is_local(self.store)
        draft = (Path(self.folder or "/") if local else self.scratch) / f".{self.leaf[:100]}.{uuid.uuid4().hex}.tmp"
        try:
            with storage_errors(self.url):
                digests = self._claim()
                draft.parent.mkdir(parents=True, exist_ok=True)
                self._write(rows, draft)
            yield
            with storage_errors(self.url):
                if self.is_csv and not self.named_for_us:
                    with draft.open("rb") as new:
                        ledger = json.dumps({self.partition: [*digests, _digest(new)]})
                    put_whole(self.store, self.ledger, ledger)
                if local:
                    draft.replace(self.path)
                else:
                    self.store.put_file(str(draft), self.path)
        finally:
            with suppress(OSError):
                draft.unlink()


def _digest(file: IO[bytes]) -> str:
    digest = hashlib.sha256()
    while block := file.read(2**20):
        digest.update(block)
    return digest.hexdigest()


def _owner(file: IO[bytes]) -> bytes | None:
    with suppress(pa.ArrowException):
        return (pq.read_schema(file).metadata or {}).get(OWNER)
    return None


def _as_text(batch: pa.RecordBatch) -> pa.RecordBatch:
    """What CSV cannot hold: the failed rules are joined by commas, and nested values are JSON."""
    for position, field in enumerate(batch.schema):
        if pa.types.is_nested(field.type):
            text = ",".join if field.name == REASONS else as_json
            values = [None if value is None else text(value) for value in batch.column(position).to_pylist()]
            batch = batch.set_column(position, field.name, pa.array(values, pa.string()))
    return batch
