"""A table that is being written, and what its triggers, rules and foreign keys do meanwhile."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property

from dq_ops.backends.postgresql import catalog
from dq_ops.backends.postgresql.casts import printed_row
from dq_ops.backends.postgresql.catalog import TableColumn, TableName
from dq_ops.backends.postgresql.database import Database
from dq_ops.backends.postgresql.errors import PrivilegeError
from dq_ops.model.errors import DataError
from dq_ops.model.values import show_all

IS_AMONG = "= ANY(CAST(CAST(%s AS TEXT[]) AS regclass[]))"
MACHINERY = f"""
SELECT bool_or(
    relkind NOT IN ('r', 'p') OR relhasrules
    OR EXISTS (SELECT FROM pg_trigger WHERE tgrelid = c.oid AND NOT tgisinternal AND tgenabled <> 'D')
) FROM pg_class c WHERE c.oid {IS_AMONG}
"""
# The server counts these whatever the role may see.
CHANGES = """
SELECT CAST(CAST(relid AS regclass) AS TEXT), n_tup_del, n_tup_upd FROM pg_stat_xact_user_tables
WHERE n_tup_del + n_tup_upd > 0
"""
EVERY_ROW = "TRUE"
PLAIN_TABLE_ADVICE = "Publish into a plain table, and load this one from there"


@dataclass(frozen=True)
class Incoming:
    """Rows that fit a table."""

    source: str
    """For a FROM clause."""
    values: dict[TableColumn, str]
    """For each of the table's columns that they fill, the SQL of its value."""


@dataclass
class Changes:
    """Numbers of rows, by table."""

    deleted: Counter[str] = field(default_factory=Counter)
    updated: Counter[str] = field(default_factory=Counter)


class Destination:
    def __init__(self, database: Database, table: TableName, name: str) -> None:
        self.database = database
        self.table = table
        self.name = name

    @cached_property
    def tables(self) -> list[str]:
        """The table and those beneath it, as SQL."""
        return [table.sql for table in catalog.tables_beneath(self.database, self.table)]

    @cached_property
    def is_indirect(self) -> bool:
        """Whether a view, a foreign server, a trigger or a rule stands between a statement and the rows."""
        return bool(self.database.value(MACHINERY, [self.tables]))

    def columns(self) -> list[TableColumn]:
        """There are none if the table does not exist."""
        return catalog.columns_of(self.database, self.table.sql)

    def has_rows(self, condition: str = EVERY_ROW) -> bool:
        return self.database.exists(f"SELECT FROM {self.table.sql} WHERE {condition}")

    def count(self, condition: str = EVERY_ROW) -> int:
        return int(self.database.value(f"SELECT count(*) FROM {self.table.sql} WHERE {condition}"))

    def keep_writers_out(self) -> None:
        """Until the commit. Readers go on."""
        try:
            self.database.rows(f"LOCK TABLE {self.table.sql} IN SHARE ROW EXCLUSIVE MODE")
        except PrivilegeError:
            raise PrivilegeError("to hold off other writers, the role needs UPDATE or DELETE on the table") from None

    def insert(self, rows: Incoming) -> int:
        """Gives the number of rows that the server says it added."""
        if not rows.values:
            return 0
        names = ", ".join(column.sql for column in rows.values)
        insert = f"INSERT INTO {self.table.sql} ({names}) SELECT {', '.join(rows.values.values())} FROM {rows.source}"
        if not self.is_indirect:
            return self.database.count_changed(insert)
        with self.watched() as changes:
            count = self.database.count_changed(insert)
        if changes.deleted:
            raise other_rows_deleted(changes)
        return count

    @contextmanager
    def watched(self) -> Iterator[Changes]:
        """Once the block has ended, what it did to any table's rows."""
        if self.database.value("SHOW track_counts") != "on":
            raise DataError("its foreign keys or triggers may remove other rows; turn on track_counts to find out")
        changes = Changes()
        before = self._changes_so_far()
        yield changes
        after = self._changes_so_far()
        changes.deleted = after.deleted - before.deleted
        changes.updated = after.updated - before.updated

    def _changes_so_far(self) -> Changes:
        changes = Changes()
        for name, deleted, updated in self.database.rows(CHANGES):
            changes.deleted[name] = deleted
            changes.updated[name] = updated
        return changes

    @contextmanager
    def as_if_committed(self) -> Iterator[None]:
        """What is deferred is tried now, while the other target can still be withdrawn, and then undone."""
        with self.database.savepoint(undone=True):
            if self.database.owns_transaction:  # the caller's may have work of its own to finish first
                self.database.rows("SET CONSTRAINTS ALL IMMEDIATE")
            yield

    def changed_columns(self, rows: Incoming, condition: str) -> list[str]:
        """Those with a value that the table's rows under the condition lack."""
        return [column.name for column in rows.values if self.lacks(rows, [column], condition)]

    def lacks(self, rows: Incoming, columns: list[TableColumn], condition: str) -> int:
        """How many of the rows have no match of their own in the table, going by these columns."""
        sent = printed_row({column: rows.values[column] for column in columns})
        kept = printed_row({column: column.sql for column in columns})
        lost = f"SELECT {sent} FROM {rows.source} EXCEPT ALL SELECT {kept} FROM {self.table.sql} WHERE {condition}"
        return int(self.database.value(f"SELECT count(*) FROM ({lost}) AS lost"))


def other_rows_deleted(changes: Changes) -> DataError:
    names = show_all(sorted(changes.deleted))
    return DataError(f"a trigger or a rule would delete rows that are not this partition's, among {names}")


def values_changed(names: list[str]) -> DataError:
    what = f"the values of {show_all(names)}" if names else "some of the rows"
    return DataError(f"a trigger, a rule or a view changed {what}. {PLAIN_TABLE_ADVICE}")
