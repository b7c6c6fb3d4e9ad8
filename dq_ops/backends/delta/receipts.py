"""What makes the retry of an append harmless.

A receipt is one of Delta's transaction identifiers, which checkpoints keep, unlike the metadata of commits. Those can
be neither listed nor removed, so a replace voids receipts by changing the name under which they are looked for.
"""

import hashlib

from deltalake import Transaction

from dq_ops.backends.delta.snapshot import Snapshot
from dq_ops.backends.target import Load

ALL_REPLACED = "dq_ops.replaced"


def _replaced(load: Load) -> str:
    return f"{ALL_REPLACED}:{load.label}"


def _name(snapshot: Snapshot | None, load: Load) -> str:
    """It holds the last version that replaced the partition."""
    since = 0
    if snapshot is not None:
        since = max(snapshot.table.transaction_version(name) or 0 for name in (ALL_REPLACED, _replaced(load)))
    kind = "appended" if load.addition is None else "joined"
    return f"dq_ops.{kind}:{since}:{load.receipt}"


def number_of(fingerprint: str) -> int:
    """An identifier holds nothing but a long."""
    return int.from_bytes(hashlib.sha256(fingerprint.encode()).digest()[:8]) >> 1


def found(snapshot: Snapshot, load: Load) -> int | None:
    """The number of the rows' fingerprint, if this append was made."""
    return snapshot.table.transaction_version(_name(snapshot, load))


def was_replaced(snapshot: Snapshot, load: Load) -> bool:
    return snapshot.table.transaction_version(_replaced(load)) is not None


def of_append(snapshot: Snapshot | None, load: Load, fingerprint: str) -> Transaction:
    return Transaction(_name(snapshot, load), number_of(fingerprint))


def of_replace(snapshot: Snapshot | None, load: Load, replaces_all: bool) -> Transaction:
    version = 0 if snapshot is None else snapshot.version + 1
    return Transaction(ALL_REPLACED if replaces_all else _replaced(load), version)
