"""What a scan found, as plain data. Only samples and histograms hold cell values, and none of a sensitive column."""

from typing import TYPE_CHECKING, Any, Literal, Self

from pydantic import Field

from dq_ops.model.profile import Bin, Frequency
from dq_ops.model.report import Record

if TYPE_CHECKING:
    import pandas as pd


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
    confidence: float | None = None
    """From 0 to 1, how sure it is that the cells are wrong. None if the rule could not run."""
    message: str
    expected: str
    samples: list[dict[str, Any]] = Field(default_factory=list, repr=False)
    likely: list[str | None] = Field(default_factory=list, repr=False)
    """For each sample, the value that was likely meant. Empty if there is none, and for a sensitive column."""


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


class ScanData(Record):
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
    """The rules that could not run, and then the surest first."""
    notes: list[str] = Field(default_factory=list)

    def __getitem__(self, name: str) -> ColumnScan:
        return {column.name: column for column in self.columns}[name]

    def without_samples(self) -> Self:
        """With no cell value in it."""
        findings = [finding.model_copy(update={"samples": [], "likely": []}) for finding in self.findings]
        columns = [column.model_copy(update={"histogram": [], "frequent": []}) for column in self.columns]
        return self.model_copy(update={"findings": findings, "columns": columns})

    def to_pandas(self) -> "pd.DataFrame":
        """A row for each finding."""
        import pandas as pd

        fields = [name for name in Finding.model_fields if name not in ("samples", "likely")]
        return pd.DataFrame([finding.model_dump() for finding in self.findings], columns=fields)
