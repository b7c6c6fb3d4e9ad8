"""Parquet in pieces: the same rows however it is laid out, from one version of each file, and no byte more."""

import os
import random
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import mkdtemp

import fsspec
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import s3fs

import dq_ops as dq
from dq_ops.backends.files import parquet_reader
from dq_ops.backends.files.listing import Listing
from dq_ops.model.errors import DataChangedError

pytestmark = pytest.mark.usefixtures("in_tmp_path")


def opened(url):
    scratch = Path(mkdtemp(dir=Path.cwd()))
    return parquet_reader.open_reader(Listing(url).local_files(scratch), scratch)


def values(reader, position=0):
    return [value for piece in reader.pieces() for value in piece.read([position]).table[0].to_pylist()]


def mixed(rows):
    columns = [
        pa.array(range(rows)),
        pa.array([{"a": [row, None], "b": str(row)} if row % 5 else None for row in range(rows)]),
        pa.array(["ab"[row % 2] if row % 7 else None for row in range(rows)], pa.large_string()),
        pa.array([f"text {row}" for row in range(rows)]),
        pa.array([-row for row in range(rows)]),
    ]
    return pa.table(columns, names=["x", "x.a", "code", "text", "x"])


@pytest.mark.parametrize(("files", "group_rows"), [(1, 3000), (1, 1100), (1, 40), (30, 100), (2, 1450)])
def test_pieces_give_the_files_rows_in_any_order_of_reading(files, group_rows, monkeypatch):
    monkeypatch.setattr(parquet_reader, "USUAL_ROWS", 128)
    table = mixed(3000)
    for number in range(files):
        part = table.slice(number * 3000 // files, 3000 // files)
        pq.write_table(part, f"in-{number:02}.parquet", row_group_size=group_rows, data_page_size=200)
    pieces = list(opened("in-*.parquet").pieces())
    counts = [sum(run.rows for run in piece.read([]).runs) for piece in pieces]
    assert sum(counts) == 3000
    assert max(counts) <= 256

    def agrees(job):
        number, columns = job
        expected = table.slice(sum(counts[:number]), counts[number]).select(columns)
        found = pieces[number].read(columns).table
        return [each.to_pylist() for each in found.columns] == [each.to_pylist() for each in expected.columns]

    draw = random.Random(0)
    order = [*range(len(pieces)), *draw.choices(range(len(pieces)), k=40)]
    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(agrees, [(number, draw.sample(range(5), 3)) for number in order]))


def test_text_is_a_dictionary_unless_the_writer_gave_that_up():
    pq.write_table(mixed(3000).select([2, 3]), "in.parquet", dictionary_pagesize_limit=100)
    (piece,) = opened("in.parquet").pieces()
    assert piece.read([0, 1]).table.schema.types == [pa.dictionary(pa.int32(), pa.string()), pa.string()]


def test_a_long_text_that_is_repeated_makes_pieces_short():
    repeated = pa.DictionaryArray.from_arrays(np.zeros(100_000, np.int32), ["x" * 10_000])
    pq.write_table(pa.table({"x": repeated}), "in.parquet", store_schema=False)
    counts = [piece.read([]).runs[0].rows for piece in opened("in.parquet").pieces()]
    assert sum(counts) == 100_000
    assert max(counts) * 10_000 < 64 * 2**20


@pytest.mark.parametrize("type", [pa.string(), pa.string_view(), pa.dictionary(pa.int8(), pa.string()), pa.json_()])
def test_text_of_any_kind_must_be_utf8(type):
    text = pa.array(["CANARY"] * 100)
    pq.write_table(pa.table({"x": text.cast(type)}), "in.parquet", compression="none", write_statistics=False)
    Path("in.parquet").write_bytes(Path("in.parquet").read_bytes().replace(b"CANARY", b"CANAR\xff"))
    with pytest.raises(dq.DataError, match=r"in\.parquet: the file is damaged$"):
        values(opened("in.parquet"))


def rewrite(path):
    """To the same size and time of modification."""
    before = path.stat()
    while path.stat().st_ctime_ns == before.st_ctime_ns:
        pq.write_table(pa.table({"x": [3, 4]}), path)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def swap(path):
    pq.write_table(pa.table({"x": [3, 4, 5]}), "new")
    Path("new").replace(path)


@pytest.mark.parametrize("change", [rewrite, swap, os.remove, lambda path: os.truncate(path, 9)])
def test_a_file_that_changes_is_refused_unless_it_was_frozen(change):
    pq.write_table(pa.table({"x": [1, 2]}), "in.parquet")
    reader = opened("in.parquet")
    frozen = reader.frozen()
    change(Path("in.parquet"))
    assert values(frozen) == [1, 2]
    for use in (lambda: values(reader), reader.frozen):
        with pytest.raises(DataChangedError, match=r"in\.parquet changed"):
            use()


def upload(url, seed):
    """4 MB, of which `id` is a tenth."""
    numbers = np.random.default_rng(seed).integers(2**62, size=(10, 50_000))
    table = pa.table(list(numbers), names=["id", *"abcdefghi"])
    with fsspec.open(url, "wb") as target:
        pq.write_table(table, target, row_group_size=25_000, use_dictionary=False, write_page_checksum=True)
    return table


def test_a_remote_check_fetches_only_its_columns_and_a_publish_all(bucket, monkeypatch):
    table = upload(f"{bucket}/in", seed=1)
    sent = []
    call = s3fs.S3FileSystem._call_s3

    async def counting(store, method, *arguments, **options):
        answer = await call(store, method, *arguments, **options)
        if method == "get_object":
            sent.append(answer["ContentLength"])
        return answer

    monkeypatch.setattr(s3fs.S3FileSystem, "_call_s3", counting)
    assert values(opened(f"{bucket}/in")) == table["id"].to_pylist()
    assert 400_000 < sum(sent) < 600_000

    assert dq.publish(f"{bucket}/in", [dq.NotNull(column="id")], "out.parquet").status == "pass"
    assert pq.read_table("out.parquet").equals(table)
    (for_spark,) = opened(f"{bucket}/in").parquet_files().paths
    assert pq.read_table(for_spark).equals(table)


def test_a_remote_object_is_read_in_one_version(bucket):
    table = upload(f"{bucket}/in.parquet", seed=1)
    reader = opened(f"{bucket}/in.parquet")
    values(reader, 0)
    upload(f"{bucket}/in.parquet", seed=2)
    assert values(reader, 0) == table["id"].to_pylist()
    with pytest.raises(DataChangedError, match=r"in\.parquet changed"):
        values(reader, 5)
