"""Whose bad rows a quarantine holds, so that a run replaces only its own."""

import hashlib
import json
from dataclasses import asdict, dataclass
from typing import Self

from dq_ops.model.errors import DataError


@dataclass(frozen=True)
class Owner:
    """It is stored with the rows of a quarantine, as its `stamp`. It also tells a replay about their load."""

    suite: str
    """Empty in a quarantine that the user did not name, which is its target's by where it lies."""
    good_to: str | None
    """A digest, since the quarantine's readers need not learn where the good rows are."""
    awaits_rerun: bool = False
    """Whether the run was blocked from its `good_to`. It loaded nothing, so the next run is not a second load."""
    was_blocked: bool = False
    """Whether the run was blocked, with a `good_to` or without."""
    mode: str = "replace"
    partition_column: str | None = None
    all_text: bool = False
    decimal: str = "."
    """These two are of the source."""
    fingerprint: str | None = None
    """Of the bad rows of an append, as it wrote them."""
    feed: str | None = None
    """The name of the suite that set the rows aside, where `suite` does not give it. Empty if several did."""

    @property
    def checked_by(self) -> str | None:
        """The name of that suite. It is empty if there were several, and None if it is not known."""
        if self.feed is not None:
            return self.feed
        return self.suite or None

    @classmethod
    def of(cls, suite: str, good_to: str | None) -> Self:
        if good_to is None:
            return cls(suite, None)
        return cls(suite, hashlib.sha256(good_to.encode(errors="surrogateescape")).hexdigest()[:16])

    @classmethod
    def from_stamp(cls, stamp: str | bytes | None) -> Self | None:
        try:
            return cls(**json.loads(stamp or ""))
        except (ValueError, TypeError):
            return None

    @property
    def stamp(self) -> str:
        """A table repeats it in every row, so it leaves out what is usual."""
        usual = asdict(Owner("", None))
        always = ("suite", "good_to", "awaits_rerun")
        return json.dumps({key: value for key, value in asdict(self).items() if key in always or value != usual[key]})

    def admits(self, earlier: "Owner | None") -> bool:
        """Bad rows belong with their good rows, so a suite that keeps its `good_to` may be renamed."""
        if earlier is None or not (self.suite and earlier.suite):
            return True
        if self.good_to and earlier.good_to:
            return self.good_to == earlier.good_to
        return self.suite == earlier.suite

    def refuse_other(self, target: str, earlier: "Owner | None") -> None:
        if earlier is None or self.admits(earlier):
            return
        if self.good_to and earlier.good_to:
            raise _taken(target, f"the bad rows of another `good_to`, from the suite {earlier.suite!r}")
        raise _taken(target, f"the bad rows of another suite, {earlier.suite!r}")


def not_a_quarantine(target: str) -> DataError:
    return _taken(target, "rows that are not a quarantine")


def _taken(target: str, rows: str) -> DataError:
    return DataError(
        f"{target} holds {rows}, which this run would replace. Give this run a `bad_to` (--bad-to) of its own, "
        "or remove that partition if it is no longer wanted"
    )
