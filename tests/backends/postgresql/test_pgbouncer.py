"""Through PgBouncer in transaction mode, where every client gets the same session in turn."""

import os
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import psycopg
import pytest
import sqlalchemy
from support import frame, free_port
from support.scratch_database import BUDGET, Scratch, new_database

import dq_ops as dq

SETTINGS = """
[databases]
pooled = host=127.0.0.1 port={server.port} dbname={server.database} user=dq
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = {port}
unix_socket_dir =
auth_type = any
pool_mode = transaction
default_pool_size = 1
query_wait_timeout = 10
"""


@pytest.fixture(scope="module")
def direct(postgres):
    return new_database(postgres)


@pytest.fixture(scope="module")
def pooled(direct):
    port = free_port()
    user = "postgres" if os.geteuid() == 0 else None  # it refuses to run as root
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)
        settings = Path(folder, "pgbouncer.ini")
        settings.write_text(SETTINGS.format(server=sqlalchemy.make_url(direct.url), port=port))
        settings.chmod(0o644)
        with settings.with_name("log").open("w+") as log:
            program = shutil.which("pgbouncer") or "/usr/sbin/pgbouncer"
            with subprocess.Popen([program, settings], user=user, stderr=log) as server:
                try:
                    while "process up" not in Path(log.name).read_text():
                        assert server.poll() is None, Path(log.name).read_text()
                        time.sleep(0.02)
                    yield Scratch(f"postgresql://dq:none@127.0.0.1:{port}/pooled")
                finally:
                    server.terminate()


def leftovers(pooled):
    return pooled("""
        SELECT name FROM pg_prepared_statements
        UNION ALL SELECT relname FROM pg_class WHERE relpersistence = 't'
        UNION ALL SELECT name FROM pg_settings WHERE source = 'session' AND name !~ '^(application|transaction)_'
    """)


def test_publishing_and_history_work_again_and_again(pooled, direct):
    for value in range(1, 4):
        data = frame(v=[value, -value])
        dq.publish(data, BUDGET, pooled.table(), partition="p", dataset="d", history=pooled.url)
    assert direct("SELECT v FROM t UNION ALL SELECT v FROM t_dq_bad") == [(3,), (-3,)]

    direct("CREATE TABLE staged AS SELECT unnest(ARRAY[7, -7]) AS v")
    for _ in range(2):
        dq.publish(pooled.table("staged"), BUDGET, pooled.table(), partition="p")
    assert direct("SELECT v FROM t UNION ALL SELECT v FROM t_dq_bad") == [(7,), (-7,)]
    assert leftovers(pooled) == []


def test_the_callers_engine_and_connection_prepare_nothing(pooled, direct):
    engine = sqlalchemy.create_engine(pooled.url.replace("postgresql:", "postgresql+psycopg:"))
    with psycopg.connect(pooled.url) as connection:
        for day in range(7):
            dq.publish(
                frame(v=[day]), BUDGET, dq.SqlTable("own", connection), partition=day, dataset="e", history=engine
            )
    engine.dispose()
    assert direct("SELECT count(*) FROM own") == [(7,)]
    assert leftovers(pooled) == []


def test_a_table_is_the_same_through_the_pooler(pooled, direct):
    direct("CREATE TABLE same AS SELECT 1 AS v")
    with pytest.raises(dq.SuiteError):
        dq.publish(direct.table("same"), BUDGET, pooled.table("same"), overwrite=True)


@pytest.mark.parametrize("mode", ["append", "upsert"])
def test_the_other_modes_leave_nothing_in_the_session(pooled, direct, mode):
    direct(f"CREATE TABLE {mode}_rows AS SELECT unnest(ARRAY[7, -7]) AS v")
    for data in (frame(v=[7, -7]), pooled.table(f"{mode}_rows")):
        dq.publish(data, BUDGET | {"key": ["v"]}, pooled.table(mode), partition="p", mode=mode)
    assert direct(f"SELECT v FROM {mode} UNION ALL SELECT v FROM {mode}_dq_bad") == [(7,), (-7,)]
    assert leftovers(pooled) == []
