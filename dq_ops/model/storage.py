"""Paths and URLs, through fsspec."""

import os
import re
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from dq_ops.model.errors import DataError, DataNotFoundError, DqError, OutageError

# A password may hold an unescaped / or @. In Azure's URLs, a lone name before the @ is the container.
CREDENTIALS = r"(?<=://)(?:[^/\s:]*:(?!\d+/)\S*@|[^/\s]*@)"
CONTAINER = r"\b(?:abfss?|wasbs?)://[\w-]+@[\w.-]+\.windows\.net"


def without_secrets(text: object) -> str:
    """The text with the credentials and the query of each URL in it left out."""
    anonymous = re.sub(f"({CONTAINER})|{CREDENTIALS}", lambda found: found[1] or "", str(text))
    return re.sub(r"(://[^\s?]*)\?\S*=\S*", r"\1", anonymous)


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
    if "file" not in store.protocol:
        store.pipe_file(path, content)
        return
    folder = path.rpartition("/")[0]
    store.makedirs(folder or "/", exist_ok=True)
    store.pipe_file(draft := f"{folder}/.{uuid.uuid4().hex}.tmp", content)
    Path(draft).replace(path)


def place_of(given: Any) -> str:
    """The same for any two spellings of a file's address."""
    place = without_secrets(given).removeprefix("file://")
    return place.partition("://")[2] or os.path.realpath(os.path.expanduser(place))  # noqa: PTH111


def is_part_of(target: Any, given: Any) -> bool:
    """Whether it is that file, or is in that folder or glob."""
    if not isinstance(given, str | os.PathLike) and not hasattr(type(given), "fs"):
        return False
    place, whole = f"{place_of(target)}/", f"{place_of(given).rstrip('/')}/"
    return place.startswith(whole) or fnmatchcase(place, f"{whole}*")
