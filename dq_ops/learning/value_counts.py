"""How often each value occurs, as a table inside the engine. All that read the same columns share one."""

from collections.abc import Sequence

from dq_ops.sql.aggregates import count_if, total_count
from dq_ops.sql.column import Column
from dq_ops.sql.expr import Expr, any_of
from dq_ops.sql.relations import grouped, lookup
from dq_ops.sql.table import Table


class ValueCounts:
    """A row for each value in each group. Missing has a row too, so that a group with no values still exists."""

    def __init__(self, table: Table, columns: Sequence[Column]) -> None:
        self.rows = grouped(table.selected_rows, [*table.group_keys, *(column.key for column in columns)])
        self.group_keys = self.rows.key_outputs[: len(table.groups)]
        value_keys = self.rows.key_outputs[len(table.groups) :]
        self.columns = [column.at(key) for column, key in zip(columns, value_keys, strict=True)]
        self.count = self.rows.output(count_if())
        self.present = any_of(~column.missing for column in self.columns)
        self.values = total_count(self.count.only(self.present))
        self.distinct = count_if(self.present)
        self.once = count_if(self.present & self.count.eq(1))

    def of_group(self, aggregate: Expr) -> Expr:
        """An aggregate over the values of a group, as a column of this table."""
        return lookup(grouped(self.rows, self.group_keys), self.group_keys, aggregate)
