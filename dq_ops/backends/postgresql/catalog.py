"""What PostgreSQL's catalogue says of a table: its name, its columns, where its rows are and who may see them."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from urllib.parse import quote

from dq_ops.backends.engine import REASONS
from dq_ops.backends.postgresql.database import Database
from dq_ops.backends.postgresql.errors import PrivilegeError
from dq_ops.backends.table_names import identifier, name_parts
from dq_ops.model.errors import DataError, RuleError
from dq_ops.model.values import show_all

LONGEST_NAME = 63  # bytes; the server would cut a longer one short
RESOLVE = """
SELECT nspname, relname FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace WHERE c.oid = to_regclass(%s)
"""
# Each step takes off a domain, or the one level of array.
COLUMNS = """
WITH RECURSIVE layers(number, type, modifier, is_array, depth) AS (
    SELECT attnum, atttypid, atttypmod, false, 0
    FROM pg_attribute WHERE attrelid = to_regclass(%s) AND attnum > 0 AND NOT attisdropped
    UNION ALL
    SELECT number, coalesce(item.oid, t.typbasetype), CASE WHEN t.typtype = 'd' THEN t.typtypmod ELSE modifier END,
        is_array OR item.oid IS NOT NULL, depth + 1
    FROM layers JOIN pg_type t ON t.oid = type
    LEFT JOIN pg_type item ON item.oid = t.typelem AND item.typarray = t.oid AND NOT is_array
    WHERE t.typtype = 'd' OR item.oid IS NOT NULL
)
SELECT DISTINCT ON (number) attname, format_type(atttypid, atttypmod),
    CASE WHEN t.typnamespace = CAST('pg_catalog' AS regnamespace) THEN t.typname ELSE '' END,
    format_type(type, -1), format_type(type, modifier), is_array,
    has_column_privilege(attrelid, attnum, 'SELECT'), has_column_privilege(attrelid, attnum, 'INSERT'),
    atthasdef OR attidentity <> '' OR own.typdefault IS NOT NULL,
    attidentity = 'a' OR attgenerated <> '', CAST(CAST(NULLIF(attcollation, 0) AS regcollation) AS TEXT)
FROM layers JOIN pg_type t ON t.oid = type
JOIN pg_attribute ON attrelid = to_regclass(%s) AND attnum = number
JOIN pg_type own ON own.oid = atttypid
ORDER BY number, depth DESC
"""
# What each view's query names: tables, other views and functions.
USES = """
SELECT ev_class AS view, refclassid AS catalogue, refobjid AS used
FROM pg_rewrite r JOIN pg_class v ON v.oid = ev_class AND v.relkind = 'v'
JOIN pg_depend ON classid = CAST('pg_rewrite' AS regclass) AND objid = r.oid
WHERE ev_type = '1' AND refobjid <> ev_class
"""
BENEATH = f"""
WITH RECURSIVE beneath(id) AS (
    SELECT CAST(to_regclass(%s) AS oid)
    UNION
    SELECT lower FROM beneath, LATERAL (
        SELECT inhrelid FROM pg_inherits WHERE inhparent = id
        UNION ALL
        SELECT used FROM ({USES}) uses WHERE view = id AND catalogue = CAST('pg_class' AS regclass)
    ) AS step(lower)
)
SELECT nspname, relname FROM beneath JOIN pg_class c ON c.oid = id JOIN pg_namespace n ON n.oid = relnamespace
WHERE relkind <> 'S'
"""
MAY_HAVE_POLICIES = "SELECT 1 FROM pg_class WHERE oid = to_regclass(%s) AND (relrowsecurity OR relkind = 'v')"
# A view reads as its owner, unless it is a security invoker. The walk stops at whatever the suite accepts.
POLICIES = f"""
WITH RECURSIVE me AS (SELECT oid FROM pg_roles WHERE rolname = current_user),
reads(id, reader, accepted) AS (
    SELECT CAST(to_regclass(%s) AS oid), me.oid, CAST(CAST(%s AS TEXT[]) AS regclass[]) FROM me
    UNION
    SELECT used, CASE WHEN invoker THEN me.oid ELSE relowner END, accepted
    FROM me, reads JOIN pg_class v ON v.oid = id
    JOIN ({USES}) uses ON view = id AND catalogue = CAST('pg_class' AS regclass)
    LEFT JOIN LATERAL (
        SELECT CAST(option_value AS BOOLEAN) FROM pg_options_to_table(reloptions) WHERE option_name = 'security_invoker'
    ) AS options(invoker) ON true
    WHERE id <> ALL(accepted)
)
SELECT DISTINCT nspname || '.' || relname, id = ANY(accepted),
    relrowsecurity AND NOT (rolsuper OR rolbypassrls)
        AND (relforcerowsecurity OR NOT pg_has_role(reader, relowner, 'USAGE')),
    EXISTS (SELECT FROM ({USES}) uses WHERE view = id AND catalogue = CAST('pg_proc' AS regclass))
FROM reads JOIN pg_class c ON c.oid = id JOIN pg_namespace n ON n.oid = relnamespace JOIN pg_roles r ON r.oid = reader
"""
UNIQUE_KEYS = """
SELECT ARRAY(
    SELECT CAST(attname AS TEXT) FROM pg_attribute WHERE attrelid = indrelid AND attnum = ANY(indkey[0:indnkeyatts - 1])
)
FROM pg_index WHERE indrelid = to_regclass(%s) AND indisunique AND indisvalid AND indpred IS NULL AND indexprs IS NULL
ORDER BY indisprimary DESC, indexrelid
"""
SERVER_IDS = [
    "SELECT extract(epoch FROM pg_postmaster_start_time())",  # which every role may ask
    "SELECT system_identifier FROM pg_control_system()",  # which a standby shares with its primary
]


def folded_parts(table: str) -> list[str]:
    """As SQL would have them: in lower case, unless they are quoted."""
    return name_parts(table if '"' in table else table.lower())


@dataclass(frozen=True, order=True)
class TableName:
    schema: str
    name: str

    def __str__(self) -> str:
        return f"{self.schema}.{self.name}"

    @property
    def sql(self) -> str:
        return f"{identifier(self.schema)}.{identifier(self.name)}"


@dataclass(frozen=True)
class TableColumn:
    """`base`, `unsized` and `sized` describe a single value: an array's item, or what a domain stands for."""

    name: str
    declared: str
    """Its type as SQL, such as price[]."""
    base: str
    """Such as numeric or int4. It is empty for a type that is not built in."""
    unsized: str
    """As SQL, such as numeric."""
    sized: str
    """As SQL, such as numeric(6,2)."""
    is_array: bool
    may_select: bool
    may_insert: bool
    has_default: bool
    is_generated: bool
    """Whether only the server may give it a value."""
    collation: str | None
    """As SQL."""

    @property
    def sql(self) -> str:
        return identifier(self.name)

    def collated(self, value: str) -> str:
        """A value of its type, to be compared as the column's own are."""
        return f"({value} COLLATE {self.collation})" if self.collation else value

    def as_reasons(self) -> "TableColumn":
        """In its place, the column that lists the rules that a row fails."""
        return replace(self, name=REASONS, declared="text[]", base="text", unsized="text", sized="text", is_array=True)


def resolve(database: Database, table: str) -> TableName | None:
    """The table of that name as written, or else in lower case."""
    for parts in (name_parts(table), folded_parts(table)):
        found = database.rows(RESOLVE, [".".join(map(identifier, parts))])
        if found:
            return TableName(*found[0])
    return None


def columns_of(database: Database, table: str) -> list[TableColumn]:
    return [TableColumn(*row) for row in database.rows(COLUMNS, [table, table])]


def columns_of_query(database: Database, query: str, names: Sequence[str]) -> list[TableColumn]:
    """Its columns under these names. The query must give them distinct ones of its own."""
    shape = database.temporary_name()
    database.rows(f"CREATE TABLE {shape} AS {query} WITH NO DATA")
    return [replace(column, name=name) for column, name in zip(columns_of(database, shape), names, strict=True)]


def column_named(name: str, columns: Sequence[TableColumn]) -> TableColumn | None:
    return next((column for column in columns if column.name == name), None)


def unique_keys(database: Database, table: TableName) -> list[set[str]]:
    """The columns of each unique index that covers all rows, the primary key first."""
    return [set(names) for (names,) in database.rows(UNIQUE_KEYS, [table.sql])]


def tables_beneath(database: Database, table: TableName) -> list[TableName]:
    """The table itself, its partitions and children, and for a view all that it reads."""
    return sorted({table, *(TableName(*row) for row in database.rows(BENEATH, [table.sql]))})


def identities(database: Database) -> set[tuple[str, str]]:
    """The server and the database, as they know themselves: they have many addresses."""
    servers = []
    for question in SERVER_IDS:
        with suppress(PrivilegeError, RuleError):
            servers.append(str(database.value(question)))
    name = database.value("SELECT current_database()")
    return {(server, name) for server in servers}


def places_of(database: Database, table: TableName) -> frozenset[str]:
    """Tables go by name, since a target may not exist yet."""
    tables = tables_beneath(database, table)
    return frozenset(
        ":".join(quote(part, safe="") for part in ("postgres", *identity, each.schema, each.name))
        for identity in identities(database)
        for each in tables
    )


def refuse_hidden_rows(database: Database, table: TableName, accept: Sequence[str]) -> None:
    """Raise if a policy that the suite does not accept applies to the table, or to one that it is a view of."""
    if not database.rows(MAY_HAVE_POLICIES, [table.sql]):
        return
    found = (resolve(database, name) for name in accept)
    accepted = [each.sql for each in found if each]
    unaccepted = [row for row in database.rows(POLICIES, [table.sql, accepted]) if not row[1]]
    hiding = sorted({name for name, _, has_policy, _ in unaccepted if has_policy})
    if hiding:
        raise DataError(
            f"row-level security may hide rows of {show_all(hiding)} from this role. Use a role that bypasses it, or "
            "if the rows that this role sees are enough, name the table under the suite's `accept_row_security`"
        )
    if not accepted:
        return
    if any(calls_functions for _, _, _, calls_functions in unaccepted):
        # The catalogue does not say what a function reads, so the server is asked while it would still object.
        with database.setting("row_security", "off"):
            database.rows(f"SELECT count(whole.*) FROM {table.sql} AS whole")
    database.set("row_security", "on")
