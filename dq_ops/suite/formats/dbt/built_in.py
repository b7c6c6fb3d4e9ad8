"""The four tests of dbt itself."""

from dq_ops.suite.formats.dbt.arguments import Arguments
from dq_ops.suite.formats.dbt.checks import (
    Check,
    Mapped,
    counted,
    each_duplicate,
    each_row,
    each_value,
    names,
    on,
    query,
)
from dq_ops.suite.formats.dbt.fragments import Term
from dq_ops.suite.formats.quoting import column_sql, literal_sql


def not_null(arguments: Arguments) -> Check:
    column = arguments.column()
    return each_row(f"{column.sql} IS NOT NULL", on("not_null", column))


def unique(arguments: Arguments) -> Check:
    column = arguments.column()
    return each_duplicate([column], f"{column.sql} IS NOT NULL", on("unique", column))


def is_among(column: Term, values: list[object]) -> str:
    return f"{column.sql} IN ({', '.join(map(literal_sql, values))})"


def accepted_values(arguments: Arguments) -> Check:
    column = arguments.column()
    values = arguments.members("values", "quote")
    return each_value(column, is_among(column, values), on("in_set", column, values=values))


def found_in_ref(arguments: Arguments, ref_where: str | None = None, loose: str | None = None) -> Check:
    """`loose` is an OR that the macro puts after its own condition, so that a missing value may be a failure."""
    column = arguments.column()
    field = arguments.column("field")
    ref = arguments.ref("to")
    if names(column, field) and not loose:
        ref_columns = None if field == column else [field.column]
        [rule] = on("foreign_key", column, ref=ref, ref_columns=ref_columns, ref_where=ref_where)
        return counted(rule)
    children = f"SELECT {column.sql} AS id FROM data WHERE {column.sql} IS NOT NULL"
    if loose:
        children += f" AND {loose}"
    parents = f"SELECT {field.sql} AS id FROM {column_sql(ref)}" + (f" WHERE {ref_where}" if ref_where else "")
    return query(f"SELECT child.id FROM ({children}) child ANTI JOIN ({parents}) parent ON child.id = parent.id")


BUILT_IN = {
    "not_null": Mapped("not_null", not_null),
    "unique": Mapped("unique", unique, "A threshold counts values, so it makes a `query`."),
    "accepted_values": Mapped("in_set", accepted_values, "A threshold counts values, so it makes a `query`."),
    "relationships": Mapped("foreign_key", found_in_ref),
}
