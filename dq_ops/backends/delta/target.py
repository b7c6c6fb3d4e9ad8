"""A Delta table as a target. A load is planned on the latest version, and planned again if another commit beats it."""

import random
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path
from typing import Self

from dq_ops.backends.delta import receipts
from dq_ops.backends.delta.commits import Commit
from dq_ops.backends.delta.errors import ConflictError, delta_errors
from dq_ops.backends.delta.location import Location
from dq_ops.backends.delta.partitions import HeldRows
from dq_ops.backends.delta.snapshot import Snapshot
from dq_ops.backends.delta.staging import Staged, storable
from dq_ops.backends.fingerprint import fingerprint_of
from dq_ops.backends.lake import quarantine
from dq_ops.backends.lake.partitions import partition_in, rows_to_replace
from dq_ops.backends.quarantine import Owner
from dq_ops.backends.source import Source
from dq_ops.backends.target import PARTITION_COLUMN, Load, Target, earlier_load, other_rows_appended
from dq_ops.model.errors import DataError, OutageError
from dq_ops.model.report import Written
from dq_ops.storage.places import Folder

MOST_ATTEMPTS = 12
FIRST_PAUSE = 0.02
LONGEST_PAUSE = 5.0
Plan = Callable[[], Written]


class DeltaTarget(Target):
    modes = ("replace", "append", "upsert")

    def __init__(self, location: Location, load: Load, start: Snapshot | None, scratch: Path) -> None:
        self.name = location.name
        self.location = location
        self.load = load
        self._start = start
        """The table when the run began. A replace removes only rows that were there by then."""
        self._scratch = scratch

    @classmethod
    def open(cls, location: Location, load: Load, scratch: Path) -> Self:
        start = Snapshot.latest(location)
        if start is None:
            location.refuse_other_contents()
        elif load.is_quarantine:
            quarantine.refuse_other_table(location.name, start.schema)
        elif load.mode == "replace":
            rows_to_replace(location.name, start.schema, load)
        return cls(location, load, start, scratch)

    def places(self) -> frozenset[str]:
        return frozenset([self.location.place])

    def identity(self) -> str:
        return self.location.place

    def note_blocked(self) -> None:
        self.load = self.load.blocked()

    def quarantine(self) -> object:
        return Folder(self.location.beside())

    def holds_partition(self) -> bool:
        start = self._start
        if start is None:
            return False
        if self.load.mode == "replace":
            return self._held(start).count > 0
        with delta_errors(self.name, "read"):
            return receipts.found(start, self.load) is not None or receipts.was_replaced(start, self.load)

    def partitions(self) -> list[str]:
        if self._start is None:
            return []
        labels = HeldRows(self._start, None, self._scratch).distinct(PARTITION_COLUMN)
        return sorted(label for label in labels if label is not None)

    def partition_rows(self) -> Source | None:
        if self._start is None:
            return None
        held = self._held(self._start)
        return quarantine.given_back(held.read(self._start.schema.names).read_all())

    def partition_owner(self) -> Owner | None:
        owners = [] if self._start is None else _stored_owners(self._held(self._start))
        return next((owner for owner in owners if owner), None)

    def _held(self, snapshot: Snapshot) -> HeldRows:
        return HeldRows(snapshot, rows_to_replace(self.name, snapshot.schema, self.load), self._scratch)

    @contextmanager
    def staged(self, rows: Source) -> Iterator[None]:
        """deltalake writes its files and commits them in one call, so the rows wait on this machine."""
        fingerprint = cache(rows.fingerprint)
        snapshot = Snapshot.latest(self.location)
        staged = self._stage(rows, snapshot)
        self._plan(staged, snapshot, fingerprint)  # for its refusals
        yield
        for attempt in range(1, MOST_ATTEMPTS + 1):
            fitted_to, snapshot = snapshot, Snapshot.latest(self.location)
            if _shape(snapshot) != _shape(fitted_to):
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
            rows, load = quarantine.as_stored(rows, load, snapshot.schema if snapshot else None, storable)
        return Staged.of(self.name, rows, load, snapshot, self._scratch)

    def _plan(self, rows: Staged, snapshot: Snapshot | None, fingerprint: Callable[[], str]) -> Plan:
        if snapshot is None:
            return self._plan_creation(rows, fingerprint)
        if self.load.mode == "replace":
            return self._plan_replace(rows, snapshot)
        unchanged = partial(Written, version=str(snapshot.version))
        if self.load.mode == "upsert":
            self._refuse_append_only(snapshot)
            return partial(Commit(self.location, self.load, rows).upsert, snapshot) if rows.count else unchanged
        with delta_errors(self.name, "read"):
            if self._is_retry(rows, snapshot, fingerprint):
                return unchanged
            receipt = receipts.of_append(snapshot, self.load, fingerprint())
        return partial(Commit(self.location, self.load, rows, [receipt]).append, snapshot)

    def _plan_creation(self, rows: Staged, fingerprint: Callable[[], str]) -> Plan:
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

    def _is_retry(self, rows: Staged, snapshot: Snapshot, fingerprint: Callable[[], str]) -> bool:
        """Of an append. It raises where adding the rows might double them, and passing over them might lose them."""
        load = self.load
        held = HeldRows(snapshot, partition_in(self.name, snapshot.schema, load), self._scratch)
        earlier = receipts.found(snapshot, load)
        if earlier is None:
            if load.addition is not None or not receipts.was_replaced(snapshot, load) or not held.count:
                return False
            if not _are_same(rows, held):  # the mode replace leaves no fingerprint
                raise other_rows_appended(self.name, load)
            return True
        if rows.count and not snapshot.files:  # somebody has emptied the table
            return False
        if load.addition is None and earlier != receipts.number_of(fingerprint()):
            raise other_rows_appended(self.name, load)
        if rows.count and not held.count:
            raise DataError(
                f"these rows were appended to {self.name} before, but the partition {load.label!r} has none now, so "
                "they were deleted or moved. To load them again, use the mode replace or upsert"
            )
        return True

    def _plan_replace(self, rows: Staged, snapshot: Snapshot) -> Plan:
        if self.load.is_quarantine:
            quarantine.refuse_other_table(self.name, snapshot.schema)
        held = self._held(snapshot)
        owners = _stored_owners(held) if self.load.is_quarantine else []
        for owner in owners:
            if self.load.owner:
                self.load.owner.refuse_other(self.name, owner)
        if self.load.needs_empty_target and self._holds_a_load(snapshot):
            awaits_rerun = bool(owners) and all(owner and owner.awaits_rerun for owner in owners)
            if not awaits_rerun:
                raise earlier_load(self.name)
        if not self._is_as_at_start(held):
            raise OutageError(
                f"another writer changed this partition of {self.name} while this run ran, so this run did not "
                "replace it; run it again"
            )
        if held.count:
            self._refuse_append_only(snapshot)
        receipt = receipts.of_replace(snapshot, self.load, replaces_all=held.partition is None)
        commit = Commit(self.location, self.load, rows, [receipt])
        if not held.count:
            return partial(commit.append, snapshot)
        return partial(commit.replace, snapshot, held.partition, held.count)

    def _is_as_at_start(self, held: HeldRows) -> bool:
        start = self._start
        if start is None or (held.partition and held.partition.column not in start.schema.names):
            return held.count == 0
        return held.is_same(HeldRows(start, held.partition, self._scratch))

    def _holds_a_load(self, snapshot: Snapshot) -> bool:
        return bool(HeldRows(snapshot, None, self._scratch).distinct(PARTITION_COLUMN) - {None})

    def _refuse_append_only(self, snapshot: Snapshot) -> None:
        if snapshot.is_append_only:
            raise DataError(f"{self.name} is append-only, so load it with the mode append")


def _shape(snapshot: Snapshot | None) -> object:
    """What rows are fitted to."""
    return None if snapshot is None else (snapshot.schema.serialize().to_pybytes(), snapshot.partition_columns)


def _stored_owners(held: HeldRows) -> list[Owner | None]:
    if quarantine.OWNER not in held.snapshot.schema.names:
        return []
    return list(map(Owner.from_stamp, held.distinct(quarantine.OWNER)))


def _are_same(rows: Staged, held: HeldRows) -> bool:
    if rows.fitted.new_fields or held.count != rows.count:
        return False
    with rows.read() as reader:
        return held.fingerprint(rows.fitted.schema.names) == fingerprint_of(reader)
