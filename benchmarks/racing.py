"""Runs tools in turns, each in a process of its own, and holds their counts to those of the hand-written SQL."""

import json
import math
import os
import statistics
import subprocess
import sys
import tempfile
import time
import zlib
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

import files
import pyarrow.parquet as pq
from ruamel.yaml import YAML
from tools import hand_written

HERE = Path(__file__).resolve().parent
LOGS = files.BUILD / "bench"
UNSET = ("AIRFLOW", "CUALLEE", "GX_", "OPENLINEAGE", "SODA", "PYTHONDONTWRITEBYTECODE")
ENVIRONMENT = {name: value for name, value in os.environ.items() if not name.startswith(UNSET)} | {
    "AIRFLOW_HOME": str(LOGS / "airflow"),
    "GX_ANALYTICS_ENABLED": "false",
    "OPENLINEAGE_DISABLED": "true",
    "SODA_CORE_TELEMETRY_ENABLED": "false",
    "SPARK_LOCAL_IP": "127.0.0.1",
}


@cache
def python_for(tool):
    """A peer's environment holds what tools/NAME.txt pins. The other tools run in this one."""
    if not (pins := HERE / f"tools/{tool}.txt").exists():
        return sys.executable
    uv, folder = Path(sys.executable).with_name("uv"), files.BUILD / "peers" / tool
    subprocess.run([uv, "venv", "--quiet", "--allow-existing", "--python", sys.executable, folder], check=True)
    subprocess.run([uv, "pip", "install", "--quiet", "--python", folder, "--requirements", pins], check=True)
    return str(folder / "bin/python")


def suite_for(table):
    suite = YAML(typ="safe").load(HERE / f"suites/{table}.yml")
    for rule in suite["rules"]:
        rule["name"] = "_".join(rule[key] for key in ("rule", "column") if key in rule)
    return suite


def reference(parquet, table):
    """What the table's hand-written SQL gives. It is kept beside the file until the SQL changes."""

    def write(path):
        path.write_text(json.dumps(hand_written.everything(str(parquet), suite_for(table))))

    version = zlib.crc32("".join(hand_written.queries(table)).encode())
    return json.loads(files.cached(f"{parquet.stem}-{version:08x}.json", write).read_text())


def agrees(value, count):
    if isinstance(value, bool):  # only a verdict
        return value == (count == 0)
    return math.isclose(value, count)


@dataclass
class Entry:
    """A tool on an input. `parquet` is the file that has the same rows as `data`, if that is something else."""

    label: str
    tool: str
    kind: str
    suite: dict
    data: Path | str
    parquet: Path | None = None
    runs: list = field(default_factory=list)
    first: dict | None = None

    @property
    def seconds(self):
        return statistics.median(run["seconds"] for run in self.runs)

    @property
    def cpu(self):
        return statistics.median(run["cpu"] for run in self.runs)

    @property
    def peak(self):
        return max(run["peak"] for run in self.runs)

    @property
    def counted(self):
        """How many rules gave a number, and so were held to the hand-written one."""
        values = self.runs[0]["values"]
        return len({name.replace("surplus_copies", "unique") for name in values if not isinstance(values[name], bool)})

    def verify_counts(self, values, wanted):
        for name, value in values.items():
            count = wanted[name.partition("__")[0]]
            if not agrees(value, count):
                sys.exit(f"{self.label} gives {value} for {name}, and the hand-written SQL {count}")

    def verify_published(self, folder, wanted):
        bad = wanted["bad_rows" if "key" in self.suite else "bad_rows_without_key"]
        for name, count in (("good.parquet", wanted["row_count"] - bad), ("bad.parquet", bad)):
            written = pq.read_metadata(folder / name).num_rows
            if written != count:
                sys.exit(f"{self.label} wrote {written} rows to {name}, and the hand-written SQL gives {count}")
            (folder / name).unlink()

    @contextmanager
    def started(self):
        """Gives a function that runs the check once."""
        parquet = self.parquet or self.data
        wanted = reference(parquet, self.suite["name"])
        python = python_for(self.tool)
        LOGS.mkdir(exist_ok=True)
        log = LOGS / f"{self.tool}-{self.kind}.log"
        options = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        options["env"] = ENVIRONMENT | {"PYSPARK_PYTHON": python}
        with (
            log.open("w") as errors,
            tempfile.TemporaryDirectory(dir=LOGS) as folder,
            subprocess.Popen([python, HERE / "worker.py"], cwd=folder, stderr=errors, **options) as worker,
        ):

            def ask(request):
                print(json.dumps(request), file=worker.stdin, flush=True)
                return json.loads(worker.stdout.readline() or sys.exit(f"{self.label} stopped: see {log}"))

            def run():
                facts = ask("run")
                self.verify_counts(facts["values"], wanted)
                if self.kind == "publish":
                    self.verify_published(Path(folder), wanted)
                return facts

            task = {"tool": self.tool, "kind": self.kind, "suite": self.suite}
            ask(task | {"data": str(self.data), "parquet": str(parquet)})
            yield run

    def whole_process(self):
        start = time.perf_counter()
        with self.started() as run:
            facts = run()
        return facts | {"seconds": time.perf_counter() - start}


def in_turns(entries, runners, options):
    """So that a busy moment falls on all alike. An entry that has used up its seconds sits out the later rounds."""
    for _ in range(options.rounds):
        for entry, run in zip(entries, runners, strict=True):
            if sum(earlier["seconds"] for earlier in entry.runs) < options.seconds:
                entry.runs.append(run())


def race(entries, options, warm_up=True):
    with ExitStack() as stack:
        runners = [stack.enter_context(entry.started()) for entry in entries]
        if warm_up:
            for entry, run in zip(entries, runners, strict=True):
                entry.first = run()
        in_turns(entries, runners, options)
