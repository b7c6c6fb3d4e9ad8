"""Time dq-ops beside its peers, and print Markdown tables. docs/benchmarks.md has the method."""

import argparse
import json
import re
import statistics
import subprocess
import sys
from collections.abc import Callable
from typing import NamedTuple

import files
import pyarrow as pa
import pyarrow.parquet as pq
import server
from printing import duration, megabytes, show
from racing import ENVIRONMENT, HERE, LOGS, Entry, in_turns, race, suite_for

LINEITEM = suite_for("lineitem")
TABLES = ("lineitem", "flights", "orders")
NAMES = {
    "great_expectations": "Great Expectations",
    "pandera": "pandera",
    "pandera_polars": "pandera on Polars",
    "dataframely": "dataframely",
    "cuallee": "cuallee",
    "soda": "Soda",
    "airflow": "Airflow's SQL check operators",
    "hand_written": "Hand-written SQL",
    "ours": "`dq.check`",
}
VERBS = {
    "check": "`check`",
    "split": "`split`",
    "profile": "`profile`",
    "suggest": "`suggest`",
    "scan": "`scan`",
    "history": "History rules",
    "cli": "`dq-ops check` on CSV, from cold",
    "airflow": "A gate in Airflow",
    "dagster": "A gate in Dagster",
}
IMPORTS = """
import time
start = time.perf_counter()
from airflow.sdk import DAG, BaseOperator
middle = time.perf_counter()
from airflow_provider.operators import DataQualityOperator
print(middle - start, time.perf_counter() - middle)
"""


class Input(NamedTuple):
    label: str
    kind: str
    file: Callable
    rows: int


INPUTS = {
    "pandas": Input("A pandas frame", "frame", files.parquet, 2_000_000),
    "polars": Input("A Polars frame", "polars", files.parquet, 2_000_000),
    "parquet": Input("Parquet", "file", files.parquet, 2_000_000),
    "csv": Input("CSV", "file", files.csv, 2_000_000),
    "gzip": Input("CSV in gzip", "file", files.gzip_csv, 2_000_000),
    "title": Input("CSV with a title", "file", files.titled_csv, 2_000_000),
    "publish": Input("Publishing CSV as Parquet", "publish", files.csv, 2_000_000),
    "jsonl": Input("JSON Lines", "file", files.json_lines, 500_000),
    "avro": Input("Avro", "file", files.avro, 500_000),
    "excel": Input("Excel", "file", files.excel, 100_000),
    "csv-files": Input("1,000 CSV files", "file", files.csv_folder, 200_000),
    "parquet-files": Input("1,000 Parquet files", "file", files.parquet_folder, 200_000),
    "small": Input("A small Polars frame", "polars", files.parquet, 1000),
}


def scaled(rows, options):
    return max(round(rows * options.scale), 1000)


def large(options):
    """The rows of lineitem, for the parts that have no size of their own."""
    return scaled(6_000_000, options)


def entries_for(peers, options, *task):
    """The peers that are not skipped, and then ours."""
    tools = [tool for tool in peers if tool not in options.skip]
    return [Entry(NAMES[tool], tool, *task) for tool in [*tools, "ours"]]


def show_race(title, entries):
    ours = next(entry for entry in entries if entry.tool == "ours")

    def cells(entry):
        first = [duration(entry.first["seconds"])] if entry.first else []
        ratio = f"{entry.seconds / ours.seconds:.2f}x"
        return entry.label, entry.counted, *first, duration(entry.seconds), len(entry.runs), ratio

    times = "First run | Warm" if ours.first else "Time"
    show(title, f"Tool | Rules counted | {times} | Runs | Against `dq.check`", map(cells, entries))


def frame(options):
    data = files.parquet("lineitem", large(options))
    peers = ["great_expectations", "pandera", "cuallee", "soda", "hand_written"]
    entries = entries_for(peers, options, "frame", LINEITEM, data)
    entries.append(Entry("`dq.split`", "ours", "split", LINEITEM, data))
    race(entries, options)
    show_race(f"A pandas frame of {large(options):,} rows", entries)


def with_types(suite, parquet):
    """The suite with its columns declared, so that we publish typed columns from CSV, as the peers do."""
    times = {rule["column"] for rule in suite["rules"] if isinstance(rule.get("min"), str)}
    types = {}
    for column in pq.read_schema(parquet):
        if pa.types.is_timestamp(column.type) or column.name in times:
            types[column.name] = "timestamp"
        elif pa.types.is_integer(column.type):
            types[column.name] = "integer"
        elif pa.types.is_floating(column.type):
            types[column.name] = "number"
        elif pa.types.is_boolean(column.type):
            types[column.name] = "boolean"
    return suite | {"columns": {name: {"type": kind} for name, kind in types.items()}}


def polars_race(given, table, options):
    rows = scaled(given.rows, options)
    parquet = files.parquet(table, rows)
    suite = suite_for(table)
    if given.kind == "publish":
        suite = with_types(suite, parquet)
    task = given.kind, suite, given.file(table, rows), parquet
    entries = entries_for(["pandera_polars", "dataframely"], options, *task)
    race(entries, options)

    times = {entry.tool: entry.cpu if options.cpu else entry.seconds for entry in entries}
    cells = [duration(times[tool]) if tool in times else "" for tool in ("pandera_polars", "dataframely", "ours")]
    ours = times.pop("ours")
    ratio = f"{min(times.values()) / ours:.2f}x" if times else ""
    return given.label, table, f"{rows:,}", *cells, ratio


def polars(options):
    lines = (polars_race(INPUTS[name], table, options) for name in options.inputs for table in options.tables)
    header = "Input | Table | Rows | pandera on Polars | dataframely | dq-ops | The faster peer over dq-ops"
    show("The peers on Polars, in CPU time" if options.cpu else "The peers on Polars", header, lines)


def spark(options):
    data = files.parquet("lineitem", large(options))
    entries = entries_for(["great_expectations", "cuallee", "hand_written"], options, "spark", LINEITEM, data)
    race(entries, options)
    show_race(f"Spark, on {large(options):,} rows of Parquet", entries)


def postgres(options):
    parquet = files.parquet("lineitem", large(options))
    with server.postgres(large(options)) as url:
        entries = entries_for(["soda", "airflow"], options, "postgres", LINEITEM, url, parquet)
        race(entries, options, warm_up=False)
    show_race(f"A PostgreSQL table of {large(options):,} rows", entries)


def without_key(suite):
    return {"name": suite["name"], "rules": [rule for rule in suite["rules"] if rule["rule"] != "unique"]}


def into_page_cache(path):
    """So that the disk is not what is timed."""
    with path.open("rb") as file:
        while file.read(1 << 24):
            pass


def growth(label, kind, suite, file, sizes, options):
    entries = []
    for size in sizes:
        data, parquet = file("lineitem", size), files.parquet("lineitem", size)
        into_page_cache(data)
        entries.append(Entry(label, "ours", kind, suite, data, parquet))
    race(entries, options, warm_up=False)
    few, many = entries
    times = duration(few.seconds), duration(many.seconds), f"{many.seconds / few.seconds:.1f}x"
    return label, *times, megabytes(few.peak), megabytes(many.peak), f"{many.peak / few.peak:.1f}x"


def rows(options):
    few = scaled(2_000_000, options)
    keyless = without_key(LINEITEM)
    typed = with_types(keyless, files.parquet("lineitem", few))
    cases = [
        ("`check` Parquet", "file", keyless, files.parquet),
        ("`check` CSV", "file", keyless, files.csv),
        ("`publish` Parquet", "publish", keyless, files.parquet),
        ("`publish` CSV", "publish", typed, files.csv),
        ("`check` Parquet, with a key", "file", LINEITEM, files.parquet),
    ]
    lines = (growth(*case, (few, few * 10), options) for case in cases)
    header = "Run | Time | Ten times the rows | Ratio | Peak memory | Ten times the rows | Ratio"
    show(f"From {few:,} rows to {few * 10:,}", header, lines)


def keys(options):
    count = scaled(60_000_000, options)
    data = files.parquet("events", count)
    into_page_cache(data)
    with Entry("dq.publish", "ours", "publish", suite_for("events"), data).started() as publish:
        run = publish()
    line = f"{count:,}", megabytes(data.stat().st_size), duration(run["seconds"]), megabytes(run["peak"])
    show("Publishing short rows with a key", "Rows | The Parquet file | Time | Peak memory", [line])


def memory(options):
    run = Entry("dq.check", "ours", "frame", LINEITEM, files.parquet("lineitem", large(options))).whole_process()
    added = run["peak"] - run["before"]
    line = megabytes(run["size"]), megabytes(added), f"{added / run['size']:.0%}"
    show("The memory that checking a frame adds", "The frame | Added at the peak | Share", [line])


def scan_rules(count):
    """The suite's scan rules over and over. Each copy has other bounds, values or rows, but the same counts."""
    originals = [rule for rule in LINEITEM["rules"] if rule["rule"] not in ("unique", "distinct_count")]
    for position in range(count):
        copy, rule = position // len(originals), originals[position % len(originals)]
        match rule["rule"]:
            case _ if not copy:
                change = {}
            case "in_range" | "length":
                change = {"max": rule["max"] + copy}
            case "in_set":
                change = {"values": [*rule["values"], str(copy)]}
            case "matches":
                change = {"pattern": f"{rule['pattern']}|{copy}"}
            case _:
                change = {"where": f"l_partkey <> -{copy}"}
        yield rule | change | {"name": f"{rule['name']}__{copy}"}


def rules(options):
    data = files.parquet("lineitem", large(options))
    suites = [LINEITEM | {"rules": [*scan_rules(count)]} for count in (30, 300)]
    few, many = [Entry("dq.check", "ours", "frame", suite, data) for suite in suites]
    race([few, many], options, warm_up=False)
    line = duration(few.seconds), duration(many.seconds), f"{many.seconds / few.seconds:.1f}x"
    show("Ten times the rules, on the frame", "30 scan rules | 300 scan rules | Ratio", [line])


def small(options):
    task = "frame", LINEITEM, files.parquet("lineitem", 1000)
    tools = "great_expectations", "ours"
    warm = [Entry(NAMES[tool], tool, *task) for tool in tools]
    whole = [Entry(NAMES[tool], tool, *task) for tool in tools]
    race(warm, options)
    in_turns(whole, [entry.whole_process for entry in whole], options)
    lines = []
    for label, (theirs, ours) in (("Warm", warm), ("A whole process", whole)):
        lines.append((label, duration(theirs.seconds), duration(ours.seconds), f"{ours.seconds / theirs.seconds:.0%}"))
    show("Thirty rules on 1,000 rows", "Run | Great Expectations | `dq.check` | Share", lines)


def imports(options):
    command = [sys.executable, "-c", IMPORTS]
    runs = [subprocess.check_output(command, env=ENVIRONMENT).split()[-2:] for _ in range(options.rounds + 1)]
    sdk, added = (statistics.median(map(float, times)) for times in zip(*runs[1:], strict=True))  # the first compiles
    line = duration(sdk), duration(added), f"{added / sdk:.1%}"
    show("Importing the operator", "Airflow's SDK | The operator adds | Share", [line])


def cluster(options):
    lines = []
    for count in (large(options) // 10, large(options)):
        run = Entry("dq.check", "ours", "cluster", LINEITEM, files.parquet("lineitem", count)).whole_process()
        lines.append((f"{count:,}", megabytes(run["peak"]), megabytes(run["heap"])))
    show("The driver's memory, with two separate executors", "Rows | Python's peak | JVM heap after collection", lines)


def time_verb(verb, table, rows, options):
    LOGS.mkdir(exist_ok=True)
    command = [sys.executable, HERE / "verbs.py", verb, table, str(rows)]
    log = LOGS / f"verb-{verb}.log"
    with log.open("w") as output:
        finished = subprocess.run(command, env=ENVIRONMENT, stdout=output, stderr=output, cwd=LOGS)
    if finished.returncode:
        sys.exit(f"{verb} stopped: see {log}")
    times = json.loads(re.findall(r'{"seconds".*}', log.read_text())[-1])
    return duration(times["cpu" if options.cpu else "seconds"])


def verbs(options):
    shapes = [(table, rows) for table in ("flights", "wide") for rows in (1000, scaled(1_000_000, options))]
    lines = ((VERBS[verb], *(time_verb(verb, *shape, options) for shape in shapes)) for verb in options.verbs)
    header = " | ".join(f"{table}, {rows:,} rows" for table, rows in shapes)
    show("Every verb, in CPU time" if options.cpu else "Every verb", f"Verb | {header}", lines)


EVERY_PART = polars, frame, spark, postgres, rows, keys, memory, rules, small, imports, cluster, verbs
PARTS = {part.__name__: part for part in EVERY_PART}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(PARTS)}; by default all")
    parser.add_argument("--scale", type=float, default=1, help="multiplies the rows of every table (default 1)")
    parser.add_argument("--rounds", type=int, default=5, help="the most timed runs of each tool (default 5)")
    parser.add_argument("--seconds", type=float, default=12, help="after which a tool gets no more runs (default 12)")
    parser.add_argument("--skip", nargs="+", default=[], choices=[*NAMES][:-1], help="tools to leave out of the races")
    parser.add_argument("--tables", nargs="+", default=TABLES, choices=TABLES, help="for `polars`; by default all")
    parser.add_argument("--inputs", nargs="+", default=INPUTS, choices=INPUTS, help="for `polars`; by default all")
    parser.add_argument("--cpu", action="store_true", help="`polars` and `verbs` give CPU time, which is steadier")
    parser.add_argument("--verbs", nargs="+", default=VERBS, choices=VERBS, help="for `verbs`; by default all")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(PARTS):
        parser.error(f"no such part: {', '.join(unknown)}")
    for name in arguments.parts or PARTS:
        PARTS[name](arguments)
