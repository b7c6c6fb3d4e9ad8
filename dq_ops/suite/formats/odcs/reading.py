"""From a contract to a suite for each of its tables."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from dq_ops.suite.formats.drafts import Drafts, NotImportedError
from dq_ops.suite.formats.files import ForeignFile
from dq_ops.suite.formats.format import Equivalent, Format
from dq_ops.suite.formats.odcs import standard
from dq_ops.suite.formats.odcs.agreements import AGES, read_agreement
from dq_ops.suite.formats.odcs.contract import Contract, Part
from dq_ops.suite.formats.odcs.library import METRICS
from dq_ops.suite.formats.odcs.options import OPTIONS
from dq_ops.suite.formats.odcs.properties import Properties
from dq_ops.suite.formats.odcs.quality import read_quality
from dq_ops.suite.formats.odcs.relationships import read_relationship
from dq_ops.suite.formats.odcs.scope import Scope, check_keys

KIND = "DataContract"
ALLOW_EMPTY = "dqOpsAllowEmpty"
"""A custom property of a table. The standard has no word for it."""
EQUIVALENTS = [
    Equivalent("logicalType", "schema, parses_as", "Every property must be a column. `physicalType` is not checked."),
    Equivalent("required", "not_null", "A nested field is required where its object is there."),
    Equivalent("unique", "unique"),
    Equivalent("primaryKey", "not_null, unique", "It is also the suite's `key`."),
    Equivalent("enum", "in_set"),
    Equivalent("relationships", "foreign_key", "A key of which any part is missing is passed over."),
    Equivalent("type: sql", "expression, row_count, aggregate, query", "A count of bad rows becomes a row rule."),
    Equivalent("type: custom", "rule", "Any, for the engines `dq-ops`, `soda` and `greatExpectations`."),
    Equivalent(", ".join(AGES[:2]), "freshness", "Under `slaProperties`, with an `element`."),
]


class Odcs(Format):
    tool = "ODCS"

    def recognises(self, file: ForeignFile) -> bool:
        """A misspelt `kind` must not hide a contract in a folder."""
        if not isinstance(file.data, Mapping):
            return False
        is_shaped_so = str(file.data.get("apiVersion")).startswith("v3.") and "schema" in file.data
        return is_shaped_so or file.data.get("kind") == KIND

    def read(self, files: Sequence[ForeignFile], drafts: Drafts) -> None:
        for file in files:
            with drafts.guarding(None, file.place("apiVersion")):
                read_contract(Contract(file), drafts, passes_empty=True)

    def equivalents(self) -> list[Equivalent]:
        options = [
            Equivalent(", ".join(each.keys), each.ours, f"Under `logicalTypeOptions`. {each.note}".strip())
            for each in OPTIONS
            if each.ours
        ]
        metrics = [Equivalent(name, metric.ours, metric.note) for name, metric in METRICS.items()]
        return [
            replace(row, theirs=_code(row.theirs), ours=_code(row.ours)) for row in (*EQUIVALENTS, *options, *metrics)
        ]


def _code(names: str) -> str:
    return ", ".join(f"`{name}`" for name in names.split(", "))


def read_contract(contract: Contract, drafts: Drafts, passes_empty: bool) -> None:
    root = contract.root
    if not contract.version.startswith("3."):
        raise NotImportedError("only version 3 of the standard is read, as in `apiVersion: v3.1.0`")
    check_keys(root, standard.keys_of(None), drafts, None)
    for table in root.children("schema"):
        if not table.name:
            drafts.leave_out(None, table.place(), "a table needs a `name`")

    scopes: dict[str, Scope] = {}
    for table in contract.tables:
        if table.name in scopes:
            drafts.leave_out(scopes[table.name].suite_name, table.place(), f"two tables are named {table.name!r}")
            continue
        stated = table.custom(ALLOW_EMPTY)
        allow_empty = stated if isinstance(stated, bool) else passes_empty
        scope = Scope(contract, table, drafts, _free_name(table, drafts), allow_empty)
        scopes[table.name] = scope
        with scope.guarding(table.place()):
            _read_table(scope)
    for agreement in root.children("slaProperties"):
        read_agreement(contract, agreement, scopes, drafts)


def _free_name(table: Part, drafts: Drafts) -> str:
    """Another contract in the folder, or another tool, may have a table of the same name."""
    return f"{table.name} of {table.file.name}" if table.name in drafts.tables else table.name


def _read_table(scope: Scope) -> None:
    table, root = scope.table, scope.contract.root
    scope.keys["allow_empty"] = scope.passes_empty
    scope.keys["owner"] = scope.contract.owner
    scope.keys["description"] = str(table.get("description") or "").strip() or None
    labels = {"contract": root.get("id"), "contract_version": root.get("version")}
    scope.keys["metadata"] = {key: str(value) for key, value in labels.items() if value is not None}

    check_keys(table, standard.keys_of("SchemaObject"), scope.drafts, scope.suite_name)
    Properties(scope).read()
    for link in table.children("relationships"):
        read_relationship(scope, link, None)
    for entry in table.children("quality"):
        read_quality(scope, entry, None)
