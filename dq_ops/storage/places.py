"""Whether two addresses are one place, or one lies in the other."""

import os
import posixpath
import re
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any

from dq_ops.storage.secrets import without_secrets

DELTA_PREFIX = "delta:"
ICEBERG_PREFIX = "iceberg:"


@dataclass(frozen=True)
class DeltaFolder:
    """What `delta:ADDRESS` is, for a path object that has credentials of its own."""

    url: Any

    def __str__(self) -> str:
        return f"{DELTA_PREFIX}{self.url}"


@dataclass(frozen=True)
class Folder:
    """A path object that stands for a folder whatever its suffix. Such objects drop the slash that would say so."""

    url: Any

    @property
    def fs(self) -> Any:
        return self.url.fs

    @property
    def path(self) -> str:
        return str(self.url.path)

    def __str__(self) -> str:
        return f"{str(self.url).rstrip('/')}/"


@dataclass(frozen=True)
class StoredPath:
    """A path that keeps its file system, and so its credentials."""

    fs: Any
    path: str
    shown: str

    def __str__(self) -> str:
        return self.shown


def is_path(given: object) -> bool:
    """Text, or a path object of pathlib's or of fsspec's kind."""
    is_of_fsspec = hasattr(type(given), "fs") and hasattr(type(given), "path")
    return is_of_fsspec or isinstance(given, str | os.PathLike | StoredPath)


def is_hidden(relative: str) -> bool:
    """Markers, checksums and unfinished work, as Spark has it, and Excel's lock files. `_day=1` is a partition."""
    parts = [part for part in relative.split("/") if part != "."]
    return any(part.startswith((".", "~$")) or (part.startswith("_") and "=" not in part) for part in parts)


def place_of(given: Any) -> str:
    """The same for any two spellings of a file's address."""
    place = re.sub(r"^(?:\w+::)*(?:(?:file|local):(?://)?)?", "", without_secrets(given))
    if "://" in place:
        return posixpath.normpath(place.partition("://")[2])
    return os.path.realpath(os.path.expanduser(place))  # noqa: PTH111


def path_below(place: str, whole: str) -> str | None:
    """The way to a place from a folder or a glob: empty if it is that itself, and None if it is outside."""
    steps = place.rstrip("/").split("/")
    patterns = whole.rstrip("/").split("/")
    if "**" in whole:
        return "" if fnmatchcase(f"{place}/", f"{whole.replace('**/', '*')}/*") else None
    if len(steps) < len(patterns):
        return None
    if all(step == pattern or fnmatchcase(step, pattern) for step, pattern in zip(steps, patterns, strict=False)):
        return "/".join(steps[len(patterns) :])
    return None


def is_part_of(target: Any, given: Any) -> bool:
    """Whether it is that file, or is in that folder or glob."""
    return is_path(given) and path_below(place_of(target), place_of(given)) is not None
