"""PostgreSQL tables. One transaction deletes the partition's old rows and inserts the new."""

import hashlib
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import pyarrow as pa

from dq_ops.engine.split import Selection
from dq_ops.engine.workspace import Workspace
from dq_ops.executors.postgresql import stored_type
from dq_ops.model.errors import DataError, RuleError
from dq_ops.model.values import show_all
from dq_ops.publishing.batches import as_json, batches
from dq_ops.publishing.targets import PARTITION_COLUMN, Load, Target
from dq_ops.sources.arrow import normalised, portable_type
from dq_ops.sources.postgresql import Database, TableSource, database_errors, identifier, name_parts
from dq_ops.sources.sql_table import SqlTable
from dq_ops.sql.dialects.postgresql import PostgreSql
from dq_ops.sql.table import find_name
from dq_ops.sql.types import TEXT, Type

LONGEST_NAME = 63
COMPARED_AS = {
    **dict.fromkeys(("int2", "int4", "int8", "numeric", "float4", "float8"), "NUMERIC"),
    **dict.fromkeys(("varchar", "bpchar"), "TEXT"),
    **dict.fromkeys(("date", "timestamp", "timestamptz"), "TIMESTAMPTZ"),
    "time": "TIME",
}


def quarantine_name(table: str) -> str:
    """The table for this table's bad rows. A long name is cut to make room, and a digest keeps it apart from others."""
    *schema, name = name_parts(table)
    is_quoted = '"' in table
    suffix = "_dq_bad"
    if len(f"{name}{suffix}".encode()) > LONGEST_NAME:
        stored = (name if is_quoted else name.lower()).encode()[:LONGEST_NAME]
        suffix = f"_{hashlib.sha256(stored).hexdigest()[:8]}{suffix}"
        name = name.encode()[: LONGEST_NAME - len(suffix)].decode(errors="ignore")
    parts = [*schema, name + suffix]
    return ".".join(map(identifier, parts) if is_quoted else parts)


class TableTarget(Target):
    def __init__(self, given: SqlTable, load: Load, workspace: Workspace) -> None:
        self.given, self.partition, self.overwrite, self.workspace = given, load.label, load.overwrite, workspace
        with ExitStack() as stack:
            database = self._database(stack, writable=False)
            parts = name_parts(given.table if '"' in given.table else given.table.lower())
            found = database.resolve(given.table) or [*database.rows("SELECT current_schema()")[0], *parts][-2:]
            self.name, self.qualified = ".".join([database.address, *found]), ".".join(map(identifier, found))

    def _database(self, stack: ExitStack, writable: bool) -> Database:
        if self.workspace.writable:
            return self.workspace.database(self.given.connection)
        return Database(self.given.connection, stack, self.workspace.timeout, writable)

    @contextmanager
    def staged(self, rows: Any) -> Iterator[None]:
        with ExitStack() as stack:
            database = self._database(stack, writable=True)
            try:
                database.set("TimeZone", self.workspace.context.settings.timezone)
                database.set("DateStyle", "ISO")
                # Two runs of one partition would each delete only what was there before both.
                database.rows("SELECT pg_advisory_xact_lock(hashtextextended(%s, 0))", [self.qualified])
                self._insert(database, rows if isinstance(rows, Selection) else self._upload(database, rows))
            except RuleError as error:
                raise DataError(f"cannot write {self.name}: {error}") from None
            yield

    def _upload(self, database: Database, rows: Any) -> Selection:
        with batches(rows, self.workspace.scratch) as reader:
            types = [_column_type(portable_type(field.type)) for field in reader.schema]
            table = database.temporary_name()
            database.rows(f"CREATE TABLE {table} ({', '.join(f'c{n} {type}' for n, type in enumerate(types))})")
            with database_errors(), database.connection.cursor().copy(f"COPY {table} FROM STDIN".encode()) as copy:
                for batch in reader:
                    for row in zip(*map(_cells, batch.columns, types), strict=True):
                        copy.write_row(row)
        return Selection(f"SELECT * FROM {table}", reader.schema.names)

    def _insert(self, database: Database, rows: Selection) -> None:
        if PARTITION_COLUMN in rows.names or any(len(name.encode()) > LONGEST_NAME for name in rows.names):
            raise DataError(f"a column for {self.name} is named {PARTITION_COLUMN}, or has a name over 63 bytes")
        inner = ", ".join(f"c{position}" for position in range(len(rows.names)))
        source = f"({rows.sql}) AS s({inner})"
        if database.resolve(self.qualified) is None:
            names = ", ".join(map(identifier, [*rows.names, PARTITION_COLUMN]))
            database.rows(f"CREATE TABLE {self.qualified} ({names}) AS SELECT *, text '' FROM {source} WITH NO DATA")
            database.rows(f"CREATE INDEX ON {self.qualified} ({PARTITION_COLUMN})")
        target = TableSource(database, self.qualified)
        positions = [find_name(name, target.names) for name in rows.names]
        if None in positions:
            absent = [name for name, position in zip(rows.names, positions, strict=True) if position is None]
            raise DataError(f"{self.name} has no column {show_all(absent)}")
        labelled, label = PARTITION_COLUMN in target.names, PostgreSql().string(self.partition)
        if not (labelled or self.overwrite):
            raise DataError(
                f"{self.name} has no way to tell our rows from others: run ALTER TABLE {self.qualified} "
                f"ADD COLUMN {PARTITION_COLUMN} text, or pass overwrite=True (--overwrite) to replace all its rows"
            )
        columns = [target.columns[position] for position in positions if position is not None]
        names = ", ".join(map(identifier, [column[0] for column in columns] + [PARTITION_COLUMN] * labelled))
        values = [f"CAST(c{n} AS {column[3]})" for n, column in enumerate(columns)]
        self._refuse_changes(database, source, columns)
        database.rows(f"DELETE FROM {self.qualified} WHERE {f'{PARTITION_COLUMN} = {label}' if labelled else 'TRUE'}")
        database.rows(
            f"INSERT INTO {self.qualified} ({names}) SELECT {', '.join(values + [label] * labelled)} FROM {source}"
        )

    def _refuse_changes(self, database: Database, source: str, columns: list[tuple[Any, ...]]) -> None:
        """A cast rounds, cuts short and guesses without a word, and then what is stored is not what was checked."""

        def changes(tests: Iterable[str]) -> bool:
            try:
                return bool(database.rows(f"SELECT 1 FROM {source} WHERE {' OR '.join(tests)} LIMIT 1"))
            except RuleError:
                return True

        tests = {column[0]: _is_changed(f"c{position}", *column[1:]) for position, column in enumerate(columns)}
        if changes(tests.values()):
            names = [name for name, test in tests.items() if changes([test])]
            raise DataError(
                f"{self.name} cannot hold the values of {show_all(names)} unchanged; "
                "widen its type, or declare the column's type and format under the suite's `columns`"
            )


def _is_changed(value: str, base: str, is_array: bool, declared: str) -> str:
    stored, common = f"CAST({value} AS {declared})", None if is_array else COMPARED_AS.get(base)
    if common is None:
        return f"({stored} IS NULL AND {value} IS NOT NULL)"
    before, after = (f"CAST(CAST({each} AS TEXT) AS {common})" for each in (value, stored))
    ambiguous = f" OR CAST({value} AS TEXT) !~ '^ *([0-9]{{4}}-|-?infinity)'" if common == "TIMESTAMPTZ" else ""
    return f"({before} <> {after}{ambiguous})"


def _column_type(type: Type) -> str:
    if type.kind == "array" and type.item == TEXT:
        return "TEXT[]"
    return "JSONB" if type.nested else stored_type(Type(type.kind, zoned=type.zoned) if type.dated else type)


def _cells(array: pa.Array, column_type: str) -> list[Any]:
    if portable_type((array := normalised(array)).type).scale and pa.types.is_timestamp(array.type):
        raise DataError("PostgreSQL would round timestamps that have nanoseconds; round them first")
    cells: list[Any] = array.to_pylist()
    return [None if cell is None else as_json(cell) for cell in cells] if column_type == "JSONB" else cells
