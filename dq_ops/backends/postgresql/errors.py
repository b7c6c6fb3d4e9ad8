"""PostgreSQL's errors as ours. The server's own text may quote a cell or a password, so only names are passed on."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import cast

import psycopg
import sqlalchemy

from dq_ops.model.errors import DataError, DataNotFoundError, DqError, OutageError, RuleError

# SQLSTATE classes: not supported, cardinality, data exception, syntax or access, too complex.
REFUSED_QUERY = ("0A", "21", "22", "42", "54")
# Integrity, a trigger's change, a view's check option, a view that cannot be written, an error raised by a function.
REFUSED_ROWS = ("23", "09", "27", "44", "55000", "P0")
# The server's functions whose messages hold only the names of objects. Unlike the messages, they are not translated.
PRIVILEGE_CHECKS = ("aclcheck_error", "aclcheck_error_col", "InitTempTableNamespace")
# A missing column or function, or an ambiguous column. Their messages hold only names.
UNKNOWN_NAMES = ("42703", "42883", "42702")
CONNECTION_CLUES = "Connection refused|password authentication failed|does not exist|timeout expired|resolve host"


class PrivilegeError(DataError):
    """The role may not do that."""


class RefusedRowsError(DataError):
    """A constraint or a trigger refused a row."""

    def __init__(
        self,
        message: str,
        schema: str | None = None,
        table: str | None = None,
        column: str | None = None,
        constraint: str | None = None,
    ) -> None:
        super().__init__(message)
        self.schema = schema
        self.table = table
        self.column = column
        self.constraint = constraint


class LockTimeoutError(OutageError):
    """Another transaction held a lock for too long."""


@contextmanager
def database_errors() -> Iterator[None]:
    try:
        yield
    except psycopg.Error as error:
        raise _translated(error) from None
    except sqlalchemy.exc.DBAPIError as wrapped:
        raise _translated(cast(psycopg.Error, wrapped.orig)) from None
    except UnicodeEncodeError:
        raise DataError("PostgreSQL cannot take text that is not valid Unicode") from None


@contextmanager
def query_errors() -> Iterator[None]:
    """Around a user's own query, within `database_errors`. What is wrong with it is no rule's fault."""
    try:
        yield
    except psycopg.errors.InsufficientPrivilege:
        raise
    except psycopg.errors.ReadOnlySqlTransaction:
        raise DataError("the query must only read, but it tried to write or to lock rows") from None
    except psycopg.errors.UndefinedTable as error:
        raise DataNotFoundError(f"PostgreSQL refused the query: {error.diag.message_primary}") from None
    except psycopg.Error as error:
        state = error.sqlstate or ""
        if state in UNKNOWN_NAMES:
            raise DataError(f"PostgreSQL refused the query: {error.diag.message_primary}") from None
        if state.startswith((*REFUSED_QUERY, *REFUSED_ROWS)):
            kind = type(error).__name__
            raise DataError(f"PostgreSQL refused the query: {kind}; run it in psql to see where") from None
        if isinstance(error, psycopg.ProgrammingError) and not state:
            raise DataError("a param of the query is of a type that PostgreSQL's driver cannot send") from None
        raise


def _translated(error: psycopg.Error) -> DqError:
    kind = type(error).__name__
    state = error.sqlstate or ""
    if isinstance(error, psycopg.errors.InsufficientPrivilege):
        return _denial(error.diag)
    if isinstance(error, psycopg.errors.CharacterNotInRepertoire):
        return DataError("the database holds text that is not UTF-8, and does not say what it is; convert it")
    if isinstance(error, psycopg.errors.UntranslatableCharacter):
        return RuleError("the database's encoding lacks a character that is needed")
    if state.startswith(REFUSED_QUERY):
        return RuleError(f"the engine refused it: {kind}")
    if state.startswith(REFUSED_ROWS):
        found = error.diag
        names = (found.schema_name, found.table_name, found.column_name, found.constraint_name)
        return RefusedRowsError(f"PostgreSQL refused the rows: {kind}", *names)
    if isinstance(error, psycopg.DataError | psycopg.IntegrityError):
        return DataError(f"PostgreSQL or its driver refused a value: {kind}")
    if isinstance(error, psycopg.errors.QueryCanceled):
        return OutageError("PostgreSQL cancelled a query: it ran past the timeout")
    if isinstance(error, psycopg.errors.LockNotAvailable):
        return LockTimeoutError("PostgreSQL gave up waiting for a lock")
    cause = re.search(CONNECTION_CLUES, str(error))
    if cause and not state:
        return OutageError(f"PostgreSQL failed: {kind} ({cause[0]})")
    return OutageError(f"PostgreSQL failed: {kind}")


def _denial(found: psycopg.errors.Diagnostic) -> DataError:
    if found.source_function == "check_enable_rls":
        return DataError(
            f"row-level security may hide rows from this role ({found.message_primary}). Use a role that bypasses "
            "it, or name the table or view that you gave under the suite's `accept_row_security`"
        )
    if found.source_function == "ExecWithCheckOptions":
        return PrivilegeError("a row-level security policy does not let this role write these rows")
    if found.source_function in PRIVILEGE_CHECKS:
        return PrivilegeError(f"the role lacks a privilege: {found.message_primary}")
    return PrivilegeError("the role lacks a privilege")
