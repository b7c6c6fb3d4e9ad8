"""The steps that bring an older store up to today's tables."""

from collections.abc import Callable

import sqlalchemy as sa

from dq_ops.history import schema, waiver_log
from dq_ops.model.errors import DataError

PLACE_OF_RUNS = """
    SELECT relnamespace::regnamespace::text, has_schema_privilege(relnamespace, 'CREATE')
    FROM pg_class WHERE oid = 'dq_runs'::regclass
"""
GRANTS_ON_RUNS = """
    SELECT privilege_type, CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END
    FROM pg_class, aclexplode(coalesce(relacl, acldefault('r', relowner)))
    WHERE oid = 'dq_runs'::regclass AND privilege_type IN ('SELECT', 'INSERT', 'UPDATE', 'DELETE')
"""


def _add_in_postgresql(connection: sa.Connection, tables: list[sa.Table]) -> None:
    """Beside the old tables, and with their grants, so that every role can go on as before."""
    place, may_create = connection.exec_driver_sql(PLACE_OF_RUNS).one()
    if not may_create:
        raise DataError(
            f"the history is from an older dq-ops, and this role may not add tables to the schema {place}; "
            "run one check as a role that may"
        )
    connection.execute(sa.select(sa.func.set_config("search_path", place, True)))
    grants = connection.exec_driver_sql(GRANTS_ON_RUNS).all()
    for table in tables:
        table.create(connection)
        for privilege, role in grants:
            if table is not schema.waivers or privilege in ("SELECT", "INSERT"):
                statement = f"GRANT {privilege} ON {table.name} TO {role}"
                connection.exec_driver_sql(statement, execution_options={"no_parameters": True})


def _add_the_logs(connection: sa.Connection) -> None:
    tables = [schema.origins, schema.waivers, schema.alerts]
    if connection.dialect.name == "sqlite":
        schema.metadata.create_all(connection, tables)
        schema.blocked_runs.create(connection)
    else:
        _add_in_postgresql(connection, tables)
    waiver_log.append(connection, waiver_log.in_stored_reports(connection))


# Step n takes a store from version n to n + 1. A new store is made at the last version in one go.
MIGRATIONS: dict[int, Callable[[sa.Connection], None]] = {1: _add_the_logs}


def latest() -> int:
    return len(MIGRATIONS) + 1


def stored_version(connection: sa.Connection) -> int | None:
    if not sa.inspect(connection).has_table(schema.version.name):
        return None
    found: int = connection.execute(sa.select(schema.version.c.version)).scalar_one()
    if found > latest():
        raise DataError(f"the history is of version {found}, from a newer dq-ops; this one knows {latest()}")
    return found


def migrate(connection: sa.Connection) -> None:
    """In a transaction that keeps other writers out."""
    found = stored_version(connection)
    if found is None:
        schema.metadata.create_all(connection)
        connection.execute(schema.version.insert().values(version=latest()))
        return
    for step in range(found, latest()):
        MIGRATIONS[step](connection)
    connection.execute(schema.version.update().values(version=latest()))
