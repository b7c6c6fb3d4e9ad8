"""The parts of a Soda 4 contract."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

from dq_ops.model.errors import did_you_mean
from dq_ops.suite.formats.drafts import Drafts, NotImportedError
from dq_ops.suite.formats.files import ForeignFile
from dq_ops.suite.formats.format import Equivalent, Format
from dq_ops.suite.formats.soda import contract_checks as checks
from dq_ops.suite.formats.soda.check import entering
from dq_ops.suite.formats.soda.user_sql import UserSql
from dq_ops.suite.formats.soda.validity import setting_equivalents
from dq_ops.suite.formats.soda.variables import Variables
from dq_ops.suite.problems import Location

LABELS = ("description", "owner", "attributes", "tags")
CONTRACT_KEYS = (
    *LABELS,
    "dataset",
    "columns",
    "checks",
    "filter",
    "variables",
    "check_attributes",
    "soda_agent",
    "kind",
)
COLUMN_KEYS = (
    *(*LABELS, "name", "data_type", "checks", "column_expression", "primary_key"),
    *(*checks.SIZES, *checks.MISSING_KEYS, *checks.VALID_KEYS),
)
OTHER_KEYS = [
    Equivalent("`valid_reference_data`", "`foreign_key`"),
    Equivalent("`missing_values`", "`missing_values`"),
    Equivalent("`missing_format`", "`expression`"),
    Equivalent("`column_expression`", "`expression` or `aggregate`"),
]


class SodaContracts(Format):
    tool = "Soda 4"

    def recognises(self, file: ForeignFile) -> bool:
        if not isinstance(file.data, dict) or not isinstance(file.data.get("dataset"), str):
            return False
        return "columns" in file.data or "checks" in file.data

    def read(self, files: Sequence[ForeignFile], drafts: Drafts) -> None:
        datasets = {file.data["dataset"] for file in files}
        for file in files:
            with drafts.guarding(None, file.place("dataset")):
                _read_contract(file, datasets, drafts)

    def equivalents(self) -> list[Equivalent]:
        rows = [Equivalent(f"`{name}`", each.ours, each.note) for name, each in checks.KINDS.items()]
        return rows + setting_equivalents(checks.SETTING_NAMES) + OTHER_KEYS


def _table_of(datasets: Collection[str], dataset: str) -> str:
    """As few of the last parts of `source/database/schema/table` as tell it from the others."""
    parts = dataset.split("/")
    others = [other.split("/") for other in datasets if other != dataset]
    count = 1
    while count < len(parts) and any(other[-count:] == parts[-count:] for other in others):
        count += 1
    return ".".join(parts[-count:])


def _read_contract(file: ForeignFile, datasets: Collection[str], drafts: Drafts) -> None:
    contract = file.data
    declared = contract.get("variables") or {}
    variables = Variables({name: (given or {}).get("default") for name, given in declared.items()})
    table = str(variables.filled(_table_of(datasets, contract["dataset"])))
    # The data source is no part of a name in SQL, and a variable may stand for any schema.
    path = re.split(r"\$\{[^}]*\}[^/]*/", contract["dataset"].partition("/")[2])[-1] or table
    sql = UserSql(str(variables.filled(path)).replace("/", "."), drafts.dialect, variables)
    columns = contract.get("columns") or []
    if not isinstance(columns, list) or not all(isinstance(column, dict) and "name" in column for column in columns):
        raise NotImportedError("its `columns` are not a list in which each has a `name`")
    parts: dict[Location, Mapping[str, Any]] = {(): contract}
    parts |= {("columns", index): column for index, column in enumerate(columns)}
    for location, part in parts.items():
        for key, why in _unknown_keys(part, COLUMN_KEYS if location else CONTRACT_KEYS):
            drafts.leave_out(table, file.place(*location, key), why)
        around = checks.Surroundings(columns, part if location else None, partial(_table_of, datasets))
        if not isinstance(part.get("checks"), list | None):
            drafts.leave_out(table, file.place(*location, "checks"), "it is not a list of checks")
            continue
        for index, item in enumerate(part.get("checks") or ()):
            with entering(drafts, table, file.place(*location, "checks", index), sql) as check:
                check.dataset_filter = contract.get("filter")
                checks.read_check(check, item, around)


def _unknown_keys(part: Mapping[str, Any], known: Collection[str]) -> Iterator[tuple[str, str]]:
    for key in part:
        if key == "reconciliation":
            yield key, "reconciliation is not a part of Soda Core; write `reconcile` or `equals_ref` rules"
        elif key not in known:
            yield key, f"Soda Core 4 does not read the key `{key}`{did_you_mean(str(key), known)}"
