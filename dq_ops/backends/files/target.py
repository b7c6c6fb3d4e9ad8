"""Parquet and CSV through fsspec. A partition is one file, since one rename or one upload is atomic."""

import hashlib
import json
import posixpath
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO, Any, Self
from urllib.parse import quote

import pyarrow as pa

from dq_ops.backends.engine import REASONS
from dq_ops.backends.files.hive import refuse_hive_layout
from dq_ops.backends.files.portable import for_any_reader
from dq_ops.backends.files.rivals import columns_of, has_rival
from dq_ops.backends.files.table_formats import refuse_managed
from dq_ops.backends.files.writing import OWNER, STAMP, csv_header, parquet_schema, write_csv, write_parquet
from dq_ops.backends.first_schema import first_schema
from dq_ops.backends.quarantine import Owner, not_a_quarantine
from dq_ops.backends.source import Source
from dq_ops.backends.target import (
    PART,
    PARTITION_COLUMN,
    QUARANTINE,
    Load,
    Target,
    earlier_load,
    folder_beside,
    other_layout,
)
from dq_ops.model.errors import DataError, OutageError
from dq_ops.storage.drafts import can_commit, copy_permissions, drafted
from dq_ops.storage.places import Folder, is_hidden, place_of
from dq_ops.storage.stores import dataset_name, is_local, open_store, put_whole, storage_errors

LONGEST_NAME = 255
OTHER_FORMATS = (".json", ".jsonl", ".ndjson", ".tsv", ".txt", ".gz", ".bz2", ".xz", ".zip", ".xlsx", ".avro", ".orc")
VERSION_KEYS = ("size", "ino", "mtime", "ETag", "etag", "generation", "created", "modify")


class FileTarget(Target):
    def __init__(self, url: object, store: Any, root: str, is_folder: bool, load: Load) -> None:
        self.url = url
        self.store = store
        self.root = root
        self.is_folder = is_folder
        self.load = load
        self.name = dataset_name(url)
        self.is_csv = root.lower().endswith(".csv")
        self.suffix = ".csv" if self.is_csv else ".parquet"
        self.path = f"{root}/{PART}{quote(load.label, safe='')}{self.suffix}" if is_folder else root
        folder, leaf = posixpath.split(self.path)
        self.ledger = f"{folder}/.{leaf}.dq-ops"
        self.csv_stamp = f"{folder}/.{leaf}.dq-owner"
        self._version_at_start: object = None

    @classmethod
    def open(cls, url: object, load: Load) -> Self:
        name = dataset_name(url)
        with storage_errors(url):
            store, path = open_store(url)
            store.invalidate_cache()
            suffix = Path(path).suffix.lower()
            if suffix in OTHER_FORMATS:
                raise DataError(f"{name}: a target is Parquet or CSV")
            if not can_commit(store):
                raise DataError(f"{name}: this kind of store cannot make a file appear all at once; publish elsewhere")
            refuse_managed(store, path, name)
            is_folder = str(url).endswith("/") or suffix not in (".csv", ".parquet", ".pq") or store.isdir(path)
            target = cls(url, store, path.rstrip("/"), is_folder, load)
            if len(posixpath.basename(target.path)) > LONGEST_NAME:
                raise DataError(f"{name}: the partition's name is too long for a file's")
            target._version_at_start = target._version()
        return target

    def places(self) -> frozenset[str]:
        return frozenset([self.identity()])

    def identity(self) -> str:
        return place_of(self.root if is_local(self.store) else self.url)

    def note_blocked(self) -> None:
        self.load = self.load.blocked()

    def quarantine(self) -> object:
        return _beside(self.url)

    def holds_partition(self) -> bool:
        with storage_errors(self.url):
            return self._version() is not None and (self.is_folder or self._is_ours())

    def _version(self) -> object:
        """None if there is no file."""
        self.store.invalidate_cache()
        try:
            found = self.store.info(self.path)
        except (FileNotFoundError, NotADirectoryError):
            return None
        return [found.get(key) for key in VERSION_KEYS]

    def _digests(self) -> list[str]:
        """CSV has no place for metadata, so a hidden file beside it says which contents this partition wrote."""
        with suppress(FileNotFoundError, ValueError):
            return list(json.loads(self.store.cat_file(self.ledger)).get(self.load.label, []))
        return []

    def _is_ours(self) -> bool:
        with self.store.open(self.path, "rb") as old:
            if self.is_csv:
                return _digest(old) in self._digests()
            schema = parquet_schema(old)
        return schema is not None and (schema.metadata or {}).get(OWNER) == self.load.label.encode()

    def _columns_and_owner(self) -> tuple[list[str], Owner | None]:
        """Of the file that this run would replace. It has no columns if it cannot be read."""
        with self.store.open(self.path, "rb") as old:
            if not self.is_csv:
                schema = parquet_schema(old) or pa.schema([])
                return schema.names, Owner.from_stamp((schema.metadata or {}).get(STAMP))
            names = csv_header(old)
        try:
            return names, Owner.from_stamp(self.store.cat_file(self.csv_stamp))
        except FileNotFoundError:
            return names, None

    def _awaits_rerun(self) -> bool:
        if self.load.owner is None or self._version() is None:
            return False
        _, earlier = self._columns_and_owner()
        return earlier is not None and earlier.awaits_rerun

    def _claim_quarantine(self) -> None:
        if not self.load.is_quarantine or self._version() is None:
            return
        if self.load.overwrite and not self.is_folder:  # the user named this very file
            return
        names, earlier = self._columns_and_owner()
        if names and REASONS not in names:
            raise not_a_quarantine(self.name)
        if self.load.owner:
            self.load.owner.refuse_other(self.name, earlier)

    def _claim_file(self) -> None:
        if self._version() is not None and not (self.load.overwrite or self._is_ours()):
            raise DataError(
                f"{self.name} holds rows that this partition did not publish; "
                "publish into a folder, or pass overwrite=True (--overwrite) to replace them"
            )

    def _claim_folder(self) -> list[str]:
        """Returns the folder's other files of this format, ours first."""
        self.store.invalidate_cache()
        try:
            entries = self.store.ls(self.root, detail=True)
        except FileNotFoundError:
            return []
        except NotADirectoryError:
            raise DataError(f"{self.name} cannot be a folder, since a file is in its way") from None
        if any(entry["name"] == self.root and entry["type"] == "file" and entry["size"] for entry in entries):
            raise DataError(f"{self.name} is a file, so it cannot be a folder of partitions; move it away first")
        names = sorted(posixpath.basename(entry["name"].rstrip("/")) for entry in entries)
        if any(name.startswith(f"{PARTITION_COLUMN}=") for name in names):
            raise other_layout(self.name)
        refuse_hive_layout(self.name, entries)
        ours = [name for name in names if name.startswith(PART) and name.endswith(self.suffix)]
        if ours and self.load.needs_empty_target and not self._awaits_rerun():
            raise earlier_load(self.name)
        others = ours or [name for name in names if name.endswith(self.suffix) and not is_hidden(name)]
        return [f"{self.root}/{name}" for name in others if name != posixpath.basename(self.path)]

    def _claim(self) -> str | None:
        """Refuse to replace rows that are not this partition's. Returns a file that the new one will be read beside."""
        if not self.is_folder:
            self._claim_file()
            self._claim_quarantine()
            return None
        others = self._claim_folder()
        self._claim_quarantine()
        return others[-1] if others else None

    def _permissions_from(self, neighbour: str | None) -> str | None:
        if self._version_at_start is not None:
            return self.path
        good = self.load.beside
        if isinstance(good, FileTarget):
            if good.is_folder and is_local(self.store) and not Path(self.root).exists() and Path(good.root).is_dir():
                Path(self.root).mkdir(parents=True, exist_ok=True)
                copy_permissions(Path(good.root), Path(self.root))
            return neighbour or good._permissions_from(good._claim())
        return neighbour

    def _write(self, rows: Source, path: Path, neighbour: str | None) -> None:
        others = None
        if neighbour and not self.load.is_quarantine:  # rows are often bad for being of another type
            with self.store.open(neighbour, "rb") as file:
                others = csv_header(file) if self.is_csv else parquet_schema(file)
        with for_any_reader(rows) as reader:
            try:
                if self.is_csv:
                    write_csv(self.name, reader, path, self.load, others)
                else:
                    if others is None and self.is_folder and not self.load.is_quarantine:
                        others = first_schema(rows, reader.schema, self.load.hints)
                    write_parquet(self.name, reader, path, self.load, others)
            except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
                raise DataError(f"{self.name} cannot hold a column, such as one of bytes in CSV") from None

    def _note_digest(self, draft: Path) -> None:
        """With the last one, which is still that of the file if the commit never comes."""
        digests = []
        if self._version_at_start is not None and self._is_ours():
            with self.store.open(self.path, "rb") as old:
                digests.append(_digest(old))
        with draft.open("rb") as new:
            digests.append(_digest(new))
        put_whole(self.store, self.ledger, json.dumps({self.load.label: digests}))

    def _lost_race(self) -> OutageError:
        """Unless what the winner wrote is a reason to refuse this run for good."""
        self._claim()
        return OutageError(
            f"another run published to {self.name} while this one ran, so this one did not; run it again"
        )

    @contextmanager
    def staged(self, rows: Source) -> Iterator[None]:
        with ExitStack() as cleanup:
            with storage_errors(self.url):
                neighbour = self._claim()
                if self._version() != self._version_at_start:
                    raise self._lost_race()
                draft = cleanup.enter_context(drafted(self.store, self.path, self._permissions_from(neighbour)))
                self._write(rows, draft.local, neighbour)
                draft.stage()
                columns = None
                if self.is_folder and neighbour is None and not self.load.is_quarantine:
                    with draft.local.open("rb") as file:
                        columns = columns_of(file, self.is_csv)
            yield
            with storage_errors(self.url):
                if self._version() != self._version_at_start:
                    raise self._lost_race()
                if columns and has_rival(self.store, self.path, columns):
                    raise self._lost_race()
                if self.is_csv and not self.is_folder:
                    self._note_digest(draft.local)
                if self.is_csv and self.load.owner:
                    put_whole(self.store, self.csv_stamp, self.load.owner.stamp)
                try:
                    draft.commit(only_if_new=self._version_at_start is None)
                except FileExistsError:
                    raise self._lost_race() from None
                # Two runs may both have looked before either committed.
                if columns and self._version_at_start is None and has_rival(self.store, self.path, columns):
                    self.store.rm_file(self.path)
                    raise self._lost_race()


def _beside(url: Any) -> object:
    if isinstance(url, Folder):
        return Folder(_beside(url.url))
    return folder_beside(url) if isinstance(url, str) else url.parent / QUARANTINE / url.name


def _digest(file: IO[bytes]) -> str:
    digest = hashlib.sha256()
    while block := file.read(2**20):
        digest.update(block)
    return digest.hexdigest()
