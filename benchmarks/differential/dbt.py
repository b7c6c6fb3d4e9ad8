"""Runs dbt on DuckDB, and holds the imported suites to its verdicts. Exits with 1 on a disagreement.

    python benchmarks/differential/dbt.py [--packages FOLDER]

dbt_utils and dbt_expectations come from dbt's hub, or from the folders of those names in FOLDER.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections import defaultdict
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from pathlib import Path

import duckdb
import pyarrow as pa
from ruamel.yaml import YAML

import dq_ops as dq
from dq_ops.suite.formats.dbt import Dbt

HERE = Path(__file__).resolve().parent
sys.path.append(str(HERE.parent))
from racing import python_for  # noqa: E402

HUB = [
    {"package": "dbt-labs/dbt_utils", "version": [">=1.1.1", "<2"]},
    {"package": "metaplane/dbt_expectations", "version": [">=0.10", "<0.11"]},
]
NOW = datetime.now(UTC).replace(tzinfo=None, microsecond=0)
TODAY = NOW.date()
# dbt_expectations takes the present time in this zone, which is 3 hours behind.
ZONE = "Etc/GMT+3"
HOUR = timedelta(hours=1)
DAY = timedelta(days=1)
LONG_AGO = datetime(2019, 1, 31)
SCHEMA = pa.schema(
    {
        "id": pa.int64(), "grp": pa.string(), "n": pa.int64(), "x": pa.float64(), "s": pa.string(),
        "flag": pa.bool_(), "ts": pa.timestamp("us"), "d": pa.date32(), "lo": pa.int64(), "hi": pa.int64(),
        "parent": pa.int64(), "Odd Name": pa.string(),
    }
)  # fmt: skip
GOOD = [
    (k, "ba"[k % 2], 10 * k, k / 2, f"ab{k}", True, NOW - k * HOUR, TODAY - (6 - k) * DAY, k, k + 1, k, f"o{k}")
    for k in range(1, 7)
]
NULLS = (None,) * len(SCHEMA)
ROWS = {
    "good": GOOD,
    "one": [(2, "a", 10, 3.0, "it's", True, NOW - 5 * HOUR, TODAY - DAY, 1, 1, 2, "o")],
    "gaps": [
        GOOD[2],
        (2, "a", None, None, " ", None, None, None, 4, None, None, None),
        GOOD[0],
        (4, "a", None, 2.0, None, True, NOW - 4 * HOUR, None, None, 9, 7, None),
        GOOD[5],
    ],
    "bad": [
        (1, "a", 0, -0.0, "", False, LONG_AGO, date(2019, 1, 31), 1, 9, 8, "o"),
        (1, "a", 0, 3.0000001, "Xab1", True, LONG_AGO, date(2019, 2, 28), 2, 3, 8, "o"),
        (3, "A", -5, float("inf"), "ab1\n", True, LONG_AGO, date(2019, 2, 28), 5, 4, 9, "o"),
        (7, "c", -5, 0.5, "éb٣", False, NOW + 2 * DAY, date(2019, 3, 1), 7, 6, 1, "p"),
        (8, "c", 61, 1e300, "ab", True, LONG_AGO, date(2019, 3, 1), 7, 7, 1, "p"),
        (9, "b", 5, 1.0, "ab9", True, LONG_AGO, date(2019, 3, 1), 0, 1, 1, "q"),
        (9, "b", 7, 1.0, "ab9", True, LONG_AGO, date(2019, 3, 1), 0, 1, 1, "q"),
    ],
    "copies": [*GOOD, GOOD[0], GOOD[0]],
    "stale": [(6, "b", 60, 1.0, "ab1", True, LONG_AGO, TODAY + 2 * DAY, 1, 2, 6, "o"), NULLS],
    "nulls": [NULLS] * 3,
    "empty": [],
}
OF_ANOTHER_SHAPE = "stale"
# dbt compares no counts where a table or a group is on one side only, and passes. We count 0 rows there.
STRICTER = ("dbt_utils.equal_rowcount", "dbt_utils.fewer_rows_than")
# It reads the project's zone, which a manifest does not hold.
NOT_FROM_MANIFEST = "dbt_expectations.expect_row_values_to_have_recent_data"
VERDICTS = {"pass": "pass", "success": "pass", "warn": "warn", "fail": "fail"}


def table_of(name, rows):
    table = pa.Table.from_pylist([dict(zip(SCHEMA.names, row, strict=True)) for row in rows], SCHEMA)
    places = pa.array(range(len(rows)), pa.int64())
    if name == OF_ANOTHER_SHAPE:
        return table.append_column("place", places.cast(pa.string())).append_column("extra", places)
    return table.append_column("place", places)


TABLES = {name: table_of(name, rows) for name, rows in ROWS.items()}
OTHER = table_of("other", GOOD)
CONTRACT = {"id": "bigint", "grp": "varchar", "n": "bigint", "place": "bigint"}


@dataclass
class Trial:
    """A case on a table. It has a model or a source of its own, and so a suite of its own."""

    name: str
    mapping: str
    case: object
    table: str
    is_contract: bool = False

    @property
    def data(self):
        return TABLES[self.table].select(list(CONTRACT)) if self.is_contract else TABLES[self.table]


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content, indent=1))


def contracted(name, constraints):
    columns = [
        {
            "name": column,
            "data_type": type,
            "constraints": [{"type": c["type"]} for c in constraints if c.get("column") == column],
        }
        for column, type in CONTRACT.items()
    ]
    config = {"materialized": "table", "contract": {"enforced": True}}
    return {
        "name": name,
        "config": config,
        "columns": columns,
        "constraints": [c for c in constraints if "column" not in c],
    }


def write_cases(root, cases):
    trials = []
    models = []
    sources = [{"name": name} for name in ("other", "keys")]
    for table in TABLES:
        for number, test in enumerate(cases["tests"]):
            name = f"t{number}_{table}"
            sources.append({"name": name, "identifier": table, "data_tests": [test]})
            trials.append(Trial(f"raw.{name}", test.get("test_name") or next(iter(test)), test, table))
        for number, freshness in enumerate(cases["freshness"]):
            name = f"f{number}_{table}"
            sources.append(
                {"name": name, "identifier": table, "config": {"loaded_at_field": "ts", "freshness": freshness}}
            )
            trials.append(Trial(f"raw.{name}", "freshness of a source", freshness, table))
        for number, sql in enumerate(cases["singular"]):
            name = f"s{number}_{table}"
            write(root / f"models/{name}.sql", f"select * from raw.{table}")
            write(root / f"tests/test_{name}.sql", sql.replace("TABLE", name))
            trials.append(Trial(name, "singular test", sql, table))
        for kind, constraints in cases["constraints"].items():
            name = f"{kind}_{table}"
            write(root / f"models/{name}.sql", f"select {', '.join(CONTRACT)} from raw.{table}")
            models.append(contracted(name, constraints))
            mapping = f"constraint: {kind}" if constraints else "contract: enforced"
            trials.append(Trial(name, mapping, constraints, table, is_contract=True))
    write(root / "models/other.sql", "{{ config(alias='other_view') }} select * from raw.other")
    write(root / "models/schema.yml", {"models": models, "sources": [{"name": "raw", "tables": sources}]})
    return trials


def write_project(root, packages):
    flags = {"send_anonymous_usage_stats": False}
    variables = {"dbt_date:time_zone": ZONE}
    write(root / "dbt_project.yml", {"name": "cases", "profile": "cases", "flags": flags, "vars": variables})
    output = {"type": "duckdb", "path": str(root / "cases.duckdb"), "schema": "raw", "settings": {"TimeZone": "UTC"}}
    write(root / "profiles.yml", {"cases": {"target": "local", "outputs": {"local": output}}})
    local = (
        [{"local": str(packages.resolve() / name)} for name in ("dbt_utils", "dbt_expectations")] if packages else []
    )
    write(root / "packages.yml", {"packages": local or HUB})
    with duckdb.connect(root / "cases.duckdb") as database:
        database.execute("CREATE SCHEMA raw")
        for name, table in {**TABLES, "other": OTHER}.items():
            database.from_arrow(table).create(f"raw.{name}")
        database.execute("CREATE TABLE raw.keys (id BIGINT PRIMARY KEY); INSERT INTO raw.keys SELECT id FROM raw.other")


def run_dbt(root, *command, must_succeed=False):
    program = Path(python_for("dbt")).with_name("dbt")
    environment = os.environ | {"DO_NOT_TRACK": "1", "TZ": "UTC"}
    options = ["--no-version-check", "--log-level-file", "none"]
    done = subprocess.run([program, *options, *command], cwd=root, env=environment, capture_output=True, text=True)
    if done.returncode > 1 or (done.returncode and must_succeed):
        sys.exit(done.stdout + done.stderr)


def their_verdicts(root):
    """By the name of the trial."""
    run_dbt(root, "deps", must_succeed=True)
    run_dbt(root, "build")
    nodes = json.loads((root / "target/manifest.json").read_text())["nodes"]
    verdicts = {}
    for result in json.loads((root / "target/run_results.json").read_text())["results"]:
        node = nodes[result["unique_id"]]
        verdict = VERDICTS.get(result["status"], f"error: {result['message']}")
        if node["resource_type"] == "test":
            tested = node["sources"][-1] if node.get("test_metadata") else [node["refs"][0]["name"]]
            verdicts[".".join(tested)] = verdict
        elif node["config"]["contract"]["enforced"]:
            is_refused = "Constraint Error" in verdict or "enforced contract that failed" in verdict
            verdicts[node["name"]] = "fail" if is_refused else verdict
    run_dbt(root, "source", "freshness")
    for result in json.loads((root / "target/sources.json").read_text())["results"]:
        verdict = "fail" if result["status"] == "error" else result["status"]
        verdicts[result["unique_id"].removeprefix("source.cases.")] = verdict
    return verdicts


def our_verdict(suite, data):
    """A rule that was skipped has passed, as far as dbt's verdicts go."""
    refs = {"other": OTHER, "raw.other": OTHER, "raw.keys": OTHER}
    text = suite.to_yaml()
    results = dq.check(data, suite, refs={name: table for name, table in refs.items() if name in text}).results
    for result in results:
        if result.status == "error":
            return f"error: {result.message}"
    failed = {result.severity for result in results if result.status == "fail"}
    if "error" in failed:
        return "fail"
    return "warn" if failed else "pass"


def is_stricter_on_purpose(trial):
    if trial.mapping not in STRICTER:
        return False
    if "group_by_columns" in trial.case[trial.mapping]:
        return set(trial.data["grp"].to_pylist()) != set(OTHER["grp"].to_pylist())
    return trial.table == "empty"


def compare(root, trials, verdicts):
    """Gives each problem."""
    imported = dq.import_suites(root)
    from_manifest = dq.import_suites(root / "target/manifest.json")
    yield from map(str, imported.left_out)
    yield from (str(each) for each in from_manifest.left_out if NOT_FROM_MANIFEST not in each.where)
    seen = defaultdict(set)
    stricter = 0
    for trial in trials:
        suite = imported.suites.get(trial.name)
        if suite is None:
            continue
        again = from_manifest.suites.get(trial.name)
        is_same = again is not None and sorted(map(repr, again.rules)) == sorted(map(repr, suite.rules))
        if not is_same and trial.mapping != NOT_FROM_MANIFEST:
            yield f"{trial.case}: the manifest gives other rules than the project's files"
        theirs = verdicts[trial.name]
        ours = our_verdict(suite, trial.data)
        seen[trial.mapping].add(theirs)
        if ours == "fail" != theirs and theirs in VERDICTS and is_stricter_on_purpose(trial):
            stricter += 1
        elif ours.partition(":")[0] != theirs.partition(":")[0]:
            yield f"{trial.case} on {trial.table}: dbt says {theirs}, and we say {ours}"
    mappings = [equivalent.theirs for equivalent in Dbt().equivalents()]
    yield from (f"{name} lacks a passing or a failing case" for name in mappings if not seen[name] >= {"pass", "fail"})
    print(
        f"{len(trials):,} verdicts of {len(mappings)} mappings; in {stricter}, we fail counts that dbt never compares"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--packages", type=Path)
    packages = parser.parse_args().packages
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder)
        write_project(root, packages)
        trials = write_cases(root, YAML(typ="safe").load(HERE / "dbt_cases.yml"))
        problems = list(dict.fromkeys(compare(root, trials, their_verdicts(root))))
    print(*problems, f"{len(problems)} disagreements", sep="\n")
    sys.exit(1 if problems else 0)


if __name__ == "__main__":
    main()
