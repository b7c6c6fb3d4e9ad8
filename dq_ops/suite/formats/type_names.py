"""A database's name for a type, as the family that a `schema` rule takes."""

from sqlglot import exp
from sqlglot.errors import SqlglotError

Type = exp.DataType.Type
FAMILIES = {
    "integer": exp.DataType.INTEGER_TYPES - {Type.BIT},
    "float": exp.DataType.FLOAT_TYPES,
    "decimal": exp.DataType.REAL_TYPES - exp.DataType.FLOAT_TYPES,
    "text": exp.DataType.TEXT_TYPES | {Type.BPCHAR, Type.MEDIUMTEXT, Type.LONGTEXT, Type.UUID},
    "boolean": {Type.BOOLEAN, Type.BIT},
    "binary": {Type.BINARY, Type.VARBINARY, Type.BLOB},
    "date": {Type.DATE, Type.DATE32},
    "timestamp": exp.DataType.TEMPORAL_TYPES - {Type.DATE, Type.DATE32, Type.TIME, Type.TIMETZ},
    "array": exp.DataType.ARRAY_TYPES,
    "struct": {Type.STRUCT},
    "map": {Type.MAP},
}
# Snowflake has one type for integers and decimals, under any of their names. The other name is Soda's own.
BY_NAME = {"number": "number", "timestamp_tz": "timestamp"}
USUAL_DIALECTS = ("bigquery", "snowflake", "tsql")


def family_of(name: str, dialect: str | None) -> str | None:
    bare = name.partition("(")[0].strip().lower()
    if bare in BY_NAME:
        return BY_NAME[bare]
    for reader in (dialect or "duckdb", *USUAL_DIALECTS):
        try:
            kind = exp.DataType.build(name, dialect=reader).this
        except (SqlglotError, ValueError):
            continue
        if kind == Type.DECIMAL and dialect == "snowflake":
            return "number"
        return next((family for family, kinds in FAMILIES.items() if kind in kinds), None)
    return None
