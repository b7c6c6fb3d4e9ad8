"""A table as a target. A load is planned on the latest version, and planned again if another commit beats it."""

import random
import time
from abc import abstractmethod
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import cache
from pathlib import Path
from typing import Any, Generic, Protocol, TypeVar

import pyarrow as pa

from dq_ops.backends.fingerprint import fingerprint_of
from dq_ops.backends.fitting import matched
from dq_ops.backends.lake import quarantine
from dq_ops.backends.lake.finding import count_held
from dq_ops.backends.lake.held import HeldRows
from dq_ops.backends.lake.partitions import partition_in, rows_to_replace
from dq_ops.backends.lake.rows import FittedRows
from dq_ops.backends.lake.source import LakeSource
from dq_ops.backends.quarantine import Owner
from dq_ops.backends.source import Source
from dq_ops.backends.target import (
    PARTITION_COLUMN,
    Load,
    Target,
    changed_by_another_writer,
    earlier_load,
    other_rows_appended,
)
from dq_ops.model.errors import DataError, OutageError
from dq_ops.model.report import Written

MOST_ATTEMPTS = 12
FIRST_PAUSE = 0.02
LONGEST_PAUSE = 5.0
Plan = Callable[[], Written]
"""It makes the commit."""
Fingerprint = Callable[[], str]


class ConflictError(OutageError):
    """Another commit came first, and this one changed nothing."""


class Version(Protocol):
    @property
    def schema(self) -> pa.Schema: ...


class StagedRows(Protocol):
    @property
    def fitted(self) -> FittedRows: ...

    @property
    def count(self) -> int: ...

    def read(self) -> AbstractContextManager[pa.RecordBatchReader]: ...


Snapshot = TypeVar("Snapshot", bound=Version)
Staged = TypeVar("Staged", bound=StagedRows)


class LakeTarget(Target, Generic[Snapshot, Staged]):
    """In its methods, a snapshot of None stands for a table that is yet to be created."""

    modes = ("replace", "append", "upsert")

    def __init__(self, name: str, load: Load, start: Snapshot | None, scratch: Path) -> None:
        self.name = name
        self.load = load
        self._start = start
        """The table when the run began. A replace removes only rows that were there by then."""
        self._scratch = scratch

    @abstractmethod
    def _latest(self) -> Snapshot | None: ...

    @abstractmethod
    def _rows_of(self, snapshot: Snapshot) -> LakeSource[Any]: ...

    @abstractmethod
    def _shape(self, snapshot: Snapshot | None) -> object:
        """What rows are fitted to."""

    @abstractmethod
    def _storable(self, leaf: pa.DataType) -> pa.DataType | None: ...

    @abstractmethod
    def _fit(self, rows: Source, load: Load, snapshot: Snapshot | None) -> Staged: ...

    @abstractmethod
    def _plan(self, rows: Staged, snapshot: Snapshot | None, fingerprint: Fingerprint) -> Plan:
        """Whatever can be refused is refused here. The plan raises a ConflictError if the table has moved on."""

    @abstractmethod
    def _has_receipt(self, snapshot: Snapshot) -> bool: ...

    @abstractmethod
    def _was_replaced(self, snapshot: Snapshot) -> bool:
        """Whether this partition was loaded in the mode replace."""

    def refuse_unfit_table(self) -> None:
        if self._start is None:
            return
        if self.load.is_quarantine:
            quarantine.refuse_other_table(self.name, self._start.schema)
        elif self.load.mode == "replace":
            rows_to_replace(self.name, self._start.schema, self.load)

    def latest(self, given: object) -> Source | None:
        snapshot = self._latest()
        return None if snapshot is None else self._rows_of(snapshot)

    def note_blocked(self) -> None:
        self.load = self.load.blocked()

    def holds_partition(self) -> bool:
        start = self._start
        if start is None:
            return False
        if self.load.mode == "replace":
            return self._held(start).count > 0
        return self._has_receipt(start) or self._was_replaced(start)

    def partitions(self) -> list[str]:
        return [] if self._start is None else self._labels(self._start)

    def partition_rows(self) -> Source | None:
        if self._start is None:
            return None
        held = self._held(self._start)
        return quarantine.given_back(held.read(self._start.schema.names).read_all())

    def partition_owner(self) -> Owner | None:
        owners = [] if self._start is None else _stored_owners(self._held(self._start))
        return next((owner for owner in owners if owner), None)

    def _labels(self, snapshot: Snapshot) -> list[str]:
        labels = HeldRows(self._rows_of(snapshot), None).distinct(PARTITION_COLUMN)
        return sorted(label for label in labels if label is not None)

    def _held(self, snapshot: Snapshot) -> HeldRows:
        return HeldRows(self._rows_of(snapshot), rows_to_replace(self.name, snapshot.schema, self.load))

    @contextmanager
    def staged(self, rows: Source) -> Iterator[None]:
        fingerprint = cache(rows.fingerprint)
        snapshot = self._latest()
        staged = self._stage(rows, snapshot)
        self._plan(staged, snapshot, fingerprint)  # for its refusals
        yield
        for attempt in range(1, MOST_ATTEMPTS + 1):
            fitted_to = snapshot
            snapshot = self._latest()
            if self._shape(snapshot) != self._shape(fitted_to):
                staged = self._stage(rows, snapshot)
            try:
                self.written = self._plan(staged, snapshot, fingerprint)()
                return
            except ConflictError:
                if attempt == MOST_ATTEMPTS:
                    raise
            time.sleep(random.uniform(0, min(FIRST_PAUSE * 2**attempt, LONGEST_PAUSE)))

    def _stage(self, rows: Source, snapshot: Snapshot | None) -> Staged:
        load = self.load
        if load.is_quarantine:
            rows, load = quarantine.as_stored(rows, load, snapshot.schema if snapshot else None, self._storable)
        return self._fit(rows, load, snapshot)

    def _is_retry(self, rows: Staged, snapshot: Snapshot, is_same: bool | None) -> bool:
        """Of an append. It raises where adding the rows might double them, and passing over them might lose them.

        `is_same` says whether the receipt has the fingerprint of these rows. It is None if there is no receipt.
        """
        load = self.load
        held = HeldRows(self._rows_of(snapshot), partition_in(self.name, snapshot.schema, load))
        if is_same is None:
            if load.addition is not None or not self._was_replaced(snapshot) or not held.count:
                return False
            if not _are_same(rows, held):  # the mode replace leaves no fingerprint
                raise other_rows_appended(self.name, load)
            return True
        if rows.count and not held.count:  # somebody has emptied the partition, or the table
            return False
        if not is_same and load.addition is None:
            raise other_rows_appended(self.name, load)
        return not is_same or not rows.count or self._still_holds(rows, held)

    def _still_holds(self, rows: Staged, held: HeldRows) -> bool:
        """Of rows that have a receipt: True if all are there, and False if all are gone. Otherwise it raises."""
        fitted = rows.fitted
        given = [name for name, at in zip(fitted.schema.names, fitted.positions, strict=True) if at is not None]
        names = [name for name in given if name in held.table.names]
        with rows.read() as reader:
            found = count_held(reader, names, held)
        if found == rows.count:
            return True
        if not found and not self._may_be_updated(rows, names, held):
            return False
        raise DataError(
            f"these rows were appended to {self.name} before, but {rows.count - found:,} of the {rows.count:,} have "
            "since been changed or deleted. If the table is as it should be, leave it. To load them again, use the "
            "mode upsert, or delete any that are left and append them under another `partition`"
        )

    def _may_be_updated(self, rows: Staged, names: list[str], held: HeldRows) -> bool:
        """Rows that were updated look like rows that were deleted, but for their keys and their partition."""
        key = [names[place] for place in matched(names, self.load.hints.key) if place is not None]
        if not key or len(key) < len(self.load.hints.key):
            return held.partition is not None and self.load.addition is None
        with rows.read() as reader:
            return count_held(reader, key, held) > 0

    def _to_replace(self, snapshot: Snapshot) -> HeldRows:
        """It raises if they are not this run's to replace."""
        if self.load.is_quarantine:
            quarantine.refuse_other_table(self.name, snapshot.schema)
        held = self._held(snapshot)
        owners = _stored_owners(held) if self.load.is_quarantine else []
        for owner in owners:
            if self.load.owner:
                self.load.owner.refuse_other(self.name, owner)
        if self.load.needs_empty_target and self._labels(snapshot):
            awaits_rerun = bool(owners) and all(owner and owner.awaits_rerun for owner in owners)
            if not awaits_rerun:
                raise earlier_load(self.name)
        if not self._is_as_at_start(held):
            raise changed_by_another_writer(self.name)
        return held

    def _is_as_at_start(self, held: HeldRows) -> bool:
        start = self._start
        if start is None or (held.partition and held.partition.column not in start.schema.names):
            return held.count == 0
        return held.is_same(HeldRows(self._rows_of(start), held.partition))


def _stored_owners(held: HeldRows) -> list[Owner | None]:
    if quarantine.OWNER not in held.table.names:
        return []
    return list(map(Owner.from_stamp, held.distinct(quarantine.OWNER)))


def _are_same(rows: StagedRows, held: HeldRows) -> bool:
    if rows.fitted.new_fields or held.count != rows.count:
        return False
    with rows.read() as reader:
        return held.fingerprint(rows.fitted.schema.names) == fingerprint_of(reader)
