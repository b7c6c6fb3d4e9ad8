"""The `pandas` engine: frames and files, in process on DuckDB."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import count
from typing import Any

import duckdb
import numpy as np
import pyarrow as pa

from dq_ops.executors.base import Executor
from dq_ops.model.errors import OutageError, RuleError
from dq_ops.sources.arrow import ArrowSource
from dq_ops.sources.base import Source
from dq_ops.sources.files.source import FileSource
from dq_ops.sql.dialects.duckdb import DuckDb
from dq_ops.sql.table import DATA

OUTAGES = (duckdb.IOException, duckdb.OutOfMemoryException, duckdb.InterruptException, duckdb.FatalException)
SAMPLE_BATCH = 256


class DuckDbExecutor(Executor):
    dialect = DuckDb()

    def __init__(self, connection: duckdb.DuckDBPyConnection) -> None:
        super().__init__()
        self.connection = connection
        self._files: list[FileSource] = []
        self._frames: dict[str, ArrowSource] = {}
        self._registered: dict[str, int] = {}
        self._numbers = count()

    def attach(self, name: str, source: Source, frozen: bool = False) -> Source:
        if isinstance(source, FileSource) and not frozen:
            self._files.append(source)
            self.tables[name] = source.sql
            return source
        held = (
            source
            if isinstance(source, ArrowSource)
            else ArrowSource(source.to_arrow() if frozen else source.moved(name))
        )
        held.read_like(source)
        self.tables[name] = f"frame{next(self._numbers)}"
        self._frames[self.tables[name]] = held
        return held

    def _register(self, view: str, **more: Any) -> None:
        source = self._frames[view]
        columns = {f"c{position}": array for position, array in source.loaded.items()} | more
        self.connection.register(view, pa.table(columns or {"nothing": pa.nulls(source.row_count)}))
        self._registered[view] = len(source.loaded)

    @contextmanager
    def _running(self) -> Iterator[None]:
        try:
            for view, source in self._frames.items():
                if self._registered.get(view) != len(source.loaded):
                    self._register(view)
            yield
        except (duckdb.Error, pa.ArrowException, OSError) as error:
            for file in [file for file in self._files if file.named_in(error)] or self._files:
                if damage := file.damage(error):
                    raise damage from None
            kind = type(error).__name__.removesuffix("Exception")
            if isinstance(error, OUTAGES):
                raise OutageError(f"DuckDB failed: {kind}") from None
            raise RuleError(f"the engine refused it: {kind}") from None

    def fetch(self, sql: str) -> list[tuple[Any, ...]]:
        with self._running():
            return self.connection.execute(sql).fetchall()

    def to_frame(self, sql: str, names: Sequence[str]) -> Any:
        with self._running():
            return self.connection.sql(sql).to_arrow_table().rename_columns(names).to_pandas(integer_object_nulls=True)

    def keep(self, sql: str) -> str:
        self.fetch(f"CREATE TEMP TABLE {(table := f'kept{next(self._numbers)}')} AS {sql}")
        return table

    def stream(self, sql: str) -> Iterator[pa.RecordBatch]:
        """DuckDB works ahead until its buffer is full, so a small one lets the reader stop early."""
        self.fetch("SET max_streaming_buffer_size = '32KB'")
        with self._running(), self.connection.sql(sql).to_arrow_reader(SAMPLE_BATCH) as reader:
            yield from reader

    def fetch_by_position(self, sql: str) -> pa.Table:
        """A query that also reads `row_position`, the place of each row in the checked frame."""
        with self._running():
            self.connection.execute("RESET max_streaming_buffer_size")
            view = self.tables[DATA]
            self._register(view, row_position=np.arange(self._frames[view].row_count))
            return self.connection.sql(sql).to_arrow_table()
