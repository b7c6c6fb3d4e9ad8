"""Tables whose log says which of their files hold rows. As plain files, they show rows that were deleted."""

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import product
from pathlib import PurePosixPath
from typing import Any

from dq_ops.backends.threads import requested
from dq_ops.model.errors import DataError
from dq_ops.storage.secrets import without_secrets
from dq_ops.storage.stores import storage_errors


@dataclass(frozen=True)
class TableFormat:
    title: str
    log: str
    """The folder, at the table's root, that holds its log."""
    usual_files: tuple[str, ...]
    """In that folder. A role that may not list the folder can still ask for these by name."""
    log_file: str | None = None
    """A pattern for the files that prove it, where the folder's name alone does not."""
    advice: str = "use the table's own reader or writer, with a frame"


DELTA = TableFormat(
    "a Delta table",
    "_delta_log",
    ("00000000000000000000.json", "_last_checkpoint"),
    advice="give the table's own folder, on a disk or in an object store, and say which rows in the suite's `where` "
    "or, for a target, in `partition` and `partition_column`",
)
FORMATS = (
    DELTA,
    TableFormat(
        "an Iceberg table",
        "metadata",
        ("version-hint.text",),
        r"(v\d+|\d+-.+)\.metadata\.json(\.gz)?",
        advice="name it in its catalog, as in iceberg:CATALOG.NAMESPACE.TABLE, or pass a pyiceberg Table",
    ),
    TableFormat("a Hudi table", ".hoodie", ("hoodie.properties",)),
    TableFormat("the output of a Spark stream", "_spark_metadata", ("0",)),
)
MOST_REQUESTS = 16
# Only some stores raise PermissionError.
DENIED = r"Forbidden|AuthorizationFailure|AuthorizationPermissionMismatch"


def _refusal(name: str, format: TableFormat, root: str) -> DataError:
    return DataError(
        f"{without_secrets(name)}: {without_secrets(root)} is {format.title}, and only its log says which files hold "
        f"its rows, so it is never read or written as plain files; {format.advice}"
    )


def _is_log_file(format: TableFormat, name: str) -> bool:
    if format.log_file is None or name in format.usual_files:
        return True
    return bool(re.fullmatch(format.log_file, name.replace(".gz.metadata", ".metadata")))


def _exists(store: Any, path: str) -> bool:
    """Unlike the store's own `exists`, this does not take an outage for absence."""
    try:
        store.info(path)
    except (FileNotFoundError, NotADirectoryError):
        return False
    except Exception as error:
        if re.search(DENIED, str(error)):
            raise PermissionError(path) from None
        raise
    return True


def _is_readable(store: Any, path: str) -> bool:
    try:
        return _exists(store, path)
    except PermissionError:
        return False


def has_log(store: Any, folder: PurePosixPath | str, format: TableFormat) -> bool:
    log = str(PurePosixPath(folder, format.log))
    try:
        if not _exists(store, log):
            return False
        if format.log_file is None:
            return True
        return any(_is_log_file(format, PurePosixPath(path).name) for path in store.ls(log, detail=False))
    except PermissionError:
        return any(_is_readable(store, f"{log}/{name}") for name in format.usual_files)


def refuse_managed(store: Any, path: str, name: str) -> None:
    """Raise if the path, which need not exist yet, is such a table or lies inside one."""
    refuse_any_managed(store, [path], name)


def refuse_any_managed(store: Any, paths: Iterable[str], name: str) -> None:
    """The same for several paths. Each folder above them is looked at once."""
    if "http" in store.protocol:  # the web has no folders, and many servers answer any address
        return
    places = {PurePosixPath(path) for path in paths}
    if "file" in store.protocol:
        places |= {PurePosixPath(os.path.realpath(place)) for place in places}
    folders = places.union(*(place.parents for place in places)) - {PurePosixPath(".")}
    candidates = list(product(sorted(folders), FORMATS))
    # Each look at an object store is a request or two. Other stores' clients may not be shared by threads.
    at_once = MOST_REQUESTS if store.async_impl else 1
    with storage_errors(name):
        store.invalidate_cache()
        answers = requested(lambda candidate: has_log(store, *candidate), candidates, at_once)
    for (folder, format), is_table in zip(candidates, answers, strict=True):
        if is_table:
            raise _refusal(name, format, str(folder))


def possible_roots(paths: Iterable[str]) -> set[str]:
    """The folders in which a listing shows something with the name of a log."""
    logs = [f"/{format.log}/" for format in FORMATS]
    return {f"{path}/".rpartition(log)[0] for path in paths for log in logs if log in f"{path}/"}


def refuse_log_among(members: Iterable[str], name: str) -> None:
    """For the members of an archive."""
    for member in members:
        for format in FORMATS:
            root, log, inner = f"/{member}".rpartition(f"/{format.log}/")
            if log and _is_log_file(format, inner):
                raise _refusal(name, format, f"{name}{root}")
