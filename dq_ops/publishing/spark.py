"""Targets that Spark itself writes. Spark has no commit that can wait, so each is written when its turn comes."""

import posixpath
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any
from urllib.parse import quote, unquote

from pyspark.errors import PySparkException
from pyspark.sql import DataFrame, SparkSession, functions
from pyspark.sql.types import NumericType, StructType

from dq_ops.engine.split import REASONS
from dq_ops.engine.workspace import Workspace
from dq_ops.executors.spark import SparkExecutor, spark_errors
from dq_ops.executors.spark_loading import shares_our_disk
from dq_ops.model.errors import DataError, DqError, SuiteError
from dq_ops.model.storage import place_of, without_secrets
from dq_ops.publishing.file_formats import another_schema, refuse_other_columns
from dq_ops.publishing.files import PART
from dq_ops.publishing.targets import PARTITION_COLUMN, Load, Target, earlier_load, other_layout
from dq_ops.sql.dialects.spark import Spark

HADOOP_SCHEMES = ("s3a", "hdfs", "viewfs", "dbfs", "wasb", "wasbs", "abfss")
TABLE_LOGS = "{_delta_log/[0-9]*,_spark_metadata/[0-9]*,.hoodie/hoodie.properties,metadata/*.metadata.json}"
CSV_AS_WRITTEN = {"header": True, "escape": '"', "ignoreLeadingWhiteSpace": False, "ignoreTrailingWhiteSpace": False}
CSV_TIMES = {
    "timestampFormat": "yyyy-MM-dd'T'HH:mm:ss.SSSSSSXXX",  # by default Spark cuts them to milliseconds
    "timestampNTZFormat": "yyyy-MM-dd'T'HH:mm:ss.SSSSSS",
}


def only_spark_can_write(url: object, executor: Any) -> bool:
    return str(url).partition(":")[0] in HADOOP_SCHEMES or not shares_our_disk(executor.session)


def _executor(workspace: Workspace) -> SparkExecutor:
    if not isinstance(workspace.executor, SparkExecutor):
        raise SuiteError("a SparkTable target needs a Spark frame, or engine='spark'")
    return workspace.executor


def _refuse_our_column(rows: DataFrame) -> None:
    if PARTITION_COLUMN in rows.columns:
        raise DataError(f"the data has a column {PARTITION_COLUMN}, which this target needs for itself; drop it")


def _column(name: str) -> Any:
    return functions.col(f"`{name.replace('`', '``')}`")


def _unfit_columns(rows: DataFrame, schema: StructType) -> list[str]:
    """Those with a value that does not come back from the schema's type as it was. Only numbers are ever cast."""
    unfit = []
    for field in rows.schema:
        wanted, value = schema[field.name].dataType, _column(field.name)
        if wanted.simpleString() == field.dataType.simpleString():
            continue
        is_changed = value.isNotNull()
        if isinstance(wanted, NumericType) and isinstance(field.dataType, NumericType):
            is_changed = ~value.try_cast(wanted).try_cast(field.dataType).eqNullSafe(value)
        if not rows.where(is_changed).isEmpty():
            unfit.append(f"{field.name!r} is {wanted.simpleString()} there and {field.dataType.simpleString()} here")
    return unfit


def _conformed(rows: DataFrame, schema: StructType) -> DataFrame:
    return rows.select(*(_column(field.name).cast(field.dataType).alias(field.name) for field in schema))


def _glob_escaped(url: str) -> str:
    return re.sub(r"[\[\]{}*?\\]", r"\\\g<0>", url)


def _files(session: SparkSession, pattern: str) -> list[str]:
    """Asked of Spark, since only it may be able to reach the store."""
    with spark_errors():
        try:
            found = session.read.format("binaryFile").option("recursiveFileLookup", "true").load(pattern).inputFiles()
        except PySparkException as error:
            if error.getCondition() == "PATH_NOT_FOUND":
                return []
            raise
    return sorted(map(unquote, found))


class SparkFolderTarget(Target):
    """A subfolder for each partition. It is written directly, since S3A's committers reject a dynamic overwrite."""

    def __init__(self, url: str, load: Load, workspace: Workspace) -> None:
        self.url, self.name, self.load = url.rstrip("/"), without_secrets(url), load
        self.places = frozenset([place_of(self.url)])
        self.session = _executor(workspace).session
        self.is_csv = self.url.lower().endswith(".csv")
        # Spark undoes one layer of quoting when it reads a folder's name as a value.
        self.subfolder = f"{PARTITION_COLUMN}={quote(quote(load.label, safe=''), safe='')}"

    def holds_partition(self) -> bool:
        return bool(_files(self.session, f"{_glob_escaped(self.url)}/{self.subfolder}"))

    def _refuse_managed(self) -> None:
        folder = self.url
        while re.search(r"[^/]/[^/]", folder):
            with suppress(DqError):  # a parent may be closed to this role
                if _files(self.session, f"{_glob_escaped(folder)}/{TABLE_LOGS}"):
                    break
            folder = posixpath.dirname(folder)
        else:
            return
        raise DataError(
            f"{self.name} belongs to a Delta, Iceberg or Hudi table or to a stream's sink, "
            "whose readers would not see plain files; publish to a folder of its own, or to a dq.SparkTable"
        )

    def _claim(self) -> str | None:
        """Returns a file of another partition, if there is one."""
        self._refuse_managed()
        files = _files(self.session, _glob_escaped(self.url))
        if any(posixpath.basename(file).startswith(PART) for file in files):
            raise other_layout(self.name)
        ours = [file for file in files if f"/{PARTITION_COLUMN}=" in file]
        if ours and self.load.needs_empty_target:
            raise earlier_load(self.name)
        return next((file for file in reversed(ours) if f"/{self.subfolder}/" not in file), None)

    def _like(self, neighbour: str, rows: DataFrame) -> DataFrame:
        reader, path = self.session.read, _glob_escaped(neighbour)
        theirs = reader.csv(path, header=True, escape='"') if self.is_csv else reader.parquet(path)
        refuse_other_columns(self.name, rows.columns, theirs.columns)
        if self.is_csv:
            return rows.select(*map(_column, theirs.columns))
        if unfit := _unfit_columns(rows, theirs.schema):
            raise another_schema(self.name, "; ".join(unfit))
        return _conformed(rows, theirs.schema)

    @contextmanager
    def staged(self, rows: DataFrame) -> Iterator[None]:
        _refuse_our_column(rows)
        neighbour = self._claim()
        with spark_errors():
            if neighbour and not self.load.is_quarantine:
                rows = self._like(neighbour, rows)
            if self.is_csv and REASONS in rows.columns:
                rows = rows.withColumn(REASONS, functions.array_join(REASONS, ","))
        yield
        options: dict[str, Any] = CSV_AS_WRITTEN | CSV_TIMES if self.is_csv else {}
        with spark_errors():
            rows.write.save(f"{self.url}/{self.subfolder}", "csv" if self.is_csv else "parquet", "overwrite", **options)


class SparkTableTarget(Target):
    def __init__(self, table: str, load: Load, workspace: Workspace) -> None:
        self.name, self.load = table, load
        self.executor = _executor(workspace)
        self.session = self.executor.session
        self.label = quote(load.label, safe="")

    @property
    def places(self) -> frozenset[str]:  # type: ignore[override]
        """Its name, however that was spelt, and its files."""
        catalog = self.session.catalog
        with spark_errors():
            parts = self.name.replace("`", "").lower().split(".")
            whole = [catalog.currentCatalog(), catalog.currentDatabase()][: max(3 - len(parts), 0)] + parts
            files = self.session.table(self.name).inputFiles() if catalog.tableExists(self.name) else []
        return frozenset([f"spark:{'.'.join(whole)}", *(place_of(unquote(file)) for file in files)])

    def holds_partition(self) -> bool:
        with spark_errors():
            if not self.session.catalog.tableExists(self.name):
                return False
            stored = self.session.table(self.name)
            is_ours = functions.col(PARTITION_COLUMN) == self.label
            return PARTITION_COLUMN in stored.columns and not stored.where(is_ours).isEmpty()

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
        if self.load.needs_empty_target and not stored.isEmpty():
            raise earlier_load(self.name)
        schema = stored.drop(PARTITION_COLUMN).schema
        if set(schema.names) != set(rows.columns):
            raise DataError(f"{self.name} does not have the same columns as the rows for it")
        if unfit := _unfit_columns(rows, schema):
            raise DataError(f"{self.name} cannot hold these values unchanged: {'; '.join(unfit)}")

        rows = _conformed(rows, schema)
        if PARTITION_COLUMN in stored.columns and not is_ours:
            rows = rows.withColumn(PARTITION_COLUMN, functions.lit(self.label))
        table = f"IDENTIFIER({Spark().string(self.name)})"
        place = f"PARTITION ({PARTITION_COLUMN} = '{self.label}')" if is_ours else ""
        return f"INSERT OVERWRITE TABLE {table} {place} BY NAME SELECT * FROM {self.executor.view(rows)}"

    @contextmanager
    def staged(self, rows: DataFrame) -> Iterator[None]:
        _refuse_our_column(rows)
        with spark_errors():
            replacement = self._replacement(rows) if self.session.catalog.tableExists(self.name) else None
        yield
        with spark_errors():
            if replacement:
                self.executor.fetch(replacement)
            else:
                labelled = rows.withColumn(PARTITION_COLUMN, functions.lit(self.label))
                labelled.write.saveAsTable(self.name, partitionBy=PARTITION_COLUMN)
