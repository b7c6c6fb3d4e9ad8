"""A new partition beside a folder's others, read back with pyarrow and DuckDB."""

import json
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal
from io import StringIO
from threading import Barrier

import duckdb
import pandas as pd
import psycopg
import pyarrow as pa
import pyarrow.dataset as ds
import pytest

import dq_ops as dq
from dq_ops.storage.drafts import LocalDraft

RULES = [dq.NotNull(column="id")]


def publish(folder, partition, data, **columns):
    suite = {"columns": {name: {"type": type} for name, type in columns.items()}, "rules": RULES}
    dq.publish(data, suite, good_to=folder, partition=str(partition)).raise_if_blocked()


def read(folder):
    rows = ds.dataset(folder).to_table().sort_by("id").to_pylist()
    assert duckdb.sql(f"FROM '{folder}/*.parquet' ORDER BY id").to_arrow_table().to_pylist() == rows
    return rows


def test_a_folder_of_hive_partitions_is_refused(tmp_path):
    folder = tmp_path / "hp"
    (folder / "k=a").mkdir(parents=True)
    pd.DataFrame({"id": [1]}).to_parquet(folder / "k=a" / "part.parquet")
    before = set(tmp_path.rglob("*"))
    with pytest.raises(dq.DataError, match="partitioned into subfolders by 'k'"):
        publish(folder, 1, pd.DataFrame({"id": [2], "k": ["b"]}))
    assert set(tmp_path.rglob("*")) == before

    publish(folder / "k=b", 1, pd.DataFrame({"id": [2]}))
    rows = ds.dataset(folder, partitioning="hive").to_table().sort_by("id").to_pylist()
    assert rows == [{"id": 1, "k": "a"}, {"id": 2, "k": "b"}]


DAYS = {
    "decimals": [Decimal("9.50"), Decimal("12.50"), Decimal("1234.567"), 7],
    "decimals in lists": [[Decimal("9.5")], [Decimal("1234.567"), None]],
    "an empty list": [[], ["a"], None, []],
    "struct keys in another order": [{"a": 1, "b": "x"}, {"b": "y", "a": 2}],
    "structs in lists": [[{"a": 1, "b": None}], [{"b": "y", "a": 2}, None]],
}


@pytest.mark.parametrize("days", DAYS.values(), ids=DAYS)
def test_later_days_fit_the_first(days, tmp_path):
    for day, value in enumerate(days):
        publish(tmp_path / "out", day, pd.DataFrame({"id": [day], "x": [value]}))
    assert [row["x"] for row in read(tmp_path / "out")] == days


def test_a_float_joins_decimals_as_it_is_written(tmp_path):
    for day, value in enumerate([Decimal("9.5"), 0.1]):
        publish(tmp_path / "out", day, pd.DataFrame({"id": [day], "x": [value]}), x="number")
    assert [row["x"] for row in read(tmp_path / "out")] == [Decimal("9.5"), Decimal("0.1")]


def test_a_decimal_with_a_type_of_its_own_keeps_it(tmp_path):
    publish(tmp_path / "out", 0, pa.table({"id": [1], "x": pa.array([Decimal("9.50")], pa.decimal128(10, 2))}))
    assert ds.dataset(tmp_path / "out").schema.field("x").type == pa.decimal128(10, 2)


@pytest.mark.postgresql
def test_an_unsized_numeric_may_grow(postgres, tmp_path):
    days = [Decimal("9.5"), Decimal("1234.567")]
    for day, value in enumerate(days):
        with psycopg.connect(postgres) as connection:
            connection.execute(f"CREATE TABLE growing_{day} AS SELECT {day} AS id, {value}::numeric AS x")
        publish(tmp_path / "out", day, dq.SqlTable(f"growing_{day}", postgres))
    assert [row["x"] for row in read(tmp_path / "out")] == days


def test_an_empty_column_declared_as_text_takes_text(tmp_path):
    for day, cell in enumerate(["", "abc", "501"]):
        publish(tmp_path / "out", day, pd.read_csv(StringIO(f"id,x\n{day},{cell}\n")), x="text")
    assert [row["x"] for row in read(tmp_path / "out")] == [None, "abc", "501"]


@pytest.mark.parametrize(("type", "value"), [("integer", 3), ("number", 2.5), ("boolean", True), ("text", "a")])
def test_a_json_field_may_be_null_or_absent(type, value, tmp_path):
    for day, fields in enumerate([{"x": None}, {"x": value}, {}]):
        (tmp_path / "day.jsonl").write_text(json.dumps({"id": day, **fields}) + "\n")
        publish(tmp_path / "out", day, tmp_path / "day.jsonl", **dict.fromkeys(fields, type))
    assert [row["x"] for row in read(tmp_path / "out")] == [None, value, None]


def test_names_are_matched_in_any_case(tmp_path):
    days = [{"id": 0, "Name": "a"}, {"name": "b", "ID": 1}]
    for day, row in enumerate(days):
        publish(tmp_path / "out", day, pd.DataFrame([row]))
        publish(f"{tmp_path}/out.csv/", day, pd.DataFrame([row]))
    assert read(tmp_path / "out") == [{"id": 0, "Name": "a"}, {"id": 1, "Name": "b"}]
    assert duckdb.sql(f"SELECT Name FROM '{tmp_path}/out.csv/*.csv' ORDER BY id").fetchall() == [("a",), ("b",)]


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ({"x": 1}, {"x": 2.5}),
        ({"x": "a"}, {"x": 3}),
        ({"x": [1]}, {"x": ["1"]}),
        ({"x": {"a": 1}}, {"x": {"a": 1, "b": 2}}),
        ({"x": Decimal("1.5")}, {"x": Decimal("1e-19")}),
        ({"x": Decimal("1.5")}, {"x": 1e-19}),
        ({"x": Decimal("1.5")}, {"x": 1e30}),
        ({"x": 1}, {"x": 1, "X": 2}),
        ({"x": 1}, {"y": 1}),
    ],
)
def test_what_would_lose_a_value_is_refused(first, second, tmp_path):
    publish(tmp_path / "out", 0, pd.DataFrame([{"id": 0, **first}]))
    with pytest.raises(dq.DataError, match="publish to a new folder"):
        publish(tmp_path / "out", 1, pd.DataFrame([{"id": 1, **second}]))
    assert read(tmp_path / "out") == [{"id": 0, **first}]


@pytest.mark.parametrize("step", ["stage", "commit"])
@pytest.mark.parametrize("names", ["abc", "aaa"])
def test_runs_that_start_a_folder_at_once_leave_it_readable(names, step, tmp_path, monkeypatch):
    everyone = Barrier(len(names), timeout=60)
    take_step = getattr(LocalDraft, step)

    def in_step(draft, **options):
        everyone.wait()
        take_step(draft, **options)

    monkeypatch.setattr(LocalDraft, step, in_step)
    rows = [{"id": day, name: day} for day, name in enumerate(names)]
    with ThreadPoolExecutor(len(rows)) as pool:
        runs = [pool.submit(publish, tmp_path / "out", row["id"], pd.DataFrame([row])) for row in rows]
    passed = [row for row, run in zip(rows, runs, strict=True) if run.exception() is None]
    assert all("run it again" in str(run.exception()) for run in runs if run.exception())
    assert len(passed) in ((3,) if names == "aaa" else (0, 1))
    assert ds.dataset(tmp_path / "out").to_table().to_pylist() == passed
