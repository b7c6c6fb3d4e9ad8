"""Data that holds several partitions, as one portion for each. Each portion then gets a run of its own."""

import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from functools import reduce
from typing import Any, Self

import pyarrow as pa
from pydantic import PrivateAttr

from dq_ops.backends import Marking, Source, registry
from dq_ops.backends.backend import is_instance
from dq_ops.backends.engine import UNCHANGED
from dq_ops.backends.session import Session
from dq_ops.model.errors import RuleError, SuiteError
from dq_ops.model.settings import TableSettings
from dq_ops.model.values import parse_number, parse_time
from dq_ops.options import Options
from dq_ops.run.modes import own_name
from dq_ops.run.tasks import Answer, ask
from dq_ops.run.workspace import Workspace
from dq_ops.sql.aggregates import count_if
from dq_ops.sql.column import Column
from dq_ops.sql.expr import Expr, any_of, lit
from dq_ops.sql.table import DATA, Table
from dq_ops.suite.model import Suite

ENDS_IN_OFFSET = r"[T ]\d\d:.*(Z|[+-]\d\d(:?\d\d)?)$"
BARE_DATE = r"^\d{4}-\d\d-\d\d$"
SHORTEST_DAY = timedelta(hours=23)


@dataclass(frozen=True)
class Member:
    """What one column holds in the rows of a partition."""

    column: str
    key: str
    window: tuple[datetime, datetime] | None = None
    """Of a time partition: its start and its end, in its own zone."""


Partition = Sequence[Member]
"""A member for each dimension."""


@dataclass(frozen=True)
class Portion:
    """What a run takes to see one partition."""

    data: object
    suite: Suite
    params: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class _Condition:
    sql: str
    params: dict[str, Any]


class _NarrowedSuite(Suite):
    """It reads one partition. To reports and the history it is still the suite that the user wrote."""

    _written: Suite = PrivateAttr()

    @classmethod
    def of(cls, suite: Suite, condition: str) -> Self:
        where = condition if suite.where is None else f"({suite.where}\n) AND {condition}"
        narrowed = cls.model_construct(**{**dict(suite), "where": where, "unselected": "drop"})
        narrowed._written = suite
        return narrowed

    @property
    def written_where(self) -> str | None:
        return self._written.where

    @property
    def hash(self) -> str:
        return self._written.hash


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def _member_condition(member: Member, column: Column, param: str) -> _Condition:
    """A time with no zone is on the partition's own clock, as it is for Dagster's database IO managers."""
    name = _quoted(member.column)
    if column.kind in ("integer", "decimal", "float"):
        number = parse_number(member.key)
        if number is None:
            return _Condition("FALSE", {})
        return _Condition(f"{name} = :{param}", {param: number})
    if member.window is None:
        return _Condition(f"{name} = :{param}", {param: member.key})

    start, end = member.window
    instants = {f"{param}_start": start, f"{param}_end": end}
    on_clock = {f"{param}_from": start.replace(tzinfo=None), f"{param}_to": end.replace(tzinfo=None)}

    def between(value: str, edges: Mapping[str, Any]) -> str:
        first, last = edges
        return f"{value} >= :{first} AND {value} < :{last}"

    if column.kind == "date":
        days = {edge: moment.date() for edge, moment in on_clock.items()}
        return _Condition(between(name, days), days)
    if column.kind == "timestamp":
        edges = instants if column.type.zoned else on_clock
        return _Condition(between(name, edges), edges)
    time = f"TRY_CAST({name} AS TIMESTAMP)"
    has_offset = f"regexp_matches({name}, '{ENDS_IN_OFFSET}')"
    cases = f"WHEN {has_offset} THEN {between(time, instants)}"
    params = {param: member.key, **instants, **on_clock}
    if (start.hour or start.minute) and end - start >= SHORTEST_DAY:
        # If days start at 06:00, a date read as its midnight would also be in the day before its own.
        midnights = {f"{edge}_day": moment.replace(hour=0, minute=0) for edge, moment in on_clock.items()}
        cases += f" WHEN regexp_matches({name}, '{BARE_DATE}') THEN {between(time, midnights)}"
        params |= midnights
    return _Condition(f"({name} = :{param} OR CASE {cases} ELSE {between(time, on_clock)} END)", params)


class _Partitioner:
    """On the whole of the data, whatever the suite's `where`."""

    def __init__(self, workspace: Workspace, partitions: Sequence[Partition]) -> None:
        self.workspace, self.partitions = workspace, partitions
        self.names = list(workspace.sources[DATA].names)

    def _ask(self, task: Callable[[], Answer]) -> Answer:
        try:
            return ask(self.workspace, task)
        except RuleError as error:
            raise SuiteError(f"`partition_column` cannot be compared with the partition: {error}") from None

    def _column(self, table: Table, member: Member) -> Column:
        return table.column(own_name(member.column, self.names, "partition_column"))

    def _condition(self, partition: Partition, param: str) -> _Condition:
        table = Table(self.workspace.context)
        parts = []
        for number, member in enumerate(partition):
            parts.append(_member_condition(member, self._column(table, member), f"{param}_{number}"))
        params = {name: value for part in parts for name, value in part.params.items()}
        return _Condition(" AND ".join(part.sql for part in parts), params)

    def has_times_in_text(self) -> bool:
        def kinds() -> set[str]:
            table = Table(self.workspace.context)
            return {self._column(table, member).kind for member in self.partitions[0] if member.window}

        return self._ask(kinds) == {"text"}

    def conditions(self) -> list[_Condition]:
        return self._ask(lambda: [self._condition(partition, "dq_partition") for partition in self.partitions])

    def _tests(self) -> list[Expr]:
        """For each partition, whether a row is in it. Never NULL."""
        tests = []
        for number, partition in enumerate(self.partitions):
            condition = self._condition(partition, f"dq_partition_{number}")
            context = replace(self.workspace.context, params=condition.params)
            tests.append(Table(context).sql(condition.sql).result.value.is_true())
        return tests

    def count_outside(self) -> int:
        table = Table(self.workspace.context)
        return int(self._ask(lambda: table.totals(count_if(~any_of(self._tests())))[0]))

    def count_unlabelled(self) -> int:
        """The rows that no run of any partition would select."""

        def count() -> Any:
            table = Table(self.workspace.context)
            unlabelled = []
            for member in self.partitions[0]:
                column = self._column(table, member)
                unlabelled.append(~column.value.is_present())
                if member.window and column.kind == "text" and parse_time(member.key):
                    is_no_time = table.sql(f"TRY_CAST({_quoted(member.column)} AS TIMESTAMP) IS NULL")
                    unlabelled.append(is_no_time.result.value.is_true())
                unlabelled.append(column.fault)
            return table.totals(count_if(any_of(unlabelled)))[0]

        return int(self._ask(count))

    def frames(self) -> list[Any]:
        compiler, engine = self.workspace.planner.compiler, self.workspace.engine
        markings = [Marking(compiler, self.names, {}, test, {}, lit(UNCHANGED)) for test in self._ask(self._tests)]
        return [engine.divide(marking).frames()[0] for marking in markings]


def _reading(suite: Suite) -> TableSettings:
    """Only what says how to read the data."""
    keys = {name: getattr(suite, name) for name in TableSettings.model_fields}
    return TableSettings.model_construct(**{**keys, "where": None})


def _opening(keywords: Mapping[str, Any]) -> Options:
    return Options.parse({name: keywords.get(name) for name in ("engine", "spark", "timeout", "params")}, "check")


def divide_frame(
    frame: object, suite: Suite, partitions: Sequence[Partition], keywords: Mapping[str, Any]
) -> tuple[list[Any], int]:
    """A frame of the same kind for each partition, and the number of rows that are in none."""
    with Workspace(frame, _reading(suite), _opening(keywords), hands_back="rows") as workspace:
        workspace.open()
        partitioner = _Partitioner(workspace, partitions)
        if not partitioner.names:
            return [frame] * len(partitions), 0
        if partitioner.has_times_in_text():  # they are usually the keys themselves, which are much quicker to compare
            by_key = _Partitioner(workspace, [[replace(member, window=None) for member in p] for p in partitions])
            if by_key.count_outside() == 0:
                return by_key.frames(), 0
        return partitioner.frames(), partitioner.count_outside()


def select_stored(
    address: object, suite: Suite, partitions: Sequence[Partition], keywords: Mapping[str, Any], holds_others: bool
) -> tuple[list[Portion], int]:
    """Files and tables stay where they are, and each portion's suite selects its rows.

    The number is of the rows that no run would check. If the data `holds_others`, their own runs check those.
    """
    with Workspace(address, _reading(suite), _opening(keywords)) as workspace:
        workspace.open()
        partitioner = _Partitioner(workspace, partitions)
        if not partitioner.names:
            return [Portion(address, suite)] * len(partitions), 0
        conditions = partitioner.conditions()
        strays = partitioner.count_unlabelled() if holds_others else partitioner.count_outside()
    return [Portion(address, _NarrowedSuite.of(suite, each.sql), each.params) for each in conditions], strays


def is_frame(data: object) -> bool:
    """Whether it is the rows themselves, or a plan for them, and not the name of a place."""
    library = type(data).__module__.partition(".")[0]
    if library in ("deltalake", "pyiceberg"):
        return False
    return library in ("polars", "pyarrow", "pyspark") or hasattr(type(data), "__arrow_c_stream__")


class Held:
    """A value that several runs will read, though it may be a plan or a stream."""

    def __init__(self, value: object, suite: Suite) -> None:
        self._value = value
        self._source: Source | None = None
        if is_frame(value):
            with Session(value, suite, Options(), hands_back="data") as session:
                self._source = registry.open_source(value, session, suite.csv)

    def again(self) -> object:
        """The same rows each time."""
        fixed = None if self._source is None else self._source.as_checked()
        return self._value if fixed is None else fixed


def joined(frames: Sequence[Any]) -> Any:
    """The good rows of several splits, as one frame of their kind."""
    first = frames[0]
    if isinstance(first, pa.Table):
        return pa.concat_tables(frames, promote_options="permissive")
    if is_instance(first, "pandas", "DataFrame"):
        return sys.modules["pandas"].concat([frame for frame in frames if len(frame)] or [first])
    if is_instance(first, "polars", "DataFrame") or is_instance(first, "polars", "LazyFrame"):
        return sys.modules["polars"].concat(frames, how="vertical_relaxed")
    return reduce(lambda so_far, frame: so_far.union(frame), frames)  # Spark's and DuckDB's both keep repeated rows
