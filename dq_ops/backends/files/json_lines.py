"""JSON and JSON Lines. Types come from every record, and text is never taken for a date or a number."""

import json
from collections import Counter
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import duckdb

from dq_ops.backends.files.json_records import TOO_DEEP, as_lines, check_lines, is_lines, with_exact_numbers
from dq_ops.backends.files.limits import MOST_COLUMNS, MOST_DEPTH
from dq_ops.backends.files.listing import File
from dq_ops.backends.files.notation import DATE_HINT, shapes_of
from dq_ops.backends.files.scan import Scan, same_columns
from dq_ops.backends.files.text import as_utf8
from dq_ops.backends.local.connection import path_list, quote
from dq_ops.model.errors import DataError
from dq_ops.model.settings import CsvOptions
from dq_ops.model.values import show_all

LEAVES = {"BOOLEAN": "BOOLEAN", "DOUBLE": "DOUBLE", "BIGINT": "BIGINT", "NULL": '"NULL"'}
HUGE_INTEGER = r"[:,\[]\s*(\d{19,})"
KEY_OF_LONG_INTEGER = r'("(?:[^"\\]|\\.)*")\s*:\s*(?:\[[^"]*[,\s\[]|\[)?-?\d{16,}[,}\]\s]'
# More digits than a double is written with, cents on an amount that leaves it no room, or a size that it lacks.
LONG_FRACTION = r"[:,\[]\s*-?(?:0\.0*[1-9]\d{17}|[1-9][\d.]{18}|\d{14,}\.\d|[\d.]+[eE][+-]?\d{3})"
SURVEY = f"""
    json_group_structure(json),
    bool_and(starts_with(ltrim(json, ' \t'), '{{')),
    count(*),
    flatten(list(DISTINCT regexp_extract_all(json, {quote(KEY_OF_LONG_INTEGER)}, 1))),
    bool_or([n FOR n IN regexp_extract_all(json, {quote(HUGE_INTEGER)}, 1) IF TRY_CAST(n AS BIGINT) IS NULL] <> []),
    bool_or(regexp_matches(json, {quote(LONG_FRACTION)}))
"""


@dataclass(frozen=True)
class Types:
    """From DuckDB's description of the records. Text holds what no one type can hold unchanged."""

    long_keys: Collection[str]
    """Of the fields that hold an integer which a double might round."""
    beyond_64_bits: bool

    def of(self, structure: Any, key: str, depth: int = 1) -> str:
        if depth > MOST_DEPTH:
            raise RecursionError
        if isinstance(structure, list):
            return self.of(structure[0], key, depth + 1) + "[]"
        if not isinstance(structure, dict):
            return self._leaf(structure, key)
        if _unusable(structure) or len(structure) > MOST_COLUMNS:
            return "VARCHAR"
        types = {name.replace('"', '""'): self.of(inner, name, depth + 1) for name, inner in structure.items()}
        return "STRUCT(" + ", ".join(f'"{name}" {type}' for name, type in types.items()) + ")"

    def _leaf(self, found: str, key: str) -> str:
        if found in ("UBIGINT", "HUGEINT"):
            return "DECIMAL(20, 0)" if self.beyond_64_bits else "BIGINT"
        return "VARCHAR" if found == "DOUBLE" and key in self.long_keys else LEAVES.get(found, "VARCHAR")


def _unusable(keys: Collection[str]) -> list[str]:
    spellings = Counter(key.lower() for key in keys)
    return [key for key in keys if not key or spellings[key.lower()] > 1]


def _unquoted(key: str) -> str:
    with suppress(ValueError):  # the pattern may have matched between two strings
        return str(json.loads(key))
    return key


def _agree(files: Sequence[File], keys: dict[int, set[str]]) -> list[str]:
    """Writers leave out fields that are null, so a file may lack some. One that also has others is another table."""
    widest = max(keys, key=lambda number: len(keys[number]))
    for number in (number for number in keys if not keys[number] <= keys[widest]):
        same_columns([files[widest], files[number]], [list(keys[widest]), list(keys[number])])
    absent = sorted(keys[widest] - set.intersection(*keys.values()))
    return [f"absent from some files, and so missing there: {show_all(absent)}"] if absent else []


def _survey(files: Sequence[File], connection: duckdb.DuckDBPyConnection) -> list[Any]:
    """A row for all the files, then one for each."""
    paths = f"{path_list(file.local for file in files)}, hive_partitioning = false"
    query = (
        f"SELECT file_index, {SURVEY} FROM read_ndjson_objects({paths}) "
        "GROUP BY ROLLUP (file_index) ORDER BY file_index NULLS FIRST"
    )
    return connection.execute(query).fetchall()


def _scan(files: Sequence[File], connection: duckdb.DuckDBPyConnection, scratch: Path) -> Scan:
    survey = _survey(files, connection)
    has_long_fractions = survey[0][-1]
    if has_long_fractions:
        files = [with_exact_numbers(file, scratch) for file in files]
        survey = _survey(files, connection)
    (_, found, all_objects, count, long_keys, is_huge, _), *by_file = survey
    paths = f"{path_list(file.local for file in files)}, hive_partitioning = false"
    if not count:
        return Scan("(SELECT NULL WHERE false)", [], files)
    if not all_objects or not isinstance(structure := json.loads(found), dict):
        check_lines(files)
        raise DataError(f"{files[0].name}: its records have no fields")
    if len(structure) > MOST_COLUMNS:
        raise DataError(f"{files[0].name} has over {MOST_COLUMNS:,} columns")
    if odd := _unusable(structure):
        raise DataError(f"{files[0].name} has keys that are empty or differ only in letter case: {show_all(odd)}")
    by_number = {number: json.loads(each) for number, each, *_ in by_file}
    notes = _agree(files, {number: set(each if isinstance(each, dict) else ()) for number, each in by_number.items()})
    if count == 1 and (lists := [name for name, inner in structure.items() if isinstance(inner, list)]):
        notes.append(f"the file is one object, and so one row; rules reach into its lists as {lists[0]}[*].field")
    typing = Types({_unquoted(key) for key in long_keys}, is_huge)
    types = {name: typing.of(inner, name) for name, inner in structure.items()}
    if as_text := [name for name, type in types.items() if type == "VARCHAR" and structure[name] != "VARCHAR"]:
        notes.append(f"read as text, since no one type holds their values: {show_all(as_text)}")
    columns = ", ".join(f"{quote(name)}: {quote(type)}" for name, type in types.items())
    return Scan(f"read_ndjson({paths}, columns = {{{columns}}})", list(types), files, notes=notes)


def _date_hints(scan: Scan, connection: duckdb.DuckDBPyConnection) -> dict[str, str]:
    if not scan.names:
        return {}
    values = [f"CAST(#{number} AS VARCHAR)" for number in range(1, len(scan.names) + 1)]
    columns = shapes_of(connection, scan.sql, values)
    return {name: DATE_HINT for name, column in zip(scan.names, columns, strict=True) if column["date"]}


def scan(files: Sequence[File], options: CsvOptions, scratch: Path, connection: duckdb.DuckDBPyConnection) -> Scan:
    texts = [as_utf8(file, options.encoding, scratch) for file in files]
    lines = [file if is_lines(file) else as_lines(file, scratch) for file in texts]
    try:
        found = _scan(lines, connection, scratch)
        return replace(found, hints=_date_hints(found, connection), find_damage=lambda: check_lines(lines))
    except duckdb.Error:
        check_lines(lines)
        raise
    except RecursionError:
        raise DataError(f"{files[0].name}: {TOO_DEEP}") from None
