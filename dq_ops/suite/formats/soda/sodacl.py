"""The sections of SodaCL's files."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from typing import Any

from dq_ops.suite.formats.drafts import Drafts, NotImportedError
from dq_ops.suite.formats.files import ForeignFile
from dq_ops.suite.formats.format import Equivalent, Format
from dq_ops.suite.formats.soda.check import entering
from dq_ops.suite.formats.soda.sodacl_checks import KINDS, Surroundings, read_check
from dq_ops.suite.formats.soda.sodacl_metrics import METRICS, VALIDITY_KEYS
from dq_ops.suite.formats.soda.sodacl_syntax import NAME, unquoted
from dq_ops.suite.formats.soda.user_sql import UserSql
from dq_ops.suite.formats.soda.validity import SETTINGS, setting_equivalents
from dq_ops.suite.formats.soda.variables import REFERENCE, Variables
from dq_ops.suite.formats.sql import stored_tables
from dq_ops.suite.problems import Location

CHECKS = re.compile(rf"checks for\s+({NAME})(?:\s*\[([^\]]+)\])?")
FILTER = re.compile(rf"filter\s+({NAME})\s*\[([^\]]+)\]")
CONFIGURATIONS = re.compile(rf"configurations for\s+({NAME})")
FOR_EACH = re.compile(r"for each (?:dataset|table)\s+(\S+)")
NO_CHECKS = re.compile(r"variables$|profile columns|(discover|sample) (datasets|tables)")
OWN_HEADERS = ("checks for ", "configurations for ", "for each ", "reconciliation ", "automated monitoring")
ONLY_IN_SODA = {
    "automated monitoring": "it needs Soda Cloud's earlier scans; write a `resembles_history` rule",
    "reconciliation ": "reconciliation is not a part of Soda Core; write `reconcile` or `equals_ref` rules",
    "for each column": "Soda Core does not run `for each column`; write a rule with `for_each`",
}
OTHER_KEYS = [
    Equivalent("`valid format`, `invalid format`", "`matches`, `not_matches`", "With a pattern for the named format."),
    Equivalent("`missing values`", "`missing_values`"),
    Equivalent("`missing regex`, `missing format`", "`expression`"),
    Equivalent("`include null`", "`not_null`"),
    Equivalent("`name expression`", "`aggregate`", "A metric of your own."),
    Equivalent("`name query`", "`query`", "A count of the table's rows that meet a condition is an `expression`."),
]


class SodaCl(Format):
    tool = "SodaCL"

    def recognises(self, file: ForeignFile) -> bool:
        if not isinstance(file.data, dict):
            return False
        if any(str(header).startswith(OWN_HEADERS) for header in file.data):
            return True
        if file.data.keys() == {"variables"}:
            return isinstance(file.data["variables"], dict)
        checks = file.data.get("checks")
        return "dataset" not in file.data and isinstance(checks, list) and any(map(_query_in, checks))

    def read(self, files: Sequence[ForeignFile], drafts: Drafts) -> None:
        scan = _Scan(files, drafts)
        for file in files:
            scan.read_configurations(file)
        for file in files:
            scan.read_sections(file)

    def equivalents(self) -> list[Equivalent]:
        rows = [Equivalent(f"`{name}`", each.ours, each.note) for name, each in METRICS.items()]
        rows += [Equivalent(f"`{name}`", each.ours, each.note) for name, each in KINDS.items()]
        return rows + setting_equivalents({key: key for key in SETTINGS}) + OTHER_KEYS


def _query_in(check: object) -> Any:
    keys = next(iter(check.values()), None) if isinstance(check, dict) else None
    if not isinstance(keys, dict):
        return None
    queries = [value for key, value in keys.items() if str(key).endswith(" query") and key != "failed rows query"]
    return queries[0] if queries else None


def _sections(file: ForeignFile, pattern: re.Pattern[str]) -> Iterator[tuple[str, re.Match[str], Any]]:
    for header, content in file.data.items():
        if found := pattern.fullmatch(str(header).strip()):
            yield header, found, content


class _Scan:
    """Files that are read together. They share variables and configurations, but each has its own filters."""

    def __init__(self, files: Sequence[ForeignFile], drafts: Drafts) -> None:
        self.files = files
        self.drafts = drafts
        self.columns: defaultdict[str, defaultdict[str, dict[str, Any]]] = defaultdict(lambda: defaultdict(dict))

    def variables(self, file: ForeignFile) -> Variables:
        defaults: dict[str, Any] = {}
        for each in (*self.files, file):
            if isinstance(each.data.get("variables"), dict):
                defaults |= each.data["variables"]
        return Variables(defaults)

    def table(self, file: ForeignFile, name: str) -> str:
        """A schema that is a variable with no default is dropped."""
        variables = self.variables(file)
        *schema, last = re.split(r"\.(?![^{]*\})", unquoted(name))
        known = [str(variables.filled(part)) for part in schema] if variables.can_fill(name) else []
        return ".".join([*known, str(variables.filled(last))])

    def read_configurations(self, file: ForeignFile) -> None:
        for header, found, content in _sections(file, CONFIGURATIONS):
            with self.drafts.guarding(None, file.place(header)):
                table = self.table(file, found[1])
                for text, value in content.items():
                    key, _, column = map(str.strip, str(text).partition(" for "))
                    if key in VALIDITY_KEYS and column and not key.startswith("invalid "):
                        self.columns[table][unquoted(column)][key] = value
                    else:
                        why = "Soda Core does not apply this key from `configurations for`; put it in the check"
                        self.drafts.leave_out(table, file.place(header, text), why)

    def read_sections(self, file: ForeignFile) -> None:
        for header, content in file.data.items():
            with self.drafts.guarding(None, file.place(header)):
                self._read_section(file, header, content)

    def _read_section(self, file: ForeignFile, header: str, content: Any) -> None:
        text = str(header).strip()
        if found := CHECKS.fullmatch(text):
            for location, item in _items(content, (header,)):
                with self.drafts.guarding(None, file.place(*location)):
                    self._read_check(file, location, item, self.table(file, found[1]), found[2])
        elif found := FOR_EACH.fullmatch(text):
            for table in self._datasets(file, header, content):
                for location, item in _items(content.get("checks"), (header, "checks")):
                    self._read_check(file, location, _with_table(item, found[1], table), table, None)
        elif text == "checks":
            for location, item in _items(content, (header,)):
                with self.drafts.guarding(None, file.place(*location)):
                    self._read_check(file, location, item, self._first_table(file, item), None)
        elif not (NO_CHECKS.match(text) or FILTER.fullmatch(text) or CONFIGURATIONS.fullmatch(text)):
            reasons = [why for start, why in ONLY_IN_SODA.items() if text.startswith(start)]
            raise NotImportedError(reasons[0] if reasons else "SodaCL has no such section")

    def _first_table(self, file: ForeignFile, item: object) -> str:
        """A check outside any dataset goes with the first table that its query reads."""
        query = _query_in(item)
        tables = stored_tables(UserSql("", self.drafts.dialect, self.variables(file)).tree(query)) if query else []
        if not tables:
            raise NotImportedError("it names no table; put it under a `checks for`")
        return tables[0].name

    def _datasets(self, file: ForeignFile, header: str, content: Any) -> list[str]:
        key = "datasets" if "datasets" in content else "tables"
        if not isinstance(content.get(key), list) or not content[key]:
            raise NotImportedError("it has no list of `datasets`")
        excluded = [entry.removeprefix("exclude ") for entry in content[key] if entry.startswith("exclude ")]
        patterns = [name.strip().rpartition(".")[2].casefold().replace("%", "*") for name in excluded]
        tables = []
        for index, entry in enumerate(content[key]):
            if entry.startswith("exclude "):
                continue
            # What comes before a dot here is the data source.
            name = self.table(file, entry.removeprefix("include ")).rpartition(".")[2]
            if re.search("[%*]", name):
                why = f"only the database knows which tables are like `{name}`; list them by name"
                self.drafts.leave_out(None, file.place(header, key, index), why)
            elif not any(fnmatchcase(name.casefold(), pattern) for pattern in patterns):
                tables.append(name)
        return tables

    def _surroundings(self, file: ForeignFile, table: str) -> Surroundings:
        filters = {}
        for _, found, content in _sections(file, FILTER):
            if isinstance(content, dict) and self.variables(file).can_fill(found[1].rpartition(".")[2]):
                filters[self.table(file, found[1]), found[2]] = content.get("where")
        return Surroundings(self.columns[table], filters)

    def _read_check(self, file: ForeignFile, location: Location, item: Any, table: str, filter: str | None) -> None:
        sql = UserSql(table, self.drafts.dialect, self.variables(file))
        with entering(self.drafts, table, file.place(*location), sql) as check:
            if isinstance(item, dict) and len(item) != 1:
                raise NotImportedError("its keys must be indented further than its line")
            [(text, keys)] = item.items() if isinstance(item, dict) else [(item, None)]
            if not isinstance(text, str) or not isinstance(keys, dict | None):
                raise NotImportedError("it is not a line, or a line with keys under it")
            around = self._surroundings(file, table)
            check.keys = keys or {}
            check.dataset_filter = around.filter(table, filter)
            read_check(check, text.strip(), around)


def _items(content: object, location: Location) -> list[tuple[Location, Any]]:
    if not isinstance(content, list):
        raise NotImportedError("it is not a list of checks")
    labels = [index for index, item in enumerate(content) if isinstance(item, dict) and item.keys() == {"attributes"}]
    return [((*location, index), item) for index, item in enumerate(content) if index not in labels]


def _with_table(given: Any, variable: str, table: str) -> Any:
    """A check of `for each dataset T`, with the table for each `${T}`."""
    if isinstance(given, dict):
        return {key: _with_table(value, variable, table) for key, value in given.items()}
    if isinstance(given, str):
        return REFERENCE.sub(lambda found: table if found[1] == variable else found[0], given)
    return given
