"""A table's properties, which are its columns and the fields inside them."""

import json
import re
from collections.abc import Callable, Iterator
from functools import partial

from dq_ops.model.settings import ColumnType, TableSettings
from dq_ops.suite.formats.drafts import NotImportedError, as_name
from dq_ops.suite.formats.odcs import standard
from dq_ops.suite.formats.odcs.contract import Part
from dq_ops.suite.formats.odcs.dates import as_strptime
from dq_ops.suite.formats.odcs.options import OPTIONS, Column, present_in
from dq_ops.suite.formats.odcs.quality import read_quality
from dq_ops.suite.formats.odcs.relationships import read_relationship
from dq_ops.suite.formats.odcs.scope import Given, Scope, check_keys, in_sql

PROPERTY = "SchemaBaseProperty"
ASSUMED_TYPE = "dqOpsAssumedType"
"""The standard's schema wants a type of each property. This marks one that an exported suite did not check."""
NOT_SENSITIVE = ("public", "internal", "open", "none", "unclassified")
# How the column must be stored. Many formats keep dates and booleans as text or numbers, so those are only read.
# Integers may be floats, as they are in pandas once one is missing.
STORED_AS = {"string": "text", "integer": "number", "number": "number", "array": "array", "vector": "array"}
READ_AS = ("integer", "number", "boolean")
MAP_KEY_CHECKS = ("logicalTypeOptions", "enum", "quality", "relationships", "properties", "items")


class Properties:
    def __init__(self, scope: Scope) -> None:
        self.scope = scope
        self.stored: dict[str, str | None] = {}
        """The columns that must be there, and their types."""
        self.key: list[tuple[int, str]] = []

    def read(self) -> None:
        scope = self.scope
        self._read_fields(scope.table, None)
        if self.stored:
            with scope.check(scope.table.place("properties")) as rules:
                types = {path: type for path, type in self.stored.items() if type}
                rules.append({"rule": "schema", "required": [p for p in self.stored if p not in types], "types": types})
        if self.key:
            key = [path for _, path in sorted(self.key, key=lambda each: each[0])]
            scope.keys["key"] = key
            with scope.check(scope.table.place("properties")) as rules:
                rules.append({"rule": "unique", "columns": key})

    def _read_fields(self, holder: Part, path: str | None) -> None:
        for part in holder.children("properties"):
            if not part.physical_name:
                self.scope.drafts.leave_out(self.scope.suite_name, part.place(), "a property needs a `name`")
            elif part.get("semanticType") == "measure" and not _states_checks(part):
                self._read_keys(part, None)  # it is worked out from the columns, and is not one of them
            elif path is None:
                self._read(Column(part, part.physical_name), None)
            else:
                self._read(Column(part, f"{path}.{part.physical_name}"), path)

    def _read_keys(self, part: Part, path: str | None) -> None:
        scope = self.scope
        keys = standard.keys_of(PROPERTY)
        check_keys(part, keys, scope.drafts, scope.suite_name)
        if part.get("logicalTypeOptions") is not None:
            options = part.child("logicalTypeOptions")
            check_keys(options, {**standard.option_keys(), "enum": {}}, scope.drafts, scope.suite_name)
        is_classified = str(part.get("classification") or "none").strip().lower() not in NOT_SENSITIVE
        may_be_misspelt = not part.given.keys() <= keys.keys()
        if path and (is_classified or may_be_misspelt):
            scope.mask(path)

    def _read(self, column: Column, holder: str | None) -> None:
        scope, part = self.scope, column.part
        self._read_keys(part, column.path)
        for key, rules_of in self._checks(column, holder):
            place = part.place(*key)
            with scope.guarding(place):
                found = rules_of()
                if found:
                    with scope.check(place) as rules:
                        rules.extend(found)
        for link in part.children("relationships"):
            read_relationship(scope, link, column.path)
        for entry in part.children("quality"):
            read_quality(scope, entry, column.path)
        self._read_inside(column)

    def _read_inside(self, column: Column) -> None:
        part = column.part
        self._read_fields(part, column.path)
        if part.get("items") is not None:
            self._read(Column(part.child("items"), f"{column.path}[*]"), None)
        if part.get("map") is None:
            return
        entries = part.child("map")
        check_keys(entries, {"key": {}, "value": {}}, self.scope.drafts, self.scope.suite_name)
        if entries.get("value") is not None:
            self._read(Column(entries.child("value"), f"{column.path}[*]"), None)
        if entries.get("key") is not None:
            key = entries.child("key")
            self._read_keys(key, column.path)
            if any(map(key.get, MAP_KEY_CHECKS)):
                self.scope.drafts.leave_out(self.scope.suite_name, key.place(), "no rule checks the keys of a map")

    def _checks(self, column: Column, holder: str | None) -> Iterator[tuple[list[str], Callable[[], list[Given]]]]:
        """The keys at which each check stands, and what gives its rules."""
        yield ["logicalType"], partial(self._type, column)
        yield ["required"], partial(_required, column, holder)
        yield ["unique"], partial(_unique, column)
        yield ["primaryKey"], partial(self._primary_key, column)
        yield ["enum"], partial(_enum, column)
        for option in OPTIONS:
            given = [key for key in option.keys if key in column.options]
            if given:
                yield ["logicalTypeOptions", given[0]], partial(option.rules, column)
        if "defaultTimezone" in column.options:
            yield ["logicalTypeOptions", "defaultTimezone"], partial(self._zone, column)

    def _type(self, column: Column) -> list[Given]:
        part, path = column.part, column.path
        if part.get("logicalType") and part.get("logicalType") == part.custom(ASSUMED_TYPE):
            return []
        self.stored.setdefault(path, None)
        type = part.valid("logicalType", PROPERTY)
        self.stored[path] = STORED_AS.get(type)
        if type in READ_AS:
            return [{"rule": "parses_as", "column": path, "type": type}]
        if type in ("date", "timestamp", "time"):
            return self._moment(column, type)
        if type == "object" and part.get("properties"):
            self.stored[path] = "struct"
        elif type in ("object", "map"):
            return [{"rule": "json_schema", "column": path, "schema": {"type": "object"}}]
        return []

    def _moment(self, column: Column, type: str) -> list[Given]:
        written = column.options.get("format")
        physical = str(column.part.get("physicalType")).lower()
        # Version 3.0 has `date` for all three, and newer contracts keep the habit.
        if type == "time" or re.match(r"time\b", physical) or str(written).startswith("HH"):
            return _time_of_day(column)
        format = as_strptime(written) if written else None
        if format:
            type = "timestamp" if re.search("%[HI]", format) else "date"
        elif "time" in physical or (self.scope.contract.version.startswith("3.0") and physical != "date"):
            type = "timestamp"
        if format and not format.startswith("%Y-%m-%d"):  # the other rules on the column must read it so too
            self.scope.keys.setdefault("columns", {})[column.path] = ColumnType.model_validate(
                {"type": type, "format": format}
            )
        return [{"rule": "parses_as", "column": column.path, "type": type, "format": format}]

    def _zone(self, column: Column) -> list[Given]:
        zone = TableSettings(timezone=column.options["defaultTimezone"]).timezone
        if self.scope.keys.setdefault("timezone", zone) != zone:
            raise NotImportedError("a table has one zone for its timestamps, and another property gives another")
        return []

    def _primary_key(self, column: Column) -> list[Given]:
        if not column.part.valid("primaryKey", PROPERTY):
            return []
        if "[*]" in column.path:
            raise NotImportedError("no rule finds duplicates inside each array")
        position = column.part.get("primaryKeyPosition")
        self.key.append((position if isinstance(position, int) else 0, column.path))
        return [{"rule": "not_null", "column": column.path}]


def _states_checks(part: Part) -> bool:
    return any(map(part.get, ("required", "unique", "primaryKey", *MAP_KEY_CHECKS)))


def _time_of_day(column: Column) -> list[Given]:
    if not re.fullmatch(r"HH:mm(:ss(\.S+)?)?", column.options.get("format", "HH:mm")):
        raise NotImportedError("a time of day is read only as HH:mm:ss")
    value = in_sql(column.path)
    sql = f"{value} IS NULL OR try_cast({value} AS TIME) IS NOT NULL"
    return [{"rule": "expression", "sql": sql, "name": as_name(f"time {column.path}")}]


def _required(column: Column, holder: str | None) -> list[Given]:
    if not column.part.valid("required", PROPERTY):
        return []
    if holder:
        return [present_in(holder, column.path)]
    return [{"rule": "not_null", "column": column.path}]


def _unique(column: Column) -> list[Given]:
    if not column.part.valid("unique", PROPERTY):
        return []
    if "[*]" in column.path:
        raise NotImportedError("no rule finds duplicates inside each array")
    return [{"rule": "unique", "column": column.path}]


def _enum(column: Column) -> list[Given]:
    """Before version 3.2, tools kept the values among the options or the custom properties."""
    part = column.part
    values = part.get("enum")
    if values is None:
        values = column.options.get("enum", part.custom("enum"))
    if values is None:
        return []
    if isinstance(values, str):
        values = json.loads(values)
    if not isinstance(values, list):
        raise NotImportedError("`enum` is a list")
    members = [each["value"] if isinstance(each, dict) else each for each in values]
    return [{"rule": "in_set", "column": column.path, "values": [each for each in members if each is not None]}]
