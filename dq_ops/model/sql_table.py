"""A table or a query in a database, as users name it. Its connection says which backend takes it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

SCHEME = re.compile(r"\s*([A-Za-z][\w-]*)(\+\w+)?://")
SYNONYMS = {
    "postgres": "postgresql",
    "psycopg": "postgresql",
    "_duckdb": "duckdb",
    "sqlite3": "sqlite",
    "pymysql": "mysql",
    "mysqldb": "mysql",
}


@dataclass(frozen=True, repr=False)
class SqlTable:
    """A table or a view in a database.

    `table` is `name` or `schema.name`; put double quotes around a part that holds a dot. `connection` is a URL, an
    SQLAlchemy engine, or an open connection, whose transaction the check then shares.
    """

    table: str
    connection: Any

    def __repr__(self) -> str:
        return f"SqlTable({self.table!r})"


@dataclass(frozen=True, repr=False)
class SqlQuery:
    """The result of one SELECT, in the database's own dialect.

    `:name` in it is bound to that one of its own `params`, or else of the run's.
    """

    sql: str
    connection: Any
    params: Mapping[str, Any] = field(default_factory=dict)

    def __repr__(self) -> str:
        return "SqlQuery(...)"  # its text may hold values


InDatabase = SqlTable | SqlQuery


def database_kind(connection: Any) -> str:
    """Such as `postgresql` or `mysql`. It imports no driver, and opens no connection."""
    if isinstance(connection, str):
        scheme = SCHEME.match(connection)
        name = scheme[1] if scheme else ""
    elif hasattr(connection, "get_backend_name"):  # SQLAlchemy's URL
        name = connection.get_backend_name()
    elif hasattr(connection, "dialect"):  # its engine, or its connection
        name = connection.dialect.name
    else:
        name = type(connection).__module__.partition(".")[0]
    return SYNONYMS.get(name.lower(), name.lower())
