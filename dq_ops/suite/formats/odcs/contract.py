"""A contract's parts, each of which knows its place, and the names by which they refer to each other."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from typing import Any

from dq_ops.model.errors import did_you_mean
from dq_ops.suite.formats.drafts import NotImportedError
from dq_ops.suite.formats.files import ForeignFile
from dq_ops.suite.formats.odcs import standard
from dq_ops.suite.problems import Location


@dataclass(frozen=True)
class Part:
    file: ForeignFile
    location: Location
    data: Any

    def place(self, *keys: Any) -> str:
        return self.file.place(*self.location, *keys)

    @property
    def given(self) -> Mapping[Any, Any]:
        """Its keys and values. A part that is no mapping has none, and is reported where its keys are checked."""
        return self.data if isinstance(self.data, Mapping) else {}

    def get(self, key: str) -> Any:
        return self.given.get(key)

    def child(self, key: str) -> "Part":
        return Part(self.file, (*self.location, key), self.get(key))

    def children(self, key: str) -> list["Part"]:
        items = self.get(key)
        if not isinstance(items, list):
            return []
        return [Part(self.file, (*self.location, key, position), item) for position, item in enumerate(items)]

    def valid(self, key: str, definition: str) -> Any:
        """The value, if it is of the shape that the standard gives it there."""
        value = self.get(key)
        if value is not None:
            standard.refuse_misfit(key, value, standard.keys_of(definition))
        return value

    def custom(self, name: str) -> Any:
        values = [each.get("value") for each in self.children("customProperties") if each.get("property") == name]
        return values[0] if values else None

    @property
    def name(self) -> str:
        return str(self.get("name") if self.get("name") is not None else "")

    @property
    def physical_name(self) -> str:
        return str(self.get("physicalName") or self.name)

    def is_called(self, name: str) -> bool:
        return name in (self.name, self.physical_name, self.get("id"))


def _as_json(value: Any) -> Any:
    """YAML reads dates, which the standard takes for text."""
    if isinstance(value, Mapping):
        return {key: _as_json(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return [_as_json(inner) for inner in value]
    return value.isoformat() if isinstance(value, date) else value


def _called(name: str, parts: list[Part]) -> Part | None:
    """One's own name comes before another's physical name."""
    found = [part for part in parts if part.name == name] or [part for part in parts if part.is_called(name)]
    return found[0] if found else None


class Contract:
    def __init__(self, file: ForeignFile) -> None:
        self.root = Part(file, (), _as_json(file.data))

    @property
    def version(self) -> str:
        return str(self.root.get("apiVersion")).removeprefix("v")

    @cached_property
    def tables(self) -> list[Part]:
        return [table for table in self.root.children("schema") if table.name]

    def table(self, name: str) -> Part | None:
        return _called(name, self.tables)

    @property
    def owner(self) -> str | None:
        team = self.root.child("team")
        if team.name:
            return team.name
        members = team.children("members") or self.root.children("team")
        owners = [
            str(member.get("username"))
            for member in members
            if "owner" in str(member.get("role")).lower() and member.get("username") and not member.get("dateOut")
        ]
        return ", ".join(owners) or None

    def column(self, reference: str, home: Part | None = None) -> tuple[str, str]:
        """The names of a table and of its column, from `orders.id` or `schema/orders/properties/id`."""
        elsewhere, _, reference = reference.rpartition("#")
        if "/" in reference:
            first, *steps = reference.strip("/").split("/")[1::2]
        else:
            first, *steps = reference.split(".")
        if not steps and home:
            return home.name, column_in(home, [first])
        if not steps:
            raise NotImportedError(f"{reference!r} names no column; write it as table.column")
        table = self.table(first)
        if elsewhere and table:
            return f"other_{first}", ".".join(steps)
        if table is None:
            return first, ".".join(steps)
        return table.name, column_in(table, steps)

    def own_column(self, reference: str, home: Part | None) -> tuple[str, str]:
        table, column = self.column(reference, home)
        if self.table(table) is None:
            names = [each.name for each in self.tables]
            raise NotImportedError(f"the contract has no table {table!r}{did_you_mean(table, names)}")
        return table, column


def column_in(table: Part, steps: list[str]) -> str:
    """The path in the data. A name that the contract does not list is taken as it stands."""
    return "".join(_physical_steps(table, steps)).removeprefix(".")


def _physical_steps(holder: Part, steps: list[str]) -> Iterator[str]:
    for step in steps:
        if holder.get("items"):
            yield "[*]"
            holder = holder.child("items")
        found = _called(step, holder.children("properties"))
        yield f".{found.physical_name if found else step}"
        holder = found or Part(holder.file, holder.location, None)
