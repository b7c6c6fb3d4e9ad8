"""SQL expressions over one table: of each row, or of all of them."""

from collections.abc import Sequence
from dataclasses import dataclass

from dq_ops.model.errors import RuleError
from dq_ops.sql.aggregates import greatest
from dq_ops.sql.column import Column
from dq_ops.sql.expr import FALSE, Expr
from dq_ops.sql.primitives import AGGREGATES, LEAVES
from dq_ops.sql.table import Table
from dq_ops.sql.user.syntax import parse
from dq_ops.sql.user.translator import Translator


@dataclass(frozen=True)
class Compiled:
    result: Column
    named: list[Column]
    """The columns that the SQL names."""


class _OverRows(Translator):
    def __init__(self, table: Table) -> None:
        super().__init__(table)
        self.named: dict[str, Column] = {}

    def selected(self) -> Expr:
        return self.table.selected

    def column(self, path: list[str]) -> Column:
        name = ".".join(path[1:] if path[0] == self.table.name and path[1:] and not self.table.has(path[0]) else path)
        return self.named.setdefault(name, self.table.column(name))

    def aggregate(self, value: Expr, inputs: Sequence[Column], fault: Expr) -> Column:
        return self._derive(self.table.of_group(value), *inputs, fault=fault)


class _OverTable(_OverRows):
    def __init__(self, table: Table) -> None:
        super().__init__(table)
        self.fault = FALSE

    def aggregate(self, value: Expr, inputs: Sequence[Column], fault: Expr) -> Column:
        self.fault |= fault
        if value.elements:  # apart, or its array would multiply the rows of the other aggregates
            value = greatest(self.table.of_group(value))
        return self._derive(value, *inputs, fault=FALSE)


def _reads_rows(value: Expr) -> bool:
    return value.op in LEAVES or (value.op not in AGGREGATES and any(map(_reads_rows, value.args)))


def row_condition(sql: str, table: Table) -> Compiled:
    """Aggregates in it are over the row's group."""
    translator = _OverRows(table)
    return Compiled(translator.condition(parse(sql)), list(translator.named.values()))


def aggregate_value(sql: str, table: Table) -> Compiled:
    """The result's `fault` marks the rows that an aggregate could not read."""
    translator = _OverTable(table)
    result = translator.translate(parse(sql))
    if result.value.per_row or _reads_rows(result.value):
        raise RuleError("the SQL must be an aggregate, with every column inside one, as in sum(a) / count(*)")
    column = Column(table, result.value, sensitive=result.sensitive, fault=translator.fault)
    return Compiled(column, list(translator.named.values()))
