"""Soda's `${...}`. A variable that stands for a value becomes a param; any other use takes its default."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from dq_ops.suite.formats.drafts import NotImportedError

REFERENCE = re.compile(r"\$\{\s*(?:(?:var|env|soda)\.)?([A-Za-z_][A-Za-z0-9_]*)\s*\}")
CLOCKS = ("NOW", "DATA_TIMESTAMP")
"""Soda sets these to the time of the run."""
LONGEST = 1_000_000  # each variable may repeat an earlier one many times
NUMBER = r"[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)"


@dataclass(frozen=True)
class Variable:
    name: str
    default: int | float | None

    def __str__(self) -> str:
        return f":{self.name}"


Bound = int | float | Variable


def as_number(given: object) -> int | float | None:
    if isinstance(given, str) and re.fullmatch(NUMBER, given.strip()):
        return float(given) if "." in given else int(given)
    if isinstance(given, bool) or not isinstance(given, int | float):
        return None
    return given if math.isfinite(given) else None


def as_key(bound: Bound) -> int | float | dict[str, str]:
    """As a rule's key takes it."""
    return {"param": bound.name} if isinstance(bound, Variable) else bound


class Variables:
    def __init__(self, defaults: Mapping[str, Any]) -> None:
        self.defaults: dict[str, Any] = {}
        for name, default in defaults.items():
            if not isinstance(default, str | int | float):
                continue
            # One that is made from others has a default only if they all do.
            if self.can_fill(str(default)):
                self.defaults[name] = self.filled(default)

    def can_fill(self, text: str) -> bool:
        return text.count("${") == sum(name in self.defaults for name in REFERENCE.findall(text))

    def filled(self, given: Any) -> Any:
        """With each variable's default in its place."""
        if not isinstance(given, str):
            return given
        if not self.can_fill(given):
            raise NotImportedError("a variable with no default stands where a param cannot; write its value there")
        if whole := REFERENCE.fullmatch(given):
            return self.defaults[whole[1]]
        if sum(len(str(self.defaults[name])) for name in REFERENCE.findall(given)) > LONGEST:
            raise NotImportedError(f"its variables come to over {LONGEST:,} characters")
        return REFERENCE.sub(lambda found: str(self.defaults[found[1]]), given)

    def bound(self, given: object) -> Bound:
        if isinstance(given, str) and (found := REFERENCE.fullmatch(given.strip())):
            default = as_number(self.defaults.get(found[1]))
            if default is None and found[1] in self.defaults:
                raise NotImportedError(f"the variable `{found[1]}` is a bound, but its default is not a number")
            return Variable(found[1], default)
        number = as_number(given)
        if number is None:
            raise NotImportedError("one of its bounds is not a number")
        return number
