"""Where rows can go."""

from abc import ABC, abstractmethod
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any

PARTITION_COLUMN = "dq_partition"
NO_PARTITION = "all"


@dataclass(frozen=True)
class SparkTable:
    """A table in Spark's catalogue, as a target."""

    table: str


class Target(ABC):
    name: str
    """Its path or URL, without credentials."""

    @abstractmethod
    def staged(self, rows: Any) -> AbstractContextManager[None]:
        """Write the rows where no reader sees them, and make them visible if the block ends without an error."""
