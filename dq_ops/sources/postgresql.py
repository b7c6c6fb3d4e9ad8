"""PostgreSQL: connections, transactions and tables."""

import re
import uuid
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from datetime import timedelta
from typing import Any, cast

import psycopg
import pyarrow as pa
import sqlalchemy
from psycopg.rows import tuple_row

from dq_ops.model.errors import DataError, DataNotFoundError, OutageError, RuleError
from dq_ops.sources.base import Source, positional
from dq_ops.sources.objects import from_objects
from dq_ops.sql import types
from dq_ops.sql.dialects.postgresql import PostgreSql
from dq_ops.sql.types import Type

# SQLSTATE classes: not supported, cardinality, data exception, syntax or access, too complex.
REFUSALS = ("0A", "21", "22", "42", "54")
TYPES: dict[str, tuple[Type, pa.DataType | None]] = {
    "int2": (types.INTEGER, pa.int16()),
    "int4": (types.INTEGER, pa.int32()),
    "int8": (types.INTEGER, pa.int64()),
    "float4": (types.FLOAT32, pa.float32()),
    "float8": (types.DOUBLE, pa.float64()),
    "numeric": (types.ANY_DECIMAL, None),
    "money": (types.ANY_DECIMAL, None),
    **dict.fromkeys(("text", "varchar", "bpchar"), (types.TEXT, pa.string())),
    "bool": (types.BOOLEAN, pa.bool_()),
    "bytea": (Type("binary"), pa.binary()),
    "date": (types.DATE, pa.date32()),
    "time": (types.TIME, pa.time64("us")),
    "timestamp": (types.WALL_CLOCK, pa.timestamp("us")),
    "timestamptz": (types.INSTANT, pa.timestamp("us", "UTC")),
    "interval": (types.DURATION, pa.duration("us")),
}
UNPORTABLE = {
    **dict.fromkeys(("date", "timestamp", "timestamptz"), "NOT isfinite({0})"),
    "interval": "date_trunc('month', {0}) <> '0'",
    "numeric": "{0} = 'NaN'",
}
RESOLVE = """
SELECT nspname, relname FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace WHERE c.oid = to_regclass(%s)
"""
COLUMNS = """
SELECT a.attname, coalesce(item.typname, base.typname), item.oid IS NOT NULL, format_type(a.atttypid, a.atttypmod)
FROM pg_attribute a
JOIN pg_type own ON own.oid = a.atttypid
JOIN pg_type base ON base.oid = CASE WHEN own.typtype = 'd' THEN own.typbasetype ELSE own.oid END
LEFT JOIN pg_type item ON item.oid = base.typelem AND base.typcategory = 'A'
WHERE a.attrelid = to_regclass(%s) AND a.attnum > 0 AND NOT a.attisdropped ORDER BY a.attnum
"""


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def name_parts(table: str) -> list[str]:
    parts = re.findall(r'"((?:[^"]|"")+)"|([^."]+)', table)
    if not 1 <= len(parts) <= 2 or "\0" in table:
        raise DataError(f"{table!r} is not a table's name; write name or schema.name")
    return [quoted.replace('""', '"') or bare for quoted, bare in parts]


@contextmanager
def database_errors() -> Iterator[None]:
    """The server's own text may quote a cell or a password, so only its kind is passed on."""
    try:
        yield
    except (psycopg.Error, sqlalchemy.exc.DBAPIError) as raised:
        error = getattr(raised, "orig", raised)
        kind, state = type(error).__name__, getattr(error, "sqlstate", None) or ""
        if state.startswith(REFUSALS):
            raise RuleError(f"the engine refused it: {kind}") from None
        if isinstance(error, psycopg.DataError | psycopg.IntegrityError):
            raise DataError(f"PostgreSQL or its driver refused a value: {kind}") from None
        if state == "57014":
            raise OutageError("PostgreSQL cancelled a query: it ran past the timeout") from None
        clues = "Connection refused|password authentication failed|does not exist|timeout expired|resolve host"
        cause = re.search(clues, str(error)) if not state else None
        raise OutageError(f"PostgreSQL failed: {kind}{f' ({cause[0]})' if cause else ''}") from None


class Database:
    """One connection, and one transaction on it: our own, or a savepoint in the caller's."""

    def __init__(self, given: Any, cleanup: ExitStack, timeout: timedelta | None, writable: bool) -> None:
        self.writable = writable
        self.on_commit: list[str] = []
        with database_errors():
            self.connection = _connect(given, cleanup)
        info = self.connection.info
        self.address = f"postgres://{'localhost' if info.host.startswith('/') else info.host}:{info.port}/{info.dbname}"
        self._settings_before: dict[str, str] = {}
        cleanup.enter_context(self._transaction())
        self.set("jit", "off")
        for name, value in (("extra_float_digits", "1"), ("array_nulls", "on")):  # so that text reads back unchanged
            self.set(name, value)
        if not writable:
            self.set("transaction_read_only", "on")
        if timeout:
            self.set("statement_timeout", str(max(timeout // timedelta(milliseconds=1), 1)))
        self.one_snapshot = self.rows("SHOW transaction_isolation")[0][0] in ("repeatable read", "serializable")

    def set(self, name: str, value: str) -> None:
        """Change a setting for our part of the transaction."""
        self._settings_before.setdefault(name, self.rows("SELECT current_setting(%s)", [name])[0][0])
        with database_errors():
            self.connection.execute("SELECT set_config(%s, %s, true)", [name, value])

    @contextmanager
    def setting(self, name: str, value: str) -> Iterator[None]:
        self.set(name, value)
        try:
            yield
        finally:
            self.set(name, self._settings_before[name])

    @contextmanager
    def _transaction(self) -> Iterator[None]:
        """It leaves the caller's settings as they were: a check by rolling back, and a write by setting them again."""
        ours = self.connection.info.transaction_status == psycopg.pq.TransactionStatus.IDLE
        with database_errors(), self.connection.transaction(force_rollback=not self.writable):
            if ours:  # a writer must see what an earlier one has just committed
                level = b"READ COMMITTED" if self.writable else b"REPEATABLE READ"
                self.connection.execute(b"SET TRANSACTION ISOLATION LEVEL " + level)
            yield
            for statement in self.on_commit:
                self.rows(statement)
            for name, value in self._settings_before.items() if self.writable else ():
                self.set(name, value)

    def rows(self, sql: str, params: Sequence[Any] | None = None) -> list[tuple[Any, ...]]:
        """In a savepoint, so that a query that fails aborts nothing else."""
        with (
            database_errors(),
            self.connection.transaction(),
            psycopg.Cursor(self.connection, row_factory=tuple_row) as cursor,
        ):
            cursor.execute(sql.encode(self.connection.info.encoding), params, prepare=False)
            return cursor.fetchall() if cursor.description else []

    def temporary_name(self) -> str:
        """For a table that lasts no longer than our part of the transaction."""
        table = f"pg_temp.dq_{uuid.uuid4().hex}"
        self.on_commit.append(f"DROP TABLE {table}")
        return table

    def resolve(self, table: str) -> tuple[str, str] | None:
        """The schema and the name: as written, or else in lower case as unquoted SQL would have it."""
        for parts in (name_parts(table), name_parts(table if '"' in table else table.lower())):
            if found := self.rows(RESOLVE, [".".join(map(identifier, parts))]):
                return found[0][0], found[0][1]
        return None


def _connect(given: Any, cleanup: ExitStack) -> "psycopg.Connection[Any]":
    if isinstance(given, psycopg.Connection):
        return given
    if isinstance(given, str | sqlalchemy.URL):
        try:
            url = sqlalchemy.make_url(given)
        except (sqlalchemy.exc.ArgumentError, ValueError):
            raise DataError("that is not a database URL; write postgresql://user:password@host:5432/database") from None
        if "@" in (url.host or "") or "@" in (url.database or ""):
            raise DataError("the URL's password has a special character; write @ as %40 and / as %2F")
        _refuse_untested(url.get_backend_name())
        options = {} if "connect_timeout" in url.query else {"connect_timeout": 15}
        given = sqlalchemy.create_engine(
            url.set(drivername="postgresql+psycopg"), poolclass=sqlalchemy.NullPool, connect_args=options
        )
    if not isinstance(given, sqlalchemy.Engine | sqlalchemy.Connection):
        _refuse_untested(type(given).__module__.partition(".")[0])
    _refuse_untested(given.dialect.name)
    if given.dialect.driver != "psycopg":
        raise DataError(f"the driver {given.dialect.driver} is not supported; use postgresql+psycopg://")
    connection = cleanup.enter_context(given.connect()) if isinstance(given, sqlalchemy.Engine) else given
    driver: Any = connection.connection.driver_connection
    if connection is given and connection.in_transaction() and not driver.autocommit:
        connection.exec_driver_sql("SELECT 1")  # SQLAlchemy's BEGIN is sent with the first statement
    return cast(psycopg.Connection[Any], driver)


def _refuse_untested(database: str) -> None:
    if database not in ("postgresql", "postgres"):
        raise DataError(f"{database} is not supported: dq-ops has been tested only with PostgreSQL, through psycopg 3")


class TableSource(Source):
    def __init__(self, database: Database, table: str, accept_row_security: Sequence[str] = ()) -> None:
        if (found := database.resolve(table)) is None:
            raise DataNotFoundError(f"{database.address} has no table {table}")
        self.database, self.qualified = database, ".".join(map(identifier, found))
        self.dataset = ".".join([database.address, *found])
        self.columns = database.rows(COLUMNS, [self.qualified])
        self.names = [column[0] for column in self.columns]
        self.sql = f"(SELECT * FROM {self.qualified} AS s({', '.join(positional(len(self.names)))}))"

    def type_of(self, position: int) -> Type:
        _, name, is_array, declared = self.columns[position]
        type = TYPES.get(name, (Type("other"),))[0]
        if sized := re.fullmatch(r"numeric\((\d+),(\d+)\)", declared):
            digits, scale = map(int, sized.groups())
            type = Type("decimal", digits, scale) if scale <= digits <= types.MOST_DIGITS else type
        return Type("array", item=type) if is_array else type

    def to_arrow(self, limit: int | None = None) -> pa.Table:
        values = []
        for position, (name, base, is_array, _) in enumerate(self.columns):
            value = f"c{position}"
            unportable = None if is_array else UNPORTABLE.get(base)
            if unportable and self.database.rows(
                f"SELECT 1 FROM {self.sql} t WHERE {unportable.format(value)} LIMIT 1"
            ):
                raise DataError(f"{name} holds infinity, months or NaN, which cannot leave PostgreSQL unchanged")
            if base == "money" or (is_array and base not in TYPES):
                value = f"CAST({value} AS {'NUMERIC' if base == 'money' else 'TEXT'}{'[]' * is_array})"
            values.append(value if base in TYPES or is_array else PostgreSql.templates["read_other"].format(value))
        rows = self.database.rows(f"SELECT {', '.join(values)} FROM {self.sql} t LIMIT {limit or 'ALL'}")
        arrays = []
        for position, (_, base, is_array, _) in enumerate(self.columns):
            type, cells = TYPES.get(base, (None, pa.string()))[1], [row[position] for row in rows]
            arrays.append(
                from_objects(cells) if type is None else pa.array(cells, pa.list_(type) if is_array else type)
            )
        return pa.table(arrays, names=self.names)
