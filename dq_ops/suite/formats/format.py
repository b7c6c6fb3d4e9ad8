"""What a reader of another tool's files offers."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

from dq_ops.suite.formats.drafts import Drafts
from dq_ops.suite.formats.files import ForeignFile


@dataclass(frozen=True)
class Equivalent:
    """A row of the table in the docs."""

    theirs: str
    ours: str
    note: str = ""


class Format(ABC):
    tool: ClassVar[str]

    @abstractmethod
    def recognises(self, file: ForeignFile) -> bool:
        """By its content, which may be of any shape."""

    @abstractmethod
    def read(self, files: Sequence[ForeignFile], drafts: Drafts) -> None:
        """Enter each check of these files in the drafts, as rules or as left out."""

    @abstractmethod
    def equivalents(self) -> list[Equivalent]:
        """From the same table of mappings that `read` uses."""
