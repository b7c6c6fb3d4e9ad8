"""A scan as users hold it."""

from collections.abc import Callable
from typing import Any

from pydantic import PrivateAttr

from dq_ops.model.errors import DataError
from dq_ops.model.scan import ScanData
from dq_ops.reporters.views import Viewable
from dq_ops.suite.model import Suite


class Scan(Viewable, ScanData):
    """What a scan found, with the rules that found it and the way to its cells."""

    _suite: Suite | None = PrivateAttr(None)
    _cells: Callable[[], Any] | None = PrivateAttr(None)

    def __getstate__(self) -> dict[Any, Any]:
        """A pickled scan leaves the data behind."""
        return super().__getstate__() | {"__pydantic_private__": {"_suite": self._suite, "_cells": None}}

    @property
    def suite(self) -> Suite:
        """Every rule that was run, to keep, edit and quarantine on."""
        if self._suite is None:
            raise DataError("this scan has no rules: the table has too few values to learn from, or it was loaded")
        return self._suite

    def cells(self) -> Any:
        """A frame with a row for each problem of each cell: `row` (from 0), `column`, `issue`, `reason`, `value`,
        `confidence`, and `likely`, the value that was likely meant.

        It reads the data again. It is a Spark frame if the engine is Spark.
        """
        if self._cells is None:
            raise DataError("a saved scan does not hold its cells; scan the data again")
        return self._cells()
