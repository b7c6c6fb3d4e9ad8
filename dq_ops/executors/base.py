"""What every executor does."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from dq_ops.planner.compiler import Compiler
from dq_ops.sources.base import Source
from dq_ops.sql.dialects.base import Dialect
from dq_ops.sql.facts import Total


class Executor(ABC):
    """The planner's Engine. An engine's own error texts may quote a cell, so only their kind is passed on."""

    dialect: Dialect

    def __init__(self) -> None:
        self.tables: dict[str, str] = {}

    @abstractmethod
    def attach(self, name: str, source: Source, frozen: bool = False) -> Source:
        """Make a source readable as `tables[name]`, and return it as this engine holds it.

        Once `frozen`, its rows stay the same whatever happens to the original.
        """

    @abstractmethod
    def fetch(self, sql: str) -> list[tuple[Any, ...]]: ...

    def to_frame(self, sql: str, names: Sequence[str]) -> Any:
        """All of a query's rows, as this engine's kind of frame."""
        import pandas as pd

        return pd.DataFrame(self.fetch(sql), columns=list(names))

    def keep(self, sql: str) -> str | None:
        return None

    def keep_few(self, sql: str, names: Sequence[str]) -> str | None:
        return self.keep(sql)

    def stream(self, sql: str) -> Iterable[Any] | None:
        return None

    def prepare(self, compiler: Compiler, totals: Sequence[Total]) -> None:
        return None

    def collisions(self, sql: Callable[[], str]) -> Sequence[int] | None:
        return None
