"""Parquet as its writers leave it. Every verb reads the same values, or refuses the file."""

from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support import write

import dq_ops as dq

pytestmark = pytest.mark.usefixtures("in_tmp_path")
INT96 = {"use_deprecated_int96_timestamps": True, "store_schema": False}
ANY_ROWS = [dq.RowCount(min=0)]
VERBS = {
    "check": dq.check,
    "split": lambda data, suite: dq.split(data, suite)[2],
    "publish": lambda data, suite: dq.publish(data, suite, "out.parquet"),
}
each_verb = pytest.mark.parametrize("verb", VERBS.values(), ids=list(VERBS))
NOON = datetime(2026, 1, 1, 12)


def parquet(name, options=None, **columns):
    pq.write_table(pa.table(columns), write(name, b""), **options or {})
    return name


def test_the_year_9999_in_sparks_timestamps_is_published_as_it_is():
    parquet("in.parquet", INT96, until=[datetime(9999, 12, 31)])
    assert dq.publish("in.parquet", [dq.InRange(column="until", max="2030-01-01")], "no.parquet").blocked
    dq.publish("in.parquet", ANY_ROWS, "out.parquet")
    assert duckdb.sql("SELECT epoch(until) FROM 'out.parquet'").fetchall() == [(253402214400,)]


@each_verb
def test_int96_is_an_instant_whatever_the_suites_zone(verb):
    parquet("in.parquet", INT96, at=[NOON], inner=[{"at": [NOON]}])
    rules = [dq.InSet(column=name, values=["2026-01-01T12:00:00Z"]) for name in ("at", "inner.at[*]")]
    assert verb("in.parquet", {"timezone": "Asia/Tokyo", "rules": rules}).status == "pass"


@each_verb
def test_a_wide_decimal_is_not_read_as_a_double(verb):
    parquet("in.parquet", x=pa.array([Decimal(10**20), Decimal(10**20 + 1)], pa.decimal256(50, 2)))
    assert verb("in.parquet", [dq.InRange(column="x", max=10**20)]).results[0].failed == 1


def test_only_the_rules_on_a_duration_with_nanoseconds_cannot_run():
    parquet("in.parquet", id=[1], took=pa.array([1], pa.duration("ns")))
    report = dq.check("in.parquet", [dq.NotNull(column="took"), dq.NotNull(column="id")])
    assert [result.status for result in report.results] == ["error", "pass", "pass"]


@each_verb
@pytest.mark.parametrize("version", ["1.0", "2.0"])
def test_a_wrong_page_checksum_is_damage_in_any_column(verb, version):
    options = {"write_page_checksum": True, "compression": "none", "use_dictionary": ["id"], "write_statistics": False}
    options |= {"data_page_version": version, "row_group_size": 2}
    body = bytearray(Path(parquet("in.parquet", options, id=[1, 2, 3], x=[1, 2, 0x1122334455])).read_bytes())
    assert dq.check("in.parquet", ANY_ROWS).row_count == 3
    body[body.find(bytes.fromhex("5544332211"))] ^= 1
    with pytest.raises(dq.DataError, match="checksum"):
        verb(write("in.parquet", bytes(body)), ANY_ROWS)


@each_verb
def test_text_that_is_not_utf8_is_damage(verb):
    parquet("in.parquet", x=pa.array([b"\xff"]).view(pa.string()))
    with pytest.raises(dq.DataError, match="damaged"):
        verb("in.parquet", [dq.Length(column="x", max=9)])


UNLIKE = {
    "a zone and none": (pa.array([NOON]), pa.array([NOON], pa.timestamp("us", "UTC"))),
    "a date and a time": ([date(2026, 1, 1)], [NOON]),
    "text and a number": (["1"], [1]),
    "text and bytes": (["a"], [b"a"]),
    "a flag and a number": ([True], [2]),
    "an integer that a double rounds": ([2**53 + 1], [0.5]),
    "a decimal and a double": ([Decimal("0.1")], [0.5]),
    "a float and a double": (pa.array([0.7], pa.float32()), [0.5]),
    "a far year and nanoseconds": ([datetime(9999, 1, 1)], pa.array([1], pa.timestamp("ns"))),
    "the same, nested": ([{"n": [2**53 + 1]}], [{"n": [0.5]}]),
}


@pytest.mark.parametrize("verb", ["check", "publish"])
@pytest.mark.parametrize("case", UNLIKE)
def test_types_that_no_one_type_holds_are_refused(case, verb):
    for name, values in zip("ab", UNLIKE[case], strict=True):
        parquet(f"all/{name}.parquet", x=values)
    with pytest.raises(dq.DataError, match=r"(?s)x is .* in a\.parquet and .* in b\.parquet"):
        VERBS[verb]("all", ANY_ROWS)


ALIKE = {
    "integers": (pa.array([1], pa.int8()), [2**63 - 1], "x"),
    "signed and not": ([-1], pa.array([2**64 - 1], pa.uint64()), "x"),
    "an integer and a double": ([2**53], [0.5], "x"),
    "decimals": ([Decimal(10**37)], [Decimal("0.001")], "x"),
    "two zones": (pa.array([0], pa.timestamp("ms", "Asia/Tokyo")), pa.array([1], pa.timestamp("us", "UTC")), "x"),
    "durations": (pa.array([1], pa.duration("s")), pa.array([1], pa.duration("ms")), "x"),
    "a category and text": (pa.array(["a"]).dictionary_encode(), pa.array(["b"], pa.large_string()), "x"),
    "text with no value": (pa.array([None], pa.large_string()), [2**63 - 1], "x"),
    "a double with no value": (pa.array([None], pa.float64()), [{"n": 1}], "x.n"),
}


@pytest.mark.parametrize("case", ALIKE)
def test_types_that_differ_are_read_exactly(case):
    *columns, path = ALIKE[case]
    for name, values in zip("ab", columns, strict=True):
        parquet(f"all/{name}.parquet", x=values)
    expected = [pa.array(values)[0].as_py() for values in columns]
    rules = [dq.DistinctCount(column=path, equals=2 - expected.count(None))]
    assert dq.check("all", rules).status == dq.publish("all", rules, "out.parquet").status == "pass"
    assert pq.read_table("out.parquet")["x"].to_pylist() == expected


def test_a_struct_that_gained_a_field():
    parquet("all/a.parquet", x=[{"a": 1}])
    parquet("all/b.parquet", x=[{"b": "new", "a": 2}])
    assert dq.check("all", [dq.NotNull(column="x.b")]).results[0].failed == 1
    dq.publish("all", ANY_ROWS, "out.parquet")
    assert pq.read_table("out.parquet")["x"].to_pylist() == [{"a": 1, "b": None}, {"a": 2, "b": "new"}]


def test_a_column_with_the_name_of_duckdbs_file_number():
    parquet("all/day=1/a.parquet", file_index=[1])
    parquet("all/day=2/a.parquet", file_index=[1])
    assert dq.check("all", [dq.Sum(column="day", equals=3), dq.Sum(column="file_index", equals=2)]).status == "pass"


def test_duckdbs_intervals():
    duckdb.sql("COPY (SELECT INTERVAL 36 HOUR AS took, INTERVAL 1 MONTH AS term) TO 'in.parquet'")
    rules = [dq.Expression(sql="took = INTERVAL 36 HOUR"), dq.InSet(column="term", values=["P1M0DT0.000S"])]
    assert dq.check("in.parquet", rules).status == dq.publish("in.parquet", rules, "out.parquet").status == "pass"
    assert pq.read_table("out.parquet")["took"].to_pylist() == [timedelta(hours=36)]


def test_what_spark_wrote(spark):
    rows = spark.sql("SELECT TIMESTAMP '0001-01-01 00:00:00Z' AS at, array(TIMESTAMP '9999-12-31 00:00:00Z') AS ends")
    rows.write.parquet(f"file:{Path('new').resolve()}")
    assert dq.publish("new", ANY_ROWS, "out.parquet").notes == []
    expected = {"at": datetime(1, 1, 1, tzinfo=UTC), "ends": [datetime(9999, 12, 31, tzinfo=UTC)]}
    assert pq.read_table("out.parquet").to_pylist() == [expected]

    spark.conf.set("spark.sql.parquet.int96RebaseModeInWrite", "LEGACY")
    try:
        rows.write.parquet(f"file:{Path('old').resolve()}")
    finally:
        spark.conf.unset("spark.sql.parquet.int96RebaseModeInWrite")
    with pytest.raises(dq.DataError, match="at has early dates in Spark's old calendar"):
        dq.check("old", ANY_ROWS)
