"""What a scan found, as plain data. Only samples and histograms hold cell values, and none of a sensitive column."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Literal

from pydantic import Field, PrivateAttr

from dq_ops.model.errors import DataError
from dq_ops.model.report import Record
from dq_ops.model.viewable import Viewable
from dq_ops.profiling.model import Bin, Frequency

if TYPE_CHECKING:
    import pandas as pd

    from dq_ops.suite.model import Suite

Issue = Literal[
    "duplicate", "data_class", "data_type", "format", "capitalization", "missing_spelling", "missing", "out_of_range",
    "rule", "suspect", "suspect_combination",
]  # fmt: skip


class Finding(Record):
    """One rule that some cells fail, or that could not run."""

    issue: Issue
    rule: str
    """The name of its result in a check with `Scan.suite`."""
    columns: list[str]
    """Those that it counts against; none for a problem of the whole table."""
    cells: int | None = None
    """In each of the columns. None if it is not known which cells are at fault."""
    share: float | None = None
    """Of the rows. None if the rule could not run."""
    message: str
    expected: str
    samples: list[dict[str, Any]] = Field(default_factory=list, repr=False)


class ColumnScan(Record):
    name: str
    type: str
    """For text, what most of it reads as."""
    data_class: str | None = None
    sensitive: bool = False
    """Declared so, or it looks personal."""
    missing: int = 0
    flagged: int = 0
    """Cells with at least one problem."""
    score: float | None = None
    """From 0 to 1. None without rows."""
    histogram: list[Bin] = Field(default_factory=list, repr=False)
    """Of numbers and dates, without the outliers."""
    frequent: list[Frequency] = Field(default_factory=list, repr=False)
    """Of text."""


class Scan(Viewable, Record):
    format_version: int = 1
    dataset: str | None = None
    engine: str
    row_count: int
    score: float | None
    """The mean of the columns' scores, times what problems of the whole table leave."""
    flagged: int
    """Cells with at least one problem."""
    columns: list[ColumnScan] = Field(repr=False)
    findings: list[Finding] = Field(repr=False)
    """The largest share first."""
    notes: list[str] = Field(default_factory=list)

    _suite: "Suite | None" = PrivateAttr(None)
    _cells: Callable[[], Any] | None = PrivateAttr(None)

    def __getstate__(self) -> dict[Any, Any]:
        """A pickled scan leaves the data behind."""
        return super().__getstate__() | {"__pydantic_private__": {"_suite": self._suite, "_cells": None}}

    def __getitem__(self, name: str) -> ColumnScan:
        return {column.name: column for column in self.columns}[name]

    @property
    def suite(self) -> "Suite":
        """Every rule that was run, to keep, edit and quarantine on."""
        if self._suite is None:
            raise DataError("this scan has no rules: the table has too few values to learn from, or it was loaded")
        return self._suite

    def cells(self) -> Any:
        """A frame with a row for each problem of each cell: `row` (from 0), `column`, `issue`, `reason`, `value`.

        It reads the data again. It is a Spark frame if the engine is Spark.
        """
        if self._cells is None:
            raise DataError("a saved scan does not hold its cells; scan the data again")
        return self._cells()

    def without_samples(self) -> "Scan":
        """With no cell value in it."""
        findings = [finding.model_copy(update={"samples": []}) for finding in self.findings]
        columns = [column.model_copy(update={"histogram": [], "frequent": []}) for column in self.columns]
        return self.model_copy(update={"findings": findings, "columns": columns})

    def to_pandas(self) -> "pd.DataFrame":
        """A row for each finding."""
        import pandas as pd

        fields = [name for name in Finding.model_fields if name != "samples"]
        return pd.DataFrame([finding.model_dump() for finding in self.findings], columns=fields)
