"""The steps of a load, within its transaction: refuse, create, fit, and write in the load's mode."""

from dataclasses import dataclass

from dq_ops.backends.postgresql import catalog
from dq_ops.backends.postgresql.appending import Append
from dq_ops.backends.postgresql.catalog import TableColumn, TableName
from dq_ops.backends.postgresql.database import Database
from dq_ops.backends.postgresql.destination import EVERY_ROW, Destination, Incoming
from dq_ops.backends.postgresql.fitting import Fitting, Label, refuse_unfit_names
from dq_ops.backends.postgresql.ledger import Ledger
from dq_ops.backends.postgresql.old_rows import OldRows
from dq_ops.backends.postgresql.quarantine import (
    NOTHING_READ,
    Quarantine,
    RowsAsRead,
    changed_meanwhile,
    keep_as_private,
)
from dq_ops.backends.postgresql.replacing import replace_rows
from dq_ops.backends.postgresql.selection import Selection
from dq_ops.backends.postgresql.upload import upload
from dq_ops.backends.postgresql.upserting import Upsert
from dq_ops.backends.source import Source
from dq_ops.backends.table_names import identifier
from dq_ops.backends.target import PARTITION_COLUMN, Load, earlier_load, refuse_going_by_label
from dq_ops.model.errors import DataError
from dq_ops.model.report import Written
from dq_ops.sql.table import Context


@dataclass
class Loading:
    destination: Destination
    load: Load
    context: Context
    beside: TableName | None
    """Of a quarantine that the user did not name: the table of the good rows."""
    seen: RowsAsRead | None
    """Of a quarantine whose partition was read."""
    start: OldRows | None
    """Of a replace of good rows: the partition when the run began."""

    @property
    def database(self) -> Database:
        return self.destination.database

    @property
    def table(self) -> TableName:
        return self.destination.table

    @property
    def goes_by_label(self) -> bool:
        """Whether it needs dq_partition to find the rows that it replaces."""
        return self.load.mode == "replace" and self.load.partition_column is None

    def run(self, given: Source) -> Written:
        refuse_going_by_label(self.load)
        exists = catalog.resolve(self.database, self.table.sql) is not None
        if exists and self.goes_by_label:
            self._refuse_other_rows()
        if self.load.is_quarantine:
            self._claim_quarantine()
        rows = self._inside(given).without(PARTITION_COLUMN)  # data that we published has an earlier load's label
        refuse_unfit_names(rows.names)
        if not exists and not rows.names:  # JSON with no record says nothing of the table to create
            return Written()
        if not exists:
            self._create(rows)
        if self.load.is_quarantine:
            return self._into_quarantine(rows)
        return self._into_table(rows)

    def _inside(self, rows: Source) -> Selection:
        if isinstance(rows, Selection) and rows.database is self.database:
            return rows
        with rows.batches() as reader:
            return upload(self.database, reader, self.destination.columns(), any_value=self.load.is_quarantine)

    def _refuse_other_rows(self) -> None:
        if catalog.column_named(PARTITION_COLUMN, self.destination.columns()) is None:
            if not self.load.overwrite:
                raise self._no_partitions()
        elif self.load.needs_empty_target and self.destination.has_rows(f"{PARTITION_COLUMN} IS NOT NULL"):
            partition = Quarantine.of(self.destination, self.load.label)
            owners = partition.owners() if partition and self.load.owner else []
            awaits_rerun = bool(owners) and all(owner and owner.awaits_rerun for owner in owners)
            if not awaits_rerun:
                raise earlier_load(self.destination.name)

    def _no_partitions(self) -> DataError:
        ways = (
            f"run ALTER TABLE {self.table.sql} ADD COLUMN {PARTITION_COLUMN} text, "
            "or pass overwrite=True (--overwrite) to replace all its rows"
        )
        if not self.load.is_quarantine:
            ways = f"name its `partition_column` (--partition-column), load with the mode append or upsert, {ways}"
        return DataError(f"{self.destination.name} has no way to tell our rows from others: {ways}")

    def _claim_quarantine(self) -> None:
        partition = Quarantine.of(self.destination, self.load.label)
        if partition is None:
            if self.seen not in (None, NOTHING_READ):
                raise changed_meanwhile(self.destination.name)
            return
        partition.claim(self.load.owner)
        if self.seen:
            partition.refuse_change(self.seen)

    def _create(self, rows: Selection) -> None:
        names = list(rows.names)
        values = "*"
        indexed = self.load.partition_column
        if self.goes_by_label:
            names.append(PARTITION_COLUMN)
            values = "*, text ''"
            indexed = PARTITION_COLUMN
        listed = ", ".join(map(identifier, names))
        self.database.rows(
            f"CREATE TABLE {self.table.sql} ({listed}) AS SELECT {values} FROM {rows.aliased} WITH NO DATA"
        )
        if indexed:
            self.database.rows(f"CREATE INDEX ON {self.table.sql} ({identifier(indexed)})")
        if self.load.key:
            key = ", ".join(map(identifier, self.load.key))
            self.database.rows(f"ALTER TABLE {self.table.sql} ADD PRIMARY KEY ({key})")
        if self.beside:
            keep_as_private(self.database, self.table, self.beside)

    def _labelled(self, values: dict[TableColumn, str]) -> str:
        """Add dq_partition to the values, if the table has it, and give the condition that selects the partition."""
        column = catalog.column_named(PARTITION_COLUMN, self.destination.columns())
        if column is None:
            return EVERY_ROW
        label = Label.fitted(self.database, self.load.label, column)
        if values:
            values[column] = label.value
        return label.condition

    def _into_quarantine(self, rows: Selection) -> Written:
        fitting = Fitting(self.table, rows)
        new_names = [column.name for column in fitting.new_columns()]
        values = fitting.into_quarantine()
        ours = self._labelled(values)
        if values and ours != EVERY_ROW:
            partition = Quarantine(self.destination, ours)
            partition.note_new_columns(new_names)
            values |= partition.own_values(values, self.load.owner)
        return replace_rows(self.destination, Incoming(rows.aliased, values), ours, None)

    def _into_table(self, rows: Selection) -> Written:
        load = self.load
        fitting = Fitting(self.table, rows)
        values = fitting.into_table(self.context, load, self.destination.is_indirect)
        ours = self._labelled(values)
        incoming = Incoming(rows.aliased, values)
        if load.partition_column:
            ours = self._own_partition(incoming, fitting.destinations().get(load.partition_column))
        ledger = Ledger(self.database, self.table, load)
        if load.mode == "append":
            return Append(self.destination, incoming, ours, ledger).run(rows.fingerprint())
        if load.mode == "replace":
            written = replace_rows(self.destination, incoming, ours, self.start)
            ledger.note(written, voids="table" if ours == EVERY_ROW else "partition")
            return written
        if not values:
            return Written()
        columns = fitting.destinations()
        written = Upsert(self.destination, incoming, [columns[name] for name in load.key]).run()
        ledger.note(written, voids=None)
        return written

    def _own_partition(self, rows: Incoming, column: TableColumn | None) -> str:
        """The condition that selects the partition by its `partition_column`, which rows with no columns lack."""
        name = self.load.partition_column or ""
        column = column or catalog.column_named(name, self.destination.columns())
        if column is None:
            raise DataError(f"it has no column {name!r}, which `partition_column` names")
        label = Label.in_own_column(self.database, self.load.label, column)
        if rows.values:
            strays = f"SELECT FROM {rows.source} WHERE {rows.values[column]} IS DISTINCT FROM {label.value}"
            if self.database.exists(strays):
                raise DataError(
                    f"as {column.declared}, the rows' {column.name} is not the partition {self.load.label!r}, so a "
                    "rerun would not find them; spell the `partition` as the table will hold it"
                )
        return label.condition
