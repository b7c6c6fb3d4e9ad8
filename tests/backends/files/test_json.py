"""JSON in blocks: the same table wherever the blocks end, and whichever parser takes each."""

import json
import random
from decimal import Decimal
from pathlib import Path

import pytest
from support import write

import dq_ops as dq
from dq_ops.backends.files import json_blocks, json_lines, parsed
from dq_ops.backends.files.listing import File
from dq_ops.backends.local import shelf
from dq_ops.model.settings import CsvOptions

pytestmark = pytest.mark.usefixtures("in_tmp_path")
LAYOUTS = {
    "lines": "\n".join,
    "windows": lambda records: "\r\n".join(records) + "\r\n\r\n",
    "array": lambda records: "[" + ",\n".join(records) + "]",
    "loose": lambda records: " " + " ,\n".join(records),
}
each_layout = pytest.mark.parametrize("layout", LAYOUTS.values(), ids=list(LAYOUTS))
USUAL = 60


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(json_blocks, "BLOCK", 200)
    monkeypatch.setattr(json_lines, "FEW_BYTES", 1)
    monkeypatch.setattr(parsed, "USUAL_ROWS", 20)
    monkeypatch.setattr(shelf, "IN_MEMORY", 500)


def read(*texts):
    files = [File(f"{number}.json", Path(write(f"{number}.json", text)), {}) for number, text in enumerate(texts)]
    reader = json_lines.open_reader(files, CsvOptions(), Path.cwd())
    tables = [piece.read(range(len(reader.schema))).table for piece in reader.pieces()]
    return [row for table in tables for row in table.to_pylist()], reader.notes


# How the usual value and one late value are written, and how each is then read.
LATE = [
    ('"a"', '"2026-01-01"', "a", "2026-01-01"),
    ("null", '"2026-01-01T10:00:00"', None, "2026-01-01T10:00:00"),
    ("1", "0.5", 1.0, 0.5),
    ("1", '"1"', "1", "1"),
    ("1.50", '"n/a"', "1.50", "n/a"),
    ("true", "1", "true", "1"),
    ('"a"', '{"b": [1.10, "é"]}', "a", '{"b":[1.10,"é"]}'),
    ("0.5", "999999999999999", 0.5, 999999999999999.0),
    ("0.5", "9007199254740993", "0.5", "9007199254740993"),
    ("0.5", "0.1234567890123456789", "0.5", "0.1234567890123456789"),
    ("0.5", "1234567890123.456789", "0.5", "1234567890123.456789"),
    ("0.5", "12345678901234567.89", "0.5", "12345678901234567.89"),
    ("0.5", "1e-999", "0.5", "1e-999"),
    ("0.5", "9e308", "0.5", "9e308"),
    ("0.5", "1e-300", 0.5, 1e-300),
    ("0.5", "-Infinity", 0.5, float("-inf")),
    ("-1", "18446744073709551615", Decimal(-1), Decimal(2**64 - 1)),
    ("18446744073709551615", '"7"', "18446744073709551615", "7"),
    ("1", "18446744073709551616", "1", "18446744073709551616"),
    ("[]", "[[1]]", [], [[1]]),
    ("{}", '{"a": 1}', {"a": None}, {"a": 1}),
    ('{"a": [null, null]}', '{"b": 1}', {"a": [None, None], "b": None}, {"a": None, "b": 1}),
    ('[{"x": 1}]', '[{"x": "a"}]', [{"x": "1"}], [{"x": "a"}]),
]


@pytest.mark.parametrize(("usual", "late", "read_usual", "read_late"), LATE)
def test_one_late_value_decides_the_type(usual, late, read_usual, read_late):
    written = [usual] * USUAL + [late] + [usual] * USUAL
    rows, _ = read("\n".join(f'{{"x": {value}}}' for value in written))
    assert repr([row["x"] for row in rows]) == repr([read_usual] * USUAL + [read_late] + [read_usual] * USUAL)


def test_a_long_integer_and_a_fraction_that_lie_far_apart():
    written = ["1"] * USUAL + ["9007199254740993"] + ["1"] * USUAL + ["0.5"]
    assert [row["x"] for row in read("\n".join(f'{{"x": {value}}}' for value in written))[0]] == written


@each_layout
def test_text_that_looks_like_structure_is_text(layout):
    draw = random.Random(0)
    marks = ['"', "\\", "{", "}", "[", "]", ",", "\n", "é", '"n": 1', "😀"]
    records = [{"text": "".join(draw.choices(marks, k=4)), "n": row, "in": [{"n": row}]} for row in range(200)]
    records[0]["n"] = "first"
    rows, _ = read(layout([json.dumps(record, ensure_ascii=draw.random() < 0.5) for record in records]))
    assert rows == [record | {"n": str(record["n"])} for record in records]


@each_layout
def test_python_reads_only_the_records_that_teach_something(layout, monkeypatch):
    sizes = []
    records_of = json_lines.records_of
    monkeypatch.setattr(json_blocks, "BLOCK", 2**20)
    monkeypatch.setattr(json_lines, "records_of", lambda block: sizes.append(len(block.text)) or records_of(block))
    records = [{"id": 2**60 + row, "day": "2026-01-01", "x": row / 7, "mixed": row} for row in range(2000)]
    records[900]["mixed"] = "n/a"
    rows, _ = read(layout(list(map(json.dumps, records))))
    assert rows == [record | {"mixed": str(record["mixed"])} for record in records]
    assert sum(sizes) < 1000


DAMAGE = {
    '{"a": "CANARY", "a": "b"}': "a key is repeated",
    '{"a": null, "a": "CANARY"}': "a key is repeated",
    '{"a": "CANARY}': "this is not valid JSON",
    '{"a": CANARY}': "this is not valid JSON",
    '{"a": "CANARY\\udc00"}': "this record has half of a character",
    '{"a": "CANARY\0"}': "this holds a zero byte",
    '{"a": "CANARY", }': "JSON has no comma before",
    "null": "each record must be a JSON object",
    '["CANARY"]': "each record must be a JSON object",
}


@each_layout
def test_damage_names_its_line(layout):
    usual = ['{"a": "b"}'] * USUAL
    for record, problem in DAMAGE.items():
        with pytest.raises(dq.DataError, match=f"line {USUAL + 1}: {problem}") as raised:
            read(layout([*usual, record, *usual]))
        assert "CANARY" not in str(raised.value)


def test_an_array_that_is_cut_anywhere_is_damage():
    text = json.dumps([{"a": [row, "]"]} for row in range(15)])
    for size in range(1, len(text)):
        with pytest.raises(dq.DataError, match="line 1"):
            read(text[:size])


def test_a_field_that_is_always_null_in_a_file_is_not_absent_from_it():
    filled = '{"a": 1, "b": 2}\n' * USUAL
    assert read(filled, '{"a": 1, "b": null}\n')[1] == []
    assert read(filled, '{"a": null}\n')[1] == ["absent from some files, and so missing there: 'b'"]
