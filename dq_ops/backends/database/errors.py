"""Drivers' errors as ours. A driver's own text may quote a cell, a param or a password, so it is never passed on."""

import re

from dq_ops.model.errors import DataError, DataNotFoundError, DqError, OutageError

NO_TABLE = ("42P01", "42S02", "42704", "3F000")
NO_COLUMN = ("42703", "42S22")
# SQLSTATE classes: connection, rollback, resources, operator, system, timeout.
OUTAGES = ("08", "40", "53", "57", "58", "HYT")
# What other drivers say, for want of an SQLSTATE: SQL Server's, Oracle's, BigQuery's and SQLite's.
SAYS_NO_TABLE = r"Invalid object name|ORA-00942|Not found: (Table|Dataset)|no such table"
SAYS_DENIED = r"permission was denied|ORA-01031|Access Denied"
OUTAGE_CLASSES = {"OperationalError", "InterfaceError", "InternalError", "OSError", "ServerError", "TimeoutError"}


def driver_error(error: Exception) -> Exception:
    """Out of SQLAlchemy's wrapping."""
    return getattr(error, "orig", None) or error


def _state_of(error: Exception) -> str:
    for state in (getattr(error, "sqlstate", None), getattr(error, "pgcode", None), *error.args[:1]):
        if isinstance(state, str) and re.fullmatch(r"[0-9H][0-9A-Z]{4}", state):
            return state
    return ""


def by_standard_codes(wrapped: Exception, kind: str) -> DqError:
    error = driver_error(wrapped)
    state = _state_of(error)
    what = type(error).__name__ + (f", SQLSTATE {state}" if state else "")
    is_syntax_or_access = not state or state.startswith("42")
    if isinstance(error, UnicodeError):
        return DataError(f"{kind} was given, or gave, text that is not valid Unicode")
    if state in NO_TABLE or (is_syntax_or_access and re.search(SAYS_NO_TABLE, str(error))):
        return DataNotFoundError(f"{kind} has no such table, or does not show it to this user")
    if state in NO_COLUMN:
        return DataError(f"the query names a column that {kind} does not have")
    if state == "42501" or (is_syntax_or_access and re.search(SAYS_DENIED, str(error))):
        return DataError(f"the user lacks the SELECT privilege in {kind}, on the table or on one of its columns")
    if state == "25006":
        return DataError("the query must only read, but it writes")
    if state.startswith("28"):
        return refused_login(kind)
    is_outage_class = any(each.__name__ in OUTAGE_CLASSES for each in type(error).__mro__)
    if state.startswith(OUTAGES) or (is_outage_class and not state):
        return OutageError(f"{kind} failed: {what}")
    return DataError(f"{kind} refused the query: {what}")


def refused_login(kind: str) -> DataError:
    return DataError(f"{kind} refused the login; check the user and the password")


def timed_out(kind: str) -> OutageError:
    return OutageError(f"a query in {kind} ran past the timeout")
