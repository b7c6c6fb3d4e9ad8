"""Values of another kind than their column load where they keep their meaning, as they do in PostgreSQL."""

import random
import struct
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pytest
from support.lakes import ANY_ROWS, LAKES

import dq_ops as dq
from dq_ops.backends import Load
from dq_ops.backends.lake.converting import convert
from dq_ops.backends.target import ColumnHints, Spelling
from dq_ops.model.zones import zone_named

WALL = pa.timestamp("us")
INSTANT = pa.timestamp("us", "UTC")
MONEY = pa.decimal128(10, 2)
WIDE = pa.decimal128(38, 6)
OSLO = {**ANY_ROWS, "timezone": "Europe/Oslo"}
TEN = datetime(2026, 1, 5, 10)
NINE_UTC = datetime(2026, 1, 5, 9, tzinfo=UTC)
(SINGLE_TENTH,) = struct.unpack("f", struct.pack("f", 0.1))
APPEND = {"mode": "append", "partition": "a"}


@pytest.fixture(params=LAKES)
def lake(request, in_tmp_path, monkeypatch):
    return LAKES[request.param](monkeypatch)


def converted(value, type, zone="Europe/Oslo", **spelling):
    load = Load("a", False, False, timezone=zone, hints=ColumnHints(spelling=Spelling(**spelling)))
    stored = convert(load, pa.array([value, None]), type)
    if stored is None:
        return "refused"
    assert (stored.type, stored[1].as_py()) == (type, None)
    return stored[0].as_py()


def test_a_vendors_csv_loads_into_a_typed_table(lake):
    columns = {
        "id": (pa.int32(), "12", 12),
        "counted": (MONEY, "9", Decimal(9)),
        "ratio": (pa.float32(), "0,1", SINGLE_TENTH),
        "declared_ratio": (pa.float32(), "0,1", SINGLE_TENTH),
        "wide": (WIDE, "1.234.567.890.123,456789", Decimal("1234567890123.456789")),
        "day": (pa.date32(), "2026-01-05", TEN.date()),
        "wall": (WALL, "2026-01-05 10:00:00", TEN),
        "declared_wall": (WALL, "2026-01-05 10:00:00", TEN),
        "at": (INSTANT, "2026-01-05 10:00:00", NINE_UTC),
        "paid": (pa.bool_(), "Yes", True),
        "absent": (pa.int32(), "NA", None),
    }
    types, texts, expected = zip(*columns.values(), strict=True)
    lake.create(pa.schema(zip(columns, types, strict=True)).empty_table())
    Path("in.csv").write_text(f"{';'.join(columns)}\n{';'.join(texts)}\n")
    declared = {"counted": "integer", "declared_ratio": "number", "declared_wall": "timestamp"}
    suite = {**OSLO, "csv": {"decimal": ",", "thousands": "."}, "missing_values": ["NA"]}
    suite["columns"] = {name: {"type": type} for name, type in declared.items()}
    assert [lake.load("in.csv", suite, **APPEND) for _ in range(2)] == [(1, 0, 0), (0, 0, 0)]
    assert lake.stored(*columns) == [expected]


def test_a_frame_loads_into_other_types_also_inside_nested_values(lake):
    types = {"id": MONEY, "at": INSTANT, "day": pa.date32(), "items": pa.list_(pa.struct({"on": pa.date32()}))}
    lake.create(pa.schema(types).empty_table())
    midnight = pa.array([datetime(2026, 1, 5)], pa.timestamp("ns"))
    lake.load(pa.table({"id": [9], "at": [TEN], "day": midnight, "items": [[{"on": "2026-01-05"}]]}), OSLO, **APPEND)
    assert lake.stored(*types) == [(Decimal(9), NINE_UTC, TEN.date(), [{"on": TEN.date()}])]


def test_a_refusal_names_every_column_and_its_advice_works(lake):
    lake.create(pa.schema({"id": pa.int32(), "day": pa.date32(), "at": pa.date32(), "code": pa.string()}).empty_table())
    data = pa.table({"id": ["007"], "day": ["05/01/2026"], "at": [TEN], "code": [987654]})
    advice = "'id'.*as an integer.*'day'.*as a date.*`format`.*'at'.*take the time of day off.*'code'.*as text"
    with pytest.raises(dq.DataError, match=advice) as refusal:
        lake.load(data, ANY_ROWS, **APPEND)
    assert "987654" not in str(refusal.value)
    declared = {"id": {"type": "integer"}, "day": {"type": "date", "format": "%d/%m/%Y"}}
    declared["code"] = {"type": "text"}
    data = data.set_column(2, "at", [[TEN.replace(hour=0)]])
    lake.load(data, {**ANY_ROWS, "columns": declared}, **APPEND)
    assert lake.stored(*data.column_names) == [(7, TEN.date(), TEN.date(), "987654")]


def test_what_a_type_would_merge_or_leave_out_is_refused(lake):
    lake.create(pa.schema({"id": MONEY, "s": pa.struct({"a": pa.int64()})}).empty_table())
    spellings = pa.table({"id": ["1.1", "1.10"]})
    with pytest.raises(dq.DataError, match="unique values would become duplicates"):
        lake.load(spellings, [dq.Unique(column="id")], **APPEND)
    with pytest.raises(dq.DataError, match="the same key"):
        lake.load(spellings, ANY_ROWS, mode="upsert")
    with pytest.raises(dq.DataError, match="add the field 'b' to that column in the table"):
        lake.load(pa.table({"id": [1], "s": [{"a": 1, "b": 2}]}), ANY_ROWS, new_columns=True, **APPEND)
    assert lake.stored("id") == []


@pytest.mark.parametrize(
    ("type", "loaded", "refused"),
    [
        (pa.int32(), {" -12 ": -12}, ["007", "+47", "1.5", "0x10", "2147483648", "1,000", "", "1\n", True]),
        (
            MONEY,
            {"+.5": Decimal("0.5"), "1.": 1, "1E3": 1000, "1.5" + "0" * 60: Decimal("1.5"), "-0": 0},
            ["1.234", "123456789", "1e200", "1e-200", "nan", ".", "01.5", str(2**128 + 1)],
        ),
        (pa.decimal128(38, 0), {"9" * 38: 10**38 - 1, "9" * 38 + ".0": 10**38 - 1, "2.00": 2}, ["9" * 39, "0.5"]),
        (pa.decimal128(38, 38), {"0." + "9" * 38: Decimal("0." + "9" * 38), "0": 0}, ["1"]),
        (pa.float32(), {0.1: SINGLE_TENTH, "0.100000000": SINGLE_TENTH}, [0.123456789, "16777217", 1e300, "1e-60"]),
        (pa.float64(), {"+1.5e3": 1500, "-Infinity": float("-inf"), Decimal("0.1"): 0.1}, [str(2**53 + 1), "1e999"]),
        (pa.bool_(), {"T": True, "no": False}, ["2", "yes please", 1]),
        (pa.date32(), {"2026-1-5": TEN.date(), "2026-01-04T23:00Z": TEN.date()}, ["2026-02-30", "01/02/2026", TEN, 5]),
        (
            INSTANT,
            {
                "2026-01-05t9:00 utc": NINE_UTC,
                "2026-01-05 04:00:00.000000000 -05": NINE_UTC,
                date(2026, 1, 5): NINE_UTC - timedelta(hours=10),
                "2026-10-25 02:30": datetime(2026, 10, 25, 1, 30, tzinfo=UTC),
            },
            ["2026-03-29 02:30", "2026-01-05 10:00:00.0000001", "now"],
        ),
        (WALL, {NINE_UTC: TEN, "9999-12-31": datetime(9999, 12, 31)}, [datetime(2026, 10, 25, 0, 30, tzinfo=UTC)]),
        (pa.time64("us"), {"9:05": time(9, 5)}, ["24:00", "9"]),
    ],
)
def test_a_value_keeps_its_one_meaning_or_is_refused(type, loaded, refused):
    assert {value: converted(value, type) for value in loaded} == loaded
    assert {value: converted(value, type) for value in refused} == dict.fromkeys(refused, "refused")


def test_text_is_read_in_the_suites_spelling():
    assert converted("1.000", MONEY, decimal=",") == "refused"
    assert converted("1.000", MONEY, decimal=",", thousands=".") == 1000
    assert converted("1,00", MONEY, thousands=",") == "refused"
    assert converted("n/a", MONEY, missing_pattern="n/.") is None
    assert converted("-999", MONEY, missing_values=("-999",)) == -999


@pytest.mark.parametrize("zone", ["Europe/Oslo", "Australia/Lord_Howe", "America/Asuncion", "Asia/Almaty"])
def test_zones_go_by_the_rules_of_tzdata(zone):
    chance = random.Random(zone)
    start = datetime(2023, 1, 1, tzinfo=UTC)
    moments = [start + timedelta(seconds=chance.uniform(0, 1.2e8)) for _ in range(5000)]
    local = [moment.astimezone(zone_named(zone)) for moment in moments]
    plain = [each for each in local if each.replace(fold=0).utcoffset() == each.replace(fold=1).utcoffset()]
    instants = pa.array([each.astimezone(UTC) for each in plain], INSTANT)
    walls = pa.array([each.replace(tzinfo=None) for each in plain], WALL)
    load = Load("a", False, False, timezone=zone)
    assert (convert(load, instants, WALL), convert(load, walls, INSTANT)) == (walls, instants)
