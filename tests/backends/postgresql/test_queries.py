"""A dq.SqlQuery is checked inside PostgreSQL: once, read-only, and with bound params."""

from datetime import date

import psycopg
import pytest
from support.scratch_database import ANY_ROWS, BUDGET, emptied_database

import dq_ops as dq

COUNTED = """
CREATE FUNCTION counted(v INT) RETURNS INT LANGUAGE plpgsql AS $$ BEGIN RAISE NOTICE 'called'; RETURN v; END $$
"""


@pytest.fixture
def db(postgres):
    db = emptied_database(postgres)
    db("CREATE TABLE t (id INT, day DATE, note TEXT, v INT)")
    db("INSERT INTO t VALUES (1, '2026-01-01', '5%', 1), (2, '2026-01-02', 'it''s', -1), (2, '2026-01-02', 'b', 3)")
    return db


def test_params_are_bound_and_the_rest_of_the_text_is_the_servers(db):
    sql = "SELECT id::text AS id, v FROM t WHERE (day = :ds AND note IN :notes) OR note LIKE '5%' -- :no"
    query = dq.SqlQuery(sql, db.url, {"notes": ["it's", "'; DROP TABLE t; --"]})
    for ds in ("2026-01-02", date(2026, 1, 2)):
        report = dq.check(query, BUDGET, params={"ds": ds})
        assert (report.engine, report.row_count, report.results[0].failed) == ("postgresql", 2, 1)
        assert report.column_types == {"id": "text", "v": "integer"}


def test_it_is_evaluated_once_and_leaves_the_connection_as_it_was(db):
    db(COUNTED)
    with psycopg.connect(db.url) as connection:
        calls = []
        connection.add_notice_handler(calls.append)
        connection.execute("SELECT 1")
        query = dq.SqlQuery("SELECT id, counted(v) AS v FROM t", connection)
        rules = [dq.InRange(column="v", min=0), dq.Unique(column="id"), dq.ForeignKey(column="id", ref="r")]
        report = dq.check(query, rules, refs={"r": dq.SqlQuery("SELECT 1 AS id", connection)})
        assert ([result.failed for result in report.results[:3]], len(calls)) == ([1, 2, 2], 3)
        assert connection.execute("SELECT count(*) FROM pg_class WHERE relpersistence = 't'").fetchone() == (0,)
        connection.execute("DELETE FROM t")


def test_its_rows_are_split_and_published(db):
    query = dq.SqlQuery("SELECT id, v FROM t", db.url)
    good, bad, _ = dq.split(query, BUDGET)
    assert (sorted(good["v"]), list(bad["v"]), list(dq.failing_rows(query, BUDGET)["v"])) == ([1, 3], [-1], [-1])
    report = dq.publish(query, BUDGET, good_to=db.table("good"), bad_to=db.table("bad"), partition="p")
    assert report.engine == "postgresql"
    assert (db("SELECT v FROM good ORDER BY v"), db("SELECT v FROM bad")) == ([(1,), (3,)], [(-1,)])


@pytest.mark.parametrize("publishes", [False, True])
def test_a_function_that_writes_is_stopped(db, publishes):
    db("CREATE FUNCTION wipe() RETURNS INT LANGUAGE sql AS 'DELETE FROM t; SELECT 1'")
    query = dq.SqlQuery("SELECT wipe() AS v", db.url)
    with pytest.raises(dq.DataError, match="must only read"):
        dq.publish(query, BUDGET, good_to=db.table("good"), partition="p") if publishes else dq.check(query, BUDGET)
    assert db("SELECT count(*) FROM t") == [(3,)]


@pytest.mark.parametrize(
    ("sql", "error", "message"),
    [
        ("SELECT * FROM nowhere", dq.DataNotFoundError, 'relation "nowhere" does not exist'),
        ("SELECT typo FROM t", dq.DataError, 'column "typo" does not exist'),
        ("SELECT 1 FROM t 'CANARY'", dq.DataError, "SyntaxError"),
        ("SELECT CAST(note || 'CANARY' AS INT) FROM t", dq.DataError, "InvalidTextRepresentation"),
        ("SELECT FROM t", dq.DataError, "no columns"),
    ],
)
def test_a_bad_query_says_what_is_wrong_and_quotes_no_value(db, sql, error, message):
    with pytest.raises(error, match=message) as raised:
        dq.check(dq.SqlQuery(sql, db.url), ANY_ROWS)
    assert "CANARY" not in str(raised.value)


def test_rows_that_a_policy_hides_are_refused_unless_the_suite_accepts_that(db):
    db("CREATE TABLE other (id INT); GRANT SELECT ON t, other TO gate")
    db("ALTER TABLE t ENABLE ROW LEVEL SECURITY; CREATE POLICY one ON t USING (id = 1)")
    query = dq.SqlQuery("SELECT * FROM t WHERE id < :n", db.table(role="gate").connection, {"n": 9})
    for accepted in ([], ["other"]):
        with pytest.raises(dq.DataError, match="row-level security"):
            dq.check(query, {"accept_row_security": accepted, "rules": ANY_ROWS})
    assert dq.check(query, {"accept_row_security": ["t"], "rules": ANY_ROWS}).row_count == 1


def test_where_no_temporary_table_can_be_made_its_rows_are_fetched(db):
    url = f"{db.url}?options=-c%20default_transaction_read_only%3Don"
    report = dq.check(dq.SqlQuery("SELECT id, v FROM t", url), BUDGET)
    assert (report.engine, report.row_count, report.results[0].failed) == ("pandas", 3, 1)
