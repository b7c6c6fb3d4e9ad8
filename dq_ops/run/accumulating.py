"""The quarantine of an upsert or an append, whose partitions outlast the next run of the same name."""

import uuid
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace

import pyarrow as pa

from dq_ops.backends import Division, Source, Target
from dq_ops.backends.in_memory import ArrowSource
from dq_ops.backends.quarantine import Owner
from dq_ops.model.report import Written
from dq_ops.run.fragment import keys_of, with_keys
from dq_ops.run.joining import joined, twins
from dq_ops.run.quarantine import APPENDED_AGAIN, BLOCKED, SUPERSEDED, BadTable, Mask, Quarantine, Rewrite
from dq_ops.sql.table import find_name

MOST_HELD = 500_000  # rows of other partitions that are compared at once
Labelled = tuple[str, BadTable]


@dataclass
class Changes:
    """What a run does to its quarantine."""

    quarantine: Quarantine
    rewrites: list[Rewrite] = field(default_factory=list)
    """To commit before the good rows."""
    losing: list[str] = field(default_factory=list)
    """The partitions in which those put `mark` on some rows. If a kill leaves them there, no replay loads them."""
    mark: str = field(default_factory=lambda: f"{SUPERSEDED}{uuid.uuid4().hex[:12]}")
    added: int = 0
    removed: int = 0
    passed_over: BadTable | None = None
    """The bad rows of what seems to be a retry."""

    def begin(self) -> None:
        for rewrite in self.rewrites:
            rewrite.commit()

    def finish(self) -> Written:
        """Once the good rows are committed."""
        for label in self.losing:
            self.quarantine.remove(label, self.mark)
        return Written(added=self.added, removed=self.removed)


def _own_partition(quarantine: Quarantine) -> tuple[BadTable, BadTable]:
    """As it is stored, and as it is carried on: beside the rows of other runs, each row must say if it was blocked."""
    stored = quarantine.read(quarantine.load.label)
    if quarantine.load.owner is not None:
        quarantine.load.owner.refuse_other(quarantine.open(quarantine.load.label, None).name, stored.owner)
    if stored.owner is not None and stored.owner.was_blocked:
        return stored, stored.marked(BLOCKED)
    return stored, stored


def after_blocked_run(quarantine: Quarantine, bad: Source) -> Changes:
    """It loaded nothing, so it takes nothing out."""
    load = quarantine.load
    stored, earlier = _own_partition(quarantine)
    owner = load.owner
    if owner is not None and stored.owner is not None and not stored.owner.was_blocked:
        owner = replace(owner, fingerprint=stored.owner.fingerprint)
    new = BadTable.of(bad, owner)
    _, is_there = twins(earlier, new)
    new = new.only(~is_there).marked(BLOCKED)
    rows = joined(earlier, new, load.hints.omits_empty_columns)
    return Changes(quarantine, [quarantine.rewrite(load.label, stored, rows)], added=len(new))


def after_append(quarantine: Quarantine, bad: Source, good: Target) -> Changes:
    """A retry leaves the good rows as they are. So it must not bring back bad rows that a replay has added to them."""
    load = quarantine.load
    assert load.owner is not None
    owner: Owner = replace(load.owner, fingerprint=bad.fingerprint())
    stored, _ = _own_partition(quarantine)
    new = BadTable.of(bad, owner)
    if not good.holds_partition():
        rewrites = [quarantine.rewrite(load.label, stored, new)] if len(new) or len(stored) or not load.beside else []
        return Changes(quarantine, rewrites, added=len(new), removed=len(stored))
    if stored.owner is not None and stored.owner.fingerprint == owner.fingerprint:
        return Changes(quarantine, passed_over=new)
    return appended_again(quarantine, new)


def appended_again(quarantine: Quarantine, new: BadTable) -> Changes:
    """Those of the rows that the quarantine lacks come with a mark, since a replay may be why it lacks them."""
    stored, earlier = _own_partition(quarantine)
    _, is_there = twins(earlier, new)
    new = new.only(~is_there).marked(APPENDED_AGAIN)
    if not len(new):
        return Changes(quarantine)
    rows = joined(earlier, new, quarantine.load.hints.omits_empty_columns)
    return Changes(quarantine, [quarantine.rewrite(quarantine.load.label, stored, rows)], added=len(new))


def _in_lots(partitions: Iterable[Labelled]) -> Iterator[list[Labelled]]:
    lot: list[Labelled] = []
    for partition in partitions:
        lot.append(partition)
        if sum(len(rows) for _, rows in lot) > MOST_HELD:
            yield lot
            lot = []
    if lot:
        yield lot


class _LoadedKeys:
    """Those of the good rows and of the bad. They are read only if the quarantine has rows to compare."""

    def __init__(self, quarantine: Quarantine, good: Source, bad: BadTable) -> None:
        self._settings = quarantine.session.settings
        self._good = good
        self._bad = bad
        self._sources: list[Source] | None = None

    def _read(self) -> list[Source]:
        key = self._settings.key
        sources = [source for _, source in keys_of([self._bad], self._settings)]
        positions = [position for name in key if (position := find_name(name, self._good.names)) is not None]
        if len(positions) == len(key):  # JSON with no record has no column
            with self._good.batches(positions) as reader:
                good: pa.Table = reader.read_all()
            if len(good):
                sources.append(ArrowSource(good.rename_columns(key)))
        return sources

    def among(self, parts: list[BadTable]) -> list[Mask]:
        if self._sources is None and any(map(len, parts)):
            self._sources = self._read()
        return with_keys(parts, self._sources or [], self._settings)


def after_upsert(quarantine: Quarantine, rows: Division) -> Changes:
    """The load has the latest version of each of its keys, good or bad. Every earlier version leaves."""
    load = quarantine.load
    changes = Changes(quarantine)
    new = BadTable.of(rows.bad(), load.owner)
    keys = _LoadedKeys(quarantine, rows.good(), new)

    # A row that comes again just as it was gives way at once. That is how one without a key is not doubled.
    stored, earlier = _own_partition(quarantine)
    comes_again, _ = twins(earlier, new)
    earlier = earlier.only(~comes_again)
    changes.added = len(new) - int(comes_again.sum())
    (is_superseded,) = keys.among([earlier])
    if is_superseded.any():
        changes.losing.append(load.label)
        changes.removed += int(is_superseded.sum())
    starts_named = load.beside is None and not len(stored)
    if len(new) or is_superseded.any() or starts_named:
        own = joined(earlier.marked(changes.mark, is_superseded), new, load.hints.omits_empty_columns)
        changes.rewrites.append(quarantine.rewrite(load.label, stored, own))

    for lot in _in_lots(quarantine.others(new.rows.column_names)):
        for (label, other), is_superseded in zip(lot, keys.among([other for _, other in lot]), strict=True):
            if is_superseded.any():
                changes.rewrites.append(quarantine.rewrite(label, other, other.marked(changes.mark, is_superseded)))
                changes.losing.append(label)
                changes.removed += int(is_superseded.sum())
    return changes
