"""A table in Spark's catalogue. Spark has no commit that can wait, so it is written when its turn comes."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from urllib.parse import quote, unquote

from pyspark.sql import DataFrame, functions

from dq_ops.backends.quarantine import Owner
from dq_ops.backends.source import Source
from dq_ops.backends.spark.dialect import Spark
from dq_ops.backends.spark.engine import SparkEngine
from dq_ops.backends.spark.errors import spark_errors
from dq_ops.backends.spark.fitting import conformed, frame_for_target, unfit_columns
from dq_ops.backends.spark.table import SparkTable
from dq_ops.backends.target import PARTITION_COLUMN, QUARANTINE, Load, Target, earlier_load
from dq_ops.model.errors import DataError
from dq_ops.storage.places import place_of


class SparkTableTarget(Target):
    def __init__(self, table: str, load: Load, engine: SparkEngine) -> None:
        self.name = table
        self.load = load
        self.engine = engine
        self.session = engine.session
        self.label = quote(load.label, safe="")
        self.identifier = f"IDENTIFIER({Spark().string(table)})"
        self.owner_property = f"dq_ops.owner.{self.label}"

    def places(self) -> frozenset[str]:
        catalog = self.session.catalog
        with spark_errors():
            files = self.session.table(self.name).inputFiles() if catalog.tableExists(self.name) else []
        return frozenset([self.identity(), *(place_of(unquote(file)) for file in files)])

    def identity(self) -> str:
        catalog = self.session.catalog
        with spark_errors():
            parts = self.name.replace("`", "").lower().split(".")
            defaults = [catalog.currentCatalog(), catalog.currentDatabase()]
        left_out = max(3 - len(parts), 0)
        return f"spark:{'.'.join(defaults[:left_out] + parts)}"

    def note_blocked(self) -> None:
        self.load = self.load.blocked()

    def quarantine(self) -> object:
        return SparkTable(re.sub("(`?)$", rf"{QUARANTINE}\1", self.name, count=1))

    def holds_partition(self) -> bool:
        with spark_errors():
            if not self.session.catalog.tableExists(self.name):
                return False
            stored = self.session.table(self.name)
            is_ours = functions.col(PARTITION_COLUMN) == self.label
            return PARTITION_COLUMN in stored.columns and not stored.where(is_ours).isEmpty()

    def _earlier_owner(self) -> Owner | None:
        if self.load.owner is None or not self.holds_partition():
            return None
        properties = dict(map(tuple, self.session.sql(f"SHOW TBLPROPERTIES {self.identifier}").collect()))
        return Owner.from_stamp(unquote(properties.get(self.owner_property, "")))

    def _note_owner(self, owner: Owner) -> None:
        stamp = quote(owner.stamp, safe="")  # a property takes only a plain literal
        setting = f"'{self.owner_property}' = '{stamp}'"
        self.session.sql(f"ALTER TABLE {self.identifier} SET TBLPROPERTIES ({setting})")

    def _replacement(self, rows: DataFrame) -> str:
        """The statement that puts the rows into a table that exists."""
        stored = self.session.table(self.name)
        partitioning = [column.name for column in self.session.catalog.listColumns(self.name) if column.isPartition]
        is_ours = partitioning == [PARTITION_COLUMN]
        if not (is_ours or self.load.overwrite):
            raise DataError(
                f"{self.name} is not partitioned by {PARTITION_COLUMN} alone, so our rows cannot be told from others; "
                "name a new table, or pass overwrite=True to replace all its rows"
            )
        earlier = self._earlier_owner()
        if self.load.needs_empty_target and not stored.isEmpty() and not (earlier and earlier.awaits_rerun):
            raise earlier_load(self.name)
        if self.load.owner:
            self.load.owner.refuse_other(self.name, earlier)
        schema = stored.drop(PARTITION_COLUMN).schema
        if set(schema.names) != set(rows.columns):
            raise DataError(f"{self.name} does not have the same columns as the rows for it")
        unfit = unfit_columns(rows, schema)
        if unfit:
            raise DataError(f"{self.name} cannot hold these values unchanged: {'; '.join(unfit)}")

        rows = conformed(rows, schema)
        if PARTITION_COLUMN in stored.columns and not is_ours:
            rows = rows.withColumn(PARTITION_COLUMN, functions.lit(self.label))
        place = f"PARTITION ({PARTITION_COLUMN} = '{self.label}')" if is_ours else ""
        return f"INSERT OVERWRITE TABLE {self.identifier} {place} BY NAME SELECT * FROM {self.engine.view(rows)}"

    @contextmanager
    def staged(self, given: Source) -> Iterator[None]:
        rows = frame_for_target(given)
        with spark_errors():
            replacement = self._replacement(rows) if self.session.catalog.tableExists(self.name) else None
        yield
        with spark_errors():
            if replacement:
                self.engine.fetch(replacement)
            else:
                labelled = rows.withColumn(PARTITION_COLUMN, functions.lit(self.label))
                labelled.write.saveAsTable(self.name, partitionBy=PARTITION_COLUMN)
            if self.load.owner:
                self._note_owner(self.load.owner)
