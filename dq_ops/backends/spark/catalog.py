"""What Spark's catalogue says of a table, and which of its rows are a partition's."""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, time
from functools import cached_property
from typing import Self

from pyspark.sql import Column, DataFrame, SparkSession, functions
from pyspark.sql.types import DateType, StructField, TimestampType

from dq_ops.backends.spark.dialect import Spark
from dq_ops.backends.spark.fitting import column_named, quoted
from dq_ops.backends.target import Load
from dq_ops.model.errors import DataError
from dq_ops.model.zones import zone_named

# Formats that are just files. They have no MERGE, and overwrite only whole partitions.
PLAIN_FORMATS = ("parquet", "orc", "avro", "csv", "json", "text", "xml", "hive")


def plain_literal(text: str) -> str:
    """For the places in a statement that take no expression."""
    escaped = re.sub(r"[\x00-\x1f'\\$]", lambda found: f"\\u{ord(found[0]):04x}", text)
    return f"'{escaped}'"


class CatalogTable:
    def __init__(self, session: SparkSession, name: str) -> None:
        self.session = session
        self.name = name
        self.sql = f"IDENTIFIER({Spark().string(name)})"

    def exists(self) -> bool:
        return self.session.catalog.tableExists(self.name)

    def rows(self) -> DataFrame:
        return self.session.table(self.name)

    def partitioning(self) -> list[str]:
        return [column.name for column in self.session.catalog.listColumns(self.name) if column.isPartition]

    def properties(self) -> dict[str, str]:
        return dict(map(tuple, self.session.sql(f"SHOW TBLPROPERTIES {self.sql}").collect()))

    @cached_property
    def format(self) -> str:
        """Of a table that does not exist, the one that it would be made in."""
        if not self.exists():
            return str(self.session.conf.get("spark.sql.sources.default")).lower()
        described = self.session.sql(f"DESCRIBE TABLE EXTENDED {self.sql}").collect()
        details = {row[0]: row[1] for row in described}  # they follow the columns, and so win over one of their name
        return str(details.get("Provider", "hive")).lower()

    @property
    def is_plain(self) -> bool:
        return self.format in PLAIN_FORMATS


@dataclass(frozen=True)
class Partition:
    """The rows that have one value in one column."""

    column: str
    text: str
    """The value, as Spark spells it."""
    condition: Column

    @property
    def clause(self) -> str:
        return f"PARTITION ({quoted(self.column)} = {plain_literal(self.text)})"

    @classmethod
    def in_own_column(cls, session: SparkSession, field: StructField, load: Load) -> Self:
        """The load's partition, in the type of its `partition_column`."""
        value = functions.lit(_spelt_for(field, load)).try_cast(field.dataType)
        ((text,),) = session.range(1).select(value.cast("string")).collect()
        if text is None:
            raise DataError(
                f"the column {field.name} is of type {field.dataType.simpleString()}, which cannot hold the "
                f"partition {load.label!r} unchanged; give a `partition` of that type"
            )
        return cls(field.name, text, column_named(field.name).eqNullSafe(value))


def _spelt_for(field: StructField, load: Load) -> str | None:
    """Spark would cut a time short to make a date of it, and read one with no offset in the session's zone."""
    with suppress(ValueError):
        moment = datetime.fromisoformat(load.label)
        zone = zone_named(load.timezone)
        moment = moment.astimezone(zone) if moment.tzinfo else moment.replace(tzinfo=zone)
        if isinstance(field.dataType, DateType):
            return moment.date().isoformat() if moment.time() == time() else None
        if isinstance(field.dataType, TimestampType):
            return moment.isoformat()
    return load.label
