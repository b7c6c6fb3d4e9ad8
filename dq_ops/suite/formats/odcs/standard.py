"""What the standard's own JSON Schema allows, asked one key at a time.

Checked whole, a contract with one fault is simply invalid, and its other checks could not run. The schema is also that
of the newest version alone.
"""

import json
from collections.abc import Iterator, Mapping
from functools import cache
from typing import Any

from dq_ops.model.errors import did_you_mean
from dq_ops.suite.formats.drafts import NotImportedError

Keys = Mapping[str, Any]
"""Each key that may stand in a place, with the schema of its value."""


@cache
def schema() -> dict[str, Any]:
    from open_data_contract_standard.model import OpenDataContractStandard

    loaded: dict[str, Any] = json.loads(OpenDataContractStandard.json_schema())  # type: ignore[no-untyped-call]
    return loaded


def _keys_in(definition: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    for part in [*definition.get("allOf", ()), *definition.get("oneOf", ())]:
        yield from _keys_in(part.get("then", part))
    if "$ref" in definition:
        yield from _keys_in(schema()["$defs"][definition["$ref"].rpartition("/")[2]])
    yield from definition.get("properties", {}).items()


@cache
def keys_of(definition: str | None) -> Keys:
    """Those of the contract itself, given None."""
    return dict(_keys_in(schema()["$defs"][definition] if definition else schema()))


@cache
def option_keys() -> Keys:
    """Those under `logicalTypeOptions`, of any type."""
    keys = {}
    for part in schema()["$defs"]["SchemaBaseProperty"]["allOf"]:
        options = part.get("then", {}).get("properties", {}).get("logicalTypeOptions", {})
        keys.update(options.get("properties", {}))
    return keys


def refuse_unknown(key: object, keys: Keys) -> None:
    if key not in keys:
        hint = did_you_mean(key, keys) or "; keys of your own go under `customProperties`"
        raise NotImportedError(f"the standard has no key {key!r} here{hint}")


def refuse_misfit(key: str, value: Any, keys: Keys) -> None:
    from jsonschema import Draft201909Validator

    validator = Draft201909Validator(schema()).evolve(schema=keys[key])
    for error in validator.iter_errors(value):
        raise NotImportedError(f"`{key}`: {error.message:.200}")
