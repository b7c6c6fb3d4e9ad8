"""Columns in Arrow's rarer layouts, and rows that the kernels and DuckDB each have a part in."""

import signal
import zoneinfo
from datetime import UTC, date, datetime, timedelta
from importlib.resources import files

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import dq_ops as dq
from dq_ops.backends import in_memory
from dq_ops.backends.local import shelf, views

LAYOUTS = {
    "views": lambda texts: pa.array(texts, pa.string_view()),
    "lists of views": lambda texts: pa.array([[text] for text in texts], pa.list_(pa.string_view())),
    "narrow dictionaries": lambda texts: pa.chunked_array(
        pa.array(half).cast(pa.dictionary(pa.int8(), pa.string())) for half in (texts[:100], texts[100:])
    ),
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("is_stream", [False, True])
def test_any_layout_is_checked_and_divided(tmp_path, monkeypatch, layout, is_stream):
    monkeypatch.setattr(shelf, "IN_MEMORY", 0)
    data = pa.table({"n": range(200), "x": LAYOUTS[layout]([f"code {n}" for n in range(200)])})
    rules = [
        dq.NotInSet(column="n", values=[0, 7, 8]),
        dq.NotNull(column="x"),
        dq.Query(sql="SELECT x FROM data WHERE x IS NULL"),
    ]
    suite = dq.Suite(rules=rules, max_bad_rate=0.1)
    wanted = [row for row in data.to_pylist() if row["n"] not in (0, 7, 8)]

    assert dq.split(data.to_reader() if is_stream else data, suite)[0].to_pylist() == wanted
    dq.publish(data.to_reader() if is_stream else data, suite, tmp_path / "good.parquet").raise_if_blocked()
    assert pq.ParquetDataset(tmp_path / "good.parquet").read().to_pylist() == wanted


def test_a_folder_of_categories_that_one_byte_cannot_number(tmp_path):
    for part in "ab":
        pd.DataFrame({"x": pd.Categorical([f"{part}{n}" for n in range(100)])}).to_parquet(tmp_path / f"{part}.parquet")
    assert dq.check(tmp_path, [dq.Matches(column="x", pattern="a.*")]).bad_row_count == 100


def test_a_date_is_typed_beside_a_column_that_duckdb_types():
    data = pa.table({"day": ["2026-01-05"], "x": ["0.30000000000000004"], "n": [str(-(2**63))]})
    columns = {"day": {"type": "date"}, "x": {"type": "number"}, "n": {"type": "integer"}}
    good, _, _ = dq.split(data, {"columns": columns, "rules": [{"rule": "not_null", "column": "x"}]})
    assert good.to_pylist() == [{"day": date(2026, 1, 5), "x": 0.1 + 0.2, "n": -(2**63)}]


@pytest.mark.parametrize("zone", ["America/Vancouver", "America/St_Johns", "Africa/Casablanca", "Australia/Lord_Howe"])
@pytest.mark.parametrize("year", [2005, 2026])
def test_a_zone_has_the_rules_of_tzdata_whatever_the_machine_has(zone, year):
    with files("tzdata").joinpath("zoneinfo", zone).open("rb") as content:
        rules = zoneinfo.ZoneInfo.from_file(content)
    instants = [datetime(year, 1, 1, tzinfo=UTC) + n * timedelta(minutes=53) for n in range(10_000)]
    walls = [instant.astimezone(rules) for instant in instants]
    data = pa.table({"t": instants, "clock": [wall.hour * 60 + wall.minute for wall in walls]})
    last = walls[-1].replace(tzinfo=None)
    suite = [dq.Expression(sql="hour(t) * 60 + minute(t) = clock"), dq.MaxValue(column="t", equals=last)]
    assert dq.check(data, dq.Suite(rules=suite, timezone=zone)).status == "pass"


def test_an_interrupt_while_duckdb_reads_stops_the_run(tmp_path, monkeypatch):
    def interrupted(view, original=views.View._batches):
        def sweep(*_):
            signal.default_int_handler(signal.SIGINT, None)

        monkeypatch.setattr(view._table, "sweep", sweep)
        return original(view)

    monkeypatch.setattr(views.View, "_batches", interrupted)
    batches = pa.table({"x": range(2 * in_memory.BATCH)}).to_reader(in_memory.BATCH)
    with pytest.raises(KeyboardInterrupt):
        dq.publish(batches, [dq.Median(column="x", min=0, severity="warn")], tmp_path / "good.parquet")
    assert not list(tmp_path.iterdir())


def test_states_merge_whatever_the_unit_of_a_streams_times(tmp_path):
    rules = [dq.MaxValue(column="t", equals=datetime(2026, 1, 2))]
    for day, unit in ((2, "us"), (1, "ns")):
        rows = pa.table({"t": pa.array([datetime(2026, 1, day)], pa.timestamp(unit))}).to_reader()
        assert not dq.check(rows, rules, states=tmp_path, partition=day).blocked
