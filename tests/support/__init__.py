"""Small tables, loaded into any engine."""

import socket
import uuid
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import psycopg
import pyarrow as pa
import pyarrow.parquet as pq
from psycopg import sql

import dq_ops as dq
from dq_ops.backends import ScratchSchema
from dq_ops.conformance.case import arrow_table

ROOT = Path(__file__).parents[2]
POSTGRES_TYPES = {
    "int64": "bigint",
    "int32": "integer",
    "double": "float8",
    "float": "real",
    "string": "text",
    "null": "text",
    "bool": "boolean",
    "date32[day]": "date",
    "time64[us]": "time",
    "duration[us]": "interval",
    "timestamp[us]": "timestamp",
    "timestamp[us, tz=UTC]": "timestamptz",
}


def frame(**columns):
    return pd.DataFrame(columns)


def write(name, body):
    """A file, and the folders above it."""
    (path := Path(name)).parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(body if isinstance(body, bytes) else body.encode())
    return name


def query(url, statement):
    with psycopg.connect(url, autocommit=True) as connection:
        cursor = connection.execute(statement)
        return cursor.fetchall() if cursor.description else None


class Inbox(dq.Reporter):
    """Keeps all that it is sent."""

    text = ""

    def send(self, report):
        self.text += report.model_dump_json()


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def _postgres_type(type):
    if pa.types.is_list(type):
        return _postgres_type(type.value_type) + "[]"
    return "numeric" if pa.types.is_decimal(type) else POSTGRES_TYPES[str(type)]


def to_postgres(table, url):
    name = f"t_{uuid.uuid4().hex}"
    with psycopg.connect(url) as connection:
        columns = (
            sql.SQL(f"{{}} {_postgres_type(field.type)}").format(sql.Identifier(field.name)) for field in table.schema
        )
        connection.execute(sql.SQL(f"CREATE TABLE {name} ({{}})").format(sql.SQL(", ").join(columns)))
        with connection.cursor().copy(f"COPY {name} FROM STDIN") as copy:
            for row in zip(*(column.to_pylist() for column in table.columns), strict=True):
                copy.write_row(row)
    return dq.SqlTable(name, connection=url)


@dataclass
class Engine(ScratchSchema):
    name: str
    folder: Path
    service: object
    schema: ScratchSchema | None = None
    """Of a database whose backend stores the tables."""

    def load(self, data, types=None):
        """From an Arrow table, or from columns and the types that cannot be inferred."""
        table = data if isinstance(data, pa.Table) else arrow_table(data, types)
        if self.schema:
            return self.schema.load(table)
        if self.name == "pandas":
            return table.to_pandas(integer_object_nulls=True)
        if self.name == "postgresql":
            return to_postgres(table, self.service)
        pq.write_table(table, path := str(self.folder / f"{uuid.uuid4().hex}.parquet"))
        return self.service.read.parquet(path) if self.name == "spark" else path
