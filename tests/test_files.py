"""Files: what is read is what was written, and damage is never a pass."""

import gzip
import json

import fsspec
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import dq_ops as dq

LATE = 30_000  # past DuckDB's sample
CLEAN = 'id,name,x\n1,"Zoë, A.",1.5\n2,#b,\n3,"two\nlines",7\n'
RULES = [dq.NotNull(column="x"), dq.Sum(column="x", equals=8.5), dq.InSet(column="name", values=["Zoë, A.", "#b"])]


def counts(path, rules=RULES, **keys):
    report = dq.check(path, {**keys, "rules": rules})
    return report.row_count, [
        result.value if result.failed is None else result.failed for result in report.results[:-1]
    ]


def saved(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def separated_by(delimiter):
    return CLEAN.replace(",", delimiter).replace(f"Zoë{delimiter}", "Zoë,")


@pytest.mark.parametrize(
    ("name", "content", "csv"),
    [
        ("a.csv", CLEAN, {}),
        ("bom.CSV", "\ufeff" + CLEAN, {}),
        ("crlf.csv", CLEAN.replace("\n", "\r\n"), {}),
        ("unended.csv", CLEAN.rstrip(), {}),
        ("blank lines.csv", CLEAN.replace("\n2", "\n\n2") + "\n\n", {}),
        ("header.csv", CLEAN.replace("id,name,x", "ID, Name ,X"), {}),
        ("semicolons.csv", separated_by(";"), {}),
        ("tabs.tsv", separated_by("\t"), {}),
        ("it's [1] *.csv", CLEAN, {}),
        ("x=9/a.csv", CLEAN, {}),
        ("a.csv.gz", gzip.compress(CLEAN.encode()), {}),
        ("windows.csv", CLEAN.encode("cp1252"), {"encoding": "cp1252"}),
        ("title.csv", "Orders\n" + CLEAN, {"skip_rows": 1}),
        ("bare.csv", CLEAN.partition("\n")[2], {"header": ["id", "name", "x"]}),
        ("commas.csv", separated_by(";").replace("1.5", "1,5"), {"decimal": ",", "thousands": "."}),
    ],
)
def test_csv_as_it_is_saved(tmp_path, name, content, csv):
    assert counts(saved(tmp_path / name, content), csv=csv) == (3, [1, 8.5, 1])


def test_a_path_is_not_taken_for_a_glob(tmp_path):
    saved(tmp_path / "g1.csv", "x\n1\n")
    assert counts(saved(tmp_path / "g[1].csv", "x\n2\n"), [dq.Sum(column="x", min=0)]) == (1, [2])


@pytest.mark.parametrize("suffix", ["csv", "jsonl"])
def test_late_values_keep_their_form(tmp_path, suffix):
    rows = [{"code": 7, "n": 1}] * LATE + [{"code": "007", "n": 1.5}]
    lines = ["code,n", *(f"{row['code']},{row['n']}" for row in rows)] if suffix == "csv" else map(json.dumps, rows)
    path = saved(tmp_path / f"late.{suffix}", "\n".join(lines))
    assert counts(path, [dq.Length(column="code", max=1), dq.Sum(column="n", min=0)]) == (LATE + 1, [1, LATE + 1.5])


def test_json_lines_nest_and_keep_text_as_text(tmp_path):
    rows = [{"day": "2026-01-01", "o": {"items": [{"n": 2**63}, {"n": -1}]}}, {"day": "2026-1-2", "o": None}, {}]
    path = saved(tmp_path / "a.jsonl", "\n".join(map(json.dumps, rows)) + "\n\n")
    rules = [dq.Length(column="day", min=10), dq.Sum(column="o.items[*].n", min=0), dq.NotNull(column="o")]
    assert counts(path, rules) == (3, [1, 2**63 - 1, 2])


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("long.csv", "a,b\n" + "1,2\n" * LATE + "1,2,CANARY\n", f"line {LATE + 2}: this row has more or fewer fields"),
        ("short.csv", "a,b\n1,2\nCANARY\n", "line 3: this row has more or fewer fields"),
        ("quote.csv", 'a,b\n1,"CANARY\n3,4\n', "line 2: a quote is not closed"),
        ("latin.csv", "a,b\nCANARYé,1\n".encode("cp1252"), "csv.encoding"),
        ("empty.csv", "", "no header"),
        ("cut.csv.gz", gzip.compress(b"a,b\n" + b"".join(b"%d,2\n" % n for n in range(LATE)))[:-2000], "cut.csv.gz"),
        ("cut.jsonl", '{"a": 1}\n{"a": "CANARY', "not valid JSON"),
        ("lists.jsonl", "[1]\n[2]\n", "JSON object"),
        ("cut.parquet", b"PAR1CANARY", "not a whole Parquet file"),
        ("picture.png", b"\x89PNG", "no format that can be read"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 16 else "",
)
@pytest.mark.parametrize("rule", [dq.RowCount(min=0), dq.NotNull(column="a")], ids=["count", "column"])
def test_damage_raises_and_quotes_no_cell(tmp_path, name, content, message, rule):
    with pytest.raises(dq.DataError, match=message) as raised:
        dq.check(saved(tmp_path / name, content), [rule])
    assert "CANARY" not in str(raised.value)


def test_final_newline_tells_a_cut_file(tmp_path):
    with pytest.raises(dq.DataError, match="may have been cut"):
        counts(saved(tmp_path / "a.csv", CLEAN.rstrip()), csv={"final_newline": True})


@pytest.mark.parametrize("name", ["absent.csv", "*.csv", "."])
def test_absent_data_raises(tmp_path, name):
    saved(tmp_path / "_SUCCESS", "")
    with pytest.raises(dq.DataNotFoundError):
        dq.check(tmp_path / name, {"allow_empty": True, "rules": RULES})


@pytest.mark.parametrize("engine", ["pandas", "spark"])
def test_a_folder_with_partitions_and_unlike_types(tmp_path, engine, spark):
    for folder, values in {"day=1": [1], "day=a%2Fb": [1.5], "_temporary": [9]}.items():
        (tmp_path / folder).mkdir()
        pq.write_table(pa.table({"x": values}), tmp_path / folder / "part.parquet")
    rules = [dq.Sum(column="x", equals=2.5), dq.DistinctValues(column="day", exactly=["1", "a/b"])]
    assert dq.check(tmp_path, rules, engine=engine).status == "pass"


def test_files_that_disagree_on_columns(tmp_path):
    saved(tmp_path / "1.csv", "a,b\n1,2\n")
    saved(tmp_path / "2.csv", "b,a\n2,1\n")
    with pytest.raises(dq.DataError, match="disagree on columns"):
        dq.check(tmp_path / "*.csv", [dq.RowCount(min=0)])


def test_parquet_keeps_nanoseconds(tmp_path):
    times = pd.Series(pd.to_datetime(["2026-01-01 00:00:00.000000001", "2026-01-01 00:00:00.000000000"]))
    pd.DataFrame({"naive": times, "zoned": times.dt.tz_localize("UTC")}).to_parquet(path := tmp_path / "a.parquet")
    assert counts(path, [dq.InRange(for_each=["*"], max="2026-01-01")]) == (2, [1, 1])
    assert dq.check(path, [dq.MaxValue(column="naive", max="2026-01-01")]).blocked


def test_object_storage(bucket):
    for part in "12":
        fsspec.filesystem("s3").pipe_file(f"{bucket}/orders/{part}.csv", CLEAN.encode())
    assert counts(f"{bucket}/orders") == (6, [2, 17, 2])
    assert dq.check(f"{bucket}/orders/1.csv", RULES).dataset == f"{bucket}/orders/1.csv"
    with pytest.raises(dq.DataNotFoundError):
        counts(f"{bucket}/later")
