"""The executor, the sources and the scratch space of one run. Engines are imported only when they are needed."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from datetime import UTC, date, datetime, time, timedelta
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote
from zoneinfo import ZoneInfo

import duckdb
import pyarrow as pa

from dq_ops.engine.options import Options, saved_to
from dq_ops.executors.base import Executor
from dq_ops.executors.duckdb import DuckDbExecutor
from dq_ops.model.errors import DataError, SuiteError, did_you_mean
from dq_ops.model.progress import announce
from dq_ops.model.scratch import scratch_folder
from dq_ops.model.settings import CsvOptions, TableSettings
from dq_ops.model.storage import is_part_of, place_of
from dq_ops.model.values import as_duration, native, parse_number, parse_time
from dq_ops.planner.planner import Planner
from dq_ops.sources import duck
from dq_ops.sources.arrow import ArrowSource
from dq_ops.sources.base import Source
from dq_ops.sources.files.listing import is_hidden
from dq_ops.sources.files.source import FileSource
from dq_ops.sources.sql_table import SqlTable
from dq_ops.sql.table import DATA, Context

if TYPE_CHECKING:
    from dq_ops.sources.postgresql import Database


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        raise DataError(f"{error.name} is not installed; install dq-ops with its `{extra}` extra") from None


def is_path(data: object) -> bool:
    return isinstance(data, str | os.PathLike) or (hasattr(type(data), "fs") and hasattr(type(data), "path"))


def is_spark_frame(data: object) -> bool:
    return "pyspark.sql" in sys.modules and isinstance(data, sys.modules["pyspark.sql"].DataFrame)


class Workspace(ExitStack):
    def __init__(self, options: Options, writable: bool = False, merges: bool = False) -> None:
        """`merges` says whether this kind of run can take `states`."""
        super().__init__()
        if unknown := sorted(options.keys() - Options.__annotations__.keys()):
            raise TypeError(f"unknown keyword {unknown[0]!r}{did_you_mean(unknown[0], Options.__annotations__)}")
        if options.get("states") is not None and not merges:
            raise SuiteError(
                "`states` works only where no rows are handed back or written; check with it, then publish"
            )
        self.options, self.writable = options, writable
        self.partition = None if options.get("partition") is None else str(options["partition"])
        self.sources: dict[str, Source] = {}
        self._transactions = self.enter_context(ExitStack())
        self._databases: list[tuple[Any, Database]] = []

    @cached_property
    def scratch(self) -> Path:
        return self.enter_context(scratch_folder())

    @cached_property
    def duckdb(self) -> duckdb.DuckDBPyConnection:
        return self.enter_context(duck.connect(self.scratch))

    @property
    def timeout(self) -> timedelta | None:
        given = self.options.get("timeout")
        return _parsed(as_duration, f"{given}s" if parse_number(str(given)) else given) if given else None

    def is_report_target(self, address: str | None) -> bool:
        """Whether a report would be saved at this address, or as a data file in that folder or glob."""
        return address is not None and any(
            place_of(target) == place_of(address) or (is_part_of(target, address) and _passes_for_data(target))
            for target in saved_to(self.options.get("report_to"))
        )

    def end_reads(self) -> None:
        """Read-only transactions end before a target writes, since it may be on the same connection."""
        if not self.writable:
            self._transactions.close()

    def database(self, connection: Any) -> "Database":
        """Tables that name the same connection share its transaction."""
        with needs_extra("postgres"):
            from dq_ops.sources.postgresql import Database
        if not any(known == connection for known, _ in self._databases):
            self._databases.append((connection, Database(connection, self._transactions, self.timeout, self.writable)))
        return next(database for known, database in self._databases if known == connection)

    def open(self, data: object, settings: TableSettings, csv: CsvOptions) -> Source:
        if is_path(data):
            return FileSource(data, settings.format, csv, self.duckdb, self.scratch)
        if isinstance(data, SqlTable):
            database = self.database(data.connection)
            from dq_ops.sources.postgresql import TableSource

            return TableSource(database, data.table, settings.accept_row_security)
        if isinstance(data, pa.Table):
            return ArrowSource(data)
        if "pandas" in sys.modules and isinstance(data, sys.modules["pandas"].DataFrame):
            from dq_ops.sources.frames import FrameSource

            return FrameSource(data)
        if is_spark_frame(data):
            from dq_ops.executors.spark import spark_errors
            from dq_ops.sources.spark import SparkSource

            with spark_errors():
                return SparkSource(data)  # type: ignore[arg-type]
        raise DataError(f"cannot check a {type(data).__name__}; give a pandas or Spark frame, a path or a dq.SqlTable")

    def _open_ref(self, name: str, ref: object, settings: TableSettings) -> Source:
        try:
            return self.open(ref, settings, settings.ref_csv.get(name, CsvOptions()))
        except DataError as error:  # the reader names the keys that would settle it for the data
            raise type(error)(str(error).replace(" csv.", f" ref_csv.{name}.")) from None

    def _executor(self, source: Source) -> Executor:
        database, frame = getattr(source, "database", None), getattr(source, "frame", None)
        native = "postgresql" if database else "spark" if is_spark_frame(frame) else "pandas"
        engine = self.options.get("engine") or native
        if engine != native and (native, engine) != ("pandas", "spark"):
            raise SuiteError(f"this data is checked on the engine {native}, not {engine}")
        if database:
            from dq_ops.executors.postgresql import PostgreSqlExecutor

            return PostgreSqlExecutor(database)
        if engine == "pandas":
            return DuckDbExecutor(self.duckdb)
        with needs_extra("spark"):
            from dq_ops.executors.spark import SparkExecutor, default_session
        session = getattr(frame, "sparkSession", None) if native == "spark" else self.options.get("spark")
        return SparkExecutor(session or default_session(), self.scratch, self)

    def load(self, data: object, settings: TableSettings, budgeted: bool = False, frozen: bool = False) -> None:
        """With `frozen`, the rows are fixed first, so that what is checked is what is published."""
        if DATA in (refs := self.options.get("refs") or {}):
            raise SuiteError(f"a ref cannot be named {DATA!r}, which stands for the checked table")
        clock = datetime.now(UTC)
        now = _parsed(_as_moment, self.options.get("now") or clock)
        now = (now if now.tzinfo else now.replace(tzinfo=ZoneInfo(settings.timezone))).astimezone(UTC)
        announce("reading the data")
        source = self.open(data, settings, settings.csv)
        self.data_places = _places(data, source) if frozen else frozenset()
        if frozen and not self.writable and isinstance(data, SqlTable):  # its rows are wanted outside the database
            source, original = ArrowSource(source.to_arrow()), source
            source.read_like(original)
        self.executor = self._executor(source)
        self.sources[DATA] = self.executor.attach(DATA, source, frozen)
        for name, ref in refs.items():
            self.sources[name] = self.executor.attach(name, self._open_ref(name, ref, settings))
        if any(self.is_report_target(each.dataset) for each in self.sources.values()):
            raise SuiteError("`report_to` would overwrite the data")
        self.context = Context(self.sources, settings, self.options.get("params") or {}, now, clock, budgeted)
        self.planner = Planner(self.executor, self.context.facts)


def _places(data: Any, source: Source) -> frozenset[str]:
    """Where the data's rows are stored. A folder's files may be links to anywhere."""
    if isinstance(source, FileSource):
        return frozenset([place_of(data), *(place_of(file.local) for file in source.files)])
    if is_spark_frame(data):
        from dq_ops.executors.spark import spark_errors

        with spark_errors():
            return frozenset(place_of(unquote(file)) for file in data.inputFiles())
    return source.places


def _passes_for_data(report: object) -> bool:
    name = Path(place_of(report))
    return name.suffix.lower() not in (".html", ".md", ".xml") and not is_hidden(name.name)


def _as_moment(given: object) -> datetime:
    moment = parse_time(given) if isinstance(given, str) else native(given)
    if not isinstance(moment, date):
        raise ValueError(f"{given!r} is not a time; write ISO 8601, such as 2026-01-31T06:00:00Z")
    return datetime.combine(moment, moment.timetz() if isinstance(moment, datetime) else time())


def _parsed(parse: Callable[[Any], Any], given: object) -> Any:
    try:
        return parse(given)
    except ValueError as error:
        raise SuiteError(str(error)) from None
