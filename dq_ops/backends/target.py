"""The contract of a target: it stages rows, and commits them all at once."""

import re
from abc import ABC, abstractmethod
from collections.abc import Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace

from dq_ops.backends.quarantine import Owner
from dq_ops.backends.source import Source
from dq_ops.model.errors import DataError, OutageError
from dq_ops.model.report import Written
from dq_ops.model.values import show_all
from dq_ops.options import Mode

PARTITION_COLUMN = "dq_partition"
NO_PARTITION = "all"
PART = "part-dq-"
"""How the name of a partition's file starts."""
QUARANTINE = "_dq_bad"  # readers pass over names that start with _


@dataclass(frozen=True)
class Spelling:
    """How the data's text writes numbers and missing values."""

    decimal: str = "."
    thousands: str | None = None
    missing_values: tuple[str, ...] = ()
    missing_pattern: str | None = None


@dataclass(frozen=True)
class ColumnHints:
    """What is known of the columns beyond one day's values."""

    declared: Mapping[str, str] = field(default_factory=dict)
    """The types under the suite's `columns`."""
    inferred: frozenset[str] = frozenset()
    """The columns whose type was worked out from their values."""
    omits_empty_columns: bool = False
    """Whether the source, as JSON does, has no trace of a column that no row fills."""
    spelling: Spelling = Spelling()
    key: tuple[str, ...] = ()
    """The suite's, in any mode."""
    unique: tuple[str, ...] = ()
    """The names and wildcards under the suite's `unique` rules."""

    def declared_type(self, name: str) -> str | None:
        if name in self.declared:
            return self.declared[name]
        folded = {other.strip().casefold(): type for other, type in self.declared.items()}
        return folded.get(name.strip().casefold())


@dataclass(frozen=True)
class Load:
    """What a run asks of one target."""

    partition: str | None
    overwrite: bool
    is_quarantine: bool
    beside: "Target | None" = None
    """Of a quarantine that the user did not name: the target of the good rows. It is to be as private as that."""
    mode: Mode = "replace"
    hints: ColumnHints = field(default_factory=ColumnHints)
    owner: Owner | None = None
    """Of a quarantine: store its `stamp` with the partition. One that the user did not name may have none."""
    key: tuple[str, ...] = ()
    """For an upsert, as the rows name its columns. No row lacks it, and no two have the same."""
    partition_column: str | None = None
    """As the rows name it. Every row holds the partition there, so the target needs no column of ours."""
    new_columns: bool = False
    """Whether columns that the target lacks may be added to it."""
    addition: str | None = None
    """For an append that joins the earlier rows of its partition, as a replay does: a name for just these rows."""
    timezone: str = "UTC"
    """Of a partition that is a time with no offset."""
    provenance: Mapping[str, str] = field(default_factory=dict)
    """For the metadata of the commit: the run, the suite, its hash and the partition."""

    @property
    def label(self) -> str:
        """What marks this load's rows in the target."""
        return self.partition or NO_PARTITION

    @property
    def receipt(self) -> str:
        """What an append is recorded under, in the commit of its rows, so that a retry finds it."""
        return self.label if self.addition is None else f"{self.label}+{self.addition}"

    @property
    def needs_empty_target(self) -> bool:
        """Without a partition, a rerun cannot be told from the next day's load. An upsert goes by its keys."""
        return self.partition is None and not self.overwrite and self.mode == "replace"

    def blocked(self) -> "Load":
        """This load, once the check has kept the good rows back."""
        if self.owner is None:
            return self
        awaits_rerun = self.owner.good_to is not None
        return replace(self, owner=replace(self.owner, awaits_rerun=awaits_rerun, was_blocked=True))


def earlier_load(target: str) -> DataError:
    """To raise when a load `needs_empty_target`, and the target is not."""
    return DataError(
        f"{target} holds an earlier load, and this run has no `partition`. To keep both, give each load a `partition` "
        "(--partition). To replace the last load that had none, pass overwrite=True (--overwrite)"
    )


def other_rows_appended(target: str, load: Load) -> DataError:
    """To raise when an append finds its `receipt` with another fingerprint."""
    return DataError(
        f"{target} already has the partition {load.label!r}, with other rows than these, and an append never changes "
        "what was loaded. Give these rows a `partition` of their own, or load them with the mode replace or upsert"
    )


def changed_by_another_writer(target: str) -> OutageError:
    """To raise when the rows that a replace would remove are not those that were there when its target was opened."""
    return OutageError(
        f"another writer changed this partition of {target} while this run ran, so this run did not replace it; "
        "run it again"
    )


def refuse_going_by_label(load: Load) -> None:
    """Data that we published has our column. In a table, the new load's own label takes its place."""
    if PARTITION_COLUMN in map(str.casefold, [*load.key, load.partition_column or ""]):
        raise DataError(
            f"a table's {PARTITION_COLUMN} holds the `partition` of the load that wrote the row, and not the data's "
            "value; leave it out of `key` and `partition_column`"
        )


def other_layout(target: str) -> DataError:
    return DataError(
        f"{target} holds partitions in another layout, since a Spark cluster writes a subfolder for each and other "
        "engines a file; a rerun would double its rows, so publish to a folder of its own"
    )


def another_schema(
    target: str,
    difference: str,
    advice: str = "make the columns agree, as with the suite's `columns`, or publish to a new folder",
) -> DataError:
    return DataError(
        f"{target} holds other partitions, and could no longer be read as one table: {difference}; {advice}"
    )


def refuse_other_columns(target: str, ours: list[str], theirs: list[str]) -> None:
    if sorted(ours) == sorted(theirs):
        return
    new = [name for name in ours if name not in theirs]
    absent = [name for name in theirs if name not in ours]
    differences = [f"these rows {verb} {show_all(names)}" for verb, names in (("add", new), ("lack", absent)) if names]
    difference = " and ".join(differences) or "a column is repeated"
    raise another_schema(target, difference, "give the rows the folder's columns, or publish to a new folder")


class Target(ABC):
    """It is opened for one Load, before the check, and must create nothing until `staged`."""

    name: str
    """Its address, without credentials."""
    modes: tuple[Mode, ...] = ("replace",)

    written: Written | None = None
    """What its commit did, once `staged` has ended."""

    def places(self) -> frozenset[str]:
        """Where its rows are stored, spelt as a source spells it."""
        return frozenset()

    def identity(self) -> str:
        """Its address, in a spelling that is the same from run to run."""
        return self.name

    def latest(self, given: object) -> object | None:
        """What to open as a source for the rows that a load would find. `given` may be an object of an old version."""
        return given

    def partition_file(self) -> object | None:
        """What to open as a source for just its partition's rows, if they lie apart from the others."""
        return None

    def note_blocked(self) -> None:  # noqa: B027
        """Told to a quarantine before `staged`, if the run is blocked."""

    def partitions(self) -> list[str]:
        """Of a quarantine: the label of each partition that may hold rows."""
        raise self._cannot_be_read()

    def partition_rows(self) -> Source | None:
        """Of a quarantine: the rows of its partition, with dq_failed_rules as a list and no other column of ours.

        If they have changed by the time that `staged` replaces them, it raises an OutageError. None if there are none.
        """
        raise self._cannot_be_read()

    def partition_owner(self) -> Owner | None:
        """Of a quarantine: the owner that was stored with its partition, if any was."""
        raise self._cannot_be_read()

    @property
    def gives_rows_back(self) -> bool:
        """Whether it defines those three."""
        methods = ("partitions", "partition_rows", "partition_owner")
        return all(getattr(type(self), name) is not getattr(Target, name) for name in methods)

    def _cannot_be_read(self) -> DataError:
        return DataError(f"{self.name} cannot give its rows back, as the quarantine of an upsert or a replay must")

    @abstractmethod
    def quarantine(self) -> object:
        """The address or the object, as a user would give it, of the target beside it for bad rows."""

    @abstractmethod
    def holds_partition(self) -> bool:
        """Whether an earlier run of this partition left rows here. For an append, its receipt says so too."""

    @abstractmethod
    def staged(self, rows: Source) -> AbstractContextManager[None]:
        """Write the rows where no reader sees them, and make them visible if the block ends without an error."""


def folder_beside(url: str) -> str:
    """Where the bad rows of a file or a folder go."""
    if re.fullmatch(r"(\w+://[^/]+|(.*/)?\.\.?)/*", url):  # a bucket or `.` has no name to stand beside
        return f"{url.rstrip('/')}/{QUARANTINE}"
    return re.sub(r"([^/]+/*)$", rf"{QUARANTINE}/\1", url)
