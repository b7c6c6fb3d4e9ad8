"""A digest of the rows that a replace is to delete. Taken before the check too, it shows another writer's work."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

from dq_ops.backends.postgresql import catalog
from dq_ops.backends.postgresql.casts import printed_row
from dq_ops.backends.postgresql.destination import EVERY_ROW, IS_AMONG, Destination
from dq_ops.backends.postgresql.fitting import Label
from dq_ops.backends.target import PARTITION_COLUMN, Load
from dq_ops.sql.names import find_name, matching

# Views and foreign tables have no xmin of their own, and a grant on some columns does not cover it.
SHOWS_XMIN = f"""
SELECT bool_and(relkind IN ('r', 'p')) AND has_table_privilege(to_regclass(%s), 'SELECT')
FROM pg_class WHERE oid {IS_AMONG}
"""
DIGEST = "SELECT count(*), coalesce(sum(hashtextextended(mark, 0)), 0) FROM {}"


@dataclass(frozen=True)
class OldRows:
    mark: str = "text ''"
    """The SQL of a text that changes when a row does."""
    count: int = 0
    digest: int = 0

    @classmethod
    def of(cls, destination: Destination, load: Load, names: Sequence[str]) -> Self:
        """`names` are the data's columns. A view's others may have another value at each reading."""
        condition = _partition(destination, load)
        if condition is None:
            return cls()
        if destination.database.value(SHOWS_XMIN, [destination.table.sql, destination.tables]):
            mark = "CAST(xmin AS TEXT)"
        else:
            readable = [each for each in destination.columns() if each.may_select and matching(each.name, names)]
            mark = printed_row({column: column.sql for column in readable})
        return cls(mark).again(destination, condition)

    def again(self, destination: Destination, condition: str) -> Self:
        rows = f"(SELECT {self.mark} FROM {destination.table.sql} WHERE {condition}) AS held(mark)"
        return self._taken(destination, DIGEST.format(rows))

    def of_deleted(self, destination: Destination, delete: str) -> Self:
        """Run the statement, which also takes rows that were committed a moment ago."""
        return self._taken(destination, f"WITH gone(mark) AS ({delete} RETURNING {self.mark}) {DIGEST.format('gone')}")

    def _taken(self, destination: Destination, query: str) -> Self:
        ((count, digest),) = destination.database.rows(query)
        return replace(self, count=count, digest=int(digest))


def _partition(destination: Destination, load: Load) -> str | None:
    """The condition that selects it. None if the table does not exist, or can have no such rows yet."""
    database = destination.database
    columns = destination.columns()
    if load.partition_column:
        position = find_name(load.partition_column, [column.name for column in columns])
        return None if position is None else Label.in_own_column(database, load.label, columns[position]).condition
    column = catalog.column_named(PARTITION_COLUMN, columns)
    if column is not None:
        return Label.fitted(database, load.label, column).condition
    return EVERY_ROW if columns and load.overwrite else None
