"""A user's own table takes each mode with no column of ours, from uploaded rows and from rows that are beside it."""

from datetime import date

import psycopg
import pyarrow as pa
import pytest
from support.scratch_database import ANY_ROWS, BUDGET, emptied_database

import dq_ops as dq
from dq_ops.backends.postgresql.ledger import COLUMNS
from dq_ops.backends.postgresql.target import TableTarget
from dq_ops.backends.target import Load
from dq_ops.model.settings import TableSettings
from dq_ops.options import Options
from dq_ops.run.workspace import Workspace

KEYED = {"key": ["id"], "rules": ANY_ROWS}
NOTHING = (0, 0, 0)


@pytest.fixture
def db(postgres):
    return emptied_database(postgres)


def counts(report):
    report.raise_if_blocked()
    written = report.written["good"]
    return written.added, written.updated, written.removed


def load(db, mode, rows, partition="p", role="dq", **options):
    """`rows` is columns to upload, or a query whose rows stay in the database."""
    if isinstance(rows, str):
        db(f"DROP TABLE IF EXISTS s; CREATE TABLE s AS {rows}")
    data = db.table("s") if isinstance(rows, str) else pa.table(rows)
    return counts(dq.publish(data, KEYED, db.table(role=role), partition=partition, mode=mode, **options))


def ids(db):
    return [id for (id,) in db("SELECT id FROM t ORDER BY id")]


def trigger(when, body):
    return f"""
        CREATE FUNCTION f() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN {body}; END$$;
        CREATE TRIGGER g {when} ON t FOR EACH ROW EXECUTE FUNCTION f()
    """


@pytest.mark.parametrize("rows", [{"id": [3], "DAY": ["2026-01-05"]}, "SELECT 3 AS id, date '2026-01-05' AS day"])
def test_a_partition_column_replaces_only_its_day_and_leaves_no_object(db, rows):
    db("CREATE TABLE t(id int, day date); INSERT INTO t VALUES (0, NULL), (1, '2026-01-04'), (2, '2026-01-05')")
    with pytest.raises(dq.DataError, match=r"partition_column.*append or upsert.*overwrite"):
        load(db, "replace", rows, "2026-01-05")
    assert load(db, "replace", rows, "2026-01-05", partition_column="day") == (1, 0, 1)
    assert db("TABLE t ORDER BY id") == [(0, None), (1, date(2026, 1, 4)), (3, date(2026, 1, 5))]
    assert db("SELECT to_regclass('dq_loads')") == [(None,)]


def test_a_partition_is_read_in_its_columns_type(db):
    db("CREATE TABLE t(id int, month int); INSERT INTO t VALUES (0, 1)")
    assert load(db, "replace", {"id": [1], "month": [1]}, "01", partition_column="month") == (1, 0, 1)
    db("ALTER TABLE t ALTER month TYPE text")
    with pytest.raises(dq.DataError, match="a rerun would not find them"):
        load(db, "replace", {"id": [1], "month": [1]}, "01", partition_column="month")


@pytest.mark.parametrize(
    ("mode", "options"), [("replace", {"partition_column": "day"}), ("append", {}), ("upsert", {})], ids=range(3)
)
def test_a_new_table_has_the_datas_columns_and_gains_others_only_if_allowed(db, mode, options):
    assert load(db, mode, {"id": [1], "day": ["p"]}, **options) == (1, 0, 0)
    wider = {"id": [2], "day": ["q"], 'a "%s{}': [1.5]}
    with pytest.raises(dq.DataError, match=r"no column .a .*new_columns"):
        load(db, mode, wider, "q", **options)
    with pytest.raises(dq.DataError, match=r"'id' unchanged \(bigint\), which come as 'double precision'"):
        load(db, mode, wider | {"id": [2.5]}, "q", new_columns=True, **options)
    assert db("TABLE t") == [(1, "p")]
    load(db, mode, wider, "q", new_columns=True, **options)
    assert db("TABLE t ORDER BY id") == [(1, "p", None), (2, "q", 1.5)]


def test_an_append_knows_its_retry_in_any_order_and_from_anywhere(db):
    db("CREATE TABLE t(n serial, id int, x text); INSERT INTO t(id) VALUES (0)")
    assert load(db, "append", {"id": [1, 1, 2], "x": ["a", "a", None]}, run_id="first") == (3, 0, 0)
    assert load(db, "append", {"x": [None, "a", "a"], "id": [2, 1, 1]}) == NOTHING
    assert load(db, "append", "SELECT * FROM (VALUES (1, 'a'), (2, NULL), (1, 'a')) v(id, x)") == NOTHING
    for other in ({"id": [1, 1, 2], "x": ["a", "a", ""]}, {"id": [1, 2], "x": ["a", None]}):
        with pytest.raises(dq.DataError, match="with other rows than these"):
            load(db, "append", other)
    assert load(db, "append", {"id": [1], "x": ["a"]}, "q", run_id="second") == (1, 0, 0)
    assert ids(db) == [0, 1, 1, 1, 2]
    recorded = db("SELECT table_name, receipt, added, provenance ->> 'dq_ops.run_id' FROM dq_loads ORDER BY number")
    assert recorded == [("t", "p", 3, "first"), ("t", "q", 1, "second")]


def test_a_fingerprint_does_not_depend_on_the_session(db):
    db("""CREATE TABLE s AS SELECT 1 AS id, timestamptz '2026-01-05 10:00Z' AS at, 0.1::float8 + 0.2 AS f,
          interval '1 day 2 hours' AS i, '\\x00ff'::bytea AS b, date '2026-02-01' AS d""")
    odd = "SET DateStyle = German; SET extra_float_digits = -3; SET IntervalStyle = iso_8601; SET bytea_output = escape"
    found = []
    for settings, zone in (("SELECT 1", "UTC"), (odd, "Asia/Tokyo")):
        with psycopg.connect(db.url) as connection:
            connection.execute(settings)
            data, target = dq.SqlTable("s", connection), dq.SqlTable("t", connection)
            found.append(counts(dq.publish(data, KEYED | {"timezone": zone}, target, partition="p", mode="append")))
    assert found == [(1, 0, 0), NOTHING]


@pytest.mark.parametrize(
    ("change", "after"),
    [
        ("TRUNCATE t", [1, 2, 3]),
        ("DROP TABLE t", [1, 2, 3]),
        ("DROP TABLE t; CREATE TABLE t AS SELECT 9 AS id", [1, 2, 3, 9]),
        ("ALTER TABLE t ADD PRIMARY KEY (id); DELETE FROM t WHERE id < 3", [1, 2, 3]),
        ("CREATE TABLE u AS TABLE t; DROP TABLE t; ALTER TABLE u RENAME TO t", [1, 2, 3]),
        ("ALTER TABLE t ALTER id TYPE numeric(9, 2)", [1, 2, 3]),
    ],
)
def test_a_retry_is_skipped_only_while_its_rows_are_there(db, change, after):
    for attempt in range(2):
        if attempt:
            db(change)
        load(db, "append", {"id": [1, 2]})
        load(db, "append", {"id": [3]}, "q")
    assert ids(db) == after


def test_a_retry_neither_skips_nor_doubles_rows_that_were_edited(db):
    rows = {"id": [1, 2], "x": ["a", "b"]}
    load(db, "append", rows)
    db("UPDATE t SET x = 'seen'")
    with pytest.raises(dq.DataError, match="2 of the 2 have since been changed or deleted") as raised:
        load(db, "append", rows)
    db("ALTER TABLE t ADD PRIMARY KEY (id)")
    assert load(db, "append", rows) == NOTHING
    db("UPDATE t SET id = 9 WHERE id = 1")
    with pytest.raises(dq.DataError, match="1 of the 2"):
        load(db, "append", rows)
    db(f"DELETE FROM t WHERE id = 2; {str(raised.value).partition('run: ')[2]}")
    assert (load(db, "append", rows), ids(db)) == ((2, 0, 0), [1, 2, 9])


def test_a_replace_voids_its_partitions_receipts_and_every_mode_is_recorded(db):
    db("CREATE TABLE t(id int, dq_partition text)")
    load(db, "append", {"id": [1]})
    load(db, "append", {"id": [2]}, "q")
    assert load(db, "replace", {"id": [3]}) == (1, 0, 1)
    assert load(db, "append", {"id": [3]}) == NOTHING
    assert load(db, "append", {"id": [1]}) == (1, 0, 0)
    assert load(db, "append", {"id": [2]}, "q") == NOTHING
    assert load(db, "upsert", {"id": [3]}, "r") == (0, 1, 0)
    assert db("TABLE t ORDER BY id") == [(1, "p"), (2, "q"), (3, "r")]
    modes = [mode for (mode,) in db("SELECT mode FROM dq_loads ORDER BY number")]
    assert modes == ["append", "append", "replace", "append", "upsert"]


def test_a_role_is_told_what_a_receipt_needs_and_a_replace_needs_none_of_it(db):
    db("CREATE TABLE t(id int, dq_partition text); GRANT ALL ON t TO gate; REVOKE CREATE ON SCHEMA public FROM gate")
    with pytest.raises(dq.DataError, match="may not create") as raised:
        load(db, "append", {"id": [1]}, role="gate")
    create, grant = str(raised.value).partition("run: ")[2].split("; ")
    db(create)
    load(db, "replace", {"id": [0]}, "o", role="gate")
    with pytest.raises(dq.DataError, match=grant):
        load(db, "append", {"id": [1]}, role="gate")
    db(grant)
    assert [load(db, "append", {"id": [1]}, role="gate") for _ in range(2)] == [(1, 0, 0), NOTHING]
    assert ids(db) == [0, 1]


@pytest.mark.parametrize(("mode", "error"), [("append", dq.OutageError), ("upsert", dq.DataError)])
def test_a_callers_old_snapshot_doubles_nothing(db, mode, error):
    db(f"CREATE TABLE t(id int); CREATE TABLE dq_loads({COLUMNS})")
    with psycopg.connect(db.url) as connection:
        connection.isolation_level = psycopg.IsolationLevel.REPEATABLE_READ
        connection.execute("SELECT 1")
        load(db, mode, {"id": [1]})
        with pytest.raises(error, match=r"in a new one|READ COMMITTED"):
            dq.publish(pa.table({"id": [1]}), KEYED, dq.SqlTable("t", connection), partition="p", mode=mode)
    assert ids(db) == [1]


@pytest.mark.parametrize("index", ["", "UNIQUE"])
@pytest.mark.parametrize(
    "rows",
    [{"id": [1, 2, 4], "v": [10, None, 40]}, "SELECT * FROM (VALUES (1, 10), (2, NULL), (4, 40)) v(id, v)"],
    ids=["uploaded", "inside"],
)
def test_an_upsert_keeps_all_that_it_does_not_name(db, rows, index):
    db(f"""
        CREATE TABLE t(
            n int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, id int {index}, v int, note text,
            state text NOT NULL DEFAULT 'new', twice int GENERATED ALWAYS AS (2 * v) STORED, touched int DEFAULT 0
        );
        INSERT INTO t(id, v, note, state) VALUES (1, 1, 'a', 'old'), (2, 2, 'b', 'old'), (3, 3, 'c', 'old');
        CREATE TABLE child(n int REFERENCES t ON DELETE CASCADE ON UPDATE CASCADE); INSERT INTO child VALUES (1);
        {trigger("BEFORE UPDATE", "NEW.touched = OLD.touched + 1; RETURN NEW")}
    """)
    assert [load(db, "upsert", rows, None) for _ in range(2)] == [(1, 2, 0), (0, 3, 0)]
    assert db("TABLE t ORDER BY n") == [
        (1, 1, 10, "a", "old", 20, 1),
        (2, 2, None, "b", "old", None, 1),
        (3, 3, 3, "c", "old", 6, 0),
        (4, 4, 40, None, "new", 80, 0),
    ]
    assert db("SELECT n, nextval('t_n_seq') FROM child") == [(1, 5)]


@pytest.mark.parametrize(
    ("definition", "rows", "message"),
    [
        ("id citext", {"id": ["canary", "CANARY"]}, "same in the type or collation"),
        ("id text COLLATE blind", {"id": ["canary", "CANARY"]}, "same in the type or collation"),
        ("id numeric", {"id": ["1.0", "1.00"]}, "same in the type|would become duplicates"),
        ("id json", {"id": ["1"]}, "cannot be compared"),
        ("id int); INSERT INTO t VALUES (1), (1", {"id": [1]}, "several rows for one key"),
        ("id int GENERATED ALWAYS AS IDENTITY", {"id": [1]}, "only the table may give 'id' a value"),
        ("id int, v int GENERATED ALWAYS AS (id) STORED", {"id": [1], "v": [1]}, "generates the values of 'v'"),
    ],
    ids=range(7),
)
def test_an_upsert_refuses_what_its_key_cannot_settle(db, definition, rows, message):
    db(f"""
        CREATE COLLATION blind (provider = icu, locale = 'und-u-ks-level2', deterministic = false);
        CREATE EXTENSION citext; CREATE TABLE t({definition})
    """)
    before = db("SELECT count(*) FROM t")
    with pytest.raises(dq.DataError, match=message) as raised:
        load(db, "upsert", rows)
    assert "canary" not in str(raised.value).lower()
    assert db("SELECT count(*) FROM t") == before


CHILD = "CREATE TABLE child(v int CONSTRAINT follows REFERENCES t(v) ON UPDATE CASCADE); INSERT INTO child VALUES (1)"


@pytest.mark.parametrize(
    ("mode", "machinery", "message"),
    [
        ("upsert", trigger("BEFORE UPDATE", "RETURN NULL"), "changed the values of 'v'"),
        ("upsert", trigger("BEFORE INSERT", "RETURN NULL"), "left 1 rows with these keys"),
        ("upsert", trigger("AFTER UPDATE", "DELETE FROM t WHERE id = 0; RETURN NEW"), "would delete rows"),
        ("upsert", "CREATE RULE r AS ON UPDATE TO t DO INSTEAD NOTHING", "changed the values of 'v'"),
        ("upsert", CHILD, "would cascade.*follows of child"),
        ("append", trigger("BEFORE INSERT", "RETURN NULL"), "trigger, a rule or a view"),
        ("append", trigger("BEFORE INSERT", "NEW.v = NEW.v + 9; RETURN NEW"), "changed the values of 'v'"),
        ("append", trigger("AFTER INSERT", "DELETE FROM t WHERE id = 0; RETURN NEW"), "would delete rows"),
    ],
    ids=range(8),
)
def test_a_tables_machinery_changes_no_row_in_any_mode(db, mode, machinery, message):
    db(f"CREATE TABLE t(id int, v int UNIQUE); INSERT INTO t VALUES (0, 0), (1, 1); {machinery}")
    with pytest.raises(dq.DataError, match=message):
        load(db, mode, {"id": [1, 2], "v": [5, 6]})
    assert db("TABLE t ORDER BY id") == [(0, 0), (1, 1)]


def test_an_earlier_copy_does_not_stand_in_for_a_row_that_a_trigger_drops(db):
    db(f"CREATE TABLE t AS SELECT 1 AS id; {trigger('BEFORE INSERT', 'RETURN CASE WHEN NEW.id > 1 THEN NEW END')}")
    with pytest.raises(dq.DataError, match="added 1 of the rows as they were sent, not 2"):
        load(db, "append", {"id": [1, 2]})
    assert load(db, "append", {"id": [2, 2]}) == (2, 0, 0)


def test_an_upsert_moves_a_row_between_partitions_and_through_a_view(db):
    db(f"""
        CREATE TABLE t(id int, v int) PARTITION BY LIST (v); CREATE VIEW whole AS TABLE t;
        CREATE TABLE one PARTITION OF t FOR VALUES IN (1); CREATE TABLE rest PARTITION OF t DEFAULT;
        INSERT INTO t VALUES (1, 1); {trigger("AFTER UPDATE", "RETURN NEW")}
    """)
    assert counts(dq.publish(pa.table({"id": [1, 2], "v": [2, 1]}), KEYED, db.table("whole"), mode="upsert")) == (
        1,
        1,
        0,
    )
    assert (db("TABLE one"), db("TABLE rest")) == ([(2, 1)], [(1, 2)])


@pytest.mark.parametrize(("mode", "options"), [("upsert", {}), ("replace", {"partition_column": "id"})], ids=range(2))
def test_a_policy_cannot_keep_an_old_row_in_silence(db, mode, options):
    db("""
        CREATE TABLE t AS SELECT 1 AS id, 1 AS v; GRANT ALL ON t TO gate; ALTER TABLE t ENABLE ROW LEVEL SECURITY;
        CREATE POLICY seen ON t FOR SELECT USING (true); CREATE POLICY added ON t FOR INSERT WITH CHECK (true)
    """)
    rows = pa.table({"id": [1], "v": [2]})
    for suite, message in ((KEYED, "accept_row_security"), (KEYED | {"accept_row_security": "t"}, "does not let")):
        with pytest.raises(dq.DataError, match=message):
            dq.publish(rows, suite, db.table(role="gate"), partition="1", mode=mode, **options)
    assert db("TABLE t") == [(1, 1)]


def test_a_quarantine_gives_each_partition_back_with_its_own_columns(db):
    loads = {"a": {"v": [-1]}, "b": {"v": [-2], "w": ["x"]}, "c": {"v": [-3], "u": [1]}}
    for partition, rows in loads.items():
        dq.publish(pa.table(rows), BUDGET, bad_to=db.table(), partition=partition)
    with Workspace(pa.table({"v": [1]}), TableSettings(), Options()) as workspace:
        workspace.open()
        targets = {label: TableTarget.open(db.table(), Load(label, False, True), workspace) for label in "abcd"}
        assert targets["d"].partitions() == ["a", "b", "c"]
        assert targets["d"].partition_rows() is None
        read = {label: targets[label].partition_rows() for label in loads}
        for label, rows in loads.items():
            assert read[label].to_arrow().to_pydict() == rows | {"dq_failed_rules": [["in_range_v"]]}

        db("UPDATE t SET v = 1 WHERE v = -1")
        with pytest.raises(dq.OutageError, match="changed while"), targets["a"].staged(read["a"]):
            pass
        with targets["b"].staged(read["b"]):
            pass
    assert db("SELECT v FROM t ORDER BY dq_partition") == [(1,), (-2,), (-3,)]


@pytest.mark.parametrize("mode", ["replace", "append", "upsert"])
def test_a_corrected_row_is_replayed_beside_the_rest(db, mode):
    db("CREATE TABLE s AS SELECT * FROM (VALUES (1, 1), (2, 2), (3, -3)) v(id, v)")
    suite = BUDGET | {"key": ["id"]}
    dq.publish(db.table("s"), suite, db.table(), partition="p", mode=mode)
    db("UPDATE t_dq_bad SET v = 3")
    for _ in range(2):
        dq.replay(suite, good_to=db.table(), partition="p", mode=mode)
    assert (db("SELECT id, v FROM t ORDER BY id"), db("TABLE t_dq_bad")) == ([(1, 1), (2, 2), (3, 3)], [])


def test_an_appends_retry_does_not_let_a_row_be_replayed_twice(db):
    for corrected in (3, 4):
        dq.publish(pa.table({"v": [1, 2, -3]}), BUDGET, db.table(), partition="p", mode="append")
        db(f"UPDATE t_dq_bad SET v = {corrected}")
        dq.replay(BUDGET, good_to=db.table(), partition="p", mode="append")
    assert db("SELECT v FROM t ORDER BY v") == [(1,), (2,), (3,)]


def test_an_upserts_quarantine_keeps_values_that_only_postgresql_can_hold(db):
    odd = ("infinity", "NaN", "1 mon", "1" + "0" * 40, "{{1},{2}}")
    db("CREATE TABLE s(id int, v int, a date, b numeric, c interval, d numeric, e int[])")
    for id in (1, 2):
        db(f"DELETE FROM s; INSERT INTO s VALUES (0, 0, {str(odd)[1:]}, ({id}, -1, {str(odd)[1:]}")
        dq.publish(db.table("s"), BUDGET | {"key": ["id"]}, db.table(), mode="upsert")
    texts = "a::text, b::text, c::text, d::text, e::text"
    assert db(f"SELECT {texts} FROM t UNION ALL SELECT {texts} FROM t_dq_bad") == [odd] * 3


def test_a_table_of_good_rows_does_not_become_a_quarantine(db):
    load(db, "replace", {"id": [1], "v": [1]})
    with pytest.raises(dq.DataError, match="it is no quarantine"):
        dq.publish(pa.table({"id": [2], "v": [-1]}), BUDGET, bad_to=db.table(), partition="q")
    assert db("TABLE t") == [(1, 1, "p")]


@pytest.mark.parametrize(("mode", "left"), [("replace", [0]), ("append", [0, 1])])
def test_a_day_with_no_record_and_so_no_column_is_a_load_too(db, mode, left, tmp_path):
    db("CREATE TABLE t(id int, dq_partition text); INSERT INTO t VALUES (0, 'o'), (1, 'p')")
    (empty := tmp_path / "empty.json").write_text("[]")
    for name in ("t", "t", "new"):
        report = dq.publish(empty, {"allow_empty": True, "rules": ANY_ROWS}, db.table(name), partition="p", mode=mode)
        assert counts(report)[0] == 0
    assert ids(db) == left


def test_an_hour_is_in_the_suites_zone_and_a_key_may_have_several_columns(db):
    db("CREATE TABLE t(id int, at timestamptz, v int); INSERT INTO t VALUES (1, '2026-01-05 10:00Z', 0)")
    suite = {"key": ["id", "at"], "timezone": "Asia/Tokyo", "rules": ANY_ROWS}
    for v, mode in enumerate(["replace", "upsert", "replace"], 1):
        rows = pa.table({"id": [1], "at": ["2026-01-05 10:00:00"], "v": [v]})
        dq.publish(rows, suite, db.table(), partition="2026-01-05 10:00:00", partition_column="at", mode=mode)
        assert db("SELECT extract(hour FROM at AT TIME ZONE 'UTC'), v FROM t ORDER BY at") == [(1, v), (10, 0)]


@pytest.mark.parametrize("mode", ["replace", "append", "upsert"])
def test_a_table_that_we_created_can_be_published_onward(db, mode):
    dq.publish(pa.table({"id": [1, 2], "v": [1, -2]}), ANY_ROWS, db.table("bronze"), partition="a")
    uploaded = pa.table({"dq_partition": ["a", "a"], "id": [1, 2], "v": [1, -2]})
    for table, data in {"t": db.table("bronze"), "u": uploaded}.items():
        dq.publish(data, BUDGET | {"key": ["id"]}, db.table(table), partition="b", mode=mode)
        assert db(f"TABLE {table}") == [(1, 1, "b") if mode == "replace" else (1, 1)]
        assert db(f"SELECT id, dq_partition FROM {table}_dq_bad") == [(2, "b")]
