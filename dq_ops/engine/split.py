"""Good rows and bad rows. Both come from one evaluation of each row, so no row is in both."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, cast

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dq_ops.engine import declared
from dq_ops.engine.check import Check
from dq_ops.executors.duckdb import DuckDbExecutor
from dq_ops.model.errors import DataError, SuiteError
from dq_ops.sources.arrow import ArrowSource
from dq_ops.sql.aggregates import count_if
from dq_ops.sql.expr import TRUE, Expr, any_of, case, lit
from dq_ops.sql.relations import Input
from dq_ops.sql.table import DATA, find_name
from dq_ops.sql.types import TEXT, Type

if TYPE_CHECKING:
    from dq_ops.executors.postgresql import PostgreSqlExecutor
    from dq_ops.executors.spark import SparkExecutor

REASONS = "dq_failed_rules"


@dataclass(frozen=True)
class Selection:
    """Rows that are still inside the database."""

    sql: str
    names: Sequence[str]


class Division(ABC):
    """One query gives each row `reasons` (NULL unless it is bad), `good`, `changed`, and typed columns t0, t1..."""

    good: Any
    bad: Any
    """Both as the engine holds rows, once `divide` has run."""

    def __init__(self, check: Check, wants_good: bool) -> None:
        self.check, self.wants_good = check, wants_good and check.every_row_judged
        self.workspace, self.source = check.workspace, check.workspace.sources[DATA]
        self.notes: list[str] = []
        self.typed: dict[int, Expr] = {}
        self.kept_in_bad = [position for position, name in enumerate(self.source.names) if name != REASONS]
        self.bad_names = [*(self.source.names[position] for position in self.kept_in_bad), REASONS]
        self.bad_columns = [*(f"c{position}" for position in self.kept_in_bad), "reasons"]

    @abstractmethod
    def divide(self) -> None: ...

    @property
    def good_columns(self) -> list[str]:
        return [f"t{n}" if n in self.typed else f"c{n}" for n in range(len(self.source.names))]

    def marked_rows(self) -> str:
        """The query. It also settles which columns are typed."""
        flags = self.check.bad_rows.flags() if self.check.row_count is not None else {}
        failed = Expr("array", Type("array", item=TEXT), *(lit(name).only(flag) for name, flag in flags.items()))
        is_bad = any_of(flags.values())
        is_good = ~is_bad & self._may_load()
        changed = case(*self._type_columns(), otherwise=-1)
        values = {
            "reasons": Expr("compact", failed.type, failed).only(is_bad),
            "good": is_good,
            "changed": case((is_good, changed), otherwise=-1),
        }
        values |= {f"t{position}": value for position, value in self.typed.items()}
        return self.workspace.planner.compiler.extend(Input(DATA), values)

    def both_kinds(self) -> str:
        """The query, with no more than the good and the bad rows need."""
        marked = self.marked_rows()
        columns = dict.fromkeys([*self.good_columns, *self.bad_columns, "good", "changed"])
        return f"SELECT {', '.join(columns)} FROM ({marked}) t"

    def _may_load(self) -> Expr:
        """Rows outside the suite's `where` were not checked, so the suite must say what becomes of them."""
        suite = self.check.suite
        if suite.where is None or not self.wants_good:
            return TRUE
        ((total,),) = self.workspace.executor.fetch(self.workspace.planner.compiler.select(Input(DATA), [count_if()]))
        outside = total - self.check.row_count
        if not outside:
            return TRUE
        rows = f"{outside:,} row{'s are' if outside > 1 else ' is'} outside the suite's `where`"
        if suite.unselected is None:
            raise SuiteError(
                f"{rows}, and so not checked; add `unselected: drop` to the suite to leave such rows out, "
                "or `unselected: keep` to pass them on unchecked"
            )
        is_dropped = suite.unselected == "drop"
        self.notes.append(f"{rows}, and {'left out' if is_dropped else 'passed on unchecked'}")
        return self.check.table.in_suite if is_dropped else TRUE

    def _type_columns(self) -> list[tuple[Expr, int]]:
        """Fills `typed`, and gives for each of them whether that changes a row's value, and its position."""
        tests = []
        for name in self.check.suite.columns if self.wants_good else ():
            position = find_name(name, self.source.names)
            if position is None:
                continue
            column = self.check.table.column(name)
            if (value := declared.typed(column)) is not None:
                self.typed[position] = value
                tests.append((declared.is_changed(column, value), position))
        return tests

    def refuse_changes(self, position: int | None) -> None:
        """Given the highest `changed` of all rows."""
        if position is not None and position >= 0:
            raise DataError(
                f"typing {self.source.names[position]!r} as `columns` says would lose a value of a good row, or "
                "some of its digits: an integer has 64 bits, a number about 15 digits, and a timestamp microseconds; "
                "declare the column as text to keep its values as they are"
            )

    def frames(self) -> tuple[Any, Any]:
        return self.good, self.bad


class InProcess(Division):
    """The engine only says which rows are bad, so their values never pass through it."""

    source: ArrowSource

    def divide(self) -> None:
        executor = cast(DuckDbExecutor, self.workspace.executor)
        marked = self.marked_rows()
        wanted = ", ".join(["row_position", "reasons", "good", "changed", *(f"t{position}" for position in self.typed)])
        needed = "TRUE" if self.typed else "NOT good"
        rows = executor.fetch_by_position(f"SELECT {wanted} FROM ({marked}) WHERE {needed}")
        self.refuse_changes(pc.max(rows["changed"]).as_py())

        rows = rows.sort_by("row_position")
        bad = rows.filter(rows["reasons"].is_valid())
        self.reasons = bad["reasons"].cast(pa.list_(pa.string()))
        self.good_values = rows.filter(rows["good"])
        self.is_bad = np.zeros(self.source.row_count, dtype=bool)
        self.is_bad[bad["row_position"].to_numpy()] = True
        self.is_good = np.ones(self.source.row_count, dtype=bool)
        self.is_good[rows["row_position"].to_numpy()] = rows["good"].to_numpy()

    @cached_property
    def table(self) -> pa.Table:
        return self.source.to_arrow()

    @cached_property
    def good(self) -> pa.Table:
        good = self.table if self.is_good.all() else self.table.filter(self.is_good)
        for position in self.typed:
            good = good.set_column(position, self.source.names[position], self.good_values[f"t{position}"])
        return good.replace_schema_metadata() if self.typed else good  # pandas' would name the old types

    @cached_property
    def bad(self) -> pa.Table:
        return self.table.select(self.kept_in_bad).filter(self.is_bad).append_column(REASONS, self.reasons)

    def frames(self) -> tuple[Any, Any]:
        import pandas as pd

        from dq_ops.sources.frames import rows_where

        nullable: Mapping[pa.DataType, Any] = {pa.int64(): pd.Int64Dtype(), pa.bool_(): pd.BooleanDtype()}
        frame = getattr(self.source, "frame", None)
        frame = self.table.to_pandas(integer_object_nulls=True, ignore_metadata=True) if frame is None else frame
        good, bad = rows_where(frame, self.is_good), rows_where(frame, self.is_bad)
        for position in (position for position in self.typed if position < len(frame.columns)):
            good.isetitem(position, self.good_values[f"t{position}"].to_pandas(types_mapper=nullable.get).array)
        bad[REASONS] = np.fromiter(self.reasons.to_pylist(), dtype=object, count=len(bad))
        return good, bad


class OnSpark(Division):
    def divide(self) -> None:
        from dq_ops.executors.spark import frozen_copy, spark_errors

        executor = cast("SparkExecutor", self.workspace.executor)
        with spark_errors():
            rows = frozen_copy(executor.frame(self.both_kinds()))
            if self.typed:
                self.refuse_changes(rows.selectExpr("max(changed)").collect()[0][0])
        self.good = rows.where("good").select(*self.good_columns).toDF(*self.source.names)
        self.bad = rows.where("reasons IS NOT NULL").select(*self.bad_columns).toDF(*self.bad_names)


class InDatabase(Division):
    def divide(self) -> None:
        executor = cast("PostgreSqlExecutor", self.workspace.executor)
        rows = executor.temporary(self.both_kinds())
        if self.typed:
            self.refuse_changes(executor.fetch(f"SELECT max(changed) FROM {rows}")[0][0])
        good, bad = (f"SELECT {', '.join(columns)} FROM {rows}" for columns in (self.good_columns, self.bad_columns))
        self.good = Selection(f"{good} WHERE good", self.source.names)
        self.bad = Selection(f"{bad} WHERE reasons IS NOT NULL", self.bad_names)


def divide(check: Check, wants_good: bool) -> Division:
    """Without `wants_good` only the bad rows are of use, and nothing about the good ones is refused."""
    kinds: dict[str, type[Division]] = {"pandas": InProcess, "spark": OnSpark, "postgresql": InDatabase}
    division = kinds[check.workspace.executor.dialect.name](check, wants_good)
    division.divide()
    return division
