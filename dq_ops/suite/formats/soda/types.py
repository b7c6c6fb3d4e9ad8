"""A database's name for a type, as the family that a `schema` rule takes."""

from sqlglot import exp
from sqlglot.errors import SqlglotError

Type = exp.DataType.Type
FAMILIES = {
    "integer": exp.DataType.INTEGER_TYPES - {Type.BIT},
    "float": exp.DataType.FLOAT_TYPES,
    "decimal": {Type.DECIMAL, Type.BIGDECIMAL},
    "text": exp.DataType.TEXT_TYPES | {Type.BPCHAR, Type.MEDIUMTEXT, Type.LONGTEXT},
    "boolean": {Type.BOOLEAN},
    "binary": {Type.BINARY, Type.VARBINARY, Type.BLOB},
    "date": {Type.DATE},
    "timestamp": {
        Type.TIMESTAMP,
        Type.TIMESTAMPTZ,
        Type.TIMESTAMPNTZ,
        Type.TIMESTAMPLTZ,
        Type.DATETIME,
        Type.DATETIME2,
    },
    "array": {Type.ARRAY},
    "struct": {Type.STRUCT},
    "map": {Type.MAP},
}
# Snowflake has one type for integers and decimals, and the other name is Soda's own.
BY_NAME = {"number": "number", "timestamp_tz": "timestamp"}


def family_of(name: str, dialect: str | None) -> str | None:
    if name.strip().lower() in BY_NAME:
        return BY_NAME[name.strip().lower()]
    for reader in (dialect or "duckdb", "bigquery", "tsql"):
        try:
            kind = exp.DataType.build(name, dialect=reader).this
        except SqlglotError:
            continue
        return next((family for family, kinds in FAMILIES.items() if kind in kinds), None)
    return None
