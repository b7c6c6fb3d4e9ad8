"""deltalake's errors as ours. Its texts quote rows, so only their kind is passed on."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from deltalake.exceptions import CommitFailedError

from dq_ops.backends.lake.target import ConflictError
from dq_ops.model.errors import DataError, DqError, OutageError

# Each pattern is matched in the first line, which comes before any rows that are quoted.
BROKEN_CONSTRAINT = r"failed validation|Invalid data found|[Ii]nvariant|[Cc]onstraint|non-nullable"
APPEND_ONLY = r"append-only|appendOnly"
FEATURES = r"(?i)unsupported.*features?\b.*?[\[{](.*)[\]}]"
STORAGE = r"(?i)object ?store|\bI/?O error|os error|error sending request|Generic (S3|GCS|Microsoft|Local)"
CONFLICT = r"(?i)Failed to commit transaction: \d|already exists|concurrent"
HINT = r"No space left|Permission denied|Read-only file system|timed out|Connection refused|\b[45]\d\d [A-Z][\w ]+"


class ConstraintError(DataError):
    """deltalake does not say which."""


@contextmanager
def delta_errors(name: str, doing: str) -> Iterator[None]:
    try:
        yield
    except DqError:
        raise
    except Exception as error:
        raise _explained(name, doing, error) from None
    except BaseException as error:
        if type(error).__name__ != "PanicException":  # Rust's own, which cannot be imported
            raise
        raise _explained(name, doing, error) from None


def _explained(name: str, doing: str, error: BaseException) -> DqError:
    text = str(error).strip().partition("\n")[0]
    if text.startswith("Forked process"):
        return DataError(
            f"{name}: deltalake cannot run in a process that was forked from one that had used it; "
            "start workers with spawn or forkserver, or use Delta tables only after the fork"
        )
    if re.search(BROKEN_CONSTRAINT, text):
        return ConstraintError(f"{name}: some good rows break a constraint of the table")
    if re.search(APPEND_ONLY, text):
        return DataError(f"{name}: it is append-only, so load it with the mode append")
    features = re.search(FEATURES, text)
    if features:
        return DataError(f"{name} uses {features[1]}, which deltalake cannot {doing}; use Spark for this table")
    if isinstance(error, OSError) or re.search(STORAGE, text):
        hint = re.search(HINT, str(error))
        return OutageError(f"{name}: its store failed" + (f": {hint[0].strip()}" if hint else ""))
    if isinstance(error, CommitFailedError) and re.search(CONFLICT, text):
        return ConflictError(f"other writers kept committing to {name} first, so this run did not; run it again")
    return DataError(
        f"deltalake cannot {doing} {name} ({type(error).__name__}), whose log may be damaged. "
        "Its message may quote rows, so it is left out; to see it, try the table with deltalake itself"
    )
