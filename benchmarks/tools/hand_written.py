"""The SQL in suites/, on DuckDB and on Spark. It gives counts and metrics, and no samples."""

import re
from pathlib import Path

import duckdb
import pyarrow as pa


def queries(table):
    """The scan, the key, and the bad rows. The last is only for checking what tools publish, and is never timed."""
    return (Path(__file__).parent.parent / f"suites/{table}.sql").read_text().split(";\n")


def named(rows, suite):
    names = [*(rule["name"] for rule in suite["rules"]), "surplus_copies"]
    return dict(zip(names, (value for row in rows for value in row), strict=True))


def everything(path, suite):
    with duckdb.connect() as connection:
        connection.read_parquet(path).create_view(suite["name"])
        scan, key, bad = [connection.execute(sql).fetchone() for sql in queries(suite["name"])]
    return named([scan, key], suite) | {"bad_rows": bad[0], "bad_rows_without_key": bad[1]}


def frame(data, suite):
    timed = queries(suite["name"])[:2]

    def check():
        with duckdb.connect() as connection:
            connection.register(suite["name"], pa.Table.from_pandas(data))  # faster than handing DuckDB the frame
            return named([connection.execute(sql).fetchone() for sql in timed], suite)

    return check


def spark(data, suite):
    data.createTempView(suite["name"])
    timed = queries(suite["name"])[:2]
    timed = [re.sub(r"regexp_full_match\((\w+), '(.*)'\)", r"regexp_like(\1, '^\2$')", sql) for sql in timed]
    return lambda: named([data.sparkSession.sql(sql).collect()[0] for sql in timed], suite)
