"""The files below a folder or a glob. fsspec's own walk passes over links, and over what it may not list."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from fnmatch import fnmatchcase
from itertools import islice
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from dq_ops.model.errors import DataError
from dq_ops.storage.drafts import protocols_of
from dq_ops.storage.places import is_hidden

# These list all that is below a folder in one request, and have neither links nor rights by folder.
FLAT_STORES = {"s3", "gs", "abfs", "http"}
FOLDER_MARKERS = ("/", "_$folder$")
MARKER_FILE = re.compile(
    r"_SUCCESS.*|_(started|committed)_.*|_(common_)?metadata|~\$.*|\._.*|\.DS_Store|\.git\w+|.*\.crc"
    r"|\..*\.(tmp|lock|dq-ops)"
)
MARKER_FOLDER = re.compile(r"_dq_bad|__MACOSX|\.git|\..*\.(tmp|lock|dq-ops)")
HIDING_MARKS = (".", "_", "~")
"""A name that starts with none of these is not hidden."""
MOST_HIDDEN = 100
"""Of one hidden folder, which may be a whole snapshot of the disk."""


def is_marker(relative: str) -> bool:
    """Whether a hidden file is known to hold none of the table's rows."""
    *folders, name = relative.split("/")
    return bool(MARKER_FILE.fullmatch(name)) or any(map(MARKER_FOLDER.fullmatch, folders))


class Entry(NamedTuple):
    path: str
    is_folder: bool
    is_link: bool = False
    is_empty: bool = False
    """Of a remote file. A local one is looked at only if that matters."""


class Walk:
    def __init__(self, store: Any, root: str, name: str) -> None:
        self.store = store
        self.root = root
        self._name = name
        protocols = protocols_of(store)
        self._is_local = "file" in protocols
        self._is_flat = bool(protocols & FLAT_STORES)
        self.files: set[str] = set()
        self.hidden: set[str] = set()
        """The files that were left out for their names, and are not empty."""
        self.links: list[str] = []
        self.repeats: list[str] = []
        """Links that were left out, since they lead to what was read already."""
        self.seen: set[str] = set()
        """Every path that a listing showed."""
        self._taken: set[str] = set()
        self._waiting_links: list[Entry] = []
        self._reals: dict[str, str] = {}
        """Local paths with their links resolved."""

    def relative(self, path: str) -> str:
        return path.removeprefix(self.root).removeprefix("/")

    def add_file(self, path: str) -> None:
        """One that was asked for by name is read whatever that name is."""
        self.files.add(path)
        if self._is_local and Path(path).is_symlink():
            self.links.append(path)

    def add_folder(self, path: str) -> None:
        self._add(Entry(path, is_folder=True))
        self._follow_links()

    def add_glob(self, pattern: str) -> None:
        if not re.search(r"[*\[]" if "http" in self.store.protocol else r"[*?\[]", pattern):
            return
        start = self.root or ("/" if pattern.startswith("/") else "")
        self._match(start, self.relative(pattern).strip("/").split("/"), ())
        self._follow_links()

    def _match(self, folder: str, parts: list[str], above: tuple[str, ...]) -> None:
        real = self._real(folder)
        if real in above:
            return
        while parts[:2] == ["**", "**"]:
            parts = parts[1:]
        is_deep = parts[0] == "**" and len(parts) > 1
        wanted, *rest = parts[1:] if is_deep else parts
        for entry in self._entries(folder):
            if entry.is_folder and entry.is_link and self._is_loop(entry.path):
                continue
            is_match = fnmatchcase(PurePosixPath(entry.path).name, wanted)
            if (is_match and not rest) or ((is_match or is_deep) and self._is_broken(entry)):
                self._add(entry)
            elif entry.is_folder:
                if is_match:
                    self._match_below(entry, rest, (*above, real))
                if is_deep:
                    self._match_below(entry, parts, (*above, real))

    def _match_below(self, folder: Entry, parts: list[str], above: tuple[str, ...]) -> None:
        try:
            self._match(folder.path, parts, above)
        except DataError:
            if not is_hidden(self.relative(folder.path)):  # nothing in a hidden one would be read
                raise

    def _add(self, entry: Entry) -> None:
        if is_hidden(self.relative(entry.path)):
            self._add_hidden(entry)
        elif entry.is_link or self._is_below_link(entry):
            self._waiting_links.append(entry)
        else:
            self._take(entry)

    def _take(self, entry: Entry) -> None:
        real = self._real(entry.path)
        if real in self._taken:
            if entry.path not in self.files:
                self.repeats.append(entry.path)
            return
        self._taken.add(real)
        if not entry.is_folder:
            self.files.add(entry.path)
            return
        if self._is_local and not self._is_below_link(entry):
            self._take_all_in(entry.path)
            return
        entries = self._all_below(entry.path) if self._is_flat else self._entries(entry.path)
        for inner in entries:
            self._add(inner)

    def _take_all_in(self, folder: str) -> None:
        """A local folder that no link leads to. Its plain entries need few of the checks, and may be thousands."""
        for entry in self._entries(folder):
            real = self._real(entry.path)
            if entry.is_link or real in self._taken or entry.path.rpartition("/")[2].startswith(HIDING_MARKS):
                self._add(entry)
                continue
            self._taken.add(real)
            if entry.is_folder:
                self._take_all_in(entry.path)
            else:
                self.files.add(entry.path)

    def _follow_links(self) -> None:
        """Last, so that a file that has two paths is read by its own, with the partition that this gives it."""
        while self._waiting_links:
            entry = self._waiting_links.pop(0)
            if self._is_broken(entry):
                raise DataError(f"{self._name}: {self.relative(entry.path)} is a link to something that is not there")
            if entry.is_folder and self._is_loop(entry.path):
                self.repeats.append(entry.path)
            else:
                self.links.append(entry.path)
                self._take(entry)

    def _add_hidden(self, entry: Entry) -> None:
        if not entry.is_folder:
            if not self._is_empty(entry):
                self.hidden.add(entry.path)
        elif not MARKER_FOLDER.fullmatch(PurePosixPath(entry.path).name):
            try:
                self.hidden.update(islice(self._filled_below(entry.path), MOST_HIDDEN))
            except DataError:
                self.hidden.add(f"{entry.path}/")

    def _filled_below(self, folder: str) -> Iterator[str]:
        for entry in self._entries(folder):
            if entry.is_folder and not entry.is_link:
                yield from self._filled_below(entry.path)
            elif not self._is_empty(entry):
                yield entry.path

    def _is_empty(self, entry: Entry) -> bool:
        if self._is_local:
            with suppress(FileNotFoundError):  # a writer has renamed its draft since
                return os.lstat(entry.path).st_size == 0
        return entry.is_empty

    def _real(self, path: str) -> str:
        if not self._is_local:
            return path
        if path not in self._reals:
            self._reals[path] = os.path.realpath(path)
        return self._reals[path]

    def _is_below_link(self, entry: Entry) -> bool:
        if not self._is_local:
            return False
        without_links = os.path.normpath(f"{self._real(self.root or '/')}/{self.relative(entry.path)}")
        return self._real(entry.path) != without_links

    def _is_broken(self, entry: Entry) -> bool:
        return entry.is_link and not Path(entry.path).exists()

    def _is_loop(self, link: str) -> bool:
        return PurePosixPath(self._real(link)) in PurePosixPath(self._real(link.rpartition("/")[0]), "link").parents

    def _all_below(self, folder: str) -> list[Entry]:
        found = self.store.find(folder, detail=True)
        self.seen.update(found)
        # Hadoop marks a folder on Azure with an empty file of the same name.
        folders = {path.rpartition("/")[0] for path in found}
        return [
            Entry(path, is_folder=False, is_empty=info.get("size") == 0)
            for path, info in found.items()
            if not path.endswith(FOLDER_MARKERS) and not (path in folders and info.get("size") == 0)
        ]

    def _entries(self, folder: str) -> list[Entry]:
        try:
            entries = list(self._local_entries(folder) if self._is_local else self._remote_entries(folder))
        except NotADirectoryError:
            return []
        except PermissionError:
            raise DataError(
                f"{self._name}: the folder {self.relative(folder) or '.'} may not be listed, so its rows cannot be "
                "checked; grant access to it, or choose the others with a glob"
            ) from None
        self.seen.update(entry.path for entry in entries)
        return sorted(entry for entry in entries if not entry.path.endswith(FOLDER_MARKERS))

    def _local_entries(self, folder: str) -> Iterator[Entry]:
        real_folder = self._real(folder).rstrip("/")
        with os.scandir(folder) as found:
            for entry in found:
                if not entry.is_symlink():  # it is where its folder is, which saves a look at each step of its path
                    self._reals[entry.path] = f"{real_folder}/{entry.name}"
                yield Entry(entry.path, entry.is_dir(), entry.is_symlink())

    def _remote_entries(self, folder: str) -> Iterator[Entry]:
        for info in self.store.ls(folder, detail=True):
            path = info["name"].rstrip("/")
            if path != folder.rstrip("/"):
                is_folder = info["type"] == "directory" or (info["type"] == "link" and self.store.isdir(path))
                yield Entry(path, is_folder, is_empty=info.get("size") == 0)
