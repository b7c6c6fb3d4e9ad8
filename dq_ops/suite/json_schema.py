"""The JSON Schema of suite files, for editors."""

from typing import Any

from pydantic import BaseModel
from pydantic.json_schema import models_json_schema

from dq_ops.rules.base import RULES, load_plugins
from dq_ops.suite.model import Suite


def suite_schema() -> dict[str, Any]:
    load_plugins()
    models: list[type[BaseModel]] = [Suite, *RULES.values()]
    references, schema = models_json_schema([(cls, "validation") for cls in models])
    definitions = schema["$defs"]

    def definition(cls: Any) -> dict[str, Any]:
        return definitions[references[cls, "validation"]["$ref"].rpartition("/")[2]]  # type: ignore[no-any-return]

    for name, cls in RULES.items():
        rule = definition(cls)
        rule["properties"] |= {"rule": {"const": name}, "column": {"type": "string"}}
        rule["required"] = ["rule", *rule.get("required", [])]
    suite = definition(Suite)
    suite["properties"]["rules"] = {
        "type": "array",
        "minItems": 1,
        "items": {
            "type": "object",
            "required": ["rule"],
            "properties": {"rule": {"enum": list(RULES)}},
            # Unlike oneOf, this lets an editor report only what is wrong for the rule that was meant.
            "allOf": [
                {"if": {"properties": {"rule": {"const": name}}}, "then": references[cls, "validation"]}
                for name, cls in RULES.items()
            ],
        },
    }
    suite["properties"]["extends"] = {
        "description": "Suite files, relative to this one, whose keys and rules come first.",
        "anyOf": [{"type": "string"}, {"type": "array", "items": {"type": "string"}}],
    }
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **suite, "$defs": definitions}
