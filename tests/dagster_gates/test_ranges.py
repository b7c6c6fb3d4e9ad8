"""One run over a range of partitions."""

import json
from datetime import UTC, date, datetime

import dagster as dg
import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from deltalake import DeltaTable
from support.dagster_runs import POSITIVE, UNIQUE, by_partition, failure, metadata, over
from support.receivers import webhook

import dq_ops as dq
from dagster_integration import build_asset_checks, checked_asset, no_dep_blocked

DAYS = dg.DailyPartitionsDefinition(start_date="2024-03-01", end_date="2024-03-05", timezone="Europe/Oslo")
ONE, TWO, THREE, FOUR = DAYS.get_partition_keys()
RANGE = over(ONE, THREE)
SUITE = {"name": "orders", "rules": [POSITIVE, UNIQUE]}
SHOPS = dg.MultiPartitionsDefinition({"day": DAYS, "shop": dg.StaticPartitionsDefinition(["bergen", "oslo"])})


def rows(*days, bad=()):
    """Each day has the ids 1 and 2, which are unique only within it."""
    records = [(day, id, -5 if day in bad and id == 2 else 5) for day in days for id in (1, 2)]
    return pd.DataFrame(records, columns=["day", "id", "amount"])


def before(value, suite=SUITE, partitions_def=DAYS, **keywords):
    keywords.setdefault("partition_column", "day")
    return [checked_asset(suite, name="orders", partitions_def=partitions_def, **keywords)(lambda: value)]


def after(value, suite=SUITE, partitions_def=DAYS, **keywords):
    keywords.setdefault("partition_column", "day")
    orders = dg.asset(name="orders", partitions_def=partitions_def)(lambda: value)
    return [orders, build_asset_checks(orders, suite, **keywords)]


@pytest.fixture(params=[before, after])
def gate(request):
    return request.param


@dg.asset(partitions_def=DAYS)
def total(orders):
    return orders["amount"].sum()


def test_each_partition_gets_its_own_results_and_materialization(deployment, gate):
    run = deployment.run(*gate(rows(ONE, TWO, THREE)), total, tags=RANGE)
    assert deployment.stored[f"total@{ONE}...{THREE}"] == 30
    assert by_partition(run, "unique_id") == {ONE: True, TWO: True, THREE: True}
    records = deployment.instance.fetch_materializations(dg.AssetKey("orders"), 9).records
    made = {record.partition_key: record.storage_id for record in records}
    for evaluation in run.get_asset_check_evaluations():
        assert evaluation.target_materialization_data.storage_id == made[evaluation.partition]


def test_one_bad_day_blocks_and_has_its_own_history_report_and_alert(deployment, gate, tmp_path):
    lenient = SUITE | {"max_bad_rate": 0.2}  # 1 bad row of 6 would pass
    history = tmp_path / "history.db"
    with webhook() as hook:
        orders = gate(
            rows(ONE, TWO, THREE, bad=[TWO]), lenient, history=history, report_to=tmp_path / "r.json", alert_to=hook.url
        )
        run = deployment.run(*orders, total, tags=RANGE)

    assert by_partition(run, "bad_rate") == {ONE: True, TWO: False, THREE: True}
    assert f"orders [{TWO}]: BLOCKED" in failure(run)
    assert set(deployment.stored) == (set() if gate is before else {f"orders@{ONE}...{THREE}"})
    runs = dq.History(history).runs()
    others = "error" if gate is before else "pass"  # they passed, but only the second gate lets them be stored
    assert dict(runs[["partition", "status"]].values) == {ONE: others, TWO: "fail", THREE: others}
    (post,) = hook.posts
    assert f"r.{TWO}.json" in post.text
    for evaluation in run.get_asset_check_evaluations():
        report = dq.Report.read(metadata(evaluation)["report"])
        assert (report.partition, report.row_count) == (evaluation.partition, 2)
        assert report.now == DAYS.time_window_for_partition_key(evaluation.partition).end


def test_automation_waits_only_for_the_bad_day(deployment):
    @dg.asset(partitions_def=DAYS, deps=["orders"], automation_condition=no_dep_blocked())
    def revenue(): ...

    orders = after(rows(ONE, TWO, THREE, bad=[TWO]))
    deployment.run(*orders, tags=RANGE)
    defs = dg.Definitions([orders[0], revenue], asset_checks=[orders[1]])
    result = dg.evaluate_automation_conditions(defs, deployment.instance)
    assert result.get_requested_partitions(revenue.key) == {ONE, THREE}


@pytest.mark.parametrize("allow_empty", [False, True])
def test_a_day_with_no_rows_is_judged_too(deployment, allow_empty):
    run = deployment.run(*before(rows(ONE, THREE), SUITE | {"allow_empty": allow_empty}), tags=RANGE)
    assert (run.success, by_partition(run, "not_empty")) == (allow_empty, {ONE: True, TWO: allow_empty, THREE: True})


@pytest.mark.parametrize("stray", [FOUR, None, "CANARY"])
@pytest.mark.parametrize("days", [[ONE], [ONE, TWO]])
def test_a_row_of_no_partition_of_the_run_blocks(deployment, stray, days):
    run = deployment.run(*before(rows(*days, stray)), tags=over(days[0], days[-1]))
    assert "orders has 2 rows outside the partition" in failure(run)
    assert (by_partition(run, "dq_fit_to_load"), deployment.stored) == (dict.fromkeys(days, False), {})
    assert "CANARY" not in deployment.everything_recorded(run)


def test_a_waiver_is_for_its_own_day(deployment):
    orders = before(rows(ONE, TWO, THREE, bad=[ONE, TWO]))
    waivers = [{"rule": "positive", "partition": day, "reason": "a refund", "by": "ada"} for day in (ONE, TWO)]
    first, both = (deployment.run(*orders, tags=RANGE | {"dq_ops/waivers": json.dumps(waivers[:n])}) for n in (1, 2))
    assert (by_partition(first, "positive"), both.success) == ({ONE: True, TWO: False, THREE: True}, True)


def test_a_day_is_compared_with_the_one_before_it_in_the_range(deployment, tmp_path):
    suite = [dq.Anomaly(name="volume", metric=dq.RowCount(), strategy={"type": "relative_change", "max_decrease": 0.4})]
    run = deployment.run(*before(rows(ONE, TWO, THREE)[:5], suite, history=tmp_path / "history.db"), tags=RANGE)
    assert by_partition(run, "volume") == {ONE: True, TWO: True, THREE: False}


@pytest.mark.parametrize(
    "times",
    [
        [date(2024, 3, 1), date(2024, 3, 2), date(2024, 3, 2)],
        [datetime(2024, 3, 1, 23, 59), datetime(2024, 3, 2), datetime(2024, 3, 2, 23, 59)],
        [datetime(2024, 2, 29, 23, tzinfo=UTC), datetime(2024, 3, 1, 23, tzinfo=UTC), datetime(2024, 3, 2, tzinfo=UTC)],
        ["2024-03-01 23:30:00", "2024-03-01T23:30:00Z", TWO],
    ],
    ids=["dates", "local times", "instants", "text"],
)
def test_a_time_belongs_to_its_window_in_the_partitions_zone(deployment, times):
    run = deployment.run(*before(pd.DataFrame({"day": times}), [dq.NotNull(column="day")]), tags=over(ONE, TWO))
    made = run.asset_materializations_for_node("orders")
    assert {each.partition: metadata(each)["dq_row_count"] for each in made} == {ONE: 1, TWO: 2}


KINDS = {
    "pandas": lambda frame: frame,
    "lazy": lambda frame: pl.from_pandas(frame).lazy(),
    "stream": lambda frame: pa.table(frame).to_reader(),
    "relation": lambda frame: duckdb.from_arrow(pa.table(frame)),
}


@pytest.mark.parametrize("good_rows_only", [False, True])
@pytest.mark.parametrize("kind", KINDS)
def test_what_is_stored_is_what_was_checked(deployment, kind, good_rows_only):
    value = KINDS[kind](rows(ONE, TWO, bad=[TWO]))
    deployment.run(*before(value, SUITE | {"max_bad_rate": 0.5}, good_rows_only=good_rows_only), tags=over(ONE, TWO))
    (stored,) = deployment.stored.values()
    assert type(stored) is (pa.Table if kind == "stream" and good_rows_only else type(value))
    amounts = pa.table(stored.collect() if kind == "lazy" else stored)["amount"].to_pylist()
    assert amounts == ([5, 5, 5] if good_rows_only else [5, 5, 5, -5])


@pytest.mark.spark
def test_a_spark_frame(deployment, engines):
    frame = engines("spark").load(rows(ONE, TWO, bad=[TWO]).to_dict("list"))
    suite = {"rules": [POSITIVE], "max_bad_rate": 0.5}
    deployment.run(*before(frame, suite, good_rows_only=True), tags=over(ONE, TWO))
    (stored,) = deployment.stored.values()
    assert sorted((row.day, row.id) for row in stored.collect()) == [(ONE, 1), (ONE, 2), (TWO, 1)]


@pytest.mark.parametrize("is_staged", [False, True])
def test_no_day_is_published_unless_all_pass(deployment, tmp_path, is_staged):
    def load(frame):
        frame.to_parquet(tmp_path / "staged.parquet")
        given = {"data": tmp_path / "staged.parquet"} if is_staged else {}
        orders = before(None if is_staged else frame, good_to=f"delta:{tmp_path}/live", **given)
        return deployment.run(*orders, tags=RANGE)

    assert "2 rows outside" in failure(load(rows(ONE, TWO, THREE, FOUR)))
    assert not load(rows(ONE, TWO, THREE, bad=[THREE])).success
    assert not (tmp_path / "live").exists()
    made = load(rows(ONE, TWO, THREE)).asset_materializations_for_node("orders")
    assert [metadata(each)["dq_good_rows_added"] for each in made] == [2, 2, 2]
    live = DeltaTable(tmp_path / "live").to_pandas(engine="datafusion")
    assert sorted(live["day"]) == [ONE, ONE, TWO, TWO, THREE, THREE]


@pytest.mark.parametrize("name", ["file", "postgresql"])
def test_a_stored_table_is_checked_where_it_is(deployment, engines, name):
    def checked(frame):
        table = engines(name).load(
            {**frame.to_dict("list"), "day": [day and date.fromisoformat(day) for day in frame["day"]]}
        )
        return deployment.run(*after(None, data=table), tags=RANGE)

    run = checked(rows(ONE, TWO, THREE, FOUR, bad=[TWO, FOUR]))
    assert by_partition(run, "positive") == {ONE: True, TWO: False, THREE: True}
    assert by_partition(run, "unique_id") == {ONE: True, TWO: True, THREE: True}
    assert "2 rows outside" in failure(
        checked(rows(ONE, TWO, THREE, None).astype(object).replace({float("nan"): None}))
    )


def test_a_range_of_a_table_goes_by_the_past_of_single_runs(deployment, tmp_path):
    suite = [dq.Anomaly(name="volume", metric=dq.RowCount(), strategy={"type": "relative_change", "max_decrease": 0.4})]
    known = {"history": tmp_path / "history.db", "dataset": "orders"}
    dq.check(rows(ONE, ONE), suite, partition=ONE, **known)
    rows(TWO, THREE).to_csv(path := tmp_path / "orders.csv", index=False)
    run = deployment.run(*after(None, suite, data=path, **known), tags=over(TWO, THREE))
    assert by_partition(run, "volume") == {TWO: False, THREE: False}


def test_data_that_is_selected_by_the_partition_key_needs_no_column(deployment, tmp_path):
    for day in (ONE, TWO):
        rows(day, bad=[TWO]).to_csv(tmp_path / f"{day}.csv", index=False)
    ways = [
        (SUITE, {"data": lambda context: tmp_path / f"{context.partition_key}.csv"}),
        (SUITE | {"where": "day = :day"}, {"data": tmp_path, "params": lambda context: {"day": context.partition_key}}),
    ]
    for suite, keywords in ways:
        run = deployment.run(*after(None, suite, partition_column=None, **keywords), tags=over(ONE, TWO))
        assert by_partition(run, "positive") == {ONE: True, TWO: False}


def test_days_that_the_default_io_manager_stored_and_their_refs(deployment, tmp_path):
    @dg.asset(partitions_def=DAYS)
    def orders(context):
        return rows(context.partition_key)

    @dg.asset(partitions_def=DAYS)
    def known(context):
        return pd.DataFrame({"id": [1, 2] if context.partition_key == ONE else [1]})

    built = build_asset_checks(orders, [dq.ForeignKey(name="known", column="id", ref="known")], refs={"known": known})
    files = {"io_manager": dg.FilesystemIOManager(base_dir=str(tmp_path))}
    for day in (ONE, TWO):
        deployment.run(orders, known, resources=files, partition_key=day)
    only = dg.AssetSelection.all_asset_checks()
    run = deployment.run(orders, known, built, resources=files, selection=only, tags=over(ONE, TWO))
    assert by_partition(run, "known") == {ONE: True, TWO: False}


def test_a_ref_of_the_whole_range_is_divided_too(deployment, gate):
    known = dg.asset(name="known", partitions_def=DAYS)(lambda: rows(ONE, TWO)[:3])
    orders = gate(rows(ONE, TWO), [dq.ForeignKey(name="known", column="id", ref="known")], refs={"known": known})
    assert by_partition(deployment.run(known, *orders, tags=over(ONE, TWO)), "known") == {ONE: True, TWO: False}


@pytest.mark.parametrize(
    ("column", "message"),
    [(None, "give its gate the `partition_column`"), ("dya", "did you mean 'day'"), ({"a": "day"}, "one column")],
)
def test_rows_that_cannot_be_told_apart_are_not_stored(deployment, column, message):
    run = deployment.run(*before(rows(ONE, TWO, THREE), partition_column=column), tags=RANGE)
    assert message in failure(run)
    assert not deployment.stored


@pytest.mark.parametrize(
    ("partition", "waived"),
    [
        ({"shop": "oslo"}, {f"{ONE}|oslo", f"{TWO}|oslo"}),
        (TWO, {f"{TWO}|bergen", f"{TWO}|oslo"}),
        ({"day": ONE, "shop": "bergen"}, {f"{ONE}|bergen"}),
        ({"day": "oslo"}, set()),
        ({"store": "oslo"}, set()),
    ],
)
def test_a_waiver_may_name_one_dimension(deployment, partition, waived):
    frame = pd.concat(rows(ONE, TWO, bad=[ONE, TWO]).assign(town=shop) for shop in ("bergen", "oslo"))
    waiver = dq.Waiver(rule="positive", partition=partition, reason="a refund", by="ada")
    orders = before(frame, partitions_def=SHOPS, partition_column={"day": "day", "shop": "town"}, waivers=[waiver])
    passed = by_partition(deployment.run(*orders, tags=over(f"{ONE}|bergen", f"{TWO}|oslo")), "positive")
    assert len(passed) == 4
    assert {key for key in passed if passed[key]} == waived


def test_a_waiver_of_a_key_that_two_dimensions_have_must_say_which(deployment):
    towns = dg.StaticPartitionsDefinition(["bergen", "oslo"])
    routes = dg.MultiPartitionsDefinition({"origin": towns, "target": towns})
    waiver = {"rule": "positive", "partition": "oslo", "reason": "a refund", "by": "ada"}
    orders = before(rows(ONE, bad=[ONE]), partitions_def=routes, partition_column=None, waivers=[waiver])
    assert "a key of both origin and target" in failure(deployment.run(*orders, partition_key="bergen|oslo"))


def test_a_range_of_dynamic_partitions_in_a_column_of_numbers(deployment, gate):
    deployment.instance.add_dynamic_partitions("stores", ["7", "10"])
    orders = gate(rows(7, 10, bad=[10]), partitions_def=dg.DynamicPartitionsDefinition(name="stores"))
    assert by_partition(deployment.run(*orders, tags=over("7", "10")), "positive") == {"7": True, "10": False}


@pytest.mark.parametrize("keywords", [{"overwrite": True}, {"partition": "all"}])
def test_no_day_may_replace_another(deployment, tmp_path, keywords):
    run = deployment.run(*before(rows(ONE, TWO, THREE), good_to=tmp_path / "live.parquet", **keywords), tags=RANGE)
    assert f"`{next(iter(keywords))}`" in failure(run)
    assert not (tmp_path / "live.parquet").exists()


def test_a_date_in_text_is_in_one_day_though_days_start_in_the_morning(deployment, tmp_path):
    days = dg.DailyPartitionsDefinition(start_date=ONE, end_date="2024-03-05", hour_offset=6)
    rows(TWO, f"{FOUR} 05:00:00").to_parquet(tmp_path / "orders.parquet")
    run = deployment.run(*before(None, partitions_def=days, data=tmp_path / "orders.parquet"), tags=RANGE)
    assert by_partition(run, "not_empty") == {ONE: False, TWO: True, THREE: True}
