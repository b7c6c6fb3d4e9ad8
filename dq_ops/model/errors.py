"""Everything that dq-ops raises on purpose. No message holds a cell value or a password."""

import difflib
from collections.abc import Iterable


class DqError(Exception):
    """The base of all our errors."""


class SuiteError(DqError, ValueError):
    """The suite, or an argument of the check, is doubtful."""


class DataError(DqError):
    """The data cannot be read, and trying again will not help."""


class DataNotFoundError(DataError, FileNotFoundError):
    """The data is not there, or not yet."""


class OutageError(DqError):
    """The storage or the engine failed. Trying again may help."""


class DataChangedError(OutageError):
    """The data changed while it was being checked, so the run counts for nothing and leaves no record."""


class RuleError(DqError):
    """One rule cannot run. A check turns this into a result with status `error`."""


class SqlError(RuleError):
    """A rule's SQL cannot run, whatever the data."""


def did_you_mean(word: object, choices: Iterable[str]) -> str:
    by_folded = {choice.casefold(): choice for choice in choices}
    close = difflib.get_close_matches(str(word).casefold(), by_folded, n=1)
    return f"; did you mean {by_folded[close[0]]!r}?" if close else ""
