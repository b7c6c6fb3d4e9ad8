"""lineitem in a scratch PostgreSQL.

`python benchmarks/server.py [ROWS]` prints the server's URL, and keeps it running until it is interrupted or killed.
"""

import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

import files
import psycopg

SETTINGS = "-c shared_buffers=2GB -c work_mem=64MB -c fsync=off"


def load(url, rows):
    source = files.relation("lineitem", rows)
    types = [str(kind).replace("DOUBLE", "float8").replace("VARCHAR", "text") for kind in source.types]
    with psycopg.connect(url) as database:
        if database.execute("SELECT to_regclass('lineitem')").fetchone() == (None,):
            database.execute(f"CREATE TABLE lineitem ({', '.join(map('{} {}'.format, source.columns, types))})")
            statement = "COPY lineitem FROM STDIN (FORMAT csv, HEADER, FREEZE)"
            with files.csv("lineitem", rows).open("rb") as lines, database.cursor().copy(statement) as copy:
                shutil.copyfileobj(lines, copy)
            database.execute("ANALYZE lineitem")
        database.execute("SELECT count(*) FROM lineitem")  # so that the first tool does not pay for the disk


@contextmanager
def postgres(rows):
    """The URL of a server that has the table. Each size is loaded once."""
    with running(rows) as url:
        load(url, rows)
        yield url


@contextmanager
def running(name):
    """The URL of a server on loopback. Its files are kept under this name."""
    found = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb")) or [Path(shutil.which("initdb"))]
    user = "postgres" if os.geteuid() == 0 else None  # it refuses to run as root
    folder = Path(tempfile.gettempdir(), f"dq-ops-bench-postgres-{name}")  # where that user can reach it

    def run(program, *args):
        command = [found[-1].with_name(program), "-D", folder / "data", *args]
        subprocess.run(command, check=True, user=user, cwd=folder, stdout=subprocess.DEVNULL)

    if not folder.exists():
        folder.mkdir(mode=0o700)
        if user:
            shutil.chown(folder, user)
        run("initdb", "-U", "dq", "-A", "trust", "-E", "UTF8", "--locale=C")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    run("pg_ctl", "-l", folder / "log", "-o", f"-h 127.0.0.1 -p {port} -k {folder} {SETTINGS}", "-w", "start")
    try:
        yield f"postgresql://dq:unused@127.0.0.1:{port}/postgres"
    finally:
        run("pg_ctl", "-m", "fast", "stop")


if __name__ == "__main__":
    with postgres(int(sys.argv[1]) if sys.argv[1:] else 6_000_000) as address:
        print(address, flush=True)
        signal.pthread_sigmask(signal.SIG_BLOCK, stops := {signal.SIGINT, signal.SIGTERM})
        signal.sigwait(stops)
