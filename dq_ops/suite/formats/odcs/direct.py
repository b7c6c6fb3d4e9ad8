"""A contract in the place of a suite. A check that cannot run is then a result, and blocks."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar

from ruamel.yaml.nodes import Node

from dq_ops.model.errors import RuleError, SuiteError, did_you_mean
from dq_ops.model.text import printable
from dq_ops.rules.base import Outcome, Rule
from dq_ops.sql.table import Table
from dq_ops.suite.contracts import SeveralTablesError
from dq_ops.suite.formats.drafts import Drafts, LeftOut, NotImportedError, as_name
from dq_ops.suite.formats.files import from_nodes
from dq_ops.suite.formats.odcs.contract import Contract
from dq_ops.suite.formats.odcs.reading import KIND, read_contract
from dq_ops.suite.formats.odcs.scope import LeftOutWarning, Prose
from dq_ops.suite.problems import Location
from dq_ops.suite.yaml import Document


class UncheckedPromise(Rule):
    """Stands for what a contract says in words, so that the report shows that it was not checked."""

    rule: ClassVar[str] = "unchecked"
    column_range = (0, 0)
    judges_empty = True

    why: str

    def evaluate(self, table: Table) -> Outcome:
        return Outcome("skip", self.why)

    def expected(self) -> str:
        return "what the contract says"


class LeftOutCheck(UncheckedPromise):
    rule: ClassVar[str] = "cannot_run"

    @property
    def never_runs(self) -> str:
        return self.why

    def evaluate(self, table: Table) -> Outcome:
        raise RuleError(self.why)


@dataclass
class _ContractDocument(Document):
    """Its rules are not written as such, so each has the place of the check that it stands for."""

    rule_places: list[str] = field(default_factory=list)

    def place(self, location: Location) -> str:
        match location:
            case ("rules", int(position), *_):
                return self.rule_places[position]
        return super().place(location)


def _stand_in(left_out: LeftOut, table: str, number: int) -> Rule:
    kind = UncheckedPromise if isinstance(left_out, Prose) else LeftOutCheck
    return kind(
        name=as_name(f"{table} {kind.rule} {number}"),
        why=printable(f"{left_out.where}: {left_out.why}"),
        severity="warn" if isinstance(left_out, LeftOutWarning | Prose) else "error",
    )


def _chosen(contract: Contract, file: str, choice: str | None) -> str:
    names = [table.name for table in contract.tables]
    if not names:
        raise SuiteError(f"{contract.root.place('schema')}: the contract has no table with a `name` under `schema`")
    if choice is None and len(set(names)) == 1:
        return names[0]
    if choice is None:
        error = SeveralTablesError(f"{file} has the tables {', '.join(names)}; choose one, as in {file}#{names[0]}")
        error.tables = names
        raise error
    table = contract.table(choice)
    if table is None:
        hint = did_you_mean(choice, names) or f"; it has {', '.join(names)}"
        raise SuiteError(f"{file} has no table {choice!r}{hint}")
    return table.name


def as_document(root: Node, name: str, choice: str | None) -> Document:
    """The suite of one table, as if it had been read from a file."""
    file = from_nodes(root, Path(name), name)
    for place, key in file.overridden:
        raise SuiteError(f"{place}: the key {key!r} is repeated further on; remove one, or merge them")
    contract = Contract(file)
    if contract.root.get("kind") != KIND:
        raise SuiteError(f"{contract.root.place('kind')}: a contract has `kind: {KIND}`, and a suite has no such key")
    drafts = Drafts()
    try:
        read_contract(contract, drafts, passes_empty=False)
    except NotImportedError as error:
        raise SuiteError(f"{contract.root.place('apiVersion')}: {error}") from None

    table = _chosen(contract, name, choice)
    draft = drafts.of(table)
    left_out = [each for each in drafts.left_out if each.table in (table, None)]
    if not draft.rules and all(isinstance(each, Prose) for each in left_out):
        raise SuiteError(f"{contract.root.place('schema')}: the contract checks nothing in {table}")
    rules: list[Any] = [rule.model_dump(exclude_defaults=True, warnings=False) for rule in draft.rules]
    rules += [_stand_in(each, table, number) for number, each in enumerate(left_out, 1)]
    keys = {key: value for key, value in draft.keys.items() if value is not None}
    places = [draft.places[rule.label] for rule in draft.rules]
    places += [each.where for each in left_out]
    return _ContractDocument(name, {"name": table, **keys, "rules": rules}, rule_places=places)
