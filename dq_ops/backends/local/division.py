"""Good rows and bad rows in this process. The engine only says which are which, so no value passes through it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dq_ops.backends.engine import Division, Marking
from dq_ops.backends.in_memory import ArrowSource, HeldFrame, Pick
from dq_ops.backends.source import Source


@dataclass
class LocalDivision(Division):
    data: ArrowSource
    marking: Marking
    marks: pa.Table
    """What the marking says, in the order of `row_position`. Unless it types columns, good rows are left out."""

    def _good(self) -> Pick:
        is_good = np.ones(self.data.row_count, dtype=bool)
        is_good[self.marks["row_position"].to_numpy()] = self.marks["good"].to_numpy()
        typed = {position: self.marks[f"t{position}"].filter(self.marks["good"]) for position in self.marking.typed}
        return Pick(is_good, typed)

    def _bad(self) -> Pick:
        is_bad = np.zeros(self.data.row_count, dtype=bool)
        is_bad[self.marks["row_position"].to_numpy()] = self.marks["reasons"].is_valid().to_numpy()
        return Pick(is_bad, reasons=self.marks["reasons"].drop_null().cast(pa.list_(pa.string())))

    @cached_property
    def _as_arrow(self) -> ArrowSource:
        """Converted once, for both targets."""
        return ArrowSource(self.data.to_arrow())

    def highest_changed(self) -> int | None:
        highest: int | None = pc.max(self.marks["changed"]).as_py()
        return highest

    def good(self) -> Source:
        return ArrowSource(self._as_arrow.picked(self._good()))

    def bad(self) -> Source:
        return ArrowSource(self._as_arrow.picked(self._bad()))

    def frames(self) -> tuple[Any, Any]:
        """In the kind of frame that was given. What was no frame, such as a file, gives pandas frames."""
        data = self.data
        if not isinstance(data, HeldFrame):
            from dq_ops.backends.local.frames import FrameSource

            data = FrameSource(data.to_arrow().to_pandas(integer_object_nulls=True, ignore_metadata=True))
        return data.picked_frame(self._good()), data.picked_frame(self._bad())
