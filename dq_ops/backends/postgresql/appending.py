"""Adding rows once, however often the run is repeated.

A receipt alone is not believed, since the table may have been emptied or made again: its rows are looked for too.
"""

from functools import cached_property

from dq_ops.backends.postgresql import catalog
from dq_ops.backends.postgresql.casts import printed_row
from dq_ops.backends.postgresql.catalog import TableColumn
from dq_ops.backends.postgresql.destination import EVERY_ROW, PLAIN_TABLE_ADVICE, Destination, Incoming, values_changed
from dq_ops.backends.postgresql.fitting import Label
from dq_ops.backends.postgresql.ledger import Ledger, Receipt, Voids
from dq_ops.backends.target import Load, other_rows_appended
from dq_ops.model.errors import DataError
from dq_ops.model.report import Written
from dq_ops.sql.names import find_name


def was_appended(destination: Destination, load: Load) -> bool:
    """Whether a table that has no dq_partition may hold rows from an earlier append or replay of this partition."""
    columns = destination.columns()
    if not columns or not Ledger(destination.database, destination.table, load).has_receipts():
        return False
    position = find_name(load.partition_column, [each.name for each in columns]) if load.partition_column else None
    if position is None:
        return destination.has_rows()
    return destination.has_rows(Label.in_own_column(destination.database, load.label, columns[position]).condition)


class Append:
    """`ours` is a condition that the partition's rows meet. Where the table does not say which they are, all do."""

    def __init__(self, destination: Destination, rows: Incoming, ours: str, ledger: Ledger) -> None:
        self.destination = destination
        self.database = destination.database
        self.rows = rows
        self.ours = ours
        self.ledger = ledger

    def run(self, fingerprint: str) -> Written:
        self.ledger.ensure()
        receipt = self.ledger.receipt()
        voids = self._emptied()
        if receipt and self._is_retry(receipt, fingerprint, voids):
            return Written()
        if receipt is None and not voids and self._was_loaded_otherwise():
            return Written()
        written = Written(added=self._insert())
        self.ledger.record_append(written, fingerprint, voids)
        return written

    def _emptied(self) -> Voids:
        if self.destination.has_rows(self.ours):
            return None
        return "partition" if self.destination.has_rows() else "table"

    def _was_loaded_otherwise(self) -> bool:
        """Whether the partition has all these rows with no receipt, as after a replace, or if dq_loads was lost."""
        if self.ours == EVERY_ROW or self.ledger.load.addition is not None or not self._row_count:
            return False
        return not self.destination.lacks(self.rows, list(self.rows.values), self.ours)

    def _is_retry(self, receipt: Receipt, fingerprint: str, emptied: Voids) -> bool:
        """False if the receipt's rows are known to be gone. Where that cannot be told, it raises."""
        is_same = receipt.fingerprint == fingerprint
        if not receipt.row_count and is_same:
            return True
        if emptied and (receipt.row_count or not receipt.is_same_table):
            return False
        absent = self._count_absent()
        none_found = absent == self._row_count
        if none_found and not receipt.is_same_table:
            return False
        if not is_same:
            if self.ledger.load.addition is None:
                raise other_rows_appended(self.destination.name, self.ledger.load)
            return True
        if not absent:
            return True
        if none_found and self._key:  # without a key, rows that were updated look like rows that were deleted
            return False
        raise DataError(
            f"these rows were appended before, but {absent:,} of the {self._row_count:,} have since been changed or "
            "deleted. If the table is as it should be, leave it. To load them again, delete any that are left, and "
            f"run: {self.ledger.statement_to_forget(receipt)}"
        )

    @cached_property
    def _row_count(self) -> int:
        return int(self.database.value(f"SELECT count(*) FROM {self.rows.source}"))

    @cached_property
    def _key(self) -> list[TableColumn]:
        """The columns of a unique index that every row fills, if there is one."""
        for names in catalog.unique_keys(self.database, self.destination.table):
            columns = [column for column in self.rows.values if column.name in names]
            if len(columns) != len(names):
                continue
            values = ", ".join(self.rows.values[column] for column in columns)
            if not self.database.exists(f"SELECT FROM {self.rows.source} WHERE num_nulls({values}) > 0"):
                return columns
        return []

    @cached_property
    def _candidates(self) -> str:
        """A condition that our rows meet in the table, and that an index can serve."""
        if not self._key:
            return self.ours
        names = ", ".join(column.sql for column in self._key)
        values = ", ".join(column.collated(self.rows.values[column]) for column in self._key)
        return f"({names}) IN (SELECT {values} FROM {self.rows.source})"

    def _count_absent(self) -> int:
        if not self.rows.values:
            return 0
        return self.destination.lacks(self.rows, self._key or list(self.rows.values), self._candidates)

    def _insert(self) -> int:
        if not self.destination.is_indirect or not self.rows.values:
            added = self.destination.insert(self.rows)
            with self.destination.as_if_committed():
                return added
        before = self._count_alike()
        self.destination.insert(self.rows)
        with self.destination.as_if_committed():
            self._read_back(before)
        return self._row_count

    def _count_alike(self) -> int:
        """The table's rows that are equal to one of ours."""
        kept = printed_row({column: column.sql for column in self.rows.values})
        sent = f"SELECT {printed_row(self.rows.values)} FROM {self.rows.source}"
        return self.destination.count(f"{self._candidates} AND {kept} IN ({sent})")

    def _read_back(self, alike_before: int) -> None:
        added = self._count_alike() - alike_before
        if added == self._row_count and not self.destination.lacks(self.rows, list(self.rows.values), self._candidates):
            return
        changed = self.destination.changed_columns(self.rows, self.ours)
        if added == self._row_count or 0 < len(changed) < len(self.rows.values):
            raise values_changed(changed)
        raise DataError(
            f"a trigger, a rule or a view added {added:,} of the rows as they were sent, not {self._row_count:,}. "
            f"{PLAIN_TABLE_ADVICE}"
        )
