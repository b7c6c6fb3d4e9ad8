"""CSV, JSON and workbooks as they come: encodings, quotes, footers, packings, and first rows that are no header."""

import bz2
import csv
import gzip
import lzma
import random
import zipfile
from datetime import date
from pathlib import Path

import openpyxl
import pandas as pd
import pytest
from support import Inbox, write

import dq_ops as dq

pytestmark = pytest.mark.usefixtures("in_tmp_path")
ANY_ROWS = [dq.RowCount(min=0)]


def rows(data, **suite):
    good = dq.split(data, {**suite, "rules": ANY_ROWS})[0]
    assert dq.check(data, {**suite, "rules": ANY_ROWS}).row_count == len(good)
    return good.astype(object).where(good.notna(), None).to_numpy().tolist()


def refusal(data, **suite):
    with pytest.raises(dq.DataError) as raised:
        dq.check(data, {**suite, "rules": ANY_ROWS})
    return str(raised.value)


def workbook(cells, rename=lambda name: name, edit=lambda body: body):
    book = openpyxl.Workbook()
    for row in cells:
        book.active.append(row)
    book.save("plain.xlsx")
    with zipfile.ZipFile("plain.xlsx") as old, zipfile.ZipFile("book.xlsx", "w") as new:
        for name in old.namelist():
            new.writestr(rename(name), edit(old.read(name)))
    return "book.xlsx"


@pytest.mark.parametrize(("encoding", "city"), [("cp1250", "Łódź"), ("cp1252", "Málaga"), ("cp1251", "Казань")])
def test_an_encoding_is_never_guessed(encoding, city):
    write("in.csv", f"id,city\n1,Oslo\n2,{city}\n".encode(encoding))
    assert all(part in refusal("in.csv") for part in ("line 3", "csv.encoding", "cp1252"))
    dq.publish("in.csv", {"csv": {"encoding": encoding}, "rules": ANY_ROWS}, "out.parquet")
    assert pd.read_parquet("out.parquet").city[1] == city


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
def test_a_bom_says_the_encoding(encoding):
    write("in.csv", "\ufeffid,city\n1,Łódź\n".encode(encoding))
    assert rows("in.csv") == rows("in.csv", csv={"encoding": "cp1252"}) == [["1", "Łódź"]]


@pytest.mark.parametrize("delimiter", ["\t", ","])
@pytest.mark.parametrize("before", [0, 30_000])
def test_two_stray_quotes_do_not_swallow_the_rows_between(delimiter, before):
    text = "id,title,v\n" + "0,early,0\n" * before + '1,"Heroes,3\n2,plain,-4\n3,single 12",5\n4,ok,6\n'
    write("in.txt", text.replace(",", delimiter))
    assert all(part in refusal("in.txt") for part in (f"line {before + 2}", "csv.quote"))
    assert [row[1] for row in rows("in.txt", csv={"quote": "none"})[before:]] == [
        '"Heroes',
        "plain",
        'single 12"',
        "ok",
    ]
    assert len(rows("in.txt", csv={"quote": '"'})) == before + 2


def test_an_address_on_two_lines_is_one_field():
    write("in.csv", 'name,address\nAda,"1 Main St\nSpringfield, IL"\n')
    assert rows("in.csv") == [["Ada", "1 Main St\nSpringfield, IL"]]


def test_single_quotes():
    write("in.csv", "id,note\n1,'it''s, 5\"'\n")
    assert rows("in.csv", csv={"quote": "'"}) == [["1", "it's, 5\""]]


def test_quotes_escaped_by_a_backslash():
    write("in.csv", 'id,note\n1,"5\\" nail, steel"\n2,C:\\temp\\\n')
    assert "csv.escape" in refusal("in.csv")
    assert rows("in.csv", csv={"escape": "\\"}) == [["1", '5" nail, steel'], ["2", "C:\\temp\\"]]


def test_what_spark_escapes(spark):
    draw = random.Random(0)
    written = [[str(number), "".join(draw.choices('a\\",\n', k=4)).join("<>")] for number in range(200)]
    frame = spark.createDataFrame(pd.DataFrame(written, columns=["id", "note"])).coalesce(1)
    frame.write.csv(f"file:{Path('out').resolve()}", header=True)
    assert rows("out", csv={"escape": "\\"}) == written


def test_escaped_delimiters_with_no_quotes():
    write("in.txt", 'id|note\n1|a\\|b "c\n2|\\N\n3|x\\\ny\\\\\n')
    expected = [["1", 'a|b "c'], ["2", "\\N"], ["3", "x\ny\\"]]
    assert rows("in.txt", csv={"quote": "none", "escape": "\\"}) == expected


def test_whatever_a_standard_writer_quotes_is_read_back():
    draw = random.Random(0)
    written = [[str(number), "".join(draw.choices('a\\" ,\n', k=6)).join("<>"), "z"] for number in range(500)]
    with Path("in.csv").open("w", newline="") as file:
        csv.writer(file).writerows([["id", "note", "last"], *written])
    assert rows("in.csv") == written


@pytest.mark.parametrize(
    ("footer", "count"), [("TRAILER,2\n", 1), ('\n(2 "rows\n\n', 2), ("Total,,7\n", 1), ("End\r\nBye", 2)]
)
def test_a_footer(footer, count):
    write("in.csv", "id,name,v\n1,a,3\n2,b,4\n" + footer)
    assert "csv.skip_footer" in refusal("in.csv")
    assert rows("in.csv", csv={"skip_footer": count}) == [["1", "a", "3"], ["2", "b", "4"]]


def test_the_totals_of_a_sheet():
    book = workbook([["name", "v"], ["a", 3], ["b", 4], ["Total", 7]])
    assert "csv.skip_footer" in refusal(book)
    assert [len(rows(book, csv={"skip_footer": count})) for count in (0, 1)] == [3, 2]


def test_a_comma_after_the_header_alone():
    assert rows(write("in.csv", "id,name,\n1,a\n2,b\n")) == [["1", "a"], ["2", "b"]]


@pytest.mark.parametrize(("suffix", "packer"), [("bz2", bz2), ("xz", lzma), ("gz", gzip)])
def test_a_packed_file_of_several_streams(suffix, packer):
    first, second = packer.compress(b"id,v\n1,2\n"), packer.compress(b"3,4\n")
    assert rows(write(f"in.csv.{suffix}", first + second)) == [["1", "2"], ["3", "4"]]
    for damaged in (second[:-5], b"X" + second[1:]):
        assert "cut or damaged" in refusal(write(f"in.csv.{suffix}", first + damaged))


def test_names_that_do_not_say_the_format():
    write("0000_part_00.gz", gzip.compress(b"id,v\n1,2\n"))
    assert "`format`" in refusal("0000_part_00.gz")
    assert rows("0000_part_00.gz", format="csv") == [["1", "2"]]
    assert rows(write("in.txt", '{"id": 1}\n'), format="json") == [[1]]


def test_json_rounds_no_fraction():
    write("in.jsonl", '{"a": 12345678901234567.89, "b": 0.10000000000000001, "c": ": 1e999"}\n{"a": 0.5}\n')
    assert rows("in.jsonl") == [["12345678901234567.89", 0.1, ": 1e999"], ["0.5", None, None]]


def test_a_formula_has_the_fifteen_digits_that_excel_shows():
    typed, computed = b'<c r="C2" t="n"><v>21.3</v>', b'<c r="C2"><f>A2*B2</f><v>21.299999999999997</v>'
    book = workbook([["q", "p", "t"], [3, 7.1, 21.3]], edit=lambda body: body.replace(typed, computed))
    assert rows(book) == [["3", "7.1", "21.3"]]


def test_a_formula_whose_result_is_a_placeholder():
    typed, placeholder = b'<c r="A2" t="n"><v>2</v>', b'<c r="A2"><f>1+1</f><v>0</v>'
    book = workbook([["a"], [2]], edit=lambda body: body.replace(typed, placeholder))
    assert "cell A2: the formula has no saved result" in refusal(book)


def test_a_wide_title_row_is_not_the_header():
    title = [["Monthly report"], ["By", None, None, None, "Page 1"], ["Region", "North", "Unit", "EUR", "Final"]]
    body = [["id", "name", "v", "ok", "day"], [1, "a", 3, True, date(2026, 1, 1)], [2, "b", 4, False, date(2026, 1, 2)]]
    book = workbook([*title, ["Draft", None, None, None, "v2"], *body])
    assert "csv.skip_rows" in refusal(book)
    assert [row[0] for row in rows(book, csv={"skip_rows": 4})] == ["1", "2"]
    assert "csv.skip_rows" in refusal(write("in.csv", "Region,North,Final\nid,name,v\n1,a,3\n2,b,4\n"))


def test_a_workbook_whose_parts_are_not_under_xl():
    def moved(body):
        return body.replace(b'"/xl/', b'"/').replace(b'"xl/', b'"')

    assert rows(workbook([["id", "name"], [1, "a"]], lambda name: name.removeprefix("xl/"), moved)) == [["1", "a"]]
    assert "formula" in refusal(workbook([["id"], ["=1+1"]], lambda name: name.removeprefix("xl/"), moved))


EXACT = {"sensitive": ["email"], "rules": [dq.Schema(required=["email"], exact=True)]}
HEADERLESS = {
    "addresses": ("zqx@example.org,Zqx Example\nb@example.org,B Example\n", EXACT),
    "one row": ("zqx@example.org,Zqx\n", {"rules": [dq.NotNull(for_each=["*"])]}),
    "years": ("Zqx,1984\nBo,1990\n", {"rules": ANY_ROWS}),
    "a missing number": ("7,Zqx,n/a\n8,Bo,5\n", {"rules": ANY_ROWS}),
    "words": ("Zqx,Oslo\nBo,Rome\n", {"rules": [dq.NotNull(column="surname")]}),
    "words and a hint": ("Zqxname,Oslo\nBo,Rome\n", {"rules": [dq.NotNull(column="name")]}),
    "a word over numbers": ("Zqx,withheld\nBo,5\n", {"rules": [dq.Schema(required=["pay"], exact=True)]}),
}


@pytest.mark.parametrize("case", HEADERLESS)
def test_a_first_row_taken_for_a_header_reaches_no_alert(case):
    content, suite = HEADERLESS[case]
    inbox = Inbox()
    try:
        said = dq.check(write("in.csv", content), suite, alert_to=inbox).explain()
    except dq.DataError as error:
        said = str(error)
    assert inbox.text
    assert "zqx" not in (said + inbox.text).lower()


def test_a_report_lists_only_names_that_are_known_to_be_names():
    write("in.csv", "name,city\nBo,Rome\n")
    assert dq.check("in.csv", ANY_ROWS).column_types == dq.split("in.csv", ANY_ROWS)[2].column_types == {}
    for suite in ({"csv": {"header": True}, "rules": ANY_ROWS}, [dq.NotNull(column="city")]):
        assert dq.check("in.csv", suite).column_types == {"name": "text", "city": "text"}


def test_files_whose_first_rows_disagree_quote_neither():
    write("all/a.csv", "name,city\nBo,Rome\n")
    write("all/b.csv", "Zqx,Oslo\nAl,Bern\n")
    assert "b.csv and a.csv disagree on columns" in refusal("all")
    assert "zqx" not in refusal("all").lower()
