"""The code blocks of the README and the docs, and the loopback stand-ins for what they name.

A block with `title="name"` is a file. Any other is run, but for `text`, which is the output of the block before it,
and `log`, which is only shown. A block that is meant to fail ends in `# exits with 1` or `# raises SomeError`.
"""

import re
import shutil
import threading
import uuid
from contextlib import contextmanager
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import urlsplit

import fsspec
import pandas as pd
import psycopg
import pyarrow as pa

from support import ROOT, to_postgres

EXAMPLES = ROOT / "docs/examples"
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
DAY = "2013-02-08"
WEB_HOST = re.compile(r"https?://[^/\s\"']+")
FENCE = re.compile(r'^```(?P<language>\w*)(?: title="(?P<file>[^"]+)")?[^\n]*\n(?P<text>.*?)^```', re.S | re.M)
COMMANDS_LEFT_OUT = {
    "pip install": "it would change the environment; test_install.py installs the wheel",
    "make ": ".ci/run makes `test` and `demo` itself, and the benchmarks take minutes",
    "git clone": "there is no network",
    "airflow standalone": "it serves until it is stopped; the tests of the pages in Airflow start the same server",
    "airflow api-server": "it serves until it is stopped too",
    "dagster dev": "it serves until it is stopped; the example project's tests load the same definitions",
    "dagster_project/demo.py": "the example project's tests run it",
}


@dataclass
class Block:
    page: Path
    line: int
    language: str
    text: str
    file: str | None = None
    output: str | None = None

    def __str__(self):
        return f"{name_of(self.page)}:{self.line}"

    @property
    def needs(self):
        """The orchestrator whose tests run it, if it is a fragment for one. A start sets up its own."""
        if self.file or self.page.parent.name == "start" or self.language in ("text", "log"):
            return None
        if re.search(r"airflow_provider|@task\b|DataQuality\w*(Operator|Sensor)|^airflow ", self.text, re.MULTILINE):
            return "airflow"
        if self.page.stem == "dagster" or re.search(r"dagster_integration|checked_asset|build_asset_checks", self.text):
            return "dagster"
        return None

    def pointed_at(self, site):
        """Its text, with every server on our own site, a body for each function, and waivers that last."""
        text = WEB_HOST.sub(site, self.text)
        text = re.sub(r"(smtps?://(?:[^@/?]*@)?)[^/?\s\"']+", rf"\g<1>{site.removeprefix('http://')}", text)
        assert set(re.findall(r"(\w+)://", text)) <= {"duckdb", "http", "s3", "smtp", "smtps", "sqlite"}, (
            f"{self} names a server that has no stand-in"
        )
        text = re.sub(r"(expires\W+)\d{4}", r"\g<1>2200", text)
        return re.sub(r"(def .*:) \.\.\.", r"\1 return frame", text)


def name_of(page):
    return page.stem if page.parent == ROOT else f"{page.parent.name}/{page.stem}"


def stands_alone(page):
    """Whether it must work when it is pasted in an empty folder."""
    return page.parent.name in ("start", "guides")


def blocks(*pages):
    found = []
    for page in pages or PAGES:
        whole, previous = page.read_text(), None
        for fence in FENCE.finditer(whole):
            language, text = fence["language"], fence["text"]
            if language == "text" and not fence["file"] and previous:
                previous.output, previous = text, None
                continue
            if language == "text" and not fence["file"] and "```" not in whole[: fence.start()]:
                continue  # nothing has run yet, so it is a diagram
            if language == "sh":
                lines = text.splitlines(keepends=True)
                text = "".join(line for line in lines if not any(command in line for command in COMMANDS_LEFT_OUT))
            line = whole.count("\n", 0, fence.start()) + 1
            previous = Block(page, line, "python" if language == "py" else language, text, fence["file"])
            if text and language != "log":
                found.append(previous)
    return found


def shows(printed, shown):
    """Whether `shown` is whole lines of `printed`, however they are spaced. In it, `...` stands for anything."""

    def tidy(text):
        return "".join(f"\n{' '.join(line.split())}" for line in text.splitlines() if line.strip()) + "\n"

    pieces = re.split(r"\n\.\.\.(?=\n)|\.\.\.", tidy(shown))
    return re.search(".*?".join(map(re.escape, pieces)), tidy(printed), re.DOTALL) is not None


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


def empty_database(url):
    name = f"guide_{uuid.uuid4().hex}"
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
    return urlsplit(url)._replace(path=f"/{name}").geturl()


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
