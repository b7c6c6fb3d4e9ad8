"""What every rule has, and the registry of rules."""

import hashlib
import json
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from importlib.metadata import entry_points
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Never, Self, TypeVar

from pydantic import Field, PrivateAttr, StrictBool, model_serializer, model_validator

from dq_ops.model.errors import RuleError, did_you_mean
from dq_ops.model.fields import Parsed, default
from dq_ops.model.params import Param, own_params, with_params
from dq_ops.model.report import MASK, Characteristic, Dimension, FailedGroup, Severity, Status
from dq_ops.model.settings import Keyword
from dq_ops.model.text import counted
from dq_ops.model.values import Listed, OneOrMore, Strict, Value, plain, show_all
from dq_ops.rules.absence import is_absent
from dq_ops.sql.column import Column
from dq_ops.sql.expr import Expr
from dq_ops.sql.meanings import Meaning
from dq_ops.sql.names import is_wildcard, matching
from dq_ops.sql.relations import ROW_POSITION, Input, Relation, base
from dq_ops.sql.table import DATA, Context, Table

SAMPLES = 5
SAMPLE_POSITION = "\0position"
"""The key of a sample's position, until the run puts its file and line in its place. No column has this name."""
OWNERSHIP = {"owner", "runbook"}
NOT_MEASURED = OWNERSHIP | {
    "name", "description", "severity", "dimension", "min_pass_rate", "max_failed", "on_empty", "min_history", "window",
    "optional",
}  # fmt: skip
OF_THE_TABLE = {"where", "group_by", "expected_groups", "missing_values"}
RULES: dict[str, type["Rule"]] = {}
CHARACTERISTICS: dict[Dimension, tuple[Characteristic, ...]] = {
    "completeness": ("completeness",),
    "uniqueness": ("accuracy", "consistency"),
    "validity": ("accuracy", "compliance"),
    "accuracy": ("accuracy", "consistency", "compliance"),
    "consistency": ("accuracy", "consistency", "compliance"),
    "timeliness": ("currentness",),
}

Members = Annotated[OneOrMore[Value | tuple[Value, ...]], Field(min_length=1)]
GivenMembers = Value | Iterable[Value | Sequence[Value]]


@dataclass(frozen=True)
class Outcome:
    status: Status
    message: str
    value: Any = None
    evaluated: int | None = None
    failed: int | None = None
    groups: list[FailedGroup] = field(default_factory=list)
    samples: list[dict[str, Any]] = field(default_factory=list)
    band: tuple[float | None, float | None] | None = None
    is_rate: bool = False
    expected: str | None = None
    """In place of the rule's own, where it depends on the data."""
    failed_groups: int | None = None
    remember: dict[str, Any] = field(default_factory=dict)
    """Plain JSON by key, which later runs can recall from the history. It must hold no cell values."""


class Rule(Strict):
    """Names what it needs from a table, and judges the values. It does no I/O and knows no engine."""

    rule: ClassVar[str]
    default_dimension: ClassVar[Dimension] = "validity"
    characteristics: ClassVar[tuple[Characteristic, ...]] = ()
    """ISO/IEC 25012's, where they are not those usual for the dimension."""
    column_range: ClassVar[tuple[int, int | None]] = (1, 1)
    """The fewest and the most columns that it takes."""
    naming: ClassVar[tuple[str, ...]] = ()
    """The keys that go into the default name. Thresholds never do."""
    judges_empty: ClassVar[bool] = False
    """Whether it still runs on an empty table under `allow_empty`."""
    revision: ClassVar[int] = 1
    """Raise it when a built-in rule comes to count something else, so that its stored states are no longer used."""
    thresholds: ClassVar[frozenset[str]] = frozenset()
    """Its own keys that only judge what was measured."""

    columns: Listed[str] = default(())
    """`column: x` is short for `columns: [x]`."""
    name: str | None = Field(default=None, min_length=1)
    """The result's name, by which waivers and the history know it. By default it is made from the rule and its
    columns."""
    description: str | None = None
    """What the rule is for. Reports show it."""
    owner: str | None = Field(default=None, min_length=1)
    """Who answers for a failure, in place of the suite's."""
    runbook: str | None = Field(default=None, min_length=1)
    """What to do about one, as an address or in words, in place of the suite's."""
    severity: Annotated[Severity, Keyword] = "error"
    """`error` blocks the load; `warn` never does."""
    where: str | None = None
    """SQL that selects the rows to check."""
    group_by: Listed[str] = default(())
    """Columns that divide the rows into groups. Every group must pass."""
    expected_groups: Parsed[Members | None, GivenMembers] = default(None)
    """Groups that must be there."""
    for_each: Listed[str] = default(())
    """Columns or wildcards, each of which gets a result of its own."""
    missing_values: Parsed[OneOrMore[Value] | None, Value | Iterable[Value]] = default(None)
    """Values that stand for a missing one, in place of the suite's."""
    dimension: Annotated[Dimension, Keyword] | None = None
    """The DAMA dimension under which reports count it, in place of the rule's own."""
    optional: Parsed[StrictBool | Annotated[tuple[str, ...], Field(min_length=1)], bool | list[str]] = default(False)
    """Skip the rule if the data has none of its columns. With a list, skip it if the data has none of those."""

    _params: tuple[tuple[str, Param], ...] = PrivateAttr(())
    """The keys whose values came from params."""

    if TYPE_CHECKING:
        column: Parsed[Never, str | Iterable[str]] = default(())
        """Only the constructor has it. Read `columns`."""

    @model_validator(mode="before")
    @classmethod
    def _short_forms(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        if "column" in given and "columns" in given:
            raise ValueError("give `column` or `columns`, not both")
        return {"columns" if key == "column" else key: value for key, value in given.items() if key != "rule"}

    @model_validator(mode="after")
    def _columns_fit(self) -> Self:
        fewest, most = self.column_range
        count = self._column_count
        if most == 0 and count:
            raise ValueError(f"{self.kind()} takes no `column`")
        if count < fewest:
            raise ValueError(f"{self.kind()} needs " + ("a `column`" if fewest == 1 else f"{fewest} `columns`"))
        if most is not None and count > most:
            raise ValueError(f"{self.kind()} takes {counted(most, 'column')}; `for_each` checks several in turn")
        if self.expected_groups and not self.group_by:
            raise ValueError("`expected_groups` needs `group_by`")
        as_tuples(self.expected_groups or (), len(self.group_by))
        return self

    @model_validator(mode="after")
    def _optional_fits(self) -> Self:
        if self.optional and not self._optional_columns:
            raise ValueError("this rule has no `column` that could be absent; name one, as in optional: [discount]")
        if any(isinstance(value, Rule) and value.optional for _, value in self):
            raise ValueError("put `optional` on the rule, and not on its metric")
        return self

    @model_serializer(mode="wrap")
    def _with_kind(self, serialize: Callable[[Any], dict[str, Any]]) -> dict[str, Any]:
        return {"rule": self.kind(), **serialize(self)}

    @classmethod
    def kind(cls) -> str:
        return getattr(cls, "rule", cls.__name__)

    @property
    def label(self) -> str:
        """The name, or a default that is valid in Dagster and depends on neither position nor thresholds."""
        if self.name:
            return self.name
        own = [str(value) for key in self.naming for value in _listed(getattr(self, key))]
        words = [*self.for_each, *self.columns, *own, *(["by", *self.group_by] if self.group_by else [])]
        readable = re.sub(r"\W+", "_", "_".join([self.kind(), *words]), flags=re.ASCII)[:60].rstrip("_")
        if readable == "_".join([self.kind().replace(".", "_"), *words]) and not self.where:
            return readable
        return f"{readable}_{hashlib.sha256(repr([words, self.where]).encode()).hexdigest()[:6]}"

    @property
    def checked_columns(self) -> list[str]:
        return list(self.columns)

    @property
    def _column_count(self) -> int:
        """How many `columns` it has once `for_each` has given it one more."""
        return len(self.columns) + bool(self.for_each)

    @property
    def _optional_columns(self) -> Sequence[str]:
        """By default those that it is about, without those that it compares them with or orders them by."""
        if isinstance(self.optional, tuple):
            return self.optional
        return (*self.for_each, *self.columns) or self.checked_columns

    def lacks_its_columns(self, table: Table) -> bool:
        """Whether it is `optional`, and is to be skipped."""
        return bool(self.optional) and all(is_absent(table, name) for name in self._optional_columns)

    def expand(self, columns: Sequence[str]) -> list[Self]:
        """One rule for each column of `for_each`, given the table's columns."""
        names: dict[str, None] = {}
        for pattern in self.for_each:
            found = matching(pattern, columns) if is_wildcard(pattern) else [pattern]
            if not found and not self.optional:
                raise RuleError(f"no column matches {pattern!r}")
            names |= dict.fromkeys(found or [pattern])  # so that a result says what was skipped
        prefix = f"{self.name}_" if self.name else None
        changes = (
            {"columns": (name, *self.columns), "for_each": (), "name": prefix and prefix + name} for name in names
        )
        return [self.model_copy(update=change) for change in changes] or [self]

    def for_run(self, params: Mapping[str, Any]) -> Self:
        """With the value of each param, its metric's too. It raises RuleError if one is missing or does not fit."""
        rule = with_params(self, params)
        if rule is not self:
            rule._params = tuple(own_params(self).items())
        metrics = {key: value.for_run(params) for key, value in vars(self).items() if isinstance(value, Rule)}
        return rule.model_copy(update=metrics) if metrics else rule

    def runs_on_empty(self) -> bool:
        return self.judges_empty

    def table(self, context: Context) -> Table:
        return Table(context, missing_values=self.missing_values, where=self.where, group_by=self.group_by)

    def memory_key(self, table: Table) -> str:
        """It changes with what is measured, but not with the rule's name or thresholds, or the values of its params."""
        written = self.model_copy(update=dict(self._params))
        own = written.model_dump(mode="json", exclude_defaults=True, exclude=NOT_MEASURED, warnings=False)
        meaning = json.dumps([own, table.where, table.context.settings.written_where], sort_keys=True)
        return f"{self.kind()}:{hashlib.sha256(meaning.encode()).hexdigest()[:12]}"

    def meaning(self, table: Table, role: str) -> Meaning | None:
        """What it has asked of the table, as data. A stored state is found by this, however the rule is rewritten.

        A user's rule has none. Its code may come to mean something else, so its expressions speak for it.
        """
        if not (table.keeps_meanings and is_ours(self)):
            return None
        left_out = NOT_MEASURED | OF_THE_TABLE | self.thresholds
        own = self.model_dump(exclude_defaults=True, exclude=left_out, warnings=False)
        return table.meaning(role, repr(sorted(own.items())), self.revision, table.where, *sorted(table.inputs))

    def run(self, context: Context) -> Outcome:
        table = self.table(context)
        if self.lacks_its_columns(table):
            absent = self._optional_columns
            hint = did_you_mean(absent[0], table.schema.names)
            return Outcome("skip", f"the rule is optional, and there is no column {show_all(absent)}{hint}")
        return self.evaluate(table)

    def read(self, table: Table) -> list[Column]:
        return [table.column(name) for name in self.checked_columns]

    def expected(self) -> str:
        """What a pass looks like, in a few words."""
        return self.description or self.kind()

    def evaluate(self, table: Table) -> Outcome:
        raise NotImplementedError


def is_ours(rule: Rule) -> bool:
    """Whether it comes with dq-ops. Nothing can be assumed of what a user's own class does."""
    return type(rule).__module__.startswith("dq_ops.")


def _listed(value: object) -> Sequence[object]:
    if value is None:
        return []
    return value if isinstance(value, tuple) else [value]


def as_tuples(members: Sequence[Any], width: int) -> list[tuple[Any, ...]]:
    tuples = [member if isinstance(member, tuple) else (member,) for member in members]
    if any(len(member) != width for member in tuples):
        raise ValueError("each value must be single" if width == 1 else f"each value must be a list of {width}")
    return tuples


def _shown(table: Table, rows: Relation, columns: Sequence[Column]) -> dict[str, Expr]:
    """Sensitive values are never even fetched."""
    by_name = {column.name: column for column in columns}
    shown = {name: column.shown for name, column in by_name.items() if not column.sensitive}
    if table.context.numbers_samples and base(rows) == Input(DATA):
        shown[SAMPLE_POSITION] = ROW_POSITION
    return shown


def foresee_samples(table: Table, rows: Relation, condition: Expr, columns: Sequence[Column]) -> None:
    table.facts.foresee(rows, condition, list(_shown(table, rows, columns).values()), SAMPLES)


def samples(
    table: Table, rows: Relation, condition: Expr, columns: Sequence[Column], count: int
) -> list[dict[str, Any]]:
    """A few rows that meet the condition, of which there are `count`."""
    masked = {column.name: MASK for column in columns}
    shown = _shown(table, rows, columns)
    if not count or not shown:
        return [dict(masked) for _ in range(min(count, SAMPLES)) if masked]
    found = table.facts.rows(rows, condition, list(shown.values()), min(count, SAMPLES))
    return [masked | dict(zip(shown, map(plain, row), strict=True)) for row in found]


AnyRule = TypeVar("AnyRule", bound=type[Rule])


def register(name: str) -> Callable[[AnyRule], AnyRule]:
    """Make a rule class available in YAML. Your own rules take a dotted name, such as `acme.iban`."""

    def add(cls: AnyRule) -> AnyRule:
        if not cls.__module__.startswith("dq_ops.") and not re.fullmatch(r"[a-z_][a-z0-9_]*(\.[a-z0-9_]+)+", name):
            raise ValueError(f"give your rule a dotted name in lower case, such as acme.{name.lower()}")
        cls.rule = name
        RULES[name] = cls
        return cls

    return add


def load_plugins() -> None:
    for point in entry_points(group="dq_ops.rules"):
        if point.name not in RULES:
            register(point.name)(point.load())


def rule_class(name: object) -> type[Rule]:
    key = str(name).strip().lower()
    if key not in RULES:
        for point in entry_points(group="dq_ops.rules", name=key):
            register(key)(point.load())
    if key not in RULES:
        remedy = "; `dq-ops rules` lists them. For a rule of your own, import its module first (--plugin)"
        raise ValueError(f"unknown rule {name!r}{did_you_mean(name, RULES) or remedy}")
    return RULES[key]
