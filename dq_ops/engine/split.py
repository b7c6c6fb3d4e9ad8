"""Good rows and bad rows. Both come from one evaluation of each row, so every row is in exactly one."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, cast

import numpy as np
import pyarrow as pa

from dq_ops.engine.check import Check
from dq_ops.executors.duckdb import DuckDbExecutor
from dq_ops.model.errors import DataError
from dq_ops.sources.arrow import ArrowSource
from dq_ops.sql import operators, times
from dq_ops.sql.column import Column
from dq_ops.sql.expr import FALSE, Expr, any_of, lit
from dq_ops.sql.relations import Source
from dq_ops.sql.table import DATA, find_name
from dq_ops.sql.types import DATE, INSTANT, INTEGER, TEXT, Type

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


class Division(ABC):
    """One query gives each row `reasons` (NULL if it is good), `lost`, and t0, t1... for the typed columns."""

    def __init__(self, check: Check) -> None:
        self.workspace, self.source = check.workspace, check.workspace.sources[DATA]
        flags = check.bad_flags() if check.row_count is not None else {}
        failed = Expr("array", Type("array", item=TEXT), *(lit(name).only(flag) for name, flag in flags.items()))
        self.bad = any_of(flags.values())
        self.typed: dict[int, Expr] = {}
        lost = FALSE
        for name in check.suite.columns if check.every_row_judged else ():
            position = find_name(name, self.source.names)
            if position is not None and (value := _typed(column := check.table.column(name))) is not None:
                self.typed[position] = value
                lost |= ~column.missing & value.is_null()
        values = {"reasons": Expr("compact", failed.type, failed).only(self.bad), "lost": lost & ~self.bad}
        values |= {f"t{position}": value for position, value in self.typed.items()}
        self.sql = self.workspace.planner.compiler.extend(Source(DATA), values)
        names = self.source.names
        self.kept_in_bad = [position for position, name in enumerate(names) if name != REASONS]
        self.bad_names = [*(names[position] for position in self.kept_in_bad), REASONS]
        self.bad_columns = [*(f"c{position}" for position in self.kept_in_bad), "reasons"]
        self.good_columns = [f"t{n}" if n in self.typed else f"c{n}" for n in range(len(names))]
        self.both = f"SELECT {', '.join({*self.good_columns, *self.bad_columns, 'lost'})} FROM ({self.sql}) t"

    def refuse_losses(self, count: int) -> None:
        if count:
            raise DataError(
                f"{count:,} good rows hold a value that is not of its type under `columns`, and typing would lose it; "
                "are they outside the suite's `where`?"
            )

    @abstractmethod
    def parts(self) -> tuple[Any, Any]:
        """Good and bad, as the engine holds rows."""

    def frames(self) -> tuple[Any, Any]:
        return self.parts()


class InProcess(Division):
    source: ArrowSource

    def __init__(self, check: Check, executor: DuckDbExecutor) -> None:
        super().__init__(check)
        wanted = ", ".join(["row_position", "reasons", "lost", *(f"t{position}" for position in self.typed)])
        rows = executor.fetch_by_position(
            f"SELECT {wanted} FROM ({self.sql}) WHERE {bool(self.typed)} OR reasons IS NOT NULL"
        )
        self.refuse_losses(len(rows.filter(rows["lost"])))
        rows = rows.sort_by("row_position")
        bad, self.good_values = rows.filter(rows["reasons"].is_valid()), rows.filter(rows["reasons"].is_null())
        self.bad_positions, self.reasons = bad["row_position"].to_numpy(), bad["reasons"].cast(pa.list_(pa.string()))
        self.is_good = np.ones(self.source.row_count, dtype=bool)
        self.is_good[self.bad_positions] = False

    def parts(self) -> tuple[pa.Table, pa.Table]:
        table = self.source.to_arrow()
        good = table.filter(self.is_good) if len(self.bad_positions) else table
        for position in self.typed:
            good = good.set_column(position, self.source.names[position], self.good_values[f"t{position}"])
        good = good.replace_schema_metadata() if self.typed else good  # pandas' would name the old types
        return good, table.select(self.kept_in_bad).filter(~self.is_good).append_column(REASONS, self.reasons)

    def frames(self) -> tuple[Any, Any]:
        import pandas as pd

        nullable: Mapping[pa.DataType, Any] = {pa.int64(): pd.Int64Dtype(), pa.bool_(): pd.BooleanDtype()}
        frame = getattr(self.source, "frame", None)
        frame = self.source.to_arrow().to_pandas(integer_object_nulls=True) if frame is None else frame
        good, bad = frame.iloc[self.is_good].copy(deep=False), frame.iloc[self.bad_positions]
        for position in (position for position in self.typed if position < len(frame.columns)):
            good.isetitem(position, self.good_values[f"t{position}"].to_pandas(types_mapper=nullable.get).array)
        reasons = np.fromiter(self.reasons.to_pylist(), dtype=object, count=len(bad))
        return good, bad.assign(**{REASONS: reasons})


class OnSpark(Division):
    def parts(self) -> tuple[Any, Any]:
        from dq_ops.executors.spark import SparkExecutor, frozen_copy, spark_errors

        executor = cast(SparkExecutor, self.workspace.executor)
        with spark_errors():
            rows = frozen_copy(executor.frame(self.both))
            self.refuse_losses(rows.where("lost").count() if self.typed else 0)
        good = rows.where("reasons IS NULL").select(*self.good_columns).toDF(*self.source.names)
        bad = rows.where("reasons IS NOT NULL").select(*self.bad_columns)
        return good, bad.toDF(*self.bad_names)


class InDatabase(Division):
    def parts(self) -> tuple[Any, Any]:
        from dq_ops.executors.postgresql import PostgreSqlExecutor

        executor = cast(PostgreSqlExecutor, self.workspace.executor)
        rows = executor.temporary(self.both)
        self.refuse_losses(executor.fetch(f"SELECT count(*) FROM {rows} WHERE lost")[0][0])
        good = Selection(f"SELECT {', '.join(self.good_columns)} FROM {rows} WHERE reasons IS NULL", self.source.names)
        bad = f"SELECT {', '.join(self.bad_columns)} FROM {rows} WHERE reasons IS NOT NULL"
        return good, Selection(bad, self.bad_names)


def divide(check: Check) -> Division:
    if isinstance(executor := check.workspace.executor, DuckDbExecutor):
        return InProcess(check, executor)
    return OnSpark(check) if executor.dialect.name == "spark" else InDatabase(check)
