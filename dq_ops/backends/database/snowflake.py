"""Snowflake, through its connector's own Arrow."""

import math
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import date, timedelta
from typing import Any

import pyarrow as pa
import sqlalchemy

from dq_ops.backends.arrow import INSTANT, WALL_CLOCK, Array, decimal_type
from dq_ops.backends.database.database import Database
from dq_ops.backends.database.drivers import missing_dialect
from dq_ops.backends.database.errors import driver_error, refused_login, timed_out
from dq_ops.backends.database.relation import TIME, Column, Relation, typed
from dq_ops.backends.table_names import name_parts
from dq_ops.model.errors import DataError, DataNotFoundError, DqError, OutageError

TOO_FINE = "times with nanoseconds beside years before 1678 or after 2261"
NO_OBJECT = (2003, 2043)
INVALID_NAME = 904
SYNTAX = 1003
CANCELLED = (604, 630)
LOGINS = (390100, 390101, 390102, 390144, 251005, 251006)
OUTAGES = ("HttpError", "TimeoutError", "UnavailableError", "GatewayError", "ServerError")


def described_column(field: Any) -> Column:
    from snowflake.connector.constants import FIELD_ID_TO_NAME

    name = field.name
    match FIELD_ID_TO_NAME[field.type_code]:
        case "FIXED" if field.scale:
            misfit = "decimals that the connector gives as floats"
            return typed(name, decimal_type(field.precision, field.scale), misfit=misfit)
        case "FIXED":  # every integer is declared with 38 digits
            widest = pa.decimal128(38, 0)
            return Column(name, [pa.int64(), widest], known_type=widest, is_comparable=True)
        case "REAL":
            return typed(name, pa.float64())
        case "TEXT":
            return typed(name, pa.string())
        case "BOOLEAN":
            return typed(name, pa.bool_())
        case "DATE":
            return typed(name, pa.date32())
        case "TIME":
            return typed(name, TIME, misfit="times of day with nanoseconds")
        case "TIMESTAMP_NTZ":
            types = [WALL_CLOCK, pa.timestamp("ns")]
            return Column(name, types, misfit=TOO_FINE, known_type=types[0], is_comparable=True)
        case "TIMESTAMP_TZ" | "TIMESTAMP_LTZ":
            types = [INSTANT, pa.timestamp("ns", "UTC")]
            return Column(name, types, misfit=TOO_FINE, known_type=types[0], is_comparable=True)
    return Column(name)


def open_snowflake(url: sqlalchemy.URL) -> Any:
    """From snowflake://user:password@account/database/schema. The SQLAlchemy dialect is not needed."""
    try:
        from snowflake.connector import connect
    except ImportError:
        raise DataError(missing_dialect("snowflake")) from None

    database, _, schema = (url.database or "").partition("/")
    keywords: dict[str, Any] = {"user": url.username, "password": url.password, "database": database, "schema": schema}
    keywords["account"] = (url.host or "").removesuffix(".snowflakecomputing.com")
    if url.port:
        keywords |= {"host": url.host, "port": url.port}
    keywords = {name: value for name, value in keywords.items() if value}
    keywords |= {name: _option(name, str(value)) for name, value in url.query.items()}
    with Snowflake(None, "snowflake", None).errors():
        return connect(**{**keywords, "autocommit": False})  # nothing that a function may write is committed


def _option(name: str, text: str) -> Any:
    if name.endswith("_timeout") and text.isdecimal():
        return int(text)
    return {"true": True, "false": False}.get(text.lower(), text)


class Snowflake(Database):
    """It has no read-only transaction, and each statement has a snapshot of its own."""

    has_limit = True
    time_margin = timedelta(seconds=1)  # bounds are worked out in microseconds, and a value may have nanoseconds

    @contextmanager
    def transaction(self) -> Iterator[None]:
        # Without this, Arrow brings a NUMBER(20, 2) as a float. The connector's setter has this odd name.
        before = self.connection.arrow_number_to_decimal
        self.connection.arrow_number_to_decimal_setter = True
        try:
            yield
        finally:
            self.connection.arrow_number_to_decimal_setter = before

    @property
    def paramstyle(self) -> str:
        return "pyformat" if self.connection.is_pyformat else "numeric"

    def execute(self, sql: str, values: Sequence[Any]) -> Any:
        seconds = math.ceil(self.timeout.total_seconds()) if self.timeout else None
        return self.connection.cursor().execute(sql, tuple(values) or None, timeout=seconds)

    def translated(self, error: Exception) -> DqError:
        error = driver_error(error)
        code = getattr(error, "errno", None)
        if code in NO_OBJECT:
            return DataNotFoundError("snowflake has no such table, or does not show it to this role")
        if code == INVALID_NAME:
            named = re.search(r"invalid identifier '[\w.\"]+'", str(error))
            return DataError(f"snowflake refused the query: {named[0] if named else 'an invalid identifier'}")
        if code == SYNTAX:
            return DataError("snowflake refused the query: a syntax error")
        if code in CANCELLED:
            return timed_out("snowflake")
        if code in LOGINS or "Incorrect username or password" in str(error):
            return refused_login("snowflake")
        if type(error).__name__.endswith(OUTAGES):
            return OutageError(f"snowflake failed: {type(error).__name__}")
        return super().translated(error)

    def table(self, name: str) -> Relation:
        parts = []
        for part in name_parts(name, most=3):
            is_folded = re.fullmatch(r"[A-Za-z_][A-Za-z0-9_$]*", part) and f'"{part}"' not in name
            parts.append(part.upper() if is_folded else part)
        sql = ".".join(map(self.quoted, parts))
        columns = self.columns_of(sql)
        above = [self.connection.database, self.connection.schema][: 3 - len(parts)]
        whole_name = ".".join(filter(None, [*above, *parts]))
        return Relation(sql, columns, dataset=f"snowflake://{self.connection.account}/{whole_name}")

    def described(self, cursor: Any) -> list[Column]:
        return [described_column(field) for field in cursor.description]

    def as_bound(self, value: Any) -> Any:
        """Text takes the column's type. A datetime that the server binds would lose its zone."""
        return str(value) if isinstance(value, date) else super().as_bound(value)

    def rows_ahead(self, cursor: Any) -> int:
        return cursor.rowcount or 0

    def batches(self, cursor: Any, width: int) -> Iterator[Sequence[Array]]:
        for table in cursor.fetch_arrow_batches():
            if len(table):
                yield table.columns
