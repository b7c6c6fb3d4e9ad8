"""Whatever the source and the type, check, split and publish give one verdict, and publish the source's values."""

import csv
import json
import random
import uuid
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from pathlib import Path

import fastavro
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support import to_postgres

import dq_ops as dq

pytestmark = pytest.mark.usefixtures("in_tmp_path")
DRAWN = 6
FIRST, LAST = datetime(1, 1, 1), datetime(9999, 12, 31, 23, 59, 59, 999999)


def moment(draw):
    return FIRST + timedelta(microseconds=draw.randrange((LAST - FIRST) // timedelta(microseconds=1)))


def instant(draw):
    return moment(draw).replace(tzinfo=UTC)


def decimal(digits, scale):
    return lambda draw: Decimal(f"{draw.randrange(-(10**digits) + 1, 10**digits)}e-{scale}")


def span(draw):
    return timedelta(seconds=draw.randrange(-(10**6), 10**6))


INSTANT = pa.timestamp("us", "UTC")
INSTANTS = [FIRST.replace(tzinfo=UTC), LAST.replace(tzinfo=UTC)]
# For each column: its type, its extremes, and how to draw other values.
COLUMNS = {
    "whole": (pa.int64(), [-(2**63), 2**63 - 1], lambda draw: draw.randrange(2**53, 2**53 + 9)),
    "unsigned": (pa.uint64(), [0, 2**64 - 1], lambda draw: draw.randrange(2**63, 2**63 + 9)),
    "real": (pa.float64(), [5e-324, 1.7976931348623157e308], lambda draw: draw.uniform(-1, 1)),
    "short": (pa.float64(), [0.1], lambda draw: draw.randrange(10**6) / 100),
    "half": (pa.float16(), [0.5], lambda draw: draw.randrange(64) / 4),
    "money": (pa.decimal128(30, 4), [], decimal(30, 4)),
    "wide": (pa.decimal256(50, 2), [], lambda draw: Decimal(10**20 + draw.randrange(9))),
    "text": (pa.string(), ["007", 'a "b",\nc', " é "], lambda draw: "".join(draw.choices("abc\\'", k=4))),
    "flag": (pa.bool_(), [True, False], lambda draw: draw.random() < 0.5),
    "bytes": (pa.binary(), [b"\xff\0"], lambda draw: draw.randbytes(3)),
    "uuid": (pa.uuid(), [], lambda draw: uuid.UUID(int=draw.getrandbits(128))),
    "json": (pa.json_(), ['{"a": 1.10}'], lambda draw: json.dumps([draw.random()])),
    "day": (pa.date32(), [FIRST.date(), LAST.date()], lambda draw: moment(draw).date()),
    "clock": (pa.time64("us"), [time.min, time.max], lambda draw: moment(draw).time()),
    "wall": (pa.timestamp("us"), [FIRST, LAST], moment),
    "instant": (INSTANT, INSTANTS, instant),
    "nanos": (pa.timestamp("ns", "UTC"), [], lambda draw: pd.Timestamp(10**18 + draw.randrange(9), tz=UTC)),
    "span": (pa.duration("s"), [], span),
    "in_list": (pa.list_(INSTANT), [[each] for each in INSTANTS], lambda draw: [instant(draw)]),
    "in_struct": (pa.struct({"x": INSTANT}), [{"x": INSTANTS[1]}], lambda draw: {"x": instant(draw)}),
    "in_map": (pa.map_(pa.string(), INSTANT), [[("x", INSTANTS[0])]], lambda draw: [("x", instant(draw))]),
    "nested_wide": (
        pa.struct({"x": pa.decimal256(50, 2)}),
        [],
        lambda draw: {"x": Decimal(10**20 + draw.randrange(9))},
    ),
    "nested_span": (pa.list_(pa.struct({"x": pa.duration("ms")})), [], lambda draw: [{"x": span(draw)}]),
}
PATHS = {
    "in_list": "in_list[*]",
    "in_struct": "in_struct.x",
    "in_map": "in_map.x",
    "nested_wide": "nested_wide.x",
    "nested_span": "nested_span[*].x",
}
AVRO = {
    "id": "long",
    "whole": "long",
    "real": "double",
    "money": {"type": "bytes", "logicalType": "decimal", "precision": 30, "scale": 4},
    "wide": {"type": "bytes", "logicalType": "decimal", "precision": 50, "scale": 2},
    "text": "string",
    "flag": "boolean",
    "bytes": "bytes",
    "uuid": {"type": "string", "logicalType": "uuid"},
    "day": {"type": "int", "logicalType": "date"},
    "clock": {"type": "long", "logicalType": "time-micros"},
    "instant": {"type": "long", "logicalType": "timestamp-micros"},
    "in_list": {"type": "array", "items": {"type": "long", "logicalType": "timestamp-micros"}},
}
AS_TEXT = ["whole", "unsigned", "short", "money", "wide", "text", "flag", "uuid", "day", "wall", "instant"]
NESTED_INSTANTS = ["in_list", "in_struct", "in_map"]
IN_DATABASES = ["whole", "real", "money", "text", "flag", "day", "wall", "instant"]


def drawn(seed, names):
    """Each row comes twice, and the rules judge only the first, so that every value is also in a good row."""
    draw = random.Random(seed)
    count = DRAWN + 4
    columns = {"id": pa.array(range(2 * count))}
    for name in names:
        type, extremes, another = COLUMNS[name]
        values = [None, *extremes, *(another(draw) for _ in range(count - 1 - len(extremes)))]
        draw.shuffle(values)
        columns[name] = pa.array(values * 2, type)
    return pa.table(columns)


def leaf(value):
    """The one value inside a list, a struct or a map."""
    if isinstance(value, dict):
        return leaf(value["x"])
    if isinstance(value, list | tuple):
        return leaf(value[-1])
    return value


def rule_and_failures(name, values):
    """A rule that turns on the middle value, and the rows that fail it."""
    path = PATHS.get(name, name)
    present = {row: leaf(value) for row, value in enumerate(values) if value is not None}
    middle = sorted(present.values())[len(present) // 2]
    if name == "bytes":
        return {"rule": "not_null", "column": path}, set(range(len(values))) - set(present)
    if name in ("text", "flag", "uuid", "json"):
        rule = {"rule": "not_in_set", "column": path, "values": [middle]}
        return rule, {row for row, value in present.items() if value == middle}
    above = {row for row, value in present.items() if value > middle}
    if isinstance(middle, timedelta):
        return {"rule": "expression", "sql": f"{path} <= INTERVAL '{middle.total_seconds():.0f}' SECOND"}, above
    return {"rule": "in_range", "column": path, "max": middle}, above


def as_parquet(table, **options):
    pq.write_table(table, "in.parquet", row_group_size=7, write_page_checksum=True, **options)
    return "in.parquet"


def as_int96(table):
    return as_parquet(table, use_deprecated_int96_timestamps=True, store_schema=False)


def as_folder(table):
    """The second file has its columns in another order, and the third has no rows and no types."""
    parts = [table[:7], table[7:].select(table.column_names[::-1]), pa.table({n: [] for n in table.column_names})]
    for number, part in enumerate(parts):
        pq.write_table(part, f"in-{number}.parquet")
    return "in-*.parquet"


def as_avro(table):
    fields = [{"name": name, "type": ["null", AVRO[name]]} for name in table.column_names]
    with Path("in.avro").open("wb") as file:
        fastavro.writer(file, {"type": "record", "name": "row", "fields": fields}, table.to_pylist())
    return "in.avro"


def as_csv(table):
    with Path("in.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([table.column_names, *(row.values() for row in table.to_pylist())])
    return "in.csv"


def as_json(table):
    def written(value):
        return f"{value:f}" if isinstance(value, Decimal) else json.dumps(value, default=str)

    with Path("in.jsonl").open("w", encoding="utf-8") as file:
        for row in table.to_pylist():
            print("{" + ", ".join(f'"{name}": {written(value)}' for name, value in row.items()) + "}", file=file)
    return "in.jsonl"


def as_workbook(table):
    book = openpyxl.Workbook()
    for row in [table.column_names, *(list(row.values()) for row in table.to_pylist())]:
        book.active.append(row)
    book.save("in.xlsx")
    return "in.xlsx"


def but(*names):
    return [name for name in COLUMNS if name not in names]


# For each source: the columns that it can hold, and how to store a table in it. Spark is slow, and gets few.
SOURCES = {
    "arrow": (but(), lambda table, service: table),
    "pandas": (but(), lambda table, service: table.to_pandas(types_mapper=pd.ArrowDtype)),
    "objects": (but("half", "json"), lambda table, service: pd.DataFrame(table.to_pydict(), dtype=object)),
    "parquet": (but(), lambda table, service: as_parquet(table)),
    "int96": (["instant", "nanos", *NESTED_INSTANTS], lambda table, service: as_int96(table)),
    "folder": (but(), lambda table, service: as_folder(table)),
    "avro": (list(AVRO)[1:], lambda table, service: as_avro(table)),
    "csv": (AS_TEXT, lambda table, service: as_csv(table)),
    "json": ([*AS_TEXT, "real"], lambda table, service: as_json(table)),
    "excel": (["short", "text", "flag"], lambda table, service: as_workbook(table)),
    "postgresql": ([*IN_DATABASES, "clock"], lambda table, service: to_postgres(table, service("postgres"))),
    "spark frame": (
        ["money", "wall", "instant"],
        lambda table, service: service("spark").read.parquet(f"file:{Path(as_parquet(table)).resolve()}"),
    ),
    "parquet on spark": (["wide", "span", "uuid"], lambda table, service: as_parquet(table)),
    "int96 on spark": (["instant", "in_struct"], lambda table, service: as_int96(table)),
}


def read_as(published, original):
    """Text files keep their text, and some types are text on Spark. Such text must spell the original."""
    if not isinstance(published, str) or isinstance(original, str):
        return published
    if isinstance(original, bool):
        return {"true": True, "false": False}[published.lower()]
    if isinstance(original, date | time):
        return type(original).fromisoformat(published)
    return type(original)(published)


@pytest.mark.parametrize("source", SOURCES)
@pytest.mark.slow
def test_three_verbs_one_verdict_and_the_sources_values(source, request):
    names, store = SOURCES[source]
    table = drawn(source, names)
    judged = len(table) // 2
    rules, failures = [], {}
    for name in names:
        rule, failures[name] = rule_and_failures(name, table[name].to_pylist()[:judged])
        rules.append({**rule, "name": name, "where": f"id < {judged}"})
    suite = {"max_bad_rate": 1, "rules": rules}
    data = store(table, request.getfixturevalue)
    options = {"engine": "spark", "spark": request.getfixturevalue("spark")} if source.endswith("on spark") else {}

    reports = {
        "check": dq.check(data, suite, **options),
        "split": dq.split(data, suite, **options)[2],
        "publish": dq.publish(data, suite, "good.parquet", "bad.parquet", **options),
    }

    for verb, report in reports.items():
        found = {
            name: report[name].message if report[name].status == "error" else report[name].failed for name in names
        }
        assert found == {name: len(rows) for name, rows in failures.items()}, verb
        assert (report.status, report.row_count) == (reports["check"].status, len(table)), verb
    good, bad = (pq.read_table(path).to_pylist() for path in ("good.parquet", "bad.parquet"))
    assert {int(row["id"]) for row in bad} == set().union(*failures.values())
    published = sorted([*good, *bad], key=lambda row: int(row["id"]))
    for name in names:
        originals = [leaf(value) for value in table[name].to_pylist()]
        values = [read_as(leaf(row[name]), original) for row, original in zip(published, originals, strict=True)]
        assert values == originals, name
