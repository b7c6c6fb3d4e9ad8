"""A suite of rules."""

import hashlib
import os
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Annotated, Any, Literal, Never, Self, TypeVar

from pydantic import (
    BaseModel,
    BeforeValidator,
    Field,
    PrivateAttr,
    SerializeAsAny,
    StrictBool,
    ValidationError,
    ValidationInfo,
    model_validator,
)

from dq_ops.model.errors import RuleError, SuiteError
from dq_ops.model.fields import Parsed, default
from dq_ops.model.params import meant_by, param_names, with_params
from dq_ops.model.report import BUILT_IN
from dq_ops.model.settings import Keyword, TableSettings
from dq_ops.model.values import Numeric, OneOrMore, Strict, Value
from dq_ops.rules.base import OWNERSHIP, Rule, rule_class
from dq_ops.rules.metric import MetricRule
from dq_ops.rules.row import OptionalShare
from dq_ops.rules.values import ParsesAs
from dq_ops.sql.names import is_wildcard
from dq_ops.storage.secrets import without_secrets
from dq_ops.suite.extends import Layer, Whole, keys_given, layer_in_python, layers_of, merged_keys
from dq_ops.suite.problems import Location, ProblemAt, explain
from dq_ops.suite.writer import write

IN_PART = {"in part": True}
"""The context in which one layer is validated, which need have no rules."""


def as_rule(given: Any) -> Rule:
    if isinstance(given, Mapping):
        if "rule" not in given:
            raise ValueError("each rule needs the key `rule`, as in {rule: not_null, column: id}")
        try:
            cls = rule_class(given["rule"])
        except ValueError as error:
            raise ProblemAt(str(error), "rule") from None
        return cls.model_validate(dict(given))
    if not isinstance(given, Rule):
        raise ValueError("a rule is a mapping, as in {rule: not_null, column: id}")
    return given


def _as_bounded_rule(given: Any) -> Rule:
    if isinstance(rule := as_rule(given), MetricRule) and not rule.bounded:
        raise ValueError(f"{rule.kind()} needs a bound: `min`, `max`, `gt`, `lt`, `equals` or `not_equals`")
    return rule


GivenRules = Iterable[Rule | Mapping[str, Any]] | list[Any]  # mypy may infer any common base of unlike rules
BoundedRule = Annotated[SerializeAsAny[Rule], BeforeValidator(_as_bounded_rule)]


@dataclass(frozen=True)
class _Notes:
    """Comments, which do not make two suites differ."""

    heading: str = field(default="", compare=False)
    evidence: dict[str, str] = field(default_factory=dict, compare=False)


@dataclass(frozen=True)
class _Lineage:
    """What a suite was made from, so that a base that it shares with another counts once in a third."""

    layers: Sequence[Layer] = field(default=(), compare=False)
    whole: Mapping[str, Any] | None = field(default=None, compare=False)
    """The keys that they came to. A copy that has others is no longer described by them."""


class _Budget(Strict):
    max_bad_rate: OptionalShare


class Suite(TableSettings):
    """A list of rules about one table, with the settings by which the table is read."""

    name: str = Field(default="suite", min_length=1)
    """The name in reports and in the history. A suite in a file takes the file's name if it has none."""
    description: str | None = None
    """What the suite is for."""
    owner: str | None = Field(default=None, min_length=1)
    """Who answers for a failure."""
    runbook: str | None = Field(default=None, min_length=1)
    """What to do about a failure, as an address or in words."""
    rules: Parsed[tuple[BoundedRule, ...], GivenRules] = default(())
    """At least one rule, counting those of the suites that it extends."""
    allow_empty: StrictBool = False
    """Let an empty table pass. Only the count, schema and reconciling rules then run."""
    max_bad_rate: OptionalShare = default(None)
    """The share of rows that may be bad. It decides for the row rules that have no threshold of their own."""
    unselected: Annotated[Literal["drop", "keep"], Keyword] | None = None
    """What `split` and `publish` do with the rows outside `where`, which are not checked."""
    breakdown: Parsed[Literal["auto"] | OneOrMore[str], str | Iterable[str]] = default(())
    """Columns by which a report shows where a row rule fails most, or `auto` to use those that have few values."""
    metadata: Parsed[dict[str, Value], Mapping[str, Value]] = default(Field(default_factory=dict))
    """Your own labels, such as a dataset id or a cost centre. They are copied into the report."""
    _notes: _Notes = PrivateAttr(default_factory=_Notes)
    _lineage: _Lineage = PrivateAttr(default_factory=_Lineage)

    if TYPE_CHECKING:
        extends: Parsed[Never, "Base | Sequence[Base]"] = default(())
        """Only the constructor has it. The suite then holds their keys and rules as its own."""

    @model_validator(mode="wrap")
    @classmethod
    def _with_bases(cls, given: Any, validate: Callable[[Any], Self]) -> Self:
        if not (isinstance(given, Mapping) and "extends" in given):
            return validate(given)
        whole = _whole(layers_of(given))
        return validate(whole.data)._made_from(whole)

    def _made_from(self, whole: Whole) -> Self:
        self._lineage = _Lineage(whole.validated_layers(), keys_given(self))
        return self

    @model_validator(mode="after")
    def _has_rules(self, info: ValidationInfo) -> Self:
        if self.rules or info.context == IN_PART:
            return self
        if "rules" not in self.model_fields_set:
            raise ValueError("the key `rules` is needed")
        raise ProblemAt("a suite needs at least one rule", "rules")

    @model_validator(mode="after")
    def _defaults_fit(self, info: ValidationInfo) -> Self:
        """A part's defaults may yet be replaced, so it is the whole suite that is held to them."""
        if not self.params or info.context == IN_PART:
            return self
        defaults = {name: value for name, value in self.params.items() if value is not None}
        owners: dict[Location, Rule | _Budget] = {("rules", n): rule for n, rule in enumerate(self.rules)}
        owners["max_bad_rate",] = _Budget(max_bad_rate=self.max_bad_rate)
        for location, owner in owners.items():
            if not defaults.keys() >= set(param_names(owner)):
                continue
            try:
                _ = owner.for_run(defaults) if isinstance(owner, Rule) else with_params(owner, defaults)
            except RuleError as error:
                raise ProblemAt(f"with the suite's own `params`, {error}", *location) from None
        return self

    @model_validator(mode="after")
    def _distinct_names(self) -> Self:
        taken = set(BUILT_IN)
        for position, rule in enumerate(self.rules):
            if rule.label in taken:
                raise ProblemAt(f"two rules are named {rule.label!r}; give one a `name` of its own", "rules", position)
            taken.add(rule.label)
        return self

    def budget(self, params: Mapping[str, Any]) -> Numeric:
        """`max_bad_rate` in a run. It raises RuleError if that is a param which is missing or does not fit."""
        return with_params(_Budget(max_bad_rate=self.max_bad_rate), params).max_bad_rate or 0

    def refuse_misspelt_params(self, of_run: Mapping[str, Any]) -> None:
        """A default would hide the slip. Other params are let be, since an orchestrator gives all of its own."""
        unchanged = [name for name, value in self.params.items() if value is not None and of_run.get(name) is None]
        if not unchanged:
            return
        for name in sorted(of_run.keys() - self.params.keys() - self.used_params()):
            meant = meant_by(name, unchanged)
            if meant:
                raise SuiteError(f"the suite has no param {name!r}; did you mean {meant!r}? If not, give that one too")

    def used_params(self) -> set[str]:
        """The names in its bounds and in its SQL."""
        in_sql = re.findall(r":(\w+)", " ".join(self._under(("sql", "where", "ref_where"))))
        return {*in_sql, *param_names(self), *(name for rule in self.rules for name in param_names(rule))}

    def _layers(self) -> Sequence[Layer]:
        """For a suite that extends it."""
        return self._lineage.layers if self._lineage.whole == keys_given(self) else [layer_in_python(self)]

    @property
    def all_rules(self) -> list[Rule]:
        """The rules, then one for each column under `columns` that no rule already holds to its type."""
        names = {rule.label for rule in self.rules}
        held = {
            (name, rule.type)
            for rule in self.rules
            if isinstance(rule, ParsesAs) and rule.severity == "error" and not rule.where
            for name in rule.columns
        }
        implied = [
            ParsesAs(columns=(name,), type=declared.type, format=declared.format)
            for name, declared in self.columns.items()
            if declared.type != "text" and (name, declared.type) not in held
        ]
        return [
            *self.rules,
            *(r.model_copy(update={"name": f"declared_{r.label}"}) if r.label in names else r for r in implied),
        ]

    @property
    def known_rules(self) -> list[Rule]:
        """`all_rules` with each `for_each` spelled out, unless wildcards or a clash of names leave its results open."""
        rules = self.all_rules
        if any(is_wildcard(name) for rule in rules for name in rule.for_each):
            return rules
        expanded = [one for rule in rules for one in rule.expand(())]
        return expanded if len({rule.label for rule in expanded}) == len(expanded) else rules

    @property
    def hash(self) -> str:
        """It changes when the suite's meaning does, and not with its layout, its owners or its `breakdown`."""
        left_out: dict[str, Any] = dict.fromkeys([*OWNERSHIP, "breakdown"], True)
        left_out["rules"] = {"__all__": OWNERSHIP}
        meaning = self.model_dump_json(exclude_defaults=True, exclude=left_out, warnings=False)
        return hashlib.sha256(meaning.encode()).hexdigest()[:16]

    @classmethod
    def from_yaml(cls, path: "str | os.PathLike[str]") -> Self:
        """From a path or an fsspec URL. A suite without a name takes the file's."""
        *bases, own = layers_of(path)
        stem = without_secrets(path).replace("\\", "/").rpartition("/")[2].partition(".")[0]
        return cls._of_layers([*bases, replace(own, data={"name": stem or "suite", **own.data})])

    @classmethod
    def from_model(cls, model: type[BaseModel], *, skip_unsupported: bool = False) -> "Suite":
        """From a Pydantic model of one row. What no rule can say raises, or with `skip_unsupported` is a comment."""
        from dq_ops.suite.formats.row_model import suite_from_model  # it imports this module

        return suite_from_model(model, skip_unsupported)

    @classmethod
    def _of_layers(cls, layers: Sequence[Layer]) -> Self:
        if len(layers) == 1:
            suite = _validated(cls, layers[0].data, layers[0].place)
            return suite._made_from(Whole(layers, [suite]))
        whole = _whole(layers)
        return _validated(cls, whole.data, whole.place)._made_from(whole)

    def to_yaml(self) -> str:
        if any(getattr(rule, "assertion", None) for rule in self.rules):
            raise SuiteError("a rule with an `assertion` function cannot be written as YAML")
        data = {"name": self.name} | self.model_dump(exclude_defaults=True, warnings=False)
        return write(data, self._notes.heading, [self.evidence.get(rule.label) for rule in self.rules])

    @property
    def evidence(self) -> dict[str, str]:
        """Why each rule was suggested, by its name. `to_yaml` writes it as comments."""
        return self._notes.evidence

    def annotated(self, heading: str, evidence: Mapping[str, str]) -> Self:
        suite = self.model_copy()
        suite._notes = _Notes(heading, dict(evidence))
        return suite


Base = Suite | str | os.PathLike[str] | Mapping[str, Any]
AnySettings = TypeVar("AnySettings", bound=TableSettings)


def _validated(
    cls: type[AnySettings], data: Mapping[str, Any], place: Callable[[Location], str], context: object = None
) -> AnySettings:
    try:
        return cls.model_validate(dict(data), context=context)
    except ValidationError as error:
        raise SuiteError(explain(error, Suite, data, place)) from None


def as_part(layer: Layer) -> Suite:
    """A layer by itself, so that a message names its own file. It may have no rules."""
    return _validated(Suite, layer.data, layer.place, IN_PART)


def _whole(layers: Sequence[Layer]) -> Whole:
    parts = [as_part(layer) for layer in layers]
    _refuse_misspelt_params(layers, parts)
    return Whole(layers, parts)


def _refuse_misspelt_params(layers: Sequence[Layer], parts: Sequence[Suite]) -> None:
    """The base's default would hide the slip, and the table would be held to the wrong bound."""
    used = {name for part in parts for name in part.used_params()}
    inherited: set[str] = set()
    for layer, part in zip(layers, parts, strict=True):
        unchanged = (inherited & used) - part.params.keys()
        for name in sorted(part.params.keys() - used - inherited):
            meant = meant_by(name, unchanged)
            if meant:
                place = layer.place(("params", name))
                raise SuiteError(f"{place}: no rule uses the param {name!r}; did you mean {meant!r}?")
        inherited |= part.params.keys()


SuiteLike = Suite | str | os.PathLike[str] | Mapping[str, Any] | Rule | GivenRules


def as_suite(given: SuiteLike) -> Suite:
    if isinstance(given, Suite):
        return given
    if isinstance(given, str | os.PathLike):
        return Suite.from_yaml(given)
    if isinstance(given, Rule) or (isinstance(given, Mapping) and "rule" in given):
        given = [given]
    data = dict(given) if isinstance(given, Mapping) else {"rules": list(given)}
    return Suite._of_layers(layers_of(data))


def _settings_of(layers: Sequence[Layer]) -> TableSettings:
    others = Suite.model_fields.keys() - TableSettings.model_fields.keys()
    parts = []
    for layer in layers:
        data = {key: value for key, value in layer.data.items() if key not in others}
        parts.append(_validated(TableSettings, data, layer.place))
    return _validated(TableSettings, merged_keys(parts), layers[-1].place)


def read_settings(path: "str | os.PathLike[str]") -> TableSettings:
    """How to read a table, from a suite's file, which need have no rules."""
    return _settings_of(layers_of(path))


def read_suite(given: Any) -> TableSettings:
    """A suite, or only those of its keys that say how to read a table."""
    if isinstance(given, str | os.PathLike) or (isinstance(given, Mapping) and "extends" in given):
        layers = layers_of(given)
        return as_suite(given) if any("rules" in layer.data for layer in layers) else _settings_of(layers)
    if given is None or (isinstance(given, Mapping) and not given.keys() & {"rule", "rules"}):
        try:
            return TableSettings.model_validate(given or {})
        except ValidationError as error:
            raise SuiteError(explain(error, TableSettings, given)) from None
    return given if isinstance(given, TableSettings) else as_suite(given)
