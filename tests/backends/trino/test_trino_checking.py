"""The ways to reach a table in Trino, what is read of it, and what is said when that fails."""

import json
import sys
import traceback
import uuid
from datetime import date

import pandas as pd
import pytest
import sqlalchemy
from support import free_port
from support.trino_server import run_on_trino
from trino.dbapi import connect
from typer.testing import CliRunner

import dq_ops as dq
from dq_ops.backends import Login, registry
from dq_ops.backends.trino.engine import TrinoEngine
from dq_ops.cli import app
from dq_ops.model.errors import DataChangedError, DataNotFoundError, OutageError

pytestmark = pytest.mark.trino

POSITIVE = [dq.InRange(column="amount", min=0)]
PASSWORD = "CANARY-PASSWORD"


@pytest.fixture(scope="module")
def url(trino):
    run_on_trino(
        trino,
        "CREATE SCHEMA shop",
        "CREATE TABLE shop.orders(id, amount, secret) AS VALUES (1, 5, 'a'), (2, -1, 'b'), (3, 7, 'CANARY-CELL')",
        "CREATE TABLE shop.closed(id) AS VALUES 1",
        "CREATE TABLE known(id) AS VALUES 1, 2",
        "CREATE SCHEMA lake.shop",
    )
    return trino.replace("/default", "/shop")


def client(url, **settings):
    parts = sqlalchemy.make_url(url)
    return connect(parts.host, parts.port, parts.username, catalog="memory", schema="shop", **settings)


def login(url):
    parts = sqlalchemy.make_url(url)
    return registry.connect(Login("trino", parts.host, parts.port, "shop", "dq", extras={"catalog": "memory"}))


@pytest.mark.parametrize("reach", [str, sqlalchemy.create_engine, client, login])
def test_each_kind_of_connection(url, reach):
    report = dq.check(dq.SqlTable("Orders", reach(url)), POSITIVE)
    assert (report.engine, report.row_count) == ("trino", 3)
    assert report.results[0].samples == [{"amount": -1}]
    assert report.dataset == f"trino://127.0.0.1:{sqlalchemy.make_url(url).port}/memory.shop.orders"


def test_the_command_line(url, tmp_path):
    (suite := tmp_path / "suite.yml").write_text("rules: [{rule: foreign_key, column: id, ref: known}]")
    arguments = ["check", f"{url}#orders", "--suite", str(suite), "--ref", "known=table:default.known"]
    result = CliRunner().invoke(app, [*arguments, "--report-to", str(tmp_path / "report.json")])
    assert result.exit_code == 1, result.output
    report = json.loads((tmp_path / "report.json").read_text())
    assert (report["engine"], report["results"][0]["samples"]) == ("trino", [{"id": 3}])


def test_a_connection_is_left_as_it_was_after_a_query_fails(url):
    transactions = "SELECT transaction_id FROM system.runtime.transactions"
    earlier = run_on_trino(url, transactions)
    connection = client(url, legacy_primitive_types=True, timezone="Asia/Tokyo")
    data = dq.SqlQuery("SELECT amount, CAST(secret AS bigint) AS n FROM orders", connection)
    report = dq.check(data, [dq.InRange(column="n", min=0), *POSITIVE], timeout="1m")
    assert [result.status for result in report.results[:2]] == ["error", "fail"]
    assert "INVALID_CAST_ARGUMENT" in report.results[0].message
    assert "CANARY" not in report.to_json()
    assert connection.transaction is None
    assert connection.cursor().execute("SHOW SESSION LIKE 'query_max_execution_time'").fetchall()[0][1] == "100.00d"
    assert len([row for row in run_on_trino(url, transactions) if row not in earlier]) == 1  # the one that asks


def test_params_stay_values(url):
    params = {"text": "a' OR '1'='1", "ids": [1, 2], "less": -1, "day": date(2026, 1, 2), "half": 0.5}
    sql = "SELECT id, amount -:less AS amount FROM orders WHERE id IN :ids AND secret <> :text AND day(:day) > :half"
    assert dq.measure(dq.SqlQuery(sql, url, params), [dq.Sum(name="sum", column="amount")]) == {"sum": 6}


def test_refs_in_the_cluster_stay_there_and_others_are_sent(url, trino, monkeypatch):
    monkeypatch.setattr("dq_ops.backends.trino.source.fetch", None)
    refs = {"there": dq.SqlTable("known", trino), "here": pd.DataFrame({"id": range(3, 20_000)})}
    rules = [dq.ForeignKey(name=name, column="id", ref=name) for name in refs]
    report = dq.check(dq.SqlTable("orders", url), rules, refs=refs)
    assert [sorted(row["id"] for row in result.samples) for result in report.results[:2]] == [[3], [1, 2]]


def test_a_ref_too_large_to_send_is_an_error(url):
    refs = {"r": pd.DataFrame({"id": range(200_000)})}
    result = dq.check(dq.SqlTable("orders", url), [dq.ForeignKey(column="id", ref="r")], refs=refs).results[0]
    assert result.status == "error"
    assert "as a table in Trino" in result.message


def test_split_and_failing_rows(url):
    data = dq.SqlTable("orders", url)
    rules = [*POSITIVE, dq.ForeignKey(name="known", column="id", ref="r")]
    refs = {"r": dq.SqlTable("default.known", url)}
    good, bad, _ = dq.split(data, rules, refs=refs)
    assert good.to_dict("records") == [{"id": 1, "amount": 5, "secret": "a"}]
    failing = dq.failing_rows(data, rules, refs=refs).sort_values("id")
    assert failing.to_dict("records") == bad.sort_values("id").to_dict("records")
    assert failing["id"].tolist() == [2, 3]


def test_a_split_that_cannot_read_every_row_raises(url):
    with pytest.raises(dq.DataError, match=r"INVALID_CAST_ARGUMENT$"):
        dq.split(dq.SqlQuery("SELECT amount, CAST(secret AS bigint) AS n FROM orders", url), POSITIVE)


def test_a_split_notices_rows_outside_where(url):
    suite = {"where": "id > 1", "rules": [{"rule": "in_range", "column": "amount", "min": 0}]}
    with pytest.raises(dq.SuiteError, match="unselected"):
        dq.split(dq.SqlTable("orders", url), suite)
    good, _, _ = dq.split(dq.SqlTable("orders", url), suite | {"unselected": "drop"})
    assert good["id"].tolist() == [3]


def test_a_check_shares_a_transaction_that_is_open(url):
    connection = client(url)
    transaction = connection.start_transaction()
    assert dq.check(dq.SqlTable("orders", connection), POSITIVE).row_count == 3
    assert connection.transaction is transaction
    connection.commit()


def test_one_day_reads_one_partition(url):
    run_on_trino(
        url,
        """CREATE TABLE lake.shop.days WITH (partitioning = ARRAY['day(moment)']) AS
        SELECT TIMESTAMP '2026-01-01 00:00:00.000000 UTC' + INTERVAL '1' HOUR * n AS moment, n AS amount
        FROM UNNEST(sequence(0, 239)) AS hours(n)""",
    )
    rows_read = []
    connection = client(url)

    def note(response, **_):
        answer = response.json() if response.content else {}
        if answer and "nextUri" not in answer:
            rows_read.append(answer["stats"]["processedRows"])

    connection._http_session.hooks["response"].append(note)
    suite = {"where": "CAST(moment AS DATE) = :ds", "rules": [{"rule": "sum", "column": "amount", "min": 0}]}
    report = dq.check(dq.SqlTable("lake.shop.days", connection), suite, params={"ds": "2026-01-03"})
    assert (report.row_count, report.results[0].value) == (24, sum(range(48, 72)))
    assert max(rows_read) == 24


@pytest.fixture
def growing(url, monkeypatch):
    """An Iceberg table that gets a bad row just before each query of a check."""
    table = f"lake.shop.t{uuid.uuid4().hex}"
    run_on_trino(url, f"CREATE TABLE {table}(amount) AS VALUES 1, -1")
    fetch = TrinoEngine.fetch

    def after_a_write(engine, sql):
        run_on_trino(url, f"INSERT INTO {table} VALUES -2")
        return fetch(engine, sql)

    monkeypatch.setattr(TrinoEngine, "fetch", after_a_write)
    return dq.SqlTable(table, url)


def test_an_iceberg_table_is_read_at_one_snapshot(growing):
    report = dq.check(growing, POSITIVE)
    assert (report.row_count, report.results[0].samples) == (2, [{"amount": -1}])


def test_a_snapshot_that_is_lost_with_a_failed_query_is_noticed(growing):
    overflows = dq.Expression(sql=f"amount * {10**37} * 100 > 0")
    with pytest.raises(DataChangedError):
        dq.check(growing, [overflows, *POSITIVE])


@pytest.mark.parametrize(
    ("data", "error", "words"),
    [
        ("nothing", DataNotFoundError, "memory.shop.nothing"),
        ("nowhere.orders", DataNotFoundError, "nowhere"),
        ("closed", dq.DataError, "Access Denied.*closed"),
        ("orders", dq.DataError, "sees only '?id\\W+amount\\W+if another column is denied"),
        ("SELECT secret FROM orders", dq.DataError, "Access Denied"),
        ("SELECT id,\namuont FROM orders", dq.DataError, "line 2.*amuont"),
        ("SELECT 1 'CANARY' FROM orders", dq.DataError, "line 1: SYNTAX_ERROR$"),
        ("SELECT 1; DROP TABLE orders", dq.SuiteError, "more than one statement"),
    ],
)
def test_bad_input_says_which(url, data, error, words):
    kind = dq.SqlQuery if data.startswith("SELECT") else dq.SqlTable
    with pytest.raises(error, match=words):
        dq.check(kind(data, url.replace("dq@", "limited@")), POSITIVE)


def test_a_timeout_is_an_outage(url):
    endless = "SELECT sum(a * b % c) AS amount FROM UNNEST(sequence(1, 9999)) AS x(a), {0} AS y(b), {0} AS z(c)"
    with pytest.raises(OutageError, match="timeout"):
        dq.check(dq.SqlQuery(endless.format("UNNEST(sequence(1, 9999))"), url), POSITIVE, timeout=1)


@pytest.mark.parametrize(
    ("address", "error", "words"),
    [
        ("dq:{password}@127.0.0.1:{closed}/memory/shop", OutageError, "Connection refused"),
        ("dq@127.0.0.1:{closed}/memory/shop?access_token={password}", OutageError, "Connection refused"),
        ("dq:{password}@127.0.0.1:{port}/memory/shop?http_scheme=http", dq.DataError, "only over HTTPS"),
        ("dq:{password}@127.0.0.1:{port}/memory/shop?allow_insecure_auth=true", dq.DataError, "refused the login"),
        ("dq:x@{password}@127.0.0.1:{port}/memory/shop", dq.DataError, "special character"),
        ("dq:{password}@127.0.0.1:{port}/memory/shop/more", dq.DataError, "not a URL"),
        ("dq@127.0.0.1:{port}/memory", dq.DataError, "catalog.schema.orders"),
    ],
)
def test_no_error_holds_the_password(url, address, error, words, caplog):
    filled = address.format(password=PASSWORD, closed=free_port(), port=sqlalchemy.make_url(url).port)
    with pytest.raises(error, match=words) as raised:
        dq.check(dq.SqlTable("orders", f"trino://{filled}"), POSITIVE)
    assert PASSWORD not in "".join(traceback.format_exception(raised.value)) + caplog.text


def test_a_missing_driver_is_named(monkeypatch):
    for name in [name for name in sys.modules if name.startswith(("trino.", "dq_ops.backends.trino."))]:
        monkeypatch.delitem(sys.modules, name)
    monkeypatch.setitem(sys.modules, "trino", None)
    with pytest.raises(dq.DataError, match=r"trino.* is not installed.*`trino` extra"):
        dq.check(dq.SqlTable("orders", f"trino://dq@127.0.0.1:{free_port()}/memory/shop"), POSITIVE)
