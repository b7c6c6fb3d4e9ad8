"""How rows get into a table of Spark's catalogue in each mode. All that can refuse them comes before any write."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from urllib.parse import quote

from pyspark.sql import DataFrame, functions
from pyspark.sql.types import StructType

from dq_ops.backends.spark.catalog import CatalogTable, Partition
from dq_ops.backends.spark.engine import SparkEngine
from dq_ops.backends.spark.fingerprint import fingerprint_of
from dq_ops.backends.spark.fitting import column_named, conformed, unfit_columns
from dq_ops.backends.spark.merging import merge_counts, merge_statement
from dq_ops.backends.target import PARTITION_COLUMN, Load, other_rows_appended
from dq_ops.model.errors import DataError, OutageError
from dq_ops.model.report import Written
from dq_ops.model.values import show_all


@dataclass(frozen=True)
class Plan:
    written: Written
    steps: list[Callable[[], object]] = field(default_factory=list)


class TableWriting:
    def __init__(self, table: CatalogTable, load: Load, engine: SparkEngine) -> None:
        self.table = table
        self.name = table.name
        self.load = load
        self.engine = engine
        self.label = quote(load.label, safe="")

    def partition(self, schema: StructType) -> Partition | None:
        """None if a table with these columns does not say which rows are this load's."""
        column = self.load.partition_column
        if column is None:
            if PARTITION_COLUMN not in schema.names:
                return None
            return Partition(PARTITION_COLUMN, self.label, functions.col(PARTITION_COLUMN) == self.label)
        if column not in schema.names:
            raise DataError(f"{self.name} has no column {column!r}, which `partition_column` names")
        return Partition.in_own_column(self.table.session, schema[column], self.load)

    def plan(self, rows: DataFrame) -> Plan:
        if not self.table.exists():
            return self._creation(rows)
        stored = self.table.rows()
        new = [each for each in rows.schema if each.name not in stored.columns]
        rows = self._fitted(rows, stored.drop(PARTITION_COLUMN).schema, StructType(new))
        if PARTITION_COLUMN in stored.columns:
            rows = self._labelled(rows)
        plans = {"replace": self._replacement, "append": self._append, "upsert": self._upsert}
        plan = plans[self.load.mode](stored, rows)
        if new and plan.steps:
            columns = StructType(new).toNullable().toDDL()
            plan.steps.insert(0, partial(self.engine.fetch, f"ALTER TABLE {self.table.sql} ADD COLUMNS ({columns})"))
        return plan

    def _labelled(self, rows: DataFrame) -> DataFrame:
        return rows.withColumn(PARTITION_COLUMN, functions.lit(self.label))

    def _creation(self, rows: DataFrame) -> Plan:
        partitioning = []
        if self.load.partition_column:
            self._own_partition(rows.schema, rows)
            partitioning = [self.load.partition_column]
        elif self.load.mode != "upsert":  # an append too must find its rows again
            rows = self._labelled(rows)
            partitioning = [PARTITION_COLUMN]
        create = partial(rows.write.saveAsTable, self.name, partitionBy=partitioning or None)
        return Plan(Written(added=rows.count()), [create])

    def _fitted(self, rows: DataFrame, schema: StructType, new: StructType) -> DataFrame:
        load = self.load
        absent = [each for each in schema if each.name not in rows.columns]
        differences = []
        if new.names and not (load.new_columns or load.is_quarantine):
            differences.append(f"the rows add {show_all(new.names)}, which needs new_columns=True (--new-columns)")
        if absent and load.mode != "upsert" and not load.is_quarantine:
            differences.append(f"the rows lack {show_all([each.name for each in absent])}")
        if differences:
            raise DataError(f"{self.name} does not have the same columns as the rows for it: {'; '.join(differences)}")
        if load.is_quarantine:
            rows = rows.withColumns({each.name: functions.lit(None).cast(each.dataType) for each in absent})
        wanted = StructType([each for each in [*schema, *new] if each.name in rows.columns])
        unfit = unfit_columns(rows, wanted)
        if unfit:
            raise DataError(f"{self.name} cannot hold these values unchanged: {'; '.join(unfit)}")
        return conformed(rows, wanted)

    def _own_partition(self, schema: StructType, rows: DataFrame) -> Partition | None:
        partition = self.partition(schema)
        if partition and self.load.partition_column and not rows.where(~partition.condition).isEmpty():
            raise DataError(
                f"in {self.name}, the rows' {partition.column} would not be the partition {self.load.label!r}, so a "
                "rerun would not find them; spell the `partition` as the table will hold it"
            )
        return partition

    def _is_partitioned_by(self, partition: Partition) -> bool:
        return self.table.partitioning() == [partition.column]

    def _replacement(self, stored: DataFrame, rows: DataFrame) -> Plan:
        partition = self._own_partition(stored.schema, rows)
        added = rows.count()
        step: Callable[[], object]
        if partition and self.load.partition_column and not self.table.is_plain:
            step = partial(rows.writeTo(self.name).overwrite, partition.condition)
        elif partition and self._is_partitioned_by(partition):
            step = partial(self._overwrite, partition, rows, added)
        elif self.load.partition_column:
            raise DataError(
                f"{self.name} is a {self.table.format} table, in which Spark replaces only whole partitions, and it "
                f"is not partitioned by {self.load.partition_column} alone; partition it so, or name a new table"
            )
        elif self.load.overwrite:
            statement = f"INSERT OVERWRITE TABLE {self.table.sql} BY NAME SELECT * FROM {self.engine.view(rows)}"
            step = partial(self.engine.fetch, statement)
            partition = None
        else:
            raise DataError(
                f"{self.name} is not partitioned by {PARTITION_COLUMN} alone, so our rows cannot be told from others; "
                "give its `partition_column`, name a new table, or pass overwrite=True to replace all its rows"
            )
        old = stored.where(partition.condition) if partition else stored
        return Plan(Written(added=added, removed=old.count()), [step])

    def _overwrite(self, partition: Partition, rows: DataFrame, count: int) -> None:
        values = self.engine.view(rows.drop(column_named(partition.column)))
        statement = f"INSERT OVERWRITE TABLE {self.table.sql} {partition.clause} BY NAME SELECT * FROM {values}"
        # Hadoop's committer also commits what a killed job left in _temporary, and then clears that folder.
        for _ in range(2):
            self.engine.fetch(statement)
            if not self.table.is_plain or self.table.rows().where(partition.condition).count() == count:
                return
        raise OutageError(f"{self.name} does not show the rows that were just written; is another job writing there?")

    def _append(self, stored: DataFrame, rows: DataFrame) -> Plan:
        """The partition's rows are their own receipt."""
        partition = self._own_partition(stored.schema, rows)
        if partition is None:
            raise DataError(
                f"an append to {self.name} knows its retry by the partition's rows, so give the `partition_column` "
                f"that holds the partition, or add the text column {PARTITION_COLUMN} to the table"
            )
        if self.table.is_plain and not self._is_partitioned_by(partition):
            raise DataError(
                f"{self.name} is a {self.table.format} table, so an append can be retried safely only if it is "
                f"partitioned by {partition.column} alone; partition it so, or name a new table"
            )
        earlier = stored.where(partition.condition)
        if not earlier.isEmpty():
            alike = earlier.select(*(column_named(name) for name in rows.columns if name in earlier.columns))
            if fingerprint_of(alike) != fingerprint_of(rows):
                raise other_rows_appended(self.name, self.load)
            return Plan(Written())
        added = rows.count()
        if self.table.is_plain:  # a killed run may have left files that the catalogue does not list yet
            return Plan(Written(added=added), [partial(self._overwrite, partition, rows, added)])
        statement = f"INSERT INTO {self.table.sql} BY NAME SELECT * FROM {self.engine.view(rows)}"
        return Plan(Written(added=added), [partial(self.engine.fetch, statement)])

    def _upsert(self, stored: DataFrame, rows: DataFrame) -> Plan:
        key = self.load.key
        unknown = [name for name in key if name not in stored.columns]
        if unknown:
            raise DataError(f"{self.name} has no column {show_all(unknown)}, which the suite's `key` names")
        statement = merge_statement(self.table.sql, self.engine.view(rows), rows.columns, key)
        return Plan(merge_counts(self.name, stored, rows, key), [partial(self.engine.fetch, statement)])
