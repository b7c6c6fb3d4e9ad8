"""Parsing, and the parts of SQLGlot's nodes."""

from functools import lru_cache

import sqlglot
from sqlglot import Dialect, exp
from sqlglot.tokenizer_core import Token, TokenType

from dq_ops.model.errors import SqlError


@lru_cache(maxsize=4096)
def parse(text: str) -> exp.Expr:
    try:
        dialect = Dialect.get_or_raise("duckdb")
        parsed = dialect.parser().parse(_without_lambdas(dialect.tokenize(text)), text)
        statements = [statement for statement in parsed if statement is not None]
    except sqlglot.ParseError as error:
        near = error.errors[0].get("highlight") if error.errors else None
        raise SqlError(f"the SQL does not parse{f' near {near!r}' if near else ''}") from None
    except (sqlglot.TokenError, RecursionError):
        raise SqlError("the SQL does not parse; is a quote or a bracket left open?") from None
    if len(statements) != 1:
        raise SqlError(f"expected one piece of SQL, not {len(statements)}")
    return statements[0]


def _without_lambdas(tokens: list[Token]) -> list[Token]:
    """In `f(doc -> 'a')` SQLGlot sees a lambda, which we do not have. After a sign, which it drops, it sees JSON."""
    signed: list[Token] = []
    for token in tokens:
        starts_operand = len(signed) > 1 and signed[-2].token_type in (TokenType.L_PAREN, TokenType.COMMA)
        if token.token_type == TokenType.ARROW and starts_operand:
            signed.insert(-1, Token(TokenType.PLUS, "+"))
        signed.append(token)
    return signed


def without_parens(node: exp.Expr) -> exp.Expr:
    return without_parens(node.this) if isinstance(node, exp.Paren) else node


def quantified(node: exp.Expr) -> tuple[bool, exp.Expr] | None:
    """For `ANY (members)` and `ALL (members)`: whether it is ALL, and the members."""
    operands = arguments(node)
    if function_name(node) not in ("any", "all") or len(operands) != 1:
        return None
    return function_name(node) == "all", without_parens(operands[0])


def unsupported(node: exp.Expr) -> SqlError:
    what = f"{node.sql(dialect='duckdb'):.80}"
    return SqlError(f"`{what}` is not among the SQL that means the same on every engine (see docs/reference/sql.md)")


def expect_only(node: exp.Expr, *keys: str) -> None:
    """Refuse any clause that would otherwise be dropped in silence."""
    if any(value and key not in keys for key, value in node.args.items()):
        raise unsupported(node)


def path_of(node: exp.Expr) -> list[str] | None:
    """The names in `a.b[*].c`, with each [*] attached to its name; None if this is not such a path."""
    if isinstance(node, exp.Column) and not node.is_star:
        return [part.name for part in node.parts]
    if isinstance(node, exp.Dot) and isinstance(node.expression, exp.Identifier) and (head := path_of(node.this)):
        return [*head, node.expression.name]
    if isinstance(node, exp.Bracket) and len(node.expressions) == 1 and (head := path_of(node.this)):
        index = node.expressions[0]
        if isinstance(index, exp.Star):
            return [*head[:-1], head[-1] + "[*]"]
        return [*head, index.name] if index.is_string else None
    return None


def function_name(node: exp.Expr) -> str:
    return node.name.lower() if isinstance(node, exp.Anonymous) else node.key


def arguments(node: exp.Expr) -> list[exp.Expr]:
    """The operands in the order of the function's definition."""
    values = (node.args.get(key) for key in node.arg_types)
    flat = (item for value in values for item in (value if isinstance(value, list) else [value]))
    return [item for item in flat if isinstance(item, exp.Expr) and not isinstance(item, exp.Identifier)]


def spelled_out(node: exp.In) -> exp.Expr:
    """`(a, b) IN ((1, 2), (3, 4))` with AND and OR."""
    width = len(node.this.expressions)
    if not all(isinstance(row, exp.Tuple) and len(row.expressions) == width for row in node.expressions):
        raise unsupported(node)
    pairs = (zip(node.this.expressions, row.expressions, strict=True) for row in node.expressions)
    return exp.or_(*(exp.and_(*(ours.eq(theirs) for ours, theirs in pair)) for pair in pairs))
