"""JSON Lines. Types come from every line, and text is never taken for a date or a number."""

import json
from collections.abc import Sequence
from typing import Any

from duckdb import DuckDBPyConnection

from dq_ops.model.errors import DataError
from dq_ops.sources.duck import path_list, quote
from dq_ops.sources.files.listing import File
from dq_ops.sources.files.scan import Scan

LEAVES = {
    "BOOLEAN": "BOOLEAN",
    "DOUBLE": "DOUBLE",
    "BIGINT": "BIGINT",
    "UBIGINT": "DECIMAL(20, 0)",
    "HUGEINT": "DECIMAL(20, 0)",
}


def _type(structure: Any) -> str:
    if isinstance(structure, list):
        return _type(structure[0]) + "[]"
    if not isinstance(structure, dict):
        return LEAVES.get(structure, "VARCHAR")  # values of several types are read as text
    fields = ('"' + name.replace('"', '""') + f'" {_type(inner)}' for name, inner in structure.items())
    return f"STRUCT({', '.join(fields)})"


def scan(files: Sequence[File], connection: DuckDBPyConnection) -> Scan:
    paths = f"{path_list(file.local for file in files)}, hive_partitioning = false"
    ((found,),) = connection.execute(f"SELECT json_group_structure(json) FROM read_ndjson_objects({paths})").fetchall()
    if found is None or json.loads(found) == "NULL":
        return Scan("(SELECT NULL WHERE false)", [])
    if not isinstance(structure := json.loads(found), dict):
        raise DataError(f"{files[0].name}: each line must be a JSON object")
    columns = ", ".join(f"{quote(name)}: {quote(_type(inner))}" for name, inner in structure.items())
    return Scan(f"read_ndjson({paths}, columns = {{{columns}}})", list(structure))
