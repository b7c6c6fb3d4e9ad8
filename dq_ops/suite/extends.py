"""A suite and those that it extends: which they are, in what order, and what they come to together."""

import os
import posixpath
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from dq_ops.model.errors import SuiteError
from dq_ops.rules.base import NOT_MEASURED, Rule
from dq_ops.storage.places import StoredPath, is_path
from dq_ops.storage.secrets import without_secrets
from dq_ops.storage.stores import is_local, open_store
from dq_ops.suite import yaml
from dq_ops.suite.contracts import split_table
from dq_ops.suite.problems import Location, python_path

MOST_DEPTH = 50
NOT_INHERITED = ("name", "description")
MERGED_BY_NAME = ("columns", "params", "metadata", "csv", "ref_csv")


@dataclass(frozen=True)
class Layer:
    """What one file, or one suite in Python, says by itself."""

    identity: object
    data: Mapping[str, Any]
    """Without `extends`."""
    place: Callable[[Location], str] = python_path
    bases: Sequence[object] = ()
    """The identities of all that it extends, at any remove."""


class _Beside(StoredPath):
    """A file on the store of another, so that it is read with the same credentials."""

    def __fspath__(self) -> str:
        return self.shown

    def with_name(self, name: str) -> "_Beside":
        return _Beside(self.fs, _joined(self.path, name), _joined(self.shown, name))


def _joined(address: str, relative: str) -> str:
    """An object store has no `..` of its own."""
    scheme, separator, rest = address.rpartition("://")
    return scheme + separator + posixpath.normpath(posixpath.join(posixpath.dirname(rest), relative))


def _beside(file: object, relative: str) -> object:
    if "://" in relative or Path(relative).is_absolute():
        return relative
    store, path = open_store(file)
    if not is_local(store):
        return _Beside(store, _joined(path, relative), _joined(without_secrets(file), relative))
    joined = str(Path(path if "://" in str(file) else str(file)).parent / relative)
    short = os.path.normpath(joined)
    return short if os.path.realpath(short) == os.path.realpath(joined) else joined  # they differ below a link


def _identity(given: object) -> object:
    file, table = split_table(given)
    store, path = open_store(file)
    if is_local(store):
        return os.path.realpath(path), table
    return without_secrets(file), path, table


def _read(file: object) -> yaml.Document:
    document = yaml.read(file)
    rules = document.data.get("rules")
    for rule in rules if isinstance(rules, list) else ():
        saved = rule.get("snapshot") if isinstance(rule, dict) else None
        if isinstance(saved, str) and "\0" not in saved:
            rule["snapshot"] = _beside(file, saved)
    return document


def _without_extends(data: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in data.items() if key != "extends"}


def layers_of(given: object) -> list[Layer]:
    """Of a file or a mapping. Each comes once, after all that it extends, so the last is the one given."""
    walk = _Walk()
    walk.visit(given, named_at=None, children=())
    return walk.layers


class _Walk:
    def __init__(self) -> None:
        self.layers: list[Layer] = []

    def _has(self, identity: object) -> bool:
        return any(layer.identity == identity for layer in self.layers)

    def visit(self, given: Any, named_at: str | None, children: Sequence[tuple[object, str]]) -> Layer:
        """It gives the suite's own layer. `children` has the identity and the name of each suite on the way here."""
        if len(children) > MOST_DEPTH:
            raise SuiteError(f"{named_at}: suites extend each other at most {MOST_DEPTH} deep")
        if is_path(given):
            return self._visit_file(given, named_at, children)
        if isinstance(given, Mapping):
            layer = Layer(given, _without_extends(given), _in_python(named_at))
            bases = [self.visit(base, place, [*children, (None, "a suite")]) for base, place in _bases(given, layer)]
            return self._add([self._extending(layer, bases)])
        if isinstance(given, BaseModel) and hasattr(given, "_layers"):
            return self._add(given._layers())
        raise SuiteError(f"{named_at}: `extends` takes suites, or the paths of their files")

    def _extending(self, layer: Layer, bases: Sequence[Layer]) -> Layer:
        reached = [identity for base in bases for identity in (base.identity, *base.bases)]
        return replace(layer, bases=[each.identity for each in self.layers if each.identity in reached])

    def _add(self, layers: Sequence[Layer]) -> Layer:
        self.layers += [layer for layer in layers if not self._has(layer.identity)]
        return layers[-1]

    def _visit_file(self, file: object, named_at: str | None, children: Sequence[tuple[object, str]]) -> Layer:
        identity = _identity(file)
        identities = [each for each, _ in children]
        chain = [*children, (identity, without_secrets(file))]
        if identity in identities:
            circle = " extends ".join(name for _, name in chain[identities.index(identity) :])
            raise SuiteError(f"{named_at}: `extends` makes a cycle: {circle}")
        for known in self.layers:
            if known.identity == identity:
                return known

        try:
            document = _read(file)
        except SuiteError as error:
            if named_at is None or ", line " in str(error):
                raise
            raise SuiteError(f"{named_at}: `extends`: {error}") from None
        layer = Layer(identity, _without_extends(document.data), document.place)
        bases = []
        for base, place in _bases(document.data, layer):
            if not isinstance(base, str) or not base.strip() or "\0" in base:
                raise SuiteError(f"{place}: `extends` takes the paths of suite files, as in extends: [../audit.yml]")
            bases.append(self.visit(_beside(file, base), place, chain))
        return self._add([self._extending(layer, bases)])


@dataclass(frozen=True)
class _InBase:
    """The places in a mapping that another suite extends."""

    named_at: str

    def __call__(self, location: Location) -> str:
        return self.named_at + python_path(location).removeprefix("suite")


def _in_python(named_at: str | None) -> Callable[[Location], str]:
    return python_path if named_at is None else _InBase(named_at)


def _bases(data: Mapping[str, Any], layer: Layer) -> Iterator[tuple[object, str]]:
    """Each with the place that names it."""
    given = data.get("extends", ())
    if not isinstance(given, list | tuple):
        yield given, layer.place(("extends",))
        return
    for position, base in enumerate(given):
        yield base, layer.place(("extends", position))


def keys_given(model: BaseModel) -> dict[str, Any]:
    return {key: getattr(model, key) for key in type(model).model_fields if key in model.model_fields_set}


def layer_in_python(part: BaseModel, after: Sequence[Layer] = ()) -> Layer:
    """With no file to tell it by, it is known by what it says and by what it follows."""
    keys = keys_given(part)
    return Layer((keys, *(layer.identity for layer in after)), keys)


def merged_keys(parts: Sequence[BaseModel]) -> dict[str, Any]:
    """All but the rules, of the validated layers. A later value replaces an earlier, but nothing is unmasked."""
    merged: dict[str, Any] = {}
    for part in parts:
        for key, value in keys_given(part).items():
            if key == "rules" or (key in NOT_INHERITED and part is not parts[-1]):
                continue
            if key == "sensitive":
                merged[key] = tuple(dict.fromkeys([*merged.get(key, ()), *value]))
            elif key in MERGED_BY_NAME:
                added = keys_given(value) if isinstance(value, BaseModel) else value
                merged[key] = {**merged.get(key, {}), **added}
            else:
                merged[key] = value
    return merged


def _loss(earlier: Rule, later: Rule, is_inherited: bool) -> str | None:
    """What would go unseen, where two rules have one name only because the later was given none."""
    before, after = (rule.model_dump(exclude_defaults=True, warnings=False) for rule in (earlier, later))
    if not is_inherited and before != after:
        return "neither suite extends the other"
    for key, value in before.items():
        if key in NOT_MEASURED:
            continue
        # Any two `schema` rules have one name, whichever columns they are about.
        if key not in after or (earlier.kind() == "schema" and after[key] != value):
            return f"its `{key}` would no longer be checked"
    return None


@dataclass(frozen=True)
class Whole:
    """What some layers come to, before it is validated as one suite."""

    layers: Sequence[Layer]
    parts: Sequence[BaseModel]
    """Each layer, validated by itself."""

    def _rules(self) -> list[tuple[Rule, Layer, int]]:
        """Each that is left, with its layer and its position there. One that replaces another takes its place."""
        by_name: dict[str, tuple[Rule, Layer, int]] = {}
        doubts: dict[str, str] = {}
        for layer, part in zip(self.layers, self.parts, strict=True):
            for position, rule in enumerate(keys_given(part).get("rules", ())):
                if rule.name:
                    doubts.pop(rule.label, None)
                elif rule.label in by_name:
                    earlier, its_layer, its_position = by_name[rule.label]
                    loss = _loss(earlier, rule, is_inherited=its_layer.identity in layer.bases)
                    if loss:
                        doubts[rule.label] = (
                            f"{layer.place(('rules', position))}: this rule would replace the one at "
                            f"{its_layer.place(('rules', its_position))}, and {loss}. To keep both, give one a `name` "
                            f"of its own. To replace it, write `name: {rule.label}`"
                        )
                by_name[rule.label] = rule, layer, position
        if doubts:
            raise SuiteError("\n".join(doubts.values()))
        return list(by_name.values())

    @property
    def data(self) -> dict[str, Any]:
        return merged_keys(self.parts) | {"rules": [rule for rule, _, _ in self._rules()]}

    def place(self, location: Location) -> str:
        """Where the rule or the key was last written."""
        match location:
            case ("rules", int(index), *_):
                _, layer, position = self._rules()[index]
                return layer.place(("rules", position))
        writers = [layer for layer in self.layers if location and location[0] in layer.data]
        return (writers or self.layers)[-1].place(location[:1])

    def validated_layers(self) -> list[Layer]:
        """For a suite to keep. They hold no file system, and so no credentials."""
        kept: list[Layer] = []
        for layer, part in zip(self.layers, self.parts, strict=True):
            bases = [new.identity for old, new in zip(self.layers, kept, strict=False) if old.identity in layer.bases]
            if isinstance(layer.identity, Mapping):
                kept.append(replace(layer_in_python(part, after=kept), bases=bases))
            else:
                kept.append(Layer(layer.identity, keys_given(part), bases=bases))
        return kept
