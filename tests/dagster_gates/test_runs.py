"""Partitions, waivers and lineage, which the two gates share."""

import json
from datetime import UTC, datetime

import dagster as dg
import pandas as pd
import pytest
from markdown_it import MarkdownIt
from support.dagster_runs import (
    BAD,
    DAYS,
    FIRST,
    GOOD,
    POSITIVE,
    SECOND,
    SUITE,
    checks,
    failure,
    metadata,
    source,
    verdicts,
)

import dq_ops as dq
from dagster_integration import build_asset_checks, checked_asset

WAIVER = {"rule": "positive", "reason": "a refund", "by": "ada"}


@pytest.fixture(params=["before", "after"])
def gate(request):
    """The definitions of a gated asset named orders."""

    def define(value, suite=SUITE, partitions_def=None, **options):
        orders = source(value, partitions_def=partitions_def)
        if request.param == "after":
            return [orders, build_asset_checks(orders, suite, **options)]
        compute = orders.op.compute_fn.decorated_fn
        return [checked_asset(suite, name="orders", partitions_def=partitions_def, **options)(compute)]

    return define


def test_each_partition_is_judged_alone(deployment, gate):
    orders = gate({FIRST: BAD, SECOND: GOOD}, partitions_def=DAYS)
    runs = [deployment.run(*orders, partition_key=day) for day in (FIRST, SECOND)]
    assert [(run.success, checks(run)["positive"].partition) for run in runs] == [(False, FIRST), (True, SECOND)]


@pytest.mark.parametrize(
    ("partitions", "key", "timed"),
    [
        (DAYS, FIRST, True),
        (
            dg.MultiPartitionsDefinition({"day": DAYS, "shop": dg.StaticPartitionsDefinition(["oslo"])}),
            dg.MultiPartitionKey({"day": FIRST, "shop": "oslo"}),
            True,
        ),
        (dg.StaticPartitionsDefinition(["oslo"]), "oslo", False),
        (dg.DynamicPartitionsDefinition(name="shops"), "oslo", False),
        (None, None, False),
    ],
    ids=["daily", "multi", "static", "dynamic", "none"],
)
def test_now_is_the_end_of_a_time_partition_and_otherwise_the_clock(deployment, gate, tmp_path, partitions, key, timed):
    deployment.instance.add_dynamic_partitions("shops", ["oslo"])
    orders = gate(GOOD, partitions_def=partitions, report_to=lambda context: tmp_path / context.run.run_id)
    run = deployment.run(*orders, partition_key=key)
    report = dq.Report.read(tmp_path / run.run_id)
    assert (report.partition, report.run_id, report.dataset) == (key, run.run_id, "orders")
    midnight_in_oslo = datetime(2024, 3, 1, 23, tzinfo=UTC)
    assert report.now == (midnight_in_oslo if timed else report.checked_at)


def test_a_partitioned_ref_is_read_for_the_same_partition(deployment, gate):
    known = source({FIRST: GOOD, SECOND: GOOD[:1]}, "known", partitions_def=DAYS)
    orders = gate(GOOD, [dq.ForeignKey(column="id", ref="known")], DAYS, refs={"known": known})
    runs = [deployment.run(known, *orders, partition_key=day) for day in (FIRST, SECOND)]
    assert [metadata(checks(run)["foreign_key_id_known"])["failed"] for run in runs] == [0, 3]


def test_an_unpartitioned_asset_in_a_partitioned_run_has_no_partition(deployment, gate, tmp_path):
    other = source(GOOD, "other", partitions_def=DAYS)
    deployment.run(other, *gate(GOOD, report_to=tmp_path / "report"), partition_key=FIRST)
    report = dq.Report.read(tmp_path / "report")
    assert (report.partition, report.now) == (None, report.checked_at)


def test_checks_that_do_not_know_of_the_partitions_fail(deployment):
    orders = source(GOOD, partitions_def=DAYS)
    run = deployment.run(orders, build_asset_checks("orders", SUITE, data=GOOD), partition_key=FIRST)
    assert "orders is partitioned" in failure(run)


@pytest.mark.parametrize(
    ("tag", "waiver", "loads"),
    [
        ("dq_ops/waivers", WAIVER, True),
        ("dq_ops/waivers.orders", [WAIVER | {"partition": FIRST}], True),
        ("dq_ops/waivers.other", WAIVER, False),
        ("dq_ops/waivers", WAIVER | {"partition": SECOND}, False),
        ("dq_ops/waivers", WAIVER | {"expires": "2024-03-05"}, False),
        ("dq_ops/waivers", WAIVER | {"rule": "unique_id"}, False),
        ("dq_ops/waivers", {"rule": "positive"}, False),
    ],
)
def test_a_run_tag_waives_only_what_it_names(deployment, gate, tag, waiver, loads):
    run = deployment.run(*gate(BAD, partitions_def=DAYS), partition_key=FIRST, tags={tag: json.dumps(waiver)})
    assert run.success == loads
    assert verdicts(run).get("positive", False) == loads


def logged_waivers(deployment, run):
    """The value of the tag that the run's log offers, completed."""
    (hint,) = [log.user_message for log in deployment.instance.all_logs(run.run_id) if "To accept" in log.user_message]
    waivers = json.loads(hint.splitlines()[1])
    return json.dumps([each | {"reason": each["reason"] or "a refund", "by": each["by"] or "bo"} for each in waivers])


def test_the_logged_tag_keeps_what_the_run_had_already_waived(deployment, gate):
    orders = gate(BAD.assign(id=1), partitions_def=DAYS)
    tag = "dq_ops/waivers.orders"
    blocked = deployment.run(*orders, partition_key=FIRST, tags={tag: json.dumps(WAIVER)})
    logged = logged_waivers(deployment, blocked)
    assert [(each["rule"], each.get("partition")) for each in json.loads(logged)] == [
        ("positive", None),
        ("unique_id", FIRST),
    ]
    assert deployment.run(*orders, partition_key=FIRST, tags={tag: logged}).success


def test_the_logged_tag_waives_a_new_run_of_an_unpartitioned_append(deployment, tmp_path):
    targets = {"good_to": str(tmp_path / "good"), "bad_to": str(tmp_path / "bad")}
    orders = checked_asset(SUITE, name="orders", mode="append", **targets)(lambda: BAD)
    logged = logged_waivers(deployment, deployment.run(orders))
    assert deployment.run(orders, tags={"dq_ops/waivers.orders": logged}).success
    assert pd.read_parquet(tmp_path / "good")["id"].tolist() == [1, 3, 4]


def test_a_lower_bound_survives_as_the_markdown_of_its_check(gate):
    (spec,) = [spec for each in gate(GOOD) for spec in each.check_specs if spec.name == "positive"]
    assert MarkdownIt().render(spec.description) == "<p>Expected: &gt;= 0</p>\n"


def test_a_waived_check_says_that_it_failed_and_who_let_it_through(deployment, gate):
    waived = checks(deployment.run(*gate(BAD, waivers=[WAIVER])))["positive"]
    assert waived.description.startswith("WAIVED positive: 1 of 4 rows failed")
    assert (metadata(waived)["status"], metadata(waived)["waiver"]) == ("fail", WAIVER)


def test_lineage_of_a_blocked_run_has_its_parent_and_its_refs(deployment, gate, monkeypatch, tmp_path):
    transport = {"type": "file", "log_file_path": str(tmp_path / "events"), "append": True}
    monkeypatch.setenv("OPENLINEAGE__TRANSPORT", json.dumps(transport))
    known = source(GOOD, "known", key_prefix="shop")
    run = deployment.run(known, *gate(BAD, refs={"ids": known}))
    start, end = map(json.loads, (tmp_path / "events").read_text().splitlines())
    assert (start["eventType"], end["eventType"], end["job"]["name"]) == ("START", "FAIL", "dq-ops.orders")
    assert end["run"]["facets"]["parent"]["run"]["runId"] == run.run_id
    assert [dataset["name"] for dataset in end["inputs"]] == ["orders", "shop/known"]


@pytest.mark.parametrize("samples", [False, True])
def test_a_check_names_its_report_owner_and_runbook_and_its_segments_only_with_samples(
    deployment, gate, tmp_path, samples
):
    frame = pd.DataFrame({"shop": ["CANARY"] * 40 + ["oslo"] * 160, "amount": [-1] * 40 + [1] * 160})
    rules = [POSITIVE | {"owner": "tills", "runbook": "javascript:alert(1)"}]
    suite = {"rules": rules, "owner": "sales", "runbook": "https://wiki.example/orders", "breakdown": ["shop"]}
    saved = {"report_to": tmp_path / "r.html", "report_url": "https://ada:CANARY@dq.example/r.html"}
    run = deployment.run(*gate(frame, suite, samples=samples, **saved))

    positive, not_empty = checks(run)["positive"].metadata, checks(run)["not_empty"].metadata
    assert positive["report"] == dg.MetadataValue.url("https://dq.example/r.html")
    assert (positive["owner"].value, not_empty["owner"].value) == ("tills", "sales")
    assert positive["runbook"] == dg.MetadataValue.text("javascript:alert(1)")
    assert not_empty["runbook"] == dg.MetadataValue.url("https://wiki.example/orders")
    assert ("CANARY" in deployment.everything_recorded(run)) == samples
    if samples:
        (segment,) = positive["breakdown"].value
        assert segment == {"rule": "positive", "segment": {"shop": "CANARY"}, "failed": 40, "evaluated": 40}


def test_a_report_that_was_not_saved_gets_no_link(deployment, gate, tmp_path):
    (tmp_path / "file").touch()
    run = deployment.run(*gate(BAD, report_to=tmp_path / "file/r.html"))
    assert "report" not in checks(run)["positive"].metadata
