"""Files: what is read is what was written, and damage is never a pass."""

import gzip
import io
import json
import os
import zipfile
from datetime import UTC, date, datetime
from decimal import Decimal

import fastavro
import fsspec
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import dq_ops as dq
from dq_ops.backends.files.listing import Listing
from dq_ops.backends.files.source import FileSource
from dq_ops.model.settings import CsvOptions, TableSettings

LATE = 30_000  # past the rows that show the notation
CLEAN = 'id,name,x\n1,"Zoë, A.",1.5\n2,#b,\n3,"two\nlines",7\n'
NAMES = ["id", "name", "x"]
ROWS = [[1, "Zoë, A.", 1.5], [2, "#b", None], [3, "two\nlines", 7]]
RECORDS = [dict(zip(NAMES, row, strict=True)) for row in ROWS]
LINES = "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in RECORDS)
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


def zipped(members):
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in members.items():
            archive.writestr(name, text)
    return content.getvalue()


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(content := io.BytesIO())
    return content.getvalue()


def avro(types, records, codec="null"):
    schema = {"type": "record", "name": "row", "fields": [{"name": name, "type": type} for name, type in types.items()]}
    fastavro.writer(content := io.BytesIO(), schema, records, codec)
    return content.getvalue()


def by_name(cases):
    return pytest.mark.parametrize(("name", "case"), cases.items(), ids=list(cases))


@pytest.fixture
def source(tmp_path_factory):
    scratch = tmp_path_factory.mktemp("scratch")
    return lambda path, **csv: FileSource.open(Listing(path), TableSettings(), CsvOptions(**csv), scratch)


EUROPEAN = separated_by(";").replace("1.5", "1,5")
AVRO_TYPES = {"id": "long", "name": "string", "x": ["null", "double"]}
AS_SAVED = {
    "a.csv": CLEAN,
    "bom.CSV": "\ufeff" + CLEAN,
    "crlf.csv": CLEAN.replace("\n", "\r\n"),
    "cr.csv": CLEAN.replace("\n", "\r"),
    "mixed ends.csv": CLEAN.replace("\n", "\r\n", 2),
    "doubled ends.csv": CLEAN.replace("\n", "\r\r\n"),
    "two-line header.csv": CLEAN.replace("id", '"i\r\nd"'),
    "unended.csv": CLEAN.rstrip(),
    "dos.csv": CLEAN + "\x1a",
    "blank lines.csv": CLEAN.replace("\n2", "\n\n2") + "\n\n",
    "spaces.csv": "\n" + CLEAN.replace("\n2", "\n \t\n2"),
    "header.csv": CLEAN.replace("id,name,x", "ID, Name ,X"),
    "padded quotes.csv": CLEAN.replace(',"', ', "').replace('",', '"  ,').replace(', "two', ',"two'),
    "spaced.csv": separated_by(", "),
    "semicolons.csv": separated_by(";"),
    "tabs.tsv": separated_by("\t"),
    "pipes.txt": separated_by("|"),
    "stated.csv": "sep=;\n" + separated_by(";"),
    "decimal commas.csv": EUROPEAN,
    "title.csv": "Orders\n" + CLEAN,
    "padded title.csv": "Orders;;\nAs of:;2026-01-31;\n;;\n" + EUROPEAN,
    "title with a comma.csv": "Orders, January\n\n" + CLEAN,
    "it's [1] *.csv": CLEAN,
    "x=9/a.csv": CLEAN,
    "unicode.txt": separated_by("\t").encode("utf-16"),
    "a.csv.gz": gzip.compress(CLEAN.encode()),
    "WINDOWS.CSV.GZ": gzip.compress(EUROPEAN.encode("utf-16")),
    "a.zip": zipped({"in/a.csv": CLEAN, "__MACOSX/in/._a.csv": "\0"}),
    "a.jsonl": LINES,
    "windows.jsonl": LINES.replace("\n", "\r\n").encode("utf-16"),
    "bom.jsonl": "\ufeff" + LINES,
    "cr.ndjson": LINES.replace("\n", "\r"),
    "array.json": json.dumps(RECORDS),
    "pretty.json.gz": gzip.compress(json.dumps(RECORDS, indent=2).encode()),
    "a.xlsx": workbook(Orders=[NAMES, *ROWS], Empty=[]),
    "laid out.xlsx": workbook(Cover=[["Read me"]], Orders=[[], ["Orders"], [], *([None, *r] for r in [NAMES, *ROWS])]),
    "gaps.xlsx": workbook(Orders=[NAMES, ROWS[0], [], *ROWS[1:]]),
    "snappy.avro": avro(AVRO_TYPES, RECORDS, "snappy"),
    "deflate.avro": avro(AVRO_TYPES, RECORDS, "deflate"),
}


@by_name(AS_SAVED)
def test_a_file_as_it_is_saved(tmp_path, name, case):
    path = saved(tmp_path / name, case)
    assert counts(path, [*RULES, dq.ColumnCount(min=0)]) == (3, [1, 8.5, 1, 3])


@by_name(
    {
        "encoding.csv": (CLEAN.encode("cp850"), {"encoding": "cp850"}),
        "no bom.csv": (CLEAN.encode("utf-16-le"), {"encoding": "UTF-16LE"}),
        "delimiter.csv": (separated_by("\t"), {"delimiter": "Tab"}),
        "title.csv": ("a,b,c\n" + CLEAN, {"skip_rows": 1}),
        "names.csv": (CLEAN.partition("\n")[2], {"header": NAMES}),
        "marks.csv": (EUROPEAN, {"decimal": ",", "thousands": "."}),
        "blank.csv": (CLEAN + ',,\n"","",""\n', {"blank_rows": "skip"}),
        "sheet.xlsx": (workbook(Old=[NAMES], New=[NAMES, *ROWS]), {"sheet": "new", "decimal": ","}),
        "title.xlsx": (workbook(A=[[], ["a", "b", "c"], NAMES, *ROWS]), {"skip_rows": 2}),
    }
)
def test_a_key_settles_it(tmp_path, name, case):
    assert counts(saved(tmp_path / name, case[0]), csv=case[1]) == (3, [1, 8.5, 1])


def test_a_name_that_is_not_utf8(tmp_path):
    path = saved(tmp_path / os.fsdecode(b"caf\xe9.csv"), CLEAN)
    assert counts(path) == (3, [1, 8.5, 1])
    assert dq.check(path, RULES).to_json().count("caf?.csv") == 1


def test_a_ref_has_keys_of_its_own(tmp_path):
    data, refs = saved(tmp_path / "a.csv", "id\n1\n2\n"), {"known": saved(tmp_path / "b.csv", "id;a,b\n1;2,3\n")}
    suite = {"rules": [{"rule": "foreign_key", "column": "id", "ref": "known"}]}
    with pytest.raises(dq.DataError, match=r"set ref_csv\.known\.delimiter"):
        dq.check(data, suite, refs=refs)
    assert dq.check(data, suite | {"ref_csv": {"known": {"delimiter": ";"}}}, refs=refs).results[0].failed == 1


@pytest.mark.parametrize("content", [CLEAN, CLEAN.replace("\n", "\r\n") + "\r\n", "\ufeff" + CLEAN, "id\n1\n"])
def test_a_plain_file_is_read_without_notes(tmp_path, source, content):
    read = source(saved(tmp_path / "a.csv", content))
    read.to_arrow()
    assert (read.notes, read.hints) == ([], {})


def test_the_report_says_how_the_file_was_read(tmp_path):
    path = saved(tmp_path / "a.csv", ("Orders\n\n" + EUROPEAN + "\n").encode("utf-16"))
    assert dq.check(path, RULES).notes == [
        "read as utf-16",
        "the delimiter is ';'",
        "the header is on line 3",
        "blank rows left out: 1",
        "numbers are read with a decimal comma",
    ]


NUMBER, DAY = dq.InRange(column="x", min=0), dq.InRange(column="x", min="2026-01-01")


@by_name(
    {
        "point beside commas.csv": ("x;y\n1.250;1,5\n", NUMBER, "csv.thousands: '.'"),
        "late point.csv": ("x;y\n" + "1;1\n" * LATE + "1.250;1\n", NUMBER, "csv.thousands: '.'"),
        "point among semicolons.csv": ("x;y\n1.250;a\n980;b\n", NUMBER, "csv.decimal: '.'"),
        "comma.csv": ("x;y\n1,250;a\n", NUMBER, "csv.thousands: ','"),
        "comma and a typo.csv": ("x;y\n1,250;a\n2,500;a\n1,5;a\n", NUMBER, "csv.thousands: ','"),
        "stray comma.csv": ('x,y\n1,a\n2,a\n"3,5",a\n', NUMBER, "csv.decimal: ','"),
        "thousands.csv": ('x,y\n"1,250.50",a\n', NUMBER, "csv.thousands"),
        "dates.csv": ("x,y\n01/02/2026,a\n", DAY, "`format`"),
        "dates.jsonl": ('{"x": "01/02/2026"}\n', DAY, "`format`"),
        "doubles.jsonl": ('{"x": 7.1, "y": 21.3}\n', dq.Expression(sql="3 * x = y"), "round both sides"),
        "one column.csv": ("x\n1\n\n2\n", dq.NotNull(column="x"), "csv.blank_rows"),
        "one column.xlsx": (workbook(A=[["x"], [1], [], [2]]), dq.NotNull(column="x"), "csv.blank_rows"),
        "nulls.csv": ("x,y\n1,2\n,\n", dq.NotNull(column="x"), "csv.blank_rows"),
        "totals.csv": ("y,x\na,1\nTotal,1\n", dq.Sum(column="x", equals=1), "`where`"),
    }
)
def test_a_doubtful_value_fails_and_names_the_key(tmp_path, name, case):
    content, rule, key = case
    result = dq.check(saved(tmp_path / name, content), [rule]).results[0]
    assert result.status == "fail"
    assert key in result.message


@by_name(
    {
        "no header.csv": ("1,CANARY\n2,b\n", "line 1: this looks like data .* csv.header"),
        "names with commas.csv": ("name\nCANARY, A\nDoe, J\nRoe, R\n", "line 2: .* csv.skip_rows"),
        "decimal commas.csv": ("x\n1,5\n2,5\n3,5\n", "line 2: .* csv.delimiter"),
        "short header.csv": ("a,b\nCANARY,y,z\n1,2,3\n4,5,6\n", "line 2: .* csv.skip_rows"),
        "title over text.csv": ("People,,\na,b,c\nCANARY,y,z\n", "line 1: this may be a title; set csv.skip_rows"),
        "delimiters.csv": ("a,b;c\n1,5;3\n", "set csv.delimiter"),
        "marks.csv": ("a;b;c\n1.250;1,5;1.5\n", "set csv.decimal"),
        "no bom.csv": (CLEAN.encode("utf-16-le"), "line 1: .* set csv.encoding"),
        "japanese.csv": (
            "id,名前\n1,東京都の会社です\n2,大阪府のお店\n".encode("cp932"),
            "line 1: .* set csv.encoding",
        ),
        "sheets.xlsx": (workbook(A=[NAMES], B=[NAMES]), "several sheets .* csv.sheet"),
    }
)
def test_a_doubtful_layout_is_refused_and_names_the_key(tmp_path, name, case):
    with pytest.raises(dq.DataError, match=case[1]) as raised:
        dq.check(saved(tmp_path / name, case[0]), [dq.RowCount(min=0)])
    assert "CANARY" not in str(raised.value)


@pytest.mark.parametrize("header", ["country,2025,2026", "country,2026-01-01,2026-01-02", ",a,b", "a,,", "a,a,b"])
def test_an_unusual_header_is_still_the_header(tmp_path, source, header):
    read = source(saved(tmp_path / "a.csv", f"{header}\nNO,1,2\nSE,3,4\n"), skip_rows=0 if header == "a,," else None)
    assert (read.names, len(read.to_arrow())) == (header.split(","), 2)


def test_cells_of_a_sheet_keep_their_values(tmp_path, source):
    cells = ["007", 7, 0.1, 1e20, True, date(2026, 1, 31), datetime(2026, 1, 31, 9, 30), "#DIV/0!", 'a"\nb']
    read = source(saved(tmp_path / "a.xlsx", workbook(A=[["x"], *([cell] for cell in cells)])))
    expected = ["007", "7", "0.1", "1e+20", "true", "2026-01-31", "2026-01-31T09:30:00", "#DIV/0!", 'a"\nb']
    assert read.to_arrow()["x"].to_pylist() == expected


def test_avro_keeps_its_types(tmp_path, source):
    point = {"type": "record", "name": "point", "namespace": "geo", "fields": [{"name": "n", "type": "int"}]}
    fields = {
        "price": ({"type": "bytes", "logicalType": "decimal", "precision": 20, "scale": 2}, Decimal("10.10")),
        "day": ({"type": "int", "logicalType": "date"}, date(2026, 1, 31)),
        "at": ({"type": "long", "logicalType": "timestamp-micros"}, datetime(2026, 1, 31, 9, tzinfo=UTC)),
        "first": (point, {"n": 1}),
        "others": ({"type": "array", "items": "geo.point"}, [{"n": 2}]),
        "never": (["null", "long"], None),
        "either": (["long", "string"], 7),
    }
    record = {name: value for name, (_, value) in fields.items()}
    read = source(saved(tmp_path / "a.avro", avro({name: type for name, (type, _) in fields.items()}, [record])))
    assert read.to_arrow().to_pylist() == [record | {"either": "7"}]
    assert list(read.type_names().values()) == ["decimal", "date", "timestamp", "struct", "array", "integer", "text"]
    assert read.notes == ["read as text: 'either'"]


def test_json_has_the_types_that_a_frame_has(tmp_path):
    records = [{"id": 2**63 - 1, "items": [], "never": None, "o": {"n": None}}, {"id": -1, "items": []}]
    rules = [dq.InRange(column=name, min=0) for name in ("items[*].x", "never", "o.n")]
    rules.append(dq.Schema(types={"id": "integer"}))
    for data in (saved(tmp_path / "a.json", json.dumps(records)), pd.DataFrame(records)):
        assert [result.status for result in dq.check(data, rules).results[:4]] == ["skip", "skip", "skip", "pass"]
    assert len(dq.split(tmp_path / "a.json", rules)[0]) == 2


def test_json_rounds_no_integer(tmp_path, source):
    records = [{"a": 2**53 + 1, "é": 10**30 + 1, "c": 0.5}, {"a": 0.5, "é": 1, "c": 1}]
    assert source(saved(tmp_path / "a.json", json.dumps(records))).to_arrow().to_pydict() == {
        "a": [str(2**53 + 1), "0.5"],
        "é": [str(10**30 + 1), "1"],
        "c": [0.5, 1.0],
    }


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


MANY = "a,b\n" + "".join(f"{number},2\n" for number in range(LATE))
PACKED = gzip.compress(MANY.encode())


@by_name(
    {
        "long.csv": (MANY + "1,2,CANARY\n", f"line {LATE + 2}: this row has 3 fields and the header has 2"),
        "short.csv": ('a,b\n"1\n",2\n\nCANARY\n', "line 5: this row has 1 field"),
        "shifted.csv": (MANY + "CANARY, J,\n", f"line {LATE + 2}: this row has 3 fields"),
        "titled.csv": ("Title\n\na,b\n1,2\n3,4\nCANARY\n", "line 6: this row has 1 field"),
        "quote.csv": ('a,b\n1,"CANARY\n3,4\n', "line 2: a quote is not closed"),
        "late quote.csv": (MANY + '1,"CANARY', f"line {LATE + 2}: a quote is not closed"),
        "joined.csv": (MANY + MANY, f"line {LATE + 2}: the header is repeated"),
        "joined with boms.csv": ('\ufeffa,b\r\n1,2\r\n\ufeff"A", b', "line 3: the header is repeated"),
        "joined.xlsx": (workbook(A=[[], ["a", "b"], [1, 2], ["a", "b"]]), "line 4: the header is repeated"),
        "cut letter.csv": ("a,b\n1,é\n2,CANARYé".encode()[:-1], "line 3: this is not utf-8 text"),
        "zeros.csv": (MANY + "1,\0\0\0\0", f"line {LATE + 2}: this holds a zero byte"),
        "cut utf-16.csv": ("a,b\n1,2".encode("utf-16")[:-1], "damaged"),
        "empty.csv": ("", "no header"),
        "cut.csv.gz": (PACKED[:-2000], "cut.csv.gz is cut or damaged"),
        "checksum.csv.gz": (PACKED[:-8] + bytes(8), "cut or damaged"),
        "cut.zip": (zipped({"a.csv": MANY})[:-100], "cut or damaged"),
        "inner.zip": (zipped({"a.csv": "a,b\n1,2\n3\n"}), "inner.zip/a.csv, line 3"),
        "cut.jsonl": ('{"a": 1}\n\n{"a": "CANARY', "line 3: this is not valid JSON"),
        "null.jsonl": ('{"a": 1}\nnull\n', "line 2: .* JSON object"),
        "lists.jsonl": ("[1]\n[2]\n", "line 1: .* JSON object"),
        "twice.jsonl": ('{"a": 1}\n{"a": 1, "a": 2}\n', "line 2: a key is repeated"),
        "cases.jsonl": ('{"a": 1}\n{"A": 1}\n', "differ only in letter case"),
        "cut.json": ('[\n{"a": 1},\n', "line 2: the array is not closed"),
        "joined.json": ('[{"a": 1}]\n[{"a": 2}]', "text follows it"),
        "cut.xlsx": (workbook(A=[["a"], [1]])[:-100], "cut or damaged"),
        "formula.xlsx": (workbook(A=[["a"], ["=1+1"]]), "cell A2: the formula has no saved result"),
        "page.xls": ("<html>CANARY</html>", "not a whole Excel workbook"),
        "cut.avro": (avro({"a": "string"}, [{"a": "CANARY"}] * 9)[:-20], "not a whole Avro file"),
        "cut.parquet": (b"PAR1CANARY", "not a whole Parquet file"),
        "picture.png": (b"\x89PNG", "no format that can be read"),
    }
)
@pytest.mark.parametrize("rule", [dq.RowCount(min=0), dq.NotNull(column="a")], ids=["count", "column"])
def test_damage_raises_and_quotes_no_cell(tmp_path, name, case, rule):
    with pytest.raises(dq.DataError, match=case[1]) as raised:
        dq.check(saved(tmp_path / name, case[0]), [rule])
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


@pytest.mark.parametrize(
    "second", [CLEAN.replace("\n", "\r\n").replace("name", "Name"), "Orders\n" + separated_by(";")]
)
def test_a_folder_of_files_that_were_saved_in_unlike_ways(tmp_path, second):
    saved(tmp_path / "day=1/a.csv", CLEAN)
    saved(tmp_path / "day=2/a.csv", second)
    saved(tmp_path / "day=2/~$a.xlsx", "a lock")
    assert counts(tmp_path, [*RULES, dq.Sum(column="day", min=0)]) == (6, [2, 17, 2, 9])


@by_name(
    {
        "csv": ("a,b\n1,2\n", "b,a\n2,1\n"),
        "jsonl": ('{"a": 1, "b": 2}', '{"a": 1, "c": 2}'),
        "xlsx": (workbook(A=[["a", "b"]]), workbook(A=[["a", "c"]])),
        "avro": (avro({"a": "int"}, []), avro({"b": "int"}, [])),
    }
)
def test_files_that_disagree_on_columns(tmp_path, name, case):
    for number, content in enumerate(case):
        saved(tmp_path / f"{number}.{name}", content)
    with pytest.raises(dq.DataError, match=f"1.{name} and 0.{name} disagree on columns"):
        dq.check(tmp_path / f"*.{name}", [dq.RowCount(min=0)])


def test_spark_reads_through_the_same_readers(tmp_path, spark):
    path = saved(tmp_path / "a.zip", zipped({"a.csv": AS_SAVED["padded title.csv"].encode("utf-16")}))
    on_spark, in_process = (dq.check(path, RULES, engine=engine) for engine in ("spark", "pandas"))
    assert [result.failed for result in on_spark.results[:3]] == [1, None, 1]
    assert (on_spark.row_count, on_spark.results[1].value, on_spark.notes) == (3, 8.5, in_process.notes)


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
