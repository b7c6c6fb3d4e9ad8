"""Where a table is, as fsspec and as deltalake each want to be told."""

import posixpath
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

from dq_ops.backends.backend import is_instance
from dq_ops.backends.delta import s3
from dq_ops.backends.files.table_formats import DELTA, has_log, refuse_managed
from dq_ops.backends.target import QUARANTINE
from dq_ops.model.errors import DataError, DqError, SuiteError
from dq_ops.storage.places import DELTA_PREFIX, DeltaFolder, StoredPath, is_path, place_of
from dq_ops.storage.secrets import without_secrets
from dq_ops.storage.stores import dataset_name, is_local, open_store, refuse_unknown_prefix, storage_errors

LOCAL = ("", "file", "local")
LOOKED_AT = (*LOCAL, "s3", "gs", "gcs", "az", "abfs")
"""Where a plain path is tested for a log. Spark writes to the other schemes with credentials of its own."""
SCHEMES = (*LOOKED_AT, "s3a", "abfss")
UNFIT_IN_PATH = r"%[0-9A-Fa-f]{2}|[][^|\\]"
CREATING = "_dq_ops_creating"
"""An object store has no empty folders, so this file stands for a log that has no commit yet."""


@dataclass(frozen=True, repr=False)
class Location:
    store: Any
    root: str
    """The table's folder in the store."""
    name: str
    """Its address, without credentials."""
    given_options: dict[str, str] | None = None
    """Those of a DeltaTable that the user opened."""

    @property
    def uri(self) -> str:
        unfit = re.search(UNFIT_IN_PATH, self.root)
        if unfit:
            raise DataError(f"{self.name}: deltalake cannot use a folder with {unfit[0]} in its path; choose another")
        if is_local(self.store):
            return Path(self.root).as_uri()
        scheme, _, rest = self.name.partition("://")
        authority, _, path = rest.partition("/")
        return f"{scheme.replace('gcs', 'gs')}://{authority}/{quote(path)}"

    @property
    def place(self) -> str:
        return place_of(self.root if is_local(self.store) else self.name)

    def options(self) -> dict[str, str]:
        """For deltalake. They are asked for anew each time, since credentials expire."""
        if self.given_options is not None:
            return dict(self.given_options)
        if "s3" not in self.store.protocol:
            return {}
        with storage_errors(self.name):
            return s3.for_deltalake(self.store, self.root)

    def path_of(self, logged: str) -> str:
        """Of a file that the log names. A shallow clone names those of another table."""
        scheme = _scheme(logged)
        if not scheme:
            return posixpath.join(self.root, unquote(logged))
        if scheme not in self.store.protocol:
            raise DataError(f"{self.name} has files at {scheme}:, outside its own store; check a deep clone of it")
        return str(self.store._strip_protocol(unquote(logged)))

    def beside(self) -> StoredPath:
        """The folder for its bad rows."""
        parent, leaf = posixpath.split(self.root)
        if not parent:
            raise SuiteError(f"{self.name} is a whole bucket, with no place beside it for bad rows; give a `bad_to`")
        shown = posixpath.join(posixpath.dirname(self.name), QUARANTINE, leaf)
        return StoredPath(self.store, posixpath.join(parent, QUARANTINE, leaf), shown)

    def refuse_other_contents(self) -> None:
        """Before a table is created here."""
        with storage_errors(self.name):
            self.store.invalidate_cache()
            try:
                entries = self.store.ls(self.root, detail=True)
            except FileNotFoundError:
                entries = []
            except NotADirectoryError:
                raise DataError(f"{self.name} cannot be a table, since a file is in its way") from None
            if has_log(self.store, self.root, DELTA):  # a run that was killed, or one that is ahead of this
                return
        if any(entry["name"].rstrip("/") != self.root or entry["size"] for entry in entries):
            raise DataError(f"{self.name} holds files, and is no Delta table; create the table in a folder of its own")
        self.refuse_other_table()

    def refuse_other_table(self) -> None:
        """One that this folder lies in."""
        refuse_managed(self.store, posixpath.dirname(self.root) or self.root, self.name)

    def begin_log(self) -> None:
        """Before a new table's first file, so that what a kill leaves is never read as plain Parquet."""
        log = f"{self.root}/{DELTA.log}"
        with storage_errors(self.name):
            if is_local(self.store):
                self.store.makedirs(log, exist_ok=True)
            else:
                self.store.pipe_file(f"{log}/{CREATING}", b"")

    def end_creation(self) -> None:
        """The commit now holds the log's place. A marker that stays does no harm."""
        with suppress(DqError), storage_errors(self.name):
            self.store.rm_file(f"{self.root}/{DELTA.log}/{CREATING}")


def is_table_object(given: object) -> bool:
    return is_instance(given, "deltalake", "DeltaTable")


def _scheme(address: object) -> str:
    found = re.match(r"([A-Za-z][\w+.-]+):[/:]", str(address))
    return found[1].lower() if found else ""


def locate(given: Any) -> Location | None:
    """None for what is no Delta table, and does not ask to become one."""
    if is_table_object(given):
        return _of_table(given)
    if isinstance(given, DeltaFolder):
        return _named(given.url)
    if isinstance(given, str) and given.startswith(DELTA_PREFIX):
        return _named(given.removeprefix(DELTA_PREFIX))
    if not is_path(given) or _scheme(given) not in LOOKED_AT:
        return None
    try:
        location = _at(given)
        with storage_errors(given):
            location.store.invalidate_cache()
            return location if has_log(location.store, location.root, DELTA) else None
    except DqError:  # the backend that takes the path looks for a log too, and meets the same
        return None


def _at(address: object) -> Location:
    store, path = open_store(address)
    return Location(store, str(path).rstrip("/"), dataset_name(address).rstrip("/"))


def _named(address: object) -> Location:
    if not str(address).strip():
        raise SuiteError(f"{DELTA_PREFIX} needs the table's folder after it, as in {DELTA_PREFIX}lake/orders")
    _refuse_scheme(address)
    refuse_unknown_prefix(address)
    return _at(address)


def _refuse_scheme(address: object) -> None:
    if _scheme(address) not in SCHEMES:
        raise DataError(
            f"{without_secrets(address)}: a Delta table must be on a local disk, S3, Google Cloud Storage or Azure"
        )


def _of_table(table: Any) -> Location:
    address = unquote(table.table_uri).rstrip("/")
    _refuse_scheme(address)
    options = dict(table._storage_options or {})
    store, path = open_store(address, s3.for_fsspec(options) if _scheme(address) in ("s3", "s3a") else None)
    return Location(store, path, path if is_local(store) else without_secrets(address), options)
