"""Foreign keys. The table that one leads to is a ref, under its name in the contract."""

from typing import Any

from dq_ops.sql.table import DATA
from dq_ops.suite.formats.drafts import NotImportedError
from dq_ops.suite.formats.odcs import standard
from dq_ops.suite.formats.odcs.contract import Part
from dq_ops.suite.formats.odcs.scope import Scope, all_present

RELATIONSHIP = "RelationshipBase"


def _references(link: Part, key: str) -> list[str]:
    given: Any = link.get(key)
    references = given if isinstance(given, list) else [given]
    if not references or not all(isinstance(each, str) for each in references):
        raise NotImportedError(f"`{key}` must name a column, as in customers.id, or list several")
    return references


def _own_columns(scope: Scope, link: Part) -> list[str]:
    found = [scope.contract.column(each, scope.table) for each in _references(link, "from")]
    if any(table != scope.table.name for table, _ in found):
        raise NotImportedError(f"`from` must name columns of {scope.table.name}")
    return [column for _, column in found]


def read_relationship(scope: Scope, link: Part, column: str | None) -> None:
    with scope.check(link.place()) as rules:
        for key in link.given:
            standard.refuse_unknown(key, standard.keys_of(RELATIONSHIP))
        link.valid("type", RELATIONSHIP)
        columns = [column] if column and "from" not in link.given else _own_columns(scope, link)
        targets = [scope.contract.column(each) for each in _references(link, "to")]
        tables = {table for table, _ in targets}
        if len(tables) > 1:
            raise NotImportedError("`to` must name columns of one table")
        [table] = tables
        if table == DATA and table != scope.table.name:
            raise NotImportedError(f"a ref cannot be called {DATA!r}")
        ref_columns = [name for _, name in targets]
        rules.append(
            {
                "rule": "foreign_key",
                "columns": columns,
                "ref": DATA if table == scope.table.name else table,
                "ref_columns": None if ref_columns == columns else ref_columns,
                "where": all_present(columns),
            }
        )
