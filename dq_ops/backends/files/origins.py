"""From the positions of rows to the files and lines that they came from."""

from collections.abc import Sequence
from itertools import accumulate

import numpy as np
import pyarrow as pa

from dq_ops.backends.files.lines import Numbers
from dq_ops.backends.files.reader import Run
from dq_ops.backends.source import Origins


class RunIndex:
    """All the runs of a source, in order."""

    def __init__(self, runs: Sequence[Run]) -> None:
        self._runs = runs
        self._starts = np.fromiter(accumulate((run.rows for run in runs), initial=0), np.intp)
        self._labels = pa.array([run.file.label for run in runs], pa.string())

    def origins(self, positions: Numbers) -> Origins:
        """Only the runs that hold one of these rows are asked for lines."""
        distinct, places = np.unique(positions, return_inverse=True)
        bounds = distinct.searchsorted(self._starts)
        lines = np.zeros(len(distinct), np.int64)
        for number in np.flatnonzero(np.diff(bounds)).tolist():
            find_lines = self._runs[number].lines
            if find_lines:
                own = slice(bounds[number], bounds[number + 1])
                lines[own] = find_lines(distinct[own] - self._starts[number])
        lines = lines[places]
        files = self._labels.take(self._starts.searchsorted(positions, side="right") - 1)
        return Origins(files, pa.array(lines, mask=lines == 0))
