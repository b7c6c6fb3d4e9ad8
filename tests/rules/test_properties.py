"""Random tables and rules: every engine agrees with the oracle, and good and bad make up the input."""

import os

import pyarrow as pa
import pytest
from support import oracle
from support.random_suites import draw

import dq_ops as dq

SEEDS = {"pandas": 20, "file": 6, "postgresql": 10, "spark": 3, "trino": 2, "duckdb": 4, "mariadb": 3}
IN_MEMORY = ("pandas", "spark")
MORE = int(os.environ.get("DQ_TEST_SEEDS", "0"))


def rows_of(frame):
    table = frame.toArrow() if hasattr(frame, "toArrow") else pa.Table.from_pandas(frame, preserve_index=False)
    return table.to_pylist()


def without_nan(table):
    floats = pa.array(table["f"].to_pylist(), pa.float64(), from_pandas=True)
    return table.set_column(table.column_names.index("f"), "f", floats)


@pytest.mark.parametrize(("name", "seed"), [(name, seed) for name, n in SEEDS.items() for seed in range(MORE or n)])
@pytest.mark.slow
def test_engines_agree_with_the_oracle(name, seed, engines):
    table, ref, suite, wanted, reasons = draw(f"{name}-{seed}")
    if name == "mariadb":  # it has no NaN, which to the oracle is missing anyway
        table, ref = without_nan(table), without_nan(ref)
    engine = engines(name)
    data, refs = engine.load(table), {"other": engine.load(ref)}

    good, bad, report = dq.split(data, suite, refs=refs)

    # A table's rows have to leave the database to be split, so it is checked in place too.
    for each in [report, *([dq.check(data, suite, refs=refs)] if name not in IN_MEMORY else [])]:
        for rule, result, fields in zip(suite["rules"], each.results, wanted, strict=False):
            assert {key: getattr(result, key) for key in fields} == fields, (rule, result.message)
        assert each.bad_row_count == len(reasons)
    good, bad = rows_of(good), rows_of(bad)
    assert {row["id"]: row.pop("dq_failed_rules") for row in bad} == reasons
    in_order = sorted(map(oracle.clean, good + bad), key=lambda row: row["id"])
    assert in_order == sorted(map(oracle.clean, table.to_pylist()), key=lambda row: row["id"])
