"""Good rows and bad rows in this process. The engine only says which are which, so no value passes through it."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dq_ops.backends.engine import REASONS, Division, Marking
from dq_ops.backends.in_memory import ArrowSource
from dq_ops.backends.source import Source


@dataclass
class LocalDivision(Division):
    data: ArrowSource
    marking: Marking
    marks: pa.Table
    """What the marking says, in the order of `row_position`. Unless it types columns, good rows are left out."""

    @cached_property
    def _table(self) -> pa.Table:
        return self.data.to_arrow()

    @cached_property
    def _is_good(self) -> Any:
        is_good = np.ones(self.data.row_count, dtype=bool)
        is_good[self.marks["row_position"].to_numpy()] = self.marks["good"].to_numpy()
        return is_good

    @cached_property
    def _is_bad(self) -> Any:
        is_bad = np.zeros(self.data.row_count, dtype=bool)
        is_bad[self.marks["row_position"].to_numpy()] = self.marks["reasons"].is_valid().to_numpy()
        return is_bad

    def _reasons(self) -> pa.ChunkedArray:
        return self.marks["reasons"].drop_null().cast(pa.list_(pa.string()))

    def _typed(self, position: int) -> pa.ChunkedArray:
        return self.marks[f"t{position}"].filter(self.marks["good"])

    def highest_changed(self) -> int | None:
        highest: int | None = pc.max(self.marks["changed"]).as_py()
        return highest

    def good(self) -> Source:
        good = self._table if self._is_good.all() else self._table.filter(self._is_good)
        for position in self.marking.typed:
            good = good.set_column(position, self.data.names[position], self._typed(position))
        if self.marking.typed:
            good = good.replace_schema_metadata()  # pandas' would name the old types
        return ArrowSource(good)

    def bad(self) -> Source:
        bad = self._table.select(self.marking.kept_in_bad).filter(self._is_bad)
        return ArrowSource(bad.append_column(REASONS, self._reasons()))

    def frames(self) -> tuple[Any, Any]:
        import pandas as pd

        from dq_ops.backends.local.frames import FrameSource, rows_where

        if isinstance(self.data, FrameSource):
            frame = self.data.frame
        else:
            frame = self._table.to_pandas(integer_object_nulls=True, ignore_metadata=True)
        good = rows_where(frame, self._is_good)
        nullable: Mapping[pa.DataType, Any] = {pa.int64(): pd.Int64Dtype(), pa.bool_(): pd.BooleanDtype()}
        for position in self.marking.typed:
            if position < len(frame.columns):  # the others are levels of the index
                good.isetitem(position, self._typed(position).to_pandas(types_mapper=nullable.get).array)
        bad = rows_where(frame, self._is_bad)
        bad[REASONS] = np.fromiter(self._reasons().to_pylist(), dtype=object, count=len(bad))
        return good, bad
