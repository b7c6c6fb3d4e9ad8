"""Division in the dialects where 7 / 2 is 3. Ours always gives a fraction, and the columns' types are not known yet."""

from sqlglot import exp

from dq_ops.suite.formats.drafts import NotImportedError

COUNTS = (exp.Count, exp.CountIf, exp.Length)
# These give an integer if all of their operands are integers, and otherwise a fraction.
ARITHMETIC = (exp.Add, exp.Sub, exp.Mul, exp.Div, exp.IntDiv, exp.Mod, exp.Coalesce, exp.Greatest, exp.Least)
# These keep the type of their first operand.
WRAPPERS = (exp.Paren, exp.Neg, exp.Abs, exp.Nullif, exp.Sum, exp.Min, exp.Max, exp.Filter, exp.Alias, exp.Subquery)


def _operands(node: exp.Expr) -> list[exp.Expr]:
    if isinstance(node, WRAPPERS):
        return [node.this]
    if isinstance(node, exp.Select):
        return node.expressions[:1]
    if isinstance(node, exp.Case):
        results = [branch.args["true"] for branch in node.args["ifs"]]
        return [*results, *filter(None, [node.args.get("default")])]
    return list(node.iter_expressions()) if isinstance(node, ARITHMETIC) else []


def _is_integer(node: exp.Expr) -> bool:
    if isinstance(node, exp.Cast):
        return node.to.is_type(*exp.DataType.INTEGER_TYPES)
    operands = _operands(node)
    return node.is_int or isinstance(node, COUNTS) or (bool(operands) and all(map(_is_integer, operands)))


def _is_fraction(node: exp.Expr, dialect: str | None) -> bool:
    if isinstance(node, exp.Cast):
        return node.to.is_type(*exp.DataType.REAL_TYPES)
    if isinstance(node, exp.Extract | exp.Avg):
        return dialect == "postgres"
    if isinstance(node, exp.Literal):
        return node.is_number and not node.is_int
    return any(_is_fraction(operand, dialect) for operand in _operands(node))


def with_plain_division(tree: exp.Expr, dialect: str | None) -> exp.Expr:
    """With `//` where integers are divided. It is refused where only the columns' types could tell."""
    for division in reversed(list(tree.find_all(exp.Div))):  # the inner ones first
        if not division.args.get("typed") or _is_fraction(division, dialect):
            continue
        if not _is_integer(division):
            raise NotImportedError(
                f"in {dialect}, `/` drops the fraction of integers, and the types here are not known; "
                "multiply one side by 1.0, or cast both to integers"
            )
        whole = exp.IntDiv(this=division.this, expression=division.expression)
        if division is tree:
            return whole
        division.replace(whole)
    return tree
