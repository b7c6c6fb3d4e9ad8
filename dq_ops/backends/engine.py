"""The contract of an engine: it runs queries in its dialect, and divides rows into good and bad."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

from dq_ops.backends.source import Source
from dq_ops.planner.compiler import Compiler
from dq_ops.sql.dialect import Dialect
from dq_ops.sql.expr import Expr, any_of, case, lit
from dq_ops.sql.facts import Foreseen, Need
from dq_ops.sql.relations import POSITION, Grouped, Input
from dq_ops.sql.table import DATA
from dq_ops.sql.types import TEXT, Type

if TYPE_CHECKING:
    from dq_ops.backends.fetched_calls import FetchedCalls

REASONS = "dq_failed_rules"
UNCHANGED = -1


@dataclass(frozen=True)
class Marking:
    """What settles each row of the data, so that no row is both good and bad."""

    compiler: Compiler
    names: Sequence[str]
    flags: Mapping[str, Expr]
    """For each rule that makes rows bad, whether it does so to this row. It is never NULL."""
    may_load: Expr
    """Whether the row is good if no rule makes it bad."""
    typed: Mapping[int, Expr]
    """By position, the columns that are published in another type."""
    change: Expr
    """A code for a value that its type would change, and otherwise UNCHANGED."""
    only_bad: bool = False
    """Whether nobody will ask for the good rows."""
    numbered: bool = False
    """Whether the bad rows come in order, with their positions as a last column. Only if the data has origins."""

    @property
    def sql(self) -> str:
        """All that in one query. Beside the data's columns c0, c1 and so on, it has:

        - `good`, which is never NULL;
        - `reasons`, the names of the rules that a bad row fails, and otherwise NULL;
        - t0, t1 and so on, for each column that is published in another type;
        - `changed`, which is `change` in a good row, and otherwise UNCHANGED.
        """
        failed = Expr("array", Type("array", item=TEXT), *(lit(name).only(flag) for name, flag in self.flags.items()))
        is_bad = any_of(self.flags.values())
        is_good = ~is_bad & self.may_load
        values = {
            "reasons": Expr("compact", failed.type, failed).only(is_bad),
            "good": is_good,
            "changed": case((is_good, self.change), otherwise=UNCHANGED),
        }
        values |= {f"t{position}": value for position, value in self.typed.items()}
        return self.compiler.extend(Input(DATA), values)

    @property
    def good_columns(self) -> list[str]:
        return [f"t{position}" if position in self.typed else f"c{position}" for position in range(len(self.names))]

    @property
    def kept_in_bad(self) -> list[int]:
        """A quarantine that is checked again gets new reasons in place of its old ones."""
        return [position for position, name in enumerate(self.names) if name != REASONS]

    @property
    def bad_columns(self) -> list[str]:
        return [*(f"c{position}" for position in self.kept_in_bad), "reasons", *self._position]

    @property
    def bad_names(self) -> list[str]:
        return [*(self.names[position] for position in self.kept_in_bad), REASONS, *self._position]

    @property
    def _position(self) -> list[str]:
        return [POSITION] if self.numbered else []

    @property
    def needed_sql(self) -> str:
        """The query, with only the columns that the good and the bad rows need."""
        columns = dict.fromkeys([*self.good_columns, *self.bad_columns, "good", "changed"])
        sql = f"SELECT {', '.join(columns)} FROM ({self.sql}) t"
        if self.only_bad:
            sql += " WHERE reasons IS NOT NULL"
        if self.numbered:
            sql += f" ORDER BY {POSITION}"
        return sql


class Division(ABC):
    """The rows of a Marking, which stay the same however often they are read."""

    @abstractmethod
    def good(self) -> Source: ...

    @abstractmethod
    def bad(self) -> Source: ...

    @abstractmethod
    def highest_changed(self) -> int | None:
        """Of the column `changed`."""

    def frames(self) -> tuple[Any, Any]:
        """The good rows and the bad, for the caller of `split`."""
        return self.good().to_arrow().to_pandas(), self.bad().to_arrow().to_pandas()

    def bad_frame(self) -> Any | None:
        """The second of `frames` alone, if the data is a frame that `Engine.as_frame` would not give back in kind."""
        return None


@dataclass(frozen=True)
class OnlyFailures(Division):
    """For a marking that asks only for the bad rows."""

    failures: Source

    def bad(self) -> Source:
        return self.failures

    def good(self) -> Source:
        raise NotImplementedError

    def highest_changed(self) -> int | None:
        return None


class Engine(ABC):
    """A query that it rejects raises RuleError. Its own error texts may quote a cell, so only their kind is passed on.

    The methods that give None are ways to go faster, which an engine need not have.
    """

    dialect: Dialect

    def __init__(self) -> None:
        self.tables: dict[str, str] = {}
        """The SQL for each source, whose columns are c0, c1 and so on."""

    @abstractmethod
    def attach(self, name: str, source: Source, frozen: bool = False) -> Source:
        """Make a source readable as `tables[name]`, and return it as this engine holds it.

        Once `frozen`, its rows stay the same whatever happens to the original.
        """

    @abstractmethod
    def fetch(self, sql: str) -> list[tuple[Any, ...]]: ...

    @abstractmethod
    def divide(self, marking: Marking) -> Division:
        """The data was attached `frozen`, unless only the bad rows are wanted."""

    def to_frame(self, sql: str, names: Sequence[str]) -> Any:
        """All of a query's rows, as this engine's kind of frame."""
        import pandas as pd

        return pd.DataFrame(self.fetch(sql), columns=list(names))

    def as_frame(self, rows: Source) -> Any:
        """Bad rows of a division, or rows in memory, as this engine's kind of frame."""
        table = rows.to_arrow()
        frame = table.to_pandas(integer_object_nulls=True, ignore_metadata=True)
        if REASONS in table.column_names:  # as lists, and not NumPy's arrays
            frame[REASONS] = frame[REASONS].map(list).astype(object)
        return frame

    def spell_python(self, call: Expr, args: Sequence[str]) -> str:
        """The SQL for a call of a rule in Python. By default the different values are fetched, and judged here."""
        return self._fetched_calls.spell(call, args)

    @cached_property
    def _fetched_calls(self) -> "FetchedCalls":
        from dq_ops.backends.fetched_calls import FetchedCalls  # it imports Arrow's kernels

        return FetchedCalls(self)

    def row_position(self) -> str:
        """The SQL for a row's place in the data, from 0."""
        return "row_number() OVER () - 1"

    def keep(self, sql: str) -> str | None:
        """Hold a query's rows for the rest of the run, and give the SQL for them."""
        return None

    def keep_few(self, sql: str, names: Sequence[str]) -> str | None:
        """`keep`, for the repeated keys of a grouping in which they should be rare."""
        return self.keep(sql)

    def stream(self, sql: str) -> Iterable[Any] | None:
        """Arrow batches, if the rows are in this process anyway."""
        return None

    def answer(self, needs: Sequence[Need], foreseen: Sequence[Foreseen], compiler: Compiler) -> Mapping[Need, Any]:
        """Those needs that it can answer without SQL, and any of the `foreseen` that cost little meanwhile.

        What it has worked out for the others, it may enter in `compiler.given`.
        """
        return {}

    def suspects(self, groups: Grouped, compiler: Compiler) -> Expr | None:
        """A condition that every row with a repeated key meets, if few others do and it is quick to find."""
        return None

    def expect(self, queries: Iterable[str]) -> None:
        """Each of these will be fetched next, so it may start them side by side."""
        return
