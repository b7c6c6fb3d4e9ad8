"""The engine in a process of its own: its memory, and its threads after a fork."""

import subprocess
import sys

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

pytestmark = pytest.mark.slow

PUBLISHING = r"""
import re, sys
import pyarrow as pa
import dq_ops as dq

pa.set_cpu_count(2)
rules = [dq.Unique(column="id"), dq.InRange(column="id", min=1)]
report = dq.publish(sys.argv[1], dq.Suite(rules=rules, max_bad_rate=0.1), good_to=sys.argv[2], partition="a")
print(report.bad_row_count, re.search(r"VmHWM:\s*(\d+)", open("/proc/self/status").read())[1])
"""
FORKING = """
import multiprocessing
import pyarrow as pa
import dq_ops as dq

def failed(_):
    data = pa.table({"x": [str(n % 1000) for n in range(600_000)]})
    return dq.check(data, [dq.InRange(column="x", min=1), dq.Median(column="x", min=0)]).bad_row_count

print(failed(None))
with multiprocessing.get_context("fork").Pool(1) as pool:
    print(*pool.map(failed, [None]))
"""


def output_of(script, *args):
    command = [sys.executable, "-c", script, *map(str, args)]
    return [int(word) for word in subprocess.check_output(command, timeout=120).split()]


def test_publishing_holds_only_a_few_pieces(tmp_path):
    """A row is 200 bytes once it is decoded, so the file's rows come to a gigabyte."""
    rows = 5_000_000
    text = pa.DictionaryArray.from_arrays(np.zeros(rows, np.int32), ["x" * 192])
    ids = np.arange(rows) % (rows - 1)
    pq.write_table(pa.table({"id": ids, "text": text}), tmp_path / "in.parquet", store_schema=False)

    bad, peak_in_kb = output_of(PUBLISHING, tmp_path / "in.parquet", tmp_path / "out.parquet")
    assert bad == 2
    assert np.array_equal(pq.read_table(tmp_path / "out.parquet", columns=["id"])["id"], ids[1:-1])
    assert peak_in_kb < 700_000


def test_a_forked_child_can_check_after_its_parent_has():
    assert output_of(FORKING) == [600, 600]
