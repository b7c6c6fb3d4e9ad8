"""A new partition beside a folder's others, read back with pyarrow and DuckDB."""

import duckdb
import pandas as pd
import pyarrow.dataset as ds
import pytest

import dq_ops as dq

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
