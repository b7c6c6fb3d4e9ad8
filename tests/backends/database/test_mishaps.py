"""Odd passwords, another driver, a database's URL in the wrong place, and a connection that is cut."""

import gc
import socket
from contextlib import closing

import pyarrow as pa
import pytest
import sqlalchemy

import dq_ops as dq
from dq_ops.backends.database.mysql import MySql
from dq_ops.cli.arguments import pairs
from dq_ops.storage.secrets import without_secrets

HAS_X = [{"rule": "not_null", "column": "x"}]
URLS = [
    "mysql://dq@127.0.0.1:1/shop?password=CANARY@CANARY#orders",
    "mysql://dq:CANARY?pwd=CANARY@127.0.0.1:1/shop#orders",
    "mysql://dq:CANARY\n@127.0.0.1:1/shop#orders",  # as read from a file of secrets
]


@pytest.mark.parametrize("url", URLS)
def test_a_url_in_the_wrong_place_shows_no_password(url):
    assert "CANARY" not in without_secrets(f"cannot open {url}")
    with pytest.raises(dq.DataError, match=r"give a dq\.SqlTable") as raised:
        dq.check(url, HAS_X)
    assert "CANARY" not in str(raised.value)
    with pytest.raises(dq.SuiteError, match=r"^write --ref NAME=VALUE, once for each name$"):
        pairs("--ref", [url])


def test_a_password_may_have_any_letter(mariadb):
    url = sqlalchemy.make_url(mariadb)
    engine = sqlalchemy.create_engine(url.set(drivername="mysql+pymysql"), poolclass=sqlalchemy.NullPool)
    for password in ("é@/#?", "€ :"):
        with engine.begin() as connection:
            connection.exec_driver_sql("GRANT SELECT ON shop.* TO letters IDENTIFIED BY %s", (password,))
        theirs = url.set(username="letters", password=password).render_as_string(hide_password=False)
        assert dq.check(dq.SqlQuery("SELECT 1 AS x", theirs), HAS_X).row_count == 1


def test_oracles_driver_runs_a_query_as_it_was_written(mariadb):
    import mysql.connector

    url = sqlalchemy.make_url(mariadb)
    sql = "SELECT concat(date_format('2026-01-05 10:00:07', '%Y %s'), ' 5% %(a)% ', :word) AS x"
    rules = [{"rule": "in_set", "column": "x", "values": ["2026 07 5% %(a)% it's %s"]}]
    with closing(mysql.connector.connect(**url.translate_connect_args(username="user"))) as connection:
        report = dq.check(dq.SqlQuery(sql, connection, {"word": "it's %s"}), rules)
        assert (report.row_count, report.blocked) == (1, False)
        table = dq.check(dq.SqlTable("seq_1_to_9", connection), {"where": "seq > 6", "rules": [dq.RowCount(min=1)]})
        assert (table.row_count, table.dataset) == (3, f"mysql://127.0.0.1:{url.port}/shop.seq_1_to_9")
        with pytest.raises(dq.DataError, match="over 25,000 rows"):
            dq.check(dq.SqlQuery("SELECT seq AS x FROM seq_1_to_90000", connection), HAS_X, max_fetched_rows=25_000)
        assert not connection.in_transaction


@pytest.mark.filterwarnings("error")
def test_a_connection_that_is_cut_among_the_rows_leaves_no_tracebacks(mariadb, monkeypatch, caplog):
    def cut_and_convert(database, values):
        database.connection._sock.shutdown(socket.SHUT_RD)
        return pa.array(values)

    monkeypatch.setattr(MySql, "as_array", cut_and_convert)
    with pytest.raises(dq.OutageError, match="dropped the connection"):
        dq.check(dq.SqlQuery("SELECT repeat('x', 100) AS x FROM seq_1_to_5000000", mariadb), HAS_X)
    gc.collect()
    assert caplog.records == []
