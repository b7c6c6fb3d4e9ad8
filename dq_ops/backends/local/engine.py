"""The `pandas` engine: frames and files, in process on DuckDB."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial
from itertools import count
from typing import Any

import duckdb
import numpy as np
import pyarrow as pa

from dq_ops.backends.engine import Division, Engine, Marking
from dq_ops.backends.in_memory import ArrowSource
from dq_ops.backends.local import connection as duck
from dq_ops.backends.local import text_columns
from dq_ops.backends.local.dialect import DuckDb
from dq_ops.backends.local.division import LocalDivision
from dq_ops.backends.source import Source
from dq_ops.model.errors import OutageError, RuleError
from dq_ops.planner.compiler import Compiler
from dq_ops.sql.expr import Expr
from dq_ops.sql.facts import Total
from dq_ops.sql.relations import Input, base
from dq_ops.sql.table import DATA

OUTAGES = (duckdb.IOException, duckdb.OutOfMemoryException, duckdb.InterruptException, duckdb.FatalException)
SAMPLE_BATCH = 32
MOST_COLLISIONS = 100_000


class LocalEngine(Engine):
    dialect = DuckDb()

    def __init__(self, connection: duckdb.DuckDBPyConnection) -> None:
        super().__init__()
        self.connection = connection
        self._frames: dict[str, ArrowSource] = {}
        self._registered: dict[str, int] = {}
        self._given: defaultdict[str, dict[str, Any]] = defaultdict(dict)
        self._numbers = count()
        # Not a compiler's names, since several compilers may read one frame.
        self._given_names: defaultdict[Expr, str] = defaultdict(lambda: f"given{next(self._numbers)}")

    def attach(self, name: str, source: Source, frozen: bool = False) -> Source:
        if isinstance(source, ArrowSource):
            held = source
        else:
            held = ArrowSource(source.moved(name) if source.engine_name else source.to_arrow())
            held.read_like(source)
        self.tables[name] = f"frame{next(self._numbers)}"
        self._frames[self.tables[name]] = held
        return held

    def _register(self, view: str) -> None:
        source = self._frames[view]
        columns = {f"c{position}": array for position, array in source.loaded.items()} | self._given[view]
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
            kind = type(error).__name__.removesuffix("Exception")
            if isinstance(error, OUTAGES):
                raise OutageError(f"DuckDB failed: {kind}") from None
            raise RuleError(f"the engine refused it: {kind}") from None

    def fetch(self, sql: str) -> list[tuple[Any, ...]]:
        with self._running():
            return self.connection.execute(sql).fetchall()

    def _to_arrow(self, sql: str) -> pa.Table:
        with self._running():
            self.connection.execute("RESET max_streaming_buffer_size")
            return self.connection.sql(sql).to_arrow_table()

    def to_frame(self, sql: str, names: Sequence[str]) -> Any:
        return self._to_arrow(sql).rename_columns(names).to_pandas(integer_object_nulls=True)

    def keep(self, sql: str) -> str:
        table = f"kept{next(self._numbers)}"
        self.fetch(f"CREATE TEMP TABLE {table} AS {sql}")
        return table

    def prepare(self, compiler: Compiler, totals: Sequence[Total]) -> None:
        for name, view in self.tables.items():
            if view in self._frames and self._frames[view].row_count >= text_columns.FEWEST_ROWS:
                values = [total.value for total in totals if base(total.relation) == Input(name)]
                wanted = text_columns.by_text_column(values, compiler.given[name])
                with ThreadPoolExecutor(pa.cpu_count()) as pool:
                    by_column = list(pool.map(partial(self._worked_out, view), wanted, wanted.values()))
                for found in by_column:
                    for expr, worked_out in found.items():
                        column = self._given_names[expr]
                        compiler.give(name, expr, column)
                        self._given[view][column] = worked_out
                self._register(view)

    def _worked_out(self, view: str, column: Expr, exprs: Sequence[Expr]) -> text_columns.Columns:
        def evaluate(texts: pa.Array, wanted: Sequence[Expr]) -> pa.Table:
            with duck.configured(self.connection.cursor()) as cursor:
                cursor.register("texts", pa.table({f"c{column.detail}": texts}))
                sql = Compiler(self.dialect, {"texts": "texts"}).select(Input("texts"), wanted)
                return cursor.sql(sql).to_arrow_table()

        with suppress(duckdb.Error, pa.ArrowException, RuleError):  # then it is worked out row by row
            return text_columns.worked_out(self._frames[view].loaded[column.detail], exprs, evaluate)
        return {}

    def collisions(self, sql: Callable[[], str]) -> Sequence[int] | None:
        """Sorting plain numbers takes a tenth of the time of grouping them."""
        memory = self.fetch("SELECT parse_formatted_bytes(current_setting('memory_limit'))")[0][0]
        held = bytearray()
        self.fetch("RESET max_streaming_buffer_size")
        with self._running(), self.connection.sql(sql()).to_arrow_reader(1 << 17) as reader:
            for batch in reader:
                held += batch.column(0).to_numpy().data
                if len(held) > memory / 4:  # a grouping can spill to disk
                    return None
        hashes = np.frombuffer(held, np.int64)
        hashes.sort()
        repeats = hashes[1:] == hashes[:-1]
        if np.count_nonzero(repeats) > MOST_COLLISIONS:
            return None
        repeated: list[int] = np.unique(hashes[1:][repeats]).tolist()
        return repeated

    def stream(self, sql: str) -> Iterator[pa.RecordBatch]:
        """DuckDB works ahead until its buffer is full, so a small one lets the reader stop early."""
        self.fetch("SET max_streaming_buffer_size = '1KB'")
        with self._running(), self.connection.sql(sql).to_arrow_reader(SAMPLE_BATCH) as reader:
            yield from reader

    def row_position(self) -> str:
        """From now on the data has it as a column. It was attached `frozen`."""
        view = self.tables[DATA]
        self._given[view]["row_position"] = np.arange(self._frames[view].row_count)
        self._register(view)
        return "row_position"

    def divide(self, marking: Marking) -> Division:
        wanted = [self.row_position(), "reasons", "good", "changed", *(f"t{position}" for position in marking.typed)]
        needed = "TRUE" if marking.typed else "NOT good"
        marks = self._to_arrow(f"SELECT {', '.join(wanted)} FROM ({marking.sql}) WHERE {needed}")
        return LocalDivision(self._frames[self.tables[DATA]], marking, marks.sort_by("row_position"))

    def hold(self, name: str, table: pa.Table) -> None:
        """Make a table readable under this name, with its columns as they are named."""
        self.connection.register(name, table)
        self.tables[name] = name

    def define(self, name: str, function: Callable[..., Any], takes: Sequence[str], gives: str) -> None:
        """Make a Python function callable from SQL. It gets NULL as None."""
        create: Any = self.connection.create_function
        parameters = [self.connection.sqltype(each) for each in takes]
        create(name, function, parameters, self.connection.sqltype(gives), null_handling="special")
