"""Each library's frames get one verdict, and `split` gives them back in kind, with their types."""

from datetime import UTC, date, datetime
from decimal import Decimal

import duckdb
import polars as pl
import polars.testing
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq
import pytest

import dq_ops as dq

TABLE = pa.table(
    {
        "id": pa.array([1, 2, 3], pa.int32()),
        "v": pa.array([5, -6, None], pa.int16()),
        "price": pa.array([Decimal("1.10"), None, Decimal("2.25")], pa.decimal128(6, 2)),
        "at": pa.array([datetime(2026, 1, 1, tzinfo=UTC)] * 3, pa.timestamp("us", "UTC")),
        "tags": [["a"], [], None],
        "due": ["31/01/2026", "01/02/2026", None],
    }
)
SUITE = {
    "max_bad_rate": 0.5,
    "columns": {"due": {"type": "date", "format": "%d/%m/%Y"}},
    "rules": [dq.InRange(name="positive", column="v", min=0), dq.Sum(column="price", equals=3.35)],
}
KINDS = {
    "polars": (pl.from_arrow, pl.DataFrame),
    "lazy": (lambda table: pl.from_arrow(table).lazy(), pl.LazyFrame),
    "table": (lambda table: table, pa.Table),
    "batch": (lambda table: table.to_batches()[0], pa.Table),
    "stream": (lambda table: table.to_reader(1), pa.Table),
    "dataset": (ds.dataset, pa.Table),
    "relation": (duckdb.from_arrow, duckdb.DuckDBPyRelation),
}


def as_arrow(frame):
    return pa.table(frame.collect() if isinstance(frame, pl.LazyFrame) else frame)


@pytest.mark.parametrize("kind", KINDS)
def test_check_split_and_publish(kind, tmp_path):
    make, given_back = KINDS[kind]
    wanted = [row | {"due": due} for row, due in zip(TABLE.to_pylist()[::2], [date(2026, 1, 31), None], strict=True)]

    assert dq.check(make(TABLE), SUITE)["positive"].samples == [{"v": -6}]
    good, bad, _ = dq.split(make(TABLE), SUITE)
    dq.publish(make(TABLE), SUITE, tmp_path / "out.parquet")

    assert (type(good), type(bad)) == (given_back, given_back)
    assert as_arrow(good).to_pylist() == pq.read_table(tmp_path / "out.parquet").to_pylist() == wanted
    assert as_arrow(bad).to_pylist() == [TABLE.to_pylist()[1] | {"dq_failed_rules": ["positive"]}]
    assert as_arrow(good).schema.types[:3] == as_arrow(bad).schema.types[:3] == TABLE.schema.types[:3]


@pytest.mark.parametrize("kind", KINDS)
def test_as_a_ref_and_with_no_rows(kind):
    make, _ = KINDS[kind]
    known = [dq.ForeignKey(column="id", ref="r")]
    assert dq.check(pa.table({"id": [1, 9]}), known, refs={"r": make(TABLE)}).results[0].samples == [{"id": 9}]
    if kind != "batch":
        good, bad, report = dq.split(make(TABLE[:0]), SUITE)
        assert (len(as_arrow(good)), len(as_arrow(bad)), report["not_empty"].status) == (0, 0, "fail")


def test_the_types_that_only_polars_has():
    frame = pl.DataFrame(
        {
            "wide": pl.Series([1, 2**100], dtype=pl.Int128),
            "widest": pl.Series([[1], [2**127 - 1]], dtype=pl.List(pl.Int128)),
            "size": pl.Series(["s", "l"], dtype=pl.Enum(["s", "m", "l"])),
            "kind": pl.Series(["a", "b"], dtype=pl.Categorical),
        }
    )
    rules = [
        dq.InRange(column="wide", lt=2**100),
        dq.InRange(column="widest[*]", max=1),
        dq.InSet(column="size", values=["s"]),
        dq.InSet(column="kind", values=["a"]),
    ]
    good, bad, report = dq.split(frame, rules)
    assert [result.failed for result in report.results[:4]] == [1] * 4
    polars.testing.assert_frame_equal(pl.concat([good, bad.drop("dq_failed_rules")]), frame)

    objects = pl.DataFrame({"x": pl.Series([Decimal(1), Decimal(1)], dtype=pl.Object)})
    assert dq.check(objects, [dq.Unique(column="x")]).blocked


def test_the_types_that_only_duckdb_has():
    relation = duckdb.sql(f"SELECT CAST({2**128 - 1} AS UHUGEINT) AS n, TIMETZ '01:00:00+02' AS t, uuid() AS u")
    good, _, report = dq.split(relation, [dq.InRange(column="n", min=0)])
    assert (report.status, good.types) == ("pass", relation.types)
    assert good.fetchall()[0][:2] == relation.fetchall()[0][:2]


def test_a_plan_that_is_not_deterministic_is_run_once():
    plan = pl.LazyFrame({"id": range(1000)}).with_columns(x=pl.col("id").shuffle())
    good, bad, _ = dq.split(plan, [dq.InRange(column="x", lt=500)])
    assert (sorted(good.collect()["x"]), sorted(bad.collect()["x"])) == ([*range(500)], [*range(500, 1000)])


def test_an_error_in_the_plan_shows_no_cell():
    plans = [
        pl.LazyFrame({"x": ["CANARY"]}).cast(pl.Int8),
        duckdb.sql("SELECT CAST(x AS INT) FROM (SELECT 'CANARY' x)"),
    ]
    for plan in plans:
        with pytest.raises(dq.DataError) as raised:
            dq.check(plan, [dq.RowCount(min=0)])
        assert "CANARY" not in str(raised.value)


def test_a_datasets_own_files_are_no_target(tmp_path):
    pq.write_table(TABLE, tmp_path / "a.parquet")
    with pytest.raises(dq.SuiteError, match="where the data is read from"):
        dq.publish(ds.dataset(tmp_path), SUITE, tmp_path, partition="p")
