"""A step that ends with no verdict must not leave the history green."""

import dagster as dg
import pytest
from support.dagster_runs import DAYS, FIRST, GOOD, SECOND, SUITE, Store, over

import dq_ops as dq
from dagster_integration import DataQualityHistory, build_asset_checks, checked_asset


class Breaking(Store):
    broken = None

    def handle_output(self, context, obj):
        self.break_at("write")
        super().handle_output(context, obj)

    def load_input(self, context):
        self.break_at("load")
        return super().load_input(context)

    def break_at(self, stage):
        if self.broken == stage:
            raise OSError("CANARY")


def states(history):
    return [(state.dataset, state.state) for state in dq.History(history).overview().datasets]


@pytest.mark.parametrize("stage", ["function", "write", "load", "tag"])
def test_a_failure_at_any_stage_is_recorded_and_the_next_good_run_clears_it(deployment, tmp_path, stage):
    history, store = tmp_path / "history.db", Breaking()

    def orders():
        store.break_at("function")
        return GOOD

    assets = [checked_asset(SUITE, history_resource="memory")(orders)]
    if stage == "load":
        assets = [dg.asset(orders), build_asset_checks("orders", SUITE, history_resource="memory")]
    resources = {"io_manager": store, "memory": DataQualityHistory(url=str(history))}
    seen = []
    for store.broken in (None, stage, None):
        deployment.run(*assets, resources=resources, tags={"dq_ops/waivers": "{" if store.broken == "tag" else "[]"})
        seen += states(history)
    assert seen == [("orders", "passed"), ("orders", "failed"), ("orders", "passed")]
    assert b"CANARY" not in history.read_bytes()


def test_each_partition_of_a_range_is_recorded(deployment, tmp_path):
    @checked_asset(SUITE, partitions_def=DAYS, partition_column="day", history=tmp_path / "history.db")
    def orders():
        raise OSError

    deployment.run(orders, tags=over(FIRST, SECOND))
    runs = dq.History(tmp_path / "history.db").runs()
    assert dict(runs[["partition", "status"]].values) == {FIRST: "error", SECOND: "error"}
