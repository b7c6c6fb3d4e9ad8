"""Paths and URLs, through fsspec."""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from dq_ops.model.errors import DataError, DataNotFoundError, DqError, OutageError, SuiteError
from dq_ops.storage.drafts import can_rename, drafted
from dq_ops.storage.secrets import without_secrets

PREFIX = re.compile(r"(?!file:|local:)([A-Za-z][A-Za-z0-9+]+):(?!//|:)[^/]*")
"""The first step of a path that starts as an address does. One letter is a drive, and `::` chains fsspec's stores."""


def open_store(url: object, options: Mapping[str, Any] | None = None) -> tuple[Any, str]:
    """The file system and the path in it. A path object that has a file system of its own keeps it."""
    import fsspec

    if hasattr(url, "fs") and hasattr(url, "path"):
        return url.fs, url.path
    _refuse_login(str(url))
    with storage_errors(url):
        try:
            store, path = fsspec.url_to_fs(str(url), **(options or {}))
        except (ImportError, ValueError) as error:
            raise DataError(f"cannot open {without_secrets(url)}: {without_secrets(error)}") from None
    return store, path


def _refuse_login(address: str) -> None:
    """A mistyped way to a database must not become the name of a file, with its password in it."""
    shown = without_secrets(address)
    if "://" not in address and shown != address and not os.path.lexists(address):
        raise SuiteError(
            f"{shown} looks like a login and not a path; write a table as postgresql://host/database#table"
        )


def refuse_unknown_prefix(url: object) -> None:
    """Before a write. A mistyped address must not become a local folder, in which nobody would look for the rows."""
    address = str(url)
    found = PREFIX.match(address)
    if found is None or hasattr(url, "fs") or os.path.lexists(found[0]):
        return
    _refuse_login(address)
    raise SuiteError(
        f"{without_secrets(address)} starts with `{found[1]}:`, which no installed backend takes. A table starts with "
        "delta: or iceberg:, and a URL has two slashes, as in s3://bucket. For a local folder, give its absolute path"
    )


@contextmanager
def storage_errors(url: object) -> Iterator[None]:
    """Each store raises errors of its own; callers need only know whether to try again."""
    name = without_secrets(url)
    try:
        yield
    except DqError:
        raise
    except FileNotFoundError:
        raise DataNotFoundError(f"{name}: no such file") from None
    except Exception as error:
        raise OutageError(f"{name}: {type(error).__name__}: {without_secrets(error)}") from None


def read_whole(url: object, options: Mapping[str, Any] | None = None) -> bytes:
    with storage_errors(url):
        store, path = open_store(url, options)
        return bytes(store.cat_file(path))


def put_whole(store: Any, path: str, content: str | bytes) -> None:
    """Write a small file so that a reader sees all of it or none."""
    content = content.encode() if isinstance(content, str) else content
    if not can_rename(store):
        store.pipe_file(path, content)
        return
    with drafted(store, path) as draft:
        draft.local.write_bytes(content)
        draft.stage()
        draft.commit()


def is_local(store: Any) -> bool:
    return "file" in store.protocol


def legible(path: str) -> str:
    """A name need not be UTF-8 on disk, but it must be for DuckDB and in a report."""
    return path.encode(errors="replace").decode()


def dataset_name(url: object) -> str:
    store, path = open_store(url)
    return legible(path) if is_local(store) else without_secrets(url)
