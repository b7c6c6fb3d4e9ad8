"""Which of a table's rows are a load's partition."""

from dataclasses import dataclass
from datetime import date, datetime, time
from decimal import Decimal
from typing import Any

import pyarrow as pa

from dq_ops.backends.arrow import cast_exactly, portable_type
from dq_ops.backends.fitting import matched
from dq_ops.backends.target import PARTITION_COLUMN, Load
from dq_ops.model.errors import DataError
from dq_ops.model.values import parse_number, parse_time
from dq_ops.model.zones import zone_named
from dq_ops.sql import times
from dq_ops.sql.expr import lit
from dq_ops.sql.members import BOOLEANS
from dq_ops.sql.types import decode


@dataclass(frozen=True)
class Partition:
    """The rows in which a column has one value."""

    column: str
    """As the table names it."""
    value: pa.Scalar
    """In the column's type, and never null."""


def partition_in(target: str, schema: pa.Schema, load: Load) -> Partition | None:
    """By `partition_column`, or else by our own column. None if the table has no way to tell partitions apart."""
    if load.partition_column is None and PARTITION_COLUMN not in schema.names:
        return None
    wanted = load.partition_column or PARTITION_COLUMN
    (position,) = matched(schema.names, [wanted])
    if position is None:
        raise DataError(f"{target} has no column {wanted!r}, which `partition_column` names")
    field = schema.field(position)
    return Partition(field.name, partition_value(target, field, load))


def rows_to_replace(target: str, schema: pa.Schema, load: Load) -> Partition | None:
    """Of an existing table, in the mode replace. None stands for all of its rows."""
    partition = partition_in(target, schema, load)
    if partition is None and not load.overwrite:
        raise DataError(
            f"{target} has no way to tell this partition's rows from others. Name the column that holds the partition "
            "in `partition_column` (--partition-column), load with the mode append or upsert, or pass overwrite=True "
            "(--overwrite) to replace all its rows"
        )
    return partition


def partition_value(target: str, field: pa.Field, load: Load) -> pa.Scalar:
    if field.name == PARTITION_COLUMN and portable_type(field.type).kind != "text":
        raise DataError(f"{target}: its column {PARTITION_COLUMN} is {field.type}; make it text")
    value = _parsed(load.label, field.type, load.timezone)
    stored = None if value is None else cast_exactly(pa.array([value]), field.type)
    if stored is None:
        raise DataError(
            f"{target}: {field.name!r} is {field.type} there, which cannot hold the partition {load.label!r}; "
            "a `partition_column` holds text, whole or decimal numbers, booleans, or dates or timestamps in ISO 8601"
        )
    return stored[0]


def _parsed(label: str, stored: pa.DataType, zone: str) -> Any:
    type = portable_type(stored)
    if type.kind == "text":
        return label
    if type.kind == "boolean":
        return BOOLEANS.get(label.lower())
    if type.exact:
        number = parse_number(label)
        return None if number is None else _plain(Decimal(str(number)))
    moment = parse_time(label)
    if not type.dated or not isinstance(moment, date):
        return None
    if type.zoned:
        instant = times.instant(lit(moment), zone)
        return decode(instant.detail, instant.type)
    wall = _wall_clock(moment, zone)
    if type.kind == "timestamp":
        return wall
    return wall.date() if wall.time() == time() else None


def _plain(number: Decimal) -> int | Decimal:
    return int(number) if number == number.to_integral_value() and abs(number) < 2**63 else number


def _wall_clock(moment: date, zone: str) -> datetime:
    if not isinstance(moment, datetime):
        return datetime.combine(moment, time())
    if moment.tzinfo is None:
        return moment
    return moment.astimezone(zone_named(zone)).replace(tzinfo=None)
