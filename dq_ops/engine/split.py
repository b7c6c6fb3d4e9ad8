"""Good rows and bad rows. Both come from one evaluation of each row, so every row is in exactly one."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, cast

import numpy as np
import pyarrow as pa

from dq_ops.engine.check import Check
from dq_ops.executors.duckdb import DuckDbExecutor
from dq_ops.model.errors import DataError
from dq_ops.sources.arrow import ArrowSource
from dq_ops.sql import operators, times
from dq_ops.sql.column import Column
from dq_ops.sql.expr import FALSE, Expr, any_of, lit
from dq_ops.sql.relations import Input
from dq_ops.sql.table import DATA, find_name
from dq_ops.sql.types import DATE, INSTANT, INTEGER, TEXT, Type

if TYPE_CHECKING:
    from dq_ops.executors.postgresql import PostgreSqlExecutor
    from dq_ops.executors.spark import SparkExecutor

REASONS = "dq_failed_rules"


@dataclass(frozen=True)
class Selection:
    """Rows that are still inside the database."""

    sql: str
    names: Sequence[str]


def _typed(column: Column) -> Expr | None:
    """A declared column in the engine's own type."""
    match column.declared and column.declared.type:
        case "date" if column.type != DATE:
            return Expr("store_date", DATE, times.date_of(column.moment, column.table.zone))
        case "timestamp" if column.type.kind != "timestamp":
            return Expr("store_instant", INSTANT, column.instant)
        case "integer" if column.type != INTEGER:
            number = column.number
            return operators.cast(number.only((abs(number) < 2**63) & (number % 1).eq(0)), INTEGER)
        case "number" if column.is_text:
            return column.real
        case "boolean" if column.type.kind != "boolean":
            return column.boolean
    return None


class Division:
    """One query gives each row `reasons` (NULL if it is good), `lost`, and t0, t1... for the typed columns."""

    good: Any
    bad: Any
    """Both as the engine holds rows."""

    def __init__(self, check: Check) -> None:
        self.workspace, self.source = check.workspace, check.workspace.sources[DATA]
        flags = check.bad_flags() if check.row_count is not None else {}
        failed = Expr("array", Type("array", item=TEXT), *(lit(name).only(flag) for name, flag in flags.items()))
        is_bad, lost, names = any_of(flags.values()), FALSE, self.source.names
        self.typed: dict[int, Expr] = {}
        for name in check.suite.columns if check.every_row_judged else ():
            position = find_name(name, names)
            if position is not None and (value := _typed(column := check.table.column(name))) is not None:
                self.typed[position] = value
                lost |= ~column.missing & value.is_null()
                if value.type.kind == "float":  # a long id or amount would be rounded
                    lost |= ((abs(value) > 2**53 - 1) & ~column.text.matches("[eE]", whole=False)).is_true()
        values = {"reasons": Expr("compact", failed.type, failed).only(is_bad), "lost": lost & ~is_bad}
        values |= {f"t{position}": value for position, value in self.typed.items()}
        self.sql = self.workspace.planner.compiler.extend(Input(DATA), values)
        self.kept_in_bad = [position for position, name in enumerate(names) if name != REASONS]
        self.bad_names = [*(names[position] for position in self.kept_in_bad), REASONS]
        self.bad_columns = [*(f"c{position}" for position in self.kept_in_bad), "reasons"]
        self.good_columns = [f"t{n}" if n in self.typed else f"c{n}" for n in range(len(names))]
        self.both = f"SELECT {', '.join({*self.good_columns, *self.bad_columns, 'lost'})} FROM ({self.sql}) t"

    def refuse_losses(self, count: int) -> None:
        if count:
            raise DataError(
                f"{count:,} good rows hold a value that is not of its type under `columns`, and typing would lose it; "
                "is it outside the suite's `where`, or too large for 64 bits?"
            )

    def frames(self) -> tuple[Any, Any]:
        return self.good, self.bad


class InProcess(Division):
    """The engine only says which rows are bad, so their values never pass through it."""

    source: ArrowSource

    def __init__(self, check: Check, executor: DuckDbExecutor) -> None:
        super().__init__(check)
        wanted = ", ".join(["row_position", "reasons", "lost", *(f"t{position}" for position in self.typed)])
        needed = "TRUE" if self.typed else "reasons IS NOT NULL"
        rows = executor.fetch_by_position(f"SELECT {wanted} FROM ({self.sql}) WHERE {needed}")
        self.refuse_losses(len(rows.filter(rows["lost"])))
        rows = rows.sort_by("row_position")
        bad, self.good_values = rows.filter(rows["reasons"].is_valid()), rows.filter(rows["reasons"].is_null())
        self.reasons = bad["reasons"].cast(pa.list_(pa.string()))
        self.is_good = np.ones(self.source.row_count, dtype=bool)
        self.is_good[bad["row_position"].to_numpy()] = False

    @cached_property
    def table(self) -> pa.Table:
        return self.source.to_arrow()

    @cached_property
    def good(self) -> pa.Table:
        good = self.table.filter(self.is_good) if len(self.reasons) else self.table
        for position in self.typed:
            good = good.set_column(position, self.source.names[position], self.good_values[f"t{position}"])
        return good.replace_schema_metadata() if self.typed else good  # pandas' would name the old types

    @cached_property
    def bad(self) -> pa.Table:
        return self.table.select(self.kept_in_bad).filter(~self.is_good).append_column(REASONS, self.reasons)

    def frames(self) -> tuple[Any, Any]:
        import pandas as pd

        from dq_ops.sources.frames import rows_where

        nullable: Mapping[pa.DataType, Any] = {pa.int64(): pd.Int64Dtype(), pa.bool_(): pd.BooleanDtype()}
        frame = getattr(self.source, "frame", None)
        frame = self.table.to_pandas(integer_object_nulls=True, ignore_metadata=True) if frame is None else frame
        good, bad = rows_where(frame, self.is_good), rows_where(frame, ~self.is_good)
        for position in (position for position in self.typed if position < len(frame.columns)):
            good.isetitem(position, self.good_values[f"t{position}"].to_pandas(types_mapper=nullable.get).array)
        bad[REASONS] = np.fromiter(self.reasons.to_pylist(), dtype=object, count=len(bad))
        return good, bad


class OnSpark(Division):
    def __init__(self, check: Check, executor: "SparkExecutor") -> None:
        from dq_ops.executors.spark import frozen_copy, spark_errors

        super().__init__(check)
        with spark_errors():
            rows = frozen_copy(executor.frame(self.both))
            self.refuse_losses(rows.where("lost").count() if self.typed else 0)
        self.good = rows.where("reasons IS NULL").select(*self.good_columns).toDF(*self.source.names)
        self.bad = rows.where("reasons IS NOT NULL").select(*self.bad_columns).toDF(*self.bad_names)


class InDatabase(Division):
    def __init__(self, check: Check, executor: "PostgreSqlExecutor") -> None:
        super().__init__(check)
        rows = executor.temporary(self.both)
        self.refuse_losses(executor.fetch(f"SELECT count(*) FROM {rows} WHERE lost")[0][0])
        good, bad = (f"SELECT {', '.join(columns)} FROM {rows}" for columns in (self.good_columns, self.bad_columns))
        self.good = Selection(f"{good} WHERE reasons IS NULL", self.source.names)
        self.bad = Selection(f"{bad} WHERE reasons IS NOT NULL", self.bad_names)


def divide(check: Check) -> Division:
    executor: Any = check.workspace.executor
    divisions = {"pandas": InProcess, "spark": OnSpark, "postgresql": InDatabase}
    return cast(Division, divisions[executor.dialect.name](check, executor))
