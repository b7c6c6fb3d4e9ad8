"""Which files a path, folder, glob or URL stands for."""

import posixpath
import re
import uuid
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.parse import unquote

from dq_ops.backends.files.mirror import Mirror
from dq_ops.backends.files.table_formats import possible_roots, refuse_any_managed
from dq_ops.backends.files.walking import Walk, is_marker
from dq_ops.backends.threads import requested
from dq_ops.model.errors import DataNotFoundError
from dq_ops.model.values import show_all
from dq_ops.storage.secrets import without_secrets
from dq_ops.storage.stores import is_local, legible, open_store, storage_errors

HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"
MOST_DOWNLOADS = 8


@dataclass(frozen=True)
class File:
    name: str
    """For messages."""
    local: Path
    partition: Mapping[str, str | None]
    """From the folders named key=value below the path that was given."""
    notes: tuple[str, ...] = ()
    """What was done to read it."""
    mirror: Mirror | None = None
    """For remote Parquet, where `local` holds only the bytes that this has fetched."""
    label: str = ""
    """For the origins of rows: its path below the folder that was given, or else its name."""

    def with_notes(self, *notes: str) -> "File":
        return replace(self, notes=(*self.notes, *notes))

    def copy_in(self, scratch: Path, *notes: str) -> "File":
        """The same file under a new local path, which the caller writes."""
        local = scratch / f"{uuid.uuid4().hex}{self.local.suffix}"
        return replace(self, local=local, notes=(*self.notes, *notes), mirror=None)


def left_out_note(names: Sequence[str]) -> list[str]:
    if not names:
        return []
    return [f"left out, since a name in its path starts with _ or a dot: {show_all(sorted(map(legible, names)))}"]


def _walk(url: object) -> Walk:
    name = without_secrets(url)
    with storage_errors(url):
        store, path = open_store(url)
        store.invalidate_cache()
        if store.isfile(path):
            walk = Walk(store, path.rpartition("/")[0], name)
            walk.add_file(path)
        elif store.isdir(path):
            walk = Walk(store, path.rstrip("/"), name)
            walk.add_folder(path)
        else:
            walk = Walk(store, re.split(r"[*?\[]", path)[0].rpartition("/")[0], name)
            walk.add_glob(path)
    # A table that a glob only passes by is no concern of ours.
    roots = [root for root in possible_roots(walk.seen) if any(file.startswith(f"{root}/") for file in walk.files)]
    refuse_any_managed(store, [walk.root, *roots, *walk.links], name)
    if not walk.files:
        left_out = "".join(f"; {note}" for note in _notes(walk))
        raise DataNotFoundError(f"{name}: no such file, and no data file in such a folder{left_out}")
    return walk


def _notes(walk: Walk) -> list[str]:
    notes = left_out_note([walk.relative(path) for path in walk.hidden if not is_marker(walk.relative(path))])
    if walk.repeats:
        repeats = show_all([legible(walk.relative(path)) for path in walk.repeats])
        notes.append(f"left out, as a link to what is read already: {repeats}")
    return notes


def find(url: object) -> tuple[Any, str, list[str]]:
    """The file system, the folder that the files are below, and their paths."""
    walk = _walk(url)
    return walk.store, walk.root, sorted(walk.files)


def _partition(relative: str) -> dict[str, str | None]:
    partition = {}
    for folder in relative.split("/")[:-1]:
        if "=" in folder:
            key, value = map(unquote, folder.split("=", 1))
            partition[key] = None if value == HIVE_NULL else value
    return partition


class Listing:
    """The files that were found, none of which has been opened."""

    def __init__(self, url: object) -> None:
        self.url = url
        self._walk = _walk(url)
        self._paths = sorted(self._walk.files)
        self.partitions = [_partition(self._walk.relative(path)) for path in self._paths]
        """One for each file."""
        self.keys = list(dict.fromkeys(key for partition in self.partitions for key in partition))
        self.notes = _notes(self._walk)
        """On what was left out."""

    def local_paths(self) -> list[str]:
        """Of the files that are on this machine."""
        return self._paths if is_local(self._walk.store) else []

    def local_files(self, scratch: Path, places: Sequence[int] | None = None) -> list[File]:
        """Those at these places, or all. Remote ones are copied, so that every pass reads the same bytes."""
        if places is None:
            places = range(len(self._paths))
        # Only the clients of object stores may be shared by threads.
        at_once = MOST_DOWNLOADS if self._walk.store.async_impl else 1
        return requested(partial(self._local_file, scratch), places, at_once)

    def _local_file(self, scratch: Path, place: int) -> File:
        store = self._walk.store
        path = self._paths[place]
        relative = self._walk.relative(path)
        label = legible(posixpath.normpath(relative))
        name = legible(without_secrets(self.url)) if len(self._paths) == 1 else label
        if is_local(store) and legible(path) == path:
            return File(name, Path(path), self.partitions[place], label=label)
        local = scratch / str(place) / legible(PurePosixPath(relative).name)
        with storage_errors(self.url):
            local.parent.mkdir()
            mirror = Mirror.of_parquet(store, path, name, local)
            if mirror is None:
                store.get_file(path, str(local))
        return File(name, local, self.partitions[place], mirror=mirror, label=label)
