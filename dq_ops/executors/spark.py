"""The `spark` engine: SQL on the caller's session, with no UDF, no view left behind and no setting changed."""

import logging
import re
import threading
import uuid
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from pyspark.errors import PySparkException
from pyspark.logger import PySparkLogger
from pyspark.sql import DataFrame, SparkSession, functions

from dq_ops.executors.base import Executor
from dq_ops.executors.spark_loading import Loaded
from dq_ops.model.errors import DataError, OutageError, RuleError, SuiteError
from dq_ops.sources.base import Source, positional
from dq_ops.sources.spark import SparkSource
from dq_ops.sql.dialects.spark import Spark

# SQLSTATE classes: not supported, cardinality, data exception, syntax or analysis, too complex.
REFUSALS = ("0A", "21", "22", "42", "54")
FEW_PARTITIONS = 8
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
def _unlogged() -> Iterator[None]:
    """PySpark logs the cell that a query failed on, whatever the session's log level."""
    thread, logger = threading.get_ident(), PySparkLogger.getLogger("SQLQueryContextLogger")

    def is_anothers(record: logging.LogRecord) -> bool:
        return record.thread != thread

    logger.addFilter(is_anothers)
    try:
        yield
    finally:
        logger.removeFilter(is_anothers)


@contextmanager
def spark_errors() -> Iterator[None]:
    try:
        with _unlogged():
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

    def view(self, frame: DataFrame) -> str:
        """The SQL for a frame that only we hold."""
        self._frames[name := f"frame{len(self._frames)}"] = frame
        return f"{MARK}{name}{MARK}"

    def _table(self, frame: DataFrame) -> str:
        # Spark uncaches a frame when a view of it is dropped, so the view is of one that only we hold.
        return self.view(frame.withColumn("dq_run", functions.lit(uuid.uuid4().hex)))

    def attach(self, name: str, source: Source, frozen: bool = False) -> Source:
        with spark_errors():
            held = source if isinstance(source, SparkSource) else Loaded(name, source, self.session, self._scratch)
        if frozen and isinstance(held, Loaded) and held.refused:
            raise DataError("; ".join(held.refused.values()))
        frame = frozen_copy(held.frame) if frozen else held.frame
        self.tables[name] = self._table(frame.toDF(*positional(len(held.names))))
        return held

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

    def keep_few(self, sql: str, names: Sequence[str]) -> str:
        # Spark does not merge the small partitions of what it persists, and each costs a task in every later query.
        return self.keep(sql, f"REPARTITION({FEW_PARTITIONS})")

    def keep(self, sql: str, hint: str = "REBALANCE") -> str:
        """Once it is counted Spark knows its size, and broadcasts a small one instead of shuffling the data."""
        with spark_errors():
            kept = self.frame(f"SELECT /*+ {hint} */ * FROM ({sql})").persist()
            self._cleanup.callback(kept.unpersist)
            kept.count()
        return self._table(kept)
