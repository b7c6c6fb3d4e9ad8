"""Finds the backend for an object or an address. Ours and others' alike register under one entry point."""

from collections.abc import Iterable
from contextlib import AbstractContextManager
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from typing import TypeVar

from dq_ops.backends.backend import Backend, Login
from dq_ops.backends.engine import Engine
from dq_ops.backends.scratch_schema import ScratchSchema
from dq_ops.backends.session import Session
from dq_ops.backends.source import Source
from dq_ops.backends.target import Load, Target
from dq_ops.model.errors import DataError, DqError, SuiteError, did_you_mean
from dq_ops.model.settings import CsvOptions
from dq_ops.model.sql_table import SqlTable
from dq_ops.storage.places import is_path

ENTRY_POINT = "dq_ops.backends"
TABLE = "table:"
Found = TypeVar("Found")


def _load(point: EntryPoint) -> Backend:
    """A broken one is not left out, since its addresses would then be taken for local paths."""
    try:
        backend: Backend = point.load()()
    except Exception as error:
        package = point.dist.name if point.dist else point.module
        raise DqError(f"the backend {point.name} cannot be loaded ({error!r}); mend or uninstall {package}") from error
    return backend


@cache
def backends() -> list[Backend]:
    """In the order in which they are asked."""
    found: list[Backend] = [_load(point) for point in sorted(entry_points(group=ENTRY_POINT))]
    if not any(backend.is_default for backend in found):
        raise DqError("dq-ops cannot find its own backends; install it with pip, and not by copying its folder")
    return sorted(found, key=lambda backend: backend.is_default)


def _first(answers: Iterable[Found | None]) -> Found | None:
    return next((answer for answer in answers if answer is not None), None)


def locate(address: str, connection: object = None) -> object:
    """What an address in text stands for. `table:NAME` is a table at `connection`."""
    if address.startswith(TABLE):
        if connection is None:
            raise SuiteError(f"{address} needs a `connection`, or data that is a table")
        return SqlTable(address.removeprefix(TABLE), connection)
    return _first(backend.locate(address) for backend in backends()) or address


def connect(login: Login) -> object:
    found = _first(backend.connect(login) for backend in backends())
    if found is None:
        raise DataError(f"{login.kind} is not supported: no backend takes a connection of that type")
    return found


def open_source(given: object, session: Session, csv: CsvOptions) -> Source:
    if isinstance(given, Source):
        return given
    source = _first(backend.source(given, session, csv) for backend in backends())
    if source is None:
        raise DataError(f"cannot check a {type(given).__name__}; give a frame, a path, a dq.SqlTable or a dq.SqlQuery")
    return source


def open_target(given: object, session: Session, load: Load) -> Target:
    usage = "give a path, a URL, a dq.SqlTable or a dq.SparkTable"
    if is_path(given) and not str(given).strip():
        raise SuiteError(f"a target is empty; {usage}")
    target = _first(backend.target(given, session, load) for backend in backends())
    if target is None:
        raise SuiteError(f"a target cannot be a {type(given).__name__}; {usage}")
    if load.mode not in target.modes:
        problem = f"{target.name} cannot be loaded in the mode {load.mode}; it takes {' and '.join(target.modes)}"
        if is_path(given):
            problem += ". To create a Delta table, which takes every mode, write delta: before the path of a new folder"
        raise SuiteError(problem)
    return target


def open_engine(data: Source, session: Session) -> Engine:
    """The one that was asked for, or else the one that holds the data, or else the one in this process."""
    by_name = {backend.engine_name: backend for backend in backends() if backend.engine_name}
    own = data.engine_name or next(name for name, backend in by_name.items() if backend.checks_any_source)
    wanted = session.options.engine or own
    if wanted not in by_name:
        raise SuiteError(f"there is no engine {wanted!r}{did_you_mean(wanted, by_name)}")
    engine = by_name[wanted].engine(data, session) if data.engine_name in (None, wanted) else None
    if engine is None:
        raise SuiteError(f"this data is checked on the engine {own}, not {wanted}")
    return engine


def scratch_schema(connection: object) -> AbstractContextManager[ScratchSchema]:
    found = _first(backend.scratch_schema(connection) for backend in backends())
    if found is None:
        raise DataError("no backend can store the cases there; give the URL of a database")
    return found
