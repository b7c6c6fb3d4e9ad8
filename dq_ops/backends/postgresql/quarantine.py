"""A table of bad rows: its name, whose rows it holds, and reading them back."""

import hashlib
from collections.abc import Collection
from dataclasses import dataclass
from typing import Self

from dq_ops.backends.engine import REASONS
from dq_ops.backends.in_memory import ArrowSource
from dq_ops.backends.postgresql import catalog
from dq_ops.backends.postgresql.casts import literal, printed
from dq_ops.backends.postgresql.catalog import LONGEST_NAME, TableColumn, TableName
from dq_ops.backends.postgresql.database import Database
from dq_ops.backends.postgresql.destination import Destination
from dq_ops.backends.postgresql.fitting import Label
from dq_ops.backends.postgresql.selection import fetch_any, fingerprint_in
from dq_ops.backends.quarantine import Owner, not_a_quarantine
from dq_ops.backends.source import positional
from dq_ops.backends.table_names import identifier, name_parts
from dq_ops.backends.target import PARTITION_COLUMN
from dq_ops.model.errors import OutageError

OWNER_COLUMN = "dq_owner"
ABSENT_COLUMN = "dq_absent"
"""The table's columns that a row never had. A replay would otherwise take them for values to empty."""
OUR_COLUMNS = {PARTITION_COLUMN: "text", OWNER_COLUMN: "text", ABSENT_COLUMN: "text[]"}
MAY_ADD_COLUMN = """
SELECT pg_has_role(relowner, 'USAGE') AND NOT relispartition AND reloftype = 0 FROM pg_class WHERE oid = to_regclass(%s)
"""
# Roles that default privileges let into the first table, but that may not read all of the second.
STRANGERS = """
SELECT DISTINCT CASE WHEN grantee = 0 THEN 'PUBLIC' ELSE CAST(CAST(grantee AS regrole) AS TEXT) END
FROM pg_class bad, aclexplode(bad.relacl), pg_class good
WHERE bad.oid = to_regclass(%s) AND good.oid = to_regclass(%s) AND grantee <> bad.relowner
    AND (good.relrowsecurity OR NOT has_table_privilege(grantee, good.oid, 'SELECT'))
"""


def quarantine_name(table: str) -> str:
    """The table for this table's bad rows. A long name is cut to make room, and a digest keeps it apart from others."""
    *schema, name = name_parts(table)
    suffix = "_dq_bad"
    if len(f"{name}{suffix}".encode()) > LONGEST_NAME:
        stored = catalog.folded_parts(table)[-1].encode()[:LONGEST_NAME]
        suffix = f"_{hashlib.sha256(stored).hexdigest()[:8]}{suffix}"
        name = name.encode()[: LONGEST_NAME - len(suffix)].decode(errors="ignore")
    parts = [*schema, name + suffix]
    return ".".join(map(identifier, parts) if '"' in table else parts)


def keep_as_private(database: Database, new: TableName, good: TableName) -> None:
    for (role,) in database.rows(STRANGERS, [new.sql, good.sql]):
        database.rows(f"REVOKE ALL ON {new.sql} FROM {role}")


@dataclass(frozen=True)
class RowsAsRead:
    """What a partition held when it was read."""

    columns: list[TableColumn]
    fingerprint: str


NOTHING_READ = RowsAsRead([], "no rows")


class Quarantine:
    """One partition, whose rows `condition` selects."""

    def __init__(self, destination: Destination, condition: str) -> None:
        self.destination = destination
        self.database = destination.database
        self.table = destination.table
        self.rows = f"{self.table.sql} WHERE {condition}"

    @classmethod
    def of(cls, destination: Destination, label: str) -> Self | None:
        """None unless the table exists, and has dq_partition."""
        column = catalog.column_named(PARTITION_COLUMN, destination.columns())
        if column is None:
            return None
        return cls(destination, Label.fitted(destination.database, label, column).condition)

    def has_rows(self) -> bool:
        return self.database.exists(f"SELECT FROM {self.rows}")

    def owners(self) -> list[Owner | None]:
        """Of the partition's rows, if the table records them."""
        if self._usable(OWNER_COLUMN) is None:
            return []
        stamps = self.database.rows(f"SELECT DISTINCT {OWNER_COLUMN} FROM {self.rows}")
        return [Owner.from_stamp(stamp) for (stamp,) in stamps]

    def claim(self, owner: Owner | None) -> None:
        """Raise if the partition's rows are not this run's to replace."""
        has_reasons = any(column.name.lower() == REASONS for column in self.destination.columns())
        if not has_reasons and self.has_rows():
            raise not_a_quarantine(self.destination.name)
        if owner:
            for earlier in self.owners():
                owner.refuse_other(self.destination.name, earlier)

    def note_new_columns(self, names: list[str]) -> None:
        """The rows that are there now never had these."""
        if names and self.destination.has_rows() and not self.destination.is_indirect and self._ensure(ABSENT_COLUMN):
            self.database.rows(f"UPDATE {self.table.sql} SET {ABSENT_COLUMN} = {ABSENT_COLUMN} || {_array(names)}")

    def own_values(self, filled: Collection[TableColumn], owner: Owner | None) -> dict[TableColumn, str]:
        """What our columns say of rows that fill these."""
        values = {}
        if owner:
            values[OWNER_COLUMN] = f"CAST({literal(owner.stamp)} AS TEXT)"
        absent = [column.name for column in self._data_columns() if column not in filled]
        if absent:
            values[ABSENT_COLUMN] = _array(absent)
        columns = {name: self._ensure(name) for name in values}
        return {column: values[name] for name, column in columns.items() if column}

    def _ensure(self, name: str) -> TableColumn | None:
        """A column of ours. None if the table lacks it and is not ours to alter."""
        if catalog.column_named(name, self.destination.columns()) is None:
            if self.destination.is_indirect or not self.database.value(MAY_ADD_COLUMN, [self.table.sql]):
                return None
            self.database.rows(f"ALTER TABLE {self.table.sql} ADD COLUMN {name} {OUR_COLUMNS[name]}")
        return self._usable(name)

    def _usable(self, name: str) -> TableColumn | None:
        column = catalog.column_named(name, self.destination.columns())
        if column and column.declared == OUR_COLUMNS[name] and column.may_select and column.may_insert:
            return column
        return None

    def _data_columns(self) -> list[TableColumn]:
        return [each for each in self.destination.columns() if each.name not in OUR_COLUMNS and not each.is_generated]

    def _own_columns(self) -> list[TableColumn]:
        """Those that the partition's rows came with, or that somebody has filled in since."""
        columns = self._data_columns()
        if self._usable(ABSENT_COLUMN) is None:
            return columns
        tests = []
        for column in columns:
            is_absent = f"({literal(column.name)} = ANY({ABSENT_COLUMN})) IS TRUE"
            is_unfilled = "TRUE" if column.has_default else f"num_nulls({column.sql}) = 1"
            tests.append(f"bool_and({is_absent} AND {is_unfilled})")
        (lacked,) = self.database.rows(f"SELECT {', '.join(tests)} FROM {self.rows}")
        return [column for column, is_lacked in zip(columns, lacked, strict=True) if not is_lacked]

    def read(self) -> tuple[ArrowSource, RowsAsRead]:
        columns = self._own_columns()
        seen = RowsAsRead(
            columns, self._fingerprint(columns)
        )  # first, so that a change during the fetch is noticed later
        described = {}
        values = []
        for position, column in enumerate(columns):
            is_reasons = column.name.lower() == REASONS
            described[position] = column.as_reasons() if is_reasons else column
            values.append(_reasons_as_array(column) if is_reasons else column.sql)
        named = ", ".join(f"{value} AS {name}" for value, name in zip(values, positional(len(values)), strict=True))
        rows = f"(SELECT {named} FROM {self.rows})"
        source = ArrowSource(fetch_any(self.database, rows, described))
        source.dataset = self.destination.name
        return source, seen

    def refuse_change(self, seen: RowsAsRead) -> None:
        """Nor can anyone change the rows from now on."""
        if seen != NOTHING_READ:
            self.destination.keep_writers_out()
        if self._fingerprint(seen.columns) != seen.fingerprint:
            raise changed_meanwhile(self.destination.name)

    def _fingerprint(self, columns: list[TableColumn]) -> str:
        return fingerprint_in(self.database, self.rows, {column: column.sql for column in columns})


def labels(destination: Destination) -> list[str]:
    column = catalog.column_named(PARTITION_COLUMN, destination.columns())
    if column is None:
        return []
    label = printed(PARTITION_COLUMN, column)
    query = f"SELECT DISTINCT {label} FROM {destination.table.sql} WHERE {PARTITION_COLUMN} IS NOT NULL ORDER BY 1"
    return [found for (found,) in destination.database.rows(query)]


def changed_meanwhile(name: str) -> OutageError:
    return OutageError(f"the partition's rows in {name} changed while this run was reading them; run it again")


def _array(names: list[str]) -> str:
    return f"CAST(ARRAY[{', '.join(map(literal, names))}] AS TEXT[])"


def _reasons_as_array(column: TableColumn) -> str:
    """A user's own table may keep them as JSON, or as the text of an array."""
    if column.base in ("json", "jsonb") and not column.is_array:
        return f"ARRAY(SELECT jsonb_array_elements_text(CAST({column.sql} AS JSONB)))"
    return f"CAST({column.sql} AS TEXT[])"
