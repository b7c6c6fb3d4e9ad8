"""What a check costs, in queries and in the size of its report."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import dq_ops as dq
from dq_ops.backends import Piece
from dq_ops.backends.files.source import FileSource


def scan_rules(most):
    return [
        *(dq.InRange(name=f"range{n}", column="x", max=most + n) for n in range(10)),
        *(dq.Mean(name=f"mean{n}", column="text", where=f"x > -{n}", min=0) for n in range(10)),
        dq.NotNull(for_each="*"),
        dq.Matches(column="text", pattern=r"\d{1,2}"),
        dq.Compare(column="text", op="<=", other="x"),
        dq.Expression(sql=f"x + text <= {2 * most}"),
        dq.Stddev(column="x", min=0),
        dq.Median(column="x", min=0),
    ]


@pytest.mark.parametrize(("most", "passes"), [(99, 1), (5, 2)], ids=["passing", "with samples"])
@pytest.mark.parametrize("name", ["spark", "postgresql"])
def test_scan_rules_share_one_pass(name, engines, scans, most, passes):
    report = dq.check(engines(name).load({"x": list(range(20)), "text": list(map(str, range(20)))}), scan_rules(most))
    assert report.bad_row_count == max(19 - most, 0)
    assert len(scans) == passes


def test_spark_itself_reads_each_row_once(spark):
    reads = spark.sparkContext.accumulator(0)

    def counted(n):
        reads.add(1)
        return n, str(n)

    data = spark.createDataFrame(spark.sparkContext.parallelize(range(20)).map(counted), "x long, text string")
    assert dq.check(data, scan_rules(99)).status == "pass"
    assert reads.value == 20


@pytest.mark.parametrize("verb", ["check", "split"])
def test_a_text_file_is_parsed_once(tmp_path, monkeypatch, verb):
    parsed = []

    class Counted(Piece):
        def __init__(self, piece):
            self.piece = piece

        def read(self, columns):
            table = self.piece.read(columns)
            parsed.append(len(table))
            return table

    pieces = FileSource.pieces
    monkeypatch.setattr(FileSource, "pieces", lambda source: map(Counted, pieces(source)))
    path = tmp_path / "rows.csv"
    path.write_text("id,x,text,kind\n" + "".join(f"{n % 19},{n},{n},k{n % 3}\n" for n in range(20)))
    rules = [*scan_rules(5), dq.Unique(column="id"), dq.Sum(column="x", group_by="kind", max=60)]
    rules += [dq.DistinctCount(column="kind", min=1), dq.ForeignKey(column="x", ref="known")]
    found = getattr(dq, verb)(path, dq.Suite(rules=rules, key=["id"]), refs={"known": pa.table({"x": range(1, 20)})})
    assert (found[-1] if verb == "split" else found).bad_row_count == 15
    assert sum(parsed) == 20


def test_plain_rules_need_no_sql(scans):
    rules = [rule for rule in scan_rules(5) if rule.kind() != "median"]
    data = pa.table({"x": [*range(20), 0], "text": [*map(str, range(20)), " 0.0"]})
    _, bad, _ = dq.split(data, [*rules, dq.Unique(column="x"), dq.DistinctCount(column="text", min=1)])
    assert (len(bad), scans) == (16, [])


@pytest.mark.spark
def test_rules_on_one_column_share_a_frequency_table_on_spark(engines, scans):
    metrics = [dq.DistinctCount, dq.Distinctness, dq.Uniqueness, dq.UniqueValueRatio, dq.Entropy]
    rules = [dq.Unique(column="x"), dq.NotConstant(column="x"), *(metric(column="x", min=0) for metric in metrics)]
    rules += [dq.MostCommon(column="x", values=[1, 2]), dq.DistinctValues(column="x", contains=[1])]
    assert dq.check(engines("spark").load({"x": [1, 2]}), rules).status == "pass"
    assert len(scans) == 2  # one to group, one to count rows


@pytest.mark.parametrize("name", ["pandas", "spark", "postgresql"])
@pytest.mark.slow
def test_500_columns_with_2000_rules(name, engines):
    data = engines(name).load(pa.table({f"x{n}": [1, 2, n] for n in range(500)}))
    every = {"for_each": "x*"}
    rules = [dq.NotNull(**every), dq.InRange(max=449, **every), dq.MaxValue(max=489, **every), dq.Sum(min=0, **every)]
    report = dq.check(data, rules)
    assert len(report.results) == 2001
    failed = [f"in_range_x{n}" for n in range(450, 500)] + [f"max_value_x{n}" for n in range(490, 500)]
    assert [result.name for result in report.problems()] == failed
    assert (report["in_range_x499"].samples, report["sum_x499"].value, report.bad_row_count) == (
        [{"x499": 499}],
        502,
        1,
    )


def test_50000_allowed_values_leave_the_report_small(engine):
    data = engine.load({"x": ["code 49999", "code 50000", "y" * 100_000]})
    report = dq.check(data, [dq.InSet(column="x", values=[f"code {n}" for n in range(50_000)])])
    assert report.results[0].failed == 2
    assert len(report.to_json()) < 3000


def test_a_million_groups_are_reduced_in_the_engine():
    data = pd.DataFrame({"g": np.arange(1_000_000), "x": np.arange(1_000_000)})
    result = dq.check(data, [dq.Sum(column="x", group_by="g", lt=400_000)]).results[0]
    assert result.message.startswith("600,000 of 1,000,000 groups failed")
    assert [group.value for group in result.groups] == list(range(999_999, 999_989, -1))


QUERIES_OF_ONE_ROW = {
    "zoned": "SELECT t FROM data WHERE strftime(t, '%Y/%m/%d %H') = '2025/12/31 22'",
    "grouped": "SELECT year(t) AS y FROM data GROUP BY t HAVING count(*) = 2 ORDER BY date_trunc('day', t) LIMIT 5",
    "named": "WITH d AS (SELECT * FROM data) SELECT t FROM d WHERE date_diff('month', t, DATE '2026-01-09') = 1",
    "joined": "SELECT a.t FROM data a LEFT JOIN data b ON a.n = b.n + 1 WHERE year(b.t) IS NULL",
    "correlated": "SELECT t FROM data a WHERE EXISTS (SELECT 1 FROM data b WHERE year(b.t) > year(a.t))",
    "exponents": "SELECT t FROM data WHERE mixed > 9007199254740992",
    "extremes": "SELECT 1 AS one FROM data HAVING corr(huge, tiny) BETWEEN 0.49 AND 0.51",
}


@pytest.mark.parametrize("name", ["pandas", "spark", "postgresql"])
def test_a_query_reads_text_once_however_often_it_uses_it(name, engines, scans):
    data = {
        "n": [1, 2, 3],
        "t": ["2026-01-01T03:00:00Z", "2026-02-01 10:00:00", "2026-02-01 10:00:00"],
        "mixed": ["9007199254740993", "9.007199254740992e15", "-1.5"],
        "huge": ["1e200", "2e200", "3e200"],
        "tiny": ["1e-200", "3e-200", "2e-200"],
    }
    rules = [dq.Query(name=label, sql=sql) for label, sql in QUERIES_OF_ONE_ROW.items()]
    report = dq.check(engines(name).load(data), dq.Suite(rules=rules, timezone="America/New_York"))
    assert {label: report[label].failed for label in QUERIES_OF_ONE_ROW} == dict.fromkeys(QUERIES_OF_ONE_ROW, 1)
    assert max(map(len, scans)) < 250_000
