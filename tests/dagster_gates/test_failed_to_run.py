"""A step that ends with no verdict must not leave the history green."""

import dagster as dg
import pytest
from support.dagster_runs import BAD, DAYS, FIRST, GOOD, SECOND, SUITE, Store, over

import dq_ops as dq
from dagster_integration import DataQualityHistory, build_asset_checks, checked_asset, checked_multi_asset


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


def statuses(history):
    return list(dq.History(history).runs()["status"])


@pytest.mark.parametrize("ending", ["blocked", "raised"])
@pytest.mark.parametrize("keyword", ["states", "good_to"])
def test_a_day_that_passed_but_was_not_stored_gives_way_to_the_one_that_was(deployment, tmp_path, keyword, ending):
    history = tmp_path / "history.db"
    unchanged = {"type": "absolute_change", "max_increase": 0, "max_decrease": 0}
    anomaly = {"rule": "anomaly", "metric": {"rule": "row_count"}, "strategy": unchanged, "severity": "warn"}
    suite = SUITE | {"rules": [*SUITE["rules"], anomaly]}
    keywords = {"partitions_def": DAYS, "history": history, keyword: tmp_path / keyword}
    later = BAD.assign(id=[5, 6, 7, 8]) if ending == "blocked" else tmp_path / "absent.csv"
    values = iter([GOOD, {FIRST: GOOD[:1], SECOND: later}, GOOD.assign(id=[5, 6, 7, 8])])
    orders = checked_asset(suite, name="orders", dataset="orders", **keywords)(lambda: next(values))

    assert deployment.run(orders, partition_key=FIRST).success
    assert not deployment.run(orders, tags=over(FIRST, SECOND)).success
    assert statuses(history) == ["error", "fail" if ending == "blocked" else "error"]

    assert deployment.run(orders, partition_key=SECOND).success
    last = dq.History(history).report("orders", partition=SECOND)
    assert last["anomaly_row_count"].band == (len(GOOD), len(GOOD))
    assert last.row_count == len(GOOD) * (2 if keyword == "states" else 1)


def test_the_days_that_passed_after_the_write_stay_passed(deployment, tmp_path):
    value = BAD.assign(day=[SECOND, SECOND, FIRST, FIRST])
    orders = dg.asset(name="orders", partitions_def=DAYS)(lambda: value)
    checks = build_asset_checks(orders, SUITE, partition_column="day", history=tmp_path / "history.db")
    deployment.run(orders, checks, tags=over(FIRST, SECOND))
    assert statuses(tmp_path / "history.db") == ["pass", "fail"]


@pytest.mark.parametrize(("other", "expected"), [(BAD, ["error", "fail"]), (GOOD, ["pass", "pass"])])
def test_an_output_with_a_target_has_one_entry_that_says_whether_it_loaded(deployment, tmp_path, other, expected):
    @checked_multi_asset(
        specs=[dg.AssetSpec("a"), dg.AssetSpec("b")],
        suites={"a": SUITE, "b": SUITE},
        per_asset={"a": {"good_to": tmp_path / "loaded"}},
        history=tmp_path / "history.db",
    )
    def shop():
        return GOOD, other

    deployment.run(shop)
    assert statuses(tmp_path / "history.db") == expected
