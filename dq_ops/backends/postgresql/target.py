"""PostgreSQL tables. One transaction deletes the partition's old rows and inserts the new."""

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Self

from dq_ops.backends.engine import REASONS
from dq_ops.backends.postgresql import catalog
from dq_ops.backends.postgresql.casts import literal
from dq_ops.backends.postgresql.catalog import TableColumn, TableName, identifier
from dq_ops.backends.postgresql.database import Database
from dq_ops.backends.postgresql.errors import LockTimeoutError, RefusedRowsError
from dq_ops.backends.postgresql.fitting import LONGEST_NAME, Fitting, Label, refuse_unfit_names
from dq_ops.backends.postgresql.replacing import Replacement, has_machinery
from dq_ops.backends.postgresql.selection import Selection
from dq_ops.backends.postgresql.transactions import target_transaction
from dq_ops.backends.postgresql.upload import upload
from dq_ops.backends.quarantine import Owner, not_a_quarantine
from dq_ops.backends.session import Session
from dq_ops.backends.source import Source, positional
from dq_ops.backends.target import PARTITION_COLUMN, Load, Target, earlier_load
from dq_ops.model.errors import DataError, OutageError, RuleError
from dq_ops.model.sql_table import SqlTable

OWNER_COLUMN = "dq_owner"
MAY_ADD_COLUMN = """
SELECT pg_has_role(relowner, 'USAGE') AND NOT relispartition AND reloftype = 0 FROM pg_class WHERE oid = to_regclass(%s)
"""
# A unique index is enforced like a constraint, without being listed as one.
CONSTRAINED_COLUMNS = """
SELECT attname FROM pg_attribute WHERE attrelid = to_regclass(%s) AND (
    EXISTS (SELECT FROM pg_constraint WHERE conrelid = attrelid AND conname = %s AND attnum = ANY(conkey))
    OR EXISTS (
        SELECT FROM pg_index JOIN pg_class i ON i.oid = indexrelid
        WHERE indrelid = attrelid AND relname = %s AND attnum = ANY(indkey)
    )
) ORDER BY attnum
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
    *schema, name = catalog.name_parts(table)
    suffix = "_dq_bad"
    if len(f"{name}{suffix}".encode()) > LONGEST_NAME:
        stored = catalog.folded_parts(table)[-1].encode()[:LONGEST_NAME]
        suffix = f"_{hashlib.sha256(stored).hexdigest()[:8]}{suffix}"
        name = name.encode()[: LONGEST_NAME - len(suffix)].decode(errors="ignore")
    parts = [*schema, name + suffix]
    return ".".join(map(identifier, parts) if '"' in table else parts)


class TableTarget(Target):
    def __init__(
        self, given: SqlTable, load: Load, session: Session, table: TableName, name: str, places: frozenset[str]
    ) -> None:
        self.given = given
        self.load = load
        self.session = session
        self.table = table
        self.name = name
        self._places = places

    @classmethod
    def open(cls, given: SqlTable, load: Load, session: Session) -> Self:
        with target_transaction(session, given.connection, writable=False) as database:
            table = catalog.resolve(database, given.table) or _new_table(database, given.table)
            places = catalog.places_of(database, table)
        return cls(given, load, session, table, f"{database.address}.{table}", places)

    def places(self) -> frozenset[str]:
        return self._places

    def note_blocked(self) -> None:
        self.load = self.load.blocked()

    def quarantine(self) -> object:
        return replace(self.given, table=quarantine_name(self.given.table))

    def holds_partition(self) -> bool:
        transaction = target_transaction(self.session, self.given.connection, writable=False)
        with transaction as database, self._explained(database):
            column = _partition_column(catalog.columns_of(database, self.table.sql))
            if column is None:
                return False
            self._prepare(database)
            return self._has_rows(database, Label.fitted(database, self.load.label, column).condition)

    @contextmanager
    def staged(self, rows: Source) -> Iterator[None]:
        with target_transaction(self.session, self.given.connection, writable=True) as database:
            with self._explained(database), database.savepoint():
                self._write(database, rows)
            yield

    @contextmanager
    def _explained(self, database: Database) -> Iterator[None]:
        try:
            yield
        except RefusedRowsError as error:
            raise DataError(f"cannot write {self.name}: {error}{_culprits(database, error)}") from None
        except LockTimeoutError:
            raise OutageError(
                f"cannot write {self.name}: it stayed locked. If `good_to` and `bad_to` share a foreign key or a "
                "trigger, give them the same connection"
            ) from None
        except (RuleError, DataError) as error:
            if self.name in str(error):
                raise DataError(str(error)) from None
            raise DataError(f"cannot write {self.name}: {error}") from None

    def _prepare(self, database: Database) -> None:
        settings = self.session.context.settings
        database.set("TimeZone", settings.timezone)
        catalog.refuse_hidden_rows(database, self.table, settings.accept_row_security)
        database.set("row_security", "on")  # the table's triggers may write to tables that have policies

    def _has_rows(self, database: Database, condition: str) -> bool:
        return bool(database.value(f"SELECT EXISTS (SELECT FROM {self.table.sql} WHERE {condition})"))

    def _write(self, database: Database, rows: Source) -> None:
        # Two runs of one partition would each delete only what was there before both.
        tables = catalog.tables_beneath(database, self.table)
        locks = (f"pg_advisory_xact_lock(hashtextextended({literal(table.sql)}, 0))" for table in tables)
        database.rows("; ".join(f"SELECT {lock}" for lock in locks))
        self._prepare(database)
        exists = catalog.resolve(database, self.table.sql) is not None
        columns = catalog.columns_of(database, self.table.sql)
        if exists:
            self._refuse_other_rows(database, columns)
            self._claim_quarantine(database, columns)
        if not isinstance(rows, Selection):
            with rows.batches() as reader:
                rows = upload(database, reader, columns, any_value=self.load.is_quarantine)
        refuse_unfit_names(rows.names)
        source = f"({rows.sql}) AS s({', '.join(positional(len(rows.names)))})"
        if not exists:
            self._create(database, source, rows.names)
            columns = catalog.columns_of(database, self.table.sql)
        values = self._fitted(database, source, rows.names, tables)
        ours = "TRUE"
        column = _partition_column(columns)
        if column is not None:
            label = Label.fitted(database, self.load.label, column)
            values[column] = label.value
            ours = label.condition
        if values and self.load.owner:
            owner_column = self._ensure_owner_column(database, tables)
            if owner_column is not None:
                values[owner_column] = f"CAST({literal(self.load.owner.stamp)} AS TEXT)"
        Replacement(database, self.table, tables, ours).run(source, values)

    def _refuse_other_rows(self, database: Database, columns: Sequence[TableColumn]) -> None:
        if _partition_column(columns) is None:
            if not self.load.overwrite:
                raise DataError(
                    f"{self.name} has no way to tell our rows from others: run ALTER TABLE {self.table.sql} "
                    f"ADD COLUMN {PARTITION_COLUMN} text, or pass overwrite=True (--overwrite) to replace all its rows"
                )
        elif self.load.needs_empty_target and self._has_rows(database, f"{PARTITION_COLUMN} IS NOT NULL"):
            owners = self._owners(database, columns)
            awaits_rerun = bool(owners) and all(owner and owner.awaits_rerun for owner in owners)
            if not awaits_rerun:
                raise earlier_load(self.name)

    def _owners(self, database: Database, columns: Sequence[TableColumn]) -> list[Owner | None]:
        """Of the partition's rows, if this is a `bad_to` that records them."""
        column = _partition_column(columns)
        if self.load.owner is None or column is None or _owner_column(columns) is None:
            return []
        ours = Label.fitted(database, self.load.label, column).condition
        stamps = database.rows(f"SELECT DISTINCT {OWNER_COLUMN} FROM {self.table.sql} WHERE {ours}")
        return [Owner.from_stamp(stamp) for (stamp,) in stamps]

    def _claim_quarantine(self, database: Database, columns: Sequence[TableColumn]) -> None:
        column = _partition_column(columns)
        if not self.load.is_quarantine or column is None:
            return
        ours = Label.fitted(database, self.load.label, column).condition
        has_reasons = any(each.name.lower() == REASONS for each in columns)
        if not has_reasons and self._has_rows(database, ours):
            raise not_a_quarantine(self.name)
        if self.load.owner:
            for earlier in self._owners(database, columns):
                self.load.owner.refuse_other(self.name, earlier)

    def _ensure_owner_column(self, database: Database, tables: Sequence[TableName]) -> TableColumn | None:
        """None if the table lacks it and is not ours to alter."""
        columns = catalog.columns_of(database, self.table.sql)
        if any(column.name == OWNER_COLUMN for column in columns):
            return _owner_column(columns)
        if _partition_column(columns) is None or has_machinery(database, tables):
            return None
        if not database.value(MAY_ADD_COLUMN, [self.table.sql]):
            return None
        database.rows(f"ALTER TABLE {self.table.sql} ADD COLUMN {OWNER_COLUMN} text")
        return _owner_column(catalog.columns_of(database, self.table.sql))

    def _create(self, database: Database, source: str, names: Sequence[str]) -> None:
        listed = ", ".join(map(identifier, [*names, PARTITION_COLUMN]))
        database.rows(f"CREATE TABLE {self.table.sql} ({listed}) AS SELECT *, text '' FROM {source} WITH NO DATA")
        database.rows(f"CREATE INDEX ON {self.table.sql} ({PARTITION_COLUMN})")
        if isinstance(self.load.beside, TableTarget):
            for (role,) in database.rows(STRANGERS, [self.table.sql, self.load.beside.table.sql]):
                database.rows(f"REVOKE ALL ON {self.table.sql} FROM {role}")

    def _fitted(
        self, database: Database, source: str, names: Sequence[str], tables: Sequence[TableName]
    ) -> dict[TableColumn, str]:
        """For each of the table's columns that the rows fill, the SQL of its value."""
        shape = database.temporary_name()
        database.rows(f"CREATE TABLE {shape} AS SELECT * FROM {source} WITH NO DATA")
        described = catalog.columns_of(database, shape)
        given = [replace(column, name=name) for column, name in zip(described, names, strict=True)]
        fitting = Fitting(database, self.table, source, given)
        if self.load.is_quarantine:
            return fitting.into_quarantine()
        return fitting.into_table(self.session.context, has_machinery(database, tables))


def _new_table(database: Database, table: str) -> TableName:
    """Where CREATE TABLE would put it, and with its name cut as the server would cut it."""
    *schema, name = catalog.folded_parts(table)
    query = "SELECT coalesce(CAST(%s AS name), current_schema()), CAST(%s AS name)"
    ((found, name),) = database.rows(query, [schema[0] if schema else None, name])
    if found is None:
        raise DataError(f"the role's search_path has no schema for the table {table}; write schema.name")
    return TableName(found, name)


def _partition_column(columns: Sequence[TableColumn]) -> TableColumn | None:
    return next((column for column in columns if column.name == PARTITION_COLUMN), None)


def _owner_column(columns: Sequence[TableColumn]) -> TableColumn | None:
    usable = (column for column in columns if column.declared == "text" and column.may_select and column.may_insert)
    return next((column for column in usable if column.name == OWNER_COLUMN), None)


def _culprits(database: Database, error: RefusedRowsError) -> str:
    columns = [error.column] if error.column else []
    parts = []
    if error.constraint:
        parts.append(f"constraint {error.constraint}")
    if error.schema and error.table:
        table = TableName(error.schema, error.table)
        parts.append(f"table {table}")
        found = database.rows(CONSTRAINED_COLUMNS, [table.sql, error.constraint, error.constraint])
        columns = columns or [name for (name,) in found]
    parts += [f"column {name}" for name in columns]
    return f" ({', '.join(parts)})" if parts else ""
