"""A pytest plugin with throwaway servers on loopback: MariaDB, and fakesnow, which stands in for Snowflake."""

import os
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import closing, contextmanager

import pytest

from support import ROOT, free_port

PASSWORD = "CANARY-PASSWORD"


@contextmanager
def running(command, port, log):
    with subprocess.Popen(command, stdout=log, stderr=log) as server:
        try:
            deadline = time.monotonic() + 180
            while True:
                with socket.socket() as probe:
                    if probe.connect_ex(("127.0.0.1", port)) == 0:
                        break
                assert server.poll() is None and time.monotonic() < deadline, f"{command[0]} did not start"
                time.sleep(0.05)
            yield
        finally:
            server.kill()


@contextmanager
def mariadb_server():
    """Its URL, for a user who may do anything. Its time zone and its collation are awkward on purpose."""
    import pymysql

    port = free_port()
    with tempfile.TemporaryDirectory() as folder, open(f"{folder}/log", "w") as log:  # noqa: PTH123
        common = ["--no-defaults", f"--datadir={folder}/data", "--innodb-log-file-size=16M", "--skip-name-resolve"]
        if os.geteuid() == 0:
            common.append("--user=root")
        install = ["mariadb-install-db", *common, "--skip-test-db", "--auth-root-authentication-method=normal"]
        subprocess.run(install, check=True, stdout=log, stderr=log)
        settings = [
            "--bind-address=127.0.0.1",
            f"--port={port}",
            f"--socket={folder}/socket",
            "--default-time-zone=+05:30",
            "--character-set-server=utf8mb4",
            "--innodb-flush-log-at-trx-commit=0",
            "--innodb-file-per-table=OFF",
            "--debug-no-sync",
        ]
        with running([shutil.which("mariadbd") or "/usr/sbin/mariadbd", *common, *settings], port, log):
            with closing(pymysql.connect(unix_socket=f"{folder}/socket", user="root")) as root:
                root.query("CREATE DATABASE shop")
                root.query(f"GRANT ALL ON *.* TO dq@'%' IDENTIFIED BY '{PASSWORD}' WITH GRANT OPTION")
            yield f"mysql://dq:{PASSWORD}@127.0.0.1:{port}/shop"


@pytest.fixture(scope="session")
def mariadb():
    with mariadb_server() as url:
        yield url


@pytest.fixture(scope="session")
def snowflake():
    """The keywords of `snowflake.connector.connect`. fakesnow needs an older SQLGlot, so it has its own environment."""
    python = ROOT / "build/fakesnow/bin/python"
    assert python.exists(), "run `make build/fakesnow`"
    port = free_port()
    command = [python, "-m", "uvicorn", "fakesnow.server:app", "--host", "127.0.0.1", "--port", str(port)]
    with pytest.MonkeyPatch.context() as patch:
        # Otherwise each login asks the clouds' metadata addresses where it runs, and reports how it is used.
        patch.setenv("SNOWFLAKE_DISABLE_PLATFORM_DETECTION", "true")
        patch.setenv("SF_TELEMETRY_DISABLE_CONNECTION_SHAPE", "true")
        patch.setattr("snowflake.connector.telemetry.TelemetryClient.send_batch", lambda self, retry=False: None)
        with running(command, port, subprocess.DEVNULL):
            yield {
                "account": "acme",
                "user": "dq",
                "password": PASSWORD,
                "host": "127.0.0.1",
                "port": port,
                "protocol": "http",
                "database": "shop",
                "schema": "sales",
                "session_parameters": {
                    "CLIENT_TELEMETRY_ENABLED": False,
                    "CLIENT_OUT_OF_BAND_TELEMETRY_ENABLED": False,
                },
            }
