"""Delta tables as data and as refs."""

import json
import struct
import sys
import zlib
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable, write_deltalake

import dq_ops as dq

pytestmark = pytest.mark.usefixtures("in_tmp_path")
ANY_ROWS = [dq.RowCount(min=0)]
FIRST_COMMIT = Path("lake/_delta_log/00000000000000000000.json")


def rows_of(data, **suite):
    """As dq-ops reads them."""
    dq.publish(data, {"rules": ANY_ROWS, "allow_empty": True, **suite}, "copy.parquet", overwrite=True)
    return sorted(pq.read_table("copy.parquet").to_pylist(), key=lambda row: row["id"])


def ids(data, **suite):
    return [row["id"] for row in rows_of(data, **suite)]


def actions(kind):
    return [action[kind] for action in map(json.loads, FIRST_COMMIT.read_text().splitlines()) if kind in action]


def commit(*entries):
    """For what deltalake cannot write itself."""
    version = DeltaTable("lake").version() + 1
    FIRST_COMMIT.with_name(f"{version:020}.json").write_text("\n".join(map(json.dumps, entries)))


def test_only_the_rows_of_one_version_are_read_and_the_report_names_it():
    write_deltalake("lake", pa.table({"id": [1, 2, 3]}))
    DeltaTable("lake").delete("id = 2")
    for data in ("lake", "delta:lake", Path("lake"), f"file://{Path('lake').resolve()}/", DeltaTable("lake")):
        report = dq.check(data, ANY_ROWS)
        assert (report.row_count, report.version, report.dataset) == (2, "1", str(Path("lake").resolve()))
    assert ids(DeltaTable("lake", version=0)) == [1, 2, 3]

    known = [dq.ForeignKey(column="id", ref="orders")]
    report = dq.check(pa.table({"id": [1, 2]}), known, refs={"orders": "lake"})
    assert (report.results[0].samples, report.ref_versions) == ([{"id": 2}], {"orders": "1"})

    DeltaTable("lake").delete()
    assert dq.check("lake", ANY_ROWS).row_count == 0


@pytest.mark.parametrize("mapping", ["none", "name", "id"])
def test_partitions_and_nested_columns_that_were_added_later(mapping):
    first = [
        {"id": 1, "shop": "a b/c%41", "day": date(2026, 1, 5), "box": {"a": 1}, "items": [{"a": 1}, None]},
        {"id": 2, "shop": None, "day": None, "box": None, "items": None},
    ]
    tags = pa.array([[("k", {"a": 5})], None], pa.map_(pa.string(), pa.struct({"a": pa.int64()})))
    table = pa.Table.from_pylist(first).append_column("tags", tags)
    write_deltalake("lake", table, partition_by=["shop", "day"], configuration={"delta.columnMapping.mode": mapping})
    assert rows_of("lake") == table.to_pylist()

    if mapping == "none":
        later = {**first[0], "id": 3, "box": {"a": 2, "b": "x"}, "items": [{"a": 2, "b": "y"}], "note": "new"}
        write_deltalake("lake", pa.Table.from_pylist([later]), mode="append", schema_mode="merge")
        expected = sorted(pa.table(DeltaTable("lake").scan()).to_pylist(), key=lambda row: row["id"])
        assert rows_of("lake") == expected
        assert (expected[0]["box"], expected[0]["note"]) == ({"a": 1, "b": None}, None)


@pytest.mark.parametrize("mapping", ["name", "id"])
def test_columns_that_have_swapped_their_names(mapping):
    table = pa.table({"id": [1, 2], "a": [10, 20], "b": [20, 10], "p": ["x", "y"], "q": ["y", "x"], "gone": [0, 0]})
    write_deltalake("lake", table, partition_by=["p", "q"], configuration={"delta.columnMapping.mode": mapping})
    (metadata,) = actions("metaData")
    schema = json.loads(metadata["schemaString"])
    schema["fields"].pop()
    for field in schema["fields"]:
        field["name"] = {"a": "b", "b": "a", "p": "q", "q": "p"}.get(field["name"], field["name"])
    commit({"metaData": {**metadata, "schemaString": json.dumps(schema), "partitionColumns": ["q", "p"]}})

    assert rows_of("lake")[0] == {"id": 1, "b": 10, "a": 20, "q": "x", "p": "y"}
    assert ids("lake", where="a = 10", unselected="drop") == [2]
    assert ids("lake", where="p = 'x'", unselected="drop") == [2]


def deletion_vector(rows):
    """A file with one 64-bit roaring bitmap, as Delta's protocol describes it."""
    blocks = {high: [row % 2**16 for row in rows if row >> 16 == high] for high in sorted({row >> 16 for row in rows})}
    bitmap = struct.pack("<II", 12346, len(blocks))
    bitmap += b"".join(struct.pack("<HH", high, len(lows) - 1) for high, lows in blocks.items())
    offset = len(bitmap) + 4 * len(blocks)
    for lows in blocks.values():
        bitmap += struct.pack("<I", offset)
        offset += 2 * len(lows)
    bitmap += b"".join(struct.pack(f"<{len(lows)}H", *lows) for lows in blocks.values())
    data = struct.pack("<IQI", 1681511377, 1, 0) + bitmap
    path = Path("lake/deletion_vector_1.bin").resolve()
    path.write_bytes(b"\1" + struct.pack(">I", len(data)) + data + struct.pack(">I", zlib.crc32(data)))
    described = {"storageType": "p", "pathOrInlineDv": path.as_uri(), "offset": 1}
    return {**described, "sizeInBytes": len(data), "cardinality": len(rows)}


def test_deletion_vectors_in_a_file_of_several_pieces():
    size, deleted = 400_000, [0, 7, 131_072, 300_000]
    table = pa.table({"id": range(size), "shop": pa.repeat("a b", size)})
    write_deltalake("lake", table, partition_by="shop", configuration={"delta.enableDeletionVectors": "true"})
    (file,) = actions("add")
    removal = {"path": file["path"], "dataChange": True, "deletionTimestamp": 1}
    commit({"remove": removal}, {"add": {**file, "deletionVector": deletion_vector(deleted)}})

    report = dq.check("lake", [{"rule": "sum", "column": "id", "min": 0}])
    assert (report.row_count, report.results[0].value) == (size - 4, sum(range(size)) - sum(deleted))
    assert dq.check("lake", ANY_ROWS).row_count == size - 4

    report = dq.publish(pa.table({"id": [1], "shop": ["c"]}), ANY_ROWS, "lake", partition="c", partition_column="shop")
    notes = dq.split("lake", {"rules": ANY_ROWS, "where": "shop = 'c'", "unselected": "drop"})[2].notes
    assert notes == ["399,996 rows are outside the suite's `where`, and left out"]
    report = dq.publish(table[:1], ANY_ROWS, "lake", partition="a b", partition_column="shop")
    assert (report.written["good"].removed, DeltaTable("lake").count()) == (size - 4, 2)


def test_a_feature_that_is_unknown_is_refused_by_name():
    write_deltalake("lake", pa.table({"id": [1]}))
    features = {"readerFeatures": ["typeWidening"], "writerFeatures": ["typeWidening"]}
    commit({"protocol": {"minReaderVersion": 3, "minWriterVersion": 7, **features}})
    with pytest.raises(dq.DataError, match=r"(?i)typeWidening"):
        dq.check("lake", ANY_ROWS)


def test_files_outside_where_are_never_opened():
    days = [date(2026, 1, day) for day in (4, 5, 6)]
    write_deltalake("lake", pa.table({"id": [1, 2, 3], "day": days}), partition_by="day")
    write_deltalake("lake", pa.table({"id": [9], "day": days[1:2]}), mode="append")
    for file in DeltaTable("lake").file_uris():
        if pq.read_table(file, partitioning=None)["id"].to_pylist() != [2]:
            Path(file).unlink()

    suite = {"where": "day = :day AND id < 5", "rules": ANY_ROWS}
    assert dq.check("lake", suite, params={"day": "2026-01-05"}).row_count == 1
    with pytest.raises(dq.SuiteError, match="3 rows are outside"):
        dq.split("lake", suite, params={"day": days[1]})
    with pytest.raises(dq.DataError, match="lacks a file that its log lists for version 1"):
        dq.check("lake", ANY_ROWS)


NOON = datetime(2026, 1, 5, 12, tzinfo=UTC)


@pytest.mark.parametrize(
    ("value", "where"),
    [
        (NOON + timedelta(microseconds=900), "x > '2026-01-05 12:00:00.0005'"),
        (datetime(1969, 1, 5, 12, 0, 0, 100), "x < '1969-01-05 12:00:00.0005'"),
        (Decimal("9007199254740993.01"), "x = 9007199254740993.01"),
        (2**62 + 1, f"x = {2**62 + 1}"),
        ("z" * 100 + "é", f"x = '{'z' * 100}é'"),
        (float("inf"), "x > 5"),
        (float("nan"), "x IS NULL"),
        (date(9999, 12, 31), "x > '2026-01-05'"),
    ],
)
def test_statistics_that_were_rounded_or_cut_lose_no_row(value, where):
    write_deltalake("lake", pa.table({"x": [value]}))
    assert dq.check("lake", {"where": where, "rules": ANY_ROWS}).row_count == 1


@pytest.mark.parametrize("inside", ["lake/day=1", "lake/*/*.parquet", "delta:lake/day=1"])
def test_a_part_of_a_table_is_refused(inside):
    write_deltalake("lake", pa.table({"id": [1], "day": [1]}), partition_by="day")
    with pytest.raises(dq.DataError, match=r"lake is a Delta table.*table's own folder.*`where`"):
        dq.check(inside, ANY_ROWS)


def test_a_table_that_is_not_there():
    with pytest.raises(FileNotFoundError, match="no Delta table"):
        dq.check("delta:lake", ANY_ROWS)
    with pytest.raises(dq.DataError, match="local disk, S3"):
        dq.check("delta:memory://lake", ANY_ROWS)
    assert not Path("lake").exists()


def test_without_the_extra(monkeypatch):
    write_deltalake("lake", pa.table({"id": [1]}))
    for name in [name for name in sys.modules if name.startswith("dq_ops.backends.delta.")]:
        monkeypatch.delitem(sys.modules, name)
    monkeypatch.delitem(sys.modules, "deltalake")
    monkeypatch.setattr(sys, "path", [])
    with pytest.raises(dq.DataError, match="its `delta` extra"):
        dq.check("lake", ANY_ROWS)
