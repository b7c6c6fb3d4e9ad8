"""A Polars frame is checked, and published as one day of a Delta table.

It needs Polars and the extra `delta`. From the repository's root: dagster dev -m example_dags.dagster_project.lakehouse
"""

from datetime import date

import dagster as dg
import polars as pl

import dq_ops as dq
from dagster_integration import checked_asset
from example_dags import nycflights
from example_dags.dagster_project.defs.assets import days
from example_dags.workdir import WORKDIR

LAKE = WORKDIR / "lake"
SUITE = dq.Suite(
    name="departures",
    rules=[dq.NotNull(column="dep_delay"), dq.InRange(column="dep_delay", min=-60, max=1440)],
    max_bad_rate=0.1,  # a few cancelled flights go to quarantine, and a day of them blocks the load
)


@checked_asset(
    suite=SUITE,
    partitions_def=days,
    good_to=lambda context: f"delta:{LAKE}/departures",
    partition_column="day",
)
def departures(context: dg.AssetExecutionContext) -> pl.DataFrame:
    """A rerun replaces its own day, in one commit."""
    flights = pl.from_pandas(nycflights.flights_on(context.partition_key))
    return flights.select(
        "carrier",
        "flight",
        "origin",
        pl.col("dep_delay").cast(pl.Float64, strict=False),
        day=pl.lit(date.fromisoformat(context.partition_key)),
    )
