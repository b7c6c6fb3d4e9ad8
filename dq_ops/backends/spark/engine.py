"""The `spark` engine: SQL on the caller's session, with no view or function left behind and no setting changed."""

import re
import uuid
from collections.abc import Iterable, Sequence
from concurrent.futures import Future
from contextlib import ExitStack
from functools import partial
from itertools import accumulate
from pathlib import Path
from typing import Any

from pyspark.sql import DataFrame, SparkSession, functions

from dq_ops.backends.engine import Division, Engine, Marking
from dq_ops.backends.source import Source, positional
from dq_ops.backends.spark.background import Background
from dq_ops.backends.spark.dialect import Spark
from dq_ops.backends.spark.division import SparkDivision
from dq_ops.backends.spark.errors import spark_errors
from dq_ops.backends.spark.loading import LoadedSource, load
from dq_ops.backends.spark.python import SparkCalls
from dq_ops.backends.spark.source import SparkSource
from dq_ops.backends.spark.tiles import fits_tiles, in_crowded_tile
from dq_ops.model.errors import DataError
from dq_ops.planner.compiler import Compiler
from dq_ops.sql.expr import Expr
from dq_ops.sql.relations import Grouped, Input, input_of
from dq_ops.sql.table import DATA

FEW_PARTITIONS = 8
SMALL_UNITS = ("B", "KiB")  # of the size that Spark expects a table to have
MARK = "\x00"  # around the name of a frame in SQL text; no literal can hold it, since such text is written in hex


def frozen_copy(frame: DataFrame) -> DataFrame:
    """Unlike a cache, a checkpoint is never recomputed: if an executor is lost, the job fails instead of changing."""
    with spark_errors():
        return frame.localCheckpoint(eager=True)


class SparkEngine(Engine):
    dialect = Spark()

    def __init__(self, session: SparkSession, scratch: Path, cleanup: ExitStack, lists_failures: bool = False) -> None:
        super().__init__()
        self._lists_failures = lists_failures
        self.session = session
        self._scratch = scratch
        self._cleanup = cleanup
        self._frames: dict[str, DataFrame] = {}
        self._background = Background(session)
        self._expected: dict[str, Future[list[tuple[Any, ...]]]] = {}
        self._calls = SparkCalls(session, cleanup)
        cleanup.callback(self._background.close)

    def view(self, frame: DataFrame) -> str:
        """The SQL for a frame that only we hold."""
        name = f"frame{len(self._frames)}"
        self._frames[name] = frame
        return f"{MARK}{name}{MARK}"

    def _table(self, frame: DataFrame) -> str:
        # Spark uncaches a frame when a view of it is dropped, so the view is of one that only we hold.
        return self.view(frame.withColumn("dq_run", functions.lit(uuid.uuid4().hex)))

    def attach(self, name: str, source: Source, frozen: bool = False) -> Source:
        is_listed = self._lists_failures and name == DATA
        frozen = frozen or is_listed  # or else the list might be of other rows than were checked
        if isinstance(source, SparkSource):
            held = source
        else:
            with spark_errors():
                held = load(name, source, self.session, self._scratch, needs_origins=is_listed)
        if frozen and isinstance(held, LoadedSource) and held.refused:
            raise DataError("; ".join(held.refused.values()))
        if isinstance(held, LoadedSource) and held.numbered is not None:
            frame = held.numbered
        else:
            frame = held.frame.toDF(*positional(len(held.names)))
        self.tables[name] = self._table(frozen_copy(frame) if frozen else frame)
        return held

    def frame(self, sql: str) -> DataFrame:
        parts = sql.replace("{", "{{").replace("}", "}}").split(MARK)
        text = "".join(f"{{{part}}}" if position % 2 else part for position, part in enumerate(parts))
        names = parts[1::2] or list(self._frames)  # given no frame, Spark would leave the doubled braces as they are
        return self.session.sql(text, None, **{name: self._frames[name] for name in names})

    def expect(self, queries: Iterable[str]) -> None:
        for sql in queries:
            self._expected[sql] = self._background.start(partial(self._collect, sql))

    def fetch(self, sql: str) -> list[tuple[Any, ...]]:
        if sql in self._expected:
            return self._expected.pop(sql).result()
        return self._collect(sql)

    def _collect(self, sql: str) -> list[tuple[Any, ...]]:
        with spark_errors():
            return [tuple(row) for row in self.frame(sql).collect()]

    def to_frame(self, sql: str, names: Sequence[str]) -> DataFrame:
        frame = self.frame(sql).toDF(*names)
        return frozen_copy(frame) if any(self._scratch.iterdir()) else frame  # scratch files end with the run

    def as_frame(self, rows: Source) -> DataFrame:
        if isinstance(rows, SparkSource):
            return rows.frame
        with spark_errors():
            return frozen_copy(load("the list of failing rows", rows, self.session, self._scratch).frame)

    def divide(self, marking: Marking) -> Division:
        with spark_errors():
            return SparkDivision(frozen_copy(self.frame(marking.needed_sql)), marking, self._scratch)

    def spell_python(self, call: Expr, args: Sequence[str]) -> str:
        return self._calls.spell(call, args)

    def row_position(self) -> str:
        """A window over all the rows would bring them to one machine."""
        counted = f"SELECT p, count(*) FROM (SELECT spark_partition_id() AS p FROM {self.tables[DATA]} t) GROUP BY p"
        sizes = dict(self.fetch(counted))
        starts = accumulate((sizes.get(partition, 0) for partition in range(max(sizes, default=0))), initial=0)
        return f"array({', '.join(map(str, starts))})[spark_partition_id()] + monotonically_increasing_id() % {2**33}"

    def suspects(self, groups: Grouped, compiler: Compiler) -> Expr | None:
        table = input_of(groups)
        if isinstance(table, Input) and fits_tiles(groups.keys) and self._is_large_and_stored(table.name):
            return in_crowded_tile(groups, compiler, self.fetch)
        return None

    def _is_large_and_stored(self, name: str) -> bool:
        """Whether another reading of a few columns is cheap beside their shuffle. Only speed depends on it."""
        ((plan,),) = self.fetch(f"EXPLAIN COST SELECT * FROM {self.tables[name]}")
        size = re.search(r"sizeInBytes=\S+ (\w+)", plan)
        if size is None or size[1] in SMALL_UNITS:
            return False
        is_stored = re.search(r"Batched: true|InMemoryTableScan|BatchScan", plan) is not None
        return is_stored and "Exchange" not in plan

    def keep_few(self, sql: str, names: Sequence[str]) -> str:
        # Spark does not merge the small partitions of what it persists, and each costs a task in every later query.
        return self.keep(sql, f"REPARTITION({FEW_PARTITIONS})")

    def keep(self, sql: str, hint: str = "REBALANCE") -> str:
        """Once it is counted Spark knows its size, and broadcasts a small one instead of shuffling the data."""
        with spark_errors():
            kept = self.frame(f"SELECT /*+ {hint} */ * FROM ({sql})").persist()
            self._cleanup.callback(kept.unpersist)
            if not kept.count():
                kept = kept.limit(0)  # now Spark leaves a join to it out of its plans
        return self._table(kept)
