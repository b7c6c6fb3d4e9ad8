"""What can be refused in a user's SQL before there is any data."""

from sqlglot import exp

from dq_ops.model.errors import RuleError
from dq_ops.sql.user import functions, json_access
from dq_ops.sql.user.syntax import (
    function_name,
    quantified,
    unsupported,
)
from dq_ops.sql.user.translator import Translator

TRANSLATED = {name.removeprefix("_on_") for name in dir(Translator) if name.startswith("_on_")}
ANYWHERE = {*functions.SCALARS, *functions.AGGREGATES, *json_access.NAMES, *TRANSLATED, "any", "all"}
IN_A_QUERY = {*ANYWHERE, "exists", "rownumber", "rank", "denserank", "lag", "lead", "firstvalue", "lastvalue"}


def vet(tree: exp.Expr, query: bool) -> None:
    """Refuse what no data could make right. Translating refuses more, once it knows the columns."""
    if query and not isinstance(tree, exp.Query):
        raise RuleError("a query must be one SELECT")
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
