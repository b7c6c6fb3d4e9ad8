"""YAML without its surprises: only true and false are booleans, and 010 stays text."""

import re
from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode

from dq_ops.model.errors import DataNotFoundError, SuiteError
from dq_ops.model.values import parse_number
from dq_ops.storage.secrets import without_secrets
from dq_ops.storage.stores import open_store, storage_errors
from dq_ops.suite.contracts import is_contract, split_table
from dq_ops.suite.problems import Location

MOST_BYTES = 5 * 2**20
MOST_VALUES = 1_000_000
MOST_CHARACTERS = 50_000_000
MOST_DEPTH = 50
WORDS = {"true": True, "false": False, "null": None, "~": None, "": None}
NUMBER = r"-?(?:(?:0|[1-9]\d*)(?:\.\d+)?|\.\d+)(?:[eE][+-]?\d+)?"
TEXT_KEYS = {"pattern", "missing_pattern", "format", "name", "column", "sql", "where", "other", "ref"}
COMMA = "if it is the rest of a value with a comma, put quotes around that value, or write the number without one"
HINTS = {
    "\\t": "these tabs can be read in more than one way, or in none; indent with spaces",
    "alias": "put quotes around a value that starts with *",
    "escape": "put single quotes around a value with backslashes",
    "mapping values": "put quotes around a value that holds ': ', and check the indentation",
    "','": "close the bracket, and put quotes around a value that holds any of [ ] { } ,",
    "cannot start any token": "put quotes around this value",
}


@dataclass
class Document:
    name: str
    data: dict[str, Any] = field(default_factory=dict)
    lines: dict[Location, int] = field(default_factory=dict)

    def place(self, location: Location) -> str:
        return f"{self.name}, line {self.lines.get(location, 1)}"

    def _refuse(self, node: Node, problem: str) -> SuiteError:
        return SuiteError(f"{self.name}, line {node.start_mark.line + 1}: {problem}")

    def refuse_excess(self, root: Node) -> None:
        """Measures what the aliases would expand to, without expanding them."""

        @cache
        def size(node: Node, depth: int) -> tuple[int, int]:
            if depth > MOST_DEPTH:
                raise self._refuse(node, f"a suite is nested at most {MOST_DEPTH} deep")
            if isinstance(node, ScalarNode):
                return 1, len(node.value)
            parts = node.value if isinstance(node, SequenceNode) else [part for pair in node.value for part in pair]
            sizes = [(1, 0), *(size(part, depth + 1) for part in parts)]
            values, characters = map(sum, zip(*sizes, strict=True))
            if values > MOST_VALUES or characters > MOST_CHARACTERS:
                most = f"{MOST_VALUES:,} values and {MOST_CHARACTERS:,} characters"
                raise self._refuse(node, f"a suite has at most {most}, with its aliases expanded")
            return values, characters

        size(root, 0)

    def build(self, node: Node, location: Location = ()) -> Any:
        self.lines.setdefault(location, node.start_mark.line + 1)
        if not str(node.tag).startswith("tag:yaml.org,2002:") or "python/" in str(node.tag):
            raise self._refuse(node, "put quotes around a value that starts with !")
        if isinstance(node, SequenceNode):
            return [self.build(item, (*location, position)) for position, item in enumerate(node.value)]
        if isinstance(node, MappingNode):
            return self._mapping(node, location)
        if not node.style and re.fullmatch("[“”„‘’].*[“”‘’]", node.value):  # type: ignore[attr-defined]
            raise self._refuse(node, "curly quotes would be part of the value; write straight ones")
        as_written = bool(location) and location[-1] in TEXT_KEYS and node.value.lower() not in ("", "~", "null")
        return node.value if as_written else _scalar(node)

    def _mapping(self, node: MappingNode, location: Location) -> dict[Any, Any]:
        inherited: dict[Any, Any] = {}
        own: dict[Any, Any] = {}
        for key_node, value in node.value:
            if not isinstance(key_node, ScalarNode):
                raise self._refuse(key_node, "a key must be a word; put quotes around a value that holds { }")
            key = _scalar(key_node) if location[-1:] == ("expected",) else key_node.value
            if _has_our_keys(node, location):
                key = key.lower()
            if key == "<<" and not key_node.style:
                for parent in reversed(value.value if isinstance(value, SequenceNode) else [value]):
                    merged = self.build(parent, (*location, key))
                    if not isinstance(merged, dict):
                        raise self._refuse(key_node, "<< takes a mapping")
                    inherited |= merged
            elif key in own:
                raise self._refuse(
                    key_node, f"the key {key!r} is repeated; remove one, or start a new rule with a dash"
                )
            elif value.value == "" and not value.style and key != "description" and "metadata" not in location:
                raise self._refuse(key_node, f"`{key}` has no value; {COMMA if node.flow_style else 'give it one'}")
            else:
                self.lines[*location, key] = key_node.start_mark.line + 1
                own[key] = self.build(value, (*location, key))
        return inherited | own


def _has_our_keys(node: MappingNode, location: Location) -> bool:
    """Our keys may be in any letter case. Those that the user chose, such as columns' names, stay as written."""
    match [step for step in location if step != "<<"]:
        case [] | ["csv"] | ["columns" | "ref_csv", _]:
            return True
        case ["rules", _] | ["rules", _, "metric" | "ref_metric"]:
            return not any(key.value == "rule" and "." in value.value for key, value in node.value)
    return False


def _scalar(node: Node) -> Any:
    text: str = node.value
    if getattr(node, "style", None):  # quoted
        return text
    if text.lower() in WORDS:
        return WORDS[text.lower()]
    number = parse_number(text) if re.fullmatch(NUMBER, text) else None
    return text if number is None else number


def _parser() -> YAML:
    return YAML(typ="safe", pure=True)


def _with_spaces(text: str, tab_width: int) -> str:
    """Tabs between quotes stay. No-break spaces come with indentation that was copied from a web page."""
    indented = re.sub(r"(?m)^[ \t\xa0-]+", lambda found: found[0].replace("\xa0", " ").expandtabs(tab_width), text)
    return re.sub(r"""("[^"\n]*"|'[^'\n]*')|\t|(?<=[:,])\xa0""", lambda found: found[1] or " ", indented)


def _without_tabs(text: str) -> str:
    """YAML forbids tabs as indentation. They are accepted where every usual width that parses gives one meaning."""
    readings = {}
    for spaced in (_with_spaces(text, width) for width in (8, 4, 2)):
        with suppress(MarkedYAMLError):
            events = _parser().parse(spaced)
            readings[tuple((type(event), *getattr(event, "value", "").split()) for event in events)] = spaced
    return readings.popitem()[1] if len(readings) == 1 else text


def _compose(content: bytes) -> Any:
    text = content.decode("utf-16" if content.startswith((BOM_UTF16_LE, BOM_UTF16_BE)) else "utf-8-sig")
    if not re.search(r"(?m)(?:^[ -]*|[:,])\xa0", text):
        try:
            return _parser().compose(text)
        except MarkedYAMLError:
            if "\t" not in text:
                raise
    return _parser().compose(_without_tabs(text))


def read_bytes(path: object, most: int) -> bytes:
    name = without_secrets(path)
    try:
        with storage_errors(path):
            store, inner = open_store(path)
            if store.isdir(inner):
                raise SuiteError(f"{name} is a folder, not a suite file")
            with store.open(inner) as file:
                content: bytes = file.read(most + 1)
    except DataNotFoundError as error:
        raise SuiteError(str(error)) from None
    if len(content) > most:
        raise SuiteError(f"{name} is over {most >> 20} MB; put long lists of values in a ref")
    return content


def read_nodes(path: object, name: str) -> Node | None:
    """None if the file holds nothing. Messages call it `name`."""
    content = read_bytes(path, MOST_BYTES)
    try:
        root: Node | None = _compose(content)
    except MarkedYAMLError as error:
        hint = next((f"; {hint}" for clue, hint in HINTS.items() if clue in error.problem), "")
        raise SuiteError(f"{name}, line {error.problem_mark.line + 1}: {error.problem}{hint}") from None
    except (YAMLError, UnicodeError):
        raise SuiteError(f"{name} is not UTF-8 or UTF-16 text; save it as UTF-8") from None
    except RecursionError:
        raise SuiteError(f"{name} is nested more than {MOST_DEPTH} deep") from None
    return root


def read(path: object) -> Document:
    """A suite's file, or a data contract as the suite that it comes to."""
    file, table = split_table(path)
    document = Document(without_secrets(file))
    root = read_nodes(file, document.name)
    if root is not None and is_contract(root):
        from dq_ops.suite.formats.odcs.direct import as_document  # it is slow to import

        return as_document(root, document.name, table)
    if table is not None:
        raise SuiteError(f"{document.name} is a suite, not a contract with tables; leave out #{table}")
    if not isinstance(root, MappingNode):
        raise SuiteError(f"{document.name}, line 1: a suite is a mapping with the key `rules`")
    document.refuse_excess(root)
    document.data = document.build(root)
    return document
