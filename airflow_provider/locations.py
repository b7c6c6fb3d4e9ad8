"""The ways in which a DAG names data, from what it wrote to what the engine takes."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

from airflow.sdk import ObjectStoragePath

from airflow_provider.connections import Databases
from dq_ops import SqlQuery, SqlTable, SuiteError
from dq_ops.integration import DELTA_PREFIX, DeltaFolder, Folder, keywords_of

ADDRESS_KEYWORDS = tuple(name for name, how in keywords_of("check", "publish", "replay").items() if how.names)
LOCATION_FIELDS = ("suite", "data", "report", "marker", *ADDRESS_KEYWORDS)
NAMES_A_CONNECTION = r"\w+://[^/:@]*@(?![^/]*\.core\.)"  # before an Azure account's host, the name is a container's


class DatabaseTable(NamedTuple):
    """A table behind a Connection, as a ref or a target. Both fields are templated."""

    table: str
    conn_id: str


PostgresTable = DatabaseTable


class DatabaseQuery(NamedTuple):
    """A SELECT behind a Connection, as a ref. `:name` is bound to its `params` or the task's. All are templated."""

    sql: str
    conn_id: str
    params: dict[str, Any] | None = None


@dataclass(frozen=True, repr=False, eq=False)
class Held:
    """Keeps a value from Airflow's templating, which would call a function early and show a frame's cells in the UI."""

    value: Any

    def __repr__(self) -> str:
        return f"<{getattr(self.value, '__name__', type(self.value).__name__)}>"


def is_frame(value: object) -> bool:
    """Or a dataset or a stream of Arrow's."""
    return any(hasattr(type(value), member) for member in ("columns", "to_batches", "__arrow_c_stream__"))


def is_path(value: object) -> bool:
    return isinstance(value, str | ObjectStoragePath)


def _was_typed_as_folder(path: ObjectStoragePath) -> bool:
    """Only the text that it was made from still has the slash of `orders.csv/`."""
    typed = getattr(path.__wrapped__, "_raw_urlpaths", None) or [""]
    return bool(path.suffix) and str(typed[-1]).endswith("/") and not path.storage_options


def for_templating(given: Any) -> Any:
    if isinstance(given, dict):
        return {name: for_templating(each) for name, each in given.items()}
    if isinstance(given, Path):  # Airflow would leave its templates unrendered
        return str(given)
    if isinstance(given, ObjectStoragePath) and _was_typed_as_folder(given):
        return f"{as_text(given)}/"
    return Held(given) if callable(given) or is_frame(given) or hasattr(type(given), "send") else given


def call(function: Callable[..., Any], context: Mapping[str, Any], args: Sequence[Any] = ()) -> Any:
    """With the keys of the context that it asks for, as a TaskFlow function is."""
    from airflow.sdk.bases.decorator import determine_kwargs

    return function(*args, **determine_kwargs(function, args, context))


def as_path(given: Any, conn_id: str | None = None) -> Any:
    """A URL that has a Connection, as in s3://conn_id@bucket/key, is opened through it."""
    if isinstance(given, str) and not given.strip():
        raise SuiteError("a path is empty; did its template give nothing?")
    if isinstance(given, str) and given.startswith(DELTA_PREFIX):
        folder = as_path(given.removeprefix(DELTA_PREFIX), conn_id)
        return given if isinstance(folder, str) else DeltaFolder(folder)
    if isinstance(given, str) and re.match(NAMES_A_CONNECTION, given):
        return ObjectStoragePath(given)
    if conn_id and is_path(given) and "://" in str(given) and not getattr(given, "conn_id", None):
        return ObjectStoragePath(given, conn_id=conn_id)
    return given


def as_text(path: Any) -> str:
    """Text that `as_path` opens in the same way. An empty name before the @ stands for Airflow's default Connection."""
    if isinstance(path, ObjectStoragePath) and path.protocol:
        return f"{path.protocol}://{path.conn_id or ''}@{path.path}"
    return str(path)


def resolve_target(given: Any, context: Mapping[str, Any], conn_id: str | None, databases: Databases) -> Any:
    """`orders.csv/` is a folder, though ObjectStoragePath drops its slash."""
    given = _unheld(given, context)
    target = resolve(given, context, conn_id, databases)
    has_slash = isinstance(given, str) and given.endswith("/")
    return Folder(target) if has_slash and isinstance(target, ObjectStoragePath) else target


def _unheld(given: Any, context: Mapping[str, Any]) -> Any:
    if not isinstance(given, Held):
        return given
    return call(given.value, context) if callable(given.value) else given.value


def resolve(given: Any, context: Mapping[str, Any], conn_id: str | None, databases: Databases) -> Any:
    if isinstance(given, SqlQuery):  # Airflow does not look inside it, and a bare template would select no rows
        return replace(given, params=context["task"].render_template(dict(given.params), context))
    given = _unheld(given, context)
    if isinstance(given, DatabaseTable):
        return SqlTable(given.table, databases.open(given.conn_id))
    if isinstance(given, DatabaseQuery):
        return SqlQuery(given.sql, databases.open(given.conn_id), given.params or {})
    return as_path(given, conn_id)
