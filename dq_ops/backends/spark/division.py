"""Good rows and bad rows in Spark."""

from dataclasses import dataclass
from pathlib import Path

from pyspark.sql import DataFrame

from dq_ops.backends.engine import Division, Marking
from dq_ops.backends.source import Source
from dq_ops.backends.spark.errors import spark_errors
from dq_ops.backends.spark.fingerprint import fingerprint_of
from dq_ops.backends.spark.source import SparkSource


class DividedRows(SparkSource):
    def fingerprint(self) -> str:
        return fingerprint_of(self.frame)


@dataclass(frozen=True)
class SparkDivision(Division):
    marked: DataFrame
    marking: Marking
    scratch: Path

    def frames(self) -> tuple[DataFrame, DataFrame]:
        good = self.marked.where("good").select(*self.marking.good_columns)
        bad = self.marked.where("reasons IS NOT NULL").select(*self.marking.bad_columns)
        return good.toDF(*self.marking.names), bad.toDF(*self.marking.bad_names)

    def good(self) -> Source:
        return DividedRows(self.frames()[0], self.scratch)

    def bad(self) -> Source:
        return DividedRows(self.frames()[1], self.scratch)

    def highest_changed(self) -> int | None:
        with spark_errors():
            highest: int | None = self.marked.selectExpr("max(changed)").collect()[0][0]
        return highest
