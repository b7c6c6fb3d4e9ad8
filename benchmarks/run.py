"""Time suite.yml beside the peers, and print Markdown tables. docs/benchmarks.md has the method."""

import argparse
import statistics
import subprocess
import sys

import tables
from racing import ENVIRONMENT, SUITE, Entry, in_turns, race, reference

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
IMPORTS = """
import time
start = time.perf_counter()
from airflow.sdk import DAG, BaseOperator
middle = time.perf_counter()
from airflow_provider.operators import DataQualityOperator
print(middle - start, time.perf_counter() - middle)
"""


def show(title, header, rows):
    print(f"\n### {title}\n\n| {header} |\n{'|---' * (header.count('|') + 1)}|")
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)


def duration(seconds):
    return f"{seconds:.2f} s" if seconds >= 0.3 else f"{seconds * 1000:.0f} ms"


def megabytes(size):
    return f"{size / 1e6:,.0f} MB"


def row_count(scale):
    return f"{reference(tables.parquet(scale))['row_count']:,}"


def target(text, met):
    return f"{text}: {'met' if met else 'missed'}"


def entries_for(tools, options, *task):
    return [Entry(NAMES[tool], tool, *task) for tool in [*(tool for tool in tools if tool not in options.skip), "ours"]]


def show_race(title, entries, targets):
    """`targets` has, by peer, how many times our time it should take. A target for any peer holds for the fastest."""
    ours = next(entry for entry in entries if entry.tool == "ours")

    def cells(entry):
        ratio, least = entry.seconds / ours.seconds, targets.get(entry.tool)
        first = [duration(entry.first["seconds"])] if entry.first else []
        verdict = target(f"{least}x", ratio >= least) if least else ""
        return entry.label, entry.counted, *first, duration(entry.seconds), len(entry.runs), f"{ratio:.2f}x", verdict

    times = "First run | Warm" if ours.first else "Time"
    show(title, f"Tool | Rules counted | {times} | Runs | Against `dq.check` | Target", map(cells, entries))


def frame(options):
    targets, data = (
        {"great_expectations": 10, "pandera": 1.8, "cuallee": 1.5, "soda": 1.5},
        tables.parquet(options.scale),
    )
    entries = [
        *entries_for([*targets, "hand_written"], options, "frame", data),
        Entry("`dq.split`", "ours", "split", data),
    ]
    race(entries, options)
    show_race(f"A pandas frame of {row_count(options.scale)} rows", entries, targets)


def polars(options):
    """The peers on Polars. From a file, their time includes Polars' reader."""
    parquet = tables.parquet(options.scale)
    inputs = [
        ("A Polars frame", "polars", parquet, 1.5),
        ("A Parquet file", "file", parquet, 1.5),
        ("A CSV file", "file", tables.csv(options.scale), 1.2),
    ]
    for label, kind, data, least in inputs:
        targets = dict.fromkeys(["pandera_polars", "dataframely"], least)
        race(entries := entries_for(targets, options, kind, data, parquet), options)
        show_race(f"{label} of {row_count(options.scale)} rows", entries, targets)


def spark(options):
    targets = {"great_expectations": 1.5, "cuallee": 1.5}
    race(entries := entries_for([*targets, "hand_written"], options, "spark", tables.parquet(options.scale)), options)
    show_race(f"Spark, on {row_count(options.scale)} rows of Parquet", entries, targets)


def postgres(options):
    targets = {"soda": 1, "airflow": 1}
    with tables.postgres(options.scale) as url:
        entries = entries_for(targets, options, "postgres", url, tables.parquet(options.scale))
        race(entries, options, warm_up=False)
    show_race(f"A PostgreSQL table of {row_count(options.scale)} rows", entries, targets)


def rows(options):
    scales, lines = (options.scale, options.scale * 10), []
    for label, file in (("Parquet", tables.parquet), ("CSV", tables.csv)):
        few, many = entries = [Entry(label, "ours", "file", file(scale), tables.parquet(scale)) for scale in scales]
        for entry in entries:
            with entry.data.open("rb") as data:  # into the page cache, so that the disk is not what is timed
                while data.read(1 << 24):
                    pass
        race(entries, options, warm_up=False)
        ratio, peak = many.seconds / few.seconds, max(run["peak"] for run in many.runs)
        times = duration(few.seconds), duration(many.seconds), f"{ratio:.1f}x", target("at most 12x", ratio <= 12)
        lines.append((label, *times, megabytes(peak), target("under 2 GB", peak < 2e9)))
    sizes = " | ".join(f"{row_count(scale)} rows" for scale in scales)
    show("Ten times the rows", f"File | {sizes} | Ratio | Target | Peak memory | Target", lines)


def memory(options):
    run = Entry("dq.check", "ours", "frame", tables.parquet(options.scale)).whole_process()
    size, added = run["size"], run["peak"] - run["before"]
    line = megabytes(size), megabytes(added), f"{added / size:.0%}", target("at most 50%", added <= size / 2)
    show("The memory that checking a frame adds", "The frame | Added at the peak | Share | Target", [line])


def scan_rules(count):
    """The suite's scan rules over and over. Each copy has other bounds, values or rows, but the same counts."""
    originals = [rule for rule in SUITE["rules"] if rule["rule"] not in ("unique", "distinct_count")]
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
    data, suites = tables.parquet(options.scale), [SUITE | {"rules": [*scan_rules(count)]} for count in (30, 300)]
    few, many = entries = [Entry("dq.check", "ours", "frame", data, suite=suite) for suite in suites]
    race(entries, options, warm_up=False)
    ratio = many.seconds / few.seconds
    line = duration(few.seconds), duration(many.seconds), f"{ratio:.1f}x", target("under 10x", ratio < 10)
    show("Ten times the rules, on the frame", "30 scan rules | 300 scan rules | Ratio | Target", [line])


def small(options):
    tools, data = ("great_expectations", "ours"), tables.thousand_rows()
    warm, whole = ([Entry(NAMES[tool], tool, "frame", data) for tool in tools] for _ in range(2))
    race(warm, options)
    in_turns(whole, [entry.whole_process for entry in whole], options)
    lines = []
    for label, (theirs, ours) in (("Warm", warm), ("A whole process", whole)):
        share = ours.seconds / theirs.seconds
        times = duration(theirs.seconds), duration(ours.seconds)
        lines.append((label, *times, f"{share:.0%}", target("under 50%", share < 0.5)))
    show("Thirty rules on 1,000 rows", "Run | Great Expectations | `dq.check` | Share | Target", lines)


def imports(options):
    command = [sys.executable, "-c", IMPORTS]
    runs = [subprocess.check_output(command, env=ENVIRONMENT).split()[-2:] for _ in range(options.rounds + 1)]
    sdk, added = (statistics.median(map(float, times)) for times in zip(*runs[1:], strict=True))  # the first compiles
    line = duration(sdk), duration(added), f"{added / sdk:.1%}", target("at most 5%", added <= sdk * 0.05)
    show("Importing the operator", "Airflow's SDK | The operator adds | Share | Target", [line])


def cluster(options):
    lines = []
    for scale in (options.scale / 10, options.scale):
        run = Entry("dq.check", "ours", "cluster", tables.parquet(scale)).whole_process()
        lines.append((row_count(scale), megabytes(run["peak"]), megabytes(run["heap"])))
    show("The driver's memory, with two separate executors", "Rows | Python's peak | JVM heap after collection", lines)


PARTS = {part.__name__: part for part in (frame, polars, spark, postgres, rows, memory, rules, small, imports, cluster)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(PARTS)}; by default all")
    parser.add_argument("--scale", type=float, default=1, help="1, the default, is 6,001,215 rows")
    parser.add_argument("--rounds", type=int, default=5, help="the most timed runs of each tool (default 5)")
    parser.add_argument("--seconds", type=float, default=12, help="after which a tool gets no more runs (default 12)")
    parser.add_argument("--skip", nargs="+", default=[], choices=[*NAMES][:-1], help="tools to leave out of the races")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(PARTS):
        parser.error(f"no such part: {', '.join(unknown)}")
    for name in arguments.parts or PARTS:
        PARTS[name](arguments)
