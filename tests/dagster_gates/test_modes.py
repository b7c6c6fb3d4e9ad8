"""The modes of loading, from an asset."""

import dagster as dg
import polars as pl
import pyarrow.parquet as pq
from deltalake import DeltaTable

from dagster_integration import checked_asset

SUITE = {"key": ["id"], "rules": [{"rule": "in_range", "column": "n", "min": 0}]}


def materialized(rows, instance=None, **keywords):
    @checked_asset(suite=SUITE, **keywords)
    def orders() -> pl.DataFrame:
        return pl.DataFrame(rows)

    run = dg.materialize([orders], instance=instance, raise_on_error=False)
    return run, {check.check_name: check.passed for check in run.get_asset_check_evaluations()}


def test_an_upsert_is_blocked_by_a_repeated_key(tmp_path):
    load = {"good_to": f"delta:{tmp_path}/orders", "mode": "upsert"}
    loads = [{"id": [1, 2], "n": [1, 1]}, {"id": [3, 3], "n": [1, 2]}, {"id": [2, 4], "n": [5, 5]}]
    (_, first), (_, repeated), (last, _) = (materialized(rows, **load) for rows in loads)
    assert (first["dq_fit_to_load"], repeated["dq_fit_to_load"]) == (True, False)
    stored = DeltaTable(tmp_path / "orders").to_pandas(engine="datafusion")
    assert dict(stored[["id", "n"]].values) == {1: 1, 2: 5, 4: 5}
    metadata = last.asset_materializations_for_node("orders")[0].metadata
    assert [metadata[f"dq_good_rows_{what}"].value for what in ("added", "updated", "removed")] == [1, 1, 0]


def test_each_run_of_an_unpartitioned_asset_appends(tmp_path):
    for _ in range(2):
        run, checks = materialized({"id": [1], "n": [1]}, good_to=str(tmp_path / "orders"), mode="append")
        assert run.success and checks["dq_fit_to_load"]
    assert pq.read_table(tmp_path / "orders")["id"].to_pylist() == [1, 1]
