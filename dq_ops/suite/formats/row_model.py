"""A Pydantic model of one row, as a suite.

It is read from the model's core schema, which is all that Pydantic validates by, so no constraint can go unseen.
"""

import operator
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any, cast

from pydantic import BaseModel, PydanticUndefinedAnnotation, PydanticUserError
from pydantic_core import CoreConfig, SchemaValidator, core_schema

from dq_ops.model.errors import SuiteError
from dq_ops.sql.names import is_wildcard
from dq_ops.suite.formats.drafts import Drafts, NotImportedError
from dq_ops.suite.formats.row_secrets import holds_secret, revealed
from dq_ops.suite.formats.row_values import LENGTHS, VALUE_TYPES, Node, Place, lengths
from dq_ops.suite.model import Suite, as_suite

# Keys of any core schema that need no rule of their own.
COMMON_KEYS = {"type", "ref", "metadata", "serialization", "strict", "fail_fast"}
HARMLESS = {"microseconds_precision": "truncate"}
# By type: the key of a core schema that each key of a model's config gives a default for.
FROM_CONFIG = {
    "str": {
        "str_min_length": "min_length",
        "str_max_length": "max_length",
        "str_strip_whitespace": "strip_whitespace",
        "coerce_numbers_to_str": "coerce_numbers_to_str",
        "regex_engine": "regex_engine",
    },
    "float": {"allow_inf_nan": "allow_inf_nan"},
    "decimal": {"allow_inf_nan": "allow_inf_nan"},
}
VALIDATORS = ("function-after", "function-before", "function-wrap", "function-plain")
COLLECTIONS = ("list", "tuple", "set", "frozenset")


def suite_from_model(model: type[BaseModel], skip_unsupported: bool) -> Suite:
    if not (isinstance(model, type) and issubclass(model, BaseModel)) or model is BaseModel:
        raise SuiteError("from_model takes the class of a Pydantic 2 model, as in Suite.from_model(Order)")
    name = model.__name__
    try:
        model.model_rebuild()
    except (PydanticUndefinedAnnotation, PydanticUserError) as error:
        raise SuiteError(f"{name} is not fully defined: {error.message}; call {name}.model_rebuild() first") from None

    reader = _Reader(name)
    reader.read(Place(name), model.__pydantic_core_schema__, {})
    left_out = list(dict.fromkeys(reader.drafts.left_out))
    if left_out and not skip_unsupported:
        listed = "".join(f"\n  {each.where}: {each.why}" for each in left_out)
        way = "Pass skip_unsupported=True to leave these out as comments, and write rules of your own for them."
        raise SuiteError(f"no rule can say all that {name} does:{listed}\n{way}")
    rules = reader.drafts.of(name).rules
    if not rules:
        raise SuiteError(f"{name} has nothing that a rule can check")
    keys: dict[str, Any] = {"name": name, "rules": rules}
    if reader.sensitive:
        keys["sensitive"] = reader.sensitive
    return as_suite(keys).annotated("\n".join(map(str, left_out)), {})


class _Reader:
    def __init__(self, name: str) -> None:
        self.name = name
        self.drafts = Drafts()
        self.definitions: dict[str, Node] = {}
        self.within: list[str] = []
        """The definitions that are being read."""
        self.sensitive: list[str] = []

    def add(self, place: Place, rules: Iterable[dict[str, Any]]) -> None:
        for rule in rules:
            with self.drafts.check(self.name, place.field) as checked:
                checked.append(rule)

    def leave_out(self, place: Place, why: str) -> None:
        self.drafts.leave_out(self.name, place.field, why)

    def read(self, place: Place, node: Node, config: Node, nullable: bool = False) -> None:
        column = place.path.removesuffix("[*]")
        if column and column not in self.sensitive and holds_secret(node):
            self.sensitive.append(column)
        with self.drafts.guarding(self.name, place.field):
            self._unwrap(place, node, config, nullable)

    def _unwrap(self, place: Place, node: Node, config: Node, nullable: bool) -> None:
        node = revealed(node, config) or node
        kind = node["type"]
        if kind == "definitions":
            self.definitions |= {each["ref"]: each for each in node["definitions"]}
            self.read(place, node["schema"], config, nullable)
        elif kind == "definition-ref":
            if node["schema_ref"] in self.within:
                raise NotImportedError("it holds itself, to no fixed depth")
            self.within.append(node["schema_ref"])
            self.read(place, self.definitions[node["schema_ref"]], config, nullable)
            self.within.pop()
        elif kind in ("nullable", "default"):
            if node.get("on_error", "raise") != "raise":
                raise NotImportedError("it lets an invalid value pass")
            self.read(place, node["schema"], config, nullable or kind == "nullable")
        elif kind in VALIDATORS:
            self._note_validator(place, node)
            # One that runs first may turn any value into a valid one. Only a whole row is still worth checking.
            if kind == "function-after" or (not place.path and "schema" in node):
                self.read(place, node["schema"], config, nullable)
        elif kind == "union":
            self.read(place, _as_one_type(node), config, nullable)
        elif kind != "any":
            self._typed(place, node, config, nullable)

    def _note_validator(self, place: Place, node: Node) -> None:
        function = node["function"]["function"]
        if isinstance(function, operator.attrgetter) and node["schema"]["type"] in ("enum", "definition-ref"):
            return  # `use_enum_values`
        function = getattr(function, "func", function)
        name = getattr(function, "__qualname__", type(function).__name__).rpartition("<locals>.")[2]
        self.leave_out(place, f"the validator `{name}` is Python code")

    def _typed(self, place: Place, node: Node, config: Node, nullable: bool) -> None:
        kind = node["type"]
        inherited = {"strict": "strict", **FROM_CONFIG.get(kind, {})}
        node = {key: config[setting] for setting, key in inherited.items() if setting in config} | dict(node)
        choices = node.get("expected") or [member.value for member in node.get("members", ())]
        if place.path and not (nullable or kind == "none" or None in choices):
            where = place.holder and f"{place.holder} IS NOT NULL"
            self.add(place, [place.rule("not_null", "not_null", where=where)])

        if kind == "model":
            self._model(place, node)
        elif kind in COLLECTIONS:
            self._collection(place, node, config)
        elif kind == "dict":
            self._dictionary(place, node)
        elif kind in VALUE_TYPES:
            self._note_other_keys(place, node, VALUE_TYPES[kind].keys)
            self.add(place, VALUE_TYPES[kind].rules(place, node))
        else:
            raise NotImportedError(f"no rule checks its type, which Pydantic calls `{kind}`")

    def _note_other_keys(self, place: Place, node: Node, known: Iterable[str]) -> None:
        for key in sorted(node.keys() - COMMON_KEYS - set(known)):
            if node[key] != HARMLESS.get(key):
                self.leave_out(place, f"no rule says its `{key}`")

    def _collection(self, place: Place, node: Node, config: Node) -> None:
        self.add(place, [place.stored_as("array")])
        items = node.get("items_schema", {"type": "any"})
        if node["type"] == "tuple":
            if len(items) != 1 or node.get("variadic_item_index") != 0:
                raise NotImportedError("its items each have a type of their own")
            items = items[0]
        if node["type"] != "list" and node.get("strict"):
            raise NotImportedError(f"a strict {node['type']} must be a Python object, which no table holds")
        if node["type"] in ("list", "tuple"):
            self._note_other_keys(place, node, ["items_schema", "variadic_item_index", *LENGTHS])
            self.add(place, lengths(place, node))
        else:  # the length of a set is that without its copies
            self._note_other_keys(place, node, ["items_schema"])
        self.read(place.elements(), items, config)

    def _dictionary(self, place: Place, node: Node) -> None:
        self.add(place, [place.stored_as("struct", "map")])
        self._note_other_keys(place, node, ["keys_schema", "values_schema"])
        anything = {"type": "any"}
        has_free_keys = node.get("keys_schema", anything) in (anything, {"type": "str"})
        if not has_free_keys or node.get("values_schema", anything) != anything:
            raise NotImportedError("no rule checks the keys and values of a dict; make it a model")

    def _model(self, place: Place, node: Node) -> None:
        if node.get("root_model"):
            raise NotImportedError("a RootModel has no fields")
        if node.get("custom_init"):
            self.leave_out(place, "its `__init__` is Python code")
        post_init = getattr(node["cls"].model_post_init, "__wrapped__", node["cls"].model_post_init)
        if node.get("post_init") and not post_init.__module__.startswith("pydantic."):
            self.leave_out(place, "its `model_post_init` is Python code")
        body = node["schema"]
        while body["type"] in VALIDATORS:
            self._note_validator(place, body)
            body = body["schema"]
        if "extras_schema" in body or "extras_keys_schema" in body:
            self.leave_out(place, "no rule checks the types of its extra fields")
        if place.path:
            self.add(place, [place.stored_as("struct", "map")])
        self._fields(place, body["fields"], node.get("config", {}))

    def _has_default(self, node: Node, config: Node) -> bool:
        """One that is validated, and fails, makes the field required."""
        if node["type"] != "default":
            return False
        if "default" not in node or not node.get("validate_default", config.get("validate_default")):
            return True
        whole = core_schema.definitions_schema(node["schema"], list(self.definitions.values()))
        return SchemaValidator(whole, cast(CoreConfig, config)).isinstance_python(node["default"])

    def _fields(self, place: Place, fields: Node, config: Node) -> None:
        required = []
        known: dict[str, bool] = {}
        found: list[tuple[Place, Node]] = []
        for name, field in fields.items():
            own = replace(place, field=f"{place.field}.{name}")
            with self.drafts.guarding(self.name, own.field):
                paths = _paths(name, field, config)
                known |= {path[0]: True for path in paths}
                places = [_follow(own, path) for path in paths]
                has_default = self._has_default(field["schema"], config)
                if not has_default and len(places) == 1:
                    required.append(places[0].path)
                else:
                    places = [replace(each, may_lack=each.path) for each in places]
                if not has_default and len(places) > 1:
                    either = [each.path for each in places]
                    self.add(own, [{"rule": "schema", "any_of": either, **place.named(f"has_{name}")}])
                found += [(each, field["schema"]) for each in places]

        self.add(place, _columns(place, required, known, config.get("extra_fields_behavior") == "forbid"))
        for each, node in found:
            self.read(each, node, config)


def _columns(place: Place, required: list[str], known: dict[str, bool], closed: bool) -> Iterator[dict[str, Any]]:
    rule = {"rule": "schema", "required": required, **place.named("fields" if place.path else "columns")}
    if closed and not place.path:
        yield rule | {"exact": True, "allowed": [key for key in known if key not in required]}
    elif required:
        yield rule
    if closed and place.path:
        yield place.rule("no_extras", "json_schema", schema={"properties": known, "additionalProperties": False})


def _paths(name: str, field: Node, config: Node) -> list[tuple[Any, ...]]:
    """Where Pydantic looks for a field."""
    alias = field.get("validation_alias")
    if alias is None or not config.get("validate_by_alias", True):
        return [(name,)]
    if isinstance(alias, str):
        paths = [(alias,)]
    elif isinstance(alias[0], list):
        paths = [tuple(path) for path in alias]
    else:
        paths = [tuple(alias)]
    if config.get("validate_by_name"):
        paths.append((name,))
    return list(dict.fromkeys(paths))


def _follow(place: Place, path: tuple[Any, ...]) -> Place:
    """If the object on the way is missing, so is the field."""
    holder = place.sql or None
    for key in path:
        if not isinstance(key, str) or is_wildcard(key):
            raise NotImportedError("its alias has a position in a list, a `*` or a `?`")
        place = place.inside(key)
    return replace(place, holder=holder)


def _as_one_type(union: Node) -> Node:
    choices = [choice[0] if isinstance(choice, tuple) else choice for choice in union["choices"]]
    if all(choice["type"] == "literal" for choice in choices):
        return {"type": "literal", "expected": [value for choice in choices for value in choice["expected"]]}
    if choices in ([{"type": "int"}, {"type": "float"}], [{"type": "float"}, {"type": "int"}]):
        return {"type": "float"}
    raise NotImportedError("it is a union of types, and a column has one")
