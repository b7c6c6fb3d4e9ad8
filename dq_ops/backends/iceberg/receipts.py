"""What makes the retry of an append harmless.

Receipts are kept in the table's properties, since a snapshot's summary expires with it. A rollback leaves properties
as they are, so each receipt names its snapshot, and counts only while the table descends from that.
"""

import json
from dataclasses import asdict, dataclass
from functools import cached_property

from pyiceberg.table import snapshots
from pyiceberg.table.metadata import TableMetadata

from dq_ops.backends.target import Load
from dq_ops.model.errors import DataError

OF_PARTITION = "dq_ops.loads."
ALL_REPLACED = "dq_ops.replaced"


@dataclass(frozen=True)
class Receipt:
    snapshot: int
    sequence: int
    time: int
    """Format 1 has no sequence numbers."""
    fingerprint: str | None = None
    """None for a replace, which voids the receipts before it."""
    addition: str | None = None

    @property
    def order(self) -> tuple[int, int]:
        return self.sequence, self.time


class Receipts:
    """Those of one load's partition."""

    def __init__(self, table: str, metadata: TableMetadata, load: Load) -> None:
        self._table = table
        self._metadata = metadata
        self._load = load
        self._own = f"{OF_PARTITION}{load.label}"

    def found(self) -> Receipt | None:
        """Of this append."""
        for receipt in reversed(self._standing):
            if receipt.fingerprint is None:
                return None
            if receipt.addition == self._load.addition:
                return receipt
        return None

    def was_replaced(self) -> bool:
        return any(each.fingerprint is None and not self._is_undone(each) for each in self._stored(self._own))

    def of_append(self, snapshot: snapshots.Snapshot, fingerprint: str) -> dict[str, str]:
        """The properties to set in its commit."""
        return self._with(self._own, Receipt(snapshot.snapshot_id, *_order(snapshot), fingerprint, self._load.addition))

    def of_replace(self, snapshot: snapshots.Snapshot, replaces_all: bool) -> dict[str, str]:
        receipt = Receipt(snapshot.snapshot_id, *_order(snapshot))
        if replaces_all:
            has_receipts = any(name.startswith(OF_PARTITION) for name in self._metadata.properties)
            return self._with(ALL_REPLACED, receipt) if has_receipts else {}
        if self.was_replaced() and self._standing[-1].fingerprint is None:  # there is nothing new to void
            return {}
        return self._with(self._own, receipt)

    def _with(self, name: str, receipt: Receipt) -> dict[str, str]:
        """Those that were voided or undone stay, since a rollback can bring their rows back."""
        fields = map(asdict, [*self._stored(name), receipt])
        return {name: json.dumps([{key: value for key, value in each.items() if value is not None} for each in fields])}

    def _stored(self, name: str) -> list[Receipt]:
        try:
            return [Receipt(**fields) for fields in json.loads(self._metadata.properties.get(name, "[]"))]
        except (ValueError, TypeError):
            raise DataError(f"{self._table}: its property {name!r} is damaged; restore it or remove it") from None

    @cached_property
    def _standing(self) -> list[Receipt]:
        """The oldest first."""
        receipts = [*self._stored(self._own), *self._stored(ALL_REPLACED)]
        return sorted((each for each in receipts if not self._is_undone(each)), key=lambda each: each.order)

    def _is_undone(self, receipt: Receipt) -> bool:
        if receipt.snapshot in self._ancestor_ids:
            return False
        # Where the history since has expired, a rollback leaves no trace, and only the rows can tell.
        return not self._ancestors or _order(self._ancestors[-1]) < receipt.order

    @cached_property
    def _ancestors(self) -> list[snapshots.Snapshot]:
        """From the current snapshot back, as far as none has expired."""
        by_id: dict[int | None, snapshots.Snapshot] = {each.snapshot_id: each for each in self._metadata.snapshots}
        found = []
        snapshot = by_id.get(self._metadata.current_snapshot_id)
        while snapshot is not None:
            found.append(snapshot)
            snapshot = by_id.get(snapshot.parent_snapshot_id)
        return found

    @cached_property
    def _ancestor_ids(self) -> set[int | None]:
        return {id for each in self._ancestors for id in (each.snapshot_id, each.parent_snapshot_id)}


def _order(snapshot: snapshots.Snapshot) -> tuple[int, int]:
    return snapshot.sequence_number or 0, snapshot.timestamp_ms
