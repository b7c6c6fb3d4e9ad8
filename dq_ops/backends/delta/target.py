"""A Delta table as a target. deltalake writes its files and commits them in one call, so the rows wait until then."""

from functools import partial
from pathlib import Path
from typing import Self

import pyarrow as pa

from dq_ops.backends.delta import receipts
from dq_ops.backends.delta.commits import Commit
from dq_ops.backends.delta.errors import delta_errors
from dq_ops.backends.delta.location import Location
from dq_ops.backends.delta.snapshot import Snapshot
from dq_ops.backends.delta.source import DeltaSource
from dq_ops.backends.delta.staging import Staged
from dq_ops.backends.lake.partitions import partition_in
from dq_ops.backends.lake.target import Fingerprint, LakeTarget, Plan
from dq_ops.backends.lake.types import storable
from dq_ops.backends.source import Source
from dq_ops.backends.target import Load
from dq_ops.model.errors import DataError
from dq_ops.model.report import Written
from dq_ops.storage.places import Folder


class DeltaTarget(LakeTarget[Snapshot, Staged]):
    def __init__(self, location: Location, load: Load, start: Snapshot | None, scratch: Path) -> None:
        super().__init__(location.name, load, start, scratch)
        self.location = location

    @classmethod
    def open(cls, location: Location, load: Load, scratch: Path) -> Self:
        start = Snapshot.latest(location)
        if start is None:
            location.refuse_other_contents()
        target = cls(location, load, start, scratch)
        target.refuse_unfit_table()
        return target

    def places(self) -> frozenset[str]:
        return frozenset([self.location.place])

    def identity(self) -> str:
        return self.location.place

    def quarantine(self) -> object:
        return Folder(self.location.beside())

    def _latest(self) -> Snapshot | None:
        return Snapshot.latest(self.location)

    def _rows_of(self, snapshot: Snapshot) -> DeltaSource:
        return DeltaSource(snapshot, snapshot.files, self._scratch)

    def _shape(self, snapshot: Snapshot | None) -> object:
        return None if snapshot is None else (snapshot.schema.serialize().to_pybytes(), snapshot.partition_columns)

    def _storable(self, leaf: pa.DataType) -> pa.DataType | None:
        return storable(leaf)

    def _has_receipt(self, snapshot: Snapshot) -> bool:
        with delta_errors(self.name, "read"):
            return receipts.found(snapshot, self.load) is not None

    def _was_replaced(self, snapshot: Snapshot) -> bool:
        with delta_errors(self.name, "read"):
            return receipts.was_replaced(snapshot, self.load)

    def _fit(self, rows: Source, load: Load, snapshot: Snapshot | None) -> Staged:
        return Staged.of(self.name, rows, load, snapshot, self._scratch)

    def _plan(self, rows: Staged, snapshot: Snapshot | None, fingerprint: Fingerprint) -> Plan:
        if snapshot is None:
            return self._plan_creation(rows, fingerprint)
        if self.load.mode == "replace":
            return self._plan_replace(rows, snapshot)
        unchanged = partial(Written, version=str(snapshot.version))
        if self.load.mode == "upsert":
            self._refuse_append_only(snapshot)
            return partial(Commit(self.location, self.load, rows).upsert, snapshot) if rows.count else unchanged
        with delta_errors(self.name, "read"):
            earlier = receipts.found(snapshot, self.load)
            is_same = None if earlier is None else earlier == receipts.number_of(fingerprint())
            if self._is_retry(rows, snapshot, is_same):
                return unchanged
            receipt = receipts.of_append(snapshot, self.load, fingerprint())
        return partial(Commit(self.location, self.load, rows, [receipt]).append, snapshot)

    def _plan_creation(self, rows: Staged, fingerprint: Fingerprint) -> Plan:
        load = self.load
        schema = rows.fitted.schema
        if not rows.fitted.rows.names:  # JSON with no record gives no columns to create it with
            return Written
        recorded = []
        if load.mode == "append":
            recorded.append(receipts.of_append(None, load, fingerprint()))
        elif load.mode == "replace":
            recorded.append(receipts.of_replace(None, load, replaces_all=False))
        partition = partition_in(self.name, schema, load)
        # A file must have a column of its own.
        partition_by = partition.column if partition and len(schema) > 1 else None
        return partial(Commit(self.location, load, rows, recorded).create, partition_by)

    def _plan_replace(self, rows: Staged, snapshot: Snapshot) -> Plan:
        held = self._to_replace(snapshot)
        if held.count:
            self._refuse_append_only(snapshot)
        receipt = receipts.of_replace(snapshot, self.load, replaces_all=held.partition is None)
        commit = Commit(self.location, self.load, rows, [receipt])
        if not held.count:
            return partial(commit.append, snapshot)
        return partial(commit.replace, snapshot, held.partition, held.count)

    def _refuse_append_only(self, snapshot: Snapshot) -> None:
        if snapshot.is_append_only:
            raise DataError(f"{self.name} is append-only, so load it with the mode append")
