"""Pydantic's errors, as the place and the likely fix."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from dq_ops.model.errors import did_you_mean
from dq_ops.model.settings import ColumnType, CsvOptions
from dq_ops.rules.base import rule_class

Location = tuple[str | int, ...]
MOST_SHOWN = 10
OUR_TYPES = {
    **dict.fromkeys(("str", "string", "varchar"), "text"),
    **dict.fromkeys(("int", "bigint", "long"), "integer"),
    **dict.fromkeys(("decimal", "double", "float", "numeric"), "number"),
    **dict.fromkeys(("datetime", "timestamptz"), "timestamp"),
}
"""By the names that other tools give them. The nearest in spelling can be wrong, as `date` is for `datetime`."""


class ProblemAt(ValueError):
    """A problem below the value that is being validated."""

    def __init__(self, message: str, *location: str | int) -> None:
        super().__init__(message)
        self.location = location


def explain(
    error: ValidationError, model: type[BaseModel], data: Any, place: Callable[[Location], str] | None = None
) -> str:
    """A line for each value at fault. An unknown key hides the missing one that it was meant to be."""
    problems: dict[Location, str] = {}
    misspelt = {detail["loc"][:-1] for detail in error.errors() if detail["type"] == "extra_forbidden"}
    for detail in error.errors():
        cause = detail.get("ctx", {}).get("error")
        location, owners = _follow((*detail["loc"], *getattr(cause, "location", ())), data)
        emptied = detail["type"] == "too_short" and any(known[: len(location)] == location for known in problems)
        if not emptied and not (detail["type"] == "missing" and detail["loc"][:-1] in misspelt):
            problems.setdefault(location, _message(detail, location, _keys(model, location, owners)))
    lines = [f"{place(at) if place else python_path(at)}: {message}" for at, message in problems.items()]
    more = [f"and {len(lines) - MOST_SHOWN} more problems"] if len(lines) > MOST_SHOWN else []
    return "\n".join(lines[:MOST_SHOWN] + more)


def _holds(data: Any, step: str | int) -> bool:
    if isinstance(data, list | tuple):
        return step in range(len(data))
    return isinstance(data, Mapping) and step in data


def _follow(location: Location, data: Any) -> tuple[Location, list[Any]]:
    """The part of Pydantic's location that is in the data, and the containers along it."""
    found: list[str | int] = []
    owners = []
    for step in location:
        if step == "columns" and _holds(data, "column"):
            step = "column"
        if not _holds(data, step):
            break
        found.append(step)
        owners.append(data)
        data = data[step]
    return tuple(found), owners


def _keys(model: type[BaseModel], location: Location, owners: Sequence[Any]) -> list[str]:
    """The keys that are allowed where this one stands."""
    if len(location) > 1:
        model = CsvOptions if location[0] in ("csv", "ref_csv") else ColumnType
        with suppress(KeyError, TypeError, ValueError):
            return [
                "rule",
                "column",
                *(f.alias or key for key, f in rule_class(owners[-1]["rule"]).model_fields.items()),
            ]
    return [*model.model_fields, "extends"] if "rules" in model.model_fields else list(model.model_fields)


def _message(detail: ErrorDetails, location: Location, keys: list[str]) -> str:
    key = next((step for step in reversed(location) if isinstance(step, str)), None)
    subject = f"`{key}`: " if key and (key not in ("rules", "rule") or detail["type"] != "value_error") else ""
    match detail["type"]:
        case "extra_forbidden":
            return f"unknown key {key!r}{did_you_mean(key, keys) or '; the keys here are ' + ', '.join(keys)}"
        case "missing":
            return f"the key `{detail['loc'][-1]}` is needed"
        case "value_error":
            return subject + str(detail["ctx"]["error"])
        case "literal_error":
            choices = str(detail["ctx"]["expected"])
            meant = OUR_TYPES.get(str(detail["input"]), detail["input"])
            hint = did_you_mean(meant, choices.replace(" or ", ", ").replace("'", "").split(", "))
            return f"{subject}expected {choices}{hint}"
        case "model_type" if detail["ctx"]["class_name"] == ColumnType.__name__:
            return f"{subject}write a mapping, as in {{type: number}}"
        case "model_type":
            return f"{subject}expected a mapping"
        case "bool_type":
            return f"{subject}write true or false"
        case "tuple_type":
            return f"{subject}expected a list" + (", with each rule after a dash" if key == "rules" else "")
        case "too_short":
            return f"{subject}it cannot be empty"
        case "less_than_equal" if key in ("min_pass_rate", "max_bad_rate", "q"):
            return f"{subject}write a share from 0 to 1, such as 0.95 for 95%"
    return subject + detail["msg"].replace("Input should be", "expected")


def python_path(location: Location) -> str:
    return "suite" + "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in location)
