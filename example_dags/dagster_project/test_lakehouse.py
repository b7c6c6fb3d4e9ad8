import dagster as dg
from deltalake import DeltaTable

from example_dags import nycflights
from example_dags.dagster_project import lakehouse


def test_each_day_is_one_commit_and_the_blizzard_none(tmp_path, monkeypatch):
    monkeypatch.setattr(lakehouse, "LAKE", tmp_path)
    days = ["2013-02-06", "2013-02-07", "2013-02-08", "2013-02-07"]
    runs = [dg.materialize([lakehouse.departures], partition_key=day, raise_on_error=False) for day in days]
    assert [run.success for run in runs] == [True, True, False, True]

    departed = {day: (nycflights.flights_on(day)["dep_delay"] != "NA").sum() for day in days[:2]}
    table = DeltaTable(tmp_path / "departures")
    assert table.to_pandas()["day"].astype(str).value_counts().to_dict() == departed
    assert [commit["dq_ops.run_id"] for commit in table.history()] == [runs[n].run_id for n in (3, 1, 0)]
    rerun = runs[-1].asset_materializations_for_node("departures")[0].metadata
    assert rerun["dq_good_rows_added"].value == rerun["dq_good_rows_removed"].value == departed["2013-02-07"]
