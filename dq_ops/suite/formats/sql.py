"""Users' SQL in another tool's files, as ours."""

import re

import sqlglot
from sqlglot import exp
from sqlglot.errors import ErrorLevel, SqlglotError

from dq_ops.suite.formats.decimals import refuse_unsized, with_sized_decimals
from dq_ops.suite.formats.division import with_plain_division
from dq_ops.suite.formats.drafts import NotImportedError

UNQUOTING_CASTS = ("snowflake", "databricks")
UNESCAPED_FORMATS = ("postgres", "redshift", "oracle", "snowflake")


def parsed(text: str, dialect: str | None) -> exp.Expr:
    """With no dialect, it is read as DuckDB's."""
    try:
        statements = [each for each in sqlglot.parse(text, read=dialect or "duckdb") if each is not None]
    except SqlglotError:
        hint = "" if dialect else "; give its dialect"
        raise NotImportedError(f"its SQL does not parse{hint}") from None
    if len(statements) != 1:
        raise NotImportedError(f"its SQL has {len(statements)} statements, not one")
    tree = statements[0]
    if dialect is None:
        refuse_unsized(text)
    if dialect in UNESCAPED_FORMATS:
        _refuse_half_read_formats(tree)
    if dialect in UNQUOTING_CASTS:
        _unquote_cast_members(tree)
    if dialect != "snowflake":
        tree = tree.transform(_without_sysdate, copy=False)
    tree = with_plain_division(tree, dialect)  # first, since it tells a fraction by its cast
    return with_sized_decimals(tree, dialect)


def _refuse_half_read_formats(tree: exp.Expr) -> None:
    """SQLGlot leaves the parts that it does not know as text, so that PostgreSQL's 'Day' becomes '%uay'."""
    for call in tree.find_all(exp.TimeToStr):
        left_over = re.sub(r"%-?[a-zA-Z](?:strict)?|[TZ]", "", call.text("format"))
        if re.search(r'[a-zA-Z"]', left_over):
            raise NotImportedError("its SQL formats a date in a way that cannot be translated")


def _unquote_cast_members(tree: exp.Expr) -> None:
    """There `doc:name::string` is the text of a JSON string, where DuckDB's cast would keep its quotes."""
    for member in list(tree.find_all(exp.JSONExtract)):
        if isinstance(member.parent, exp.Cast) and member.parent.to.is_type(*exp.DataType.TEXT_TYPES):
            member.replace(exp.JSONExtractScalar(this=member.this, expression=member.expression))


def _without_sysdate(node: exp.Expr) -> exp.Expr:
    """SQLGlot takes it for the time in UTC, which only Snowflake's always is."""
    is_sysdate = isinstance(node, exp.CurrentTimestamp) and node.args.get("sysdate")
    return exp.CurrentTimestamp() if is_sysdate else node


def written(tree: exp.Expr) -> str:
    try:
        return tree.sql(dialect="duckdb", unsupported_level=ErrorLevel.RAISE, comments=False)
    except SqlglotError as error:
        raise NotImportedError(f"its SQL cannot be translated: {error}") from None


def translated(text: str, dialect: str | None) -> str:
    return written(parsed(text, dialect))


def stored_tables(tree: exp.Expr) -> list[exp.Table]:
    """Those that are neither functions nor the query's own."""
    own = {cte.alias.casefold() for cte in tree.find_all(exp.CTE)}
    named = [table for table in tree.find_all(exp.Table, bfs=False) if isinstance(table.this, exp.Identifier)]
    return [table for table in named if table.db or table.name.casefold() not in own]
