"""Bounds as a condition that PostgreSQL can match with a table's partitions and indexes."""

from collections.abc import Mapping

from dq_ops.backends.postgresql.catalog import TableColumn
from dq_ops.backends.postgresql.database import Database
from dq_ops.backends.postgresql.dialect import PostgreSql
from dq_ops.sql.bounds import EVERY_ROW, Bounds, OnColumn, OneOf, rewritten
from dq_ops.sql.plain import PlainSql

BY_CODE_POINT = ('"C"', '"POSIX"', "ucs_basic")
# Before version 15 there is no datlocprovider, and the C library is the only provider.
DEFAULT_IS_BY_CODE_POINT = """
SELECT datcollate IN ('C', 'POSIX') AND coalesce(to_jsonb(d) ->> 'datlocprovider', 'c') = 'c'
FROM pg_database d WHERE datname = current_database()
"""


class PostgreSqlPlain(PlainSql):
    def __init__(self, database: Database, columns: Mapping[int, TableColumn]) -> None:
        # Money is read as a number, but compares only with money.
        names = {position: f"c{position}" for position, column in columns.items() if column.base != "money"}
        super().__init__(names, PostgreSql().string)
        self._database = database
        self._described = columns

    def condition(self, bounds: Bounds) -> str | None:
        if self._database.encoding != "UTF8":  # it may lack a character, and would then refuse the query
            bounds = rewritten(bounds, _if_ascii)
        return super().condition(bounds)

    def orders_text(self, column: int) -> bool:
        described = self._described[column]
        if described.base == "bpchar" or self._database.encoding != "UTF8":
            return False
        if described.collation == '"default"':
            return bool(self._database.value(DEFAULT_IS_BY_CODE_POINT))
        return described.collation in BY_CODE_POINT


def _if_ascii(leaf: OnColumn) -> Bounds:
    if isinstance(leaf, OneOf) and not all(str(value).isascii() for value in leaf.values):
        return EVERY_ROW
    return leaf
