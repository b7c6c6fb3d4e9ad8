"""The `pandas` engine, in this process. Arrow's kernels answer what they can in one sweep, and DuckDB the rest."""

import re
import uuid
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from functools import cached_property
from inspect import Parameter, Signature
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from dq_ops.backends.arrow import in_one_array
from dq_ops.backends.engine import Division, Engine, Marking
from dq_ops.backends.in_memory import ArrowSource
from dq_ops.backends.local import connection as duck
from dq_ops.backends.local.collectors import Keeper
from dq_ops.backends.local.dialect import DuckDb
from dq_ops.backends.local.division import LocalDivision
from dq_ops.backends.local.held import HeldTable
from dq_ops.backends.local.kernels.batch import STORED
from dq_ops.backends.local.kernels.python import python_verdicts
from dq_ops.backends.local.kernels.vector import Vector
from dq_ops.backends.local.needs import asked_of
from dq_ops.backends.local.shelf import Shelf
from dq_ops.backends.local.sweep import Sweep, collect
from dq_ops.backends.local.views import View
from dq_ops.backends.source import BATCH, Source
from dq_ops.planner.compiler import Compiler
from dq_ops.sql.expr import TRUE, Expr, parts_of
from dq_ops.sql.facts import EveryRow, Foreseen, Need
from dq_ops.sql.relations import POSITION, Input
from dq_ops.sql.table import DATA

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

SAMPLE_BATCH = 32


def _of_arrays(call: Expr) -> Callable[..., pa.Array]:
    def judge(*arrays: pa.ChunkedArray) -> pa.Array:
        return python_verdicts(call.detail, *arrays)

    # DuckDB counts the parameters.
    parameters = [Parameter(f"array{number}", Parameter.POSITIONAL_ONLY) for number in range(len(call.args))]
    judge.__signature__ = Signature(parameters)  # type: ignore[attr-defined]
    return judge


class LocalEngine(Engine):
    dialect = DuckDb()

    def __init__(self, connect: Callable[[], "DuckDBPyConnection"], scratch: Path) -> None:
        super().__init__()
        self._connect = connect
        self._shelf = Shelf(scratch)
        self._held: dict[str, HeldTable] = {}
        self._given: defaultdict[str, dict[str, Expr]] = defaultdict(dict)
        self._numbers = count()
        self._functions: dict[Expr, str] = {}
        # Not a compiler's names, since several compilers may read one table.
        self._given_names: defaultdict[Expr, str] = defaultdict(lambda: f"given{next(self._numbers)}")

    @cached_property
    def connection(self) -> "DuckDBPyConnection":
        """Opening it takes longer than many a check, so it waits until SQL is needed."""
        return self._connect()

    def attach(self, name: str, source: Source, frozen: bool = False) -> Source:
        if source.engine_name not in (None, self.dialect.name) and not isinstance(source, ArrowSource):
            source = ArrowSource.fetched_from(source, name)
        self._held[name] = HeldTable.of(source, self._shelf, frozen)
        self.tables[name] = f"held{next(self._numbers)}"
        return self._held[name].source

    def answer(self, needs: Sequence[Need], foreseen: Sequence[Foreseen], compiler: Compiler) -> Mapping[Need, Any]:
        found: dict[Need, Any] = {}
        for name, table in self._held.items():
            sweep = Sweep(name, table)
            for need in [*needs, *foreseen]:
                if not isinstance(need, EveryRow):
                    sweep.ask(need)
                elif name == DATA:
                    sweep.keep(need.value)
            found |= sweep.run()
        left = [need for need in needs if need not in found]
        for name in self._held:
            self._give(name, [expr for need in left for expr in asked_of(Input(name), need)], compiler)
        return found

    def _give(self, name: str, exprs: Sequence[Expr], compiler: Compiler) -> None:
        """Spare DuckDB those of their parts that the kernels have worked out."""
        kept = self._held[name].kept_values() if exprs else set()
        for part in parts_of(exprs, kept):
            if part in kept and not part.is_literal and part.op not in STORED:
                self._given[name][self._given_names[part]] = part
                compiler.give(name, part, self._given_names[part])

    @contextmanager
    def _running(self, sql: str) -> Iterator["DuckDBPyConnection"]:
        views = {
            self.tables[name]: View(table, sql, self._given[name])
            for name, table in self._held.items()
            if re.search(rf"\b{self.tables[name]}\b", sql)
        }
        with ExitStack() as closing, duck.errors_as_ours(lambda: [view.error for view in views.values()]):
            for name, view in views.items():
                closing.callback(view.close)
                rows = view.open()
                if rows is view:
                    duck.keep_join_sides(self.connection)
                self.connection.register(name, rows)
            yield self.connection

    def fetch(self, sql: str) -> list[tuple[Any, ...]]:
        with self._running(sql) as connection:
            return connection.execute(sql).fetchall()

    def _batches(self, sql: str, size: int, buffer: str) -> Iterator[pa.RecordBatch]:
        """DuckDB works ahead until its buffer is full."""
        with self._running(sql) as connection:
            connection.execute(f"SET max_streaming_buffer_size = '{buffer}'")
            with connection.sql(sql).to_arrow_reader(size) as reader:
                yield from reader

    def stream(self, sql: str) -> Iterator[pa.RecordBatch]:
        return self._batches(sql, SAMPLE_BATCH, "1KB")

    def to_frame(self, sql: str, names: Sequence[str]) -> Any:
        with self._running(sql) as connection:
            connection.execute("RESET max_streaming_buffer_size")
            table = connection.sql(sql).to_arrow_table()
        return table.rename_columns(names).to_pandas(integer_object_nulls=True)

    def keep(self, sql: str) -> str:
        table = f"kept{next(self._numbers)}"
        self.fetch(f"CREATE TEMP TABLE {table} AS {sql}")
        return table

    def spell_python(self, call: Expr, args: Sequence[str]) -> str:
        if call not in self._functions:
            name = f"python_{uuid.uuid4().hex}"  # several engines may share the connection
            takes = [self.connection.sqltype(self.dialect.type_name(arg.type)) for arg in call.args]
            create: Any = self.connection.create_function
            gives = self.connection.sqltype("VARCHAR")
            create(name, _of_arrays(call), takes, gives, type="arrow", null_handling="special")
            self._functions[call] = name
        return f"{self._functions[call]}({', '.join(args)})"

    def row_position(self) -> str:
        return POSITION

    def divide(self, marking: Marking) -> Division:
        table = self._held[DATA]
        wanted = [*marking.flags.values(), marking.may_load, *marking.typed.values(), marking.change]
        keepers = [Keeper(TRUE, expr) for expr in wanted]
        collect(table, keepers)
        if rest := [keeper.expr for keeper in keepers if keeper.gave_up]:
            self._keep_by_sql(table, rest, marking.compiler)
        return LocalDivision(table, marking)

    def _keep_by_sql(self, table: HeldTable, exprs: Sequence[Expr], compiler: Compiler) -> None:
        self._give(DATA, [arg for expr in exprs for arg in expr.args], compiler)
        values = {f"v{number}": expr for number, expr in enumerate(exprs)}
        sql = f"SELECT {', '.join(values)} FROM ({compiler.extend(Input(DATA), values)}) ORDER BY {POSITION}"
        table.settle()
        waiting = [piece for piece in table.pieces() if piece.size]
        rows: pa.Table | None = None
        for batch in self._batches(sql, BATCH, "16MB"):
            rows = pa.table(batch) if rows is None else pa.concat_tables([rows, pa.table(batch)])
            while waiting and len(rows) >= (waiting[0].size or 0):
                piece = waiting.pop(0)
                for expr, column in zip(exprs, rows[: piece.size].columns, strict=True):
                    piece.keep(expr, Vector.of(in_one_array(column)))
                rows = rows[piece.size :]

    def hold(self, name: str, table: pa.Table) -> None:
        """Make a table readable under this name, with its columns as they are named."""
        self.connection.register(name, table)
        self.tables[name] = name

    def define(self, name: str, function: Callable[..., Any], takes: Sequence[str], gives: str) -> None:
        """Make a Python function callable from SQL. It gets NULL as None."""
        create: Any = self.connection.create_function
        parameters = [self.connection.sqltype(each) for each in takes]
        create(name, function, parameters, self.connection.sqltype(gives), null_handling="special")
