"""Trino, started once on loopback. `make test-trino` installs it, with a Java of its own."""

import json
import subprocess
import time
from contextlib import closing, contextmanager

import pytest

from support import ROOT, free_port

INSTALLED = ROOT / "build/trino"
SERVER = INSTALLED / "opt/trino-server"
SECONDS_TO_START = 600
JAVA_OPTIONS = [
    "-Xmx3G",
    # Tiny queries gain nothing from the optimising compiler, or from a concurrent collector.
    "-XX:TieredStopAtLevel=1",
    "-XX:ReservedCodeCacheSize=256m",
    "-XX:+UseSerialGC",
    "-Xms3G",
    "-Djdk.attach.allowAttachSelf=true",
    "-Dfile.encoding=UTF-8",
    "-Duser.timezone=Asia/Kolkata",  # awkward on purpose
]
# The user `limited` may not read a column named `secret`, nor any of a table named `closed`.
ACCESS = {
    "tables": [
        {"user": "limited", "table": "closed", "privileges": []},
        {"user": "limited", "privileges": ["SELECT"], "columns": [{"name": "secret", "allow": False}]},
        {"privileges": ["SELECT", "INSERT", "DELETE", "UPDATE", "OWNERSHIP", "GRANT_SELECT"]},
    ]
}
# For some seconds after it starts, Trino lists and writes tables but has no worker to read them.
READ_BACK = [
    "DROP TABLE IF EXISTS ready",
    "CREATE TABLE ready(id) AS VALUES 1",
    "SELECT id FROM ready",
    "DROP TABLE ready",
]


def _configure(folder, port):
    files = {
        "config.properties": {
            "node.environment": "test",
            "node.bind-ip": "127.0.0.1",
            "node.internal-address": "127.0.0.1",
            "http-server.http.port": port,
            "http-server.log.enabled": "false",
            "discovery.uri": f"http://127.0.0.1:{port}",
            "plugin.dir": folder / "plugin",
            "query.max-history": 20,
            "query.min-expire-age": "10s",
            "task.concurrency": 1,
        },
        "access-control.properties": {"access-control.name": "file", "security.config-file": folder / "access.json"},
        "catalog/memory.properties": {"connector.name": "memory", "memory.splits-per-node": 1},
        "catalog/lake.properties": {
            "connector.name": "iceberg",
            "iceberg.catalog.type": "TESTING_FILE_METASTORE",
            "hive.metastore.catalog.dir": (folder / "lake").as_uri(),
        },
    }
    for name, settings in files.items():
        path = folder / "etc" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("".join(f"{key}={value}\n" for key, value in settings.items()))
    (folder / "access.json").write_text(json.dumps(ACCESS))
    (folder / "plugin").mkdir()
    for plugin in ("memory", "iceberg"):  # to load all of them would take far longer
        (folder / "plugin" / plugin).symlink_to(SERVER / "plugin" / plugin)


def run_on_trino(url, *statements):
    """Gives the rows of the last."""
    import sqlalchemy

    engine = sqlalchemy.create_engine(url, poolclass=sqlalchemy.NullPool)
    with closing(engine.raw_connection()) as connection:
        return [connection.cursor().execute(statement).fetchall() for statement in statements][-1]


def _wait_for(url, process, log):
    from trino.exceptions import Error, HttpError

    deadline = time.monotonic() + SECONDS_TO_START
    while process.poll() is None and time.monotonic() < deadline:
        if "SERVER STARTED" in log.read_text():
            try:
                run_on_trino(url, *READ_BACK)
            except (Error, HttpError):
                pass  # it has yet to find its own worker
            else:
                return
        time.sleep(0.2)
    pytest.fail(f"Trino did not start:\n{log.read_text()[-3000:]}")


@contextmanager
def trino_server(folder):
    if not SERVER.exists():
        pytest.fail("Trino is not installed; run `make test-trino`")
    port = free_port()
    _configure(folder, port)
    log = folder / "server.log"
    command = [INSTALLED / "bin/java", *JAVA_OPTIONS, "-cp", SERVER / "lib/*", "-Dconfig=etc/config.properties"]
    with log.open("w") as output:
        process = subprocess.Popen([*command, "io.trino.server.TrinoServer"], cwd=folder, stdout=output, stderr=output)
    try:
        url = f"trino://dq@127.0.0.1:{port}/memory/default"
        _wait_for(url, process, log)
        yield url
    finally:
        process.kill()
        process.wait()


@pytest.fixture(scope="session")
def trino(tmp_path_factory):
    """The URL of a throwaway server, with the catalogs `memory` and `lake`, which is Iceberg."""
    with trino_server(tmp_path_factory.mktemp("trino")) as url:
        yield url
