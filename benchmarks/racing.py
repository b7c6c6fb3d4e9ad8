"""Runs tools in turns, each in a process of its own, and holds their counts to those of the hand-written SQL."""

import json
import math
import os
import statistics
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

import tables
from ruamel.yaml import YAML
from tools import hand_written

HERE = Path(__file__).resolve().parent
SUITE = YAML(typ="safe").load(HERE / "suite.yml")
for rule in SUITE["rules"]:
    rule["name"] = "_".join(rule[key] for key in ("rule", "column") if key in rule)

LOGS = tables.BUILD / "bench"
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
    uv, folder = Path(sys.executable).with_name("uv"), tables.BUILD / "peers" / tool
    subprocess.run([uv, "venv", "--quiet", "--allow-existing", "--python", sys.executable, folder], check=True)
    subprocess.run([uv, "pip", "install", "--quiet", "--python", folder, "--requirements", pins], check=True)
    return str(folder / "bin/python")


@cache
def reference(parquet):
    return hand_written.file(str(parquet), SUITE)()


@dataclass
class Entry:
    """A tool on an input. `rows` is the Parquet file that has the same rows as `data`, if that is something else."""

    label: str
    tool: str
    kind: str
    data: Path | str
    rows: Path | None = None
    suite: dict = field(default_factory=lambda: SUITE)
    runs: list = field(default_factory=list)
    first: dict | None = None

    @property
    def seconds(self):
        return statistics.median(run["seconds"] for run in self.runs)

    @property
    def counted(self):
        """How many rules gave a number, and so were held to the hand-written one."""
        values = self.runs[0]["values"]
        return len({name.replace("surplus_copies", "unique") for name in values if not isinstance(values[name], bool)})

    @contextmanager
    def started(self):
        """Gives a function that runs the check once."""
        wanted, python = reference(self.rows or self.data), python_for(self.tool)
        LOGS.mkdir(exist_ok=True)
        log = LOGS / f"{self.tool}-{self.kind}.log"
        options = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "cwd": LOGS}
        options["env"] = ENVIRONMENT | {"PYSPARK_PYTHON": python}
        with (
            log.open("w") as errors,
            subprocess.Popen([python, HERE / "worker.py"], stderr=errors, **options) as worker,
        ):

            def ask(request):
                print(json.dumps(request), file=worker.stdin, flush=True)
                return json.loads(worker.stdout.readline() or sys.exit(f"{self.label} stopped: see {log}"))

            def run():
                facts = ask("run")
                for name, value in facts["values"].items():
                    count = wanted[name.partition("__")[0]]
                    if not (value == (count == 0) if isinstance(value, bool) else math.isclose(value, count)):
                        sys.exit(f"{self.label} gives {value} for {name}, and the hand-written SQL {count}")
                return facts

            ask({"tool": self.tool, "kind": self.kind, "data": str(self.data), "suite": self.suite})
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
