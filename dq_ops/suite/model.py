"""A suite of rules."""

import hashlib
import os
import posixpath
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, PrivateAttr, SerializeAsAny, StrictBool, ValidationError, model_validator

from dq_ops.model.errors import SuiteError
from dq_ops.model.fields import Parsed, default
from dq_ops.model.report import BUILT_IN
from dq_ops.model.settings import Keyword, TableSettings
from dq_ops.model.values import Number, OneOrMore, Value
from dq_ops.rules.base import OWNERSHIP, Rule, rule_class
from dq_ops.rules.metric import MetricRule
from dq_ops.rules.values import ParsesAs
from dq_ops.sql.table import is_wildcard
from dq_ops.storage.secrets import without_secrets
from dq_ops.suite import yaml
from dq_ops.suite.problems import ProblemAt, explain
from dq_ops.suite.writer import write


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


GivenRules = Iterable[Rule | Mapping[str, Any]] | list[object]  # which mypy infers for a list of unlike mappings
BoundedRule = Annotated[SerializeAsAny[Rule], BeforeValidator(_as_bounded_rule)]


@dataclass(frozen=True)
class _Notes:
    """Comments, which do not make two suites differ."""

    heading: str = field(default="", compare=False)
    evidence: dict[str, str] = field(default_factory=dict, compare=False)


class Suite(TableSettings):
    name: str = Field(default="suite", min_length=1)
    description: str | None = None
    owner: str | None = Field(default=None, min_length=1)
    """Who answers for a failure."""
    runbook: str | None = Field(default=None, min_length=1)
    """What to do about one, as an address or in words."""
    rules: Parsed[tuple[BoundedRule, ...], GivenRules]
    allow_empty: StrictBool = False
    """Pass an empty table, skipping all but the count, schema and reconciling rules."""
    max_bad_rate: Annotated[Number, Field(ge=0, le=1)] | None = None
    """The share of rows that may be bad. It decides for the row rules that have no threshold of their own."""
    unselected: Annotated[Literal["drop", "keep"], Keyword] | None = None
    """What `split` and `publish` do with the rows outside `where`, which are not checked."""
    breakdown: Parsed[Literal["auto"] | OneOrMore[str], str | Iterable[str]] = default(())
    """The columns by which to say where a row rule's failures gather, or `auto` for those of few values."""
    metadata: Parsed[dict[str, Value], Mapping[str, Value]] = default(Field(default_factory=dict))
    """Copied into the report: a dataset id, a lifecycle stage, a cost centre."""
    _notes: _Notes = PrivateAttr(default_factory=_Notes)

    @model_validator(mode="after")
    def _distinct_names(self) -> Self:
        if not self.rules:
            raise ProblemAt("a suite needs at least one rule", "rules")
        taken = set(BUILT_IN)
        for position, rule in enumerate(self.rules):
            if rule.label in taken:
                raise ProblemAt(f"two rules are named {rule.label!r}; give one a `name` of its own", "rules", position)
            taken.add(rule.label)
        return self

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
        document = yaml.read(path)
        stem = without_secrets(path).replace("\\", "/").rpartition("/")[2].partition(".")[0]
        rules = document.data.get("rules")
        for rule in rules if isinstance(rules, list) else ():
            if isinstance(rule, dict) and isinstance(saved := rule.get("snapshot"), str) and "://" not in saved:
                rule["snapshot"] = posixpath.join(posixpath.dirname(str(path)), saved)
        try:
            return cls.model_validate({"name": stem or "suite", **document.data})
        except ValidationError as error:
            raise SuiteError(explain(error, cls, document.data, document.place)) from None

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


SuiteLike = Suite | str | os.PathLike[str] | Mapping[str, Any] | Rule | GivenRules


def as_suite(given: SuiteLike) -> Suite:
    if isinstance(given, Suite):
        return given
    if isinstance(given, str | os.PathLike):
        return Suite.from_yaml(given)
    if isinstance(given, Rule) or (isinstance(given, Mapping) and "rule" in given):
        given = [given]
    data = dict(given) if isinstance(given, Mapping) else {"rules": list(given)}
    try:
        return Suite.model_validate(data)
    except ValidationError as error:
        raise SuiteError(explain(error, Suite, data)) from None


def read_settings(path: "str | os.PathLike[str]") -> TableSettings:
    """How to read a table, from a suite's file, which need have no rules."""
    document = yaml.read(path)
    others = Suite.model_fields.keys() - TableSettings.model_fields.keys()
    data = {key: value for key, value in document.data.items() if key not in others}
    try:
        return TableSettings.model_validate(data)
    except ValidationError as error:
        raise SuiteError(explain(error, Suite, data, document.place)) from None


def read_suite(given: Any) -> TableSettings:
    """A suite, or only those of its keys that say how to read a table."""
    if isinstance(given, str | os.PathLike) and "rules" not in yaml.read(given).data:
        return read_settings(given)
    if given is None or (isinstance(given, Mapping) and not given.keys() & {"rule", "rules"}):
        try:
            return TableSettings.model_validate(given or {})
        except ValidationError as error:
            raise SuiteError(explain(error, TableSettings, given)) from None
    return given if isinstance(given, TableSettings) else as_suite(given)
