"""What can be refused in a user's SQL before there is any data."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from typing import Any

from sqlglot import exp

from dq_ops.model.errors import SqlError
from dq_ops.model.settings import TableSettings
from dq_ops.sql.expr import Expr
from dq_ops.sql.facts import Facts, Pending
from dq_ops.sql.relations import Relation
from dq_ops.sql.table import DATA, Context, Table
from dq_ops.sql.types import TEXT, Type
from dq_ops.sql.user import functions, json_access
from dq_ops.sql.user.syntax import function_name, parse, path_of, quantified, unsupported
from dq_ops.sql.user.translator import Translator

TRANSLATED = {name.removeprefix("_on_") for name in dir(Translator) if name.startswith("_on_")}
ANYWHERE = {*functions.SCALARS, *functions.AGGREGATES, *json_access.NAMES, *TRANSLATED, "any", "all"}
IN_A_QUERY = {*ANYWHERE, "exists", "rownumber", "rank", "denserank", "lag", "lead", "firstvalue", "lastvalue"}


def vet(sql: str, query: bool) -> None:
    """Refuse what no data could make right."""
    tree = parse(sql)
    table = _stand_in(tree)
    translate = partial(table.sql_query if query else table.sql, sql)
    with suppress(Pending):
        outcome = table.facts.attempt(translate)
        if isinstance(outcome, SqlError):
            raise outcome
    # Any other error may come from our stand-ins, and so proves nothing. But it ended the translation early.
    _refuse_unknown_parts(tree, query)


def _refuse_unknown_parts(tree: exp.Expr, query: bool) -> None:
    known = IN_A_QUERY if query else ANYWHERE
    for node in tree.walk():
        if isinstance(node, exp.Array) and _lists_members(node):
            continue
        if isinstance(node, exp.Func) and function_name(node) not in known:
            raise unsupported(node)
        if not query and isinstance(node, exp.Query | exp.Window | exp.DDL | exp.DML | exp.Command):
            raise unsupported(node)


def _lists_members(node: exp.Expr) -> bool:
    """Whether it is the list after ANY or ALL."""
    if isinstance(node.parent, exp.Paren):
        return _lists_members(node.parent)
    return node.parent is not None and quantified(node.parent) is not None


@dataclass
class _Texts:
    """A table's schema, all of text, since that can be read as nearly anything."""

    names: Sequence[str]
    all_text: bool = True
    decimal: str = "."
    thousands: str | None = None

    @classmethod
    def at(cls, paths: Iterable[list[str]]) -> "_Texts":
        return cls(sorted({".".join(path) for path in paths}))

    def type_of(self, position: int) -> Type:
        return TEXT

    def example(self, name: str) -> str:
        return ""


class _Guesses(Facts):
    """Every guess is taken to be right."""

    def guess(self, relation: Relation, likely: dict[Expr, Any]) -> list[Any]:
        return list(likely.values())


def _stand_in(tree: exp.Expr) -> Table:
    """Tables with the columns that the SQL names. A name that does not say whose it is belongs to the data."""
    paths = list(filter(None, map(path_of, tree.walk())))
    in_any_table = [path[1:] for path in paths if len(path) > 1]
    in_any_table += [[name.name] for join in tree.find_all(exp.Join) for name in join.args.get("using") or []]
    schemas = {table.name: _Texts.at(in_any_table) for table in tree.find_all(exp.Table)}
    schemas[DATA] = _Texts.at([*paths, *in_any_table])
    params = {param.name: [None] for param in tree.find_all(exp.Placeholder)}  # NULL is of every type
    now = datetime.now(UTC)
    return Table(Context(schemas, TableSettings(), params, now=now, clock=now, facts=_Guesses()))
