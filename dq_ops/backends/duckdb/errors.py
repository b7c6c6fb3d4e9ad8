"""DuckDB's errors in opening a table or running a user's query."""

from collections.abc import Iterator
from contextlib import contextmanager

import duckdb

from dq_ops.backends.local.connection import is_outage
from dq_ops.model.errors import DataError, OutageError

# These come before any row is read, so their text holds names and no cell.
ABOUT_NAMES = (duckdb.BinderException, duckdb.CatalogException, duckdb.ParserException, duckdb.ConnectionException)


@contextmanager
def reading(what: str) -> Iterator[None]:
    try:
        yield
    except ABOUT_NAMES as error:
        first_line = str(error).partition("\n")[0]  # the others quote the query
        raise DataError(f"{what} cannot be read: {first_line}") from None
    except duckdb.Error as error:
        if "read-only mode" in str(error):
            raise DataError(f"{what} must only read, but it writes") from None
        kind = OutageError if is_outage(error) else DataError
        raise kind(f"{what} failed in DuckDB: {type(error).__name__.removesuffix('Exception')}") from None
