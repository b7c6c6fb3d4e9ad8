"""The SQL in a dbt test, as ours: names of columns, conditions and whole queries."""

import re
from dataclasses import dataclass

from sqlglot import exp

from dq_ops.sql.table import DATA
from dq_ops.suite.formats.dbt.jinja import Relation, Template
from dq_ops.suite.formats.drafts import NotImportedError
from dq_ops.suite.formats.quoting import column_sql
from dq_ops.suite.formats.sql import parsed, written

WORD = re.compile(r"[^\W\d]\w*")
QUOTED = re.compile(r'"([^"]+)"|`([^`]+)`|\[([^\]]+)\]')
STAND_IN = "dq_relation_"
NO_TABLE = "it selects from no ref() or source(), so it belongs to no table"


@dataclass(frozen=True)
class Term:
    """Where dbt takes a column, it takes any SQL."""

    sql: str
    """Safe to put beside an operator."""
    column: str | None = None
    """The name, if it is only a column."""


def term(given: object, dialect: str | None) -> Term:
    if isinstance(given, str):
        given = given.strip()
        quoted = QUOTED.fullmatch(given)
        if quoted:
            name = "".join(quoted.groups(""))
            return Term(column_sql(name), name)
        if WORD.fullmatch(given):
            return Term(column_sql(given), given)
    tree = tree_of(given, dialect)
    if isinstance(tree, exp.Alias):
        raise NotImportedError(f"{given!r} is neither a column nor an expression; give the column `quote: true`")
    if isinstance(tree, exp.Column):
        return Term(written(tree), ".".join(part.name for part in tree.parts))
    return Term(operand(tree))


def operand(tree: exp.Expr) -> str:
    sql = written(tree)
    return f"({sql})" if isinstance(tree, exp.Binary | exp.Predicate | exp.Not) else sql


def text_literal(content: str, dialect: str | None) -> str:
    """dbt puts a value between quotes as it is, so the warehouse's escapes apply."""
    literal = parsed(f"'{content}'", dialect)
    if not (isinstance(literal, exp.Literal) and literal.is_string):
        raise NotImportedError("a quote in one of its values ends the text; double that quote")
    return literal.name


def tree_of(given: object, dialect: str | None, tested: Relation | None = None) -> exp.Expr:
    """Each relation becomes a ref, but for `tested`, which becomes `data`."""
    if given is None or isinstance(given, list | dict | Relation):
        raise NotImportedError("it has something else where SQL belongs")
    tree, tables = _with_stand_ins(given.parts if isinstance(given, Template) else (str(given),), dialect)
    _free_names(tree, {DATA, *(relation.name.lower() for relation in tables.values() if relation != tested)})
    _name_tables(tree, tables, tested)
    if tables and STAND_IN in tree.sql(comments=False):
        raise NotImportedError("it uses ref() or source() as something other than a table to select from")
    return tree


def first_relation(template: Template, dialect: str | None) -> Relation:
    """Of those that it selects from. One in a comment only orders dbt's build."""
    tree, tables = _with_stand_ins(template.parts, dialect)
    selected = {table.name for table in tree.find_all(exp.Table)}
    for stand_in, relation in tables.items():
        if stand_in in selected:
            return relation
    raise NotImportedError(NO_TABLE)


def _with_stand_ins(parts: tuple[str | Relation, ...], dialect: str | None) -> tuple[exp.Expr, dict[str, Relation]]:
    tables: dict[str, Relation] = {}
    text = ""
    for position, part in enumerate(parts):
        if isinstance(part, Relation):
            tables[f"{STAND_IN}{position}"] = part
            text += f"{STAND_IN}{position}"
        else:
            text += part
    return parsed(text, dialect), tables


def ref_name(relation: Relation) -> str:
    if relation.name.lower() == DATA:
        raise NotImportedError(f"a ref cannot be named {DATA!r}; write the rule with another name for it")
    return relation.name


def _free_names(tree: exp.Expr, wanted: set[str]) -> None:
    """`WITH orders AS (SELECT * FROM ref('orders'))` is usual, and would hide the ref."""
    taken = wanted | {name.name.lower() for name in tree.find_all(exp.Identifier)}
    new_names: dict[str, str] = {}
    for common in tree.find_all(exp.CTE):
        old = common.alias.lower()
        if old not in wanted:
            continue
        new = f"{old}_rows"
        while new in taken:
            new += "_"
        new_names[old] = new
        common.args["alias"].set("this", exp.to_identifier(new))
    for table in list(tree.find_all(exp.Table)):
        if not table.db and table.name.lower() in new_names:
            _rename(tree, table, new_names[table.name.lower()], table.name)


def _name_tables(tree: exp.Expr, tables: dict[str, Relation], tested: Relation | None) -> None:
    common_tables = {common.alias.lower() for common in tree.find_all(exp.CTE)}
    for table in list(tree.find_all(exp.Table)):
        relation = tables.get(table.name)
        if relation is not None:
            name = DATA if relation == tested else ref_name(relation)
            _rename(tree, table, name, relation.name.rpartition(".")[2])
        elif table.name and (table.db or table.name.lower() not in common_tables):
            raise NotImportedError(f"it reads the table {table.name} without ref() or source(); write a `query` rule")


def _rename(tree: exp.Expr, table: exp.Table, name: str, known_as: str) -> None:
    """Columns may be qualified by the name that the table had."""
    table.set("this", exp.to_identifier(name))
    is_used = any(column.table.lower() == known_as.lower() for column in tree.find_all(exp.Column))
    if is_used and not table.alias and name != known_as:
        table.set("alias", exp.TableAlias(this=exp.to_identifier(known_as)))
