"""Another tool's YAML or JSON file, as plain data that knows its lines."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.nodes import MappingNode, Node, SequenceNode

from dq_ops.model.errors import SuiteError
from dq_ops.suite import yaml
from dq_ops.suite.problems import Location

MOST_JSON_BYTES = 500 * 2**20  # a large dbt project's manifest


@dataclass
class ForeignFile:
    path: Path
    name: str
    """As messages show it."""
    data: Any
    lines: dict[Location, int] = field(default_factory=dict)
    overridden: list[tuple[str, str]] = field(default_factory=list)
    """The place and the name of each key that is repeated further on, with another value."""

    def place(self, *location: str | int) -> str:
        """The line of the value at these keys, or of the nearest above it. In JSON it is the keys themselves."""
        for length in range(len(location), 0, -1):
            if location[:length] in self.lines:
                return f"{self.name}, line {self.lines[location[:length]]}"
        path = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in location)
        return f"{self.name}, at {path.removeprefix('.')}" if path else self.name


def read_foreign(path: Path, name: str) -> ForeignFile:
    if path.suffix.lower() == ".json":
        return _read_json(path, name)
    return from_nodes(yaml.read_nodes(path, name), path, name)


def from_nodes(root: Node | None, path: Path, name: str) -> ForeignFile:
    if root is None:
        return ForeignFile(path, name, None)
    yaml.Document(name).refuse_excess(root)
    overridden = [(f"{name}, line {key.start_mark.line + 1}", key.value) for key in _drop_repeated(root)]
    lines = dict(_lines(root, ()))
    try:
        data = YAML(typ="safe", pure=True).constructor.construct_document(root)
    except MarkedYAMLError as error:
        problem = str(error.problem).partition(" with value")[0]
        raise SuiteError(f"{name}, line {error.problem_mark.line + 1}: {problem}") from None
    except (YAMLError, ValueError, TypeError, LookupError) as error:  # such as the date 2026-13-01
        raise SuiteError(f"{name} has a value that YAML cannot read: {error}") from None
    return ForeignFile(path, name, data, lines, overridden)


def _drop_repeated(node: Node) -> Iterator[Node]:
    """As in dbt, the last value of a key counts. It yields each earlier key that had another."""
    if isinstance(node, MappingNode):
        last = {_plain(key): (key, value) for key, value in node.value}
        if len(last) < len(node.value):
            yield from (key for key, value in node.value if _plain(value) != _plain(last[_plain(key)][1]))
            node.value = list(last.values())
        for _, value in node.value:
            yield from _drop_repeated(value)
    elif isinstance(node, SequenceNode):
        for item in node.value:
            yield from _drop_repeated(item)


def _plain(node: Node) -> object:
    """What it says, wherever it stands."""
    if isinstance(node, MappingNode):
        return tuple((_plain(key), _plain(value)) for key, value in node.value)
    if isinstance(node, SequenceNode):
        return tuple(map(_plain, node.value))
    return node.tag, node.value


def _read_json(path: Path, name: str) -> ForeignFile:
    overridden: list[tuple[str, str]] = []

    def mapping(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        last = dict(pairs)
        if len(last) < len(pairs):
            overridden.extend((name, key) for key, value in pairs if value != last[key])
        return last

    content = yaml.read_bytes(path, MOST_JSON_BYTES)
    try:
        return ForeignFile(path, name, json.loads(content, object_pairs_hook=mapping), overridden=overridden)
    except json.JSONDecodeError as error:
        raise SuiteError(f"{name}, line {error.lineno}: this is not JSON: {error.msg}") from None
    except (ValueError, RecursionError):
        raise SuiteError(f"{name} is not JSON in UTF-8 or UTF-16") from None


def _lines(node: Node, location: Location) -> Iterator[tuple[Location, int]]:
    steps: list[tuple[str | int, Node, Node]]
    if isinstance(node, SequenceNode):
        steps = [(position, item, item) for position, item in enumerate(node.value)]
    elif isinstance(node, MappingNode):
        steps = [(key.value, key, value) for key, value in node.value if isinstance(key.value, str)]
    else:
        return
    for step, start, value in steps:
        yield (*location, step), start.start_mark.line + 1
        yield from _lines(value, (*location, step))
