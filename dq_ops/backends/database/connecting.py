"""From what a user gives, a URL or an object, to a Database. Only what we open is closed."""

import sqlite3
from contextlib import ExitStack, closing, suppress
from datetime import timedelta
from typing import Any

import sqlalchemy
from sqlalchemy.exc import ArgumentError, NoSuchModuleError

from dq_ops.backends.backend import is_instance
from dq_ops.backends.database.adbc import AdbcDatabase
from dq_ops.backends.database.alchemy import AlchemyDatabase
from dq_ops.backends.database.database import Database
from dq_ops.backends.database.drivers import missing_dialect, missing_module
from dq_ops.backends.database.mysql import MySql
from dq_ops.backends.database.snowflake import Snowflake, open_snowflake
from dq_ops.backends.database.sqlite import Sqlite, open_read_only
from dq_ops.backends.database_urls import refuse_unescaped_password
from dq_ops.model.errors import DataError, OutageError
from dq_ops.model.sql_table import database_kind

KNOWN: dict[str, type[Database]] = {"mysql": MySql, "mariadb": MySql, "snowflake": Snowflake, "sqlite": Sqlite}
DRIVERS = {"mysql": "pymysql", "mariadb": "pymysql", "postgresql": "psycopg"}
"""Those that our extras install. SQLAlchemy would choose others."""
USAGE = "write one such as mysql://user:password@host:3306/database, or sqlite:///file.db"


def parsed_url(given: str | sqlalchemy.URL) -> sqlalchemy.URL:
    try:
        url = sqlalchemy.make_url(given.strip() if isinstance(given, str) else given)
    except (ArgumentError, ValueError):
        raise DataError(f"that is not a database URL; {USAGE}") from None
    if url.get_backend_name() != "sqlite":
        refuse_unescaped_password(url.host, url.database)
    if url.drivername in DRIVERS:
        return url.set(drivername=f"{url.drivername}+{DRIVERS[url.drivername]}")
    return url


def engine_for(url: sqlalchemy.URL) -> sqlalchemy.Engine:
    kind = url.get_backend_name()
    arguments = {}
    if url.drivername.endswith("+pymysql") and url.password:
        # It would send Latin-1, where the server's own client sends UTF-8.
        arguments["password"] = url.password.encode(errors="surrogateescape")
    try:
        return sqlalchemy.create_engine(url, poolclass=sqlalchemy.NullPool, connect_args=arguments)
    except NoSuchModuleError:
        raise DataError(missing_dialect(kind)) from None
    except ImportError as error:
        raise DataError(missing_module(kind, error.name)) from None
    except AttributeError:
        raise DataError(f"the dialect for {kind} does not work with SQLAlchemy {sqlalchemy.__version__}") from None
    except (ArgumentError, ValueError, TypeError):
        raise DataError(f"the driver for {kind} does not take this URL; check the options after its ?") from None


def connect(given: Any, cleanup: ExitStack, timeout: timedelta | None) -> Database:
    if isinstance(given, str | sqlalchemy.URL):
        url = parsed_url(given)
        if url.drivername in ("sqlite", "sqlite+pysqlite") and "uri" not in url.query:
            return Sqlite(cleanup.enter_context(closing(open_read_only(url.database or ""))), "sqlite", timeout)
        if url.drivername == "snowflake":
            return Snowflake(cleanup.enter_context(closing(open_snowflake(url))), "snowflake", timeout)
        given = engine_for(url)
    if isinstance(given, sqlalchemy.Engine):
        return _on_new_connection(given, cleanup, timeout)
    if isinstance(given, sqlalchemy.Connection):
        return _on_alchemy(given, timeout)
    if isinstance(given, sqlalchemy.PoolProxiedConnection):
        given = given.driver_connection
    return _on_driver(given, timeout)


def open_connection(engine: sqlalchemy.Engine) -> sqlalchemy.Connection:
    kind = database_kind(engine)
    try:
        return engine.connect()
    except TypeError:
        raise DataError(f"the driver for {kind} does not take one of the connection's options") from None
    except Exception as error:
        found = KNOWN.get(kind, Database)(None, kind, None).translated(error)
        if type(error) is sqlalchemy.exc.DatabaseError and kind not in KNOWN:  # it has told us nothing more
            found = OutageError(f"{kind} cannot be reached")
        raise found from None


def _on_new_connection(engine: sqlalchemy.Engine, cleanup: ExitStack, timeout: timedelta | None) -> Database:
    connection = open_connection(engine)
    database = _on_alchemy(connection, timeout)
    if isinstance(database, AlchemyDatabase):
        database.leave_autocommit()

    def close() -> None:
        with suppress(Exception):  # the server has gone, and an earlier error says so
            if database.is_interrupted:
                connection.invalidate()
            connection.close()

    cleanup.callback(close)
    return database


def _on_alchemy(connection: sqlalchemy.Connection, timeout: timedelta | None) -> Database:
    kind = database_kind(connection)
    if connection.closed:
        raise DataError("the connection is closed; give an open one, an engine or a URL")
    if kind not in KNOWN:
        return AlchemyDatabase(connection, kind, timeout)
    database = KNOWN[kind](connection.connection.driver_connection, kind, timeout)
    if isinstance(database, MySql):
        url = connection.engine.url
        database.address = f"{url.host or 'localhost'}:{url.port or 3306}"
    return database


def _on_driver(connection: Any, timeout: timedelta | None) -> Database:
    kind = "sqlite" if isinstance(connection, sqlite3.Connection) else database_kind(connection)
    if is_instance(connection, "adbc_driver_manager.dbapi", "Connection"):
        return AdbcDatabase(connection, kind, timeout)
    if not hasattr(connection, "cursor"):
        raise DataError(
            f"a {type(connection).__name__} is not a connection; give a URL, an engine or an open connection"
        )
    database = KNOWN.get(kind, Database)(connection, kind, timeout)
    if isinstance(database, MySql):
        host = getattr(connection, "host", None) or getattr(connection, "server_host", "localhost")
        port = getattr(connection, "port", None) or getattr(connection, "server_port", 3306)
        database.address = f"{host}:{port}"
    return database
