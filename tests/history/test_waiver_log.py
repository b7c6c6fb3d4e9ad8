"""The log of waivers, and the migration that starts it."""

import json
import sqlite3
import subprocess
import sys
import uuid
from datetime import UTC, datetime

import pandas as pd
import psycopg
import pytest
import sqlalchemy as sa
from support import ROOT
from support.histories import sql
from typer.testing import CliRunner

import dq_ops as dq
from dq_ops.cli import app
from dq_ops.integration.running import run

GOOD = pd.DataFrame({"x": ["ok", "ok", "ok"]})
BAD = pd.DataFrame({"x": ["ok", "CANARY", "CANARY"]})
SUITE = {"name": "orders", "rules": [{"rule": "in_set", "name": "known", "column": "x", "values": ["ok"]}]}
WAIVER = {"rule": "known", "by": "ana", "reason": "a new code", "up_to": 2, "expires": "2100-01-01T02:00+02:00"}

MIGRATORS = """
import os, sys
from dq_ops.history.connection import Store

gate, opener = os.pipe()
for _ in range(6):
    if os.fork() == 0:
        os.close(opener)
        os.read(gate, 1)
        Store(sys.argv[1]).prepare(create=True)
        os._exit(0)
os.close(opener)
print(sorted({os.waitstatus_to_exitcode(os.wait()[1]) for _ in range(6)}))
"""


@pytest.fixture
def released(url):
    """Three days that the release recorded; ana and bo waived the second and the third."""
    if url.startswith("sqlite"):
        with sqlite3.connect(url.removeprefix("sqlite:///")) as database:
            database.executescript((ROOT / "tests/stored/history-1-waived.sql").read_text())
    else:
        with psycopg.connect(url.replace("path=", "path%3D")) as connection:
            connection.execute((ROOT / "tests/stored/history-1-waived-postgresql.sql").read_text())
    return url


def test_reruns_and_pruning_leave_the_log_alone(url):
    first = dq.check(BAD, SUITE, history=url, partition="1", waivers=WAIVER)
    dq.check(BAD, SUITE, history=url, partition="1", waivers=WAIVER | {"by": "bo", "reason": "a\0b"})
    dq.check(GOOD, SUITE, history=url, partition="1", waivers=WAIVER)  # not needed, so not used
    dq.check(BAD, SUITE, history=url, partition="2", waivers=WAIVER | {"up_to": 1})  # too weak
    history = dq.History(url)
    assert history.prune("0s") == 2

    log = history.waivers()
    assert log[["by", "partition", "rule", "failed", "evaluated"]].to_numpy().tolist() == [
        ["ana", "1", "known", 2, 3],
        ["bo", "1", "known", 2, 3],
    ]
    assert log.loc[0, ["used_at", "run_id", "reason", "expires"]].tolist() == [
        *(first.checked_at, first.run_id, "a new code", datetime(2100, 1, 1, tzinfo=UTC))
    ]
    assert history.waivers(limit=1)["by"].tolist() == ["bo"]
    assert history.waivers("another").empty and history.waivers(dataset="another").empty
    assert "CANARY" not in str(sql(url, "SELECT * FROM dq_waivers"))


def test_a_waiver_is_on_record_before_its_rows_load(tmp_path):
    (tmp_path / "file").touch()
    keywords = {"history": tmp_path / "h.db", "partition": "1", "waivers": WAIVER, "good_to": tmp_path / "good"}
    run("publish", BAD, SUITE, keywords, holds_back=True)
    assert dq.History(tmp_path / "h.db").waivers().empty
    with pytest.raises(dq.DqError):
        dq.publish(BAD, SUITE, **keywords, report_to=tmp_path / "file/report.json")
    assert dq.History(tmp_path / "h.db").waivers()["by"].tolist() == ["ana"]


def test_the_command(tmp_path):
    def listed(*args):
        return CliRunner().invoke(app, ["waivers", str(tmp_path / "h.db"), *args], catch_exceptions=False).stdout

    dq.check(GOOD, SUITE, history=tmp_path / "h.db")
    assert (json.loads(listed("--format", "json")), len(listed().splitlines())) == ([], 1)
    dq.check(BAD, SUITE, history=tmp_path / "h.db", partition="[red]", waivers=WAIVER)
    assert all(words in listed() for words in ("ana", "a new code", "[red]", "2 of 3 rows failed"))
    (use,) = json.loads(listed("--format", "json"))
    assert (use["by"], use["failed"], use["expires"]) == ("ana", 2, "2100-01-01T00:00:00.000Z")


def test_a_released_store_is_read_as_it_is_and_migrated_by_a_run(released):
    if released.startswith("sqlite"):
        read_only = released.replace(":///", ":///file:") + "?mode=ro&uri=true"
    else:
        read_only = f"{released}%20-cdefault_transaction_read_only=on"
    reader = dq.History(read_only)
    before = reader.waivers()
    assert before[["by", "partition"]].to_numpy().tolist() == [["ana", "2026-01-02"], ["bo", "2026-01-03"]]
    assert reader.waivers(limit=1)["by"].tolist() == ["bo"]
    assert [use.by for use in reader.overview().datasets[0].waivers] == ["ana", "bo"]
    assert dq.History(read_only, pipelines=["any"]).overview().datasets == []
    assert len(reader.runs()) == 3 and sql(released, "SELECT version FROM dq_version") == [(1,)]

    dq.check(GOOD, SUITE, history=released, partition="2026-01-02")
    pd.testing.assert_frame_equal(reader.waivers(), before)
    assert len(reader.runs()) == 3 and sql(released, "SELECT version FROM dq_version") == [(2,)]


def test_pruning_a_released_store_keeps_its_waivers(released):
    assert dq.History(released).prune("0s") == 3
    assert dq.History(released).waivers()["by"].tolist() == ["ana", "bo"]


def test_six_processes_migrate_at_once(released):
    done = subprocess.run([sys.executable, "-c", MIGRATORS, released], capture_output=True, text=True)
    assert done.stdout.strip() + done.stderr == "[0]"
    assert sql(released, "SELECT count(*) FROM dq_waivers") == [(2,)]


@pytest.mark.parametrize("url", ["postgresql"], indirect=True)
def test_a_role_that_could_write_can_add_to_the_log_but_not_change_it(released):
    role, schema = f"r{uuid.uuid4().hex}", released.rpartition("=")[2]
    sql(released, f"CREATE ROLE {role}; GRANT USAGE ON SCHEMA {schema} TO {role}")
    for kind in ("TABLES", "SEQUENCES"):
        sql(released, f"GRANT ALL ON ALL {kind} IN SCHEMA {schema} TO {role}")
    as_role = f"{released}%20-crole={role}"
    with pytest.raises(dq.DataError, match="run one check as a role that may"):
        dq.check(GOOD, SUITE, history=as_role)

    dq.check(GOOD, SUITE, history=released)
    dq.check(BAD, SUITE, history=as_role, waivers=WAIVER)
    assert len(dq.History(as_role).waivers()) == 3
    with pytest.raises(sa.exc.ProgrammingError, match="permission denied"):
        sql(as_role, "DELETE FROM dq_waivers")
