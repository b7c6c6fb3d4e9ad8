"""The URL of a DuckDB file. As in SQLAlchemy's, the path comes after three slashes, so an absolute one makes four."""

from pathlib import Path

from dq_ops.backends.backend import is_instance
from dq_ops.model.errors import SuiteError

SCHEME = "duckdb://"
MOTHERDUCK = ("md:", "motherduck:")


def path_of(connection: object) -> Path | None:
    """None for what is no file's URL."""
    if is_instance(connection, "sqlalchemy", "URL"):
        connection = str(connection)
    if not isinstance(connection, str) or not connection.startswith(SCHEME):
        return None
    after_scheme = connection.removeprefix(SCHEME).partition("?")[0]
    path = after_scheme.removeprefix("/")
    if path.startswith(MOTHERDUCK):
        return None
    if path == after_scheme or not path or path.startswith(":memory:"):
        raise SuiteError("write duckdb:///relative/path or duckdb:////absolute/path, or give an open connection")
    return Path(path).expanduser().resolve()
