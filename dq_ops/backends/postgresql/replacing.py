"""A partition's old rows out and its new rows in, with proof that the table's own machinery did nothing else."""

from contextlib import nullcontext

from dq_ops.backends.postgresql.destination import (
    IS_AMONG,
    PLAIN_TABLE_ADVICE,
    Changes,
    Destination,
    Incoming,
    other_rows_deleted,
    values_changed,
)
from dq_ops.backends.postgresql.old_rows import OldRows
from dq_ops.backends.target import changed_by_another_writer
from dq_ops.model.errors import DataError
from dq_ops.model.report import Written

# Foreign keys whose rows follow a delete: cascade, set null and set default.
FOLLOWERS = f"""
SELECT CAST(CAST(conrelid AS regclass) AS TEXT), conname FROM pg_constraint
WHERE contype = 'f' AND confdeltype IN ('c', 'n', 'd') AND confrelid {IS_AMONG}
"""


def replace_rows(destination: Destination, rows: Incoming, ours: str, start: OldRows | None) -> Written:
    """`ours` is the condition that selects the partition. With `start`, it removes only the rows that this saw."""
    removed = _delete(destination, ours, start)
    added = destination.insert(rows)
    with destination.as_if_committed():
        if destination.is_indirect:
            added = _read_back(destination, rows, ours)
    return Written(added=added, removed=removed)


def _delete(destination: Destination, ours: str, start: OldRows | None) -> int:
    old = (start or OldRows()).again(destination, ours)
    if not old.count:  # a first load needs no DELETE privilege
        return 0
    if start is not None and old != start:
        raise changed_by_another_writer(destination.name)
    delete = f"DELETE FROM {destination.table.sql} WHERE {ours}"
    followers = destination.database.rows(FOLLOWERS, [destination.tables])
    if destination.is_indirect:  # it may return no rows. What is left is found when the new ones are read back.
        with destination.watched() as changes:
            destination.database.count_changed(delete)
        _refuse_other_changes(changes, old.count, followers)
        return old.count

    with destination.watched() if followers else nullcontext(Changes()) as changes:
        gone = old.of_deleted(destination, delete)
    if gone.count < old.count and destination.has_rows(ours):
        raise DataError("a row-level security policy does not let this role delete the partition's old rows")
    if start is not None and gone != start:
        raise changed_by_another_writer(destination.name)
    _refuse_other_changes(changes, gone.count, followers)
    return gone.count


def _refuse_other_changes(changes: Changes, old_count: int, followers: list[tuple[str, str]]) -> None:
    """Raise if the delete took more rows than our own, or changed those that refer to them."""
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
