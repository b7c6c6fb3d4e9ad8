"""Targets that Spark itself writes. Spark has no commit that can wait, so each is written when its turn comes."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import quote

from pyspark.sql import DataFrame, functions

from dq_ops.engine.split import REASONS
from dq_ops.engine.workspace import Workspace
from dq_ops.executors.spark import SparkExecutor, spark_errors
from dq_ops.executors.spark_loading import shares_our_disk
from dq_ops.model.errors import DataError, SuiteError
from dq_ops.model.storage import without_secrets
from dq_ops.publishing.targets import PARTITION_COLUMN, Target
from dq_ops.sql.dialects.spark import Spark

HADOOP_SCHEMES = ("s3a", "hdfs", "viewfs", "dbfs", "wasb", "wasbs", "abfss")


def only_spark_can_write(url: object, executor: Any) -> bool:
    return str(url).partition(":")[0] in HADOOP_SCHEMES or not shares_our_disk(executor.session)


def _labelled(rows: DataFrame, partition: str) -> DataFrame:
    if PARTITION_COLUMN in rows.columns:
        raise DataError(f"the data has a column {PARTITION_COLUMN}, which this target needs for itself; drop it")
    return rows.withColumn(PARTITION_COLUMN, functions.lit(quote(partition, safe="")))


class SparkFolderTarget(Target):
    """A folder with a subfolder for each partition, which Spark stages whole and then moves into place."""

    def __init__(self, url: str, partition: str) -> None:
        self.url, self.name, self.partition = url.rstrip("/"), without_secrets(url), partition

    @contextmanager
    def staged(self, rows: DataFrame) -> Iterator[None]:
        format = "csv" if self.url.lower().endswith(".csv") else "parquet"
        if format == "csv" and REASONS in rows.columns:
            rows = rows.withColumn(REASONS, functions.array_join(REASONS, ","))
        labelled = _labelled(rows, self.partition)
        as_written = {
            "header": True,
            "escape": '"',
            "ignoreLeadingWhiteSpace": False,
            "ignoreTrailingWhiteSpace": False,
        }
        options: dict[str, Any] = as_written if format == "csv" else {}
        yield
        with spark_errors():
            if rows.isEmpty():  # a dynamic overwrite would leave the old rows
                folder = quote(quote(self.partition, safe=""), safe="")
                rows.write.save(f"{self.url}/{PARTITION_COLUMN}={folder}", format, "overwrite", **options)
            else:
                options["partitionOverwriteMode"] = "dynamic"
                labelled.write.save(self.url, format, "overwrite", PARTITION_COLUMN, **options)


class SparkTableTarget(Target):
    def __init__(self, table: str, partition: str, overwrite: bool, workspace: Workspace) -> None:
        if not isinstance(workspace.executor, SparkExecutor):
            raise SuiteError("a SparkTable target needs a Spark frame, or engine='spark'")
        self.name, self.partition, self.overwrite = table, partition, overwrite
        self.executor, self.session = workspace.executor, workspace.executor.session

    @contextmanager
    def staged(self, rows: DataFrame) -> Iterator[None]:
        labelled, catalog = _labelled(rows, self.partition), self.session.catalog
        with spark_errors():
            exists = catalog.tableExists(self.name)
            columns = {column.name: column.isPartition for column in catalog.listColumns(self.name)} if exists else {}
        ours = [name for name, partitions in columns.items() if partitions] == [PARTITION_COLUMN]
        if exists and not (ours or self.overwrite):
            raise DataError(
                f"{self.name} is not partitioned by {PARTITION_COLUMN} alone, so our rows cannot be told from others; "
                "name a new table, or pass overwrite=True to replace all its rows"
            )
        if exists and set(columns) - {PARTITION_COLUMN} != set(rows.columns):
            raise DataError(f"{self.name} does not have the same columns as the rows for it")
        yield
        table = f"IDENTIFIER({Spark().string(self.name)})"
        place = f"PARTITION ({PARTITION_COLUMN} = '{quote(self.partition, safe='')}')" if ours else ""
        with spark_errors():
            if exists:
                source = rows if ours or PARTITION_COLUMN not in columns else labelled
                self.executor.fetch(
                    f"INSERT OVERWRITE TABLE {table} {place} BY NAME SELECT * FROM {self.executor.view(source)}"
                )
            else:
                labelled.write.saveAsTable(self.name, partitionBy=PARTITION_COLUMN)
