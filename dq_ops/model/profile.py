"""A profile as plain data. It holds no value of a sensitive column."""

from typing import TYPE_CHECKING, Any

from pydantic import BaseModel

from dq_ops.model.waiver import Flag

if TYPE_CHECKING:
    import pandas as pd

Cell = bool | int | float | str
"""Dates and times are ISO 8601 text."""


class Frequency(BaseModel):
    value: Cell
    count: int
    share: float
    """Of the values that are not missing."""


class Bin(BaseModel):
    """From `low` up to `high`, which only the last of the equal bins includes."""

    low: Cell
    high: Cell
    count: int
    outlying: Flag = False
    """Whether it holds the few values far below or far above the rest. Then it includes `high`."""


class Predictability(BaseModel):
    accuracy: float
    """The share of held-out rows in which naive Bayes finds the value, or its bin, from the other columns."""
    baseline: float
    """The accuracy of always guessing the commonest."""


class ColumnProfile(BaseModel):
    name: str
    stored_type: str
    inferred_type: str
    data_class: str | None = None
    sensitive: bool = False
    """Declared so, or it looks personal. Its extremes, mean, quantiles, histogram and values are left out, and so
    are the formats and lengths that few different values have."""
    missing: int = 0
    missing_share: float = 0
    missing_spellings: dict[str, int] = {}
    """A true null is under `(null)`."""
    unreadable: int = 0
    """Values that are not of the inferred type, or are infinite."""
    time_format: str | None = None
    """For dates in text that are not ISO 8601."""
    distinct: int = 0
    min: Cell | None = None
    max: Cell | None = None
    mean: float | None = None
    stddev: float | None = None
    min_length: int | None = None
    max_length: int | None = None
    quantiles: dict[str, Cell] = {}
    """By percentage, as in `25%`."""
    histogram: list[Bin] = []
    frequent: list[Frequency] = []
    formats: list[Frequency] = []
    """As the `format` rule takes them: `A` is a run of capitals, `a` of small letters and `9` of digits."""
    predictability: Predictability | None = None


class Dependency(BaseModel):
    """Rows that agree in `column` agree in `determines`."""

    column: str
    determines: str
    strength: float
    """The share of rows that have the usual value, not counting the first row of each value of `column`."""


class Correlation(BaseModel):
    columns: tuple[str, str]
    method: str
    """`pearson` for numbers, `cramers_v` for categories."""
    value: float


class ProfileData(BaseModel):
    format_version: int = 1
    dataset: str | None = None
    engine: str
    row_count: int
    sample_rows: int
    estimated: list[str] = []
    """The fields that come from the sample, if that is not the whole table. All others are exact."""
    columns: list[ColumnProfile]
    keys: list[tuple[str, ...]] = []
    """Columns that together are complete and unique, in every row."""
    dependencies: list[Dependency] = []
    correlations: list[Correlation] = []

    def __getitem__(self, name: str) -> ColumnProfile:
        return {column.name: column for column in self.columns}[name]

    def to_pandas(self) -> "pd.DataFrame":
        """A row for each column, and a column for each figure and quantile."""
        import pandas as pd

        def flat(column: ColumnProfile) -> dict[str, Any]:
            return column.model_dump(exclude={"quantiles"}) | column.quantiles

        return pd.DataFrame(map(flat, self.columns))
