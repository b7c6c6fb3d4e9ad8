"""A table's first rows in each format. A file is written once, and kept in build/data."""

import gzip
import shutil
from pathlib import Path

import duckdb
import fastavro
import pyarrow as pa
import pyarrow.parquet as pq
import tables

BUILD = Path(__file__).resolve().parent.parent / "build"
DATA = BUILD / "data"
FILES_IN_A_FOLDER = 1000
AVRO_TYPES = {
    pa.bool_(): "boolean",
    pa.int32(): "int",
    pa.int64(): "long",
    pa.float64(): "double",
    pa.string(): "string",
    pa.timestamp("us"): {"type": "long", "logicalType": "local-timestamp-micros"},
}


def cached(name, write):
    path = DATA / name
    if not path.exists():
        DATA.mkdir(parents=True, exist_ok=True)
        partial = DATA / f"partial-{name}"
        write(partial)
        partial.rename(path)
    return path


def parquet(table, rows):
    return cached(f"{table}-{rows}.parquet", lambda path: getattr(tables, table)(rows, path))


def relation(table, rows):
    return duckdb.read_parquet(str(parquet(table, rows)))


def csv(table, rows):
    return cached(f"{table}-{rows}.csv", lambda path: relation(table, rows).write_csv(str(path)))


def gzip_csv(table, rows):
    def write(path):
        with csv(table, rows).open("rb") as plain, gzip.open(path, "wb", compresslevel=6) as packed:
            shutil.copyfileobj(plain, packed)

    return cached(f"{table}-{rows}.csv.gz", write)


def titled_csv(table, rows):
    def write(path):
        with csv(table, rows).open("rb") as plain, path.open("wb") as titled:
            titled.write(b"Monthly extract\n\n")
            shutil.copyfileobj(plain, titled)

    return cached(f"{table}-{rows}-titled.csv", write)


def json_lines(table, rows):
    def write(path):
        relation(table, rows).query("source", f"COPY source TO '{path}' (FORMAT json)")

    return cached(f"{table}-{rows}.jsonl", write)


def avro(table, rows):
    def write(path):
        data = pq.read_table(parquet(table, rows))
        fields = [{"name": field.name, "type": ["null", AVRO_TYPES[field.type]]} for field in data.schema]
        schema = {"type": "record", "name": table, "fields": fields}
        records = (record for batch in data.to_batches(10_000) for record in batch.to_pylist())
        with path.open("wb") as file:
            fastavro.writer(file, schema, records, codec="deflate", sync_interval=64_000)  # blocks as Java writes them

    return cached(f"{table}-{rows}.avro", write)


def excel(table, rows):
    def write(path):
        import xlsxwriter  # it shares strings, as Excel does

        data = pq.read_table(parquet(table, rows))
        with xlsxwriter.Workbook(path, {"default_date_format": "yyyy-mm-dd hh:mm:ss"}) as workbook:
            sheet = workbook.add_worksheet()
            sheet.write_row(0, 0, data.column_names)
            for line, record in enumerate(data.to_pylist(), start=1):
                sheet.write_row(line, 0, record.values())

    return cached(f"{table}-{rows}.xlsx", write)


def folder(table, rows, suffix, write_part):
    def write(path):
        path.mkdir(exist_ok=True)
        data = pq.read_table(parquet(table, rows))
        size = -(-rows // FILES_IN_A_FOLDER)
        for number, start in enumerate(range(0, rows, size)):
            write_part(data.slice(start, size), str(path / f"part-{number:04}.{suffix}"))

    return cached(f"{table}-{rows}-{suffix}", write)


def csv_folder(table, rows):
    return folder(table, rows, "csv", lambda part, path: duckdb.from_arrow(part).write_csv(path))


def parquet_folder(table, rows):
    return folder(table, rows, "parquet", pq.write_table)
