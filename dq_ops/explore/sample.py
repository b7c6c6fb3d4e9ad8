"""One bounded random sample of a table, drawn in the engine, and exact figures over all its rows."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dq_ops.learning.census import Census
from dq_ops.learning.conventions import DOUBTFUL_WORD, PLACEHOLDER, placeholders
from dq_ops.learning.sampled import Array, Values
from dq_ops.model.errors import RuleError, SuiteError, did_you_mean
from dq_ops.model.settings import ColumnType
from dq_ops.model.values import parse_number
from dq_ops.progress import announce
from dq_ops.run.workspace import Workspace
from dq_ops.sql.aggregates import count_if, greatest, least
from dq_ops.sql.column import Column
from dq_ops.sql.expr import Expr, case, concat
from dq_ops.sql.relations import filtered
from dq_ops.sql.table import DATA, Table
from dq_ops.sql.types import DOUBLE, TEXT, Type

Key = TypeVar("Key")
CELLS, FEWEST_ROWS, MOST_ROWS = 1_500_000, 10_000, 100_000
LONGEST = 200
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
    columns: list[Values]
    refused: list[str]
    """Columns that the engine cannot read."""

    @property
    def rows(self) -> int:
        return len(self.columns[0].codes) if self.columns else 0

    def run(self, tasks: Mapping[Key, Callable[[], Any]]) -> dict[Key, Any]:
        """What each task returns, or the RuleError that it raises. They share their passes."""
        done: dict[Key, Any] = {}
        self.workspace.planner.run(tasks, done)
        return done

    def totals(self, aggregates: Mapping[Key, Expr]) -> dict[Key, Callable[[], Any]]:
        def total(aggregate: Expr) -> Any:
            return self.table.totals(aggregate)[0]

        return {key: partial(total, aggregate) for key, aggregate in aggregates.items()}


def basic_figures(values: Values) -> dict[str, Expr]:
    """The aggregates that both a profile and a suggestion want of a column."""
    column, typed = values.column, values.typed
    figures = {"missing": count_if(column.missing)}
    if typed is not column.value:
        figures["unreadable"] = count_if(~column.missing & typed.is_null())
    if column.is_text and values.type == "integer":
        figures["fractions"] = count_if(typed.is_present() & ~column.reads_as(INTEGERS))
    if values.reading.numbers is not None:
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
        kept = tuple(each for each in table.context.settings.missing_values if each not in real.get(name, ()))
        return (replace(table, missing_values=kept) if real.get(name) else table).column(name)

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


def _spelt(values: Values, spellings: list[str]) -> Array:
    """Which of the distinct values these `missing_values` would hide."""
    if values.column.is_text:
        return np.asarray(pc.is_in(values.distinct, pa.array(spellings, pa.string())))
    numbers = [number for text in spellings if (number := parse_number(text)) is not None]
    return np.isin(values.reading.numbers, numbers) if values.numeric else np.zeros(len(values.counts), bool)  # type: ignore[arg-type]


def _spellings(values: Values) -> list[str]:
    """What stands for a missing value in this column."""
    if not values.present:
        return []
    found: list[str] = []
    if values.column.is_text:
        short = np.asarray(pc.utf8_length(values.distinct)) <= LONGEST_PLACEHOLDER
        written = zip(values.distinct.filter(short).tolist(), values.counts[short].tolist(), strict=True)
        likely = {text: count for text, count in written if MAYBE_MISSING.fullmatch(text)}
        counts = Counter(dict(values.texts) | likely)
        found = placeholders(Census(dict(counts.most_common()), counts.total(), len(counts))) if likely else []
        values = values.without(_spelt(values, found), values.column) if found else values
    if values.numeric and (numbers := values.reading.numbers) is not None:
        for sentinel in (each for each in SENTINELS if each == np.fmin.reduce(numbers)):
            if not (numbers[numbers != sentinel] < sentinel / 4).any():
                spelt = values.distinct.filter(numbers == sentinel).tolist()
                found += spelt if values.column.is_text else [str(sentinel)]
    return found


def _with_missing(values: Values, column: Column, spellings: list[str]) -> Values:
    """The sample as the engine will read it under these `missing_values`, which skip a column read by position."""
    return values if column.written is None else values.without(_spelt(values, spellings), column)


def draw(workspace: Workspace, rows: int | None, real: Mapping[str, set[str]] | None = None) -> Sample:
    """Two passes: one counts the rows, and one keeps each with the same chance.

    `real` has, by column, what is a value there though it spells missing elsewhere, as NA does among countries.
    """
    if rows is not None and rows < 1:
        raise SuiteError("`sample` is a number of rows, at least 1")
    for name in workspace.context.unknown_sensitive:
        hint = did_you_mean(name, workspace.context.schemas[DATA].names)
        raise SuiteError(f"`sensitive` names {name!r}, which is no column{hint}")
    table, real = Table(workspace.context), dict(real or {})
    columns, refused = _columns(table, real)
    empty = Sample(workspace, table, 0, [], refused)
    # The suite's `where` may need facts of its own, so it is compiled afresh in each round.
    (count,) = empty.run({"rows": lambda: Table(workspace.context).totals(count_if())[0]}).values()
    if isinstance(count, RuleError):
        raise count
    wanted = rows or min(max(CELLS // max(len(columns), 1), FEWEST_ROWS), MOST_ROWS)
    announce(f"sampling {min(wanted, count):,} of {count:,} rows")
    kept = table.rows if count <= wanted else filtered(table.rows, Expr("draw", DOUBLE).shared() < wanted / count)
    fetched = workspace.engine.fetch(workspace.planner.compiler.select(kept, [_fetched(each) for each in columns]))
    announce(f"reading the types of {len(columns):,} columns")
    cells = zip(*fetched, strict=True) if fetched else [()] * len(columns)
    sampled = [Values.of(column, _array(each)) for column, each in zip(columns, cells, strict=False)]
    settings, spellings = workspace.context.settings, {values: _spellings(values) for values in sampled}
    if found := sorted({each for own in spellings.values() for each in own if each not in settings.missing_values}):
        for values, own in spellings.items():
            shown = ~_spelt(values, own)
            real[values.name] = {*real.get(values.name, ()), *(t for t in found if _spelt(values, [t])[shown].any())}
        settings = settings.model_copy(update={"missing_values": (*settings.missing_values, *found)})
        workspace.context = replace(workspace.context, settings=settings)
        if settings.where:  # it may select other rows now
            return draw(workspace, rows, real)
        table = Table(workspace.context)
        sampled = [
            _with_missing(values, column, [each for each in found if each not in real[values.name]])
            for values, column in zip(sampled, _columns(table, real)[0], strict=True)
        ]
    return Sample(workspace, table, count, sampled, refused)


def _array(cells: tuple[Any, ...]) -> pa.Array:
    try:
        array = pa.array(cells)
    except OverflowError:  # an unsigned integer beyond 63 bits
        array = pa.array(cells, pa.decimal128(38, 0))
    return array.cast(pa.string()) if array.null_count == len(array) else array
