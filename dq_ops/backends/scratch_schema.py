"""The contract by which `dq-ops conformance` puts its cases into a backend's store."""

import uuid
from abc import ABC, abstractmethod
from collections.abc import Mapping
from types import MappingProxyType

import pyarrow as pa

from dq_ops.model.errors import DqError


class CannotStoreError(DqError):
    """The store cannot hold this table unchanged: it lacks a type, or refuses a value or a name."""


class ScratchSchema(ABC):
    """A new, empty place for tables. Whoever made it removes it, with all that it holds."""

    exceptions: Mapping[str, str] = MappingProxyType({})
    """By the name of a case: why some of its rules end in an error here. No other wrong result is excused."""

    @abstractmethod
    def load(self, table: pa.Table) -> object:
        """Store the rows unchanged, in order, as a new table. Give what `dq.check` takes, or raise CannotStoreError."""


def scratch_name() -> str:
    """For a schema or a table. It needs no quotes, and is nobody else's."""
    return f"dq_scratch_{uuid.uuid4().hex[:16]}"
