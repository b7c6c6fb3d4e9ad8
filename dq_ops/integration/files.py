"""Looking for files and saving them, with no row parsed."""

import hashlib
from typing import Any

from dq_ops.backends.files.listing import find
from dq_ops.backends.files.table_formats import DELTA, has_log
from dq_ops.storage.places import DELTA_PREFIX, ICEBERG_PREFIX, DeltaFolder, is_part_of
from dq_ops.storage.stores import open_store, put_whole, refuse_unknown_prefix, storage_errors

__all__ = ["exists", "fingerprint", "is_in_folder_of", "is_lake_table", "is_part_of", "save"]


def exists(url: object) -> bool:
    with storage_errors(url):
        store, path = open_store(url)
        store.invalidate_cache()
        return bool(store.exists(path))


def is_in_folder_of(data: object, name: str) -> bool:
    """Whether the folder that the data's files are below has a file of this name."""
    store, folder, _ = find(data)
    with storage_errors(data):
        return bool(store.exists(f"{folder}/{name}"))


def save(url: object, content: str | bytes) -> None:
    refuse_unknown_prefix(url)
    with storage_errors(url):
        put_whole(*open_store(url), content)


def is_lake_table(url: object) -> bool:
    """Its commits are atomic and a check reads one version, so it is never seen half written."""
    if isinstance(url, DeltaFolder) or str(url).startswith((DELTA_PREFIX, ICEBERG_PREFIX)):
        return True
    with storage_errors(url):
        store, path = open_store(url)
        store.invalidate_cache()
        return "http" not in store.protocol and has_log(store, path, DELTA)


def fingerprint(data: object) -> str:
    """It changes when any of the data's files does."""
    store, _, paths = find(data)
    with storage_errors(data):
        versions = [(path, _version(store, path)) for path in paths]
    return hashlib.sha256(repr(versions).encode()).hexdigest()


def _version(store: Any, path: str) -> str:
    """fsspec takes a file on the web to never change, and a server's dates are only to the second, if it gives any."""
    if "http" not in store.protocol:
        return str(store.ukey(path))
    headers = store.info(path)
    if etag := headers.get("ETag"):
        return f"{etag} {headers['size']}"
    with store.open(path, block_size=0) as content:
        digest = hashlib.sha256()
        while block := content.read(2**20):
            digest.update(block)
    return digest.hexdigest()
