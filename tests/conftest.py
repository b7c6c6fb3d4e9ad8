"""Real services, each started once on loopback: Spark, PostgreSQL and an S3 server."""

import os
import shutil
import subprocess
import tempfile
import uuid
from contextlib import ExitStack
from pathlib import Path

import pytest
from support import Engine, free_port, manual

from dq_ops.backends import registry

pytest_plugins = ["support.markers", "support.database_servers", "support.trino_server"]
pytest.register_assert_rewrite("support.cases")

SERVICES = {"spark": "spark", "postgresql": "postgres", "mariadb": "mariadb", "trino": "trino"}
# Tiny jobs gain nothing from the optimising compiler, or from a concurrent collector.
JAVA_OPTIONS = "-XX:TieredStopAtLevel=1 -XX:ReservedCodeCacheSize=256m -XX:+UseParallelGC"

os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
os.environ["SPARK_SUBMIT_OPTS"] = JAVA_OPTIONS  # for every driver, also one that a command or a Dag starts
for name in [name for name in os.environ if name.startswith("OPENLINEAGE")]:
    del os.environ[name]


@pytest.fixture(scope="session")
def spark(tmp_path_factory):
    from pyspark.sql import SparkSession

    settings = {
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.log.level": "OFF",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.memory": "3g",
        "spark.sql.shuffle.partitions": "2",
        "spark.sql.session.timeZone": "America/Los_Angeles",
        "spark.sql.warehouse.dir": str(tmp_path_factory.mktemp("warehouse")),
    }
    session = SparkSession.builder.master("local[2]").config(map=settings).getOrCreate()
    yield session
    session.stop()


@pytest.fixture(scope="session")
def postgres():
    """The URL of a throwaway server. Its locale and time zone are awkward on purpose."""
    found = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb")) or [Path(shutil.which("initdb"))]
    programs, port = found[-1].parent, free_port()
    user = "postgres" if os.geteuid() == 0 else None  # it refuses to run as root
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)

        def run(program, *args):
            command = [programs / program, "-D", f"{folder}/data", *args]
            subprocess.run(command, check=True, user=user, cwd=folder, stdout=subprocess.DEVNULL)

        run("initdb", "-U", "dq", "-A", "trust", "-E", "UTF8", "--locale=C", "--locale-provider=icu", "--icu-locale=en")
        settings = f"-h 127.0.0.1 -p {port} -k {folder} -F -c timezone=Asia/Kolkata"
        run("pg_ctl", "-l", f"{folder}/log", "-o", settings, "-w", "start")
        yield f"postgresql://dq:CANARY-PASSWORD@127.0.0.1:{port}/postgres"
        run("pg_ctl", "-m", "immediate", "stop")


@pytest.fixture(scope="session")
def s3_server():
    from moto.server import ThreadedMotoServer

    server = ThreadedMotoServer("127.0.0.1", port := free_port(), verbose=False)
    server.start()
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AWS_ENDPOINT_URL", endpoint := f"http://127.0.0.1:{port}")
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        patch.setenv("AWS_ACCESS_KEY_ID", "testing")
        patch.setenv("AWS_SECRET_ACCESS_KEY", "testing")
        patch.setenv("AWS_DEFAULT_REGION", "us-east-1")
        yield endpoint
    server.stop()


@pytest.fixture
def bucket(s3_server):
    import fsspec

    fsspec.filesystem("s3").mkdir(name := f"dq-{uuid.uuid4().hex}")
    return f"s3://{name}"


@pytest.fixture(scope="module")
def site(postgres, s3_server):
    """The web site of the docs' examples, once their tables and buckets are there too."""
    manual.fill_database(postgres)
    manual.fill_buckets()
    with manual.web_site() as server:
        yield server


@pytest.fixture
def engines(request, tmp_path):
    """An engine by name. Its service starts when it is first asked for."""

    def service_of(name):
        if name in ("duckdb", "sqlite"):
            return f"{name}:///{tmp_path}/{name}.db"
        return request.getfixturevalue(SERVICES[name]) if name in SERVICES else None

    def engine(name):
        service = service_of(name)
        if name in ("pandas", "file", "spark", "postgresql"):
            return Engine(name, tmp_path, service)
        return Engine(name, tmp_path, service, schemas.enter_context(registry.scratch_schema(service)))

    with ExitStack() as schemas:
        yield engine


@pytest.fixture(params=["pandas", "file", "spark", "postgresql"])
def engine(request, engines):
    return engines(request.param)


@pytest.fixture
def scans(monkeypatch):
    """The real queries that read the checked table, once for each time that they do."""
    from dq_ops.backends.local.engine import LocalEngine
    from dq_ops.backends.postgresql.engine import PostgreSqlEngine
    from dq_ops.backends.spark.engine import SparkEngine

    seen = []

    def recorded(method):
        def record(executor, sql):
            seen.extend([sql] * sql.count(f"{executor.tables['data']} t"))
            return method(executor, sql)

        return record

    for executor in (LocalEngine, PostgreSqlEngine):
        monkeypatch.setattr(executor, "fetch", recorded(executor.fetch))
    monkeypatch.setattr(LocalEngine, "stream", recorded(LocalEngine.stream))
    monkeypatch.setattr(SparkEngine, "frame", recorded(SparkEngine.frame))
    return seen


@pytest.fixture
def in_tmp_path(tmp_path, monkeypatch):
    """So that a test can name its files as a user would."""
    monkeypatch.chdir(tmp_path)
