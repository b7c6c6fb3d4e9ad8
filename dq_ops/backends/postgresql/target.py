"""PostgreSQL tables as targets: their transactions, and their errors in the user's words."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Self

from dq_ops.backends.postgresql import catalog
from dq_ops.backends.postgresql.appending import was_appended
from dq_ops.backends.postgresql.catalog import TableName
from dq_ops.backends.postgresql.database import Database
from dq_ops.backends.postgresql.destination import Destination
from dq_ops.backends.postgresql.errors import LockTimeoutError, RefusedRowsError
from dq_ops.backends.postgresql.loading import Loading
from dq_ops.backends.postgresql.old_rows import OldRows
from dq_ops.backends.postgresql.quarantine import NOTHING_READ, Quarantine, RowsAsRead, labels, quarantine_name
from dq_ops.backends.postgresql.transactions import target_transaction
from dq_ops.backends.quarantine import Owner
from dq_ops.backends.session import Session
from dq_ops.backends.source import Source
from dq_ops.backends.target import Load, Target
from dq_ops.model.errors import DataError, OutageError, RuleError
from dq_ops.model.sql_table import SqlTable
from dq_ops.sql.table import DATA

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


class TableTarget(Target):
    modes = ("replace", "append", "upsert")

    def __init__(
        self, given: SqlTable, load: Load, session: Session, table: TableName, name: str, places: frozenset[str]
    ) -> None:
        self.given = given
        self.load = load
        self.session = session
        self.table = table
        self.name = name
        self._places = places
        self._seen: RowsAsRead | None = None
        self._start: OldRows | None = None

    @classmethod
    def open(cls, given: SqlTable, load: Load, session: Session) -> Self:
        with target_transaction(session, given.connection, writable=False) as database:
            table = catalog.resolve(database, given.table) or _new_table(database, given.table)
            places = catalog.places_of(database, table)
            target = cls(given, load, session, table, f"{database.address}.{table}", places)
            if load.mode == "replace" and not load.is_quarantine:
                target._note_start(database)
        return target

    def _note_start(self, database: Database) -> None:
        self._start = OldRows()
        # What cannot be read now is refused by the load, in its own words. Undoing gives up the lock on the table,
        # which would hold up another run's ALTER TABLE until this run came to wait for that one.
        with suppress(DataError, RuleError), database.savepoint(undone=True):
            self._prepare(database)
            names = self.session.context.schemas[DATA].names
            self._start = OldRows.of(Destination(database, self.table, self.name), self.load, names)

    def places(self) -> frozenset[str]:
        return self._places

    def note_blocked(self) -> None:
        self.load = self.load.blocked()

    def quarantine(self) -> object:
        return replace(self.given, table=quarantine_name(self.given.table))

    def holds_partition(self) -> bool:
        with self._reading() as destination:
            partition = Quarantine.of(destination, self.load.label)
            if partition is not None:
                return partition.has_rows()
            return self.load.mode == "append" and was_appended(destination, self.load)

    def partitions(self) -> list[str]:
        with self._reading() as destination:
            return labels(destination)

    def partition_rows(self) -> Source | None:
        self._seen = NOTHING_READ
        with self._reading() as destination:
            partition = Quarantine.of(destination, self.load.label)
            if partition is None or not partition.has_rows():
                return None
            partition.claim(None)
            rows, self._seen = partition.read()
        return rows

    def partition_owner(self) -> Owner | None:
        with self._reading() as destination:
            partition = Quarantine.of(destination, self.load.label)
            owners = partition.owners() if partition else []
        return next(filter(None, owners), None)

    @contextmanager
    def _reading(self) -> Iterator[Destination]:
        transaction = target_transaction(self.session, self.given.connection, writable=False)
        with transaction as database, self._explained(database):
            self._prepare(database)
            yield Destination(database, self.table, self.name)

    @contextmanager
    def staged(self, rows: Source) -> Iterator[None]:
        beside = self.load.beside.table if isinstance(self.load.beside, TableTarget) else None
        with target_transaction(self.session, self.given.connection, writable=True) as database:
            with self._explained(database), database.savepoint():
                destination = Destination(database, self.table, self.name)
                for table in destination.tables:  # two runs would each go by what was there before both
                    database.wait_for_turn(table)
                self._prepare(database)
                loading = Loading(destination, self.load, self.session.context, beside, self._seen, self._start)
                written = loading.run(rows)
            yield
        self.written = written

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


def _new_table(database: Database, table: str) -> TableName:
    """Where CREATE TABLE would put it, and with its name cut as the server would cut it."""
    *schema, name = catalog.folded_parts(table)
    query = "SELECT coalesce(CAST(%s AS name), current_schema()), CAST(%s AS name)"
    ((found, name),) = database.rows(query, [schema[0] if schema else None, name])
    if found is None:
        raise DataError(f"the role's search_path has no schema for the table {table}; write schema.name")
    return TableName(found, name)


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
