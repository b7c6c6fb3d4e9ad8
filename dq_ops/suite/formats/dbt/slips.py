"""Keys that dbt does not read, under which someone meant to declare checks."""

from collections.abc import Iterator, Mapping, Sequence
from difflib import get_close_matches
from typing import Any

from dq_ops.suite.formats.finding import mappings_in

TEST_KEYS = ("tests", "data_tests")
# At each level, the keys that hold checks or lead to them.
OF_COLUMN = (*TEST_KEYS, "constraints")
OF_MODEL = (*OF_COLUMN, "columns", "versions")
OF_SOURCE = ("tables", "freshness")
OF_SOURCE_TABLE = (*TEST_KEYS, "columns", "freshness")
OF_FRESHNESS = ("warn_after", "error_after")
NEAR = 0.8


def slips(part: Any, read: Sequence[str]) -> Iterator[tuple[str, str]]:
    """Each other key that is nearly one of those read, or has tests under it, with the reason to list it."""
    for key, value in part.items() if isinstance(part, Mapping) else ():
        if key in read or key == "meta" or not value or not isinstance(value, list | Mapping):
            continue
        near = get_close_matches(str(key).lower(), read, n=1, cutoff=NEAR)
        if near:
            yield key, f"dbt does not read `{key}`; did you mean `{near[0]}`?"
        elif key in TEST_KEYS or _has_tests(value):
            yield key, f"dbt runs no tests under this `{key}`; put them under a table or a column"


def _has_tests(value: Any) -> bool:
    if isinstance(value, Mapping):
        value = {key: inner for key, inner in value.items() if key != "meta"}
    return any(isinstance(part.get(key), list) and part[key] for part in mappings_in(value) for key in TEST_KEYS)
