"""Where rows can go."""

from abc import ABC, abstractmethod
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any

from dq_ops.model.errors import DataError

PARTITION_COLUMN = "dq_partition"
NO_PARTITION = "all"


@dataclass(frozen=True)
class SparkTable:
    """A table in Spark's catalogue, as a target."""

    table: str


@dataclass(frozen=True)
class Load:
    """What a run asks of one target."""

    partition: str | None
    overwrite: bool
    is_quarantine: bool
    beside: "Target | None" = None
    """Of a quarantine that the user did not name: the target of the good rows. It is to be as private as that."""

    @property
    def label(self) -> str:
        """What marks this load's rows in the target."""
        return self.partition or NO_PARTITION

    @property
    def needs_empty_target(self) -> bool:
        """Without a partition, a rerun cannot be told from the next day's load."""
        return self.partition is None and not self.overwrite


def earlier_load(target: str) -> DataError:
    return DataError(
        f"{target} holds an earlier load, and this run has no `partition`. To keep both, give each load a `partition` "
        "(--partition). To replace the last load that had none, pass overwrite=True (--overwrite)"
    )


def other_layout(target: str) -> DataError:
    return DataError(
        f"{target} holds partitions in another layout, since a Spark cluster writes a subfolder for each and other "
        "engines a file; a rerun would double its rows, so publish to a folder of its own"
    )


class Target(ABC):
    name: str
    """Its path or URL, without credentials."""
    places: frozenset[str] = frozenset()
    """Where its rows are stored, spelt as a source spells it."""

    @abstractmethod
    def holds_partition(self) -> bool:
        """Whether an earlier run of this partition left rows here. It creates nothing."""

    @abstractmethod
    def staged(self, rows: Any) -> AbstractContextManager[None]:
        """Write the rows where no reader sees them, and make them visible if the block ends without an error."""
