"""Finding a column by its name, or by a name with wildcards."""

import re
from collections.abc import Sequence
from fnmatch import fnmatchcase

from dq_ops.model.errors import RuleError


def find_name(name: str, names: Sequence[str]) -> int | None:
    """The exact name, or else the one that differs only in case or outer spaces."""
    found = [position for position, other in enumerate(names) if other == name]
    found = found or [position for position, other in enumerate(names) if folded_name(other) == folded_name(name)]
    if len(found) > 1:
        raise RuleError(f"{len(found)} columns are named {name!r}; rename all but one")
    return found[0] if found else None


def matching(pattern: str, names: Sequence[str]) -> list[str]:
    """The names that fit a name with the wildcards * and ?."""
    if pattern in names:
        return [pattern]
    return [name for name in names if fnmatchcase(folded_name(name), folded_name(pattern).replace("[", "[[]"))]


def is_wildcard(name: str) -> bool:
    return bool(re.search(r"[*?]", name.replace("[*]", "")))


def folded_name(name: str) -> str:
    return name.strip().casefold()
