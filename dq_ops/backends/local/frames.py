"""pandas frames."""

from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from dq_ops.backends.arrow import Array, portable_type
from dq_ops.backends.engine import REASONS
from dq_ops.backends.in_memory import HeldFrame, Pick
from dq_ops.backends.objects import from_objects

NULLABLE = {pa.int64(): pd.Int64Dtype(), pa.bool_(): pd.BooleanDtype()}


class FrameSource(HeldFrame):
    """The frame's columns, then the named levels of its index."""

    def __init__(self, frame: pd.DataFrame) -> None:
        self.frame = frame
        self.row_count = len(frame)
        self.loaded = {}
        columns = [_name(label) for label in frame.columns]
        self._levels = [
            n for n, name in enumerate(frame.index.names) if name is not None and _name(name) not in columns
        ]
        self.names = [*columns, *(_name(frame.index.names[level]) for level in self._levels)]

    def _values(self, position: int) -> "pd.Series[Any] | pd.Index[Any]":
        width = len(self.frame.columns)
        if position < width:
            return self.frame.iloc[:, position]
        return self.frame.index.get_level_values(self._levels[position - width])

    def convert(self, position: int) -> Array:
        return _to_arrow(self._values(position))

    def type_names(self) -> dict[str, str]:
        dtypes = [*self.frame.dtypes, *(self.frame.index.get_level_values(level).dtype for level in self._levels)]
        return {
            name: portable_type(self.loaded[position].type).kind if position in self.loaded else _kind(dtype)
            for position, (name, dtype) in enumerate(zip(self.names, dtypes, strict=True))
        }

    def to_arrow(self, limit: int | None = None) -> pa.Table:
        return pa.table([self.convert(position) for position in range(len(self.names))], names=self.names)

    def inferred_columns(self) -> frozenset[str]:
        return frozenset(name for position, name in enumerate(self.names) if self._values(position).dtype == object)

    def picked_frame(self, pick: Pick) -> pd.DataFrame:
        rows = _rows_where(self.frame, pick.rows.to_numpy(zero_copy_only=False))
        for position, values in pick.typed.items():
            if position < len(self.frame.columns):  # the others are levels of the index
                rows.isetitem(position, values.to_pandas(types_mapper=NULLABLE.get).array)
        if pick.reasons is not None:
            rows[REASONS] = np.fromiter(pick.reasons.to_pylist(), dtype=object, count=len(rows))
        return rows


def _kind(dtype: Any) -> str:
    kinds = {"i": "integer", "u": "integer", "f": "float", "b": "boolean", "M": "timestamp", "m": "duration"}
    return "text" if isinstance(dtype, pd.StringDtype) else kinds.get(dtype.kind, "other")


def _name(label: object) -> str:
    return ".".join(str(part) for part in label if part != "") if isinstance(label, tuple) else str(label)


def _to_arrow(values: "pd.Series[Any] | pd.Index[Any]") -> Array:
    dtype = values.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        codes = pd.Categorical(values).codes
        categories = _to_arrow(dtype.categories)
        if isinstance(categories, pa.ChunkedArray):
            categories = categories.combine_chunks()
        return pa.DictionaryArray.from_arrays(pa.array(codes, mask=codes < 0), categories)
    if isinstance(dtype, pd.SparseDtype):
        return _to_arrow(pd.Series(values.to_numpy()))
    # Arrow would turn a period into its ordinal, and guess the type of objects from the first few.
    if isinstance(dtype, pd.PeriodDtype | pd.IntervalDtype) or dtype == object or dtype.kind == "c":  # noqa: E721
        return from_objects(values.to_numpy(dtype=object))
    return pa.array(values, from_pandas=True)


def _rows_where(frame: pd.DataFrame, keep: Any) -> pd.DataFrame:
    """`frame[keep]`, which pandas would copy row by row: a mask on each column's own array copies whole runs."""
    if keep.all():
        return frame.assign()  # a copy, which under copy-on-write costs nothing

    def masked(position: int) -> "pd.Series[Any]":
        column = frame.iloc[:, position]
        values = column.to_numpy() if isinstance(column.dtype, np.dtype) else column.array
        return pd.Series(values[keep], dtype=column.dtype, copy=False)

    positions = range(frame.shape[1])
    # The largest first, so that no core waits at the end.
    largest_first = sorted(positions, key=lambda position: -frame.iloc[:, position].nbytes)
    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        columns = dict(zip(largest_first, pool.map(masked, largest_first), strict=True))
    rows = pd.DataFrame({position: columns[position] for position in positions}, pd.RangeIndex(keep.sum()), copy=False)
    rows.index = frame.index[keep]
    rows.columns = frame.columns
    rows.attrs = dict(frame.attrs)
    return rows
