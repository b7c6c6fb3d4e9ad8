"""Rules on a load as a whole: how many rows it has, and how recent they are. Both need earlier loads to go by."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import pairwise
from statistics import median_low
from typing import Any

import numpy as np

from dq_ops.explore.sample import Sample
from dq_ops.explore.suggesting.batches import Batches, Suggestion, suggestion
from dq_ops.explore.suggesting.rounding import rounded
from dq_ops.learning.sampled import SampledColumn
from dq_ops.model.errors import SuiteError
from dq_ops.model.values import show, show_all
from dq_ops.sql import types

FEWEST_LOADS, MOST_LOADS = 4, 90
HOUR, DAY, WEEK = timedelta(hours=1), timedelta(days=1), timedelta(weeks=1)
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


@dataclass(frozen=True)
class Loads:
    """Earlier loads that were accepted, the oldest first."""

    rows: list[int]
    times: list[datetime]
    lag: timedelta
    """From the time that a load stands for until it is checked."""
    recorded: bool
    """Whether they were truly loads, and not just the days of a table."""

    @classmethod
    def in_history(cls, history: Any, suite: str, dataset: str | None, address: str | None) -> "Loads":
        from dq_ops.history.entries import Entries  # SQLAlchemy is slow to import
        from dq_ops.history.series import names_of

        runs = Entries(history).runs(dataset=dataset)
        if not dataset:
            # The data's own series, or else the suite's, or else the only one that there is.
            own = [address, *names_of(address, "")] if address else []
            fitting = (runs[runs["dataset"].isin(own)], runs[runs["suite"] == suite], runs)
            runs = next((each for each in fitting if len(each)), runs)
        if runs["dataset"].nunique() > 1:
            names = show_all(sorted(runs["dataset"].unique()))
            raise SuiteError(f"the history has several datasets; give `dataset`, as one of {names}")
        runs = runs[~runs["blocked"].astype(bool) & runs["row_count"].notna()]
        runs = runs.assign(at=runs["partition_at"].fillna(runs["checked_at"]))
        runs = runs.sort_values("at", kind="stable").drop_duplicates("partition", keep="last").tail(MOST_LOADS)
        if len(runs) < FEWEST_LOADS:
            of = f" of {dataset!r}" if dataset else ""
            raise SuiteError(
                f"the history has {len(runs)} accepted runs{of}, and volume and freshness need {FEWEST_LOADS}; "
                "leave `history` out until it has them"
            )
        lag = median_low((runs["checked_at"] - runs["at"]).tail(5)).to_pytimedelta()
        times = [moment.to_pydatetime() for moment in runs["at"]]
        return cls(runs["row_count"].astype(int).tolist(), times, lag, recorded=True)

    @classmethod
    def in_table(cls, batches: Batches) -> "Loads | None":
        """Its days, if it has a week of them. The first and the last may be cut short."""
        if batches.clock is None or batches.unit != "days":
            return None
        moments = _microseconds(batches.clock)
        days, counts = np.unique(moments[~np.isnan(moments)] // types.DAY, return_counts=True)
        if len(days) < WEEK.days or not 0 < days[0] < days[-1] < 10**5:
            return None
        rows = [int(count / batches.drawn) for count in counts[1:-1]]
        return cls(rows, [EPOCH + DAY * day for day in days], DAY, recorded=False)

    @property
    def evidence(self) -> str:
        return f"{len(self.rows)} {'accepted loads' if self.recorded else 'whole days'}"


def load_rules(
    loads: Loads, sample: Sample, columns: Sequence[SampledColumn], batches: Batches
) -> Iterator[Suggestion]:
    """They only warn unless there is a record of the loads, and this data passes."""
    yield from _volume(loads, sample.row_count)
    yield from _freshness(loads, columns, batches.clock, sample.table.context.now)


def _volume(loads: Loads, rows: int) -> Iterator[Suggestion]:
    least = int(rounded(min(loads.rows) / 2, up=False))
    evidence = f"{loads.evidence} had from {min(loads.rows):,} to {max(loads.rows):,} rows"
    if not loads.recorded:
        evidence += "; if a load is a day, let it block"
    elif rows < least:
        evidence += f", but this data has only {rows:,}"
    if least:
        yield suggestion("row_count", evidence, loads.recorded and rows >= least, proven=True, min=least)
    if loads.recorded:
        evidence = "it follows growth and the days of the week, in runs that are given the history"
        yield suggestion("anomaly", evidence, sure=False, metric={"rule": "row_count"})


def _freshness(
    loads: Loads, columns: Sequence[SampledColumn], clock: SampledColumn | None, now: datetime
) -> Iterator[Suggestion]:
    ages = {values: _age(values, now) for values in columns}
    past = [values for values in columns if ages[values] > -DAY]  # a due date says nothing of a load
    if not past:
        return
    newest = min(past, key=lambda values: (ages[values] // DAY, values is not clock))
    gap = max(later - earlier for earlier, later in pairwise(loads.times))
    # A longer lag is that of a backfill.
    lag = loads.lag if timedelta() < loads.lag <= max(WEEK, 2 * gap) else timedelta()
    allowance = lag + 2 * gap
    unit = DAY if allowance > DAY else HOUR
    max_age = max(math.ceil(allowance / unit), 1) * unit
    is_fresh = ages[newest] <= max_age
    if not (is_fresh or loads.recorded):
        return  # an old extract
    evidence = f"{loads.evidence} were at most {show(HOUR * math.ceil(gap / HOUR))} apart, and one may be missed"
    if not is_fresh:
        evidence += "; this data is older than that, so it only warns"
    yield suggestion("freshness", evidence, loads.recorded and is_fresh, column=newest.name, max_age=max_age)


def _microseconds(values: SampledColumn) -> Any:
    return values.numbers * (1 if values.type == "timestamp" else types.DAY)


def _age(values: SampledColumn, now: datetime) -> timedelta:
    """Of the newest value. A date lasts until the end of its day."""
    newest = float(np.nanmax(_microseconds(values))) + (types.DAY if values.type == "date" else 0)
    age = now - EPOCH - timedelta(microseconds=newest)
    return max(age, timedelta()) if age >= -DAY else age
