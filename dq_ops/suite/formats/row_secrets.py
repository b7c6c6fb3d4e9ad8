"""Pydantic's SecretStr and SecretBytes, whose core schemas wrap text in validators of Pydantic's own."""

from functools import partial
from typing import Any

from pydantic import SecretBytes, SecretStr

from dq_ops.suite.formats.row_values import LENGTHS, Node

SECRETS = (SecretStr, SecretBytes)
# These hold no type of the value, and a nested model's fields are looked at one by one.
NOT_OF_THE_VALUE = ("default", "metadata", "serialization", "fields")


def holds_secret(node: Any) -> bool:
    """At any depth, so that a value is masked even where no rule can check it."""
    if isinstance(node, list | tuple):
        return any(holds_secret(each) for each in node)
    if not isinstance(node, dict):
        return False
    if node.get("type") == "is-instance":
        return isinstance(node["cls"], type) and issubclass(node["cls"], SECRETS)
    return any(holds_secret(value) for key, value in node.items() if key not in NOT_OF_THE_VALUE)


def revealed(node: Node, config: Node) -> Node | None:
    """The core schema of the text or bytes in a secret, with its lengths. None if it is no secret."""
    if node["type"] == "function-after":
        return _with_length(node, config)
    if node["type"] != "lax-or-strict":
        return None
    is_strict = node.get("strict", config.get("strict"))
    wrapping = node["strict_schema" if is_strict else "lax_schema"].get("json_schema", {})
    if wrapping.get("type") != "function-after" or wrapping["function"]["function"] not in SECRETS:
        return None
    inner: Node = wrapping["schema"]
    return inner


def _with_length(node: Node, config: Node) -> Node | None:
    function = node["function"]["function"]
    if not (isinstance(function, partial) and function.func.__module__.startswith("pydantic.")):
        return None
    inner = revealed(node["schema"], config)
    if inner is None or len(function.keywords) != 1 or not function.keywords.keys() <= LENGTHS.keys():
        return None
    [(key, length)] = function.keywords.items()
    # It holds beside the model's own limit, and not in its place.
    earlier = inner.get(key, config.get(f"{inner['type']}_{key}", length))
    tighter = max if key == "min_length" else min
    return {**inner, key: tighter(earlier, length)}
