"""Users' SQL in another tool's files, as ours."""

import sqlglot
from sqlglot import exp
from sqlglot.errors import ErrorLevel, SqlglotError

from dq_ops.suite.formats.division import with_plain_division
from dq_ops.suite.formats.drafts import NotImportedError


def parsed(text: str, dialect: str | None) -> exp.Expr:
    """With no dialect, it is read as DuckDB's."""
    try:
        statements = [each for each in sqlglot.parse(text, read=dialect or "duckdb") if each is not None]
    except SqlglotError:
        hint = "" if dialect else "; give its dialect"
        raise NotImportedError(f"its SQL does not parse{hint}") from None
    if len(statements) != 1:
        raise NotImportedError(f"its SQL has {len(statements)} statements, not one")
    return with_plain_division(statements[0], dialect)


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
