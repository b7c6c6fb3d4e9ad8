"""The syntax of `DataFrame.query`, as our SQL.

In pandas a test of a missing value is false, or for `!=` true, and never unknown. The SQL here may give NULL for false,
so only a negation has to tell the two apart.
"""

import ast
import re
import warnings
from itertools import pairwise

from dq_ops.suite.formats.drafts import NotImportedError
from dq_ops.suite.formats.great_expectations.values import among_sql, value_sql
from dq_ops.suite.formats.quoting import column_sql

COMPARISONS = {"==": "=", "!=": "<>", "<": "<", "<=": "<=", ">": ">", ">=": ">="}
ORDERINGS = {ast.Eq: "=", ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">="}
ARITHMETIC = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*"}
# By the method's name and its number of arguments.
TESTS = {
    ("isna", 0): "{} IS NULL",
    ("isnull", 0): "{} IS NULL",
    ("notna", 0): "{} IS NOT NULL",
    ("notnull", 0): "{} IS NOT NULL",
    ("between", 2): "{} BETWEEN {} AND {}",
    ("str.contains", 1): "regexp_matches({}, {})",
    ("str.startswith", 1): "starts_with({}, {})",
    ("str.endswith", 1): "ends_with({}, {})",
}
FUNCTIONS = {"abs": "abs", "str.len": "length", "str.lower": "lower", "str.upper": "upper"}
NOT_COLUMNS = ("index", "ilevel_0", "inf", "Inf")
TOKEN = re.compile(r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|`[^`]*`|[&|]""")
QUOTED = "_quoted_column_"
ADVICE = "write it as `where`, or if it is Spark's, give the dialect spark"


def query_sql(text: str) -> str:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # of an escape such as \d, which Python keeps
            tree = ast.parse(TOKEN.sub(_as_python, text).strip(), mode="eval")
    except (SyntaxError, MemoryError):
        raise NotImportedError(f"its `row_condition` is not in pandas' syntax; {ADVICE}") from None
    return _test(tree.body)


def _as_python(token: re.Match[str]) -> str:
    """`&` and `|` bind as loosely as the words do."""
    if token[0].startswith("`"):
        return f" {QUOTED}{token[0][1:-1].encode().hex()} "
    return {"&": " and ", "|": " or "}.get(token[0], token[0])


def _unsupported() -> NotImportedError:
    return NotImportedError(f"its `row_condition` uses a part of pandas that has no equivalent here; {ADVICE}")


def _negated(test: str) -> str:
    return f"NOT coalesce({test}, false)"


def _test(node: ast.expr) -> str:
    match node:
        case ast.BoolOp(op=ast.And(), values=parts):
            return " AND ".join(map(_test, parts))
        case ast.BoolOp(values=parts):
            return f"({' OR '.join(map(_test, parts))})"
        case ast.UnaryOp(op=ast.Not() | ast.Invert(), operand=inner):
            return _negated(_test(inner))
        case ast.Compare(left=first, ops=operators, comparators=others):
            steps = zip(operators, pairwise([first, *others]), strict=True)
            return " AND ".join(_comparison(left, operator, right) for operator, (left, right) in steps)
        case ast.Call():
            subject, method = _method(node)
            if method == "isin" and len(node.args) == 1:
                return _membership(subject, node.args[0])
            if (method, len(node.args)) in TESTS:
                return TESTS[method, len(node.args)].format(_value(subject), *map(_value, node.args))
        case ast.Name():
            return _value(node)
    raise _unsupported()


def _comparison(left: ast.expr, operator: ast.cmpop, right: ast.expr) -> str:
    if isinstance(operator, ast.NotEq):
        return _negated(_comparison(left, ast.Eq(), right))
    if isinstance(operator, ast.NotIn):
        return _negated(_membership(left, right))
    if isinstance(operator, ast.In) or (isinstance(operator, ast.Eq) and isinstance(right, ast.List)):
        return _membership(left, right)
    if type(operator) not in ORDERINGS:
        raise _unsupported()
    return f"{_value(left)} {ORDERINGS[type(operator)]} {_value(right)}"


def _membership(subject: ast.expr, members: ast.expr) -> str:
    if not isinstance(members, ast.List | ast.Tuple):
        raise _unsupported()
    return among_sql(_value(subject), map(_constant, members.elts))


def _method(call: ast.Call) -> tuple[ast.expr, str]:
    """What it is called on, and its name."""
    match call:
        case ast.Call(func=ast.Attribute(value=ast.Attribute(value=subject, attr="str"), attr=name), keywords=[]):
            return subject, f"str.{name}"
        case ast.Call(func=ast.Attribute(value=subject, attr=name), keywords=[]):
            return subject, name
    raise _unsupported()


def _constant(node: ast.expr) -> str | int | float:
    match node:
        case ast.Constant(value=str() | int() | float() as value):
            return value
        case ast.UnaryOp(op=ast.USub(), operand=ast.Constant(value=int() | float() as number)):
            return -number
    raise _unsupported()


def _value(node: ast.expr) -> str:
    match node:
        case ast.Name(id=name) if name.startswith(QUOTED):
            return column_sql(bytes.fromhex(name.removeprefix(QUOTED)).decode())
        case ast.Name(id=name) if name not in NOT_COLUMNS:
            return column_sql(name)
        case ast.BinOp(left=left, op=operator, right=right) if type(operator) in ARITHMETIC:
            return f"({_value(left)} {ARITHMETIC[type(operator)]} {_value(right)})"
        case ast.Call(args=[]):
            subject, method = _method(node)
            if method in FUNCTIONS:
                return f"{FUNCTIONS[method]}({_value(subject)})"
    return value_sql(_constant(node))
