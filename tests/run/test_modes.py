"""What a mode asks of a run, whatever the target."""

import hashlib
import random
from datetime import UTC, date, datetime
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import dq_ops as dq
from dq_ops.backends.in_memory import ArrowSource

SUITE = {"key": ["id"], "max_bad_rate": 0.5, "rules": [{"rule": "in_range", "column": "n", "min": 0}]}


@pytest.mark.parametrize(
    ("keywords", "suite", "message"),
    [
        ({"mode": "upsret"}, {}, "did you mean 'upsert'"),
        ({"mode": "append", "partition": None}, {}, "append needs a `partition`"),
        ({"mode": "append", "overwrite": True}, {}, "does not go with the mode append"),
        ({"mode": "upsert"}, {"key": []}, "goes by the suite's `key`"),
        ({"mode": "upsert"}, {"key": ["ids"]}, "no top-level column"),
        ({"mode": "upsert"}, {"where": "n > 0", "unselected": "keep"}, "unselected: keep"),
        ({"mode": "upsert"}, {}, "cannot be loaded in the mode upsert"),
        ({"partition_column": "n", "partition": None}, {}, "needs the `partition`"),
        ({"partition_column": "day"}, {}, "no top-level column"),
    ],
)
def test_a_load_that_makes_no_sense_is_refused_before_anything_is_written(tmp_path, keywords, suite, message):
    with pytest.raises(dq.SuiteError, match=message):
        dq.publish(pa.table({"id": [1], "n": [1]}), SUITE | suite, tmp_path / "good", **({"partition": "a"} | keywords))
    assert not list(tmp_path.iterdir())


DAYS = {
    "dates": ([date(2026, 1, 5), date(2026, 1, 6)], "2026-01-05", None),
    "text": (["2026-01-05", "2026-01-05 "], "2026-01-05", None),
    "declared": (["05/01/2026", "06/01/2026"], "2026-01-05", {"type": "date", "format": "%d/%m/%Y"}),
    "numbers": (["05", "6"], "5", {"type": "integer"}),
    "missing": ([7, None], "7", None),
}


@pytest.mark.parametrize("name", DAYS)
@pytest.mark.parametrize("stray_is_bad", [False, True])
def test_a_good_row_of_another_partition_blocks_the_load(tmp_path, name, stray_is_bad):
    days, partition, declared = DAYS[name]
    data = pa.table({"id": [1, 2], "n": [1, -1 if stray_is_bad else 1], "Day": days})
    suite = SUITE | ({"columns": {"day": declared}} if declared else {})
    waiver = {"rule": "rows_in_partition", "reason": "in a hurry", "by": "ana"}
    report = dq.publish(data, suite, tmp_path / "good", partition=partition, partition_column="day", waivers=[waiver])
    assert report["rows_in_partition"].value == (0 if stray_is_bad else 1)
    assert report.blocked != stray_is_bad
    assert (tmp_path / "good").exists() == stray_is_bad


@pytest.mark.parametrize(
    ("value", "columns", "is_timestamp"),
    [
        (datetime(2026, 1, 5, 10, tzinfo=UTC), {}, True),
        ("2026-01-05 10:00", {"at": {"type": "timestamp"}}, True),
        (date(2026, 1, 6), {}, False),
    ],
)
def test_a_partition_column_of_timestamps_is_explained(tmp_path, value, columns, is_timestamp):
    data = pa.table({"id": [1], "n": [1], "at": [value]})
    suite = SUITE | {"columns": columns}
    report = dq.publish(data, suite, tmp_path / "good", partition="2026-01-05", partition_column="at")
    assert report.blocked
    assert ("name a column of dates" in report["rows_in_partition"].message) == is_timestamp


def test_a_stray_row_that_a_waiver_would_load_blocks(engine, tmp_path):
    data = engine.load({"id": [1, 2], "n": [1, -1], "day": ["a", "b"]})
    keywords = {"partition": "a", "partition_column": "day"}
    waiver = {"rule": "in_range_n", "reason": "known", "by": "ana", "load_rows": True}
    assert dq.publish(data, SUITE, tmp_path / "good", waivers=[waiver], **keywords).blocked
    assert not dq.publish(data, SUITE, tmp_path / "good", **keywords).blocked
    assert pq.read_table(tmp_path / "good")["id"].to_pylist() == [1]


def test_a_fingerprint_tells_rows_apart_but_not_their_order():
    def fingerprint(rows, names="ab"):
        return ArrowSource(pa.table(dict(zip(names, zip(*rows, strict=True), strict=True)))).fingerprint()

    tables = [[("a", "b")], [("a,1,b", None)], [("ab", "")], [("ab", None)], [("a", "b")] * 2, [("a", "b")] * 3]
    tables += [[("a", "b"), ("c", "d")], [("a", "d"), ("c", "b")], [(0.1 + 0.2, [1])], [(0.3, [1])], [(0.3, [None])]]
    assert len(set(map(fingerprint, tables))) == len(tables)

    rows = [(n % 7, f"x{n}") for n in range(50)]
    swapped = [row[::-1] for row in random.Random(0).sample(rows, 50)]
    assert fingerprint(rows) == fingerprint(swapped, "BA")


def test_the_fingerprint_that_targets_have_stored_does_not_change():
    moment = datetime(1970, 1, 1, 0, 0, 1, tzinfo=UTC)
    rows = pa.table({"a": [1.5], "b": [Decimal("2.50")], "c": [moment], "d": [date(1970, 1, 3)], "e": [{"x": True}]})
    digest = hashlib.blake2s(b'3,1.5,4,2.50,7,1000000,1,2,13,[["x", true]]', digest_size=16).digest()
    whole = f"['a', 'b', 'c', 'd', 'e'] 1 {int.from_bytes(digest, 'little')}"
    assert ArrowSource(rows).fingerprint() == hashlib.sha256(whole.encode()).hexdigest()[:32]


def test_json_with_no_record_has_no_stray_row(tmp_path):
    (data := tmp_path / "none.json").write_text("[]")
    report = dq.publish(data, SUITE | {"allow_empty": True}, tmp_path / "good", partition="a", partition_column="day")
    assert not report.blocked
