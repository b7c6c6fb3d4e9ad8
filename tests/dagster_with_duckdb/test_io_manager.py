"""Assets that Dagster's DuckDB IO manager stores. It needs an environment of its own: `make test-dagster-duckdb`."""

import dagster as dg
import duckdb
import pandas as pd
import pytest
from dagster_duckdb import DuckDBResource
from dagster_duckdb_pandas import DuckDBPandasIOManager
from support.dagster_runs import BAD, GOOD, POSITIVE, SUITE, Deployment, by_partition, over, verdicts

import dq_ops as dq
from dagster_integration import build_asset_checks, checked_asset, checked_multi_asset

pytestmark = pytest.mark.filterwarnings("ignore::dagster.PreviewWarning", "ignore::dagster.BetaWarning")
DAYS = dg.DailyPartitionsDefinition(start_date="2024-03-01", end_date="2024-03-04")
ONE, TWO, THREE = DAYS.get_partition_keys()
BY_DAY = {"partitions_def": DAYS, "metadata": {"partition_expr": "day"}}


class Warehouse(Deployment):
    def __init__(self, instance, path):
        super().__init__(instance)
        self.path = str(path)
        self.store = DuckDBPandasIOManager(database=self.path)

    def amounts(self, table="orders"):
        with duckdb.connect(self.path) as connection:
            return sorted(amount for (amount,) in connection.sql(f"select amount from public.{table}").fetchall())


@pytest.fixture
def warehouse(tmp_path):
    with dg.DagsterInstance.ephemeral(settings={"telemetry": {"enabled": False}}) as instance:
        yield Warehouse(instance, tmp_path / "shop.duckdb")


def rows(context, bad=()):
    """Two for each of the run's days, at times within it."""
    frames = []
    for day in context.partition_keys:
        times = pd.to_datetime([f"{day} 00:00", f"{day} 23:59"])
        frames.append(pd.DataFrame({"day": times, "id": [1, 2], "amount": [5, -5 if day in bad else 5]}))
    return pd.concat(frames)


def test_a_blocked_value_leaves_the_table_as_it_was(warehouse):
    runs = [warehouse.run(gated(value)) for value in (GOOD, BAD)]
    assert ([run.success for run in runs], warehouse.amounts()) == ([True, False], [10, 20, 30, 40])


def gated(value):
    @checked_asset(SUITE)
    def orders() -> pd.DataFrame:
        return value

    return orders


def test_checks_load_a_stored_table_and_its_ref(warehouse):
    @dg.asset
    def orders() -> pd.DataFrame:
        return BAD

    known = dg.asset(name="known")(lambda: GOOD[:3])
    suite = [POSITIVE, dq.ForeignKey(name="known", column="id", ref="known")]
    run = warehouse.run(orders, known, build_asset_checks(orders, suite, refs={"known": known}))
    assert verdicts(run) == {"positive": False, "known": False, "not_empty": True}


@pytest.mark.parametrize("in_place", [False, True])
def test_checks_judge_each_stored_partition_by_itself(warehouse, in_place):
    @dg.asset(**BY_DAY)
    def orders(context) -> pd.DataFrame:
        return rows(context, bad=[TWO])

    table = {"data": "table:public.orders", "connection_resource": "duckdb", "partition_column": "day"}
    assets = [orders, build_asset_checks(orders, SUITE, **(table if in_place else {}))]
    resources = {"duckdb": DuckDBResource(database=warehouse.path)}
    ranged = warehouse.run(*assets, resources=resources, tags=over(ONE, THREE))
    assert by_partition(ranged, "positive") == {ONE: True, TWO: False, THREE: True}
    assert all(by_partition(ranged, "unique_id").values())
    singles = [warehouse.run(*assets, resources=resources, partition_key=day) for day in (ONE, TWO)]
    assert [run.success for run in singles] == [True, False]


def test_a_range_is_written_only_if_every_day_passes(warehouse):
    def load(bad):
        @checked_asset(SUITE, backfill_policy=dg.BackfillPolicy.single_run(), **BY_DAY)
        def orders(context) -> pd.DataFrame:
            return rows(context, bad)

        return warehouse.run(orders, tags=over(ONE, THREE)).success

    assert ([load(bad=[]), load(bad=[THREE])], warehouse.amounts()) == ([True, False], [5] * 6)


def test_multi_partitions(warehouse):
    shops = dg.MultiPartitionsDefinition({"day": DAYS, "shop": dg.StaticPartitionsDefinition(["oslo"])})

    @dg.asset(partitions_def=shops, metadata={"partition_expr": {"day": "day", "shop": "town"}})
    def orders() -> pd.DataFrame:
        return pd.DataFrame({"day": [ONE, TWO], "town": "oslo", "id": 1, "amount": [5, -5]}).astype({"day": "M8[s]"})

    run = warehouse.run(orders, build_asset_checks(orders, SUITE), tags=over(f"{ONE}|oslo", f"{TWO}|oslo"))
    assert by_partition(run, "positive") == {f"{ONE}|oslo": True, f"{TWO}|oslo": False}


def test_a_multi_asset_and_a_sibling_that_is_stored_already(warehouse):
    specs = [dg.AssetSpec("orders", **BY_DAY), dg.AssetSpec("lines", **BY_DAY)]
    suites = {"orders": SUITE, "lines": [dq.ForeignKey(name="ordered", column="id", ref="orders")]}

    @checked_multi_asset(specs=specs, suites=suites, refs={"orders": specs[0]}, can_subset=True)
    def shop(context):
        return rows(context)[:3], rows(context)

    assert warehouse.run(shop, selection=["orders"], tags=over(ONE, TWO)).success
    run = warehouse.run(shop, selection=["lines"], tags=over(ONE, TWO))
    assert by_partition(run, "ordered") == {ONE: True, TWO: False}
