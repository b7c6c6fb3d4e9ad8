"""The code blocks of the README and the docs, and the loopback stand-ins for what they name."""

import re
import shutil
import threading
from contextlib import contextmanager
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import fsspec
import pandas as pd
import psycopg
import pyarrow as pa

from support import ROOT, to_postgres

EXAMPLES = ROOT / "docs/examples"
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
DAY = "2013-02-08"
COMMANDS_LEFT_OUT = {
    "pip install": "it would change the environment; test_install.py installs the wheel",
    "make ": ".ci/run makes `test` and `demo` itself, and the benchmarks take minutes",
    "dagster dev": "it serves until it is stopped; the example project's tests load the same definitions",
    "dagster_project/demo.py": "the example project's tests run it",
}


@dataclass
class Block:
    page: Path
    line: int
    language: str
    text: str

    def __str__(self):
        return f"{self.page.name}:{self.line}"

    @property
    def needs(self):
        """The orchestrator that runs it, if any."""
        if re.search(r"airflow_provider|@task\b|DataQuality\w*(Operator|Sensor)|^airflow ", self.text, re.MULTILINE):
            return "airflow"
        if self.page.stem == "dagster" or re.search(r"dagster_integration|checked_asset|build_asset_checks", self.text):
            return "dagster"
        return None

    def pointed_at(self, site):
        """Its text, with every server on our own site, a body for each function, and waivers that last."""
        text = re.sub(r"https?://[^/\s\"']+", site, self.text)
        text = re.sub(r"(smtps?://(?:[^@/?]*@)?)[^/?\s\"']+", rf"\g<1>{site.removeprefix('http://')}", text)
        assert set(re.findall(r"(\w+)://", text)) <= {"duckdb", "http", "s3", "smtp", "smtps", "sqlite"}, (
            f"{self} names a server that has no stand-in"
        )
        text = re.sub(r"(expires\W+)\d{4}", r"\g<1>2200", text)
        return re.sub(r"(def .*:) \.\.\.", r"\1 return frame", text)


def blocks(*pages):
    for page in pages or PAGES:
        for found in re.finditer(r"^```(\w*)[^\n]*\n(.*?)^```", whole := page.read_text(), re.DOTALL | re.MULTILINE):
            lines = found[2].splitlines(keepends=True)
            if found[1] == "sh":
                lines = [line for line in lines if not any(command in line for command in COMMANDS_LEFT_OUT)]
            if lines:
                language = "python" if found[1] == "py" else found[1]
                yield Block(page, whole.count("\n", 0, found.start()) + 1, language, "".join(lines))


def example_frame(name="orders"):
    """As text, since doubles would not add up exactly."""
    return pd.read_csv(EXAMPLES / f"{name}.csv", keep_default_na=False, na_values=[""], dtype=object)


def example_table(name):
    return pa.Table.from_pandas(example_frame(name))


def copy_files(folder):
    shutil.copytree(EXAMPLES, folder, dirs_exist_ok=True)
    shutil.copy(folder / "orders.yml", folder / "flights.yml")
    (folder / "countries.csv").write_text("country\nNO\nSE\nNA\n")


def fill_database(url):
    with psycopg.connect(url, autocommit=True) as connection:
        for name, schemas in (("orders", ["public", "staging"]), ("customers", ["public", "crm"])):
            loaded = to_postgres(example_table(name), url).table
            for schema in schemas:
                connection.execute(f"CREATE SCHEMA IF NOT EXISTS {schema}; DROP TABLE IF EXISTS {schema}.{name}")
                connection.execute(f"CREATE TABLE {schema}.{name} AS TABLE {loaded}")
        connection.execute("CREATE SCHEMA IF NOT EXISTS shop")


def fill_buckets():
    store, orders = fsspec.filesystem("s3"), (EXAMPLES / "orders.csv").read_bytes()
    for bucket in ("lake", "landing", "reports", "vendor"):
        if store.exists(bucket):
            store.rm(bucket, recursive=True)
        store.mkdir(bucket)
    store.pipe({f"{folder}/{DAY}/orders.csv": orders for folder in ("lake/flights", "landing/orders", "vendor")})
    store.pipe(f"vendor/{DAY}/_SUCCESS", b"")


@contextmanager
def web_site():
    """Gives three orders for any GET, whose prices are exact as doubles, and notes each POST."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.end_headers()
            self.wfile.write(example_frame()[:3].to_csv(index=False).encode())

        def do_POST(self):
            server.posts.append(self.rfile.read(int(self.headers["Content-Length"])))
            self.send_response(200)
            self.end_headers()

        def log_message(self, *args):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.url, server.posts = f"http://127.0.0.1:{server.server_port}", []
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()
