"""A resource as the connection to a database."""

from dataclasses import replace
from typing import Any

import dagster as dg

from dq_ops import SqlQuery, SqlTable, SuiteError

TABLE = "table:"


def connection_of(given: Any) -> Any:
    """A URL, an engine or an open connection is one already. A resource of another kind holds one."""
    if isinstance(given, dg.EnvVar):
        url = given.get_value()
        if not url:
            raise SuiteError(f"the environment variable {given.env_var_name} is not set")
        return url
    is_connection = isinstance(given, str) or any(hasattr(given, name) for name in ("dialect", "cursor", "drivername"))
    if is_connection:
        return given
    if any(kind.__name__ in ("DuckDBResource", "DuckDBIOManager") for kind in type(given).__mro__):
        return f"duckdb:///{given.database}"
    if hasattr(given, "get_engine"):
        return given.get_engine()
    for name in ("engine", "url"):
        if hasattr(given, name):
            return connection_of(getattr(given, name))
    raise SuiteError(
        f"a {type(given).__name__} is no connection; give a URL or an SQLAlchemy engine, "
        "or a resource with `url`, `engine` or `get_engine()`"
    )


def connected(given: Any, connection: Any) -> Any:
    """`table:NAME` is a table at the gate's connection. A table or a query may have a resource as its own."""
    if isinstance(given, SqlTable | SqlQuery):
        if isinstance(given.connection, dg.EnvVar | dg.ConfigurableResource):
            return replace(given, connection=connection_of(given.connection))
    elif isinstance(given, str) and given.startswith(TABLE):
        if connection is None:
            raise SuiteError(f"{given} needs a `connection_resource`")
        return SqlTable(given.removeprefix(TABLE), connection)
    return given
