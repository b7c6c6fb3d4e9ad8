"""CSV files and sheets in tiny pieces: wherever they are cut, they hold the same rows, and damage is found."""

import csv
import gzip
import io
import os
import random
import re
import zipfile
from datetime import date, datetime
from pathlib import Path

import openpyxl
import pytest
from support import write

import dq_ops as dq
from dq_ops.backends.files import csv_arrow, csv_file, csv_python, delimited, packing, xlsx
from dq_ops.backends.files.listing import Listing
from dq_ops.backends.files.source import FileSource
from dq_ops.model.errors import DataChangedError
from dq_ops.model.settings import CsvOptions, TableSettings

pytestmark = pytest.mark.usefixtures("in_tmp_path")
CELLS = ["7", "word", "", "Zoë", "a,b", 'q"r', "l\nm", "l\r\nm", "\ufeffx", "id", "東京"]
MANY = "id,v\n" + "".join(f"{number},x\n" for number in range(3000))


def opened(path, **options):
    return FileSource.open(Listing(path), TableSettings(), CsvOptions(**options), Path.cwd())


def rows_of(source):
    """The pieces are read from the last to the first, as threads might."""
    tables = [piece.read(range(len(source.names))) for piece in reversed(list(source.pieces()))]
    return [list(row.values()) for table in reversed(tables) for row in table.to_pylist()]


def mangled(draw):
    text = io.StringIO()
    quoting = draw.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
    writer = csv.writer(text, lineterminator="\r\n", quoting=quoting)
    writer.writerows([draw.choices(CELLS, k=3) for _ in range(draw.randrange(1, 12))])
    body = text.getvalue().replace("\r\n", draw.choice(["\n", "\r\n", "\r", "\r\r\n"]))
    for _ in range(draw.choice([0, 0, 1, 2])):
        at = draw.randrange(len(body))
        body = body[:at] + draw.choice(['"', '"', ",", "\n", "\r", "x", ""]) + body[at + draw.randrange(2) :]
    return f"id,name,v\n1,a,2\n2,b,3\n3,c,4\n{body}"


def by_python(text):
    """The rows, or the line at fault."""
    reader = csv.reader(io.StringIO(text, newline=""), strict=True)
    rows = []
    line = 1
    try:
        for cells in reader:
            if len(cells) == 3:
                rows.append([cell or None for cell in cells])
            elif "".join(cells).strip("\ufeff"):
                return line
            line = reader.line_num + 1
    except csv.Error:
        return line
    return rows[1:]


@pytest.mark.parametrize("size", [17, 60, 10_000])
def test_mangled_files_read_as_in_python(monkeypatch, size):
    monkeypatch.setattr(delimited, "PIECE", size)
    monkeypatch.setattr(delimited, "SMALL_PIECE", size)
    monkeypatch.setattr(csv_arrow, "BLOCK", 41)
    draw = random.Random(size)
    outcomes = set()
    for case in range(50):
        texts = [mangled(draw) for _ in range(draw.choice([1, 1, 3]))]
        for number, text in enumerate(texts):
            write(f"{case}/{number}.csv", text.encode())
        expected = list(map(by_python, texts))
        faults = [f"line {each}:" for each in expected if isinstance(each, int)]
        outcomes.add(bool(faults))
        options = {"quote": '"', "delimiter": ",", "skip_rows": 0, "decimal": "."}
        if faults:
            with pytest.raises(dq.DataError, match=faults[0]):
                opened(str(case), **options).to_arrow()
        else:
            assert rows_of(opened(str(case), **options)) == [row for rows in expected for row in rows], texts
    assert outcomes == {True, False}


USUAL = {
    "every field quoted": '"id","v"\r\n' + '"1","a ""b"", c"\r\n' * 500,
    "line breaks in quotes": "id,v\n" + '1,"a\r\nb"\n' * 500,
    "inch marks": "id\tv\n" + '1\t12" nail\n' * 500,
    "a title and blank lines": "Orders\n\nid,v\n" + "1,é\n\n" * 500,
    "spaces": "id, v\n" + "1, a\n" * 500,
}


@pytest.mark.parametrize("case", USUAL)
def test_usual_files_are_not_parsed_by_python(monkeypatch, case):
    monkeypatch.setattr(delimited, "PIECE", 1000)
    monkeypatch.delattr(csv_python, "parse")
    rows = rows_of(opened(write("in.csv", USUAL[case].encode())))
    assert rows == [rows[0]] * 500


def test_small_files_are_one_piece_and_keep_their_partitions_and_notes():
    write("all/day=1/a.csv", "id,v\n1,a\n2,b")
    write("all/day=2/a.csv", "id,v\n")
    write("all/day=3/a.csv", "id,v\n\n3,c\n,\n")
    source = opened("all", blank_rows="skip")
    assert len(list(source.pieces())) == 1
    assert rows_of(source) == [["1", "a", "1"], ["2", "b", "1"], ["3", "c", "3"]]
    assert source.notes == ["'day=3/a.csv': blank rows left out: 2"]


def test_a_quote_does_not_close_in_the_next_file():
    write("all/a.csv", 'id,v\n1,a\n2,b\n3,c\n4,"d\n')
    write("all/b.csv", 'id,v\n5,e"\n')
    with pytest.raises(dq.DataError, match=r"a\.csv, line 5: a quote is not closed"):
        rows_of(opened("all", quote='"'))


def test_a_file_without_rows_does_not_make_its_title_the_header_of_others():
    write("all/a.csv", "Region,North,Final\nid,name,v\n")
    write("all/b.csv", "Region,North,Final\nid,name,v\n1,a,3\n2,b,4\n")
    with pytest.raises(dq.DataError, match="could be the header"):
        rows_of(opened("all"))


def test_totals_are_summed_over_all_pieces(monkeypatch):
    monkeypatch.setattr(delimited, "PIECE", 50_000)
    write("in.csv", "name,v\n" + "a,2\n" * 100_000 + "Total,200000\n" + "\n" * 60_000)
    with pytest.raises(dq.DataError, match="line 100002: this row holds the totals"):
        rows_of(opened("in.csv"))


@pytest.mark.parametrize("later", [MANY + "1,y\n", MANY[:-7], MANY.replace("x", "y")], ids=["grown", "cut", "edited"])
@pytest.mark.parametrize("clock_shows_it", [True, False])
def test_a_file_that_changes_between_two_reads(monkeypatch, later, clock_shows_it):
    if not clock_shows_it:
        monkeypatch.setattr(csv_file, "stamp_of", lambda status: status.st_size)
    [piece] = opened(write("in.csv", MANY)).pieces()
    piece.read([0])
    write("in.csv", later)
    os.utime("in.csv", ns=(0, 0))
    with pytest.raises(DataChangedError, match="changed while it was being read"):
        piece.read([1])


@pytest.fixture
def unpacked_slowly(monkeypatch):
    monkeypatch.setattr(packing, "BLOCK", 500)
    monkeypatch.setattr(packing, "UNPACKED_AT_ONCE", 2000)
    monkeypatch.setattr(delimited, "PIECE", 1000)
    monkeypatch.setattr(delimited, "SMALL_PIECE", 1000)
    monkeypatch.setattr("dq_ops.backends.files.notation.SAMPLE_CELLS", 100)


@pytest.mark.usefixtures("unpacked_slowly")
@pytest.mark.parametrize(("options", "count"), [({}, 3000), ({"skip_footer": 2}, 2998), ({"encoding": "cp1252"}, 3000)])
def test_a_packed_file_is_read_as_it_is_unpacked(options, count):
    source = opened(write("in.csv.gz", gzip.compress(MANY.encode())), **options)
    assert source.to_arrow()["id"].to_pylist() == [str(number) for number in range(count)]


@pytest.mark.usefixtures("unpacked_slowly")
@pytest.mark.parametrize("text", [MANY, MANY.replace("\n1000,", "\n1000;")], ids=["whole", "garbled"])
def test_a_wrong_checksum_after_rows_were_read(text):
    source = opened(write("in.csv.gz", gzip.compress(text.encode())[:-8] + bytes(8)))
    for _ in range(2):
        with pytest.raises(dq.DataError, match="cut or damaged"):
            source.to_arrow()


def long_workbook(edit=lambda body: body):
    book = openpyxl.Workbook()
    book.active.append(["Read me"])
    sheet = book.create_sheet("Orders")
    sheet.append(["id", "v"])
    for number in range(600):
        sheet.append([] if number % 7 == 3 else [number, f"v{number}" if number > 400 else None])
    book.save("plain.xlsx")
    with zipfile.ZipFile("plain.xlsx") as old, zipfile.ZipFile("book.xlsx", "w") as new:
        for name in old.namelist():
            content = old.read(name)
            new.writestr(name, edit(content) if name.endswith("sheet2.xml") else content)
    return "book.xlsx"


def first_row_last(body):
    row = re.search(rb'<row r="2".*?</row>', body)[0]
    return body.replace(row, b"").replace(b"</sheetData>", row + b"</sheetData>")


SHEETS = {
    "as saved": lambda body: body,
    "rows out of order": first_row_last,
    "rows without numbers": lambda body: re.sub(rb' r="\w+"', b"", body).replace(b"<row />", b"<row></row>"),
    "comments": lambda body: body.replace(b"</row>", b'</row><!-- <row r="1"> -->'),
}


@pytest.mark.parametrize("case", SHEETS)
def test_a_sheet_in_portions(monkeypatch, case):
    monkeypatch.setattr(xlsx, "portion_size", lambda shared: 3000)
    expected = [[str(number), f"v{number}" if number > 400 else None] for number in range(600) if number % 7 != 3]
    assert rows_of(opened(long_workbook(SHEETS[case]))) == expected


def test_a_late_portion_is_vetted(monkeypatch):
    monkeypatch.setattr(xlsx, "portion_size", lambda shared: 3000)
    book = long_workbook(lambda body: body.replace(b'<c r="A500" t="n"><v>498</v>', b'<c r="A500"><f>1+1</f><v/>'))
    with pytest.raises(dq.DataError, match="cell A500: the formula has no saved result"):
        opened(book)


def test_a_column_of_a_sheet_with_cells_of_every_kind():
    cells = {
        "0": 0,
        "true": True,
        "1e-05": 0.00001,
        "0.333333333333333": 1 / 3,
        "123456789012.5": 123456789012.5,
        "9007199254740992": 2**53,
        "1.50": "1.50",
        "2026-01-31": date(2026, 1, 31),
        "2026-01-31T09:30:00.250000": datetime(2026, 1, 31, 9, 30, 0, 250_000),
        "#N/A": "#N/A",
    }
    book = openpyxl.Workbook()
    for cell in ["x", *cells.values()]:
        book.active.append([cell])
    book.save("book.xlsx")
    assert rows_of(opened("book.xlsx")) == [[text] for text in cells]
