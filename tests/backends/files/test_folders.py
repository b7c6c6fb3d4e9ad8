"""No row of a folder is hidden, and none is counted that its table has deleted."""

import os
import shutil
from pathlib import Path

import fsspec
import pyarrow as pa
import pytest
from deltalake import DeltaTable, write_deltalake
from support import write

import dq_ops as dq
from dq_ops.backends.files.table_formats import refuse_managed

pytestmark = pytest.mark.usefixtures("in_tmp_path")
ANY_ROWS = [dq.RowCount(min=0)]
LOGS = {
    "Delta": "_delta_log/00000000000000000000.json",
    "Iceberg": "metadata/00001-5f2c.metadata.json",
    "Hudi": ".hoodie/hoodie.properties",
    "Spark stream": "_spark_metadata/0",
}
WAYS_IN = ["", "/lake", "/lake/day=1", "/lake/day=1/a.csv", "/lake/*/*.csv", "/*/day=1/a.csv", "/**/*.csv"]


def ids(data):
    return sorted(map(int, dq.split(data, ANY_ROWS)[0]["id"]))


def upload(bucket, files):
    store = fsspec.filesystem("s3")
    for key, body in files.items():
        store.call_s3("put_object", Bucket=bucket.removeprefix("s3://"), Key=key, Body=body.encode())


def test_rows_deleted_from_a_delta_table_are_not_counted():
    write_deltalake("lake", pa.table({"id": [1, 2, 3]}))
    DeltaTable("lake").delete()
    with pytest.raises(dq.DataError, match="is a Delta table"):
        dq.check(shutil.make_archive("lake", "zip", "lake"), [dq.RowCount(min=3)])


@pytest.mark.parametrize("format", LOGS)
def test_a_table_with_a_log_is_refused_from_within_and_above(format, bucket):
    files = {"all/lake/day=1/a.csv": "id\n1\n", f"all/lake/{LOGS[format]}": "{}", "all/plain/b.csv": "id\n2\n"}
    for name, body in files.items():
        write(name, body)
    upload(bucket, files)
    for root, ways in {"all": WAYS_IN, f"{bucket}/all": ["", "/lake/day=1/a.csv"]}.items():
        for way in ways:
            if (format, way) == ("Delta", "/lake"):  # that is read as a table
                continue
            with pytest.raises(dq.DataError, match=f"all/lake is .*{format}"):
                dq.check(root + way, ANY_ROWS)
    assert ids("all/*/b.csv") == [2]


def test_a_link_into_a_table_is_refused():
    write(f"lake/{LOGS['Delta']}", "{}")
    write("lake/day=1/a.csv", "id\n1\n")
    write("all/day=2/a.csv", "id\n2\n")
    Path("all/day=1").symlink_to("../lake/day=1")
    Path("a.csv").symlink_to("lake/day=1/a.csv")
    for data in ("all", "all/day=1", "all/*/a.csv", "a.csv"):
        with pytest.raises(dq.DataError, match="Delta"):
            dq.check(data, ANY_ROWS)


def test_a_folder_that_is_merely_named_metadata():
    write("all/metadata/orders.metadata.json", "{}")
    assert ids(write("all/a.csv", "id\n1\n")) == [1]


def deny(monkeypatch, ending):
    """What mode 0711 does to another account. The tests may run as root, who can list anything."""
    scandir = os.scandir

    def guarded(path):
        if str(path).endswith(ending):
            raise PermissionError(13, "Permission denied", str(path))
        return scandir(path)

    monkeypatch.setattr(os, "scandir", guarded)


@pytest.mark.parametrize("data", ["all", "all/*/*/a.csv", "all/**/*.csv"])
def test_a_subfolder_that_cannot_be_listed_raises(monkeypatch, data):
    write("all/year=1/day=1/a.csv", "id\n1\n")
    write("all/year=1/day=2/a.csv", "id\n2\n")
    deny(monkeypatch, "day=2")
    with pytest.raises(dq.DataError, match="year=1/day=2 may not be listed"):
        dq.check(data, ANY_ROWS)
    assert ids("all/*/day=1/*.csv") == [1]


def test_a_parent_need_not_be_listed(monkeypatch):
    write("closed/all/a.csv", "id\n1\n")
    deny(monkeypatch, "closed")
    assert ids("closed/all") == [1]
    write(f"closed/{LOGS['Hudi']}", "")
    with pytest.raises(dq.DataError, match="Hudi"):
        refuse_managed(fsspec.filesystem("file"), str(Path("closed/new/b.csv").resolve()), "b.csv")


@pytest.mark.parametrize("data", ["all", "all/*", "all/**/*.csv"])
def test_linked_partitions_are_read_once(data):
    write("all/day=1/a.csv", "id\n1\n")
    write("elsewhere/a.csv", "id\n2\n")
    Path("all/day=2").symlink_to("../elsewhere")
    Path("all/current").symlink_to("day=1")
    Path("all/day=1/up").symlink_to("../..")
    Path("elsewhere/back").symlink_to("../all")
    assert dq.split(data, ANY_ROWS)[0].to_numpy().tolist() == [["1", "1"], ["2", "2"]]


def test_a_link_that_leads_nowhere_raises():
    write("all/day=1/a.csv", "id\n1\n")
    Path("all/day=2").symlink_to("../unmounted")
    for data in ("all", "all/*/a.csv"):
        with pytest.raises(dq.DataError, match="day=2"):
            dq.check(data, ANY_ROWS)


def test_a_partition_whose_key_starts_with_an_underscore():
    write("all/_day=1/a.csv", "id\n7\n")
    assert dq.split("all", ANY_ROWS)[0].to_dict("records") == [{"id": "7", "_day": "1"}]


def test_folder_markers_on_s3(bucket):
    markers = ["all/", "all/day=1/", "all/day=1_$folder$", "all/day=3/", "all_$folder$"]
    upload(bucket, dict.fromkeys(markers, "") | {"all/day=1/a.csv": "id\n1\n", "all/day=2/a.csv": "id\n2\n"})
    for way in ("all", "all/", "all/*", "all/*/*", "all*"):
        report = dq.check(f"{bucket}/{way}", ANY_ROWS)
        assert (report.row_count, report.notes) == (2, [])


def test_a_data_file_that_is_left_out_is_named():
    markers = ["_SUCCESS", ".a.csv.crc", "_dq_bad/a.csv", ".a.csv.1.tmp", ".a.csv.lock", ".a.csv.dq-ops", "~$a.xlsx"]
    for name in ["a.csv", *markers]:
        write(f"all/{name}", "id\n1\n")
    assert dq.check("all", ANY_ROWS).notes == []
    write("all/_late.csv", "id\n2\n")
    write("all/.old/b.csv", "id\n3\n")
    for data in ("all", shutil.make_archive("all", "zip", "all")):
        report = dq.check(data, ANY_ROWS)
        assert report.row_count == 1
        assert report.notes[-1].endswith("'.old/b.csv', '_late.csv'")
