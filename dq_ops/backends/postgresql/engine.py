"""The `postgresql` engine: queries inside the database, which are read-only unless the run publishes there."""

from collections.abc import Sequence
from itertools import count
from typing import Any

import pyarrow as pa

from dq_ops.backends.engine import Division, Engine, Marking, OnlyFailures
from dq_ops.backends.in_memory import ArrowSource
from dq_ops.backends.postgresql.database import Database
from dq_ops.backends.postgresql.dialect import PostgreSql
from dq_ops.backends.postgresql.errors import PrivilegeError
from dq_ops.backends.postgresql.failures import Failures
from dq_ops.backends.postgresql.selection import DatabaseDivision
from dq_ops.backends.postgresql.source import TableSource
from dq_ops.backends.sent_refs import SentRefs
from dq_ops.backends.source import Source
from dq_ops.model.errors import DataError, RuleError
from dq_ops.sql.table import DATA
from dq_ops.sql.types import Type

MOST_KEPT = 200_000


class PostgreSqlEngine(Engine):
    dialect = PostgreSql()

    def __init__(self, database: Database) -> None:
        super().__init__()
        self.database = database
        self._refs = SentRefs(self._rows)
        self._numbers = count()
        self._in_place: dict[str, TableSource] = {}

    def attach(self, name: str, source: Source, frozen: bool = False) -> Source:
        if isinstance(source, TableSource) and source.engine_name and source.database is self.database:
            self._in_place[name] = source
            self.tables[name] = source.sql
            if source.is_own_copy:
                return source
            if self.database.writable:
                if frozen:
                    source.require_every_column()
                self.tables[name] = self.temporary(f"SELECT * FROM {source.sql} t")
            elif not self.database.one_snapshot:
                self._hold_still(source)
            return source
        held = ArrowSource.fetched_from(source, name)
        self.tables[name] = self._refs.add(held)
        return held

    def _hold_still(self, source: TableSource) -> None:
        """Under READ COMMITTED each query has a snapshot of its own, so writers have to wait for the check."""
        try:
            self.database.rows(f"LOCK TABLE {source.qualified} IN SHARE MODE")
        except (PrivilegeError, RuleError):
            raise DataError(
                f"cannot lock {source.qualified} against writers; use a REPEATABLE READ transaction, or a URL"
            ) from None

    def temporary(self, sql: str) -> str:
        """A copy of a query's rows, for a run that publishes: it is the same however often it is read."""
        table = self.database.temporary_name()
        self.database.rows(f"CREATE TABLE {table} AS {self._refs.put_into(sql)}; ANALYZE {table}")
        return table

    def _rows(self, source: ArrowSource) -> str:
        arrays = [
            f"CAST({self.dialect.string(array_text(array))} AS {stored_type(source.type_of(position))}[])"
            for position, array in source.loaded.items()
        ]
        names = ", ".join(f"c{position}" for position in source.loaded)
        if not arrays:
            return f"SELECT generate_series(1, {source.row_count})"
        return f"SELECT * FROM unnest({', '.join(arrays)}) AS u({names})"

    def fetch(self, sql: str) -> list[tuple[Any, ...]]:
        return self.database.rows(self._refs.put_into(sql))

    def divide(self, marking: Marking) -> Division:
        if not marking.only_bad:
            return DatabaseDivision(self.database, self.temporary(marking.needed_sql), marking)
        table = self._in_place[DATA]
        table.require_every_column()
        return OnlyFailures(Failures(table, self._refs.put_into(marking.needed_sql), marking))

    def keep_few(self, sql: str, names: Sequence[str]) -> str | None:
        """In settings of the transaction, since it can create no table, and keys should not leave the server.

        If there are too many, each query that needs them finds them again.
        """
        settings = {name: f"'dq_ops.kept{next(self._numbers)}'" for name in names}
        stored = ", ".join(
            f"CAST(pg_typeof(array_agg({name})) AS TEXT), "
            f"set_config({setting}, COALESCE(CAST(array_agg({name}) AS TEXT), '{{}}'), true) IS NULL"
            for name, setting in settings.items()
        )
        if self.database.writable:  # the transaction may be the caller's, and go on
            self.database.on_commit += [f"SELECT set_config({setting}, '', true)" for setting in settings.values()]
        with self.database.setting("enable_hashagg", "off"):  # sorting is quicker than a hash table that spills
            ((size, *found),) = self.fetch(f"SELECT count(*), {stored} FROM ({sql} LIMIT {MOST_KEPT + 1}) t")
        if size > MOST_KEPT:
            return None
        array_types = found[::2]
        arrays = [
            f"CAST(current_setting({setting}) AS {type})"
            for setting, type in zip(settings.values(), array_types, strict=True)
        ]
        return f"(SELECT * FROM unnest({', '.join(arrays)}) AS k({', '.join(names)}))"


def stored_type(type: Type) -> str:
    """PostgreSQL's own type for a column of ours."""
    if type.nested or (type.kind == "timestamp" and type.scale):
        raise RuleError("PostgreSQL cannot take nested values or nanoseconds from another engine")
    temporal = {
        "date": "DATE",
        "time": "TIME",
        "duration": "INTERVAL",
        "timestamp": "TIMESTAMPTZ" if type.zoned else "TIMESTAMP",
    }
    return temporal.get(type.kind) or ("TEXT" if type.kind == "other" else PostgreSql().type_name(type))


def array_text(array: pa.Array) -> str:
    def item(value: Any) -> str:
        if value is None:
            return "NULL"
        text = "\\x" + value.hex() if isinstance(value, bytes) else str(value)
        return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'

    return "{" + ",".join(map(item, array.to_pylist())) + "}"
