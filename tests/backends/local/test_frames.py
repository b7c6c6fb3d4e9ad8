"""pandas frames as people have them. No value may change on the way in, or on the way through a split."""

import uuid
from datetime import UTC, date, datetime, timedelta, timezone
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import dq_ops as dq

LATE = 5000  # past any sample that an engine takes
ID = uuid.UUID(int=7)
NANO = pd.Timestamp("2026-01-01 00:00:00.000000001")
TOKYO = timezone(timedelta(hours=9))


def objects(*values):
    return pd.Series(values, dtype=object)


COLUMNS = {
    "a late fraction": (objects(*[1] * LATE, 1.5), dq.ParsesAs(column="x", type="integer"), 1),
    "late leading zeros": (objects(*[7] * LATE, "007"), dq.Length(column="x", max=1), 1),
    "a late decimal place": (objects(*[Decimal("1.2")] * LATE, Decimal("1.239")), dq.InRange(column="x", max=1.2), 1),
    "late text": (objects(*[1] * LATE, "abc"), dq.InRange(column="x", min=0), 1),
    "a huge integer beside a float": (objects(0.5, 2**53 + 1), dq.InRange(column="x", max=2**53), 1),
    "integers beyond 64 bits": (objects(2**70, 2**70 + 1, None), dq.InRange(column="x", max=2**70), 1),
    "unsigned integers": (pd.Series([2**64 - 1, 1], dtype="uint64"), dq.InRange(column="x", max=2**64 - 2), 1),
    "a boolean among numbers": (objects(True, 1, 0), dq.InRange(column="x", min=0), 1),
    "every kind of missing": (objects(None, np.nan, pd.NA, pd.NaT, Decimal("NaN"), "a"), dq.NotNull(column="x"), 5),
    "dates beside datetimes": (objects(date(2026, 1, 1), datetime(2026, 1, 1, 5)), dq.InRange(column="x", max="2026-01-01"), 1),
    "naive beside zoned": (objects(datetime(2026, 1, 1, 9), datetime(2026, 1, 1, 9, tzinfo=TOKYO)), dq.InRange(column="x", max="2026-01-01"), 1),
    "several zones": (objects(datetime(2026, 1, 1, tzinfo=UTC), datetime(2026, 1, 1, 9, tzinfo=TOKYO)), dq.Unique(column="x"), 2),
    "a zone": (pd.Series(pd.date_range("2026-01-01 09:00", periods=2, freq="h", tz="Asia/Tokyo")), dq.InRange(column="x", max="2026-01-01"), 1),
    "nanoseconds": (pd.Series([NANO, NANO.floor("s")]), dq.InRange(column="x", max="2026-01-01"), 1),
    "zoned nanoseconds": (pd.Series([NANO, NANO, NANO.floor("s")]).dt.tz_localize("Asia/Tokyo"), dq.Unique(column="x"), 2),
    "periods": (pd.Series(pd.period_range("2026-01", periods=2, freq="M")), dq.InSet(column="x", values=["2026-01"]), 1),
    "durations": (pd.Series(pd.to_timedelta(["1h", "3h"])), dq.Expression(sql="x < INTERVAL 2 HOUR"), 1),
    "UUIDs": (objects(ID, uuid.UUID(int=8), None), dq.InSet(column="x", values=[str(ID)]), 1),
    "categories": (pd.Series(["b", None, "a"], dtype=pd.CategoricalDtype(["z", "b", "a"])), dq.InSet(column="x", values=["a"]), 1),
    "categories of numbers": (pd.Series([10, 9, None], dtype="category"), dq.InRange(column="x", max=9), 1),
    "intervals": (pd.cut(pd.Series([1, 1, 5]), [0, 2, 9]), dq.Unique(column="x"), 2),
    "nullable integers": (pd.Series([2**53 + 1, None, 1], dtype="Int64"), dq.InRange(column="x", max=2**53), 1),
    "nullable booleans": (pd.Series([True, None, False], dtype="boolean"), dq.Expression(sql="x"), 1),
    "nullable text": (pd.Series(["", None], dtype="string"), dq.NotNull(column="x"), 1),
    "NaN inside Arrow": (pd.Series(pd.arrays.ArrowExtensionArray(pa.array([np.nan, None, 1.0]))), dq.NotNull(column="x"), 2),
    "Arrow decimals": (pd.Series([Decimal("0.10"), Decimal("0.11")], dtype=pd.ArrowDtype(pa.decimal256(50, 2))), dq.InRange(column="x", max=0.1), 1),
    "half floats": (pd.Series([0.5, np.nan, 2], dtype="float16"), dq.InRange(column="x", max=1), 1),
    "sparse": (pd.Series(pd.arrays.SparseArray([1.0, np.nan, np.nan])), dq.NotNull(column="x"), 2),
    "bytes": (objects(b"\xff", b"\xff", b"a"), dq.Unique(column="x"), 2),
    "dicts of unlike shapes": (objects({"a": 1}, {"a": "x", "b": 2}, {}, None), dq.InRange(column="x.a", min=0), 1),
    "keys that differ in case": (objects({"a": 1, "A": -1}), dq.InRange(column="x.A", min=0), 1),
    "lists of dicts": (objects([{"n": 1}, {"n": -1.5}], [], np.nan, (None,)), dq.InRange(column="x[*].n", min=0), 1),
    "only empty lists": (objects([], []), dq.NotNull(column="x[*].n"), 0),
    "Arrow maps": (pa.array([[("k", 1), ("l", -1)]], pa.map_(pa.string(), pa.int64())).to_pandas(), dq.InRange(column="x[*]", min=0), 1),
}  # fmt: skip


@pytest.mark.parametrize("kind", COLUMNS)
def test_column(kind):
    column, rule, failed = COLUMNS[kind]
    frame = pd.DataFrame({"x": column})
    before = frame.copy()

    good, bad, report = dq.split(frame, [rule])

    assert (report.results[0].failed, len(bad)) == (failed, failed), report.results[0].message
    pd.testing.assert_frame_equal(good, before.loc[good.index])
    pd.testing.assert_frame_equal(bad[["x"]], before.drop(good.index))
    pd.testing.assert_frame_equal(frame, before)


def test_a_column_that_no_rule_reads_is_never_converted():
    frame = pd.DataFrame({"x": [1], "broken": objects("\ud800")})
    report = dq.check(frame, [dq.NotNull(column="x"), dq.NotNull(column="broken")])
    assert [result.status for result in report.results] == ["pass", "error", "pass"]


def test_a_named_index_is_a_column_and_survives_a_split():
    index = pd.MultiIndex.from_tuples([("a", 1), ("a", 1), ("b", 2)], names=["shop", None])
    frame = pd.DataFrame({"x": [1, 2, 3]}, index=index)

    good, bad, report = dq.split(frame, {"key": ["x"], "rules": [dq.Unique(column="shop")]})

    assert report.results[0].samples == [{"x": 1, "shop": "a"}, {"x": 2, "shop": "a"}]
    pd.testing.assert_frame_equal(good, frame.iloc[2:])
    pd.testing.assert_index_equal(bad.index, index[:2])


def test_names_that_are_not_text_or_are_repeated():
    frame = pd.DataFrame([[None, 1, None, 1]], columns=[0, "x", "x", ("a", "b")])
    rules = [dq.NotNull(column=0), dq.NotNull(column="x"), dq.NotNull(column="a.b"), dq.Schema(required=["x"])]
    report = dq.check(frame, rules)
    assert [result.status for result in report.results] == ["fail", "error", "pass", "fail", "pass"]
    assert "2 columns are named 'x'" in report.results[1].message


def test_a_frame_with_no_columns():
    assert dq.check(pd.DataFrame(), [dq.NotNull(column="x")]).status == "fail"
    assert not dq.check(pd.DataFrame(), {"allow_empty": True, "rules": [dq.NotNull(column="x")]}).blocked


@pytest.mark.parametrize("data", [None, [1], pd.Series([1]), {"x": [1]}])
def test_what_is_no_table_is_refused(data):
    with pytest.raises(dq.DataError, match="cannot check a"):
        dq.check(data, [dq.RowCount(min=0)])


def test_numpy_and_pandas_values_in_rules():
    times = pd.Series([NANO, NANO + pd.Timedelta(1)])
    frame = pd.DataFrame({"t": times, "n": pd.array([1, None], "Int64"), "u": objects(ID, None)})
    rules = [
        dq.InRange(name="nanos", column="t", min=times[1]),
        dq.InSet(column="t", values=times[:1]),
        dq.InRange(column="t", min=np.datetime64("2026-01-01")),
        dq.InSet(column="n", values=frame["n"].unique()),
        dq.NotInSet(column="u", values=[ID], max_failed=np.int64(1)),
        dq.TimeWindow(column="t", start=np.timedelta64(-1, "D")),
    ]
    report = dq.check(frame, rules, now=np.datetime64("2026-01-03"))
    assert [result.failed for result in report.results[:-1]] == [1, 1, 0, 0, 1, 2]
