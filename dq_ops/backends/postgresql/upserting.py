"""Updating and adding rows by their key.

It is an UPDATE and then an INSERT, with other writers held off. ON CONFLICT would need a unique index, would draw from
a sequence for each row that it updates, and would fail on a NOT NULL column that only the stored row has a value for.
"""

from dq_ops.backends.postgresql import catalog
from dq_ops.backends.postgresql.casts import printed_row
from dq_ops.backends.postgresql.catalog import TableColumn
from dq_ops.backends.postgresql.destination import (
    IS_AMONG,
    PLAIN_TABLE_ADVICE,
    Changes,
    Destination,
    Incoming,
    other_rows_deleted,
    values_changed,
)
from dq_ops.model.errors import DataError, RuleError
from dq_ops.model.report import Written
from dq_ops.model.values import show_all

# Foreign keys whose rows follow an update (cascade, set null and set default) of a column that is not among the given.
FOLLOWERS = f"""
SELECT CAST(CAST(conrelid AS regclass) AS TEXT), conname FROM pg_constraint
WHERE contype = 'f' AND confupdtype IN ('c', 'n', 'd') AND confrelid {IS_AMONG} AND EXISTS (
    SELECT FROM pg_attribute WHERE attrelid = confrelid AND attnum = ANY(confkey) AND attname <> ALL(%s)
)
"""
OWN_TABLES = f"SELECT CAST(CAST(oid AS regclass) AS TEXT), relispartition FROM pg_class WHERE oid {IS_AMONG}"


class Upsert:
    """In its SQL, `s` is the rows in the table's types, and `t` the table."""

    def __init__(self, destination: Destination, rows: Incoming, key: list[TableColumn]) -> None:
        self.destination = destination
        self.database = destination.database
        self.table = f"{destination.table.sql} AS t"
        self.given = rows
        self.key = key
        self.key_names = show_all([column.name for column in key])
        self.key_sql = ", ".join(column.sql for column in key)
        self.others = [column for column in rows.values if column not in key]
        self.staged = self.database.temporary_name()
        self.same_key = " AND ".join(f"t.{column.sql} = s.{column.sql}" for column in key)
        self.pairs = f"{self.staged} AS s JOIN {self.table} ON {self.same_key}"
        self.new_rows = f"{self.staged} AS s WHERE NOT EXISTS (SELECT FROM {self.table} WHERE {self.same_key})"

    def run(self) -> Written:
        row_count = self._stage()
        self._refuse_colliding_keys()
        self._refuse_old_snapshot()
        self.destination.keep_writers_out()
        matched, changed = self._count_matches()
        added = row_count - matched
        if changed:
            self._update(changed)
        if added:
            self._insert()
        with self.destination.as_if_committed():
            if self.destination.is_indirect:
                self._read_back(row_count)
        return Written(added=added, updated=matched)

    def _stage(self) -> int:
        values = ", ".join(f"{column.collated(value)} AS {column.sql}" for column, value in self.given.values.items())
        count = self.database.count_changed(f"CREATE TABLE {self.staged} AS SELECT {values} FROM {self.given.source}")
        self.database.rows(f"ANALYZE {self.staged} ({self.key_sql})")
        return count

    def _refuse_colliding_keys(self) -> None:
        """The check told them apart, but 'a' and 'A' are one key as citext, and 1.0 and 1.00 as numeric."""
        key = self.key_sql
        types = ", ".join(column.declared for column in self.key)
        repeated = f"SELECT FROM {self.staged} GROUP BY {key} HAVING count(*) > 1 OR num_nulls({key}) > 0"
        try:
            collide = self.database.exists(repeated)
        except RuleError:
            raise DataError(f"its key {self.key_names} has a type that cannot be compared ({types})") from None
        if collide:
            raise DataError(
                f"some keys that differ in the data are the same in the type or collation of {self.key_names} "
                f"({types}); spell each key one way, or declare its type under the suite's `columns`"
            )

    def _refuse_old_snapshot(self) -> None:
        """A lock cannot show a transaction the keys that were added since its snapshot. Only an index stops those."""
        if not self.database.one_snapshot:
            return
        names = {column.name for column in self.key}
        if not any(unique <= names for unique in catalog.unique_keys(self.database, self.destination.table)):
            raise DataError(
                f"with no unique index on {self.key_names}, an upsert must see other writers' latest rows; "
                "add the index, or use a READ COMMITTED transaction"
            )

    def _count_pairs(self) -> tuple[int, int, int]:
        """The table's rows that have one of our keys, our rows that they match, and the pairs that differ."""
        counts = f"count(*), count(DISTINCT s.ctid), count(*) FILTER (WHERE {self._differs(self.others)})"
        ((pairs, matched, changed),) = self.database.rows(f"SELECT {counts} FROM {self.pairs}")
        return pairs, matched, changed

    def _count_matches(self) -> tuple[int, int]:
        """The keys that the table has, and those among them whose row would change."""
        pairs, matched, changed = self._count_pairs()
        if pairs > matched:
            raise DataError(
                f"it has several rows for one key of {self.key_names}; remove the repeats, or give the suite a `key` "
                "that tells its rows apart"
            )
        return matched, changed

    def _update(self, expected: int) -> None:
        """Rows that would stay the same are left alone, so that a rerun fires no trigger."""
        settings = ", ".join(f"{column.sql} = s.{column.sql}" for column in self.others)
        which = f"{self.same_key} AND {self._differs(self.others)}"
        update = f"UPDATE {self.table} SET {settings} FROM {self.staged} AS s WHERE {which}"
        followers = self.database.rows(FOLLOWERS, [self.destination.tables, [column.name for column in self.key]])
        if self.destination.is_indirect or followers:
            with self.destination.watched() as changes:
                updated = self.database.count_changed(update)
            self._refuse_spread(changes, expected, followers)
        else:
            updated = self.database.count_changed(update)
        if updated != expected and not self.destination.is_indirect:  # otherwise the rows are read back
            raise DataError("a row-level security policy does not let this role update these rows")

    def _refuse_spread(self, changes: Changes, expected: int, followers: list[tuple[str, str]]) -> None:
        own: dict[str, bool] = dict(self.database.rows(OWN_TABLES, [self.destination.tables]))
        # A row that moves to another of the table's partitions counts as deleted from the first.
        moved = sum(changes.deleted[name] for name, is_partition in own.items() if is_partition)
        has_spread_within = moved + sum(changes.updated[name] for name in own) > expected
        touched = {name for name in changes.updated if name not in own or has_spread_within}
        keys = [f"{key} of {name}" for name, key in followers if name in touched]
        if keys:
            raise DataError(
                f"updating these rows would cascade to other rows, by the foreign key {', '.join(keys)}. "
                "Make that change in the database, or leave the column that it refers to out of the data"
            )
        if changes.deleted.total() > moved or (moved and has_spread_within):
            raise other_rows_deleted(changes)

    def _insert(self) -> None:
        generated = [column.name for column in self.key if column.is_generated]
        if generated:
            raise DataError(
                f"some keys are new, and only the table may give {show_all(generated)} a value; go by another `key`, "
                "or make the column GENERATED BY DEFAULT"
            )
        self.destination.insert(Incoming(self.new_rows, {column: f"s.{column.sql}" for column in self.given.values}))

    def _read_back(self, row_count: int) -> None:
        pairs, matched, changed = self._count_pairs()
        if pairs != row_count or matched != row_count:
            raise DataError(
                f"a trigger, a rule or a view left {pairs:,} rows with these keys, not one for each of the "
                f"{row_count:,}. {PLAIN_TABLE_ADVICE}"
            )
        if changed:
            differing = f"SELECT FROM {self.pairs} WHERE "
            names = [each.name for each in self.others if self.database.exists(differing + self._differs([each]))]
            raise values_changed(names)

    @staticmethod
    def _differs(columns: list[TableColumn]) -> str:
        """By their text, since some types have no equality, and others hold different values equal."""
        stored = printed_row({column: f"t.{column.sql}" for column in columns})
        sent = printed_row({column: f"s.{column.sql}" for column in columns})
        return f"{stored} <> {sent}"
