"""The line of each failing row, against generators that count the lines as they write them. Pieces are tiny."""

import gzip
import json
import random
import re
import zipfile
from pathlib import Path

import fastavro
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support import write

import dq_ops as dq
from dq_ops.backends.files import csv_pieces, delimited, excel, json_blocks, lines, parsed

pytestmark = pytest.mark.usefixtures("in_tmp_path")
RULES = [{"rule": "in_range", "column": "amount", "min": 0, "name": "positive"}]
NOTES = [
    "plain",
    "plain",
    "Zoë",
    "",
    "two\nlines",
    "a\r\nb\r\nc",
    "old\rmac",
    'say "hi"',
    "gap\n\nbelow",
    "\u2028\x0b\x85",
]


class Text:
    """A file that knows which line it is on."""

    def __init__(self):
        self.text = ""
        self.failing = {}

    def add(self, text, id=None, amount=0):
        if amount < 0:
            self.failing[id] = len(re.findall("\r\n|\r|\n", self.text)) + 1
        self.text += text


def amount_from(draw):
    return draw.choice([-5, 1, 2, 3])


def some_csv(draw, ids, top, end, delimiter):
    text = Text()
    text.add(top + delimiter.join(["id", "amount", "note"]) + end)
    notes = draw.choice([NOTES, ["plain"]])
    gaps = draw.choice([0, 0.2])
    padding = draw.choice(["", "", " "])  # only Python's reader takes a space beside a quote
    for id in ids:
        if draw.random() < gaps:
            text.add(draw.choice([end, end * 3, f"  {end}"]))
        amount, note = amount_from(draw), draw.choice(notes)
        if re.search('["\r\n]', note):
            note = '"' + note.replace('"', '""') + '"' + padding
        text.add(delimiter.join([str(id), str(amount), note]) + end, id, amount)
    if draw.random() < 0.3:
        text.text = text.text.removesuffix(end)
    return text


def save(draw, name, text):
    """In some encoding and packing. It gives the name that the rows should have."""
    content = text.encode(draw.choice(["utf-8", "utf-8", "utf-8-sig", "utf-16"]))
    packing = draw.choice([None, None, "gz", "zip"])
    if packing == "gz":
        return Path(write(f"in/{name}.gz", gzip.compress(content))).name
    if packing == "zip":
        with zipfile.ZipFile(write(f"in/{name}.zip", b""), "w") as archive:
            archive.writestr(name, content)
        return f"{name}.zip/{name}"
    return Path(write(f"in/{name}", content)).name


def assert_places(expected, file_count, data="in", **suite):
    suite |= {"key": "id", "rules": RULES}
    found = dq.failing_rows(data, suite)
    assert list(zip(map(int, found["id"]), found["dq_file"], found["dq_line"], strict=True)) == expected
    samples = [
        (int(each["id"]), each.get("dq_file"), each["dq_line"]) for each in dq.check(data, suite)["positive"].samples
    ]
    assert samples == [(id, file if file_count > 1 else None, line) for id, file, line in expected[:5]]


@pytest.mark.parametrize("seed", range(40))
def test_csv(seed, monkeypatch):
    draw = random.Random(seed)
    monkeypatch.setattr(delimited, "PIECE", draw.choice([23, 64, 200, 5000]))
    monkeypatch.setattr(lines, "BLOCK", draw.choice([7, 100]))
    end, delimiter = draw.choice(["\n", "\r\n", "\r"]), draw.choice(",;")
    top = draw.choice(["", "", f"sep={delimiter}{end}", f"Orders of today{end}{end}", end])
    expected = []
    file_count = draw.choice([1, 3])
    for number in range(file_count):
        text = some_csv(draw, range(100 * number, 100 * number + draw.randrange(8, 30)), top, end, delimiter)
        name = save(draw, f"{number}.csv", text.text)
        expected += [(id, name, line) for id, line in text.failing.items()]
    assert_places(expected, file_count)


@pytest.mark.parametrize("seed", range(20))
def test_json(seed, monkeypatch):
    draw = random.Random(seed)
    monkeypatch.setattr(json_blocks, "BLOCK", draw.choice([50, 300, 5000]))
    monkeypatch.setattr(parsed, "USUAL_ROWS", 7)
    expected = []
    file_count = draw.choice([1, 2])
    for number in range(file_count):
        is_array = draw.random() < 0.5
        end = draw.choice(["\n", "\r\n", "\r"] if is_array else ["\n", "\r\n"])
        text = Text()
        text.add(f"{end}[" if is_array else "")
        for id in range(100 * number, 100 * number + 25):
            record = {"id": id, "amount": amount_from(draw), "note": draw.choice([*NOTES, "}{\\"]), "in": [{"x": 1}]}
            written = json.dumps(record, indent=draw.choice([None, 2]) if is_array else None, ensure_ascii=False)
            if id % 100:
                text.add(draw.choice([",", f",{end}", f"{end},{end} "] if is_array else [end, end, end * 2]))
            text.add(written.replace("\n", end), id, record["amount"])
        text.add("]" if is_array else draw.choice(["", end]))
        name = save(draw, f"{number}.json", text.text)
        expected += [(id, name, line) for id, line in text.failing.items()]
    assert_places(expected, file_count)


@pytest.mark.parametrize("seed", range(3))
def test_workbooks(seed, monkeypatch):
    draw = random.Random(seed)
    monkeypatch.setattr(excel, "PIECE_ROWS", 4)
    Path("in").mkdir()
    expected = []
    for number in range(2):
        book = openpyxl.Workbook()
        row = draw.randrange(1, 5)
        cells = {row: ["id", "amount", "note"]}
        for id in range(100 * number, 100 * number + 25):
            row += draw.choice([1, 1, 1, 2, 4])
            cells[row] = [id, amount_from(draw), "two\nlines"]
            if cells[row][1] < 0:
                expected.append((id, f"{number}.xlsx", row))
        for row, values in cells.items():
            for column, value in enumerate(values, 2):
                book.active.cell(row, column, value)
        book.save(f"in/{number}.xlsx")
    assert_places(expected, 2)


def test_lines_that_the_suite_skips_or_keeps():
    write("a.csv", 'junk "\n1,-1\n\n2,-2\n,\n3,-3\nthe end\n')
    csv = {"skip_rows": 1, "skip_footer": 1, "header": ["id", "amount"]}
    for blank_rows in ("skip", "keep"):
        expected = [(1, "a.csv", 2), (2, "a.csv", 4), (3, "a.csv", 6)]
        assert_places(expected, 1, "a.csv", csv=csv | {"blank_rows": blank_rows})


def test_parquet_and_avro_have_files_but_no_lines():
    schema = {"type": "record", "name": "row", "fields": [{"name": "amount", "type": "long"}]}
    for name, amounts in {"a": [1, -1, 2], "b": [], "c": [-3]}.items():
        pq.write_table(pa.table({"amount": pa.array(amounts, pa.int64())}), write(f"parquet/day=1/{name}.parquet", ""))
        with Path(write(f"avro/day=1/{name}.avro", "")).open("wb") as file:
            fastavro.writer(file, schema, [{"amount": amount} for amount in amounts])
    for format in ("parquet", "avro"):
        files = [f"day=1/a.{format}", f"day=1/c.{format}"]
        found = dq.failing_rows(format, RULES)
        assert (list(found["dq_file"]), list(found["dq_line"])) == (files, [None, None])
        samples = dq.check(format, RULES)["positive"].samples
        assert samples == [{"dq_file": files[0], "amount": -1}, {"dq_file": files[1], "amount": -3}]
    assert dq.check("parquet/day=1/c.parquet", RULES)["positive"].samples == [{"amount": -3}]


def test_samples_that_need_sql_have_their_lines(monkeypatch):
    monkeypatch.setattr(json_blocks, "BLOCK", 30)
    monkeypatch.setattr(parsed, "USUAL_ROWS", 1)
    write("a.jsonl", '{"id": 1, "tags": [1]}\n\n{"id": 9, "tags": [2, -2]}\n{"id": 1, "tags": [3]}\n')
    rules = [
        {"rule": "in_range", "column": "tags[*]", "min": 0},
        {"rule": "foreign_key", "column": "id", "ref": "known"},
        {"rule": "unique", "column": "id"},
    ]
    report = dq.check("a.jsonl", rules, refs={"known": write("known.csv", "id\n1\n")})
    assert [[each["dq_line"] for each in result.samples] for result in report.results[:3]] == [[3], [3], [1, 4]]


def test_a_check_that_passes_looks_for_no_line(monkeypatch):
    monkeypatch.delattr(csv_pieces.Chunks, "_lines_in")
    monkeypatch.delattr(lines.LineCounter, "line_at")
    assert not dq.check(write("a.csv", "id,amount\n1,2\n"), RULES, failing_to="failing.csv").blocked
