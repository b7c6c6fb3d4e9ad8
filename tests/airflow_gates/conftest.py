"""A real Airflow on SQLite, in other processes than pytest's."""

import json
import os
import runpy
import shutil
import textwrap
import uuid
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from support import ROOT

LocalAirflow = runpy.run_path(str(ROOT / "example_dags" / "local_airflow.py"))["LocalAirflow"]

HEADER = """
from datetime import timedelta
from pathlib import Path

from airflow.providers.standard.operators.empty import EmptyOperator
from airflow.sdk import DAG, Asset, ObjectStoragePath, TaskGroup, task

from airflow_provider.operators import *
from airflow_provider.sensors import DataQualitySensor

HERE = Path({folder!r})
SUITE = {{"name": "orders", "rules": [{{"rule": "in_range", "column": "amount", "min": 0}}]}}

with DAG({dag_id!r}, default_args={{"retries": 1, "retry_delay": timedelta()}}) as dag:
"""


@dataclass
class Run:
    id: str
    run_after: str
    states: dict
    tries: dict
    xcoms: dict
    asset_events: list
    forms: list
    log: str
    lineage: list

    def summary(self, task="gate"):
        return self.xcoms[task]["dq_summary"]

    def last_event(self, task="gate"):
        return [event for event in self.lineage if event["job"]["name"].endswith(f".{task}")][-1]

    def failed_at_once(self, task="gate"):
        return (self.states[task], self.tries[task]) == ("failed", 1)


class Home(LocalAirflow):
    """With a migrated database, and a file for its lineage."""

    def __init__(self, folder, template=None, users=None):
        super().__init__(folder, users)
        self.lineage = folder / "lineage.jsonl"
        self.lineage.touch()
        transport = {"type": "file", "log_file_path": str(self.lineage), "append": True}
        self.environment["AIRFLOW__OPENLINEAGE__TRANSPORT"] = json.dumps(transport)
        self.environment["AIRFLOW__OPENLINEAGE__NAMESPACE"] = "tests"
        if template:
            with closing(template.database()) as old, closing(self.database()) as new:
                old.backup(new)
        else:
            self.command("db", "migrate")


class Airflow:
    """Runs one DAG at a time. Its dags folder is emptied after each test, since every run parses all of it."""

    def __init__(self, home, runner, folder):
        self.home, self.runner, self.folder = home, runner, folder
        self.dag_id = f"dag_{uuid.uuid4().hex}"
        self.environment = {}

    def connection(self, conn_id, definition):
        self.environment[f"AIRFLOW_CONN_{conn_id.upper()}"] = json.dumps(definition)

    def variable(self, name, value):
        self.environment[f"AIRFLOW_VAR_{name.upper()}"] = value if isinstance(value, str) else json.dumps(value)

    def run(self, tasks, **options):
        """`tasks` is the body of a `with DAG` block, in which HERE is the test's tmp_path."""
        header = HEADER.format(folder=str(self.folder), dag_id=self.dag_id)
        (path := self.home.dags / f"{self.dag_id}.py").write_text(
            header + textwrap.indent(textwrap.dedent(tasks), "    ")
        )
        return self._run_file(path, **options)

    def run_example(self, name, **options):
        others = shutil.ignore_patterns("dagster_project", "__pycache__")
        shutil.copytree(ROOT / "example_dags", self.home.dags, ignore=others, dirs_exist_ok=True)
        return self._run_file(self.home.dags / f"{name}.py", **options)

    def _run_file(self, path, date="2013-02-08T00:00:00Z", conf=None, person=None):
        """`person` is called with each form that waits, and gives a move for dag_runner.py to make."""
        outputs = [self.home.folder / "runner.log", self.home.lineage]
        before = [output.stat().st_size for output in outputs]
        request = {"path": str(path), "date": date, "conf": conf, "environment": self.environment}
        print(json.dumps(request), file=self.runner.stdin, flush=True)
        forms = []
        while "form" in (reply := json.loads(self.runner.stdout.readline())):
            forms.append(reply["form"])
            move = person(reply["form"]) if person else {"choice": "Reject", "fields": {}, "user": "nobody"}
            print(json.dumps(move), file=self.runner.stdin, flush=True)
        log, lineage = (output.read_bytes()[size:].decode() for output, size in zip(outputs, before, strict=True))
        print(log)
        if "error" in reply:
            raise RuntimeError(reply["error"])
        return Run(**reply, forms=forms, log=log, lineage=[json.loads(line) for line in lineage.splitlines()])


@pytest.fixture(scope="session")
def new_home(tmp_path_factory):
    template = Home(tmp_path_factory.mktemp("airflow"))
    return lambda users=None: Home(tmp_path_factory.mktemp("airflow"), template, users)


@pytest.fixture(scope="session")
def workdir(tmp_path_factory):
    """Of the example DAGs."""
    return tmp_path_factory.mktemp("examples")


@pytest.fixture(scope="session")
def runner(new_home, workdir):
    home = new_home()
    home.environment["DQ_EXAMPLES_WORKDIR"] = str(workdir)
    paths = [str(Path(__file__).with_name("toy_provider")), home.environment.get("PYTHONPATH")]
    home.environment["PYTHONPATH"] = os.pathsep.join(filter(None, paths))
    with home.process("runner", Path(__file__).with_name("dag_runner.py"), talking=True) as process:
        yield home, process


@pytest.fixture
def airflow(runner, tmp_path):
    home, process = runner
    (tmp_path / "good.csv").write_text("id,amount\n1,10\n2,20\n3,30\n")
    (tmp_path / "bad.csv").write_text("id,amount\n1,10\n2,-987654321\n3,30\n")
    yield Airflow(home, process, tmp_path)
    shutil.rmtree(home.dags)
    home.dags.mkdir()


@pytest.fixture
def warehouse(airflow, postgres):
    """The URL of the database behind the Connection `warehouse`."""
    url = urlsplit(postgres)
    where = {"conn_type": "postgres", "host": url.hostname, "port": url.port, "schema": url.path[1:]}
    extra = {"sslmode": "disable", "cursor": "dictcursor"}  # the second is for Airflow's hook, and unknown to libpq
    airflow.connection("warehouse", where | {"login": url.username, "password": url.password, "extra": extra})
    return postgres


@pytest.fixture
def lake(s3_server):
    """A Connection to the S3 server, of which Airflow's processes know nothing else."""
    extra = {"endpoint_url": s3_server, "region_name": "us-east-1"}
    return {"conn_type": "aws", "login": "testing", "password": "CANARY-SECRET-KEY", "extra": extra}
