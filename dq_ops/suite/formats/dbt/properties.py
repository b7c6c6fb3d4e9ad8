"""The YAML files in which a project declares its tables and their tests."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from dq_ops.suite.formats.dbt import promises, slips
from dq_ops.suite.formats.dbt.config import HARMLESS_KEYS, KEYS, verdict_keys
from dq_ops.suite.formats.dbt.converting import Converter, GenericTest
from dq_ops.suite.formats.dbt.jinja import source_table
from dq_ops.suite.formats.dbt.project import Project
from dq_ops.suite.formats.dbt.slips import TEST_KEYS
from dq_ops.suite.formats.drafts import NotImportedError
from dq_ops.suite.formats.files import ForeignFile
from dq_ops.suite.problems import Location

SECTIONS = ("models", "seeds", "snapshots", "sources", "unit_tests")
UNIT_TEST = "a unit test checks a model's SQL on made-up rows, and no table; keep it in dbt"
ENFORCED_IN_SQL = re.compile(r"""\bcontract["']?\s*[=:]\s*\{[^{}]*enforced["']\s*:\s*[Tt]rue""")
FRESHNESS_KEYS = ("loaded_at_field", "loaded_at_query")


@dataclass(frozen=True)
class Entry:
    """A value in the file, and where it is."""

    value: Any
    location: Location

    @property
    def name(self) -> str:
        if not isinstance(self.value, dict) or not isinstance(self.value.get("name"), str | int):
            raise NotImportedError("it must be a mapping with a `name`")
        return str(self.value["name"])

    @property
    def settings(self) -> dict[str, Any]:
        """Newer projects write under `config` what older ones wrote beside it."""
        return {**self.value, **(self.value.get("config") or {})}

    def under(self, *keys: str) -> list["Entry"]:
        entries = []
        for key in keys:
            listed = self.value.get(key) or []
            if not isinstance(listed, list):
                raise NotImportedError(f"`{key}` must be a list")
            entries += [Entry(item, (*self.location, key, position)) for position, item in enumerate(listed)]
        return entries


@dataclass(frozen=True)
class Tested:
    """A table, or one version of it."""

    table: str
    tests: list[Entry]
    columns: list[Entry]
    constraints: list[Entry]
    is_source: bool = False
    quotes: bool = False


def latest_versions(file: ForeignFile) -> Iterator[tuple[str, str]]:
    """A model that is misshapen is reported when its tests are read."""
    models = file.data.get("models")
    for model in models if isinstance(models, list) else []:
        match model:
            case {"name": str(name), "latest_version": str() | int() | float() as version}:
                yield name, str(version)
            case {"name": str(name), "versions": list(versions)}:
                given = [version.get("v") for version in versions if isinstance(version, dict)]
                if given:
                    are_numbers = all(re.fullmatch(r"\d+(\.\d+)?", str(each)) for each in given)
                    yield name, max(map(str, given), key=float if are_numbers else str)


def generic_test(given: Any, column: str | None) -> GenericTest:
    """From any of its spellings."""
    if isinstance(given, str):
        given = {given: {}}
    if isinstance(given, dict) and "test_name" in given:
        body = dict(given)
        kind = body.pop("test_name")
    elif isinstance(given, dict) and len(given) == 1:
        [(kind, body)] = given.items()
    else:
        raise NotImportedError("a test is a name, or a name with its arguments indented under it")
    if not isinstance(kind, str) or not isinstance(body, dict | None):
        raise NotImportedError("a test's arguments must be a mapping")
    arguments = dict(body or {})
    if column is not None:
        arguments["column_name"] = column
    arguments |= arguments.pop("arguments", None) or {}
    config = dict(arguments.pop("config", None) or {})
    config |= verdict_keys(arguments)
    name = arguments.pop("name", None)
    description = arguments.pop("description", None)
    arguments = {key: value for key, value in arguments.items() if key not in (*KEYS, *HARMLESS_KEYS)}
    return GenericTest(kind.strip(), arguments, verdict_keys(config), name, description)


def _name_in_dbt(test: GenericTest, tested: Tested) -> str:
    """By which dbt_project.yml may configure this one test."""
    package, _, kind = test.kind.rpartition(".")
    words = []
    for _, value in sorted(test.arguments.items()):
        if isinstance(value, dict):
            value = list(value.values())
        items = value if isinstance(value, list) else [value]
        words += [re.sub(r"\W+", "_", str(item), flags=re.ASCII) for item in items]
    start = [package, "source" if tested.is_source else "", kind, tested.table.replace(".", "_")]
    return test.name or "_".join([*filter(None, start), "__".join(words)])


class Properties:
    """Reads one file."""

    def __init__(self, file: ForeignFile, project: Project | None, converter: Converter) -> None:
        self.file = file
        self.project = project
        self.converter = converter
        self.drafts = converter.drafts

    def place(self, entry: Entry) -> str:
        return self.file.place(*entry.location)

    def _list_slips(self, table: str | None, entry: Entry, read: Sequence[str]) -> None:
        for key, why in slips.slips(entry.value, read):
            self.drafts.leave_out(table, self.file.place(*entry.location, key), why)

    def read(self) -> None:
        self._list_slips(None, Entry(self.file.data, ()), (*SECTIONS, "data_tests"))
        readers = {"sources": self._source, "unit_tests": self._unit_test}
        for section in SECTIONS:
            with self.drafts.guarding(None, self.file.place(section)):
                for entry in Entry(self.file.data, ()).under(section):
                    with self.drafts.guarding(None, self.place(entry)):
                        readers.get(section, self._model)(entry)

    def _unit_test(self, entry: Entry) -> None:
        raise NotImportedError(UNIT_TEST)

    def _is_disabled(self, settings: Mapping[str, Any]) -> bool:
        """Where that takes Jinja, the tests come over: they do no harm to a table that is never built."""
        try:
            return not self.converter.arguments(settings).flag("enabled", True)
        except NotImportedError:
            return False

    def _model(self, model: Entry) -> None:
        whole = Tested(
            model.name,
            model.under(*TEST_KEYS),
            model.under("columns"),
            model.under("constraints"),
            quotes=model.value.get("quote_columns") is True,
        )
        self._list_slips(model.name, model, slips.OF_MODEL)
        versions = model.under("versions")
        if not versions:
            self._table(model, whole, model.settings)
        for version in versions:
            with self.drafts.guarding(None, self.place(version)):
                has_tests = any(version.value.get(key) is not None for key in TEST_KEYS)
                tested = replace(
                    whole,
                    table=self.converter.scope.model(model.name, version.value["v"]).name,
                    tests=version.under(*TEST_KEYS) if has_tests else whole.tests,
                    columns=_columns_of(version, whole.columns),
                    constraints=version.under("constraints") or whole.constraints,
                )
                self._list_slips(tested.table, version, slips.OF_MODEL)
                self._table(version, tested, model.settings | version.settings)

    def _source(self, source: Entry) -> None:
        self._list_slips(None, source, slips.OF_SOURCE)
        for table in source.under("tables"):
            with self.drafts.guarding(None, self.place(table)):
                name = source_table(source.name, table.name).name
                levels = [self._source_defaults(source, table), source.settings, table.settings]
                settings = {key: value for level in levels for key, value in level.items()}
                quoting = {**(source.value.get("quoting") or {}), **(table.value.get("quoting") or {})}
                quotes = quoting.get("column") is True
                tested = Tested(name, table.under(*TEST_KEYS), table.under("columns"), [], True, quotes)
                self._list_slips(name, table, slips.OF_SOURCE_TABLE)
                self._table(table, tested, settings)
                if not self._is_disabled(settings):
                    settings["freshness"] = _merged_freshness(levels)
                    self._list_slips(name, Entry(settings["freshness"], table.location), slips.OF_FRESHNESS)
                    if "loaded_at_field" in table.settings:
                        settings["loaded_at_query"] = None
                    promises.freshness(self.converter, name, self.place(table), settings)

    def _source_defaults(self, source: Entry, table: Entry) -> dict[str, Any]:
        if self.project is None:
            return {}
        keys = ("enabled", "freshness", *FRESHNESS_KEYS)
        return self.project.defaults(["sources"], self.file.path, source.name, table.name, keys=keys)

    def _table(self, entry: Entry, tested: Tested, settings: Mapping[str, Any]) -> None:
        if self._is_disabled(settings):
            return
        for column in tested.columns:
            with self.drafts.guarding(tested.table, self.place(column)):
                self._column(tested, column)
        for test in tested.tests:
            self._test(tested, test, None)
        for constraint in tested.constraints:
            promises.constraint(self.converter, tested.table, self.place(constraint), constraint.value, None)
        if not tested.is_source and tested.columns and self._is_enforced(entry, settings):
            columns = [column.value for column in tested.columns]
            promises.contract(self.converter, tested.table, self.place(entry), columns)

    def _is_enforced(self, entry: Entry, settings: Mapping[str, Any]) -> bool:
        if self.project and entry.location[0] == "models":
            name = str(settings["name"])
            path = self.project.model_files.get(name)
            if path and ENFORCED_IN_SQL.search(path.read_text("utf-8", "replace")):
                return True
            defaults = self.project.defaults(["models"], path or self.file.path, name, keys=["contract"])
            settings = {**defaults, **settings}
        return self.converter.arguments(settings.get("contract") or {}).flag("enforced")

    def _column(self, tested: Tested, column: Entry) -> None:
        name = column.name
        self._list_slips(tested.table, column, slips.OF_COLUMN)
        is_quoted = column.value.get("quote", tested.quotes)
        for test in column.under(*TEST_KEYS):
            self._test(tested, test, f'"{name}"' if is_quoted else name)
        for constraint in column.under("constraints"):
            promises.constraint(self.converter, tested.table, self.place(constraint), constraint.value, name)

    def _test(self, tested: Tested, entry: Entry, column: str | None) -> None:
        with self.drafts.guarding(tested.table, self.place(entry)):
            test = generic_test(entry.value, column)
            if self.project:
                defaults = self.project.test_defaults(self.file.path, _name_in_dbt(test, tested))
                test = replace(test, config={**defaults, **test.config})
            self.converter.generic(tested.table, self.place(entry), test)


def _columns_of(version: Entry, inherited: list[Entry]) -> list[Entry]:
    """A version has the model's columns, unless it picks among them, and then its own."""
    own = []
    for entry in version.under("columns"):
        if "name" in entry.value:
            own.append(entry)
            continue
        included = entry.value["include"]
        excluded = entry.value.get("exclude") or []
        if included not in ("all", "*"):
            inherited = [column for column in inherited if column.name in included]
        inherited = [column for column in inherited if column.name not in excluded]
    return inherited + own


def _merged_freshness(levels: list[dict[str, Any]]) -> dict[str, Any]:
    """A null turns off what the levels above it set."""
    merged: dict[str, Any] = {}
    for level in levels:
        given = level.get("freshness", {})
        merged = {} if given is None else merged | given
    return merged
