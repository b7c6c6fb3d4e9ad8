"""Why a quarantined row stays, though it may pass every rule of the replay."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from dq_ops.backends.in_memory import ArrowSource
from dq_ops.model.report import IN_PARTITION, KEY_PRESENT, KEY_UNIQUE
from dq_ops.reporters.views import Report
from dq_ops.run.keys import keys_of, with_keys
from dq_ops.run.quarantine import (
    APPENDED_AGAIN,
    BLOCKED,
    MAYBE_OUTDATED,
    OTHER_FORMAT,
    SUPERSEDED,
    BadTable,
    Quarantine,
)
from dq_ops.run.recheck import Hold
from dq_ops.run.superseding import shared_columns
from dq_ops.run.target_rows import TargetRows
from dq_ops.sql.names import find_name

# Rows with one of these marks are not even checked.
WHY_MARKED = {
    BLOCKED: "they came with a run that was blocked; load them again in a run that passes",
    SUPERSEDED: "an upsert that has not finished has a later version of their keys; run that upsert again",
    OTHER_FORMAT: "they came with fewer columns, or another decimal mark, than the partition's other rows; "
    f"load them again, or make them agree and take {OTHER_FORMAT} out of their dq_failed_rules",
    APPENDED_AGAIN: "they came with a retry of an append, so an earlier replay may have loaded them; "
    f"if none did, take {APPENDED_AGAIN} out of their dq_failed_rules",
    MAYBE_OUTDATED: "an upsert that ran after theirs may have newer values for some of their columns; "
    f"compare them with the target, and delete them or take {MAYBE_OUTDATED} out of their dq_failed_rules",
}
IN_OTHER_PARTITION = "dq_key_in_other_partition"
WHY_IN_OTHER_PARTITION = "another partition of the quarantine has their key too, and may be later; remove one of them"
OTHER_QUARANTINE = "dq_other_quarantine"


def by_marks(rows: BadTable) -> list[Hold]:
    return [Hold(mark, why, rows.has_mark(mark)) for mark, why in WHY_MARKED.items()]


def by_other_suite(rows: BadTable, rechecked: Report) -> Iterator[Hold]:
    """The suite that set a row aside may drop or rename the rule. Another suite just never had it."""
    theirs = rows.owner.checked_by if rows.owner else None
    if theirs is None or theirs == rechecked.suite:
        return
    known = {IN_PARTITION, KEY_PRESENT, KEY_UNIQUE, *(result.name for result in rechecked.results)}
    why = "they broke this rule in another suite; replay with that, or take the rule out of their dq_failed_rules"
    if theirs:
        why = (
            f"they broke this rule in the suite {theirs!r}; replay with a suite of that name, or one that has the rule"
        )
    for name in sorted({name for names in rows.reasons for name in names} - known):
        if not name.startswith("dq_"):
            yield Hold(name, why, np.array([name in names for names in rows.reasons], bool))


def by_other_partitions(rows: BadTable, quarantine: Quarantine, target: TargetRows) -> Hold:
    """Of an upsert. A row from another feed is no rival if it has none of the same columns."""
    settings = quarantine.session.settings
    names = rows.rows.column_names
    rivals = []
    for _, other in quarantine.others(names):
        was_blocked = other.owner is not None and other.owner.was_blocked
        if not was_blocked and shared_columns(other, names, settings.key):
            rivals.append(other.only(~other.has_mark(BLOCKED) & ~other.has_mark(SUPERSEDED)))
    (match,) = with_keys([rows], [keys for _, keys in keys_of(rivals, settings)], settings, target)
    return Hold(IN_OTHER_PARTITION, WHY_IN_OTHER_PARTITION, match.possible)


def by_unseen_upserts(rows: BadTable, default: Quarantine, target: TargetRows) -> Iterator[Hold]:
    """Of an upsert with a `bad_to`. One that had none could not take its keys out of that quarantine."""
    if not default.exists():
        return
    bad = default.open(default.load.label, None)
    settings = default.session.settings
    with target.whole() as source:
        if source is None:
            return
        positions = [position for name in settings.key if (position := find_name(name, source.names)) is not None]
        if len(positions) < len(settings.key):  # the upsert itself refuses that
            return
        loaded = ArrowSource(source.batches(positions).read_all().rename_columns(settings.key))
    (match,) = with_keys([rows], [loaded], settings, target)
    why = (
        "the target has their keys, and a run without this `bad_to` may have loaded newer values; load them again, "
        f"or if no such run came after them, replay and remove {bad.name}"
    )
    yield Hold(OTHER_QUARANTINE, why, match.possible)


def merged(holds: Iterable[Hold]) -> list[Hold]:
    """One for each reason that holds some rows."""
    by_reason: dict[str, Hold] = {}
    for hold in holds:
        if hold.rows.any():
            first = by_reason.get(hold.reason, hold)
            by_reason[hold.reason] = replace(first, rows=first.rows | hold.rows)
    return list(by_reason.values())
