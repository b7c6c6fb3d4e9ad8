"""What each column turns out to be, and the rules that this calls for."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import pyarrow as pa

from dq_ops.learning.capitals import established_exceptions, find_style
from dq_ops.learning.census import FEWEST_VALUES, Census, census_of
from dq_ops.learning.column_types import type_of
from dq_ops.learning.data_classes import DATA_CLASSES, ValueClass, find_class
from dq_ops.learning.formats import find_formats
from dq_ops.learning.identifiers import is_first, is_meant_as_key, is_named_as_identifier
from dq_ops.learning.placeholders import BLANK, real_values
from dq_ops.learning.privacy import is_sensitive
from dq_ops.learning.quantities import Quantities, find_quantities
from dq_ops.learning.run_in import find_run_ins
from dq_ops.model.errors import RuleError
from dq_ops.model.settings import ColumnType
from dq_ops.progress import announce
from dq_ops.rules.across_rows import Unique
from dq_ops.rules.base import Rule
from dq_ops.rules.learned import Capitalization, ConsistentMissing, DataClass, Format
from dq_ops.rules.missing import NotBlank, NotNull
from dq_ops.rules.values import ParsesAs
from dq_ops.run.tasks import Answer, ask, run_tasks
from dq_ops.run.workspace import Workspace
from dq_ops.sql.aggregates import count_if
from dq_ops.sql.column import Column
from dq_ops.sql.expr import Expr
from dq_ops.sql.table import Context, Table
from dq_ops.sql.types import INTEGER

FEWEST_TYPED = 5
"""With fewer values, a column is not held to the type or the class that they have."""
MOST_BLANKS = 5
NEAR = 2


@dataclass(frozen=True, eq=False)
class SurveyedColumn:
    column: Column
    rows: int
    missing: int
    census: Census
    """Empty, unless it is text or a number that its name makes a code."""
    distinct: int | None
    """Known for text, and for a whole number that may be a key."""
    has_personal_run_ins: bool = False
    """Whether values of a sensitive neighbour may have run into it."""

    @property
    def name(self) -> str:
        return self.column.name

    @property
    def present(self) -> int:
        return self.rows - self.missing

    @property
    def gaps(self) -> int:
        return self.missing + sum(self.census.counts[text] for text in self.census.matching(BLANK))

    @cached_property
    def reads_as(self) -> ColumnType | None:
        """For text that is more than text."""
        return type_of(self.column) if self.column.is_text and self.present else None

    @property
    def type(self) -> str:
        return self.reads_as.type if self.reads_as else self.column.type.kind

    @property
    def is_words(self) -> bool:
        return self.column.is_text and self.type in ("text", "json")

    @cached_property
    def quantities(self) -> Quantities | None:
        return find_quantities(self.census) if self.is_words else None

    @cached_property
    def data_class(self) -> ValueClass | None:
        return find_class(self.name, real_values(self.census).counts)

    @cached_property
    def sensitive(self) -> bool:
        texts = pa.array(sorted(self.census.counts), pa.string()) if self.is_words else None
        return self.has_personal_run_ins or is_sensitive(self.column, self.data_class, texts)

    def run_ins(self, neighbour: "SurveyedColumn") -> int:
        """How many of its cells may end in a value of the neighbour."""
        if not self.is_words or self.census.is_prose:
            return 0
        if not (neighbour.column.is_text or neighbour.column.type.numeric):
            return 0
        found = find_run_ins(self.census, neighbour.census if neighbour.column.is_text else None)
        return sum(self.census.counts[text] for text in found)

    @property
    def repeats(self) -> int | None:
        """If it looks like a key, how many of its values repeat an earlier one."""
        if self.distinct is None:
            return None
        type = self.type if self.column.is_text else "integer"
        if not is_meant_as_key(self.column, type, self.census, self.distinct, self.present):
            return None
        return self.present - self.distinct

    def rules(self, missing_threshold: float) -> Iterator[Rule]:
        """They are told what was learned, so that they also fail on a later batch that is wholly different."""
        columns = (self.name,)
        blanks = self.census.matching(BLANK)
        blank_rows = sum(self.census.weights[text] for text in blanks)
        if self.missing + blank_rows < missing_threshold * self.rows:
            yield NotBlank(columns=columns) if self.column.is_text else NotNull(columns=columns)
        if self.column.is_text and self.present:
            yield ConsistentMissing(columns=columns)
        # A blank is for those two to judge.
        missing = (*self.column.table.context.settings.missing_values, *blanks[:MOST_BLANKS])
        for rule in self._rules_on_values():
            yield rule.model_copy(update={"missing_values": missing}) if blanks else rule

    def _rules_on_values(self) -> Iterator[Rule]:
        if self.repeats is not None:
            yield Unique(columns=(self.name,))
        type = self.column.declared
        if self.present >= FEWEST_TYPED:
            if self.data_class and self.data_class.judges_values:
                yield DataClass.model_validate({"column": self.name, "class": self.data_class.name})
            else:
                type = type or self.reads_as
        if type and type.type != "text":
            yield ParsesAs.model_validate({"column": self.name, **type.model_dump()})
        if self.type == "text" and self.present >= FEWEST_VALUES and not self.quantities:
            yield from self._rules_on_writing()

    def _rules_on_writing(self) -> Iterator[Rule]:
        style = find_style(self.census)
        if style:
            keys: dict[str, Any] = {"column": self.name, "style": style}
            if established_exceptions(self.census, style):
                keys["spare_established"] = True
            yield Capitalization.model_validate(keys)
        formats = find_formats(self.census)
        if formats:
            yield Format(columns=(self.name,), formats=None if self.sensitive else tuple(formats))


def run_in_pairs(columns: Sequence[SurveyedColumn]) -> list[tuple[int, int]]:
    """The place of each column that may hold a neighbour's values, with that of the neighbour.

    Unless that is the next column, it must have the gaps that those values left.
    """
    pairs = []
    for place, found in enumerate(columns):
        for other in range(max(place - NEAR, 0), min(place + NEAR + 1, len(columns))):
            neighbour = columns[other]
            if other == place + 1:
                is_likely = found.run_ins(neighbour) > 0
            else:
                gaps = neighbour.gaps if other != place and neighbour.is_words else 0
                is_likely = gaps > 0 and 0 < found.run_ins(neighbour) <= 2 * gaps
            if is_likely:
                pairs.append((place, other))
    return pairs


def _may_be_whole(column: Column) -> bool:
    return column.type.kind in ("integer", "float")  # pandas keeps integers as floats when one is missing


def _may_be_a_key(column: Column) -> bool:
    return _may_be_whole(column) and (is_named_as_identifier(column.name) or (is_first(column) and column.type.exact))


def _is_named_as_code(column: Column) -> bool:
    return _may_be_whole(column) and any(each.is_named_by(column.name) for each in DATA_CLASSES.values())


def _readable_columns(table: Table) -> tuple[list[Column], list[str]]:
    """And why the others are not."""
    columns = []
    notes = []
    for name in dict.fromkeys(table.schema.names):
        try:
            columns.append(table.column(name))
        except RuleError as error:
            notes.append(f"not scanned: {error}")
    return columns, notes


def _survey_columns(table: Table, columns: list[Column]) -> list[SurveyedColumn]:
    """In two passes: one for totals, and one for the values of every text column."""
    keys = list(filter(_may_be_a_key, columns))
    rows, *totals = table.totals(
        count_if(),
        *(count_if(column.missing) for column in columns),
        *(Expr("count_distinct", INTEGER, column.value) for column in keys),
    )
    distinct_in_keys = dict(zip(keys, totals[len(columns) :], strict=True))
    texts = {column: column.text for column in columns if column.is_text or _is_named_as_code(column)}
    surveyed = []
    for column, missing in zip(columns, totals, strict=False):
        census = census_of(table, texts[column], texts.values) if column in texts else Census()
        distinct = census.distinct if column.is_text else distinct_in_keys.get(column)
        surveyed.append(SurveyedColumn(column, rows, missing, census, distinct))
    return surveyed


@dataclass(frozen=True)
class SurveyedTable:
    workspace: Workspace
    context: Context
    """In its settings, the columns that look personal are sensitive."""
    rows: int
    columns: list[SurveyedColumn]
    notes: list[str]
    run_ins: list[tuple[int, int]]

    @property
    def table(self) -> Table:
        return Table(self.context)

    def run(self, tasks: Mapping[Any, Callable[[], Any]]) -> dict[Any, Any]:
        return run_tasks(self.workspace, tasks)

    def ask(self, question: Callable[[Table], Answer]) -> Answer:
        return ask(self.workspace, lambda: question(self.table))

    def expand(self, rules: Sequence[Rule]) -> tuple[list[Rule], list[tuple[Rule, RuleError]]]:
        """One rule for each column of a `for_each`; and the rules that cannot be expanded, with why."""
        expanded: list[Rule] = []
        refused = []
        for rule in rules:
            try:
                parts = rule.for_run(self.context.params).expand(self.table.schema.names)
                expanded += [part for part in parts if not part.lacks_its_columns(self.table)]
            except RuleError as error:
                refused.append((rule, error))
        return expanded, refused


def survey(workspace: Workspace) -> SurveyedTable:
    context = workspace.context
    announce(f"surveying {len(Table(context).schema.names):,} columns")
    readable, notes = _readable_columns(Table(context))
    columns = ask(workspace, lambda: _survey_columns(Table(context), readable))
    (rows,) = ask(workspace, lambda: Table(context).totals(count_if()))
    run_ins = run_in_pairs(columns)
    for place, other in reversed(run_ins):
        if columns[other].sensitive:
            columns[place] = replace(columns[place], has_personal_run_ins=True)
    personal = [found.name for found in columns if found.sensitive and not found.column.sensitive]
    settings = context.settings.model_copy(update={"sensitive": (*context.settings.sensitive, *personal)})
    return SurveyedTable(workspace, replace(context, settings=settings), rows, columns, notes, run_ins)
