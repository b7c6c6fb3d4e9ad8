"""A partition's old rows out and its new rows in, with proof that the table's own machinery did nothing else."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, nullcontext

from dq_ops.backends.postgresql.casts import printed
from dq_ops.backends.postgresql.catalog import TableColumn, TableName, identifier
from dq_ops.backends.postgresql.database import Database
from dq_ops.model.errors import DataError
from dq_ops.model.values import show_all

IS_AMONG = "= ANY(CAST(CAST(%s AS TEXT[]) AS regclass[]))"
MACHINERY = f"""
SELECT bool_or(
    relkind NOT IN ('r', 'p') OR relhasrules
    OR EXISTS (SELECT FROM pg_trigger WHERE tgrelid = c.oid AND NOT tgisinternal AND tgenabled <> 'D')
) FROM pg_class c WHERE c.oid {IS_AMONG}
"""
# Foreign keys whose rows follow a delete: cascade, set null and set default.
FOLLOWERS = f"""
SELECT CAST(CAST(conrelid AS regclass) AS TEXT), conname FROM pg_constraint
WHERE contype = 'f' AND confdeltype IN ('c', 'n', 'd') AND confrelid {IS_AMONG}
"""
# The server counts these whatever the role may see.
CHANGES = """
SELECT CAST(CAST(relid AS regclass) AS TEXT), n_tup_del, n_tup_upd FROM pg_stat_xact_user_tables
WHERE n_tup_del + n_tup_upd > 0
"""


def has_machinery(database: Database, tables: Sequence[TableName]) -> bool:
    """Whether a view, a foreign server, a trigger or a rule stands between a statement and the rows."""
    return bool(database.value(MACHINERY, [[table.sql for table in tables]]))


class Replacement:
    """`tables` is the table and those beneath it, and `ours` the condition that selects the partition."""

    def __init__(self, database: Database, table: TableName, tables: Sequence[TableName], ours: str) -> None:
        self.database = database
        self.table = table
        self.tables = tables
        self.partition_rows = f"{table.sql} WHERE {ours}"

    def run(self, source: str, values: dict[TableColumn, str]) -> None:
        is_indirect = has_machinery(self.database, self.tables)
        followers = self.database.rows(FOLLOWERS, [[table.sql for table in self.tables]])
        old_count = self.database.value(f"SELECT count(*) FROM {self.partition_rows}")
        if old_count:
            may_spread = is_indirect or followers
            guard = self._sparing_other_rows(old_count, followers) if may_spread else nullcontext()
            with guard:
                self.database.rows(f"DELETE FROM {self.partition_rows}")
        if values:
            names = ", ".join(identifier(column.name) for column in values)
            insert = f"INSERT INTO {self.table.sql} ({names}) SELECT {', '.join(values.values())} FROM {source}"
            guard = self._sparing_other_rows(0, []) if is_indirect else nullcontext()
            with guard:
                self.database.rows(insert)
        # What is deferred is tried now, while the other target can still be withdrawn.
        with self.database.savepoint(undone=True):
            if self.database.owns_transaction:  # the caller's may have work of its own to finish first
                self.database.rows("SET CONSTRAINTS ALL IMMEDIATE")
            if is_indirect:
                self._read_back(source, values)

    @contextmanager
    def _sparing_other_rows(self, own_count: int, followers: Collection[tuple[str, str]]) -> Iterator[None]:
        """Raise if the block deletes more rows than our own, or changes those that refer to them."""
        if self.database.value("SHOW track_counts") != "on":
            raise DataError("its foreign keys or triggers may remove other rows; turn on track_counts to find out")
        before = {name: (deleted, updated) for name, deleted, updated in self.database.rows(CHANGES)}
        yield
        deleted_from = {}
        updated_in = set()
        for name, deleted, updated in self.database.rows(CHANGES):
            deleted_before, updated_before = before.get(name, (0, 0))
            if deleted > deleted_before:
                deleted_from[name] = deleted - deleted_before
            if updated > updated_before:
                updated_in.add(name)
        has_lost_rows = sum(deleted_from.values()) > own_count
        touched = updated_in | set(deleted_from) if has_lost_rows else updated_in
        keys = [f"{key} of {name}" for name, key in followers if name in touched]
        if keys:
            raise DataError(
                f"deleting the partition's old rows would cascade to other rows, by the foreign key {', '.join(keys)}. "
                "Remove those rows first, or make the key ON DELETE NO ACTION DEFERRABLE INITIALLY DEFERRED"
            )
        if has_lost_rows:
            names = show_all(sorted(deleted_from))
            raise DataError(f"a trigger or a rule would delete rows that are not this partition's, among {names}")

    def _read_back(self, source: str, values: dict[TableColumn, str]) -> None:
        def differ(columns: Collection[TableColumn]) -> bool:
            sent = ", ".join(printed(values[column], column) for column in columns)
            kept = ", ".join(printed(identifier(column.name), column) for column in columns)
            lost = f"SELECT {sent} FROM {source} EXCEPT ALL SELECT {kept} FROM {self.partition_rows}"
            return bool(self.database.value(f"SELECT EXISTS ({lost})"))

        advice = "Publish into a plain table, and load this one from there"
        sent_count = self.database.value(f"SELECT count(*) FROM {source}")
        kept_count = self.database.value(f"SELECT count(*) FROM {self.partition_rows}")
        if kept_count != sent_count:
            raise DataError(
                f"a trigger, a rule or a view left the partition with {kept_count:,} rows, not {sent_count:,}. {advice}"
            )
        if values and differ(values):
            names = [column.name for column in values if differ([column])]
            raise DataError(f"a trigger, a rule or a view changed the values of {show_all(names)}. {advice}")
