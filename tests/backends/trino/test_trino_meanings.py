"""Trino gives the verdicts that every engine gives."""

import math
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support.trino_server import run_on_trino

import dq_ops as dq
from dq_ops.backends import registry
from dq_ops.conformance.case import all_cases
from dq_ops.conformance.running import run_case
from dq_ops.model.zones import zone_named

pytestmark = pytest.mark.trino

NOT_STORED = {"columns that differ only in case"}


def query(url, sql):
    return dq.SqlQuery(sql, f"{url}?timezone=America/Los_Angeles")


def failures(data, conditions, **suite):
    """Those that some row does not meet, or that cannot run."""
    rules = [{"rule": "expression", "name": sql, "sql": f"coalesce({sql}, false)"} for sql in conditions]
    report = dq.check(data, {**suite, "rules": rules})
    assert report.engine == "trino"
    return [result.explain() for result in report.problems()]


def test_every_case_holds(trino):
    # Nearly all the time goes into planning, for which Trino uses one core a query.
    with registry.scratch_schema(f"{trino}?timezone=America/Los_Angeles") as schema, ThreadPoolExecutor(2) as pool:
        results = list(pool.map(lambda case: run_case(case, schema), all_cases()))
    assert [result for result in results if result.verdict in ("differs", "exception")] == []
    assert {result.case for result in results if result.verdict == "not stored"} == NOT_STORED
    assert run_on_trino(trino, "SHOW SCHEMAS LIKE 'dq_scratch%'") == []


@pytest.mark.parametrize("digits", [0, 3, 6, 9, 12])
def test_timestamps_of_each_precision(trino, digits):
    fraction = "999999001"[:digits]
    written = f"1969-12-31 23:59:59.{fraction}".rstrip(".")
    sql = f"""SELECT CAST('{written}' AS timestamp({digits})) AS wall,
        CAST('{written} +05:45' AS timestamp({digits}) with time zone) AS zoned"""
    nanos = -(10**9) + int(fraction.ljust(9, "0"))
    wanted = pa.table(
        {
            "wall": pa.array([nanos], pa.timestamp("ns")),
            "zoned": pa.array([nanos - 345 * 60 * 10**9], pa.timestamp("ns", "UTC")),
        }
    ).to_pylist()[0]
    latest = dq.measure(query(trino, sql), [dq.MaxValue(name=name, column=name) for name in wanted])
    assert latest == wanted
    assert dq.failing_rows(query(trino, sql), [dq.IsNull(column="wall")])[[*wanted]].to_dict("records") == [wanted]


def test_picoseconds_are_an_error_and_spoil_no_other_rule(trino):
    data = query(trino, "SELECT TIMESTAMP '2026-01-01 00:00:00.000000000001' AS t, 1 AS n")
    report = dq.check(data, [dq.InRange(column="t", max="2026-01-01T00:00:00"), dq.NotNull(column="n")])
    assert [result.status for result in report.results[:2]] == ["error", "pass"]
    assert "more digits" in report.results[0].message


def test_types_that_only_trino_has(trino):
    sql = """SELECT CAST('a' AS char(3)) AS padded, ARRAY[CAST('b' AS char(2))] AS paddings, JSON '{"a": 1}' AS doc,
        UUID '12151fd2-7586-11e9-8f9e-2a86e4085a59' AS id, IPADDRESS '10.0.0.1' AS ip, ROW(1, 'x') AS pair,
        TIME '01:02:03.000004' AS clock, INTERVAL '1.5' SECOND AS took, REAL '1.2345678' AS single,
        TINYINT '127' AS tiny, MAP(ARRAY['k'], ARRAY[2]) AS counts, NULL AS nothing, empty_approx_set() AS sketch"""
    conditions = [
        "padded = 'a' AND padded <> 'a  ' AND length(padded) = 1 AND paddings[1] = 'b'",
        """doc = '{"a":1}' AND length(id) = 36 AND ip = '10.0.0.1' AND pair.field1 = 'x'""",
        "clock = TIME '01:02:03.000004' AND took = INTERVAL 1500 MILLISECOND",
        "single::VARCHAR = '1.2345678' AND tiny + tiny = 254 AND counts.k = 2 AND nothing IS NULL",
        "sketch IS NOT NULL",
    ]
    (problem,) = failures(query(trino, sql), conditions)
    assert "sketch has the type HyperLogLog" in problem


def test_text_where_trino_has_ideas_of_its_own(trino):
    conditions = [
        "replace(s, '', 'x') = s",
        "split_part(s, ',', -1) = '😀' AND split_part(s, ',', 9) = ''",
        "regexp_full_match(s, '\\D,[😀-😎]') AND NOT regexp_matches(s, '[\\d\\s]')",
        "NOT regexp_full_match(s || '\n', '.,.$')",
        "s < '😎' AND '😀' > '\uffff'",
    ]
    assert failures(query(trino, "SELECT 'é,😀' AS s"), conditions) == []


def test_a_float_has_its_shortest_digits(trino):
    data = query(trino, "SELECT 1e23 AS a, 5e-324 AS b, REAL '1e19' AS c, -infinity() AS d")
    assert failures(data, ["concat_ws(' ', a, b, c, d) = '1e23 5e-324 1e19 -inf'"]) == []


@pytest.mark.parametrize(("json", "status"), [('"1e400"', "pass"), ("1e300", "fail"), ("1e400", "error")])
def test_a_huge_number_in_json_is_no_string(trino, json, status):
    rule = {"rule": "json_schema", "column": "j", "schema": {"type": "string"}}
    assert dq.check(query(trino, f"SELECT '{json}' AS j"), {"rules": [rule]}).results[0].status == status


def test_a_long_calculation_on_constants_is_planned(trino):
    assert failures(query(trino, "SELECT 0.5e0 AS f"), [" + ".join(["f"] * 40) + " = 20"]) == []


@pytest.mark.parametrize("zone", ["Europe/Paris", "Australia/Lord_Howe", "America/Asuncion", "Asia/Almaty"])
def test_each_quarter_hour_around_a_clock_change(zone, engines):
    """The last two zones changed their rules after this Trino was released."""
    days = [datetime(2026, *day) for day in [(3, 29), (4, 5), (10, 4), (10, 25)]]
    days += [datetime(1850, 1, 1), datetime(2100, 1, 1), datetime(9026, 3, 26), datetime(9026, 10, 29)]
    walls = [day + timedelta(minutes=15 * step, microseconds=1) for day in days for step in range(-8, 20)]
    instants = [max(wall.replace(tzinfo=zone_named(zone), fold=f).astimezone(UTC) for f in (0, 1)) for wall in walls]
    hours = [instant.astimezone(zone_named(zone)).hour for instant in instants]
    data = engines("trino").load({"wall": walls, "instant": instants, "h": hours})
    assert failures(data, ["wall = instant", "hour(instant) = h"], timezone=zone) == []


def test_a_where_that_is_sent_down_selects_the_same_rows(engines):
    table = pa.table(
        {
            "single": pa.array([0.1, -0.0, math.nan, None], pa.float32()),
            "nanos": pa.array([1, 1000, -1, None], pa.timestamp("ns")),
            "text": ["a", "a ", "é", None],
            "wide": pa.array([10**30, -(2**63), 0, None], pa.decimal128(38, 0)),
        }
    )
    data = engines("trino").load(table)
    wheres = {
        "single = 0.1 OR single = 0": 2,
        "single IS NULL": 2,
        "nanos > '1970-01-01 00:00:00' AND nanos < '1970-01-01 00:00:00.000001'": 1,
        "text > 'a'": 2,
        f"wide IN ({10**30}, {-(2**63)})": 2,
    }
    rules = [{"rule": "row_count", "min": 0}]
    assert {where: dq.check(data, {"where": where, "rules": rules}).row_count for where in wheres} == wheres


def test_quantiles_beside_infinity_and_of_no_values(trino):
    data = query(trino, "SELECT x, CAST(NULL AS double) AS nothing FROM (VALUES 1e0, 2e0, infinity()) AS t(x)")
    medians = [
        dq.Median(name=f"{column} {approx}", column=column, approx=approx)
        for column in ("x", "nothing")
        for approx in (False, True)
    ]
    assert list(dq.measure(data, medians).values()) == [2, 2, None, None]


EVERY_TYPE = pa.table(
    {
        "id": [1, 2],
        "big": [-(2**63), None],
        "real": [math.inf, 5e-324],
        "single": pa.array([0.1, None], pa.float32()),
        "exact": pa.array([Decimal("1e-30"), Decimal("-12345678.5")], pa.decimal128(38, 30)),
        "text": ["'\\\0😀\n", ""],
        "bytes": [b"\0\xff", None],
        "flag": [True, None],
        "day": [date.min, date.max],
        "clock": [time.max, None],
        "wall": [datetime.min, datetime.max],
        "instant": [datetime(1969, 12, 31, 23, 59, 59, 999_999, UTC), None],
        "took": [timedelta(days=-2, milliseconds=1), None],
        "nested": [{"On": [date(2026, 1, 2), None], "a b": {"x": 1.5e7, "y": '😀"\\'}}, None],
        "map": pa.array([[("k", datetime(2026, 1, 2, 3, 4, 5, 600))], []], pa.map_(pa.string(), pa.timestamp("us"))),
    }
)


def test_every_type_comes_back_unchanged(engines, tmp_path):
    data = engines("trino").load(EVERY_TYPE)
    dq.publish(data, [dq.NotNull(column="id")], good_to=tmp_path / "back.parquet")
    assert pq.read_table(tmp_path / "back.parquet").sort_by("id").to_pylist() == EVERY_TYPE.to_pylist()


def test_every_type_is_shown_as_in_process_and_meets_itself_in_a_ref(engines):
    rules = [dq.IsNull(for_each=["*"]), dq.EqualsRef(ref="same")]
    there, here = (
        dq.check(data, rules, refs={"same": EVERY_TYPE}) for data in (engines("trino").load(EVERY_TYPE), EVERY_TYPE)
    )
    assert there.results[-2].status == "pass"
    for ours, theirs in zip(there.results, here.results, strict=True):
        assert sorted(ours.samples, key=str) == sorted(theirs.samples, key=str)
