"""SQLite. Any value can be in any column, so a declared type says only what is likely."""

import re
import sqlite3
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from functools import cached_property, partial
from itertools import islice
from pathlib import Path
from typing import Any

import pyarrow as pa

from dq_ops.backends.arrow import INSTANT, WALL_CLOCK, Array
from dq_ops.backends.database.database import Database
from dq_ops.backends.database.errors import driver_error, timed_out
from dq_ops.backends.database.relation import TIME, VALUE, Column, Relation
from dq_ops.backends.database.values import plain_array
from dq_ops.backends.table_names import name_parts
from dq_ops.model.errors import DataError, DataNotFoundError, DqError, OutageError
from dq_ops.storage.places import place_of

NOT_INTEGER = "typeof({0}) NOT IN ('integer', 'null')"
NOT_TEXT = "typeof({0}) NOT IN ('text', 'null')"
NOT_FLOAT = "{0} NOT BETWEEN -9e15 AND 9e15"  # text and blobs sort after all numbers
# With a modifier, SQLite turns 30 February into a day in March.
NOT_DATE = "{0} IS NOT date({0}, '+0 days')"
NOT_WALL_CLOCK = """(
    typeof({0}) NOT IN ('text', 'null')
    OR replace(substr({0}, 1, 19), 'T', ' ') IS NOT datetime(substr({0}, 1, 19), '+0 days')
    OR length({0}) NOT IN (19, 21, 22, 23, 24, 25, 26) OR substr({0}, 20, 1) NOT IN ('', '.')
    OR substr({0}, 21) GLOB '*[^0-9]*'
)"""
NOT_TIME = NOT_TEXT + " OR " + NOT_WALL_CLOCK.format("('2000-01-01 ' || {0})")
# SQLite also takes the year 0, and only a cast to BLOB makes it look past a NUL.
NOT_ISO_DATE = f"({{0}} < '0001' OR {NOT_DATE})"
NOT_ISO = """({0} < '0001' OR CASE length(CAST({0} AS BLOB))
    WHEN 10 THEN {0} IS NOT date({0}, '+0 days')
    WHEN 19 THEN replace({0}, 'T', ' ') IS NOT datetime({0}, '+0 days')
    WHEN length({0}) THEN NOT (
        replace(substr({0}, 1, 19), 'T', ' ') IS datetime(substr({0}, 1, 19), '+0 days')
        AND substr({0}, 21, 10) NOT GLOB replace('dddddddddd', 'd', '[0-9]')
        AND (
            SELECT zone IN ('', 'Z') OR zone GLOB '[+-]0[0-9]:[0-5][0-9]' OR zone GLOB '[+-]1[0-5]:[0-5][0-9]'
            FROM (SELECT CASE
                WHEN substr({0}, 20) GLOB '.[0-9]*' THEN ltrim(substr({0}, 21), '0123456789') ELSE substr({0}, 20)
            END AS zone)
        )
    )
    ELSE 1
END)"""
OUTAGES = ("SQLITE_BUSY", "SQLITE_LOCKED", "SQLITE_IOERR", "SQLITE_NOMEM", "SQLITE_FULL", "SQLITE_PROTOCOL")
ONLY_NAMES = r"(no such \w+|ambiguous column name): [\w. ]+|wrong number of arguments to function \w+"


def declared_column(name: str, declared: str = "") -> Column:
    # The plus changes no value. It keeps the converters of the caller's connection from doing so.
    column = partial(Column, name, is_loose=True, fetched_as="+{0}", misfit="values of several types")
    compared = partial(column, is_comparable=True)
    type = declared.upper().partition("(")[0].strip()
    if "INT" in type:
        return compared([pa.int64()], known_type=pa.int64(), unless=NOT_INTEGER)
    if re.search("CHAR|CLOB|TEXT", type):
        return compared([pa.string()], known_type=pa.string(), unless=NOT_TEXT)
    if re.search("REAL|FLOA|DOUB|NUMERIC|DECIMAL", type):
        return column([pa.float64()], known_type=pa.float64(), unless=NOT_FLOAT)
    if type in ("BOOLEAN", "BOOL"):
        return column([pa.bool_()], known_type=pa.bool_(), unless="{0} NOT IN (0, 1)")
    if type == "DATE":
        return compared([pa.date32()], is_spelled=True, known_type=pa.date32(), unless=NOT_DATE)
    if type in ("DATETIME", "TIMESTAMP"):
        return compared([WALL_CLOCK, INSTANT], is_spelled=True, known_type=WALL_CLOCK, unless=NOT_WALL_CLOCK)
    if type in ("TIMESTAMPTZ", "TIMESTAMP WITH TIME ZONE"):
        return column([INSTANT], is_spelled=True)
    if type == "TIME":
        return column([TIME], is_spelled=True, known_type=TIME, unless=NOT_TIME)
    return column([pa.binary()] if type == "BLOB" else [])


def open_read_only(path: str) -> sqlite3.Connection:
    """SQLAlchemy would create a file that is missing."""
    file = Path(path).absolute()
    if not file.is_file():
        raise DataNotFoundError(f"there is no SQLite file {file}")
    try:
        return sqlite3.connect(f"{file.as_uri()}?mode=ro", uri=True, isolation_level=None)
    except sqlite3.Error:
        raise DataError(f"the SQLite file {file} cannot be opened") from None


class Sqlite(Database):
    has_limit = True
    paramstyle = "qmark"
    time_margin = timedelta(0)

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """A savepoint begins one, or joins the caller's."""
        with ExitStack() as undoing:
            undoing.callback(setattr, self.connection, "text_factory", self.connection.text_factory)
            self.connection.text_factory = str
            ((was_read_only,),) = self.rows("PRAGMA query_only")
            self.rows("PRAGMA query_only = ON")
            undoing.callback(self._restore, f"PRAGMA query_only = {was_read_only}")
            self.rows("SAVEPOINT dq_ops")
            undoing.callback(self._restore, "RELEASE dq_ops")
            yield

    def _restore(self, sql: str) -> None:
        self.is_interrupted = False  # there is no wire on which half a reply could be left
        self.undo(sql)

    def new_cursor(self) -> Any:
        cursor = self.connection.cursor()
        cursor.row_factory = None
        return cursor

    @contextmanager
    def result(self, sql: str, values: Sequence[Any] = ()) -> Iterator[Any]:
        with ExitStack() as stack:
            if self.timeout:
                alarm = threading.Timer(self.timeout.total_seconds(), self.connection.interrupt)
                alarm.start()
                stack.callback(alarm.cancel)
            yield stack.enter_context(super().result(sql, values))

    def translated(self, error: Exception) -> DqError:
        error = driver_error(error)
        code = getattr(error, "sqlite_errorname", "")
        text = str(error)
        if code == "SQLITE_INTERRUPT":
            return timed_out("sqlite")
        if code.startswith(OUTAGES):
            return OutageError(f"sqlite failed: {code}")
        if code.startswith(("SQLITE_NOTADB", "SQLITE_CORRUPT", "SQLITE_CANTOPEN")):
            return DataError(f"the file is not an SQLite database, or is damaged: {code}")
        if text.startswith("Could not decode"):
            column = re.search(r"column '(.*?)' with text", text)
            return DataError(f"{column[1] if column else 'a column'} holds text that is not UTF-8; cast it to BLOB")
        if "same thread" in text or "closed database" in text:
            return DataError("the SQLite connection is closed, or was made in another thread; give its URL")
        named = re.match(ONLY_NAMES, text)
        if named:
            kind = DataNotFoundError if text.startswith("no such table") else DataError
            return kind(f"sqlite refused the query: {named[0]}")
        cause = "a syntax error" if "syntax error" in text else code or type(error).__name__
        return DataError(f"sqlite refused the query: {cause}")

    @cached_property
    def _files(self) -> dict[str, str]:
        return {schema.lower(): file for _, schema, file in self.rows("PRAGMA database_list")}

    def places(self) -> frozenset[str]:
        return frozenset(place_of(file) for file in self._files.values() if file)

    def table(self, name: str) -> Relation:
        *above, table = name_parts(name)
        sql = ".".join(map(self.quoted, [*above, table]))
        listed = self.columns_of(sql)
        arguments = ", ".join([VALUE] * (1 + len(above)))
        declared = dict(self.rows(f"SELECT name, type FROM pragma_table_xinfo({arguments})", [table, *above]))
        columns = [declared_column(column.name, declared.get(column.name, "")) for column in listed]
        file = self._files.get(above[0].lower() if above else "main")
        return Relation(sql, columns, dataset=f"sqlite://{file}.{table}" if file else table)

    def described(self, cursor: Any) -> list[Column]:
        return [declared_column(field[0]) for field in cursor.description]

    def compared(self, column: Column) -> str:
        """A time may have a T or a space after its day, so only the days are compared."""
        name = super().compared(column)
        if column.known_type == WALL_CLOCK:
            return f"substr({name}, 1, 10)"
        if column.known_type == pa.string():
            return f"{name} COLLATE BINARY"
        return name

    @cached_property
    def orders_text(self) -> bool:
        return self.rows("PRAGMA encoding") == [("UTF-8",)]

    def not_iso(self, with_times: bool) -> str | None:
        if not self.orders_text:
            return None
        return NOT_ISO if with_times else NOT_ISO_DATE

    def can_compare(self, value: Any) -> bool:
        return isinstance(value, str) or super().can_compare(value)

    def as_bound(self, value: Any) -> Any:
        return value.isoformat()[:10] if isinstance(value, date) else super().as_bound(value)

    def as_param(self, value: Any) -> Any:
        if isinstance(value, datetime):
            return value.isoformat(" ")
        if isinstance(value, date | time):
            return value.isoformat()
        return float(value) if isinstance(value, Decimal) else value  # as SQLite stores it

    def next_rows(self, cursor: Any, count: int) -> Iterable[Sequence[Any]]:
        return islice(cursor, count)  # no row outlives its turn, so the garbage collector has nothing to visit

    def as_array(self, values: Sequence[Any]) -> Array:
        return plain_array(values)
