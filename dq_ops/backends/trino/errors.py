"""Trino's errors as ours. Its own text may quote a cell, so that is passed on only where it holds just names."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

import requests
from trino import exceptions

from dq_ops.model.errors import DataError, DataNotFoundError, DqError, OutageError, RuleError

TOO_FINE = "a time has more digits than can be read unchanged"
TOO_LARGE = "a number in the JSON is too large for a double"
OUR_OWN = (TOO_FINE, TOO_LARGE)
"""What our own SQL fails with."""

NOT_THERE = ("TABLE_NOT_FOUND", "SCHEMA_NOT_FOUND", "CATALOG_NOT_FOUND")
ONLY_NAMES = ("COLUMN_NOT_FOUND", "FUNCTION_NOT_FOUND", "MISSING_CATALOG_NAME", "MISSING_SCHEMA_NAME")
INTERRUPTED = (
    "ABANDONED_QUERY",
    "ADMINISTRATIVELY_KILLED",
    "ADMINISTRATIVELY_PREEMPTED",
    "UNKNOWN_TRANSACTION",
    "USER_CANCELED",
)
# Trino does not call these the user's errors, but the same query would meet them again, and a smaller one may not.
TOO_MUCH = (
    "COMPILER_ERROR",
    "EXCEEDED_FUNCTION_MEMORY_LIMIT",
    "EXCEEDED_GLOBAL_MEMORY_LIMIT",
    "EXCEEDED_LOCAL_MEMORY_LIMIT",
    "GENERIC_INTERNAL_ERROR",
    "OPTIMIZER_TIMEOUT",
    "PAGE_TOO_LARGE",
    "QUERY_EXCEEDED_COMPILER_LIMIT",
)
CONNECTION_CLUES = r"Connection refused|timed out|Failed to resolve|CERTIFICATE_VERIFY_FAILED|SSLError"


class RefusedQueryError(RuleError):
    def __init__(self, reason: str, location: tuple[int, int] | None = None) -> None:
        super().__init__(f"the engine refused it: {reason}")
        self.reason = reason
        self.location = location
        """A line and a column of the query, from 1."""


class AccessDeniedError(DataError):
    """The user may not do that."""


@contextmanager
def trino_errors() -> Iterator[None]:
    try:
        yield
    except exceptions.TrinoQueryError as error:
        raise _of_query(error) from None
    except (exceptions.Error, exceptions.HttpError, requests.RequestException) as error:
        raise _of_connection(error) from None
    except UnicodeEncodeError:
        raise RefusedQueryError("text that is not valid Unicode") from None


def _of_query(error: exceptions.TrinoQueryError) -> DqError:
    name = error.error_name or "an error with no name"
    message = re.sub(r"^line \d+:\d+: ", "", error.message)
    if name in NOT_THERE:
        return DataNotFoundError(f"Trino says: {message}")
    if name == "PERMISSION_DENIED":
        return AccessDeniedError(f"Trino says: {message}")
    if name == "TRANSACTION_ALREADY_ABORTED":
        return DataError("a query that failed has ended the connection's transaction; give one that is in none")
    if name == "EXCEEDED_TIME_LIMIT":
        return OutageError("Trino cancelled a query: it ran past the timeout")
    if name.endswith("BAD_DATA"):
        return DataError(f"Trino found a damaged file: {name}, in query {error.query_id}")
    if name in ONLY_NAMES or message in OUR_OWN:
        return RefusedQueryError(message, error.error_location)
    if name == "QUERY_TEXT_TOO_LARGE":
        return RefusedQueryError(f"{name}; store a large ref, or a long list of values, as a table in Trino")
    if name in TOO_MUCH or (error.error_type == "USER_ERROR" and name not in INTERRUPTED):
        return RefusedQueryError(name, error.error_location)
    return OutageError(f"Trino failed: {name}, in query {error.query_id}")


def _of_connection(error: Exception) -> DqError:
    status = re.match(r"(?:error|failed to start transaction:) (\d{3})", str(error))
    if status and status[1] in ("401", "403"):
        return DataError(f"Trino refused the login (HTTP {status[1]}); check the user, and the password or token")
    if status:
        return OutageError(f"Trino failed: HTTP {status[1]}")
    cause = re.search(CONNECTION_CLUES, str(error))
    return OutageError(f"Trino cannot be reached: {cause[0] if cause else type(error).__name__}")
