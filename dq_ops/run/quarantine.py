"""A quarantine whose partitions are read and written again, in whichever backend it lies."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from typing import Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from dq_ops.backends import Load, Session, Source, Target, registry
from dq_ops.backends.engine import REASONS
from dq_ops.backends.fingerprint import fingerprint_of
from dq_ops.backends.in_memory import ArrowSource
from dq_ops.backends.quarantine import Owner
from dq_ops.model.errors import OutageError
from dq_ops.run.target_rows import published

Mask = NDArray[np.bool_]
"""For each row, whether something holds."""
Reasons = Sequence[Sequence[str]]
TRIES = 3

# Marks stand among a row's reasons, since every quarantine has that column. Some end in the name of one run's move.
BLOCKED = "dq_blocked_run"
SUPERSEDED = "dq_superseded:"
OTHER_FORMAT = "dq_other_format"
APPENDED_AGAIN = "dq_appended_again"
MAYBE_OUTDATED = "dq_maybe_outdated"
MOVING = "dq_moving:"


@dataclass(frozen=True)
class BadTable:
    """Bad rows, in memory."""

    table: pa.Table
    """Its last column has the reasons."""
    owner: Owner | None

    @classmethod
    def of(cls, source: Source | None, owner: Owner | None) -> Self:
        if source is None:
            return cls(pa.table({REASONS: pa.array([], pa.list_(pa.string()))}), owner)
        table = source.to_arrow().replace_schema_metadata()
        return cls(table.drop_columns(REASONS).append_column(REASONS, table[REASONS]), owner)

    def __len__(self) -> int:
        return len(self.table)

    @property
    def rows(self) -> pa.Table:
        return self.table.remove_column(self.table.num_columns - 1)

    @cached_property
    def reasons(self) -> Reasons:
        return [[name for name in names or () if name] for names in self.table[REASONS].to_pylist()]

    def with_reasons(self, reasons: Reasons) -> Self:
        return replace(self, table=self.rows.append_column(REASONS, pa.array(reasons, pa.list_(pa.string()))))

    def only(self, mask: Mask) -> Self:
        return replace(self, table=self.table.filter(pa.array(mask, pa.bool_())))

    def has_mark(self, mark: str) -> Mask:
        return np.array([any(name.startswith(mark) for name in names) for names in self.reasons], bool)

    def marked(self, mark: str, mask: Mask | None = None) -> Self:
        """By default, every row. It takes the place of an earlier mark of its kind."""
        kind = "".join(mark.partition(":")[:2])
        reasons = list(self.reasons)
        for position in range(len(self)) if mask is None else np.flatnonzero(mask).tolist():
            reasons[position] = [*(name for name in reasons[position] if not name.startswith(kind)), mark]
        return self.with_reasons(reasons)

    def with_reasons_at(self, mask: Mask, fresh: Reasons) -> Self:
        reasons = list(self.reasons)
        for position, names in zip(compress(range(len(self)), mask), fresh, strict=True):
            reasons[position] = names
        return self.with_reasons(reasons)

    def fingerprint(self) -> str:
        return fingerprint_of(self.table.to_reader())


@dataclass(frozen=True)
class Rewrite:
    """A partition's next rows, and a target that takes them only while it has those that they were made from."""

    target: Target
    rows: BadTable

    def commit(self) -> None:
        with self.target.staged(ArrowSource(self.rows.table)):
            pass


@dataclass(frozen=True)
class Quarantine:
    given: object
    session: Session
    load: Load

    def open(self, label: str, owner: Owner | None) -> Target:
        provenance = {**self.load.provenance, "dq_ops.partition": label}
        load = replace(self.load, partition=label, overwrite=False, owner=owner, provenance=provenance)
        return registry.open_target(self.given, self.session, load)

    def _read(self, target: Target) -> BadTable:
        rows = BadTable.of(target.partition_rows(), target.partition_owner())
        self.session.reads.close()
        return rows

    def read(self, label: str) -> BadTable:
        return self._read(self.open(label, self.load.owner))

    def labels(self) -> list[str]:
        return self.open(self.load.label, self.load.owner).partitions()

    def has_rows(self, label: str) -> bool:
        return len(self.read(label)) > 0

    def exists(self) -> bool:
        """Even if it has no rows."""
        if self.labels():
            return True
        with published(self.given, self.session) as source:
            return source is not None

    def others(self, names: Sequence[str], with_own: bool = False) -> Iterator[tuple[str, BadTable]]:
        """The other partitions that have rows of this load's owner. `names` are the load's columns."""
        for label in self.labels():
            if label == self.load.label and not with_own:
                continue
            target = self.open(label, self.load.owner)
            owner = target.partition_owner()
            if self.load.owner is not None and not self.load.owner.admits(owner):
                continue
            rows = BadTable.of(target.partition_rows(), owner)
            self.session.reads.close()
            has_known_owner = rows.owner is not None or self.load.beside is not None
            if len(rows) and (has_known_owner or _are_akin(names, rows.rows.column_names)):
                yield label, rows

    def rewrite(self, label: str, earlier: BadTable, rows: BadTable) -> Rewrite:
        target = self.open(label, rows.owner)
        now = self._read(target)
        if not now.table.equals(earlier.table) and now.fingerprint() != earlier.fingerprint():
            raise OutageError(f"{target.name} was changed while this run used it, so this run stopped; run it again")
        return Rewrite(target, rows)

    def remove(self, label: str, mark: str) -> None:
        """The rows with this mark. The good rows are in by now, so a race with another writer is no reason to stop."""
        for _ in range(TRIES - 1):
            with suppress(OutageError):
                self._remove(label, mark)
                return
        self._remove(label, mark)

    def _remove(self, label: str, mark: str) -> None:
        rows = self.read(label)
        leaving = rows.has_mark(mark)
        if leaving.any():
            self.rewrite(label, rows, rows.only(~leaving)).commit()


def _are_akin(ours: Sequence[str], theirs: Sequence[str]) -> bool:
    """Rows with no owner may be another feed's, whose keys mean something else. Only their columns can tell."""
    first, second = ({name.casefold() for name in names} for names in (ours, theirs))
    return first <= second or second <= first
