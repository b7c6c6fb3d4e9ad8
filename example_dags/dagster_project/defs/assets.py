"""A day of flights is checked before it is stored, and its summary after."""

from pathlib import Path

import dagster as dg
import pandas as pd

import dq_ops as dq
from dagster_integration import build_asset_checks, checked_asset, eager_unless_blocked
from example_dags import nycflights

days = dg.DailyPartitionsDefinition(start_date="2013-01-01", end_date="2014-01-01", timezone="America/New_York")


@dg.asset
def planes() -> pd.DataFrame:
    """Checked by planes_checks/defs.yaml."""
    return nycflights.table("planes")


@dg.asset
def airports() -> pd.DataFrame:
    return nycflights.table("airports")


@checked_asset(
    suite=Path(nycflights.__file__).with_name("flights.yml"),
    refs={"planes": planes, "airports": airports},
    partitions_def=days,
)
def flights(context: dg.AssetExecutionContext) -> pd.DataFrame:
    """The flights that were to leave New York on one day."""
    return nycflights.flights_on(context.partition_key)


@dg.asset(partitions_def=days, automation_condition=eager_unless_blocked())
def delays(flights: pd.DataFrame) -> pd.DataFrame:
    """The mean departure delay at each airport, in minutes."""
    minutes = pd.to_numeric(flights["dep_delay"], errors="coerce")
    return minutes.groupby(flights["origin"]).mean().rename("minutes").reset_index()


delays_checks = build_asset_checks(delays, [dq.RowCount(equals=3), dq.NotNull(column="minutes")])
