"""Folders whose rows lie in subfolders named `column=value`."""

import posixpath
from collections.abc import Iterable, Mapping
from typing import Any

from dq_ops.model.errors import DataError
from dq_ops.storage.places import is_hidden


def refuse_hive_layout(target: str, entries: Iterable[Mapping[str, Any]]) -> None:
    """Spark reads only the subfolders of such a folder, so the rows of a file beside them would be lost."""
    for entry in entries:
        name = posixpath.basename(entry["name"].rstrip("/"))
        if entry["type"] != "file" and "=" in name and not is_hidden(name):
            column = name.partition("=")[0]
            raise DataError(
                f"{target} is partitioned into subfolders by {column!r}, and Spark would not read a file beside them; "
                "publish into one of the subfolders, without that column, or to a folder of its own"
            )
