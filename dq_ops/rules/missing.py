"""Rules about missing values."""

from typing import Annotated, Any, Literal

from dq_ops.learning.placeholders import BLANK
from dq_ops.model.settings import Keyword
from dq_ops.model.text import counted
from dq_ops.model.values import Ordinal
from dq_ops.rules.base import register
from dq_ops.rules.metric import MeasuredRule, Metric
from dq_ops.rules.row import RowRule
from dq_ops.sql.column import Column
from dq_ops.sql.expr import TRUE, Expr, all_of, any_of
from dq_ops.sql.primitives import Comparison
from dq_ops.sql.table import Table


def is_not_blank(column: Column) -> Expr:
    if column.is_text:
        return ~column.value.matches(BLANK)
    return ~column.missing


class _OnEveryRow(RowRule):
    default_dimension = "completeness"
    column_range = (1, None)

    def applies(self, *columns: Column) -> Expr:
        return TRUE


@register("not_null")
class NotNull(_OnEveryRow):
    """The columns are not missing.

    Example: {rule: not_null, columns: [email, phone], require: any}
    """

    require: Annotated[Literal["all", "any"], Keyword] = "all"
    """Whether all of several columns must be there, or any one."""

    def good(self, *columns: Column) -> Expr:
        present = [~column.missing for column in columns]
        return all_of(present) if self.require == "all" else any_of(present)

    def requirement(self) -> str:
        return "a value" if len(self.columns) == 1 else f"a value in {self.require} of the columns"


@register("is_null")
class IsNull(_OnEveryRow):
    """The columns are missing.

    Example: {rule: is_null, column: shipped, where: status = 'open'}
    """

    def good(self, *columns: Column) -> Expr:
        return all_of(column.missing for column in columns)

    def requirement(self) -> str:
        return "no value"


@register("not_blank")
class NotBlank(_OnEveryRow):
    """The columns are not missing, empty or only white space.

    Example: {rule: not_blank, column: status}
    """

    def good(self, *columns: Column) -> Expr:
        return all_of(map(is_not_blank, columns))

    def requirement(self) -> str:
        return "a value that is not blank"


@register("has_values")
class HasValues(MeasuredRule):
    """The column has at least one value. The result's value is how many it has.

    Example: {rule: has_values, column: phone}
    """

    default_dimension = "completeness"
    characteristics = ("completeness", "accessibility")

    def metric(self, table: Table, column: Column) -> Metric:
        return Metric(table.count(~column.missing))

    def limits(self) -> list[tuple[Comparison, Ordinal]]:
        return [(">", 0)]

    def describe(self, value: Any) -> str:
        return f"it has {counted(value, 'value')}"

    def expected(self) -> str:
        return "at least one value"
