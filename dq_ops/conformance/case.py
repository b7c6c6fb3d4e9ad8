"""The cases in the folder `cases`."""

from collections.abc import Callable, Mapping, Sequence
from datetime import date, datetime, time
from decimal import Decimal
from functools import cache
from importlib.resources import files
from typing import Any

import pyarrow as pa
from pydantic import BaseModel, ConfigDict, Field
from ruamel.yaml import YAML

from dq_ops.model.values import as_duration

Columns = Mapping[str, Sequence[Any]]

FROM_TEXT: dict[str, tuple[pa.DataType, Callable[[str], Any]]] = {
    "decimal": (pa.decimal128(30, 4), Decimal),
    "date": (pa.date32(), date.fromisoformat),
    "time": (pa.time64("us"), time.fromisoformat),
    "duration": (pa.duration("us"), as_duration),
    "timestamp": (pa.timestamp("us"), datetime.fromisoformat),
    "timestamptz": (pa.timestamp("us", "UTC"), datetime.fromisoformat),
}


class Case(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    name: str = Field(alias="case")
    data: Columns
    refs: Mapping[str, Columns] = {}
    types: Mapping[str, str] = {}
    """Of the columns whose type cannot be inferred: one of FROM_TEXT, or Arrow's name for it."""
    rules: list[dict[str, Any]]
    suite: Mapping[str, Any] = {}
    """The suite's other keys."""
    params: Mapping[str, Any] | None = None
    now: Any = None
    expect: Sequence[Mapping[str, Any]] = ()
    """Fields of the first results, in order."""
    report: Mapping[str, Any] = {}
    """Fields of the report."""
    absent: Sequence[str] = ()
    """Text that the report must not hold."""

    @property
    def whole_suite(self) -> dict[str, Any]:
        return {**self.suite, "rules": self.rules}


@cache
def all_cases() -> list[Case]:
    paths = sorted(files(__package__).joinpath("cases").iterdir(), key=lambda path: path.name)
    reader = YAML(typ="safe")
    return [Case.model_validate(case) for path in paths for case in reader.load(path.read_bytes())]


def _column(values: Sequence[Any], kind: str | pa.DataType | None) -> pa.Array:
    if not isinstance(kind, str):
        return pa.array(values, kind)
    if kind not in FROM_TEXT:
        return pa.array(values, pa.type_for_alias(kind))
    type, parse = FROM_TEXT[kind]
    return pa.array([None if value is None else parse(value) for value in values], type)


def arrow_table(data: Columns, types: Mapping[str, str | pa.DataType] | None = None) -> pa.Table:
    kinds = types or {}
    return pa.table({name: _column(values, kinds.get(name)) for name, values in data.items()})
