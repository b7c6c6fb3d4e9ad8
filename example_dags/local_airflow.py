"""A throwaway Airflow on SQLite that listens on loopback only. The demo and the tests both start theirs here."""

import json
import os
import secrets
import signal
import socket
import sqlite3
import subprocess
import sys
import time
import urllib.request
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import Any

PATIENCE = "600"
"""In seconds, for everything. Airflow's own limits are too short for a busy laptop."""


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class LocalAirflow:
    """`users` gives each one's role. To change a setting, put it in `environment` before anything starts."""

    def __init__(self, folder: Path, users: Mapping[str, str] | None = None) -> None:
        self.folder = folder
        self.dags = folder / "dags"
        self.dags.mkdir(parents=True)
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self._tokens: dict[str, str] = {}
        self._services: dict[str, subprocess.Popen[str]] = {}

        roles = users or {"ana": "admin"}
        self.passwords = {user: secrets.token_hex(8) for user in roles}
        passwords_file = folder / "passwords.json"
        passwords_file.touch(mode=0o600)
        passwords_file.write_text(json.dumps(self.passwords))

        # Without the user's own settings, which could point at a real Airflow or a real lineage backend.
        theirs = ("AIRFLOW", "OPENLINEAGE", "AWS")
        self.environment = {name: value for name, value in os.environ.items() if not name.startswith(theirs)}
        self.environment |= {
            "AIRFLOW_HOME": str(folder),
            "AIRFLOW__API__BASE_URL": self.url,
            "AIRFLOW__API__SECRET_KEY": secrets.token_hex(32),
            "AIRFLOW__API_AUTH__JWT_SECRET": secrets.token_hex(64),
            "AIRFLOW__CORE__DAGBAG_IMPORT_TIMEOUT": PATIENCE,
            "AIRFLOW__CORE__DAGS_ARE_PAUSED_AT_CREATION": "false",
            "AIRFLOW__CORE__DAGS_FOLDER": str(self.dags),
            "AIRFLOW__CORE__EXECUTION_API_SERVER_URL": f"{self.url}/execution/",
            "AIRFLOW__CORE__LOAD_EXAMPLES": "false",
            "AIRFLOW__CORE__PARALLELISM": "2",
            "AIRFLOW__CORE__SIMPLE_AUTH_MANAGER_PASSWORDS_FILE": str(passwords_file),
            "AIRFLOW__CORE__SIMPLE_AUTH_MANAGER_USERS": ",".join(f"{user}:{role}" for user, role in roles.items()),
            "AIRFLOW__DATABASE__SQL_ALCHEMY_CONN": f"sqlite:///{folder / 'airflow.db'}?timeout=60",  # for its lock
            "AIRFLOW__LOGGING__COLORED_CONSOLE_LOG": "false",
            "AIRFLOW__WORKERS__EXECUTION_API_TIMEOUT": PATIENCE,
            "AWS_EC2_METADATA_DISABLED": "true",
            "PYTHONUNBUFFERED": "1",
        }

    def database(self) -> sqlite3.Connection:
        return sqlite3.connect(self.folder / "airflow.db", timeout=float(PATIENCE))

    def query(self, sql: str, *params: object) -> list[Any]:
        with closing(self.database()) as database:
            return database.execute(sql, params).fetchall()

    def command(self, *arguments: str) -> None:
        done = subprocess.run([sys.executable, "-m", "airflow", *arguments], env=self.environment, capture_output=True)
        if done.returncode:
            raise RuntimeError((done.stdout + done.stderr).decode())

    @contextmanager
    def process(self, name: str, *arguments: Any, talking: bool = False) -> Iterator["subprocess.Popen[str]"]:
        """Python in a process group of its own, so that what it forks ends with it."""
        with (
            (self.folder / f"{name}.log").open("a") as log,
            subprocess.Popen(
                [sys.executable, *arguments],
                env=self.environment,
                cwd=self.folder,
                start_new_session=True,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE if talking else log,
                stderr=log,
                text=True,
            ) as process,
        ):
            try:
                yield process
            finally:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)

    @contextmanager
    def serving(self, *services: str) -> Iterator[None]:
        """Runs any of api-server, scheduler and triggerer. Not `airflow standalone`: it listens on every interface."""
        on_loopback = ("--host", "127.0.0.1", "--port", str(self.port))
        with ExitStack() as running:
            for name in services:
                options = on_loopback if name == "api-server" else ("--skip-serve-logs",)
                self._services[name] = running.enter_context(self.process(name, "-m", "airflow", name, *options))
                running.callback(self._services.pop, name)
            self.eventually(lambda: self.api("api/v2/version", user=None))
            yield

    def eventually(self, find: Callable[[], Any]) -> Any:
        """The first true value that `find` gives."""
        deadline = time.monotonic() + float(PATIENCE)
        while time.monotonic() < deadline:
            self.require_services()
            with suppress(OSError):  # the server is not listening yet
                found = find()
                if found:
                    return found
            time.sleep(0.25)
        raise TimeoutError(f"Airflow did not get there; see the logs in {self.folder}")

    def require_services(self) -> None:
        for name, process in self._services.items():
            if process.poll() is not None:
                raise RuntimeError(f"Airflow's {name} has ended; see {self.folder / name}.log")

    def token(self, user: str) -> str:
        if user not in self._tokens:
            login = {"username": user, "password": self.passwords[user]}
            self._tokens[user] = self.api("auth/token", login, user=None)["access_token"]
        return self._tokens[user]

    def api(self, path: str, body: Any = None, method: str | None = None, user: str | None = "ana") -> Any:
        """A refusal raises urllib's HTTPError."""
        headers = {"Content-Type": "application/json"}
        if user is not None:
            headers["Authorization"] = f"Bearer {self.token(user)}"
        content = None if body is None else json.dumps(body).encode()
        request = urllib.request.Request(f"{self.url}/{path}", content, headers, method=method)
        without_proxy = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with without_proxy.open(request, timeout=float(PATIENCE)) as response:
            return json.loads(response.read() or "null")
