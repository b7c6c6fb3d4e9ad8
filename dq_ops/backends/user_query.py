"""The text of a dq.SqlQuery: that it is one SELECT, and its `:name` params.

The text is only split into tokens, and never rewritten, so all of a database's own syntax works. This catches a
mistake, with a clear message. What stops a function that writes is the backend's read-only transaction.
"""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import sqlglot
from sqlglot.errors import TokenError
from sqlglot.tokenizer_core import Token, TokenType

from dq_ops.model.errors import SuiteError, did_you_mean
from dq_ops.model.sql_table import SqlQuery
from dq_ops.model.values import native

SQLGLOT_NAMES = {"postgresql": "postgres", "mariadb": "mysql", "mssql": "tsql", "awsathena": "athena"}
FIRST_WORDS = (TokenType.SELECT, TokenType.WITH, TokenType.VALUES, TokenType.FROM, TokenType.TABLE)
WRITING_WORDS = (TokenType.INSERT, TokenType.UPDATE, TokenType.DELETE, TokenType.MERGE)
BRACKETS = (TokenType.L_PAREN, TokenType.R_PAREN)
# After a name, a bracket or a quote, a colon is the database's own: Snowflake's payload:id, or a slice's a[1:n].
PARAM = re.compile(r"""(?<![\w:)\]'"`]):([^\W\d]\w*)""")


@dataclass(frozen=True, repr=False)
class Select:
    """One SELECT, with nothing after its last token, so that it can stand in brackets."""

    texts: Sequence[str]
    """What comes before each value, and after the last."""
    values: Sequence[Any]
    """Python's own, in order. A param that is used twice is here twice."""

    def sql(self, placeholder: Callable[[int], str], escape: Callable[[str], str] = str) -> str:
        """`placeholder` is given each value's position, from 0. `escape` is applied to the user's own text."""
        parts = [escape(self.texts[0])]
        for position, text in enumerate(self.texts[1:]):
            parts += [placeholder(position), escape(text)]
        return "".join(parts)


def read_select(query: SqlQuery, kind: str, run_params: Mapping[str, Any]) -> Select:
    """`kind` is what `database_kind` gives. A param that is a list stands for its items, as in `id IN :ids`."""
    if not isinstance(query.sql, str):
        raise SuiteError(f"a query is text, and not a {type(query.sql).__name__}")
    if "\0" in query.sql:
        raise SuiteError("the query holds a NUL character; pass such text as a param")
    tokens = _tokens(query.sql, kind)
    _require_one_select(tokens)
    if SQLGLOT_NAMES.get(kind, kind) == "mysql":
        _refuse_comments_that_run(tokens)

    sql = query.sql[: tokens[-1].end + 1]
    params = {**run_params, **query.params}
    colons = {token.start for token in tokens if token.token_type == TokenType.COLON}
    texts = [""]
    values: list[Any] = []
    done = 0
    for found in PARAM.finditer(sql):
        if found.start() not in colons:  # it is in a string or a comment
            continue
        value = _value_of(found[1], params)
        texts[-1] += sql[done : found.start()]
        done = found.end()
        if not isinstance(value, list):
            values.append(value)
            texts.append("")
            continue
        has_brackets = texts[-1].rstrip().endswith("(") and sql[done:].lstrip().startswith(")")
        opening, closing = ("", "") if has_brackets else ("(", ")")
        values += value
        texts[-1] += opening
        texts += [", "] * (len(value) - 1) + [closing]
    texts[-1] += sql[done:]
    return Select(texts, values)


def with_backticks(sql: str) -> str:
    """A query for SQLite, with backticks in place of the double quotes around each name."""
    for token in reversed(_tokens(sql, "sqlite")):
        if token.token_type == TokenType.IDENTIFIER and sql[token.start] == '"':
            name = token.text.replace("`", "``")
            sql = f"{sql[: token.start]} `{name}` {sql[token.end + 1 :]}"
    return sql


def _tokens(sql: str, kind: str) -> list[Token]:
    dialect = sqlglot.Dialect.get(SQLGLOT_NAMES.get(kind, kind))
    try:
        tokens = sqlglot.tokenize(sql, dialect)
    except TokenError:  # its message quotes the query, which may hold values
        raise SuiteError("the query has a quote or a comment that is never closed") from None
    while tokens and tokens[-1].token_type == TokenType.SEMICOLON:
        tokens.pop()
    return tokens


def _require_one_select(tokens: Sequence[Token]) -> None:
    kinds = [token.token_type for token in tokens]
    first = next((kind for kind in kinds if kind != TokenType.L_PAREN), None)
    if first not in FIRST_WORDS:
        raise SuiteError("the query must be a SELECT; to check a whole table, give its name as a dq.SqlTable")
    if TokenType.SEMICOLON in kinds:
        raise SuiteError("the query has more than one statement; give one SELECT")

    depth = 0
    for before, kind, after in zip([None, *kinds], kinds, [*kinds[1:], None], strict=False):
        depth += (kind == TokenType.L_PAREN) - (kind == TokenType.R_PAREN)
        if depth < 0:
            break
        # Such a word starts a statement in or after a WITH's brackets. Elsewhere it is a name, or MySQL's INSERT().
        starts_a_write = kind in WRITING_WORDS and before in BRACKETS and after not in BRACKETS
        if starts_a_write or (kind == TokenType.INTO and before != TokenType.DOT):
            raise SuiteError(f"the query must only read, but it has {kind.name}")
    if depth:
        raise SuiteError("the query's brackets do not match")


def _refuse_comments_that_run(tokens: Sequence[Token]) -> None:
    if any(comment.startswith(("!", "M!")) for token in tokens for comment in token.comments):
        raise SuiteError("the query has a /*! comment, which the server would run; write it as plain SQL")


def _value_of(name: str, params: Mapping[str, Any]) -> Any:
    if name not in params:
        raise SuiteError(f"the query has :{name}, but `params` does not{did_you_mean(name, params)}")
    value = params[name]
    if not isinstance(value, list | tuple | set | frozenset):
        return native(value)
    if not value:
        raise SuiteError(f"the param {name} is an empty list, which SQL cannot write")
    return [native(item) for item in value]
