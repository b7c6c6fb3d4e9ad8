"""Which files a path, folder, glob or URL stands for."""

import re
import uuid
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.parse import unquote

from dq_ops.model.errors import DataNotFoundError
from dq_ops.model.storage import open_store, storage_errors, without_secrets

HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"


@dataclass(frozen=True)
class File:
    name: str
    """For messages."""
    local: Path
    partition: Mapping[str, str | None]
    """From the folders named key=value below the path that was given."""
    notes: tuple[str, ...] = ()
    """What was done to read it."""

    def copy_in(self, scratch: Path, *notes: str) -> "File":
        """The same file under a new local path, which the caller writes."""
        return replace(self, local=scratch / f"{uuid.uuid4().hex}{self.local.suffix}", notes=(*self.notes, *notes))


def is_local(store: Any) -> bool:
    return "file" in store.protocol


def is_hidden(relative: str) -> bool:
    """Markers, checksums and unfinished work, as Spark and Arrow have it, and Excel's lock files."""
    return any(part.startswith((".", "_", "~$")) for part in PurePosixPath(relative).parts)


def _legible(path: str) -> str:
    """A name need not be UTF-8 on disk, but it must be for DuckDB and in a report."""
    return path.encode(errors="replace").decode()


def dataset_name(url: object) -> str:
    store, path = open_store(url)
    return _legible(path) if is_local(store) else without_secrets(url)


def find(url: object) -> tuple[Any, str, list[str]]:
    """The file system, the folder that the files are below, and their paths."""
    with storage_errors(url):
        store, path = open_store(url)
        store.invalidate_cache()
        if store.isfile(path):
            return store, path.rpartition("/")[0], [path]
        if store.isdir(path):
            root, found = path.rstrip("/"), store.find(path)
        else:
            root = re.split(r"[*?\[]", path)[0].rpartition("/")[0]
            matches = store.glob(path) if re.search(r"[*?\[]", path) else []
            found = [file for match in matches for file in store.find(match)]
    paths = sorted(path for path in set(found) if not is_hidden(path[len(root) + 1 :]))
    if not paths:
        raise DataNotFoundError(f"{without_secrets(url)}: no such file, and no data file in such a folder")
    return store, root, paths


def local_files(url: object, scratch: Path) -> list[File]:
    """Remote files are copied first, so that every query of a check reads the same bytes."""
    store, root, paths = find(url)
    files = []
    for number, path in enumerate(paths):
        relative = PurePosixPath(path[len(root) + 1 :])
        pairs = (map(unquote, folder.split("=", 1)) for folder in relative.parts[:-1] if "=" in folder)
        partition = {key: None if value == HIVE_NULL else value for key, value in pairs}
        in_place = is_local(store) and _legible(path) == path
        local = Path(path) if in_place else scratch / str(number) / _legible(relative.name)
        if not in_place:
            with storage_errors(url):
                local.parent.mkdir()
                store.get_file(path, str(local))
        files.append(File(_legible(without_secrets(url) if len(paths) == 1 else str(relative)), local, partition))
    return files
