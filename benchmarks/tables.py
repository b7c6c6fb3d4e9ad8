"""The benchmark table as files, cached in build/, and in a scratch PostgreSQL.

`python benchmarks/tables.py [SCALE]` prints the server's URL, and keeps it running until it is interrupted or killed.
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

import duckdb
import make_lineitem
import psycopg

BUILD = Path(__file__).resolve().parent.parent / "build"
SETTINGS = "-c shared_buffers=2GB -c work_mem=64MB -c fsync=off"


def cached(name, write):
    if not (path := BUILD / name).exists():
        BUILD.mkdir(exist_ok=True)
        write(str(partial := BUILD / f"partial-{name}"))
        partial.rename(path)
    return path


def parquet(scale):
    return cached(f"lineitem-{scale:g}.parquet", lambda path: make_lineitem.main(f"{scale:g}", path))


def csv(scale):
    return cached(f"lineitem-{scale:g}.csv", lambda path: duckdb.read_parquet(str(parquet(scale))).write_csv(path))


def thousand_rows():
    return cached("lineitem-head.parquet", duckdb.read_parquet(str(parquet(0.01))).limit(1000).write_parquet)


def load(url, scale):
    source = duckdb.read_parquet(str(parquet(scale)))
    types = [str(kind).replace("DOUBLE", "float8").replace("VARCHAR", "text") for kind in source.types]
    with psycopg.connect(url) as database:
        if database.execute("SELECT to_regclass('lineitem')").fetchone() == (None,):
            database.execute(f"CREATE TABLE lineitem ({', '.join(map('{} {}'.format, source.columns, types))})")
            statement = "COPY lineitem FROM STDIN (FORMAT csv, HEADER, FREEZE)"
            with csv(scale).open("rb") as rows, database.cursor().copy(statement) as copy:
                shutil.copyfileobj(rows, copy)
            database.execute("ANALYZE lineitem")
        database.execute("SELECT count(*) FROM lineitem")  # so that the first tool does not pay for the disk


@contextmanager
def postgres(scale):
    """The URL of a server on loopback that has the table. Its files are kept, so each scale is loaded once."""
    found = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb")) or [Path(shutil.which("initdb"))]
    user = "postgres" if os.geteuid() == 0 else None  # it refuses to run as root
    folder = Path(tempfile.gettempdir(), f"dq-ops-bench-postgres-{scale:g}")  # where that user can reach it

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
        load(url := f"postgresql://dq:unused@127.0.0.1:{port}/postgres", scale)
        yield url
    finally:
        run("pg_ctl", "-m", "fast", "stop")


if __name__ == "__main__":
    with postgres(float(sys.argv[1]) if sys.argv[1:] else 1) as address:
        print(address, flush=True)
        signal.pthread_sigmask(signal.SIG_BLOCK, stops := {signal.SIGINT, signal.SIGTERM})
        signal.sigwait(stops)
