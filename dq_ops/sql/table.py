"""A table as one rule sees it: its columns by name, the rows that it selects, and the facts about them."""

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property
from typing import TYPE_CHECKING, Any, Protocol, TypeVar

from dq_ops.model.errors import RuleError, did_you_mean
from dq_ops.model.past import Past
from dq_ops.model.settings import TableSettings
from dq_ops.model.values import Scalar
from dq_ops.sql.aggregates import count_if
from dq_ops.sql.column import Column
from dq_ops.sql.expr import FALSE, TRUE, Expr, case
from dq_ops.sql.facts import Facts
from dq_ops.sql.meanings import Meaning
from dq_ops.sql.names import find_name, folded_name, is_wildcard, matching
from dq_ops.sql.relations import Input, Relation, filtered, grouped, lookup
from dq_ops.sql.stored import descend, possible_ends, readable
from dq_ops.sql.types import Type

if TYPE_CHECKING:
    from dq_ops.sql.user.expressions import Compiled
    from dq_ops.sql.user.queries import Select

Built = TypeVar("Built")

DATA = "data"


class Schema(Protocol):
    names: Sequence[str]
    all_text: bool
    """Whether this is a text file, whose columns have no types of their own."""
    decimal: str
    thousands: str | None

    def type_of(self, position: int) -> Type: ...

    def example(self, name: str) -> str: ...


@dataclass(frozen=True)
class Context:
    """What holds for a whole run."""

    schemas: Mapping[str, Schema]
    settings: TableSettings
    params: Mapping[str, Any]
    now: datetime
    clock: datetime
    budgeted: bool = False
    """Whether `max_bad_rate` decides for row rules that have no threshold."""
    past: Past | None = None
    numbers_samples: bool = False
    """Whether a sample of the data gets its row's position, from which the run then finds its file and line."""
    facts: Facts = field(default_factory=Facts)

    @cached_property
    def built(self) -> dict[Hashable, tuple[Any, int | None]]:
        """What `Table.once` has built, and if that rests on a guess, how many facts were known then."""
        return {}

    @cached_property
    def unknown_sensitive(self) -> list[str]:
        tables = [Table(self, name) for name in self.schemas]
        return [name for name in self.settings.sensitive if not (is_wildcard(name) or any(t.has(name) for t in tables))]


@dataclass(frozen=True, eq=False)
class Table:
    """It remembers what it has compiled, guesses included, so each attempt at a rule needs a new one."""

    context: Context
    name: str = DATA
    missing_values: tuple[Scalar | None, ...] | None = None
    """In place of the suite's."""
    where: str | None = None
    group_by: tuple[str, ...] = ()
    inputs: set[str] = field(default_factory=set)
    """For stored states: the columns, params and choices of reading that have gone into its expressions so far."""

    @property
    def schema(self) -> Schema:
        if self.name not in self.context.schemas:
            hint = did_you_mean(self.name, set(self.context.schemas) - {DATA})
            advice = hint or f"; pass it in refs, or as --ref {self.name}=PATH"
            raise RuleError(f"the ref {self.name!r} is not bound{advice}")
        return self.context.schemas[self.name]

    @property
    def is_ref(self) -> bool:
        return self.name != DATA

    @property
    def zone(self) -> str:
        return self.context.settings.timezone

    @property
    def facts(self) -> Facts:
        return self.context.facts

    @property
    def past(self) -> Past:
        if self.context.past is None:
            raise RuleError("it needs a history; pass `history`, or --history")
        return self.context.past

    @property
    def keeps_meanings(self) -> bool:
        return self.facts.merged and not self.is_ref

    def once(self, key: Hashable, build: Callable[[], Built]) -> Built:
        """Rules are run again in each round, and building their expressions takes longer than a small check."""
        facts = self.facts
        if facts.merged:  # the facts change from one state to the next, and building notes what a state means
            return build()
        built: Built
        if key in self.context.built:
            built, known_then = self.context.built[key]
            if known_then in (None, len(facts.known)):
                facts.guessed |= known_then is not None
                return built

        guessed_before = facts.guessed
        facts.guessed = False
        try:
            built = build()
            known_then = len(facts.known) if facts.guessed else None
            self.context.built[key] = built, known_then
        finally:
            facts.guessed |= guessed_before
        return built

    def depends_on(self, *input: object) -> None:
        """Note what the expressions depend on besides the rule's own keys, so that a state is not used without it."""
        if self.keeps_meanings:
            self.inputs.add(repr(input))

    def meaning(self, *asked: Hashable) -> Meaning:
        """What is asked, with the settings that every reading depends on."""
        return (*asked, self.zone, self.schema.decimal, self.schema.thousands)

    def reading(self, expr: Expr, *asked: Hashable) -> Expr:
        """The expression, known from now on to stored states by what it is and not by how it is spelled."""
        if self.keeps_meanings and not expr.is_literal:
            self.facts.meanings.readings.setdefault(expr, self.meaning(*asked))
        return expr

    def ref(self, name: str, where: str | None = None, group_by: tuple[str, ...] = ()) -> "Table":
        return replace(self, name=name, where=where, group_by=group_by)

    def narrowed(self, where: str | None, missing_values: tuple[Scalar | None, ...] | None) -> "Table":
        # The line break ends any comment in a condition.
        conditions = [f"({condition}\n)" for condition in (self.where, where) if condition]
        if missing_values is None:
            missing_values = self.missing_values
        return replace(self, where=" AND ".join(conditions) or None, missing_values=missing_values)

    @cached_property
    def in_suite(self) -> Expr:
        """The rows that the suite's `where` selects, and those in which it cannot tell."""
        if self.is_ref or self.context.settings.where is None:
            return TRUE
        condition = self.context.settings.where
        return self.once(("in suite",), lambda: self._in_suite(condition))

    def _in_suite(self, condition: str) -> Expr:
        whole = _WholeTable(self.context)
        where = whole.sql(condition).result
        if where.value.elements:
            raise RuleError("the suite's `where` selects rows, so it cannot use [*]")
        selects = (where.value.is_true() | where.fault).shared()
        return self.reading(selects, "where", condition, *sorted(whole.inputs))

    @cached_property
    def rows(self) -> Relation:
        return filtered(Input(self.name), self.in_suite)

    @cached_property
    def _where(self) -> Column:
        if self.where is None:
            return Column(self, TRUE)
        every_row = replace(self, where=None, inputs=set())
        where = every_row.sql(self.where).result
        self.inputs.update(every_row.inputs)
        selects = (where.value.is_true() | where.fault).shared()
        self.reading(selects, "where", self.where, *sorted(every_row.inputs))
        return where

    @property
    def doubtful(self) -> Expr:
        """Rows in which the rule's `where` cannot tell. They fail, since passing over them could hide bad data."""
        return self._where.fault

    @cached_property
    def selected(self) -> Expr:
        return (self._where.value.is_true() | self.doubtful).shared()

    @property
    def selected_rows(self) -> Relation:
        return filtered(self.rows, self.selected)

    @cached_property
    def groups(self) -> list[Column]:
        return [self.column(name) for name in self.group_by]

    @cached_property
    def identifiers(self) -> list[Column]:
        """The suite's `key`."""
        names = self.once(("key", self.name), lambda: [name for name in self.context.settings.key if self.has(name)])
        return [self.column(name) for name in names if "[*]" not in name]

    @property
    def group_keys(self) -> list[Expr]:
        return [column.key for column in self.groups]

    def count(self, condition: Expr = TRUE) -> Expr:
        """The aggregate that counts the selected rows in which the condition holds."""
        return count_if(self.selected & condition)

    def totals(self, *aggregates: Expr) -> list[Any]:
        return self.facts.totals(self.rows, *aggregates)

    def prefetch(self, *aggregates: Expr) -> None:
        self.facts.prefetch(self.rows, *aggregates)

    def guess(self, likely: dict[Expr, Any]) -> list[Any]:
        return self.facts.guess(self.rows, likely)

    def of_group(self, aggregate: Expr) -> Expr:
        """An aggregate over the row's group, or over the table, as a value of each row."""
        return lookup(grouped(self.rows, self.group_keys, [aggregate]), self.group_keys, aggregate)

    def sql(self, condition: str) -> "Compiled":
        """A condition on each row, in DuckDB's dialect."""
        from dq_ops.sql.user.expressions import row_condition  # SQLGlot is slow to import, and most suites have no SQL

        return row_condition(condition, self)

    def sql_aggregate(self, aggregate: str) -> "Compiled":
        from dq_ops.sql.user.expressions import aggregate_value

        return aggregate_value(aggregate, self)

    def sql_query(self, select: str) -> tuple["Select", dict[tuple["Table", Expr], str]]:
        """The query, and for each column that it reads as a type, the rows in which it cannot."""
        from dq_ops.sql.user.queries import Query

        query = Query(self)
        return query.compile(select), query.unreadable

    def column(self, name: str) -> Column:
        key = ("column", type(self).__name__, self.name, name, repr(self.missing_values))
        return self.once(key, lambda: self._column(name)).of(self)

    def _column(self, name: str) -> Column:
        stored, path = self.locate(name)
        written = readable(stored)
        settings = self.context.settings
        column = Column(self, written, name, written, sensitive=self._is_sensitive(path, stored.type))
        tokens = settings.missing_values if self.missing_values is None else self.missing_values
        missing = FALSE if written.type.nested else column.is_in(tokens, lenient=True)
        if settings.missing_pattern and (column.is_text or column.type.numeric):
            missing |= column.text.matches(settings.missing_pattern).is_true()
        value = written if missing is FALSE else case((missing, None), otherwise=written).shared()
        declared = self._declared.get(stored)
        if self.keeps_meanings:
            kind = "number" if written.type.numeric else written.type
            spellings = None if missing is FALSE else (tokens, settings.missing_pattern)
            self.reading(value, "value", stored, kind, repr(spellings))
            self.depends_on("column", name, path, kind, spellings, declared)
        return replace(column, value=value, declared=declared)

    @cached_property
    def _declared(self) -> dict[Expr, Any]:
        return {self.locate(name)[0]: type for name, type in self.context.settings.columns.items() if self.has(name)}

    def has(self, name: str) -> bool:
        try:
            self.locate(name)
        except RuleError:
            return False
        return True

    def locate(self, name: str) -> tuple[Expr, list[str]]:
        """The stored value at a name or a path, and the names along the way."""
        names = self.schema.names
        for end in possible_ends(name):
            if (position := find_name(name[:end], names)) is not None:
                root = Expr("column", self.schema.type_of(position), detail=position)
                return descend(root, [names[position]], name[end:])
        place = "" if self.name == DATA else f" in {self.name}"
        raise RuleError(f"no column {name!r}{place}{did_you_mean(name, names)}")

    def stored(self, position: int) -> Column:
        return Column(self, readable(Expr("column", self.schema.type_of(position), detail=position)))

    def is_sensitive(self, position: int) -> bool:
        """Whether any part of a stored column is."""
        if not self.context.settings.sensitive:
            return False
        return self._is_sensitive([self.schema.names[position]], self.schema.type_of(position))

    def _is_sensitive(self, path: list[str], type: Type) -> bool:
        """A struct is as sensitive as its fields, and its fields as the struct."""
        secrets = [secret.replace("[*]", "") for secret in self.context.settings.sensitive]
        if not secrets:
            return False
        here = ".".join(path)
        names = [*path, *(".".join(path[: end + 1]) for end in range(len(path))), *_inner_names(here, type)]
        inside = any(folded_name(secret).startswith(folded_name(here) + ".") for secret in secrets)
        return inside or any(matching(secret, names) for secret in secrets) or bool(self.context.unknown_sensitive)


def _inner_names(path: str, type: Type) -> Iterator[str]:
    if type.item:
        yield from _inner_names(path, type.item)
    for name, inner in type.fields:
        yield from (name, f"{path}.{name}", *_inner_names(f"{path}.{name}", inner))


class _WholeTable(Table):
    """The table before the suite's `where`, for reading that `where` itself."""

    in_suite = TRUE
