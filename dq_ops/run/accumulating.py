"""The quarantine of an upsert or an append, whose partitions outlast the next run of the same name."""

import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

import pyarrow as pa

from dq_ops.backends import Division, Source, Target
from dq_ops.backends.in_memory import ArrowSource
from dq_ops.backends.quarantine import Owner
from dq_ops.model.errors import DataError, OutageError, SuiteError
from dq_ops.model.report import Written
from dq_ops.run.joining import joined, twins
from dq_ops.run.keys import Match, keys_of, with_keys
from dq_ops.run.quarantine import APPENDED_AGAIN, BLOCKED, MAYBE_OUTDATED, SUPERSEDED, BadTable, Quarantine, Rewrite
from dq_ops.run.superseding import Fate, Upsert
from dq_ops.run.target_rows import TargetRows
from dq_ops.sql.names import find_name

MOST_HELD = 500_000  # rows of other partitions that are compared at once
Labelled = tuple[str, BadTable]


@dataclass
class Changes:
    """What a run does to its quarantine."""

    quarantine: Quarantine
    rewrites: list[Rewrite] = field(default_factory=list)
    """To commit before the good rows."""
    losing: list[tuple[Quarantine, str]] = field(default_factory=list)
    """The partitions in which those put `mark` on some rows. If a kill leaves them there, no replay loads them."""
    mark: str = field(default_factory=lambda: f"{SUPERSEDED}{uuid.uuid4().hex[:12]}")
    added: int = 0
    removed: int = 0
    passed_over: BadTable | None = None
    """The bad rows of what seems to be a retry."""
    trace: Rewrite | None = None
    """An empty partition that starts the default quarantine. A replay from another learns by it of this upsert."""
    notes: list[str] = field(default_factory=list)

    def begin(self) -> None:
        for rewrite in self.rewrites:
            rewrite.commit()
        if self.trace is not None:
            with self.noting_refusal("a replay from a `bad_to` cannot know of this upsert"):
                self._leave(self.trace)

    def _leave(self, trace: Rewrite) -> None:
        try:
            trace.commit()
        except OutageError:
            if not self.quarantine.labels():  # otherwise another run has started it meanwhile, which serves as well
                raise

    @contextmanager
    def noting_refusal(self, consequence: str) -> Iterator[None]:
        """Around work on a default quarantine that the run's own rows do not need, so the role may lack the right."""
        try:
            yield
        except (DataError, SuiteError) as error:
            self.notes.append(f"{consequence}: {error}")

    def marking(self, quarantine: Quarantine, label: str, rows: BadTable, fate: Fate) -> BadTable:
        """The partition's rows with the marks of their fate."""
        if fate.leaves.any():
            self.losing.append((quarantine, label))
            self.removed += int(fate.leaves.sum())
        return rows.marked(self.mark, fate.leaves).marked(MAYBE_OUTDATED, fate.is_doubted)

    def finish(self) -> Written:
        """Once the good rows are committed."""
        for quarantine, label in self.losing:
            quarantine.remove(label, self.mark)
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
    """It loaded nothing, so it takes out no row of a run that did."""
    load = quarantine.load
    stored, earlier = _own_partition(quarantine)
    owner = load.owner
    if owner is not None and stored.owner is not None and not stored.owner.was_blocked:
        passed = stored.owner
        owner = replace(
            owner, fingerprint=passed.fingerprint, mode=passed.mode, partition_column=passed.partition_column
        )
    if quarantine.session.options.mode == "replace":
        earlier = earlier.only(~earlier.has_mark(BLOCKED))
    new = BadTable.of(bad, owner)
    _, is_there = twins(earlier, new)
    new = new.only(~is_there).marked(BLOCKED)
    rows = joined(earlier, new, load.hints.omits_empty_columns)
    rewrite = quarantine.rewrite(load.label, stored, rows)
    return Changes(quarantine, [rewrite], added=len(new), removed=len(stored) - len(earlier))


def holds_rows_of_a_load(quarantine: Quarantine, bad: Target, good: Target) -> bool:
    """Whether the partition has bad rows whose good rows are in the target."""
    ours = quarantine.load.owner
    if ours is None or quarantine.load.needs_empty_target or not bad.holds_partition():
        return False
    owner = bad.partition_owner()
    if owner is None:
        was_loaded = good.holds_partition()
    else:
        was_loaded = ours.admits(owner) and bool(owner.good_to) and not (owner.was_blocked or owner.awaits_rerun)
    return was_loaded and not quarantine.read(quarantine.load.label).has_mark(BLOCKED).all()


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

    def __init__(self, quarantine: Quarantine, good: Source, bad: BadTable, target: Target) -> None:
        self._settings = quarantine.session.settings
        self._target = TargetRows(target, quarantine.session)
        self._good = good
        self._bad = bad
        self._sources: list[ArrowSource] | None = None

    def _read(self) -> list[ArrowSource]:
        key = self._settings.key
        sources = [source for _, source in keys_of([self._bad], self._settings)]
        positions = [position for name in key if (position := find_name(name, self._good.names)) is not None]
        if len(positions) == len(key):  # JSON with no record has no column
            with self._good.batches(positions) as reader:
                good: pa.Table = reader.read_all()
            if len(good):
                sources.append(ArrowSource(good.rename_columns(key)))
        return sources

    def among(self, parts: list[BadTable]) -> list[Match]:
        if self._sources is None and any(map(len, parts)):
            self._sources = self._read()
        return with_keys(parts, self._sources or [], self._settings, self._target)


def _default_beside(named: Quarantine, good: Target) -> Quarantine | None:
    """That of the upserts with no `bad_to`, if it has rows, and is not the named one."""
    load = replace(named.load, beside=good, owner=None)
    default = Quarantine(good.quarantine(), named.session, load)
    target = default.open(load.label, None)
    if not target.gives_rows_back or not target.partitions():
        return None
    return None if target.identity() == named.open(load.label, None).identity() else default


def after_upsert(quarantine: Quarantine, rows: Division, good: Target) -> Changes:
    """The load has a later version of each of its keys, good or bad. The versions that it supersedes leave."""
    load = quarantine.load
    assert load.owner is not None
    changes = Changes(quarantine)
    new = BadTable.of(rows.bad(), load.owner)
    keys = _LoadedKeys(quarantine, rows.good(), new, good)
    upsert = Upsert(load.label, load.owner.checked_by, new.rows.column_names, quarantine.session.settings.key)

    # A row that comes again just as it was gives way at once. That is how one without a key is not doubled.
    stored, earlier = _own_partition(quarantine)
    comes_again, _ = twins(earlier, new)
    earlier = earlier.only(~comes_again)
    changes.added = len(new) - int(comes_again.sum())
    (match,) = keys.among([earlier])
    fate = upsert.fate(load.label, earlier, match)
    starts_named = load.beside is None and not len(stored)
    if len(new) or fate.is_change or starts_named:
        own = joined(changes.marking(quarantine, load.label, earlier, fate), new, load.hints.omits_empty_columns)
        changes.rewrites.append(quarantine.rewrite(load.label, stored, own))
    elif load.beside is not None and not quarantine.labels():
        changes.trace = quarantine.rewrite(load.label, stored, new)

    default = None
    if load.beside is None:
        with changes.noting_refusal("this upsert's keys were not taken out of the default quarantine"):
            default = _default_beside(quarantine, good)
    for each in filter(None, [quarantine, default]):
        for lot in _in_lots(each.others(upsert.names, with_own=each is default)):
            for (label, other), match in zip(lot, keys.among([other for _, other in lot]), strict=True):
                fate = upsert.fate(label, other, match)
                if fate.is_change:
                    changes.rewrites.append(each.rewrite(label, other, changes.marking(each, label, other, fate)))
    return changes
