"""Runs that start the same folder at once, each with no other partition to take its schema from."""

import posixpath
from contextlib import suppress
from typing import IO, Any

from dq_ops.backends.files.reading_back import csv_header, parquet_schema
from dq_ops.backends.target import PART


def columns_of(file: IO[bytes], is_csv: bool) -> list[object]:
    if is_csv:
        return list(csv_header(file))
    return [(field.name, field.type) for field in parquet_schema(file) or ()]


def has_rival(store: Any, path: str, columns: list[object]) -> bool:
    """Whether another partition beside this one has other columns or types."""
    folder, own_name = posixpath.split(path)
    suffix = posixpath.splitext(own_name)[1]
    store.invalidate_cache()
    try:
        names = [posixpath.basename(entry) for entry in store.ls(folder, detail=False)]
    except FileNotFoundError:
        return False
    for name in names:
        if name == own_name or not (name.startswith(PART) and name.endswith(suffix)):
            continue
        # A rival may withdraw its file at any moment.
        with suppress(FileNotFoundError), store.open(f"{folder}/{name}", "rb") as file:
            if columns_of(file, is_csv=suffix == ".csv") != columns:
                return True
    return False
