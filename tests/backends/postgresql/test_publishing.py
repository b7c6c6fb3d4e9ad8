"""A table gets exactly the rows that were checked, and loses no others."""

from datetime import date, datetime, time
from decimal import Decimal

import pandas as pd
import pyarrow as pa
import pytest
from support import frame, write
from support.scratch_database import ANY_ROWS, BUDGET, HAS_ID, emptied_database, new_database

import dq_ops as dq
from dq_ops.backends.postgresql import transactions
from dq_ops.backends.postgresql.quarantine import quarantine_name
from dq_ops.backends.postgresql.target import TableTarget
from dq_ops.backends.target import Load
from dq_ops.model.settings import TableSettings
from dq_ops.options import Options
from dq_ops.run.workspace import Workspace

pytestmark = pytest.mark.usefixtures("in_tmp_path")
DOMAINS = "CREATE DOMAIN short AS varchar(3); CREATE DOMAIN shorter AS short; CREATE TYPE mood AS ENUM ('up');"


@pytest.fixture
def db(postgres):
    return emptied_database(postgres)


def load(db, partition="p", role="dq", suite=ANY_ROWS, **columns):
    return dq.publish(pa.table(columns), suite, db.table(role=role), partition=partition)


@pytest.mark.parametrize(
    ("type", "value"),
    [
        ("varchar(3)[]", ["abcdef"]),
        ("shorter", "abcdef"),
        ("shorter[]", ["abcdef"]),
        ("int[]", [1.5]),
        ("numeric(3, 1)[]", [Decimal("1.25")]),
        ("char(5)", "ab "),
        ("name", "x" * 64),
        ('"char"', "ab"),
        ("bit(2)", "101"),
        ("int", "00501"),
        ("bigint", "+4712345678"),
        ("float8", "9007199254740993"),
        ("float8", 2**53 + 1),
        ("money", 1.005),
        ("jsonb", '{"a": 1, "a": 2}'),
        ("boolean", pa.scalar(2, pa.int32())),
        ("date", "today"),
        ("timestamp", "2026-01-05 10:00+02"),
        ("timestamp", "2026-01-05 10:00:00.1234567"),
        ("time", datetime(2026, 1, 5, 10)),
        ("time(0)", "10:00:00.4"),
        ("interval day", "1 day 02:00"),
    ],
)
def test_a_cast_that_would_change_a_value_is_refused(db, type, value):
    db(f"{DOMAINS} CREATE TABLE t(x {type}, dq_partition text)")
    with pytest.raises(dq.DataError, match=r"public\.t.*cannot hold the values of 'x' unchanged"):
        load(db, x=[value])
    assert db("TABLE t") == []


def test_ordinary_values_load_into_the_types_that_they_mean(db):
    cases = [
        ("numeric(6, 3)", "25.00", Decimal(25)),
        ("float8", "1e-05", 0.00001),
        ("int", "-7", -7),
        ("money", "3.5", "$3.50"),
        ("date", "2026-01-05", date(2026, 1, 5)),
        ("timestamp", "2026-01-05T10:00:00Z", datetime(2026, 1, 5, 10)),
        ("time", "9:30", time(9, 30)),
        ("boolean", "True", True),
        ("jsonb", '{"b":"\\"", "a":[1.0]}', {"a": [1.0], "b": '"'}),
        ("char(5)", "ab", "ab   "),
        ("mood", "up", "up"),
        ("numeric", 0.1 + 0.2, Decimal("0.30000000000000004")),
        ("real", 10**6, 1e6),
        ("int", 7.0, 7),
        ("text", 7, "7"),
        ("int[]", [1, None], [1, None]),
        ("date[]", ["2026-01-05"], [date(2026, 1, 5)]),
        ("jsonb", ["a"], ["a"]),
        ("json", {"a": 1}, {"a": 1}),
        ("int[]", None, None),
    ]
    columns = ", ".join(f"x{n} {type}" for n, (type, _, _) in enumerate(cases))
    db(f"{DOMAINS} CREATE TABLE t({columns}, dq_partition text)")
    load(db, **{f"x{n}": [given, None] for n, (_, given, _) in enumerate(cases)})
    assert db("TABLE t") == [(*(stored for _, _, stored in cases), "p"), (*[None] * len(cases), "p")]


def test_a_code_becomes_a_number_only_if_the_suite_says_so(db):
    db("CREATE TABLE t(zip int, dq_partition text)")
    load(db, suite={"columns": {"zip": {"type": "integer"}}, "rules": ANY_ROWS}, zip=["00501"])
    assert db("SELECT zip FROM t") == [(501,)]


def test_a_cast_does_not_turn_unique_values_into_duplicates(db):
    db("CREATE TABLE t(x numeric, dq_partition text)")
    for values in (["00501", "501"], ["1.1", "1.10"]):
        with pytest.raises(dq.DataError, match="cannot hold"):
            load(db, suite=[dq.Unique(column="x")], x=values)
    load(db, x=["1.1", "1.10"])
    assert db("SELECT x::text FROM t") == [("1.1",), ("1.10",)]


def test_a_thousand_is_not_stored_as_one(db):
    db("CREATE TABLE t(id int, x numeric, dq_partition text)")
    suite = {"csv": {"decimal": ",", "thousands": "."}, "rules": [dq.InRange(column="x", min=1000)]}
    with pytest.raises(dq.DataError, match="cannot hold the values of 'x'"):
        dq.publish(write("in.csv", "id;x\n1;1.000\n"), suite, db.table(), partition="p")


@pytest.mark.parametrize(
    ("type", "fits", "other", "is_kept_apart"),
    [
        ("date", "2026-01-05", "2026-01-05T01:00:00", False),
        ("timestamptz", "2026-01-05T01:00:00+00:00", "2026-01-05T02:00:00+00:00", True),
        ("varchar(3)", "abc", "abcd", False),
        ("int", "1", "01", False),
        ("numeric", "1.1", "1.10", True),
        ("citext", "a", "A", True),
    ],
)
def test_two_partitions_never_share_a_label(db, type, fits, other, is_kept_apart):
    db(f"CREATE EXTENSION citext; CREATE TABLE t(id int, dq_partition {type})")
    load(db, fits, id=[0])
    load(db, fits, id=[1])
    if is_kept_apart:
        load(db, other, id=[2])
    else:
        with pytest.raises(dq.DataError, match="cannot hold the partition"):
            load(db, other, id=[2])
    assert db("SELECT id FROM t ORDER BY id") == [(1,), (2,)][: 1 + is_kept_apart]


def test_without_a_partition_an_earlier_load_is_kept(db):
    db("CREATE TABLE t AS SELECT 0 AS id, NULL::text AS dq_partition")
    load(db, None, id=[1])
    with pytest.raises(dq.DataError, match="holds an earlier load"):
        load(db, None, id=[2])
    assert db("SELECT id FROM t") == [(0,), (1,)]
    dq.publish(frame(id=[3]), HAS_ID, db.table(), overwrite=True)
    assert db("SELECT id FROM t") == [(0,), (3,)]


@pytest.mark.parametrize("action", ["CASCADE", "SET NULL", "SET DEFAULT"])
def test_a_rerun_changes_nothing_in_other_tables(db, action):
    db(f"""
        CREATE TABLE t(id int PRIMARY KEY, dq_partition text); GRANT ALL ON t TO gate;
        CREATE TABLE child(id int CONSTRAINT follows REFERENCES t ON DELETE {action})
    """)
    load(db, role="gate", id=[0])
    load(db, role="gate", id=[1])
    db("INSERT INTO child VALUES (1)")
    with pytest.raises(dq.DataError, match=r"would cascade.*follows of child"):
        load(db, role="gate", id=[1])
    assert db("TABLE child") == [(1,)]


def test_a_rerun_does_not_cascade_into_another_partition(db):
    db("CREATE TABLE t(id int PRIMARY KEY, parent int REFERENCES t ON DELETE CASCADE, dq_partition text)")
    for _ in range(2):
        load(db, id=[1, 2], parent=[None, 1])
    load(db, "q", id=[3], parent=[1])
    with pytest.raises(dq.DataError, match="would cascade"):
        load(db, id=[1], parent=[None])
    assert db("SELECT count(*) FROM t") == [(3,)]


def trigger(when, body):
    return f"""
        CREATE FUNCTION f() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN {body}; END$$;
        CREATE TRIGGER g {when} ON t FOR EACH ROW EXECUTE FUNCTION f()
    """


@pytest.mark.parametrize(
    ("machinery", "message"),
    [
        (trigger("BEFORE INSERT", "RETURN NULL"), "0 rows, not 1"),
        (trigger("BEFORE INSERT", "NEW.id = 9; RETURN NEW"), "changed the values of 'id'"),
        (trigger("AFTER INSERT", "UPDATE t SET id = 9; RETURN NEW"), "changed the values of 'id'"),
        (trigger("BEFORE DELETE", "RETURN NULL"), "2 rows, not 1"),
        (trigger("AFTER DELETE", "DELETE FROM other; RETURN OLD"), "would delete rows.*other"),
        (trigger("BEFORE INSERT", "RAISE 'CANARY'"), "RaiseException"),
        ("CREATE RULE r AS ON INSERT TO t DO INSTEAD NOTHING", "0 rows, not 1"),
    ],
    ids=range(7),
)
def test_a_trigger_or_a_rule_changes_no_row(db, machinery, message):
    load(db, id=[1])
    db(f"CREATE TABLE other AS SELECT 1 AS id; {machinery}")
    with pytest.raises(dq.DataError, match=message) as raised:
        load(db, id=[2])
    assert "CANARY" not in str(raised.value)
    assert db("SELECT id FROM t UNION ALL TABLE other") == [(1,), (1,)]


def test_a_trigger_may_keep_a_log_and_fill_its_own_column(db):
    db("CREATE TABLE t(id int, doubled int, dq_partition text); CREATE TABLE log(id int)")
    db(trigger("BEFORE INSERT", "INSERT INTO log VALUES (NEW.id); NEW.doubled = 2 * NEW.id; RETURN NEW"))
    load(db, id=[1])
    load(db, id=[2])
    assert (db("TABLE t"), db("TABLE log")) == ([(2, 4, "p")], [(1,), (2,)])


def test_views_and_partitioned_tables_are_targets(db):
    db("""
        CREATE TABLE t(id int, dq_partition text) PARTITION BY LIST (dq_partition);
        CREATE TABLE p PARTITION OF t FOR VALUES IN ('p'); CREATE VIEW positive AS SELECT * FROM t WHERE id > 0
    """)
    load(db, id=[1])
    dq.publish(frame(id=[2]), HAS_ID, db.table("positive"), partition="p")
    with pytest.raises(dq.DataError, match="0 rows, not 1"):
        dq.publish(frame(id=[-1]), HAS_ID, db.table("positive"), partition="p")
    assert db("TABLE p") == [(2, "p")]


def test_rows_that_stay_in_the_database_are_held_to_the_same_proof(db):
    db("CREATE TABLE s AS SELECT unnest('{1,-1}'::int[]) AS v, '{1.25}'::numeric[] AS x, gen_random_uuid() AS u")
    db("CREATE TABLE t(v bigint, x numeric(3, 1)[], u text, dq_partition text)")
    db("CREATE TABLE t_dq_bad(v boolean, x int, u uuid, dq_failed_rules text[], dq_partition text)")
    with pytest.raises(dq.DataError, match="values of 'x' unchanged"):
        dq.publish(db.table("s"), BUDGET, db.table(), partition="p")
    db("ALTER TABLE t ALTER x TYPE float8[]")
    assert dq.publish(db.table("s"), BUDGET, db.table(), partition="p").engine == "postgresql"
    assert (db("SELECT v, x FROM t"), db("SELECT v, x FROM t_dq_bad")) == ([(1, [1.25])], [("-1", "{1.25}")])


def test_a_policy_on_the_target_must_be_accepted(db):
    db("""
        CREATE TABLE t AS SELECT -1 AS id, 'p' AS dq_partition; GRANT ALL ON t TO gate;
        ALTER TABLE t ENABLE ROW LEVEL SECURITY; CREATE POLICY seen ON t USING (id > 0)
    """)
    with pytest.raises(dq.DataError, match="accept_row_security"):
        load(db, role="gate", id=[1])
    accepting = {"accept_row_security": "t", "rules": HAS_ID}
    load(db, role="gate", suite=accepting, id=[1])
    with pytest.raises(dq.DataError, match="policy does not let"):
        load(db, role="gate", suite=accepting, id=[-2])
    assert db("SELECT id FROM t") == [(-1,), (1,)]


@pytest.mark.parametrize(
    ("definition", "names"),
    [
        ("x text CONSTRAINT one_each UNIQUE, y int", "constraint one_each, table public.t, column x"),
        ("x text CONSTRAINT late UNIQUE INITIALLY DEFERRED, y int", "constraint late, table public.t, column x"),
        ("x text CONSTRAINT brief CHECK (x = ''), y int", "constraint brief, table public.t, column x"),
        ("x text, y int NOT NULL", "NotNullViolation .table public.t, column y"),
        ("x blank, y int", "'x' unchanged .blank, constraint is_blank"),
        ("x text, z int, n serial", "table has no column 'y'.*data has no column 'z';"),
    ],
)
def test_a_refused_load_says_why_without_a_value(db, definition, names):
    db("CREATE DOMAIN blank AS text CONSTRAINT is_blank CHECK (VALUE = '')")
    db(f"CREATE TABLE t({definition}, dq_partition text)")
    with pytest.raises(dq.DataError, match=rf"public\.t: .*{names}") as raised:
        load(db, x=["CANARY"] * 2, y=[1, None])
    assert "CANARY" not in str(raised.value)


def test_column_grants_are_enough_and_a_missing_one_is_named(db):
    db("CREATE TABLE t(id int, secret text, dq_partition text)")
    with pytest.raises(dq.DataError, match="lacks the INSERT privilege on 'id'"):
        load(db, role="gate", id=[1])
    db("GRANT INSERT (id, dq_partition), SELECT (dq_partition) ON t TO gate")
    load(db, role="gate", id=[1])
    with pytest.raises(dq.DataError, match="lacks a privilege: permission denied for table t"):
        load(db, role="gate", id=[2])
    db("GRANT DELETE ON t TO gate")
    load(db, role="gate", id=[2])
    assert db("TABLE t") == [(2, None, "p")]


NANOS = pd.Timestamp("2026-01-05 00:00:00.000000001")


@pytest.mark.parametrize(
    ("first", "second", "kept"),
    [
        (1, "abc", ["1", "abc"]),
        (1, " 1", ["1", " 1"]),
        (1, 1.5, ["1", "1.5"]),
        (True, [1], ["true", "[1]"]),
        ("a", "a\0b", ["a", r"a\x00b"]),
        (["a"], ["\0"], ["{a}", r'["\u0000"]']),
        ({"a": 1.5}, {"a": "\0"}, ['{"a": 1.5}', r'{"a": "\u0000"}']),
        (date(2026, 1, 5), pa.scalar(NANOS, pa.timestamp("ns")), ["2026-01-05", "2026-01-05 00:00:00.000000001"]),
        (date(2026, 1, 5), pa.scalar(2932897, pa.date32()), ["2026-01-05", "10000-01-01"]),
        (1, pa.scalar(1, pa.duration("ns")), ["1", "1 ns"]),
    ],
)
def test_a_quarantine_holds_any_bad_value(db, first, second, kept):
    for partition, value in enumerate([first, second]):
        dq.publish(pa.table({"v": [-1], "x": [value]}), BUDGET, bad_to=db.table(), partition=partition)
    assert db("SELECT x::text FROM t ORDER BY dq_partition") == [(text,) for text in kept]


def test_a_quarantine_with_types_takes_text_and_a_clean_rerun_empties_it(db):
    db("CREATE TABLE t_dq_bad(v bigint, dq_failed_rules text[], dq_partition text)")
    suite = BUDGET | {"columns": {"v": {"type": "integer"}}}
    assert not dq.publish(frame(v=[1, 2, "abc"]), suite, db.table(), partition="p").blocked
    assert db("SELECT v FROM t_dq_bad") == [("abc",)]
    dq.publish(frame(v=[1], new=[1]), suite, bad_to=db.table("t_dq_bad"), partition="p")
    assert db("TABLE t_dq_bad") == []


def test_a_quarantine_escapes_what_the_encoding_lacks(postgres):
    db = new_database(postgres, "ENCODING LATIN1 LOCALE_PROVIDER libc TEMPLATE template0")
    dq.publish(frame(v=[-1], x=["é€"]), BUDGET, bad_to=db.table())
    assert db("SELECT x FROM t") == [(r"é\u20ac",)]


@pytest.mark.parametrize("value", ["a\0b", pa.scalar(NANOS, pa.timestamp("ns")), ["\0"]], ids=range(3))
def test_a_good_value_that_postgresql_cannot_hold_is_refused(db, value):
    with pytest.raises(dq.DataError, match=r"x holds (a NUL|nanoseconds)"):
        load(db, x=[value])


def test_a_default_quarantine_is_as_private_as_its_table(db):
    db("CREATE TABLE t(v int, dq_partition text)")
    db("ALTER DEFAULT PRIVILEGES IN SCHEMA public GRANT ALL ON TABLES TO gate, PUBLIC")
    for name in ("t", "open"):
        dq.publish(frame(v=[1, -1]), BUDGET, db.table(name), partition="p")
    assert db("SELECT has_table_privilege('gate', unnest('{t_dq_bad,open_dq_bad}'::text[]), 'SELECT')") == [
        (False,),
        (True,),
    ]


def test_long_names_have_quarantines_of_their_own(db):
    names = ["t" * 63, "t" * 62 + "u", "public." + "é" * 31, f'"{"T" * 63}"']
    for value, name in enumerate(names, 1):
        dq.publish(frame(v=[value, -value]), BUDGET, db.table(name), partition="p", timeout="3s")
    for value, name in enumerate(names, 1):
        assert db(f"SELECT v FROM {name} UNION ALL SELECT v FROM {quarantine_name(name)}") == [(value,), (-value,)]


def test_targets_do_not_wait_for_each_other(db, monkeypatch):
    db("CREATE TABLE t(v int, dq_partition text); CREATE TABLE total AS SELECT 0 AS n")
    db("CREATE TABLE bad(v int, dq_failed_rules text[], dq_partition text)")
    db(trigger("AFTER INSERT", "UPDATE total SET n = n + 1; RETURN NEW"))
    db("CREATE TRIGGER g AFTER INSERT ON bad FOR EACH ROW EXECUTE FUNCTION f()")
    dq.publish(frame(v=[1, -1]), BUDGET, db.table(), db.table("bad"), partition="p", timeout="3s")

    monkeypatch.setattr(transactions, "PATIENCE", "50ms")
    elsewhere = dq.SqlTable("bad", f"{db.url}?application_name=other")
    with pytest.raises(dq.OutageError, match="give them the same connection"):
        dq.publish(frame(v=[1, -1]), BUDGET, db.table(), elsewhere, partition="q")
    assert db("TABLE total") == [(2,)]


def test_a_target_says_whether_it_holds_the_partition(db):
    with Workspace(frame(id=[1]), TableSettings(), Options()) as workspace:
        workspace.open()
        ours, other = (TableTarget.open(db.table(), Load(partition, False, True), workspace) for partition in "pq")
        assert (ours.holds_partition(), db("SELECT to_regclass('t')")) == (False, [(None,)])
        load(db, id=[1])
        assert (ours.holds_partition(), other.holds_partition()) == (True, False)


def test_places_meet_exactly_when_tables_overlap(db, postgres):
    db("""
        CREATE TABLE t(id int) PARTITION BY LIST (id);
        CREATE TABLE a PARTITION OF t FOR VALUES IN (1); CREATE TABLE b PARTITION OF t FOR VALUES IN (2);
        CREATE VIEW "a/view" AS TABLE a; CREATE VIEW outer_view AS TABLE "a/view"
    """)
    spellings = {
        "t": dq.SqlTable("PUBLIC.T", db.url.replace("127.0.0.1", "localhost")),
        "a": db.table("a"),
        "b": db.table("b"),
        "view": db.table("outer_view"),
        "new": db.table("new"),
        "elsewhere": dq.SqlTable("a", postgres),
    }
    with Workspace(db.table("a"), TableSettings(), Options()) as workspace:
        workspace.open()
        of_source = workspace.given.places()
        places = {
            name: TableTarget.open(table, Load("p", False, False), workspace).places()
            for name, table in spellings.items()
        }
    assert [name for name in places if places[name] & of_source] == ["t", "a", "view"]
    assert [name for name in places if places[name] & places["b"]] == ["t", "b"]
    assert all(place.startswith("postgres:") and "/" not in place for place in places["view"])
