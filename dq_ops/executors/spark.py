"""The `spark` engine: SQL on the caller's session, with no UDF, no view left behind and no setting changed."""

import re
import uuid
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
from pyspark.errors import PySparkException
from pyspark.sql import DataFrame, SparkSession, functions
from pyspark.sql.pandas.types import from_arrow_schema

from dq_ops.executors.base import Executor
from dq_ops.model.errors import DataError, OutageError, RuleError, SuiteError
from dq_ops.sources.arrow import normalised
from dq_ops.sources.base import Source, positional
from dq_ops.sources.files import parquet
from dq_ops.sources.files.source import FileSource
from dq_ops.sources.spark import SparkSource
from dq_ops.sql.dialects.spark import Spark

# SQLSTATE classes: not supported, cardinality, data exception, syntax or analysis, too complex.
REFUSALS = ("0A", "21", "22", "42", "54")
MARK = "\x00"  # around the name of a frame in SQL text; no literal can hold it, since such text is written in hex


def default_session() -> SparkSession:
    """The active session, or else a local one that listens on loopback only."""
    settings: dict[str, Any] = {
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.log.level": "OFF",  # Spark logs the cell that an expression failed on
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.sql.shuffle.partitions": "16",
    }
    try:
        return (
            SparkSession.getActiveSession() or SparkSession.builder.appName("dq-ops").config(map=settings).getOrCreate()
        )
    except PySparkException as error:
        raise OutageError(f"Spark did not start ({error.getCondition()}); is Java 17 or later installed?") from None


@contextmanager
def spark_errors() -> Iterator[None]:
    try:
        yield
    except Exception as error:  # py4j and gRPC raise classes of their own
        if not type(error).__module__.startswith(("pyspark", "py4j", "grpc")):
            raise
        found = re.search(r"\[([A-Z_.]{4,})\].*?SQLSTATE: (\w{5})", str(error), re.DOTALL)
        kind, state = (found[1], found[2] or "") if found else (type(error).__name__, "")
        if state.startswith(REFUSALS) and not kind.startswith(("PATH_", "FAILED_READ")):
            raise RuleError(f"the engine refused it: {kind}") from None
        raise OutageError(f"Spark failed: {kind}; its own log has the details") from None


def frozen_copy(frame: DataFrame) -> DataFrame:
    """Unlike a cache, a checkpoint is never recomputed: if an executor is lost, the job fails instead of changing."""
    with spark_errors():
        return frame.localCheckpoint(eager=True)


def shares_our_disk(session: SparkSession) -> bool:
    return "connect" not in type(session).__module__ and str(session.sparkContext.master).startswith("local")


def stream_id(batch: DataFrame) -> str | None:
    if "connect" in type(batch).__module__:
        raise SuiteError("under Spark Connect, give foreach_batch a `stream` name that no other checkpoint has used")
    return batch.sparkSession.sparkContext.getLocalProperty("sql.streaming.queryId")


class SparkExecutor(Executor):
    dialect = Spark()

    def __init__(self, session: SparkSession, scratch: Path, cleanup: ExitStack) -> None:
        super().__init__()
        self.session, self._scratch, self._cleanup = session, scratch, cleanup
        self._frames: dict[str, DataFrame] = {}
        self.shares_our_disk = shares_our_disk(session)

    def view(self, frame: DataFrame) -> str:
        """The SQL for a frame that only we hold."""
        self._frames[name := f"frame{len(self._frames)}"] = frame
        return f"{MARK}{name}{MARK}"

    def _table(self, frame: DataFrame) -> str:
        # Spark uncaches a frame when a view of it is dropped, so the view is of one that only we hold.
        return self.view(frame.withColumn("dq_run", functions.lit(uuid.uuid4().hex)))

    def attach(self, name: str, source: Source, frozen: bool = False) -> Source:
        held = source if isinstance(source, SparkSource) else SparkSource(self._load(name, source))
        if frozen:
            held = SparkSource(frozen_copy(held.frame))
        held.read_like(source)
        self.tables[name] = self._table(held.frame.toDF(*positional(len(held.names))))
        return held

    def _load(self, name: str, source: Source) -> DataFrame:
        """Files go through our own readers, so that they give the same counts on every engine."""
        with spark_errors():
            if self.shares_our_disk and isinstance(source, FileSource) and _is_plain_parquet(source):
                paths = (re.sub(r"[\[\]{}*?\\]", r"\\\g<0>", file.local.resolve().as_posix()) for file in source.files)
                return self.session.read.parquet(*(f"file:{path}" for path in paths))
            table = _for_spark(source.to_arrow() if self.shares_our_disk else source.moved(name))
            if not self.shares_our_disk:
                schema = from_arrow_schema(table.schema, prefer_timestamp_ntz=True)
                return self.session.createDataFrame(table, schema).toDF(*source.names)
            pq.write_table(table, path := self._scratch / f"{uuid.uuid4().hex}.parquet", row_group_size=250_000)
            return self.session.read.parquet(f"file:{path}").toDF(*source.names)

    def frame(self, sql: str) -> DataFrame:
        parts = sql.replace("{", "{{").replace("}", "}}").split(MARK)
        text = "".join(f"{{{part}}}" if position % 2 else part for position, part in enumerate(parts))
        return self.session.sql(text, None, **{name: self._frames[name] for name in parts[1::2] or self._frames})

    def fetch(self, sql: str) -> list[tuple[Any, ...]]:
        with spark_errors():
            return [tuple(row) for row in self.frame(sql).collect()]

    def to_frame(self, sql: str, names: Sequence[str]) -> DataFrame:
        frame = self.frame(sql).toDF(*names)
        return frozen_copy(frame) if any(self._scratch.iterdir()) else frame  # scratch files end with the run

    def keep(self, sql: str) -> str:
        """Once it is counted Spark knows its size, and broadcasts a small one instead of shuffling the data."""
        with spark_errors():
            kept = self.frame(f"SELECT /*+ REBALANCE */ * FROM ({sql})").persist()
            self._cleanup.callback(kept.unpersist)
            kept.count()
        return self._table(kept)


def _spark_type(type: pa.DataType) -> pa.DataType:
    if pa.types.is_dictionary(type):
        return _spark_type(type.value_type)
    if pa.types.is_struct(type):
        return pa.struct([field.with_type(_spark_type(field.type)) for field in type])
    if pa.types.is_map(type):
        return pa.map_(type.key_type, _spark_type(type.item_type))
    if pa.types.is_list(type) or pa.types.is_large_list(type) or pa.types.is_fixed_size_list(type):
        return pa.list_(_spark_type(type.value_type))
    if pa.types.is_timestamp(type):
        return pa.timestamp("us", type.tz)
    if pa.types.is_unsigned_integer(type):
        return pa.decimal128(20, 0) if type == pa.uint64() else pa.int64()
    return pa.string() if pa.types.is_null(type) or pa.types.is_time(type) or type == pa.large_string() else type


def _for_spark(table: pa.Table) -> pa.Table:
    columns = []
    for name, column in zip(table.column_names, table.columns, strict=True):
        try:
            columns.append((plain := normalised(column)).cast(_spark_type(plain.type)))
        except pa.ArrowException:
            raise DataError(f"Spark cannot hold the column {name!r} ({column.type}) unchanged") from None
    return pa.table(columns, names=positional(len(columns)))


def _is_plain_parquet(source: FileSource) -> bool:
    """Whether Spark's own reader sees what ours does."""
    if source.format != "parquet" or source.partition_keys or any(f.local.name[0] in "._" for f in source.files):
        return False
    first, *others = (parquet.schema(file) for file in source.files)
    held = all(type == pa.large_string() or _spark_type(type) == type for type in first.types)
    exotic = any(isinstance(type, pa.BaseExtensionType) or type == pa.float16() for type in first.types)
    distinct = len({name.lower() for name in first.names}) == len(first.names)
    return held and distinct and not exotic and all(other == first for other in others)
