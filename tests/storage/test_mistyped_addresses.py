"""A mistyped address must not become a local folder."""

from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import dq_ops as dq
from dq_ops.backends.delta import location

ROWS = pa.table({"id": [1, 2]})
SUITE = [dq.NotNull(column="id")]


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("keyword", ["good_to", "bad_to", "states"])
@pytest.mark.parametrize("address", ["detla:lake/x", "Delta:lake/x", "shelf:x", "memory:/x", Path("memory://x/y")])
def test_an_unknown_prefix_is_refused(keyword, address, tmp_path):
    verb = {"good_to": dq.publish, "bad_to": dq.split, "states": dq.check}[keyword]
    with pytest.raises(dq.SuiteError, match="which no installed backend takes"):
        verb(ROWS, SUITE, partition="p", **{keyword: address})
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("keyword", ["report_to", "failing_to"])
def test_so_is_that_of_a_file(keyword, tmp_path):
    with pytest.raises(dq.SuiteError, match="two slashes"):
        dq.check(ROWS, SUITE, **{keyword: "s3:/bucket/x.csv"})
    with pytest.raises(dq.SuiteError, match="two slashes"):
        dq.check(ROWS, SUITE).write("s3:/bucket/x.csv")
    assert not list(tmp_path.iterdir())


def test_a_delta_table_with_a_slash_too_few_is_refused():
    with pytest.raises(dq.SuiteError, match="two slashes"):
        location.locate("delta:s3:/bucket/x")


@pytest.mark.parametrize("address", ["shop.duckdb", "shop.db#orders", "shop.sqlite"])
def test_the_file_of_a_database_is_refused(address, tmp_path):
    with pytest.raises(dq.DataError, match="only PostgreSQL"):
        dq.publish(ROWS, SUITE, address, partition="p")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("address", ["./shelf:x", "lake/shelf:x", "2026-01-05T10:00", "shop.db/", "there:already"])
def test_a_folder_may_still_have_such_a_name(address):
    Path("there:already").mkdir()
    dq.publish(ROWS, SUITE, address, partition="p")
    assert pq.read_table(Path(address, "part-dq-p.parquet").resolve())["id"].to_pylist() == [1, 2]
