"""JSON and JSON Lines. Types come from every record, and text is never taken for a date or a number."""

import json
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import duckdb

from dq_ops.backends.files.damage import kind_of_damage, require_same_columns
from dq_ops.backends.files.json_records import as_lines, check_lines, is_lines, with_exact_numbers
from dq_ops.backends.files.limits import MOST_COLUMNS, MOST_DEPTH, TOO_DEEP
from dq_ops.backends.files.listing import File
from dq_ops.backends.files.notation import date_hints, sample_rows
from dq_ops.backends.files.read_plan import ReadPlan, SqlReader
from dq_ops.backends.files.reader import Reader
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
class JsonTypes:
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
    for number in keys:
        if not keys[number] <= keys[widest]:
            require_same_columns([files[widest], files[number]], [list(keys[widest]), list(keys[number])])
    absent = sorted(keys[widest] - set.intersection(*keys.values()))
    return [f"absent from some files, and so missing there: {show_all(absent)}"] if absent else []


class Survey(NamedTuple):
    """A row of SURVEY."""

    file_index: int
    """NULL in the row for all the files."""
    structure: str
    all_objects: bool
    records: int
    long_keys: list[str]
    beyond_64_bits: bool
    has_long_fractions: bool


def _paths(files: Sequence[File]) -> str:
    return f"{path_list(file.local for file in files)}, hive_partitioning = false"


def _survey(files: Sequence[File], connection: duckdb.DuckDBPyConnection) -> list[Survey]:
    """One for all the files, then one for each."""
    query = (
        f"SELECT file_index, {SURVEY} FROM read_ndjson_objects({_paths(files)}) "
        "GROUP BY ROLLUP (file_index) ORDER BY file_index NULLS FIRST"
    )
    return [Survey(*row) for row in connection.execute(query).fetchall()]


def _keys(survey: Survey) -> set[str]:
    structure = json.loads(survey.structure)
    return set(structure) if isinstance(structure, dict) else set()


def _read_lines(files: Sequence[File], connection: duckdb.DuckDBPyConnection, scratch: Path) -> ReadPlan:
    whole, *by_file = _survey(files, connection)
    if whole.has_long_fractions:
        files = [with_exact_numbers(file, scratch) for file in files]
        whole, *by_file = _survey(files, connection)
    if not whole.records:
        return ReadPlan("(SELECT NULL WHERE false)", [], files)
    structure = json.loads(whole.structure) if whole.all_objects else None
    if not isinstance(structure, dict):
        check_lines(files)
        raise DataError(f"{files[0].name}: its records have no fields")
    if len(structure) > MOST_COLUMNS:
        raise DataError(f"{files[0].name} has over {MOST_COLUMNS:,} columns")
    odd = _unusable(structure)
    if odd:
        raise DataError(f"{files[0].name} has keys that are empty or differ only in letter case: {show_all(odd)}")
    notes = _agree(files, {survey.file_index: _keys(survey) for survey in by_file})
    lists = [name for name, inner in structure.items() if isinstance(inner, list)]
    if whole.records == 1 and lists:
        notes.append(f"the file is one object, and so one row; rules reach into its lists as {lists[0]}[*].field")
    typing = JsonTypes({_unquoted(key) for key in whole.long_keys}, whole.beyond_64_bits)
    types = {name: typing.of(inner, name) for name, inner in structure.items()}
    as_text = [name for name, type in types.items() if type == "VARCHAR" and structure[name] != "VARCHAR"]
    if as_text:
        notes.append(f"read as text, since no one type holds their values: {show_all(as_text)}")
    columns = ", ".join(f"{quote(name)}: {quote(type)}" for name, type in types.items())
    return ReadPlan(f"read_ndjson({_paths(files)}, columns = {{{columns}}})", list(types), files, notes=notes)


def _date_hints(plan: ReadPlan, connection: duckdb.DuckDBPyConnection) -> dict[str, str]:
    if not plan.names:
        return {}
    first_rows = connection.sql(f"FROM {plan.sql} LIMIT {sample_rows(len(plan.names))}").to_arrow_table()
    return date_hints(first_rows.rename_columns(plan.names))


def read(files: Sequence[File], options: CsvOptions, scratch: Path, connection: duckdb.DuckDBPyConnection) -> ReadPlan:
    texts = [as_utf8(file, options.encoding, scratch) for file in files]
    lines = [file if is_lines(file) else as_lines(file, scratch) for file in texts]
    try:
        found = _read_lines(lines, connection, scratch)
        return replace(found, hints=_date_hints(found, connection), find_damage=lambda: check_lines(lines))
    except duckdb.Error:
        check_lines(lines)
        raise
    except RecursionError:
        raise DataError(f"{files[0].name}: {TOO_DEEP}") from None


def open_reader(
    files: Sequence[File], options: CsvOptions, scratch: Path, connect: Callable[[], duckdb.DuckDBPyConnection]
) -> Reader:
    try:
        return SqlReader(read(files, options, scratch, connect()), connect())
    except duckdb.Error as error:
        raise DataError(f"{files[0].name}: {kind_of_damage(error) or 'it cannot be read'}") from None
