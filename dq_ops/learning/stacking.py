"""Many columns as one column of tagged text, so that one query can count the values of them all."""

from collections.abc import Sequence

from dq_ops.sql.column import Column
from dq_ops.sql.expr import Expr, lit
from dq_ops.sql.types import TEXT, Type

TAG = 6
"""How many characters at the start of a stacked value say which column it came from."""


def substring(text: Expr, start: int, length: int = 2**30) -> Expr:
    return Expr("substring", TEXT, text, start, length)


def each_of(texts: Sequence[Expr]) -> Expr:
    """Turns a row into one row for each of these."""
    return Expr("element", TEXT, Expr("array", Type("array", item=TEXT), *texts))


def as_text(column: Column) -> Expr:
    """`Column.text`, also for the types that have none."""
    if column.type.kind == "binary":
        return lit("binary").only(~column.missing)
    if column.type.kind in ("time", "duration"):
        return Expr("cast", TEXT, column.value)
    return column.text
