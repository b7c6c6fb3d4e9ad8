"""A table's name as users write it, and a name as standard SQL quotes it."""

import re

from dq_ops.model.errors import DataError

PART = r'"((?:[^"]|"")+)"|([^."]+)'
SPELLINGS = ("name", "schema.name", "catalog.schema.name")


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def name_parts(table: str, most: int = 2) -> list[str]:
    parts = re.findall(PART, table)
    if not 1 <= len(parts) <= most or "\0" in table:
        raise DataError(f"{table!r} is not a table's name; write {' or '.join(SPELLINGS[:most])}")
    return [quoted.replace('""', '"') or bare for quoted, bare in parts]
