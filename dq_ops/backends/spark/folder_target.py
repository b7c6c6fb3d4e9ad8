"""A folder that Spark itself writes. Spark has no commit that can wait, so it is written when its turn comes."""

import posixpath
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any
from urllib.parse import quote, unquote

from pyspark.errors import PySparkException
from pyspark.sql import DataFrame, SparkSession, functions
from pyspark.sql.types import StringType, StructType

from dq_ops.backends.engine import REASONS
from dq_ops.backends.quarantine import Owner, not_a_quarantine
from dq_ops.backends.source import Source
from dq_ops.backends.spark.errors import spark_errors
from dq_ops.backends.spark.fingerprint import fingerprint_of
from dq_ops.backends.spark.fitting import column_named, conformed, frame_for_target, unfit_columns
from dq_ops.backends.spark.sessions import glob_escaped, shares_our_disk
from dq_ops.backends.target import (
    PART,
    PARTITION_COLUMN,
    Load,
    Target,
    another_schema,
    earlier_load,
    folder_beside,
    other_layout,
    other_rows_appended,
    refuse_other_columns,
)
from dq_ops.model.errors import DataError, DqError
from dq_ops.model.report import Written
from dq_ops.storage.places import place_of
from dq_ops.storage.secrets import without_secrets

HADOOP_SCHEMES = ("s3a", "hdfs", "viewfs", "dbfs", "wasb", "wasbs", "abfss")
TABLE_LOGS = "{_delta_log/[0-9]*,_spark_metadata/[0-9]*,.hoodie/hoodie.properties,metadata/*.metadata.json}"
CSV_AS_WRITTEN = {"header": True, "escape": '"', "ignoreLeadingWhiteSpace": False, "ignoreTrailingWhiteSpace": False}
CSV_TIMES = {
    "timestampFormat": "yyyy-MM-dd'T'HH:mm:ss.SSSSSSXXX",  # by default Spark cuts them to milliseconds
    "timestampNTZFormat": "yyyy-MM-dd'T'HH:mm:ss.SSSSSS",
}


def only_spark_can_write(url: str, session: SparkSession) -> bool:
    return url.partition(":")[0] in HADOOP_SCHEMES or not shares_our_disk(session)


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


def _without_empty_text(rows: DataFrame) -> DataFrame:
    """Spark reads it back from CSV as missing."""
    texts = [field.name for field in rows.schema if isinstance(field.dataType, StringType)]
    return rows.withColumns({name: functions.nullif(column_named(name), functions.lit("")) for name in texts})


class SparkFolderTarget(Target):
    """A subfolder for each partition. It is written directly, since S3A's committers reject a dynamic overwrite."""

    modes = ("replace", "append")

    def __init__(self, url: str, load: Load, session: SparkSession) -> None:
        self.url = url.rstrip("/")
        self.name = without_secrets(url)
        self.load = load
        self.session = session
        self.is_csv = self.url.lower().endswith(".csv")
        # Spark undoes one layer of quoting when it reads a folder's name as a value.
        self.subfolder = f"{PARTITION_COLUMN}={quote(quote(load.label, safe=''), safe='')}"
        self.stamp_folder = f"{self.url}/{self.subfolder}/_dq/owner"  # readers pass over names that start with _

    def places(self) -> frozenset[str]:
        return frozenset([place_of(self.url)])

    def identity(self) -> str:
        return place_of(self.url)

    def note_blocked(self) -> None:
        self.load = self.load.blocked()

    def quarantine(self) -> object:
        return folder_beside(self.url)

    def holds_partition(self) -> bool:
        return bool(_files(self.session, f"{glob_escaped(self.url)}/{self.subfolder}"))

    def _is_managed(self) -> bool:
        folder = self.url
        while re.search(r"[^/]/[^/]", folder):
            with suppress(DqError):  # a parent may be closed to this role
                if _files(self.session, f"{glob_escaped(folder)}/{TABLE_LOGS}"):
                    return True
            folder = posixpath.dirname(folder)
        return False

    def _claim(self) -> str | None:
        """Returns a file of another partition, if there is one."""
        if self._is_managed():
            raise DataError(
                f"{self.name} belongs to a Delta, Iceberg or Hudi table or to a stream's sink, "
                "whose readers would not see plain files; publish to a folder of its own, or to a dq.SparkTable"
            )
        files = _files(self.session, glob_escaped(self.url))
        if any(posixpath.basename(file).startswith(PART) for file in files):
            raise other_layout(self.name)
        ours = [file for file in files if f"/{PARTITION_COLUMN}=" in file]
        if len(ours) < len(files):
            self._refuse_other_partitioning()
        earlier = self._earlier_owner()
        if ours and self.load.needs_empty_target and not (earlier and earlier.awaits_rerun):
            raise earlier_load(self.name)
        replaced = [file for file in ours if f"/{self.subfolder}/" in file]
        if replaced and self.load.is_quarantine and REASONS not in self._read(replaced[0]).columns:
            raise not_a_quarantine(self.name)
        if self.load.owner:
            self.load.owner.refuse_other(self.name, earlier)
        return next((file for file in reversed(ours) if f"/{self.subfolder}/" not in file), None)

    def _refuse_other_partitioning(self) -> None:
        partitioned = _files(self.session, f"{glob_escaped(self.url)}/*=*/*")
        if any(f"/{PARTITION_COLUMN}=" not in file for file in partitioned):
            raise DataError(
                f"{self.name} is partitioned into subfolders by another column, and Spark could not read it with "
                f"{PARTITION_COLUMN} beside them; publish to a folder of its own"
            )

    def _earlier_owner(self) -> Owner | None:
        pattern = glob_escaped(self.stamp_folder)
        if self.load.owner is None or not _files(self.session, pattern):
            return None
        with spark_errors():
            row = self.session.read.text(pattern).first()
        return Owner.from_stamp(row[0]) if row else None

    def _read(self, file: str) -> DataFrame:
        reader = self.session.read
        path = glob_escaped(file)
        with spark_errors():
            return reader.csv(path, header=True, escape='"') if self.is_csv else reader.parquet(path)

    def _like(self, neighbour: str, rows: DataFrame) -> DataFrame:
        theirs = self._read(neighbour)
        refuse_other_columns(self.name, rows.columns, theirs.columns)
        if self.is_csv:
            return rows.select(*map(column_named, theirs.columns))
        unfit = unfit_columns(rows, theirs.schema)
        if unfit:
            raise another_schema(self.name, "; ".join(unfit))
        return conformed(rows, theirs.schema)

    def _stored(self, schema: StructType | None = None) -> DataFrame:
        """The partition's rows. The schema is for CSV, which has none of its own."""
        reader = self.session.read
        path = glob_escaped(f"{self.url}/{self.subfolder}")
        if self.is_csv:
            options: dict[str, Any] = CSV_AS_WRITTEN | CSV_TIMES
            return reader.options(**options).csv(path, schema, multiLine=True)
        return reader.parquet(path)

    def _count_stored(self) -> int:
        if not self.holds_partition():
            return 0
        with spark_errors():
            return self._stored().count()

    def _refuse_other_rows(self, rows: DataFrame) -> None:
        """Spark cannot commit a receipt with the rows, so the rows are their own."""
        with spark_errors():
            stored = self._stored(rows.schema)
            if self.is_csv:
                stored = _without_empty_text(stored)
                rows = _without_empty_text(rows)
        if fingerprint_of(stored) != fingerprint_of(rows):
            raise other_rows_appended(self.name, self.load)

    def _counts(self, rows: DataFrame) -> Written | None:
        try:
            removed = self._count_stored()
        except DqError:  # a damaged partition can still be replaced
            return None
        with spark_errors():
            return Written(added=rows.count(), removed=removed)

    @contextmanager
    def staged(self, given: Source) -> Iterator[None]:
        rows = frame_for_target(given)
        neighbour = self._claim()
        with spark_errors():
            if neighbour and not self.load.is_quarantine:
                rows = self._like(neighbour, rows)
            if self.is_csv and REASONS in rows.columns:
                rows = rows.withColumn(REASONS, functions.array_join(REASONS, ","))
        if self.load.mode == "append" and self._count_stored():
            self._refuse_other_rows(rows)
            yield
            self.written = Written()
            return
        written = self._counts(rows)
        yield
        options: dict[str, Any] = CSV_AS_WRITTEN | CSV_TIMES if self.is_csv else {}
        with spark_errors():
            rows.write.save(f"{self.url}/{self.subfolder}", "csv" if self.is_csv else "parquet", "overwrite", **options)
            if self.load.owner:
                stamp = self.session.range(1, numPartitions=1).select(functions.lit(self.load.owner.stamp))
                stamp.write.text(self.stamp_folder)
        self.written = written
