"""Iceberg tables as data and as refs."""

import json
import random
import struct
import sys
import traceback
import uuid
import zlib
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyiceberg import types
from pyiceberg.manifest import DataFile, DataFileContent, FileFormat, ManifestContent, ManifestWriterV2
from pyiceberg.table import StaticTable
from pyiceberg.typedef import Record
from pyroaring import BitMap
from support import free_port
from support.lakes import configure_catalog, rows

import dq_ops as dq

ANY_ROWS = [dq.RowCount(min=0)]
LAKE = "iceberg:main.shop.lake"


def rows_of(data=LAKE, **suite):
    """As dq-ops reads them."""
    dq.publish(data, {"rules": ANY_ROWS, "allow_empty": True, **suite}, "copy.parquet", overwrite=True)
    return sorted(pq.read_table("copy.parquet").to_pylist(), key=lambda row: row["id"])


def ids(data=LAKE, **suite):
    return [row["id"] for row in rows_of(data, **suite)]


def data_files(lake):
    return [task.file for task in lake.table().scan().plan_files()]


def add_file(lake, name, count, content=DataFileContent.DATA, partition=(), **more):
    """For what pyiceberg cannot write itself."""
    path = Path(name).resolve()
    format = FileFormat(path.suffix[1:].upper())
    described = {"file_path": str(path), "file_format": format, "file_size_in_bytes": path.stat().st_size}
    file = DataFile.from_args(content=content, partition=Record(*partition), record_count=count, **described, **more)
    with pytest.MonkeyPatch.context() as patch:
        if content != DataFileContent.DATA:
            patch.setattr(ManifestWriterV2, "content", lambda _: ManifestContent.DELETES)
        with lake.table().transaction() as transaction, transaction.update_snapshot().fast_append() as append:
            append.append_data_file(file)


def test_only_the_rows_of_one_snapshot_are_read_and_the_report_names_it(lake):
    lake.create(rows(1, 2, 3))
    earlier = lake.table()
    lake.delete("id = 2")
    version = str(lake.table().current_snapshot().snapshot_id)
    for data in (LAKE, lake.table()):
        report = dq.check(data, ANY_ROWS)
        assert (report.row_count, report.version, report.dataset) == (2, version, LAKE)
    assert ids(earlier) == ids(StaticTable.from_metadata(earlier.metadata_location)) == [1, 2, 3]

    report = dq.check(pa.table({"id": [1, 2]}), [dq.ForeignKey(column="id", ref="orders")], refs={"orders": LAKE})
    assert (report.results[0].samples, report.ref_versions) == ([{"id": 2}], {"orders": version})

    lake.catalog.create_table("shop.empty", rows().schema)
    assert dq.check(lake.address("empty"), ANY_ROWS).row_count == 0


def test_columns_are_followed_by_their_ids(lake):
    first = {"id": 1, "a": 10, "b": 20, "again": "old", "box": {"p": 1, "q": 2}, "items": [{"p": 1}, None]}
    small = {"n": pa.array([7], pa.int32()), "f": pa.array([0.5], pa.float32()), "d": pa.array([Decimal("1.5")])}
    lake.create(pa.table({name: [value] for name, value in first.items()} | small))
    with lake.table().update_schema() as update:
        update.rename_column("a", "was_a").delete_column("again").delete_column("box.q")
        update.rename_column("items.element.p", "r")
        for name, type in {"n": types.LongType(), "f": types.DoubleType(), "d": types.DecimalType(9, 1)}.items():
            update.update_column(name, type)
    with lake.table().update_schema() as update:
        update.rename_column("b", "a").add_column("again", types.StringType()).add_column(
            ("box", "q"), types.LongType()
        )
        update.add_column("given", types.LongType(), default_value=5)
    lake.append(pa.table({"id": [2], "a": [10], "again": ["new"], "n": [2**40], "given": [6]}))

    old = {"id": 1, "was_a": 10, "a": 20, "again": None, "box": {"p": 1, "q": None}, "items": [{"r": 1}, None]}
    old |= {"n": 7, "f": 0.5, "d": Decimal("1.5"), "given": 5}
    assert rows_of() == [old, dict.fromkeys(old) | {"id": 2, "a": 10, "again": "new", "n": 2**40, "given": 6}]
    for where in ("a = 20", "again IS NULL", "n = 7 AND f = 0.5 AND given = 5"):
        assert ids(where=where, unselected="drop") == [1]


def test_a_file_from_elsewhere_is_read_by_its_names_and_its_partition(lake):
    lake.create(rows(1, day=date(2026, 1, 4)), partition_by="day")
    pq.write_table(rows(2, first=2), "hive.parquet")
    add_file(lake, "hive.parquet", 1, partition=[(date(2026, 1, 5) - date(1970, 1, 1)).days])
    with pytest.raises(dq.DataError, match="no name mapping"):
        rows_of()
    with lake.table().transaction() as transaction:
        transaction.set_properties(
            {"schema.name-mapping.default": lake.table().schema().name_mapping.model_dump_json()}
        )
    lake.table().update_schema().rename_column("x", "y").commit()
    assert rows_of()[1] == {"id": 2, "y": 2, "day": date(2026, 1, 5)}


def write_deletion_vector(name, data_file, positions):
    """A Puffin file with one 64-bit roaring bitmap, as Iceberg's specification describes it."""
    vector = b"\xd1\xd3\x39\x64" + struct.pack("<QI", 1, 0) + BitMap(positions).serialize()
    blob = struct.pack(">I", len(vector)) + vector + struct.pack(">I", zlib.crc32(vector))
    described = {"type": "deletion-vector-v1", "fields": [], "snapshot-id": -1, "sequence-number": -1}
    properties = {"referenced-data-file": data_file, "cardinality": str(len(positions))}
    footer = json.dumps({"blobs": [{**described, "offset": 4, "length": len(blob), "properties": properties}]}).encode()
    Path(name).write_bytes(b"PFA1" + blob + b"PFA1" + footer + struct.pack("<II", len(footer), 0) + b"PFA1")


@pytest.mark.parametrize("name", ["deletes.parquet", "deletes.puffin"])
def test_deleted_positions_in_a_file_of_several_pieces_stay_deleted(lake, name):
    size, deleted = 300_000, [0, 7, 131_072, 299_999]
    lake.create(pa.table({"id": pa.arange(0, size), "x": pa.repeat(0, size)}))
    (file,) = data_files(lake)
    if name.endswith("puffin"):
        write_deletion_vector(name, file.file_path, deleted)
    else:
        pq.write_table(pa.table({"file_path": [file.file_path] * 4, "pos": deleted}), name)
    add_file(lake, name, 4, DataFileContent.POSITION_DELETES)

    report = dq.check(LAKE, [{"rule": "sum", "column": "id", "min": 0}])
    assert (report.row_count, report.results[0].value) == (size - 4, sum(range(size)) - sum(deleted))
    notes = dq.split(LAKE, {"rules": ANY_ROWS, "allow_empty": True, "where": "x = 1", "unselected": "drop"})[2].notes
    assert "299,996 rows are outside the suite's `where`, and left out" in notes
    assert lake.load(rows(1, 2, first=7), mode="upsert") == (1, 1, 0)
    stored = lake.read()
    assert (len(stored), stored.filter(stored["x"].cast(pa.bool_())).sort_by("id")) == (size - 3, rows(1, 2, first=7))


def test_what_cannot_be_read_is_refused_by_name_where_it_matters(lake):
    lake.create(pa.concat_tables([rows(1, day="a"), rows(2, first=2, day="b")]), partition_by="day")
    pq.write_table(pa.table({"id": [1]}), "deletes.parquet")
    add_file(lake, "deletes.parquet", 1, DataFileContent.EQUALITY_DELETES, ["a"], equality_ids=[1])
    Path("rows.orc").touch()
    add_file(lake, "rows.orc", 1, partition=["c"])
    assert dq.check(LAKE, {"rules": ANY_ROWS, "where": "day = 'b'"}).row_count == 1
    for day, message in {"a": "equality delete files", "c": "ORC data files"}.items():
        with pytest.raises(dq.DataError, match=message):
            dq.check(LAKE, {"rules": ANY_ROWS, "where": f"day = '{day}'"})
    with pytest.raises(dq.DataError, match="equality delete files"):
        lake.load(rows(5, day="a"), mode="upsert")
    assert lake.load(rows(5, day="a"), mode="append", partition="a") == (1, 0, 0)


NOON = datetime(2026, 1, 5, 12, tzinfo=UTC)


@pytest.mark.parametrize(
    ("transform", "values", "where"),
    [
        ("identity", [date(2026, 1, 5), date(2026, 1, 6), None], "v = '2026-01-05'"),
        ("day", [NOON, NOON + timedelta(days=2), None], "v < '2026-01-06'"),
        ("bucket[16]", [34, 35, 36], "v IN (34)"),
        ("truncate[2]", ["abc", "bcd", "cde"], "v = 'abc'"),
        ("month", [None, date(2026, 1, 5), date(1960, 1, 5)], "v IS NULL"),
        (None, ["z" * 100 + "é", "y", None], f"v = '{'z' * 100}é'"),
    ],
)
def test_files_outside_where_are_never_opened(lake, transform, values, where):
    table = pa.table({"id": [1, 2, 3], "v": values})
    if transform:  # with no statistics, so that only the partitions can tell
        lake.create(table[:2], ("v", transform), **{"write.metadata.metrics.default": "none"})
    else:
        lake.create(table[:1])
        lake.append(table[1:2])
    lake.append(table[2:])
    for path in Path("lake/data").rglob("*.parquet"):
        if pq.ParquetFile(path).read()["id"].to_pylist() != [1]:
            path.unlink()
    if transform:
        Path(lake.table().current_snapshot().manifests(lake.table().io)[0].manifest_path[7:]).unlink()

    suite = {"where": where, "rules": ANY_ROWS, "unselected": "drop"}
    good, _, report = dq.split(LAKE, suite)
    assert (list(good["id"]), report.notes) == ([1], ["2 rows are outside the suite's `where`, and left out"])
    with pytest.raises(dq.DataError, match="lacks a file that its metadata lists"):
        dq.check(LAKE, ANY_ROWS)


def test_skipping_changes_no_answer_while_the_partitions_evolve(lake):
    chance = random.Random(0)
    table = pa.table(
        {
            "id": range(24),
            "n": [chance.choice([None, *range(-12, 12)]) for _ in range(24)],
            "at": [NOON - timedelta(days=chance.choice([0, 1, 20458, 20459, 30000]), hours=hour) for hour in range(24)],
            "f": [chance.choice([None, float("nan"), -0.0, 1.5]) for _ in range(24)],
            "d": [Decimal(chance.randrange(-300, 300)).scaleb(-2) for _ in range(24)],
        }
    )
    lake.create(table[:8], ("n", "truncate[5]"))
    lake.table().update_spec().add_field("at", "day").commit()
    lake.append(table[8:16])
    lake.table().update_spec().remove_field("n_trunc_5").add_field("d", "bucket[2]").commit()
    lake.append(table[16:])
    some = table["d"][20].as_py()
    for where in ("n BETWEEN -6 AND 1", "n IS NULL OR f = 0", "at < '1970-01-01 05:00'", f"d = {some}0", "f IS NULL"):
        suite = {"where": where, "rules": [{"rule": "sum", "column": "id", "min": 0}]}
        expected = dq.check(table, suite)
        found = dq.check(LAKE, suite)
        assert (found.row_count, found.results[0].value) == (expected.row_count, expected.results[0].value)
        assert 0 < found.row_count < 24


def test_uuids_are_given_as_text(lake):
    token = uuid.uuid4()
    lake.create(pa.table({"id": pa.array([token.bytes], pa.uuid()), "x": [1]}))
    assert ids(where=f"id = '{token}'") == [token]
    assert lake.load(pa.table({"id": [str(token)], "x": [2]}), mode="upsert") == (0, 1, 0)
    with pytest.raises(dq.DataError, match="cannot hold this string"):
        lake.load(pa.table({"id": ["sixteen letters!"], "x": [2]}), mode="upsert")
    assert lake.load(lake.read(), mode="upsert") == (0, 1, 0)
    assert lake.stored("id", "x") == [(token, 2)]


def test_what_is_not_there(lake):
    lake.create(rows(1))
    for name in ("main.shop.other", "main.other.lake"):
        with pytest.raises(FileNotFoundError, match="no such table"):
            dq.check(f"iceberg:{name}", ANY_ROWS)
    with pytest.raises(dq.DataError, match="PYICEBERG_CATALOG__OTHER__URI"):
        dq.check("iceberg:other.shop.lake", ANY_ROWS)
    for data in ("lake", "lake/data/*.parquet", "iceberg:shop.lake"):
        with pytest.raises(dq.DqError, match=r"iceberg:CATALOG\.NAMESPACE\.TABLE"):
            dq.check(data, ANY_ROWS)


@pytest.mark.parametrize(
    ("uri", "kind"),
    [
        ("http://me:CANARY@127.0.0.1:{port}/CANARY", dq.OutageError),
        ("postgresql+psycopg://me:CANARY@127.0.0.1:{port}/catalog", dq.OutageError),
        ("odd://me:CANARY@127.0.0.1:{port}", dq.DataError),
    ],
)
def test_a_catalog_that_cannot_be_reached_shows_no_secret(monkeypatch, uri, kind):
    uri = uri.format(port=free_port())
    configure_catalog(monkeypatch, "far", uri=uri, token="CANARY")
    for address, expected in {"iceberg:far.shop.lake": kind, f"iceberg:{uri}": dq.SuiteError}.items():
        with pytest.raises(dq.DqError) as refusal:
            dq.check(address, ANY_ROWS)
        assert refusal.type is expected
        assert "CANARY" not in "".join(traceback.format_exception(refusal.value))


def test_a_run_that_finds_no_table_is_in_that_tables_history(lake):
    with pytest.raises(FileNotFoundError):
        dq.check(LAKE, {"name": "orders", "rules": ANY_ROWS}, history="history.db")
    assert list(dq.History("history.db").runs()["dataset"]) == [LAKE]


def test_without_the_extra(monkeypatch):
    for name in [name for name in sys.modules if name.startswith(("dq_ops.backends.iceberg.", "pyiceberg"))]:
        monkeypatch.delitem(sys.modules, name)
    monkeypatch.setattr(sys, "path", [])
    with pytest.raises(dq.DataError, match="its `iceberg` extra"):
        dq.check(LAKE, ANY_ROWS)
