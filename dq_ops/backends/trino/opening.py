"""From a dq.SqlTable or a dq.SqlQuery to a source."""

from datetime import date, time
from decimal import Decimal
from typing import Any

from dq_ops.backends import Session
from dq_ops.backends.table_names import name_parts
from dq_ops.backends.trino.cluster import Cluster, TableName, qualified
from dq_ops.backends.trino.columns import Column, column_from
from dq_ops.backends.trino.errors import AccessDeniedError, RefusedQueryError
from dq_ops.backends.trino.source import PlainTrino, TrinoSource
from dq_ops.backends.trino.spelling import string
from dq_ops.model.errors import DataError, SuiteError
from dq_ops.model.sql_table import SqlQuery, SqlTable
from dq_ops.model.values import show_all


def open_source(given: SqlTable | SqlQuery, session: Session) -> TrinoSource:
    connection = given.connection
    key = ("trino", connection if isinstance(connection, str) else id(connection))
    cluster = session.shared(key, lambda: Cluster.open(connection, session, session.options.timeout))
    if isinstance(given, SqlTable):
        return open_table(cluster, given.table)
    from dq_ops.backends.user_query import read_select  # SQLGlot is slow to import

    select = read_select(given, "trino", session.options.params)
    return _open_query(cluster, select.sql(lambda number: _literal(select.values[number])))


def open_table(cluster: Cluster, name: str) -> TrinoSource:
    table = _full_name(cluster, name)
    try:
        columns = _columns(cluster, qualified(table))
    except RefusedQueryError as error:
        raise DataError(f"Trino cannot read {'.'.join(table)}: {error.reason}") from None
    except AccessDeniedError as error:
        raise _naming_columns(error, cluster, table) from None
    source = TrinoSource(cluster, qualified(table), columns, table)
    source.dataset = f"{cluster.address}/{'.'.join(table)}"
    source.version = cluster.hold(table)
    return source


def _naming_columns(denial: AccessDeniedError, cluster: Cluster, table: TableName) -> AccessDeniedError:
    """Trino does not tell a user the names of columns that are denied, only of the others."""
    try:
        allowed = [row[0] for row in cluster.rows(f"SHOW COLUMNS FROM {qualified(table)}")]
    except (DataError, RefusedQueryError):
        return denial
    return AccessDeniedError(
        f"{denial}. The user sees only {show_all(allowed)}; if another column is denied, check these as a dq.SqlQuery"
    )


def _open_query(cluster: Cluster, sql: str) -> TrinoSource:
    rows = f"(\n{sql}\n)"
    if _is_constant(sql):  # Trino would copy each value into each of its uses, and might never finish planning
        rows = f"(SELECT * FROM {rows} WHERE random() >= 0)"
    try:
        return TrinoSource(cluster, rows, _columns(cluster, rows))
    except RefusedQueryError as error:
        place = f", on line {error.location[0] - 1}" if error.location and error.location[0] > 1 else ""
        raise DataError(f"Trino refused the query{place}: {error.reason}") from None


def _is_constant(sql: str) -> bool:
    """Whether the query is known to read no table."""
    import sqlglot

    try:
        query = sqlglot.parse_one(sql, dialect="trino")
    except sqlglot.errors.SqlglotError:
        return False
    named_here = {cte.alias.lower() for cte in query.find_all(sqlglot.exp.CTE)}
    return all(not table.db and table.name.lower() in named_here for table in query.find_all(sqlglot.exp.Table))


def _columns(cluster: Cluster, rows: str) -> list[Column]:
    return [column_from(described, f"c{position}") for position, described in enumerate(cluster.columns_of(rows))]


def _full_name(cluster: Cluster, name: str) -> TableName:
    """In lower case, as Trino has every name, quoted or not."""
    parts = name_parts(name, most=3)
    defaults: list[str] = [cluster.connection.catalog or "", cluster.connection.schema or ""]
    catalog, schema, table = defaults[: 3 - len(parts)] + parts
    if not catalog or not schema:
        raise DataError(f"the connection names no catalog or no schema; write the table as catalog.schema.{table}")
    return catalog.lower(), schema.lower(), table.lower()


def _literal(value: Any) -> str:
    """Trino's protocol has no place for a value outside the query's text."""
    match value:
        case None:
            return "NULL"
        case bytes():
            return f"X'{value.hex()}'"
        case time():
            return f"TIME '{value.isoformat()}'"
        case float():
            return f"DOUBLE '{repr(value).replace('inf', 'Infinity').replace('nan', 'NaN')}'"
        case int() | Decimal() | str() | date():
            return f" {PlainTrino({}, string).literal(value, 0)} "  # apart, since two minus signs start a comment
    raise SuiteError(f"a param of a query on Trino cannot be a {type(value).__name__}")
