"""The little Jinja that has a value without being run: `ref`, `source`, `var`, `config` and constants."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import jinja2
from jinja2 import nodes

from dq_ops.suite.formats.drafts import NotImportedError

# In a test's argument, dbt reads these calls as Jinja even with no braces around them.
BARE_CALL = re.compile(r"\s*(env_var|ref|var|source|doc)\s*\(.+\)\s*")
MARKS = ("{{", "{%", "{#")
# They only tell dbt not to make text of a value.
KEEPING_FILTERS = ("as_bool", "as_number", "as_native", "as_text")


@dataclass(frozen=True)
class Relation:
    """A model, a seed, a snapshot or a source's table, by the name of its suite."""

    name: str


@dataclass(frozen=True)
class Template:
    """Text with relations in it."""

    parts: tuple[str | Relation, ...]


@dataclass
class Scope:
    """What the Jinja of a project can refer to."""

    variables: Mapping[str, Any] | None = None
    """None if the project's file is not at hand, so that not even a default can be trusted."""
    latest_versions: dict[str, str] = field(default_factory=dict)

    def model(self, name: str, version: object = None) -> Relation:
        version = self.latest_versions.get(name) if version is None else version
        return Relation(name if version is None else f"{name}_v{version}")


def source_table(source: str, table: str) -> Relation:
    return Relation(f"{source}.{table}")


def resolved(given: Any, scope: Scope) -> Any:
    """A value from YAML, with the Jinja in it replaced."""
    if isinstance(given, list):
        return [resolved(item, scope) for item in given]
    if not isinstance(given, str):
        return given
    if BARE_CALL.fullmatch(given):
        given = "{{ " + given + " }}"
    if not any(mark in given for mark in MARKS):
        return given
    return Reader(scope).read(given)


class Reader:
    def __init__(self, scope: Scope) -> None:
        self.scope = scope
        self.config: dict[str, Any] = {}
        """What the text passed to `config`."""
        self._names: dict[str, Any] = {}

    def read(self, text: str) -> Any:
        """One expression alone keeps its type. Anything else is text, or a Template if it names a relation."""
        try:
            body = jinja2.Environment(autoescape=True).parse(text).body
        except jinja2.TemplateSyntaxError:
            raise NotImportedError("its Jinja does not parse") from None
        values = [value for statement in body for value in self._output(statement)]
        meaningful = [value for value in values if not isinstance(value, str) or value.strip()]
        if len(meaningful) == 1:
            return meaningful[0]
        parts = tuple(value if isinstance(value, Relation) else str(value) for value in values)
        if any(isinstance(part, Relation) for part in parts):
            return Template(parts)
        return "".join(map(str, parts))

    def _output(self, statement: nodes.Node) -> list[Any]:
        match statement:
            case nodes.Output():
                return [self._value(node) for node in statement.nodes]
            case nodes.Assign(target=nodes.Name(name=name)):
                self._names[name] = self._value(statement.node)
                return []
        raise _needs_running("a {% %} block")

    def _value(self, node: nodes.Node) -> Any:
        match node:
            case nodes.TemplateData():
                return node.data
            case nodes.Const():
                return node.value
            case nodes.Neg(node=nodes.Const(value=int() | float() as number)):
                return -number
            case nodes.List() | nodes.Tuple():
                return [self._value(item) for item in node.items]
            case nodes.Dict():
                return {self._value(pair.key): self._value(pair.value) for pair in node.items}
            case nodes.Name() if node.name in self._names:
                return self._names[node.name]
            case nodes.Filter(node=nodes.Node() as inner) if node.name in KEEPING_FILTERS:
                return self._value(inner)
            case nodes.Call(node=nodes.Name(name=name), dyn_args=None, dyn_kwargs=None):
                return self._call(name, node)
            case nodes.Call(node=nodes.Getattr(attr=name)):
                raise _needs_running(f"{name}()")
        raise _needs_running("an expression")

    def _call(self, function: str, call: nodes.Call) -> Any:
        if function not in ("ref", "source", "var", "config", "get_where_subquery"):
            raise _needs_running(f"{function}()")
        given = [self._value(node) for node in call.args]
        keywords = {keyword.key: self._value(keyword.value) for keyword in call.kwargs}
        match function, given:
            case "ref", [str(name)] | [str(), str(name)]:
                return self.scope.model(name, keywords.get("version", keywords.get("v")))
            case "source", [str(source), str(table)]:
                return source_table(source, table)
            case "var", [str(name), *default]:
                return self._variable(name, [*default, *keywords.values()])
            case "config", [] | [dict()]:
                self.config.update(*given, **keywords)
                return ""
            case "get_where_subquery", [Relation() as relation]:  # how a manifest names the tested model
                return relation
        raise NotImportedError(f"its {function}() is not written as dbt expects")

    def _variable(self, name: str, default: list[Any]) -> Any:
        variables = self.scope.variables
        if variables is None:
            raise NotImportedError(f"var({name!r}) needs dbt_project.yml; import the project's folder")
        if name in variables:
            return resolved(variables[name], Scope(None, self.scope.latest_versions))
        if not default:
            raise NotImportedError(f"var({name!r}) has no value in dbt_project.yml; write the rule with a `:param`")
        return default[0]


def _needs_running(what: str) -> NotImportedError:
    return NotImportedError(f"its Jinja has {what}, and Jinja is never run; write the rule from dbt's compiled SQL")
