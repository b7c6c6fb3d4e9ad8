"""One bounded random sample of a table, drawn in the engine, and exact figures over all its rows."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dq_ops.learning.census import LONGEST
from dq_ops.learning.placeholders import DOUBTFUL_WORD, PLACEHOLDER, find_placeholders
from dq_ops.learning.sampled import Array, SampledColumn
from dq_ops.model.errors import RuleError, SuiteError, did_you_mean
from dq_ops.model.settings import ColumnType
from dq_ops.model.values import parse_number
from dq_ops.progress import announce
from dq_ops.run.tasks import ask, run_tasks
from dq_ops.run.workspace import Workspace
from dq_ops.sql.aggregates import count_if, greatest, least
from dq_ops.sql.column import Column
from dq_ops.sql.expr import Expr, case, concat
from dq_ops.sql.relations import filtered
from dq_ops.sql.table import DATA, Table
from dq_ops.sql.types import DOUBLE, TEXT, Type

Key = TypeVar("Key")
CELLS, FEWEST_ROWS, MOST_ROWS = 1_500_000, 10_000, 100_000
LONGEST_PLACEHOLDER = 16
MAYBE_MISSING = re.compile(f"{PLACEHOLDER}|{DOUBTFUL_WORD}")
SENTINELS = (-999, -9999, -99999)
INTEGERS = ColumnType(type="integer")


@dataclass(frozen=True)
class Sample:
    workspace: Workspace
    table: Table
    """Its settings have the spellings of missing that were found."""
    row_count: int
    columns: list[SampledColumn]
    refused: list[str]
    """Columns that the engine cannot read."""

    @property
    def rows(self) -> int:
        return len(self.columns[0].codes) if self.columns else 0

    def run(self, tasks: Mapping[Key, Callable[[], Any]]) -> dict[Key, Any]:
        """What each task returns, or the RuleError that it raises. They share their passes."""
        return run_tasks(self.workspace, tasks)

    def totals(self, aggregates: Mapping[Key, Expr]) -> dict[Key, Callable[[], Any]]:
        def total(aggregate: Expr) -> Any:
            return self.table.totals(aggregate)[0]

        return {key: partial(total, aggregate) for key, aggregate in aggregates.items()}


def basic_figures(values: SampledColumn) -> dict[str, Expr]:
    """The aggregates that both a profile and a suggestion want of a column."""
    column = values.column
    typed = values.typed
    figures = {"missing": count_if(column.missing)}
    if typed is not column.value:
        figures["unreadable"] = count_if(~column.missing & typed.is_null())
    if column.is_text and values.type == "integer":
        figures["fractions"] = count_if(typed.is_present() & ~column.reads_as(INTEGERS))
    if values.distinct_numbers is not None:
        figures |= {"min": least(typed), "max": greatest(typed)}
    return figures


def _paths(name: str, type: Type) -> Iterator[str]:
    if type.kind != "struct" or not type.fields:
        yield name
    for field, inner in type.fields:
        yield from _paths(f"{name}.{field}", inner)


def _columns(table: Table, real: Mapping[str, set[str]]) -> tuple[list[Column], list[str]]:
    """Each column, or each field of a struct. One that shares its name is read by position, and cannot be declared."""
    columns: list[Column] = []
    refused = []

    def read(name: str) -> Column:
        if not real.get(name):
            return table.column(name)
        kept = tuple(each for each in table.context.settings.missing_values if each not in real[name])
        return replace(table, missing_values=kept).column(name)

    for position, name in enumerate(table.schema.names):
        try:
            stored = replace(table.stored(position), name=name, sensitive=bool(table.context.settings.sensitive))
        except RuleError:
            refused.append(name)
            continue
        paths = list(_paths(name, stored.type))
        if all(table.has(path) and table.locate(path)[1][0] == name for path in paths):
            columns += map(read, paths)
        else:
            columns.append(read(name) if table.has(name) else stored)
    return columns, refused


def _fetched(column: Column) -> Expr:
    """Of bounded size: long text ends in a digest, and what is nested or binary is only a digest."""
    value = column.value
    if column.type.nested or column.type.kind == "binary":
        return Expr("md5", TEXT, column.key)
    if column.is_text:
        short = concat(Expr("substring", TEXT, value, 1, LONGEST), " ", Expr("md5", TEXT, value))
        return case((value.length() > LONGEST, short), otherwise=value)
    return column.real if column.type.kind in ("float", "decimal") else value


def _hidden_by(values: SampledColumn, spellings: list[str]) -> Array:
    """Which of the distinct values these `missing_values` would hide."""
    if values.column.is_text:
        return np.asarray(pc.is_in(values.distinct, pa.array(spellings, pa.string())))
    if not values.numeric or values.distinct_numbers is None:
        return np.zeros(len(values.counts), bool)
    numbers = [float(number) for number in map(parse_number, spellings) if number is not None]
    return np.isin(values.distinct_numbers, numbers)


def _spellings_of_missing(values: SampledColumn) -> list[str]:
    placeholders = _placeholders(values) if values.column.is_text and values.present else []
    if placeholders:
        values = values.without(_hidden_by(values, placeholders), values.column)
    return placeholders + _sentinels(values)


def _placeholders(values: SampledColumn) -> list[str]:
    """Every short value is looked at, since a census may lack a rare one."""
    short = np.asarray(pc.utf8_length(values.distinct)) <= LONGEST_PLACEHOLDER
    written = zip(values.distinct.filter(short).tolist(), values.counts[short].tolist(), strict=True)
    likely = {text: count for text, count in written if MAYBE_MISSING.fullmatch(text)}
    if not likely:
        return []
    return find_placeholders(replace(values.census, counts=values.census.counts | likely))


def _sentinels(values: SampledColumn) -> list[str]:
    """A number such as -999, far below all the others, as it is written."""
    numbers = values.distinct_numbers
    if not values.numeric or numbers is None:
        return []
    lowest = np.fmin.reduce(numbers)
    if lowest not in SENTINELS or (numbers[numbers != lowest] < lowest / 4).any():
        return []
    if values.column.is_text:
        return list(values.distinct.filter(numbers == lowest).tolist())
    return [str(int(lowest))]


def _with_missing(values: SampledColumn, column: Column, spellings: list[str]) -> SampledColumn:
    """The sample as the engine will read it under these `missing_values`, which skip a column read by position."""
    if column.written is None:
        return values
    return values.without(_hidden_by(values, spellings), column)


def draw_sample(workspace: Workspace, rows: int | None, real: Mapping[str, set[str]] | None = None) -> Sample:
    """Two passes: one counts the rows, and one keeps each with the same chance.

    `real` has, by column, what is a value there though it spells missing elsewhere, as NA does among countries.
    """
    if rows is not None and rows < 1:
        raise SuiteError("`sample` is a number of rows, at least 1")
    for name in workspace.context.unknown_sensitive:
        hint = did_you_mean(name, workspace.context.schemas[DATA].names)
        raise SuiteError(f"`sensitive` names {name!r}, which is no column{hint}")
    real = dict(real or {})
    sample = _fetch(workspace, rows, real)

    settings = workspace.context.settings
    spellings = {values: _spellings_of_missing(values) for values in sample.columns}
    new = sorted({text for own in spellings.values() for text in own if text not in settings.missing_values})
    if not new:
        return sample
    for values, own in spellings.items():
        is_real = ~_hidden_by(values, own)
        real_here = {text for text in new if _hidden_by(values, [text])[is_real].any()}
        real[values.name] = real.get(values.name, set()) | real_here
    settings = settings.model_copy(update={"missing_values": (*settings.missing_values, *new)})
    workspace.context = replace(workspace.context, settings=settings)
    if settings.where:  # it may select other rows now
        return draw_sample(workspace, rows, real)

    table = Table(workspace.context)
    columns, _ = _columns(table, real)
    sampled = [
        _with_missing(values, column, [text for text in new if text not in real[values.name]])
        for values, column in zip(sample.columns, columns, strict=True)
    ]
    return replace(sample, table=table, columns=sampled)


def _fetch(workspace: Workspace, rows: int | None, real: Mapping[str, set[str]]) -> Sample:
    table = Table(workspace.context)
    columns, refused = _columns(table, real)
    # The suite's `where` may need facts of its own, so it is compiled afresh in each round.
    (count,) = ask(workspace, lambda: Table(workspace.context).totals(count_if()))
    wanted = rows or min(max(CELLS // max(len(columns), 1), FEWEST_ROWS), MOST_ROWS)
    announce(f"sampling {min(wanted, count):,} of {count:,} rows")
    kept = table.rows
    if count > wanted:
        kept = filtered(kept, Expr("draw", DOUBLE).shared() < wanted / count)
    fetched = workspace.engine.fetch(workspace.planner.compiler.select(kept, [_fetched(each) for each in columns]))
    announce(f"reading the types of {len(columns):,} columns")
    by_column = zip(*fetched, strict=True) if fetched else [()] * len(columns)
    sampled = [SampledColumn.of(column, _array(cells)) for column, cells in zip(columns, by_column, strict=False)]
    return Sample(workspace, table, count, sampled, refused)


def _array(cells: tuple[Any, ...]) -> pa.Array:
    try:
        array = pa.array(cells)
    except OverflowError:  # an unsigned integer beyond 63 bits
        array = pa.array(cells, pa.decimal128(38, 0))
    return array.cast(pa.string()) if array.null_count == len(array) else array
