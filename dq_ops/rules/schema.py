"""Rules on the table's columns."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Annotated, Any, Literal, Self

from pydantic import Field, PlainSerializer, StrictBool, model_validator

from dq_ops.model.fields import Parsed, default
from dq_ops.model.settings import ColumnType, Keyword
from dq_ops.model.values import Listed, OneOrMore, show_all
from dq_ops.rules.base import Outcome, Rule, register
from dq_ops.rules.metric import Metric, MetricRule
from dq_ops.sql.column import Column
from dq_ops.sql.expr import FALSE, TRUE, Expr, all_of, lit
from dq_ops.sql.names import is_wildcard, matching
from dq_ops.sql.table import Table

Family = Literal[
    "integer", "float", "decimal", "number", "boolean", "text", "binary", "date", "timestamp", "array", "struct", "map"
]
Families = Annotated[
    OneOrMore[Annotated[Family, Keyword]],
    Field(min_length=1),
    PlainSerializer(lambda families: families[0] if len(families) == 1 else list(families)),
]
READ_AS: dict[str, Any] = {"float": "number", "decimal": "number", "array": "json", "struct": "json", "map": "json"}
MOST_LISTED = 10


class _OnColumns(Rule):
    column_range = (0, 0)
    judges_empty = True

    @model_validator(mode="after")
    def _whole_table(self) -> Self:
        if self.where or self.group_by:
            raise ValueError(f"{self.kind()} is about the whole table, so it takes no `where` or `group_by`")
        return self


@register("column_count")
class ColumnCount(_OnColumns, MetricRule):
    """The number of columns.

    Example: {rule: column_count, min: 10}
    """

    default_dimension = "completeness"

    def metric(self, table: Table) -> Metric:
        return Metric(lit(len(table.schema.names)))


@register("schema")
class Schema(_OnColumns):
    """Columns are there, absent, typed and in order. Names may hold the wildcards `*` and `?`.

    On a text file, a column is of a type when all its values read as one.

    Example: {rule: schema, required: [id, status], forbidden: ["*password*"], types: {status: text}}
    """

    characteristics = ("completeness", "consistency", "compliance")

    required: Listed[str] = default(())
    """Columns that must be there."""
    forbidden: Listed[str] = default(())
    """Columns that must not be there."""
    any_of: Listed[str] = default(())
    """At least one of these columns is there."""
    types: Parsed[dict[str, Families], Mapping[str, Family | Sequence[Family]]] = default(Field(default_factory=dict))
    """These columns are required too. Each has one type, or a list of which any will do."""
    ordered: StrictBool = False
    """The required columns come in this order."""
    exact: StrictBool = False
    """There are no other columns."""
    allowed: Listed[str] = default(())
    """Columns that `exact` lets be there or not."""

    @model_validator(mode="after")
    def _says_something(self) -> Self:
        if self.allowed and not self.exact:
            raise ValueError("`allowed` needs `exact`; without it, any other column is allowed")
        only_limits = (self.forbidden or self.any_of) and not (self.ordered or self.exact)
        if not (self.required or self.types or only_limits or (self.allowed and not self.ordered)):
            raise ValueError(
                "schema needs `required`, `types` or `forbidden`; `ordered` and `exact` need one of the first two"
            )
        if both := {*self.required, *self.types}.intersection(self.forbidden):
            raise ValueError(f"{min(both)!r} is both required and forbidden")
        return self

    def _problems(self, table: Table) -> Iterator[str]:
        names = list(table.schema.names)

        def find(pattern: str) -> list[str]:
            return matching(pattern, names) or ([pattern] if not is_wildcard(pattern) and table.has(pattern) else [])

        found = {pattern: find(pattern) for pattern in (*self.required, *self.types)}
        yield from (f"{pattern} is absent" for pattern, columns in found.items() if not columns)
        yield from (f"{name} is forbidden" for pattern in self.forbidden for name in find(pattern))
        if self.any_of and not any(map(find, self.any_of)):
            yield f"none of {show_all(self.any_of)} is there"
        wanted = list(dict.fromkeys(name for columns in found.values() for name in columns))
        yield from (f"{name} is repeated" for name in wanted if names.count(name) > 1)
        if self.exact:
            roots = {*wanted, *(table.locate(name)[1][0] for name in wanted if name not in names)}
            roots.update(name for pattern in (*self.allowed, *self.any_of) for name in find(pattern))
            # A text file with none of the right names may lack its header, and then these are cells.
            may_be_cells = table.schema.all_text and not roots
            for number, name in enumerate(names, 1):
                if name not in roots:
                    yield f"column {number} is unexpected" if may_be_cells else f"{name} is unexpected"
        listed = (name for pattern in self.required or self.types for name in found[pattern] if name in names)
        in_order = list(dict.fromkeys(listed))
        as_they_come = sorted(in_order, key=names.index)
        if self.ordered and in_order != as_they_come:
            yield f"the order is {show_all(as_they_come)}"
        yield from self._wrong_types(table, found)

    def _wrong_types(self, table: Table, found: Mapping[str, Sequence[str]]) -> Iterator[str]:
        """`found` has the columns that each pattern matches."""
        names = list(table.schema.names)
        typed = []
        for pattern, families in self.types.items():
            typed += [(table.column(name), families) for name in found[pattern] if names.count(name) < 2]
        misfits = [_fits_none(column, families) for column, families in typed]
        table.prefetch(*(table.count(misfit) for misfit in misfits if not misfit.is_literal and not misfit.elements))
        for (column, families), misfit in zip(typed, misfits, strict=True):
            family = " or ".join(families)
            if misfit is TRUE:
                yield f"{column.name} is {column.type.kind}, not {family}"
            elif misfit is not FALSE:
                (count,) = table.totals(table.count(misfit))
                if count:
                    yield f"{column.name} has {count:,} value{'s that are' if count > 1 else ' that is'} not {family}"

    def evaluate(self, table: Table) -> Outcome:
        problems = list(self._problems(table))
        more = f"; and {len(problems) - MOST_LISTED:,} more" if len(problems) > MOST_LISTED else ""
        message = "; ".join(problems[:MOST_LISTED]) + more
        return Outcome("fail" if problems else "pass", message or "the columns are as expected", len(problems))

    def expected(self) -> str:
        typed = [f"{name}: {' or '.join(families)}" for name, families in self.types.items()]
        parts = {
            "exactly" if self.exact else "columns": self.required,
            "perhaps": self.allowed,
            "any of": self.any_of,
            "types": typed,
            "none of": self.forbidden,
        }
        return (
            "; ".join(f"{label} {show_all(names)}" for label, names in parts.items() if names)
            + ", in order" * self.ordered
        )


def _fits_none(column: Column, families: Sequence[str]) -> Expr:
    misfits = [_misfit(column, family) for family in families]
    if any(misfit is FALSE for misfit in misfits):
        return FALSE
    by_value = [misfit for misfit in misfits if misfit is not TRUE]
    return all_of(by_value) if by_value else TRUE


def _misfit(column: Column, family: str) -> Expr:
    """TRUE or FALSE where the stored type settles it; otherwise whether a row's value is of another type."""
    table, stored = column.table, column.table.locate(column.name)[0].type
    if stored.kind in (family, "null") or (family == "number" and stored.numeric):
        return FALSE
    if column.is_text and family != "binary" and (table.schema.all_text or column.declared or family == "text"):
        return ~column.missing & ~column.reads_as(ColumnType(type=READ_AS.get(family, family)))
    return TRUE
