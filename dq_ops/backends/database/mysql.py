"""MySQL and MariaDB, through any of their drivers."""

import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from datetime import datetime, time, timedelta
from decimal import Decimal
from functools import partial
from itertools import count
from typing import Any

import pyarrow as pa

from dq_ops.backends.arrow import INSTANT, WALL_CLOCK, Array, decimal_type
from dq_ops.backends.database.database import Database
from dq_ops.backends.database.errors import driver_error, refused_login, timed_out
from dq_ops.backends.database.relation import TIME, VALUE, Column, Relation, typed
from dq_ops.backends.database.values import plain_array
from dq_ops.backends.table_names import name_parts
from dq_ops.model.errors import DataError, DataNotFoundError, DqError, OutageError

# Some drivers turn a zero date into NULL. Arrow also reads text much faster than any of them.
AS_TEXT = "CAST({0} AS CHAR)"
ZERO_DATES = "zero dates, such as 0000-00-00, or other days that no calendar has"
IS_ZERO_DATE = "{0} < '0001-01-01'"
IS_NO_TIME_OF_DAY = "{0} < '00:00:00' OR {0} >= '24:00:00'"
# The protocol's codes, which are all that describes a query's columns.
TYPE_OF_CODE = {
    1: "tinyint", 2: "smallint", 3: "int", 4: "float", 5: "double", 7: "timestamp", 8: "bigint of either sign",
    9: "mediumint", 10: "date", 11: "time", 12: "datetime", 13: "year", 16: "bit", 0: "decimal", 246: "decimal",
}  # fmt: skip
ORACLES_DRIVER = "mysql"  # the package of mysql-connector-python
IN_TRANSACTION = 1568
NO_TABLE = (1049, 1146)
DENIED = (1044, 1142, 1143, 1370)
# Their messages hold nothing but names.
ONLY_NAMES = (*NO_TABLE, *DENIED, 1046, 1052, 1054, 1060, 1305, 1356, 1582, 1630)
TIMEOUTS = (1969, 3024)
# Beside the client's own, from 2000: too many connections, shutdown, locks, killed, no room, a broken network.
OUTAGES = (1021, 1037, 1040, 1041, 1047, 1053, 1114, 1203, 1205, 1213, 1226, 1317, 1412, 1927, 4031, *range(1152, 1162))


class DeniedError(DataError):
    """The user lacks a privilege."""


class InTransactionError(DataError):
    """The connection has a transaction already."""


def declared_column(name: str, declared: str) -> Column:
    type = re.split(r"[( ]", declared)[0]
    sizes = [int(size) for size in re.findall(r"\d+", declared)]
    dated = partial(typed, name, fetched_as=AS_TEXT, is_spelled=True, misfit=ZERO_DATES, stray=IS_ZERO_DATE)
    match type:
        case "tinyint" if declared == "tinyint(1)":  # how BOOLEAN is stored, though it can hold 2
            return Column(name, [pa.bool_(), pa.int64()], known_type=pa.bool_(), unless="{0} NOT IN (0, 1)")
        case "bit" if sizes == [1]:
            return typed(name, pa.bool_(), fetched_as="{0} + 0")
        case "bit":
            return typed(name, pa.uint64(), fetched_as="CAST({0} AS UNSIGNED)", is_comparable=False)
        case "bigint" if "either sign" in declared:
            return Column(name, [pa.int64(), pa.uint64()], known_type=pa.decimal128(20, 0), is_comparable=True)
        case "bigint" if "unsigned" in declared:
            return typed(name, pa.uint64())
        case "tinyint" | "smallint" | "mediumint" | "int" | "bigint":
            return typed(name, pa.int64())
        case "year":  # it takes a bound of 26 for 2026
            return typed(name, pa.int64(), fetched_as="{0} + 0", is_comparable=False)
        case "decimal":
            return typed(name, decimal_type(*sizes), fetched_as=AS_TEXT, is_spelled=True)
        case "float":  # the server prints only six of its digits
            return typed(name, pa.float32(), fetched_as="{0} + 0e0")
        case "double":
            return typed(name, pa.float64())
        case "date":
            return dated(pa.date32())
        case "datetime":
            return dated(WALL_CLOCK)
        case "timestamp":  # an instant, which is printed in the session's zone
            return dated(INSTANT, fetched_as=f"CONCAT({AS_TEXT}, 'Z')")
        case "time":  # it is also the type of durations
            return Column(name, [TIME, pa.duration("us")], known_type=TIME, stray=IS_NO_TIME_OF_DAY, is_comparable=True)
        case "char" | "varchar" | "tinytext" | "text" | "mediumtext" | "longtext":
            return typed(name, pa.string())
        case "enum" | "set" | "json" | "uuid" | "inet4" | "inet6":
            return typed(name, pa.string(), fetched_as=AS_TEXT, is_comparable=False)
        case "binary" | "varbinary" | "tinyblob" | "blob" | "mediumblob" | "longblob":
            return typed(name, pa.binary())
    return Column(name)


def _text(value: str | bytes) -> str:
    return value if isinstance(value, str) else value.decode()


class MySql(Database):
    quotes = ("`", "`")
    has_limit = True
    paramstyle = "format"
    time_margin = timedelta(0)
    address = "localhost"

    @property
    def is_lost(self) -> bool:
        return not getattr(self.connection, "open", True)

    def abandon(self, cursor: Any) -> None:
        """When it is collected, PyMySQL's would try to read the rest of its rows, and print two tracebacks."""
        result = getattr(cursor, "_result", None)
        if self.is_lost and hasattr(result, "unbuffered_active"):
            cursor._result.unbuffered_active = False

    @property
    def _driver(self) -> str:
        return type(self.connection).__module__.partition(".")[0]

    def with_placeholders(self, sql: str) -> str:
        if self._driver != ORACLES_DRIVER:
            return super().with_placeholders(sql)
        # It would send %% as it is. Only among named values has it a way to write a percent sign.
        numbers = count()
        return re.sub(VALUE, lambda _: f"%({next(numbers)})s", sql.replace("%", "%(percent)%"))

    def execute(self, sql: str, values: Sequence[Any]) -> Any:
        if self._driver != ORACLES_DRIVER or not values:
            return super().execute(sql, values)
        cursor = self.new_cursor()
        cursor.execute(sql, {str(number): value for number, value in enumerate(values)})
        return cursor

    def new_cursor(self) -> Any:
        """One that streams, and gives tuples."""
        cursors = sys.modules.get(f"{self._driver}.cursors")
        if cursors and hasattr(cursors, "SSCursor"):
            return self.connection.cursor(cursors.SSCursor)
        return self.connection.cursor(buffered=False)

    @contextmanager
    def transaction(self) -> Iterator[None]:
        with ExitStack() as undoing:
            for name, value in self._settings().items():
                ((before,),) = self.rows(f"SELECT @@SESSION.{name}")
                self.rows(f"SET SESSION {name} = {VALUE}", [value])
                undoing.callback(self.undo, f"SET SESSION {name} = {VALUE}", [before])
            try:
                self.rows("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
            except InTransactionError:  # the caller's, which a new one would commit
                self.rows("SAVEPOINT dq_ops")
                undoing.callback(self.undo, "ROLLBACK TO SAVEPOINT dq_ops")
            else:
                self.rows("START TRANSACTION WITH CONSISTENT SNAPSHOT, READ ONLY")
                undoing.callback(self.undo, "ROLLBACK")
            yield

    def _settings(self) -> dict[str, Any]:
        ((version, charset),) = self.rows("SELECT version(), @@character_set_client LIMIT 1")
        if not _text(charset).startswith("utf8"):
            raise DataError(f"a connection in {_text(charset)} loses characters; connect with charset=utf8mb4")
        settings: dict[str, Any] = {
            "time_zone": "+00:00",
            "character_set_results": "utf8mb4",
            "sql_auto_is_null": 0,
            "sql_select_limit": 2**64 - 1,
        }
        if _text(charset) != "utf8mb4":
            settings["collation_connection"] = "utf8mb4_general_ci"
        if self.timeout and "mariadb" in _text(version).lower():
            settings["max_statement_time"] = self.timeout.total_seconds()
        elif self.timeout:
            settings["max_execution_time"] = max(self.timeout // timedelta(milliseconds=1), 1)
        return settings

    def translated(self, error: Exception) -> DqError:
        error = driver_error(error)
        code = getattr(error, "errno", None) or next(iter(error.args), None)
        if not isinstance(code, int):
            return super().translated(error)
        if code in ONLY_NAMES:
            message = f"{self.kind} refused the query: {getattr(error, 'msg', error.args[-1])}"
            if code in NO_TABLE:
                return DataNotFoundError(message)
            return DeniedError(message) if code in DENIED else DataError(message)
        if code in (1045, 1698):
            return refused_login(self.kind)
        if code == IN_TRANSACTION:
            return InTransactionError("the connection is in a transaction")
        if code in TIMEOUTS:
            return timed_out(self.kind)
        if code == 0 or 2000 <= code < 3000:
            return OutageError(f"{self.kind} cannot be reached, or dropped the connection: error {code}")
        if code in OUTAGES:
            return OutageError(f"{self.kind} failed: error {code}")
        if code == 1792:
            return DataError("the query must only read, but it writes")
        return DataError(f"{self.kind} refused the query: {'a syntax error' if code == 1064 else f'error {code}'}")

    def table(self, name: str) -> Relation:
        parts = name_parts(name)
        sql = ".".join(map(self.quoted, parts))
        columns = []
        for column, declared, _, _, _, _, extra, privileges, *_ in self.rows(f"SHOW FULL COLUMNS FROM {sql}"):
            if "INVISIBLE" in _text(extra):
                continue
            if "select" in _text(privileges):
                columns.append(declared_column(_text(column), _text(declared)))
            else:
                columns.append(Column(column, refusal=f"the user lacks the SELECT privilege on {column}"))
        database = parts[0] if len(parts) == 2 else self.rows("SELECT database()")[0][0]
        dataset = f"mysql://{self.address}/{database}.{parts[-1]}"
        return Relation(sql, columns, dataset=dataset, hides_columns=self._hides_columns(sql))

    def _hides_columns(self, table: str) -> bool:
        """SHOW leaves out a column on which the user has no privilege."""
        try:
            self.rows(f"SELECT * FROM {table} LIMIT 0")
        except DeniedError:
            return True
        return False

    def columns_of(self, rows: str, values: Sequence[Any] = ()) -> list[Column]:
        """The protocol has the same codes for text and for bytes, so the server is asked which are text."""
        with self.result(f"SELECT * FROM {rows} t WHERE 1 = 0", values) as cursor:
            columns = self.described(cursor)
            cursor.fetchall()  # until then, Oracle's driver takes no other statement
        untyped = [column.name for column in columns if not column.types]
        if not untyped:
            return columns
        asked = ", ".join(f"charset(max(t.{self.quoted(name)}))" for name in untyped)
        (charsets,) = self.rows(f"SELECT {asked} FROM {rows} t WHERE 1 = 0", values)
        texts = {name for name, charset in zip(untyped, charsets, strict=True) if _text(charset) != "binary"}
        # An enum or a UUID has such a code too, and compares in its own way.
        text = partial(typed, type=pa.string(), is_comparable=False)
        return [text(column.name) if column.name in texts else column for column in columns]

    def described(self, cursor: Any) -> list[Column]:
        columns = []
        for name, code, _, length, _, scale, *_ in cursor.description:
            type = TYPE_OF_CODE.get(code, "")
            if type == "decimal" and length and scale is not None:
                type = f"decimal({min(length - bool(scale), 76)},{scale})"  # at most one digit too wide, for the sign
            elif type == "decimal":
                type = ""
            elif type in ("tinyint", "bit"):
                type = f"{type}({length})"
            columns.append(declared_column(name, type))
        return columns

    def can_compare(self, value: Any) -> bool:
        return isinstance(value, int | Decimal | time) or super().can_compare(value)

    def as_param(self, value: Any) -> Any:
        """The drivers drop a zone, and the session's is UTC."""
        if isinstance(value, datetime) and value.tzinfo:
            return (value - (value.utcoffset() or timedelta())).replace(tzinfo=None)
        return value

    as_bound = as_param

    def as_array(self, values: Sequence[Any]) -> Array:
        return plain_array(values)
