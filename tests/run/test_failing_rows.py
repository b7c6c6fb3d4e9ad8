"""`failing_rows` and `failing_to`. Files are read back by openpyxl, Python's csv and Arrow."""

import csv
import re
from pathlib import Path

import duckdb
import fsspec
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.dataset
import pyarrow.parquet as pq
import pytest
from openpyxl.utils.escape import unescape
from support import frame, query, write
from typer.testing import CliRunner

import dq_ops as dq
from dq_ops.backends.postgresql import fetching
from dq_ops.cli import app
from dq_ops.reporters import failing_list, workbook

pytestmark = pytest.mark.usefixtures("in_tmp_path")
POSITIVE = {"rule": "in_range", "column": "amount", "min": 0, "name": "positive"}
NAMED = {"rule": "not_null", "column": "name", "name": "named", "severity": "warn"}
ONCE = {"rule": "unique", "column": "id", "name": "once"}
BROKEN = {"rule": "not_null", "column": "absent", "name": "broken", "severity": "warn"}
RULES = [POSITIVE, NAMED, ONCE, {"rule": "row_count", "min": 1}]
DATA = {"id": [1, 2, 3, 4, 4], "amount": [5, -1, 2, -7, 3], "name": ["a", "b", None, None, "e"]}
FAILING = [(2, -1, ["positive"]), (3, 2, ["named"]), (4, -7, ["positive", "named", "once"]), (4, 3, ["once"])]
ORDERS = 'id,amount,name\n001,5,a\n002,-1.50,"b\nb"\n\n003,2,\n'
HEADER = ["id", "amount", "name", "dq_failed_rules", "dq_file", "dq_line"]
LISTED = [["002", "-1.50", "b\nb", "positive", "orders.csv", "3"], ["003", "2", None, "named", "orders.csv", "6"]]


def csv_rows(path="failing.csv"):
    with fsspec.open(path, "rt", encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))


def sheet_rows(sheet):
    return [list(row) for row in sheet.iter_rows(values_only=True)]


def triples(rows):
    return sorted((row["id"], row["amount"], row["dq_failed_rules"]) for row in rows)


@pytest.mark.parametrize("name", ["pandas", "spark", "postgresql"])
def test_every_engine(name, engines):
    data = engines(name).load(DATA)
    known = {"rule": "foreign_key", "column": "id", "ref": "known"}
    refs = {"known": frame(id=[1, 2, 3, 4])}
    found = dq.failing_rows(data, [*RULES, known], refs=refs)
    assert list(found.columns) == [*DATA, "dq_failed_rules"]
    assert triples(found.collect() if name == "spark" else found.to_dict("records")) == FAILING

    assert dq.check(data, RULES, failing_to="failing.csv").engine == name
    expected = [[str(id), str(amount), ", ".join(rules)] for id, amount, rules in FAILING]
    assert sorted([id, amount, rules] for id, amount, _, rules in csv_rows()[1:]) == expected


def test_postgresql_streams_any_value_and_lists_what_it_publishes(postgres, monkeypatch):
    monkeypatch.setattr(fetching, "CELLS_AT_ONCE", 12)
    values = "n - 6 AS amount, CAST('infinity' AS DATE) AS day, CAST('NaN' AS NUMERIC) AS x, ARRAY[n] AS a"
    query(postgres, f"CREATE TABLE odd_failures AS SELECT {values} FROM generate_series(1, 9) AS n")
    table = dq.SqlTable("odd_failures", postgres)
    expected = [[str(n - 6), "infinity", "NaN", f"{{{n}}}", "positive"] for n in range(1, 6)]
    dq.check(table, [POSITIVE], failing_to="failing.csv")
    assert csv_rows()[1:] == expected
    suite = {"max_bad_rate": 0.9, "rules": [POSITIVE]}
    report = dq.publish(table, suite, good_to=dq.SqlTable("odd_good", postgres), failing_to="again.csv")
    assert (report.written["good"].added, csv_rows("again.csv")[1:]) == (4, expected)


def test_a_bucket(bucket):
    dq.check(write("orders.csv", ORDERS), RULES, failing_to=f"{bucket}/rows.xlsx")
    with fsspec.open(f"{bucket}/rows.xlsx") as file:
        assert sheet_rows(openpyxl.load_workbook(file).active) == [HEADER, *LISTED]


def test_files_on_spark_have_their_places(spark):
    found = dq.failing_rows(write("orders.csv", ORDERS), RULES[:2], engine="spark", spark=spark)
    assert [(row.id, row.dq_file, row.dq_line) for row in found.collect()] == [
        ("002", "orders.csv", 3),
        ("003", "orders.csv", 6),
    ]
    report = dq.check("orders.csv", [POSITIVE], engine="spark", spark=spark)
    assert report["positive"].samples == [{"dq_line": 3, "amount": "-1.50"}]

    for name, amounts in {"a b+%20": [1, -1], "z": [-2, 3, 4]}.items():  # Spark reads these in place
        pq.write_table(pa.table({"amount": amounts}), write(f"in/{name}.parquet", ""))
    dq.check("in", [POSITIVE], engine="spark", spark=spark, failing_to="failing.csv")
    assert csv_rows()[1:] == [["-1", "positive", "a b+%20.parquet", ""], ["-2", "positive", "z.parquet", ""]]


@pytest.mark.parametrize("make", [pa.table, pl.DataFrame, pl.LazyFrame, lambda data: duckdb.from_arrow(pa.table(data))])
def test_the_kind_of_frame_is_that_of_split(make):
    found = dq.failing_rows(make(DATA), RULES)
    assert type(found) is type(dq.split(make(DATA), RULES)[1])
    assert triples(pa.table(found.collect() if isinstance(found, pl.LazyFrame) else found).to_pylist()) == FAILING


def test_values_are_as_written_and_rows_outside_where_are_left_out():
    suite = {"columns": {"id": {"type": "integer"}}, "sensitive": "name", "where": "id < 3", "rules": RULES}
    found = dq.failing_rows(write("orders.csv", ORDERS), suite)
    assert found.to_numpy().tolist() == [["002", "-1.50", "b\nb", ["positive"], "orders.csv", 3]]
    assert list(dq.failing_rows("orders.csv", RULES, rules="once").columns) == list(found.columns) == HEADER


def test_rules_by_name():
    data = pd.DataFrame(DATA, index=list("vwxyz"))
    each = {"rule": "not_null", "for_each": ["id", "name"], "name": "filled"}
    assert list(dq.failing_rows(data, [*RULES, BROKEN], rules=["named", "once"]).index) == ["x", "y", "z"]
    assert list(dq.failing_rows(data, [POSITIVE, each], "filled")["dq_failed_rules"]) == [["filled_name"]] * 2
    for rules, problem in [(["namd"], "did you mean 'named'"), (["row_count"], "as a whole"), ([], "is empty")]:
        with pytest.raises(dq.SuiteError, match=problem):
            dq.failing_rows(data, RULES, rules)


def test_a_rule_that_could_not_run_is_never_a_clean_list():
    with pytest.raises(dq.RuleError, match="broken could not run: no column 'absent'"):
        dq.failing_rows(frame(amount=[1]), [POSITIVE, BROKEN])
    notice = "broken could not run, so its rows are not listed: no column 'absent'"
    dq.check(frame(amount=[1]), [POSITIVE, BROKEN], failing_to="failing.csv")
    assert csv_rows()[1:] == [["", notice]]
    dq.check(frame(amount=[1]), {"where": "absent > 0", "rules": [POSITIVE]}, failing_to="failing.csv")
    assert csv_rows()[1:] == [["", notice.replace("broken", "positive")]]
    dq.check(frame(amount=[1, -1]), [POSITIVE, BROKEN], failing_to="failing.parquet")
    assert pq.read_table("failing.parquet").to_pydict() == {
        "amount": [None, -1],
        "dq_failed_rules": [[notice], ["positive"]],
    }


def test_a_workbook_marks_the_failing_cells():
    write("suite.yml", dq.Suite(rules=RULES).to_yaml())
    done = CliRunner().invoke(
        app, ["check", write("orders.csv", ORDERS), "-s", "suite.yml", "--failing-to", "out/rows.xlsx"]
    )
    assert done.exit_code == 1
    assert "sample:   line 3: amount=" in done.output
    sheet = openpyxl.load_workbook("out/rows.xlsx").active
    assert sheet_rows(sheet) == [HEADER, *LISTED]
    marked = {cell.coordinate: cell.fill.fgColor.rgb for row in sheet for cell in row if cell.fill.patternType}
    assert (marked, sheet.freeze_panes) == ({"B2": "FFFFC7CE", "C3": "FFFFEB9C"}, "A2")


def test_no_value_becomes_a_formula_or_is_lost():
    odd = [
        "=1+1",
        "{=A1}",
        "@x",
        "-2",
        "a;=b",
        "http://x.test",
        "<r><t>x</t></r>",
        " a\x00\x1b\r\n",
        "_x0041_",
        "x" * 32767,
    ]
    data = frame(**{"=name": [*odd, "😀" * 20_000], "amount": -1})
    for name in ("failing.xlsx", "failing.csv"):
        dq.check(data, [POSITIVE], failing_to=name)
    sheet = openpyxl.load_workbook("failing.xlsx").active
    assert {cell.data_type for row in sheet for cell in row} == {"s"}
    header, *values, long = (unescape(cell.value) for cell in sheet["A"])
    assert (header, values) == ("=name", odd)
    assert re.fullmatch(r"😀{16000,}… \[cut short to fit Excel; it has 20,000 characters\]", long)

    guarded = ["'=name", "'=1+1", "{=A1}", "'@x", "'-2", "a;'=b"]
    assert [row[0] for row in csv_rows()[:6]] == guarded
    assert csv_rows()[8] == [r" a\x00\x1b\r\n", "-1", "positive"]


@pytest.mark.parametrize(("count", "sizes"), [(6, [3, 3]), (7, [3, 3, 1])])
def test_rows_go_on_in_further_sheets(count, sizes, monkeypatch):
    monkeypatch.setattr(workbook, "MOST_ROWS", 3)
    monkeypatch.setattr(failing_list, "CELLS_AT_ONCE", 4)
    dq.check(frame(amount=range(-count, 2)), [POSITIVE], failing_to="failing.xlsx")
    sheets = list(map(sheet_rows, openpyxl.load_workbook("failing.xlsx")))
    assert [len(rows) - 1 for rows in sheets] == sizes
    assert [int(row[0]) for rows in sheets for row in rows[1:]] == list(range(-count, 0))


def test_sensitive_values_are_masked_even_in_the_names_of_folders():
    for number in (1, 2):
        write(f"in/card=CANARY{number}/a.jsonl", '{"amount": -1, "user": {"ssn": "CANARY"}, "tags": [1]}\n')
    suite = {"sensitive": ["card", "user.ssn"], "rules": [POSITIVE]}
    report = dq.check("in", suite, failing_to="failing.csv")
    assert csv_rows()[1:] == [["-1", "***", "[1]", "***", "positive", "card=***/a.jsonl", "1"]] * 2
    assert "CANARY" not in report.to_json()
    dq.check("in", suite | {"sensitive": "misspelt"}, failing_to="failing.parquet")
    assert pq.read_table("failing.parquet").select(range(4)).to_pandas().stack().tolist() == ["***"] * 8


@pytest.mark.parametrize("budget", [{}, {"max_bad_rate": 0.5}], ids=["blocked", "published"])
def test_split_and_publish_list_their_rows_too(budget):
    suite = {"rules": RULES, **budget}
    report = dq.publish(write("orders.csv", ORDERS), suite, good_to="good.csv", failing_to="memory://lists/a.csv")
    good, bad, _ = dq.split("orders.csv", suite, failing_to=Path("failing.csv"))
    assert (report.blocked, Path("good.csv").exists(), len(good), len(bad)) == (not budget, bool(budget), 2, 1)
    assert csv_rows() == csv_rows("memory://lists/a.csv")
    assert [row[-1] for row in csv_rows()] == ["dq_line", "3", "6"]


def test_an_earlier_list_never_stays():
    for name in ("failing.csv", "failing.xlsx", "failing.parquet"):
        dq.check(write("orders.csv", ORDERS), RULES, failing_to=name)
        dq.check(write("orders.csv", "id,amount,name\n1,2,a\n"), RULES, failing_to=name)
    assert csv_rows() == sheet_rows(openpyxl.load_workbook("failing.xlsx").active) == [HEADER]
    assert pq.read_table("failing.parquet").to_pydict() == {name: [] for name in HEADER}

    with pytest.raises(dq.DataNotFoundError):
        dq.check("absent.csv", RULES, failing_to="failing.csv")
    assert csv_rows()[1][0].startswith("the check could not run, so no rows are listed: absent.csv")


def test_a_list_that_cannot_be_saved_stops_a_load_but_hides_no_verdict():
    write("file", "")
    write("orders.csv", ORDERS)
    report = dq.check("orders.csv", RULES, failing_to="file/failing.csv")
    assert report.blocked
    assert report.notes[-1].startswith("the failing rows did not reach `failing_to`")
    with pytest.raises(dq.OutageError):
        dq.publish("orders.csv", [NAMED], good_to="good.csv", failing_to="file/failing.csv")
    assert not Path("good.csv").exists()


def test_no_part_of_a_list_is_left_if_reading_fails(monkeypatch):
    def broken_rows(self):
        yield ["1", ["positive"]]
        raise dq.DataChangedError("changed")

    monkeypatch.setattr(failing_list.FailingList, "rows", broken_rows)
    for name in ("out/failing.csv", "out/failing.xlsx"):
        with pytest.raises(dq.DataChangedError):
            dq.check(frame(amount=[-1]), [POSITIVE], failing_to=write(name, "earlier"))
    assert [path.read_text() for path in Path("out").iterdir()] == ["earlier"] * 2


@pytest.mark.parametrize(
    "failing_to",
    [
        "in/orders.csv",
        "in/failing.xlsx",
        "linked.csv",
        "ref.csv",
        "out/good.csv",
        "out/_dq_bad/good.csv",
        "report.csv",
        "a.txt",
    ],
)
def test_it_is_never_saved_over_data_or_a_target(failing_to):
    files = dict.fromkeys(("in/orders.csv", "linked.csv", "ref.csv", "out/good.csv", "out/_dq_bad/good.csv"), ORDERS)
    for name, text in files.items():
        write(name, text)
    Path("in/link.csv").symlink_to("../linked.csv")
    keywords = {"refs": {"ref": "ref.csv"}, "report_to": "report.csv", "overwrite": True}
    with pytest.raises(dq.SuiteError, match="`failing_to`"):
        dq.publish("in", RULES, good_to="out/good.csv", failing_to=failing_to, **keywords)
    assert {name: Path(name).read_text() for name in files} == files


def test_nor_over_the_file_that_a_lazy_frame_reads():
    data = pyarrow.dataset.dataset(write("orders.csv", "amount\n-1\n"), format="csv")
    for suite in ([POSITIVE], [{"rule": "no_such_rule"}]):
        with pytest.raises(dq.SuiteError):
            dq.check(data, suite, failing_to="orders.csv")
    assert Path("orders.csv").read_text() == "amount\n-1\n"


def test_pages_say_where_a_sample_is():
    write("in/a.csv", ORDERS)
    write("in/<b>.csv", ORDERS)
    report = dq.check("in", [POSITIVE])
    assert "| Where | `amount` |" in report.render("markdown")
    assert "| a.csv, line 3 |" in report.render("markdown")
    assert "&lt;b&gt;.csv, line 3</td>" in report.render("html")
    assert "a.csv, line 3: amount=" in report.render("console")
