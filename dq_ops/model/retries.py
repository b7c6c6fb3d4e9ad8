"""Which errors are worth another try, for every orchestrator."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from dq_ops.model.errors import DataError, DataNotFoundError, SuiteError


@contextmanager
def without_useless_retries(final: Callable[[str], Exception]) -> Iterator[None]:
    """A doubtful suite or a damaged file raises `final`. An outage, or data that is not there yet, raises as it is."""
    try:
        yield
    except DataNotFoundError:
        raise
    except (SuiteError, DataError) as error:
        raise final(str(error)) from None
