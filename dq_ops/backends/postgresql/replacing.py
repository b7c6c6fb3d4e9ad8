"""A partition's old rows out and its new rows in, with proof that the table's own machinery did nothing else."""

from dq_ops.backends.postgresql.destination import (
    IS_AMONG,
    PLAIN_TABLE_ADVICE,
    Destination,
    Incoming,
    other_rows_deleted,
    values_changed,
)
from dq_ops.model.errors import DataError
from dq_ops.model.report import Written

# Foreign keys whose rows follow a delete: cascade, set null and set default.
FOLLOWERS = f"""
SELECT CAST(CAST(conrelid AS regclass) AS TEXT), conname FROM pg_constraint
WHERE contype = 'f' AND confdeltype IN ('c', 'n', 'd') AND confrelid {IS_AMONG}
"""


def replace_rows(destination: Destination, rows: Incoming, ours: str) -> Written:
    """`ours` is the condition that selects the partition."""
    removed = _delete(destination, ours)
    added = destination.insert(rows)
    with destination.as_if_committed():
        if destination.is_indirect:
            added = _read_back(destination, rows, ours)
    return Written(added=added, removed=removed)


def _delete(destination: Destination, ours: str) -> int:
    database = destination.database
    old_count = destination.count(ours)
    if not old_count:  # a first load needs no DELETE privilege
        return 0
    delete = f"DELETE FROM {destination.table.sql} WHERE {ours}"
    followers = database.rows(FOLLOWERS, [destination.tables])
    if destination.is_indirect or followers:
        removed = _delete_sparing_others(destination, delete, old_count, followers)
    else:
        removed = database.count_changed(delete)
    if destination.is_indirect:  # what is left is found when the rows are read back
        return old_count
    if removed < old_count and destination.has_rows(ours):
        raise DataError("a row-level security policy does not let this role delete the partition's old rows")
    return removed


def _delete_sparing_others(
    destination: Destination, delete: str, old_count: int, followers: list[tuple[str, str]]
) -> int:
    """Raise if it deletes more rows than our own, or changes those that refer to them."""
    with destination.watched() as changes:
        removed = destination.database.count_changed(delete)
    has_lost_rows = changes.deleted.total() > old_count
    touched = set(changes.updated)
    if has_lost_rows:
        touched.update(changes.deleted)
    keys = [f"{key} of {name}" for name, key in followers if name in touched]
    if keys:
        raise DataError(
            f"deleting the partition's old rows would cascade to other rows, by the foreign key {', '.join(keys)}. "
            "Load with the mode upsert, remove those rows first, or make the key ON DELETE NO ACTION DEFERRABLE "
            "INITIALLY DEFERRED"
        )
    if has_lost_rows:
        raise other_rows_deleted(changes)
    return removed


def _read_back(destination: Destination, rows: Incoming, ours: str) -> int:
    """Gives the number of rows."""
    sent_count = destination.database.value(f"SELECT count(*) FROM {rows.source}")
    kept_count = destination.count(ours)
    if kept_count != sent_count:
        raise DataError(
            f"a trigger, a rule or a view left the partition with {kept_count:,} rows, not {sent_count:,}. "
            f"{PLAIN_TABLE_ADVICE}"
        )
    if rows.values and destination.lacks(rows, list(rows.values), ours):
        raise values_changed(destination.changed_columns(rows, ours))
    return kept_count
