"""The project's own tests, as you might write them for yours."""

import json
import subprocess
import sys

import dagster as dg
import pytest

from example_dags import nycflights
from example_dags.dagster_project import demo

pytestmark = pytest.mark.filterwarnings("ignore::dagster.PreviewWarning", "ignore::dagster.BetaWarning")


def test_the_demo_loads_the_7th_and_blocks_the_8th(tmp_path):
    shown = subprocess.run([sys.executable, demo.__file__, tmp_path], capture_output=True, text=True, check=True).stdout
    departures = nycflights.flights_on("2013-02-08")["dep_time"]
    assert f"not_null_dep_time: {(departures == 'NA').sum()} of {len(departures)} rows failed" in shown
    assert [path.name for path in (tmp_path / "storage/flights").iterdir()] == ["2013-02-07"]
    events = map(json.loads, (tmp_path / "lineage.jsonl").read_text().splitlines())
    of_flights = [event["eventType"] for event in events if event["job"]["name"] == "dq-ops.flights"]
    assert of_flights == ["START", "COMPLETE", "START", "FAIL"]


def test_a_waiver_lets_the_blizzard_through():
    waiver = {"rule": "not_null_dep_time", "partition": "2013-02-08", "reason": "blizzard", "by": "ada"}
    with dg.DagsterInstance.ephemeral() as instance:
        run = demo.load("2013-02-08", instance, {"dq_ops/waivers": json.dumps(waiver)})
        assert run.success
        assert sorted(run.asset_value("delays")["origin"]) == ["EWR", "JFK", "LGA"]
