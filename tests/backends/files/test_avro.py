"""Avro through the native decoder, and through fastavro where that cannot give the values exactly."""

import io
import multiprocessing
from datetime import UTC, date, datetime, time
from decimal import Decimal
from pathlib import Path

import fastavro
import pyarrow.parquet as pq
import pytest
from support import write

import dq_ops as dq
from dq_ops.backends.files import avro

pytestmark = pytest.mark.usefixtures("in_tmp_path")
SYNC = b"0123456789abcdef"
ANY_ROWS = [dq.RowCount(min=0)]
UUID = "123e4567-e89b-12d3-a456-426614174000"


def logical(type, name, /, **more):
    return {"type": type, "logicalType": name, **more}


def content(types, records, codec="null"):
    schema = {"type": "record", "name": "row", "fields": [{"name": name, "type": type} for name, type in types.items()]}
    written = io.BytesIO()
    fastavro.writer(written, schema, records, codec, sync_interval=100, sync_marker=SYNC)
    return written.getvalue()


def published(path):
    dq.publish(path, ANY_ROWS, "out.parquet")
    return pq.read_table("out.parquet").to_pylist(maps_as_pydicts="strict")


MONEY = logical("bytes", "decimal", precision=38, scale=2)
MOMENT = datetime(1, 1, 2, 3, 4, 5, 6000)
COLUMNS = {
    "int": ("int", [-(2**31), 2**31 - 1]),
    "bytes": ("bytes", [b"", b"\xff\0"]),
    "enum": ({"type": "enum", "name": "side", "symbols": ["buy", "sell"]}, ["sell", "buy"]),
    "money": (MONEY, [Decimal(f"{cents}e-2") for cents in (0, -1, 127, 128, -128, -129, 10**38 - 1, 1 - 10**38)]),
    "uuid": (logical("string", "uuid"), [UUID]),
    "day": (logical("int", "date"), [date.min, date.max]),
    "clock": (logical("int", "time-millis"), [time(23, 59, 59, 999000)]),
    "instant": (logical("long", "timestamp-millis"), [MOMENT.replace(tzinfo=UTC)]),
    "wall": (logical("long", "local-timestamp-micros"), [MOMENT]),
    "list": ({"type": "array", "items": [MONEY, "null"]}, [[], [None, Decimal("-1.50")]]),
    "map": ({"type": "map", "values": "side"}, [{}, {"é": "sell"}]),
    "record": ({"type": "record", "name": "inner", "fields": [{"name": "side", "type": "side"}]}, [{"side": "buy"}]),
}


@pytest.mark.parametrize("codec", ["null", "deflate", "snappy", "bzip2", "xz"])
def test_usual_types_are_decoded_natively(codec, monkeypatch):
    monkeypatch.delattr(avro._Decoder, "_records")
    monkeypatch.setattr(avro, "BATCH_BYTES", 300)
    types = {name: ["null", type] for name, (type, _) in COLUMNS.items()}
    records = [
        {name: [*values, None][row % (len(values) + 1)] for name, (_, values) in COLUMNS.items()} for row in range(20)
    ]
    assert published(write("in.avro", content(types, records, codec))) == records


def test_what_the_native_decoder_lacks_is_read_all_the_same():
    fixed = logical("fixed", "decimal", name="cents", size=5, precision=10, scale=2)
    assert published(write("in.avro", content({"x": fixed}, [{"x": Decimal("-1.50")}]))) == [{"x": Decimal("-1.50")}]
    unusual = content({"x": logical("string", "uuid")}, [{"x": UUID.upper()}])
    assert published(write("in.avro", unusual)) == [{"x": UUID}]


def test_files_with_unlike_schemas_get_the_widest_types():
    write("all/a.avro", content({"x": "int", "y": "string"}, [{"x": 1, "y": "a"}]))
    write("all/b.avro", content({"y": "string", "x": "long"}, [{"x": 2**40, "y": "b"}]))
    assert published("all") == [{"x": 1, "y": "a"}, {"x": 2**40, "y": "b"}]


WHOLE = content({"n": "long", "text": "string"}, [{"n": 0, "text": "CANARY"}] * 3)
DAMAGE = {
    "too few records": WHOLE.replace(SYNC + b"\x06", SYNC + b"\x04"),
    "too many records": WHOLE.replace(SYNC + b"\x06", SYNC + b"\x08"),
    "no records": WHOLE.replace(SYNC + b"\x06", SYNC + b"\x00"),
    "not UTF-8": WHOLE.replace(b"CANARY", b"CANARY"[:5] + b"\xff"),
    "a wrong marker": WHOLE[:-1] + b"x",
    "an int that is too large": content({"n": "long"}, [{"n": 2**40}]).replace(b'"long"', b'"int" '),
}


@pytest.mark.parametrize("case", DAMAGE)
def test_damage_is_refused(case):
    with pytest.raises(dq.DataError, match="not a whole Avro file"):
        dq.check(write("in.avro", DAMAGE[case]), ANY_ROWS)


def count_rows(path):
    assert dq.check(path, [dq.NotNull(column="n")]).row_count == 3


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("name", ["in.avro", "in.jsonl", "out.parquet"])
def test_a_forked_child_reads_what_its_parent_has(name):
    published(write("in.avro", WHOLE))
    Path("in.jsonl").write_text('{"n": 1}\n' * 3)
    count_rows(name)
    child = multiprocessing.get_context("fork").Process(target=count_rows, args=[name], daemon=True)
    child.start()
    child.join(60)
    assert child.exitcode == 0
