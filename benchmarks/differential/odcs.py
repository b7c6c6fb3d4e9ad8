"""Holds imported ODCS contracts against datacontract-cli on DuckDB. It exits with 1 on a disagreement.

python benchmarks/differential/odcs.py
"""

import json
import subprocess
import sys
import tempfile
from collections import defaultdict
from datetime import UTC, date, datetime, timedelta
from pathlib import Path

import duckdb
import pyarrow as pa
import yaml

import dq_ops as dq
from dq_ops.suite.formats.odcs.reading import Odcs

HERE = Path(__file__).parent
sys.path.append(str(HERE.parent))

from racing import python_for  # noqa: E402

# datacontract-cli does not run these, so it cannot be asked. The tests hold their verdicts.
# Nor does it run the `required` of an object's options, which has the same name here as that of a property.
NOT_IN_THE_PEER = {"format", "multipleOf", "dimensions", "type: custom"}
NOW = datetime.now(UTC).replace(tzinfo=None)
RECENT, OLD = NOW - timedelta(hours=1), NOW - timedelta(hours=3)
DAY, EARLY = date(2026, 1, 1), date(2025, 12, 31)
SCHEMA = pa.schema(
    {
        "id": pa.int64(),
        "code": pa.string(),
        "price": pa.float64(),
        "day": pa.date32(),
        "seen": pa.timestamp("us"),
        "tags": pa.list_(pa.string()),
    }
)
ROWS = {
    "clean": [(n, code, n + 0.5, DAY, RECENT, ["a"]) for n, code in enumerate(["AB1", "AB2", "AB3", "CD4"], 1)],
    "edges": [
        (1, "AB1", 0.0, DAY, OLD, ["a", "b"]),
        (2, "xAB2x", 10.0, DAY, OLD, []),
        (3, "åäö", None, None, None, None),
        (None, None, 1.0, DAY, OLD, ["a", None]),
    ],
    "dirty": [
        (1, "AB1", -1.0, EARLY, OLD, ["a", "b", "c"]),
        (1, "AB1", 11.0, DAY, OLD, ["long"]),
        (1, "", 0.5, DAY, OLD, None),
        (9, "N/A", 90.0, DAY, OLD, None),
        (9, "ab1", 2.0, DAY, OLD, None),
    ],
    "triple": [(1, code, 2.0, DAY, RECENT, None) for code in ("AB1", "AB2", "AB3")],
    "half_keys": [(None, "AB9", 2.0, DAY, RECENT, None)] * 2 + [(7, None, 2.0, DAY, RECENT, None)] * 2,
    "nulls": [(None,) * 6] * 2,
    "empty": [],
}


def table_of(name):
    rows = ROWS[name]
    table = pa.Table.from_pylist([dict(zip(SCHEMA.names, row, strict=True)) for row in rows], SCHEMA)
    ones = pa.array([1] * len(rows), pa.int64())
    if name == "dirty":
        return table.append_column("drifting", ones.cast(pa.string()))
    return table.append_column("drifting", ones).append_column("sometimes", ones)


def contract_of(cases, database):
    columns = [{"name": "id", "logicalType": "integer"}, {"name": "code", "logicalType": "string"}]
    tables = [{"name": "customers", "properties": columns}]
    for name, (_, case) in cases.items():
        tables.append({"name": name, **json.loads(json.dumps(case).replace("THIS", name))})
    return {
        "apiVersion": "v3.2.0",
        "kind": "DataContract",
        "id": "differential",
        "version": "1.0.0",
        "status": "active",
        "servers": [{"server": "local", "type": "duckdb", "database": str(database)}],
        "slaProperties": [table.pop("sla") for table in tables if "sla" in table],
        "schema": tables,
    }


def prepare(folder, name, cases):
    database = folder / f"{name}.duckdb"
    with duckdb.connect() as connection:
        connection.execute(f"ATTACH '{database}' AS stored (STORAGE_VERSION 'v1.2.0')")  # the peer's DuckDB is older
        connection.register("given", table_of(name))
        connection.register("known", table_of("clean"))
        connection.execute("CREATE TABLE stored.customers AS FROM known")
        for case in cases:
            connection.execute(f"CREATE TABLE stored.{case} AS FROM given")
    path = folder / f"{name}.odcs.yaml"
    path.write_text(yaml.safe_dump(contract_of(cases, database)))
    return str(path)


def verdict(results):
    words = {result for result, _ in results}
    if not words or words - {"passed", "warning", "failed"}:
        return "error"
    if "failed" in words:
        return "fail"
    return "warn" if "warning" in words else "pass"


def our_verdict(report):
    """A report also warns if every rule was skipped, which is no finding."""
    return report.status if report.problems() else "pass"


def main():
    by_mapping = yaml.safe_load((HERE / "odcs_cases.yml").read_text())
    listed = [(mapping, case) for mapping, cases in by_mapping.items() for case in cases]
    cases = {f"case_{number}": each for number, each in enumerate(listed)}
    problems = []
    seen = defaultdict(set)
    with tempfile.TemporaryDirectory() as folder:
        paths = {name: prepare(Path(folder), name, cases) for name in ROWS}
        command = [python_for("datacontract"), "-P", HERE / "odcs_peer.py", *paths.values()]
        peer = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True, cwd=folder).stdout)
        for name, path in paths.items():
            suites, left_out = dq.import_suites(path)
            problems += map(str, left_out)
            for table, (mapping, case) in cases.items():
                results = peer[path].get(table) or peer[path].get("null", [])
                ours = our_verdict(dq.check(table_of(name), suites[table], refs={"customers": table_of("clean")}))
                seen[mapping].add(verdict(results))
                if ours != verdict(results):
                    problems.append(f"{case} on {name}: ours is {ours}, and theirs {results}")

    mappings = {row.theirs.replace("`", "") for row in Odcs().equivalents()} - NOT_IN_THE_PEER
    problems += [f"{each} lacks a passing or a failing case" for each in mappings if not {"pass", "fail"} <= seen[each]]
    print(*problems, f"{len(cases)} cases on {len(ROWS)} tables: {len(problems)} problems", sep="\n")
    return bool(problems)


if __name__ == "__main__":
    sys.exit(main())
