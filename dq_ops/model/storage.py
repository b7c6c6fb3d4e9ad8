"""Paths and URLs, through fsspec."""

import os
import posixpath
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any

from dq_ops.model.drafts import can_rename, drafted
from dq_ops.model.errors import DataError, DataNotFoundError, DqError, OutageError

# A password may hold any character, so all from a colon to the last @ goes. On the web, the colon may be a port's: the
# @ is then the path's if it starts a step, or is in the last. In Azure's URLs, a name before the @ is the container.
WEB_PATH = r"(?:(?<=http://)|(?<=https://))[^/\s:@]*:\d+/(?:(?:[^@\s]*/)?@|[^@\s]*@[^/\s]*\.[a-z]+(?![^\s?]))"
CREDENTIALS = rf"(?<=://)(?!{WEB_PATH}|\[)(?:[^/\s:]*:(?:(?!\s\w+://).)*@|[^/\s]*@)"
CONTAINER = (
    r"\b(?:abfss?|wasbs?)://[\w-]+@[\w.-]+\.(?:windows\.net|microsoft\.com|chinacloudapi\.cn|usgovcloudapi\.net)"
)
QUERY = r"(://[^\s?]*)\?\S*=\S*"
MISTYPED_URL = r"(?<![\w/:])((?:jdbc:)?(?:postgres|mysql|oracle|mssql)[\w+:]*?:/?)(?!/)[^\s@/:]+[:/](?!/)\S*@"
# As in libpq's host=... password=..., or ODBC's ;PWD=...; but a folder may be named token=1.
SECRET_SETTING = (
    r"(?i)(?<![/\w])(\w*(?:password|passwd|pwd|secret|token|accountkey))\s*=\s*"
    r"""(?:'(?:\\.|[^'])*'|"[^"]*"|\{[^}]*\}|\S+)"""
)


def without_secrets(text: object) -> str:
    """The text without the credentials and the query of each URL in it, and without settings such as password=."""
    anonymous = re.sub(f"({CONTAINER})|{CREDENTIALS}", lambda found: found[1] or "", str(text))
    anonymous = re.sub(MISTYPED_URL, r"\1", anonymous)
    return re.sub(SECRET_SETTING, r"\1=***", re.sub(QUERY, r"\1", anonymous))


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


def open_store(url: object, options: Mapping[str, Any] | None = None) -> tuple[Any, str]:
    """The file system and the path in it. A path object that has a file system of its own keeps it."""
    import fsspec

    if hasattr(url, "fs") and hasattr(url, "path"):
        return url.fs, url.path
    with storage_errors(url):
        try:
            store, path = fsspec.url_to_fs(str(url), **(options or {}))
        except (ImportError, ValueError) as error:
            raise DataError(f"cannot open {without_secrets(url)}: {without_secrets(error)}") from None
    return store, path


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
    if not isinstance(given, str | os.PathLike) and not hasattr(type(given), "fs"):
        return False
    return path_below(place_of(target), place_of(given)) is not None
