"""Snowflake's real connector, on fakesnow. That runs on DuckDB, so it proves connecting and fetching, and no SQL."""

from contextlib import closing
from datetime import UTC, date, datetime, time
from decimal import Decimal

import pyarrow.parquet as pq
import pytest
from support import free_port

import dq_ops as dq
from dq_ops.lineage.datasets import identity

ORDERS = """
CREATE OR REPLACE TABLE orders (
    id NUMBER, big NUMBER(30, 0), amount NUMBER(20, 2), day DATE, placed TIMESTAMP_TZ, seen TIMESTAMP_NTZ, opens TIME,
    "note" VARCHAR, paid BOOLEAN
)"""
ROWS = """
INSERT INTO orders VALUES
    (1, '12345678901234567890123', '123456789012345678.91', '2026-01-05', '2026-01-05 01:00:00+05:30',
     '2026-01-05 01:00:00.000001', '09:30:00', 'a', TRUE),
    (2, 2, -1, '2026-01-06', '2026-01-06 12:00:00+00:00', NULL, NULL, NULL, NULL)
"""
POSITIVE = {"rules": [{"rule": "in_range", "column": "amount", "min": 0}]}


@pytest.fixture(scope="module")
def connection(snowflake):
    from snowflake import connector

    with closing(connector.connect(**snowflake)) as connection:
        connection.cursor().execute(ORDERS).execute(ROWS)
        yield connection


def test_numbers_and_zones_arrive_unchanged(connection, tmp_path):
    dq.publish(dq.SqlTable("orders", connection), {"rules": [{"rule": "row_count", "min": 1}]}, tmp_path / "o.parquet")
    assert pq.read_table(tmp_path / "o.parquet").to_pylist()[0] == {
        "ID": 1,
        "BIG": 12345678901234567890123,
        "AMOUNT": Decimal("123456789012345678.91"),
        "DAY": date(2026, 1, 5),
        "PLACED": datetime(2026, 1, 4, 19, 30, tzinfo=UTC),
        "SEEN": datetime(2026, 1, 5, 1, 0, 0, 1),
        "OPENS": time(9, 30),
        "note": "a",
        "PAID": True,
    }
    assert not connection.arrow_number_to_decimal


@pytest.mark.parametrize(
    ("where", "rows"),
    [("day = '2026-01-06'", 1), ("placed > '2026-01-06T00:00:00Z'", 1), ("id = 2", 1), ("note = 'b'", 0)],
)
def test_only_the_selected_rows_are_fetched(connection, where, rows):
    report = dq.check(dq.SqlTable("sales.orders", connection), {**POSITIVE, "where": where})
    assert (report.row_count, report.results[0].failed or 0) == (rows, rows)
    assert report.notes[0].startswith(f"{rows} row") and "from snowflake, with 2 of 9 columns" in report.notes[0]
    assert identity(report.dataset) == ("snowflake://acme", "SHOP.SALES.ORDERS")


def url_of(port):
    return f"snowflake://dq:CANARY@127.0.0.1:{port}/shop/sales?account=acme&protocol=http&login_timeout=1"


def test_a_url_and_a_query(snowflake, connection):
    url = url_of(snowflake["port"]).replace("timeout=1", "timeout=60")
    query = dq.SqlQuery("SELECT amount FROM orders WHERE day = :ds AND \"note\" LIKE 'a%'", url)
    assert dq.check(query, POSITIVE, params={"ds": date(2026, 1, 5)}).row_count == 1
    assert dq.check(dq.SqlTable("orders", url), POSITIVE).row_count == 2


def test_mishaps(connection):
    with pytest.raises(dq.OutageError) as raised:
        dq.check(dq.SqlTable("orders", url_of(free_port())), POSITIVE)
    assert "CANARY" not in str(raised.value)
    with pytest.raises(dq.DataNotFoundError, match="snowflake has no table nope"):
        dq.check(dq.SqlTable("nope", connection), POSITIVE)
    for data in (dq.SqlTable("orders", connection), dq.SqlQuery("SELECT * FROM orders", connection)):
        with pytest.raises(dq.DataError, match="raise `max_fetched_rows`"):
            dq.check(data, POSITIVE, max_fetched_rows=1)
