"""An Iceberg table as a target. Its files are written while the rows are staged, and one commit lists them."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Self

import pyarrow as pa
from pyiceberg.table import StaticTable, Table, Transaction

from dq_ops.backends.iceberg import changes
from dq_ops.backends.iceberg.catalog import Address, folder_beside
from dq_ops.backends.iceberg.changes import Change
from dq_ops.backends.iceberg.columns import storable
from dq_ops.backends.iceberg.commits import Commit
from dq_ops.backends.iceberg.receipts import Receipts
from dq_ops.backends.iceberg.snapshot import Snapshot
from dq_ops.backends.iceberg.source import IcebergSource
from dq_ops.backends.iceberg.staging import Staged, transaction_on
from dq_ops.backends.iceberg.writing import Drafts, Writer
from dq_ops.backends.lake.partitions import partition_in
from dq_ops.backends.lake.rows import FittedRows
from dq_ops.backends.lake.target import Fingerprint, LakeTarget, Plan
from dq_ops.backends.session import Session
from dq_ops.backends.source import Source
from dq_ops.backends.target import Load
from dq_ops.model.errors import DataError, SuiteError
from dq_ops.model.report import Written
from dq_ops.storage.places import place_of

LAST_FORMAT = 2


class IcebergTarget(LakeTarget[Snapshot, Staged]):
    def __init__(self, address: Address, load: Load, start: Snapshot | None, scratch: Path) -> None:
        super().__init__(address.name, load, start, scratch)
        self._address = address
        self._drafts = Drafts()
        self._plans: dict[str | None, Plan] = {}
        """By the metadata that each was made on, since to plan is to write files."""

    @classmethod
    def open(cls, given: Any, session: Session, load: Load) -> Self:
        address = Address.of(given, session)
        if isinstance(given, StaticTable):
            raise SuiteError(f"{address.name} is a StaticTable, which is read-only; load the table from its catalog")
        start = _latest(address)
        if start is None:
            address.require_namespace()
        target = cls(address, load, start, session.scratch)
        target.refuse_unfit_table()
        return target

    @cached_property
    def _table(self) -> Table:
        """For its location and its store. Where there is none yet, the catalog says what they would be."""
        if self._start is not None:
            return self._start.table
        return self._address.creation(pa.schema({"any": pa.string()}))._table

    def places(self) -> frozenset[str]:
        return frozenset([self.identity()])

    def identity(self) -> str:
        return place_of(self._table.location())

    def quarantine(self) -> object:
        return folder_beside(self.name, self._table.location(), self._table.io)

    @contextmanager
    def staged(self, rows: Source) -> Iterator[None]:
        try:
            with super().staged(rows):
                yield
        finally:
            self._drafts.remove()

    def _latest(self) -> Snapshot | None:
        return _latest(self._address)

    def _rows_of(self, snapshot: Snapshot) -> IcebergSource:
        return IcebergSource(snapshot, self._scratch)

    def _shape(self, snapshot: Snapshot | None) -> object:
        if snapshot is None:
            return None
        metadata = snapshot.metadata
        return metadata.table_uuid, metadata.current_schema_id, metadata.last_column_id, metadata.default_spec_id

    def _storable(self, leaf: pa.DataType) -> pa.DataType | None:
        return storable(leaf)

    def _receipts(self, snapshot: Snapshot) -> Receipts:
        return Receipts(self.name, snapshot.metadata, self.load)

    def _has_receipt(self, snapshot: Snapshot) -> bool:
        return self._receipts(snapshot).found() is not None

    def _was_replaced(self, snapshot: Snapshot) -> bool:
        return self._receipts(snapshot).was_replaced()

    def _fit(self, rows: Source, load: Load, snapshot: Snapshot | None) -> Staged:
        self._plans = {}
        fitted = FittedRows.of(self.name, rows, load, snapshot.schema if snapshot else None, storable)
        if snapshot is not None:
            metadata = transaction_on(snapshot, fitted).table_metadata
            return Staged(fitted, Writer(self.name, metadata, snapshot.io, self._drafts), None)
        partition = partition_in(self.name, fitted.schema, load) if rows.names else None
        partition_by = partition.column if partition else None
        creation = self._address.creation(fitted.schema, partition_by, self._table.location())
        return Staged(fitted, Writer(self.name, creation.table_metadata, creation._table.io, self._drafts), creation)

    def _plan(self, rows: Staged, snapshot: Snapshot | None, fingerprint: Fingerprint) -> Plan:
        state = snapshot.table.metadata_location if snapshot else None
        if state not in self._plans:
            self._plans[state] = self._new_plan(rows, snapshot, fingerprint)
        return self._plans[state]

    def _new_plan(self, rows: Staged, snapshot: Snapshot | None, fingerprint: Fingerprint) -> Plan:
        if snapshot is None:
            if not rows.fitted.rows.names:  # JSON with no record gives no columns to create it with
                return Written
            assert rows.creation is not None
            return self._commit(rows.creation, changes.addition(rows), fingerprint)
        change = self._change(rows, snapshot, fingerprint)
        if change is None:
            return partial(Written, version=snapshot.version)
        return self._commit(transaction_on(snapshot, rows.fitted), change, fingerprint)

    def _change(self, rows: Staged, snapshot: Snapshot, fingerprint: Fingerprint) -> Change | None:
        """None if there is nothing to commit."""
        if self.load.mode == "replace":
            return changes.replacement(rows, self._rows_of(snapshot), self._to_replace(snapshot))
        if self.load.mode == "upsert":
            return changes.upsert(rows, self._rows_of(snapshot))
        receipt = self._receipts(snapshot).found()
        is_same = None if receipt is None else receipt.fingerprint == fingerprint()
        if self._is_retry(rows, snapshot, is_same):
            return None
        return changes.addition(rows)

    def _commit(self, transaction: Transaction, change: Change, fingerprint: Fingerprint) -> Plan:
        receipts = Receipts(self.name, transaction._table.metadata, self.load)
        recorded = None
        if self.load.mode == "append":
            recorded = partial(receipts.of_append, fingerprint=fingerprint())
        elif self.load.mode == "replace":
            recorded = partial(receipts.of_replace, replaces_all=change.replaces_all)
        return Commit(self._address, transaction, change, self.load.provenance, recorded, self._drafts).make


def _latest(address: Address) -> Snapshot | None:
    table = address.load()
    if table is None:
        return None
    if table.format_version > LAST_FORMAT:
        raise DataError(
            f"{address.name} has Iceberg's format version {table.format_version}, which pyiceberg cannot write; "
            "load it with Spark, as a dq.SparkTable"
        )
    return Snapshot(address.name, table)
