"""Odd passwords, a database's URL in the wrong place, and a connection that is cut."""

import gc
import socket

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
