"""What an upsert means for a quarantined row that has one of its keys."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Literal

import numpy as np

from dq_ops.run.keys import Match
from dq_ops.run.quarantine import MAYBE_OUTDATED, OTHER_FORMAT, BadTable, Mask
from dq_ops.sql.names import find_name
from dq_ops.suite.model import Suite

UNNAMED = Suite.model_fields["name"].default
MOMENT = re.compile(
    r"(?<!\d)(?:19|20)\d\d(-?)\d\d\1\d\d(?:[T ]\d\d(?::?\d\d){0,2}(?:\.\d+)?(?:Z|[+-]\d\d:?\d\d)?)?(?!\d)"
)
Order = Literal["later", "perhaps later", "not later"]


def _moment(label: str) -> datetime | None:
    found = MOMENT.search(label)
    if found is None:
        return None
    with suppress(ValueError):
        moment = datetime.fromisoformat(found[0])
        return moment.replace(tzinfo=moment.tzinfo or UTC)
    return None


def _numbers(label: str) -> list[int]:
    return [int(digits) for digits in re.findall(r"\d+", label)]


def order_of(theirs: str, ours: str) -> Order:
    """Of their partition, by its name. A higher number may be a later batch, or just another shop."""
    their_moment, our_moment = _moment(theirs), _moment(ours)
    if their_moment and our_moment and their_moment != our_moment:
        return "later" if their_moment > our_moment else "not later"
    differ_in_numbers = re.split(r"\d+", theirs) == re.split(r"\d+", ours)
    return "perhaps later" if differ_in_numbers and _numbers(theirs) > _numbers(ours) else "not later"


def shared_columns(rows: BadTable, names: Sequence[str], key: Sequence[str]) -> list[int]:
    """The positions of the rows' columns that are among the names, and are not of the key."""
    own = enumerate(rows.rows.column_names)
    return [place for place, name in own if find_name(name, names) is not None and find_name(name, key) is None]


def _has_value(rows: BadTable, positions: Sequence[int]) -> Mask:
    found = np.zeros(len(rows), bool)
    for position in positions:
        found |= np.asarray(rows.rows.column(position).is_valid())
    return found


@dataclass(frozen=True)
class Fate:
    leaves: Mask
    is_doubted: Mask
    """These stay, but a replay might put their values over newer ones. They lacked the mark that says so."""

    @property
    def is_change(self) -> bool:
        return bool(self.leaves.any() or self.is_doubted.any())


@dataclass(frozen=True)
class Upsert:
    label: str
    feed: str | None
    """The name of its suite."""
    names: Sequence[str]
    key: Sequence[str]

    def fate(self, label: str, rows: BadTable, match: Match) -> Fate:
        nothing = np.zeros(len(rows), bool)
        order = order_of(label, self.label)
        if order == "later" or not match.possible.any():
            return Fate(nothing, nothing)
        is_covered = self._covers(rows)
        leaves = match.sure & is_covered if order == "not later" else nothing
        overlaps = is_covered | bool(shared_columns(rows, self.names, self.key))
        return Fate(leaves, match.possible & overlaps & ~leaves & ~rows.has_mark(MAYBE_OUTDATED))

    def _covers(self, rows: BadTable) -> Mask:
        """The rows of which it has a whole version, and not just some columns from another feed."""
        is_same_feed = self.feed not in (None, UNNAMED) and rows.owner and rows.owner.checked_by == self.feed
        own = enumerate(rows.rows.column_names)
        lacking = [position for position, name in own if find_name(name, self.names) is None]
        if is_same_feed or not lacking:
            return np.ones(len(rows), bool)
        # In a partition that several loads share, a row has empty columns that it never came with.
        is_of_our_shape = _has_value(rows, shared_columns(rows, self.names, self.key)) & ~_has_value(rows, lacking)
        return rows.has_mark(OTHER_FORMAT) & is_of_our_shape
