"""The commit of a load: one snapshot, which follows just the one that it was planned on.

pyiceberg's own overwrite makes two snapshots, and its retries would not look for a receipt again.
"""

from collections.abc import Callable, Mapping
from copy import copy
from dataclasses import dataclass
from typing import Any

from pyiceberg.exceptions import CommitFailedException, TableAlreadyExistsError
from pyiceberg.manifest import ManifestFile
from pyiceberg.table import Transaction, snapshots
from pyiceberg.table.update import AddSnapshotUpdate, SetSnapshotRefUpdate, TableUpdate
from pyiceberg.table.update.snapshot import _OverwriteFiles, _SnapshotProducer

from dq_ops.backends.iceberg.catalog import Address
from dq_ops.backends.iceberg.changes import Change
from dq_ops.backends.iceberg.errors import explained, iceberg_errors
from dq_ops.backends.iceberg.writing import Drafts
from dq_ops.backends.lake.target import ConflictError
from dq_ops.model.report import Written

RETENTION = {"min_snapshots_to_keep", "max_snapshot_age_ms", "max_ref_age_ms"}


class _Overwrite(_OverwriteFiles):
    """It is told which manifests list the files to remove. pyiceberg would look for them with a predicate for each."""

    manifests: frozenset[str]

    def _build_delete_files_partition_predicate(self) -> None:
        return

    def _build_manifest_evaluator(self, spec_id: int) -> Callable[[ManifestFile], bool]:
        return lambda manifest: manifest.manifest_path in self.manifests


@dataclass(frozen=True)
class Commit:
    address: Address
    transaction: Transaction
    change: Change
    provenance: Mapping[str, str]
    receipts: Callable[[snapshots.Snapshot], dict[str, str]] | None
    """The table's properties to set, given the new snapshot."""
    drafts: Drafts

    def make(self) -> Written:
        name = self.address.name
        transaction = copy(self.transaction)
        with iceberg_errors(name, "write"):
            snapshot = self._add_snapshot(transaction)
        # From here on the table may list them, whatever answer comes.
        offered = {file.file_path: self.drafts.paths.pop(file.file_path, None) for file in self.change.added}
        planned_on = transaction._table.metadata_location
        try:
            transaction.commit_transaction()
        except Exception as error:
            table = self.address.load()
            if table is None or table.snapshot_by_id(snapshot.snapshot_id) is None:
                is_refused = isinstance(error, CommitFailedException | TableAlreadyExistsError)
                if is_refused:
                    self.drafts.paths |= {path: io for path, io in offered.items() if io}
                # A commit to another branch takes our sequence number, and pyiceberg raises a ValueError.
                has_moved_on = table is not None and table.metadata_location != planned_on
                if is_refused or (has_moved_on and isinstance(error, ValueError)):
                    message = f"other writers kept committing to {name} first, so this run did not; run it again"
                    raise ConflictError(message) from None
                raise explained(name, "write", error) from None
        return self.change.written.model_copy(update={"version": str(snapshot.snapshot_id)})

    def _add_snapshot(self, transaction: Transaction) -> snapshots.Snapshot:
        producer = self._producer(transaction)
        for file in self.change.added:
            producer.append_data_file(file)
        # The requirements assert the snapshot of the main branch.
        updates, requirements = producer._commit()
        transaction._apply(tuple(_with_retention(update, transaction) for update in updates), requirements)

        snapshot = next(update.snapshot for update in updates if isinstance(update, AddSnapshotUpdate))
        properties = self.receipts(snapshot) if self.receipts else {}
        if properties:
            transaction.set_properties(properties)
        return snapshot

    def _producer(self, transaction: Transaction) -> _SnapshotProducer[Any]:
        summary = dict(self.provenance)
        if not self.change.removed:
            return transaction._append_snapshot_producer(summary)
        overwrite = _Overwrite(snapshots.Operation.OVERWRITE, transaction, transaction._table.io, None, summary)
        overwrite.manifests = frozenset(entry.manifest for entry in self.change.removed)
        for entry in self.change.removed:
            overwrite.delete_data_file(entry.file)
        return overwrite


def _with_retention(update: TableUpdate, transaction: Transaction) -> TableUpdate:
    """pyiceberg would drop the branch's own settings."""
    if not isinstance(update, SetSnapshotRefUpdate):
        return update
    branch = transaction._table.metadata.refs.get(update.ref_name)
    return update.model_copy(update={name: getattr(branch, name, None) for name in RETENTION})
