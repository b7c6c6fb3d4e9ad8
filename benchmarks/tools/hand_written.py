"""hand_written.sql, on DuckDB and on Spark. It gives counts and metrics, and no samples."""

import re
from pathlib import Path

import duckdb
import pyarrow as pa

QUERIES = (Path(__file__).parent.parent / "hand_written.sql").read_text().split(";\n")


def named(rows, suite):
    names = [*(rule["name"] for rule in suite["rules"]), "surplus_copies"]
    return dict(zip(names, (value for row in rows for value in row), strict=True))


def on_duckdb(attach, suite):
    with duckdb.connect() as connection:
        attach(connection)
        return named([connection.execute(sql).fetchone() for sql in QUERIES], suite)


def file(path, suite):
    return lambda: on_duckdb(lambda connection: connection.read_parquet(path).create_view("lineitem"), suite)


def frame(data, suite):
    # Going through Arrow is faster than handing DuckDB the frame.
    return lambda: on_duckdb(lambda connection: connection.register("lineitem", pa.Table.from_pandas(data)), suite)


def spark(data, suite):
    data.createTempView("lineitem")
    queries = [re.sub(r"regexp_full_match\((\w+), '(.*)'\)", r"regexp_like(\1, '^\2$')", sql) for sql in QUERIES]
    return lambda: named([data.sparkSession.sql(sql).collect()[0] for sql in queries], suite)
