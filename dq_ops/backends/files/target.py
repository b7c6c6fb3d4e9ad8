"""Parquet and CSV through fsspec. A partition is one file, since one rename or one upload is atomic."""

import json
import posixpath
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from pathlib import Path
from typing import Any, Self
from urllib.parse import quote, unquote

import pyarrow as pa

from dq_ops.backends.files.claims import Claim, names_in
from dq_ops.backends.files.partition_file import LABEL, RECEIPTS, STAMP, PartitionFile, Receipts
from dq_ops.backends.files.portable import for_any_reader
from dq_ops.backends.files.reading_back import csv_header, parquet_schema, quarantined_csv, quarantined_parquet
from dq_ops.backends.files.rivals import columns_of, has_rival
from dq_ops.backends.files.table_formats import refuse_managed
from dq_ops.backends.files.writing import Writing
from dq_ops.backends.first_schema import first_schema
from dq_ops.backends.in_memory import ArrowSource
from dq_ops.backends.quarantine import Owner
from dq_ops.backends.source import Source
from dq_ops.backends.target import PART, QUARANTINE, Load, Target, folder_beside, other_rows_appended
from dq_ops.model.errors import DataError, OutageError, SuiteError
from dq_ops.model.report import Written
from dq_ops.storage.drafts import Draft, can_commit, copy_permissions, drafted
from dq_ops.storage.places import Folder, StoredPath, place_of
from dq_ops.storage.stores import dataset_name, is_local, open_store, refuse_unknown_prefix, storage_errors

LONGEST_NAME = 255
OTHER_FORMATS = (".json", ".jsonl", ".ndjson", ".tsv", ".txt", ".gz", ".bz2", ".xz", ".zip", ".xlsx", ".avro", ".orc")
DATABASE_FILE = re.compile(r"\.(db|duckdb|sqlite3?)(#[^/]*)?$", re.IGNORECASE)
NO_FINGERPRINT = ""


class FileTarget(Target):
    modes = ("replace", "append")

    def __init__(self, url: object, store: Any, root: str, is_folder: bool, load: Load) -> None:
        self.url = url
        self.store = store
        self.root = root
        self.is_folder = is_folder
        self.load = load
        self.name = dataset_name(url)
        self.is_csv = root.lower().endswith(".csv")
        self.suffix = ".csv" if self.is_csv else ".parquet"
        path = f"{root}/{PART}{quote(load.label, safe='')}{self.suffix}" if is_folder else root
        self.file = PartitionFile(store, path, self.is_csv)
        self._version_at_start: dict[str, Any] | None = None
        self._was_read = False

    @classmethod
    def open(cls, url: object, load: Load) -> Self:
        refuse_unknown_prefix(url)
        name = dataset_name(url)
        with storage_errors(url):
            store, path = open_store(url)
            store.invalidate_cache()
            suffix = Path(path).suffix.lower()
            if suffix in OTHER_FORMATS:
                raise DataError(f"{name}: a target is Parquet or CSV")
            if DATABASE_FILE.search(str(url)) and not store.isdir(path):
                raise DataError(
                    f"{name}: of the databases, only PostgreSQL can be published to. "
                    "For a folder of Parquet files, end the name with a slash"
                )
            if not can_commit(store):
                raise DataError(f"{name}: this kind of store cannot make a file appear all at once; publish elsewhere")
            refuse_managed(store, path, name)
            if load.new_columns:
                raise SuiteError(
                    f"{name} does not take `new_columns`: many readers take a folder's columns from one of its files, "
                    "and would miss the new ones. Publish to a new folder, or to a table"
                )
            is_folder = str(url).endswith("/") or suffix not in (".csv", ".parquet", ".pq") or store.isdir(path)
            target = cls(url, store, path.rstrip("/"), is_folder, load)
            if len(posixpath.basename(target.file.path)) > LONGEST_NAME:
                raise DataError(f"{name}: the partition's name is too long for a file's")
            target._version_at_start = target.file.version()
        return target

    def places(self) -> frozenset[str]:
        return frozenset([self.identity()])

    def identity(self) -> str:
        return place_of(self.root if is_local(self.store) else self.url)

    def partition_file(self) -> object:
        return StoredPath(self.store, self.file.path, self.name)

    def note_blocked(self) -> None:
        self.load = self.load.blocked()

    def quarantine(self) -> object:
        return _beside(self.url)

    def holds_partition(self) -> bool:
        with storage_errors(self.url):
            return self.file.exists() and (self.is_folder or self.file.is_as_written_by(self.load.label))

    def partitions(self) -> list[str]:
        with storage_errors(self.url):
            if not self.is_folder:
                label = self.file.label() if self.file.exists() else None
                return [] if label is None else [label]
            names = names_in(self.name, self.store, self.root)
        ours = [name for name in names if name.startswith(PART) and name.endswith(self.suffix)]
        return [unquote(name.removeprefix(PART).removesuffix(self.suffix)) for name in ours]

    def partition_owner(self) -> Owner | None:
        with storage_errors(self.url):
            return self.file.owner() if self.file.exists() else None

    def partition_rows(self) -> Source | None:
        self._was_read = True
        with storage_errors(self.url):
            if not self.file.exists():
                return None
            if not self.is_folder:
                self._claim.on_single_file()
            with self.file.open() as file:
                if self.is_csv:
                    owner = self.file.owner()
                    rows = quarantined_csv(self.name, file, has_empty_texts=not (owner and owner.all_text))
                else:
                    rows = quarantined_parquet(self.name, file)
        return ArrowSource(rows) if len(rows) else None

    @property
    def _claim(self) -> Claim:
        return Claim(self.name, self.file, self.is_folder, self.load, self._was_read)

    @property
    def _had_file(self) -> bool:
        return self._version_at_start is not None

    @property
    def _extends_file(self) -> bool:
        return self._had_file and self.load.mode == "append"

    def _permissions_from(self, neighbour: str | None) -> str | None:
        if self._had_file:
            return self.file.path
        good = self.load.beside
        for place in map(Path, good.places() if good else ()):  # a folder of partitions, or a table's
            if is_local(self.store) and place.is_absolute() and place.is_dir() and not Path(self.root).exists():
                Path(self.root).mkdir(parents=True, exist_ok=True)
                copy_permissions(place, Path(self.root))
        if isinstance(good, FileTarget):
            return neighbour or good._permissions_from(good._claim.make())
        return neighbour

    def _next_receipts(self, rows: Source) -> Receipts | None:
        """Those of the file once it has these rows. None if an earlier try appended them."""
        load = self.load
        if load.mode != "append":
            return {}
        earlier: Receipts = {}
        if self._had_file:
            earlier = self.file.receipts() or {load.label: NO_FINGERPRINT}  # the mode replace leaves none
        fingerprint = rows.fingerprint() if load.addition is None else NO_FINGERPRINT
        if load.receipt not in earlier:
            return earlier | {load.receipt: fingerprint}
        if earlier[load.receipt] != fingerprint:
            raise other_rows_appended(self.name, load)
        return None

    def _metadata(self, receipts: Receipts) -> dict[bytes, bytes]:
        metadata = {key.encode(): value.encode(errors="replace") for key, value in self.load.provenance.items()}
        metadata[LABEL] = self.load.label.encode()
        if self.load.owner:
            metadata[STAMP] = self.load.owner.stamp.encode()
        if receipts:
            metadata[RECEIPTS] = json.dumps(receipts).encode()
        return metadata

    def _write(self, rows: Source, path: Path, neighbour: str | None, receipts: Receipts) -> int:
        """Returns how many rows it was given."""
        model = self.file.path if self._extends_file else neighbour
        wanted = None
        if model and not self.load.is_quarantine:  # rows are often bad for being of another type
            with self.store.open(model, "rb") as file:
                wanted = csv_header(file) if self.is_csv else parquet_schema(file)
        with ExitStack() as files:
            reader = files.enter_context(for_any_reader(rows))
            earlier = files.enter_context(self.file.open()) if self._extends_file else None
            writing = Writing(self.name, self.load, reader, path, earlier)
            try:
                if self.is_csv:
                    return writing.as_csv(wanted)
                if wanted is None and self.is_folder and not self.load.is_quarantine:
                    wanted = first_schema(rows, reader.schema, self.load.hints)
                return writing.as_parquet(wanted, self._metadata(receipts))
            except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
                raise DataError(f"{self.name} cannot hold a column, such as one of bytes in CSV") from None

    def _lost_race(self) -> OutageError:
        """Unless what the winner wrote is a reason to refuse this run for good."""
        self._claim.make()
        return OutageError(
            f"another run published to {self.name} while this one ran, so this one did not; run it again"
        )

    def _refuse_if_changed(self) -> None:
        if self.file.version() != self._version_at_start:
            raise self._lost_race()

    @contextmanager
    def staged(self, rows: Source) -> Iterator[None]:
        with storage_errors(self.url):
            neighbour = self._claim.make()
            receipts = self._next_receipts(rows)
        if receipts is None:
            yield
            self.written = Written()
            return

        with ExitStack() as cleanup:
            with storage_errors(self.url):
                self._refuse_if_changed()
                removed = self.file.row_count() if self._had_file and not self._extends_file else 0
                draft = cleanup.enter_context(drafted(self.store, self.file.path, self._permissions_from(neighbour)))
                added = self._write(rows, draft.local, neighbour, receipts)
                draft.stage()
            yield
            with storage_errors(self.url):
                if self.is_folder and neighbour is None and not self.load.is_quarantine:
                    self._commit_first(draft, receipts)
                else:
                    self._commit(draft, receipts)
        self.written = Written(added=added, removed=removed)

    def _commit_first(self, draft: Draft, receipts: Receipts) -> None:
        """Of a folder's partitions. Another run may be starting the folder too, with other columns."""
        with draft.local.open("rb") as file:
            columns = columns_of(file, self.is_csv)
        if columns and has_rival(self.store, self.file.path, columns):
            raise self._lost_race()
        self._commit(draft, receipts)
        # Two runs may both have looked before either committed.
        if columns and not self._had_file and has_rival(self.store, self.file.path, columns):
            self.store.rm_file(self.file.path)
            raise self._lost_race()

    def _commit(self, draft: Draft, receipts: Receipts) -> None:
        version = self._version_at_start
        with nullcontext() if version is None else draft.turn():  # a new file is committed only if it is still new
            self._refuse_if_changed()
            with self._csv_notes(draft.local, receipts):
                try:
                    if version is not None and (self._extends_file or self._was_read):
                        draft.commit_over(version)
                    else:
                        draft.commit(only_if_new=version is None)
                except (FileExistsError, FileNotFoundError):  # the winner may have removed this draft
                    raise self._lost_race() from None

    @contextmanager
    def _csv_notes(self, draft: Path, receipts: Receipts) -> Iterator[None]:
        """Around the commit. They are files of their own, so their order keeps them true after a kill."""
        if not self.is_csv:
            yield
            return
        load = self.load
        file = self.file
        if not self.is_folder:
            file.note_label(draft, load.label)
        if not load.is_quarantine:
            with file.taking_receipts(draft, receipts):
                yield
            return
        earlier = file.owner()
        if earlier is not None and earlier.was_blocked and not (load.owner and load.owner.was_blocked):
            yield  # the rows of the blocked run must never look like those of one that passed
            file.note_owner(load.owner)
            return
        if earlier != load.owner:
            file.note_owner(load.owner)
        yield


def _beside(url: Any) -> object:
    if isinstance(url, Folder):
        return Folder(_beside(url.url))
    return folder_beside(url) if isinstance(url, str) else url.parent / QUARANTINE / url.name
