"""pyiceberg's errors as ours. Its texts quote settings and rows, so only their kind is passed on."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from pyiceberg import exceptions

from dq_ops.model.errors import DataError, DqError, OutageError

HINT = (
    r"No space left|Permission denied|Read-only file system|timed out|Connection refused|ACCESS_DENIED"
    r"|database is locked|unable to open database file|authentication failed|Name or service not known"
)
REFUSALS = (
    exceptions.UnauthorizedError,
    exceptions.ForbiddenError,
    exceptions.OAuthError,
    exceptions.BadRequestError,
)
# What the table's content causes. Each catalog and store has errors of its own for an outage.
LASTING = (
    ValueError,
    TypeError,
    LookupError,
    EOFError,
    ArithmeticError,
    NotImplementedError,
    exceptions.ValidationError,
    exceptions.ValidationException,
    exceptions.ResolveError,
)


@contextmanager
def iceberg_errors(name: str, doing: str) -> Iterator[None]:
    try:
        yield
    except DqError:
        raise
    except Exception as error:
        raise explained(name, doing, error) from None


def explained(name: str, doing: str, error: Exception) -> DqError:
    kind = type(error).__name__
    if isinstance(error, exceptions.NotInstalledError | ImportError):
        return DataError(f"{name} needs a library that is not installed: {error}")
    if isinstance(error, FileNotFoundError):
        return lacks_a_file(name)
    if isinstance(error, REFUSALS):
        return DataError(f"the catalog refused to let this run {doing} {name} ({kind}); check its login and its rights")
    if isinstance(error, LASTING) and not isinstance(error, OSError):
        return DataError(
            f"pyiceberg cannot {doing} {name} ({kind}). Its message may quote rows or settings, so it is left out; "
            "to see it, try the table with pyiceberg itself"
        )
    hint = re.search(HINT, str(error))
    return OutageError(f"{name}: its catalog or its store failed: {hint[0] if hint else kind}")


def lacks_a_file(name: str) -> DataError:
    return DataError(f"{name} lacks a file that its metadata lists; if that snapshot has expired, read a later one")
