"""From what a user gives, a URL or an object of SQLAlchemy's or psycopg's, to a psycopg connection."""

from contextlib import ExitStack
from typing import Any, cast

import psycopg
import sqlalchemy

from dq_ops.backends.database_urls import refuse_unescaped_password
from dq_ops.model.errors import DataError


def connect(given: Any, cleanup: ExitStack) -> "psycopg.Connection[Any]":
    if isinstance(given, psycopg.Connection):
        return given
    if isinstance(given, str | sqlalchemy.URL):
        given = _engine(given)
    if not isinstance(given, sqlalchemy.Engine | sqlalchemy.Connection):
        raise DataError(f"a {type(given).__name__} is not a connection; give a URL, an engine or an open connection")
    if given.dialect.driver != "psycopg":
        raise DataError(f"the driver {given.dialect.driver} is not supported; use postgresql+psycopg://")
    connection = cleanup.enter_context(given.connect()) if isinstance(given, sqlalchemy.Engine) else given
    driver: Any = connection.connection.driver_connection
    if connection is given and connection.in_transaction() and not driver.autocommit:
        driver.execute("SELECT 1", prepare=False)  # SQLAlchemy's BEGIN is sent with the first statement
    return cast(psycopg.Connection[Any], driver)


def _engine(given: str | sqlalchemy.URL) -> sqlalchemy.Engine:
    try:
        url = sqlalchemy.make_url(given)
    except (sqlalchemy.exc.ArgumentError, ValueError):
        raise DataError("that is not a database URL; write postgresql://user:password@host:5432/database") from None
    refuse_unescaped_password(url.host, url.database)
    url = url.set(drivername="postgresql+psycopg")
    url = url.update_query_dict({"connect_timeout": "15", **url.query, "client_encoding": "utf8"})
    return sqlalchemy.create_engine(url, poolclass=sqlalchemy.NullPool, connect_args={"prepare_threshold": None})
