"""A bound that each run supplies: `{param: min_rows}` in YAML, and `Param("min_rows")` in Python.

A model holds the Param in place of the value. `with_params` gives the model that a run uses.
"""

import difflib
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from datetime import timedelta
from typing import Annotated, Any, TypeVar

from pydantic import (
    BaseModel,
    GetCoreSchemaHandler,
    GetJsonSchemaHandler,
    PlainSerializer,
    PlainValidator,
    ValidationError,
)
from pydantic_core import CoreSchema, core_schema

from dq_ops.model.errors import RuleError, did_you_mean
from dq_ops.model.values import as_scalar, duration_text, parse_number, show

Model = TypeVar("Model", bound=BaseModel)
SLIP_LIKENESS = 0.85
"""`min_row` is this like `min_rows`, and `max_rows` is not."""
PARAM_SCHEMA = {
    "type": "object",
    "properties": {"param": {"type": "string", "minLength": 1}},
    "required": ["param"],
    "additionalProperties": False,
}


@dataclass(frozen=True)
class Param:
    """In place of a bound or a threshold: the run's param of this name, or else the suite's default."""

    name: str

    def __str__(self) -> str:
        return f":{self.name}"

    def __format__(self, of_a_number: str) -> str:
        return str(self)


GivenParam = Param | Mapping[str, str]


def _param_or_value(given: Any, validate: Callable[[Any], Any]) -> Any:
    if isinstance(given, Param):
        given = {"param": given.name}
    if not isinstance(given, Mapping):
        return validate(given)
    name = given.get("param")
    if len(given) != 1 or not isinstance(name, str) or not name:
        raise ValueError("write a value, or name a param, as in {param: min_rows}")
    return Param(name)


def _written(value: Any, serialize: Callable[[Any], Any]) -> Any:
    return {"param": value.name} if isinstance(value, Param) else serialize(value)


class OrParam:
    """The last annotation of a field that may be given a param."""

    @classmethod
    def __get_pydantic_core_schema__(cls, source: Any, handler: GetCoreSchemaHandler) -> CoreSchema:
        value = handler(source)
        serialization = core_schema.wrap_serializer_function_ser_schema(_written, schema=value)
        return core_schema.no_info_wrap_validator_function(_param_or_value, value, serialization=serialization)

    @classmethod
    def __get_pydantic_json_schema__(cls, schema: CoreSchema, handler: GetJsonSchemaHandler) -> dict[str, Any]:
        return {"anyOf": [handler(schema), PARAM_SCHEMA]}


def _as_default(given: Any) -> Any:
    if isinstance(given, list | tuple):
        return tuple(map(as_scalar, given))
    return given if isinstance(given, timedelta) else as_scalar(given)


Default = Annotated[
    Any,
    PlainValidator(_as_default, json_schema_input_type=str | float | bool | list[str | float | bool] | None),
    PlainSerializer(lambda value: duration_text(value) if isinstance(value, timedelta) else value),
]
"""What a suite's `params` hold. A list is for `IN (:name)` in SQL."""


def own_params(model: BaseModel) -> dict[str, Param]:
    """By the key that each stands in."""
    return {key: value for key, value in vars(model).items() if isinstance(value, Param)}


def param_names(model: BaseModel) -> Iterator[str]:
    """With those of the models in its fields, such as the metric of an `anomaly`."""
    for value in vars(model).values():
        if isinstance(value, Param):
            yield value.name
        elif isinstance(value, BaseModel):
            yield from param_names(value)


def meant_by(given: str, names: Iterable[str]) -> str | None:
    """The name of which this is very likely a misspelling. Swapped letters count even in a short one."""
    by_folded = {name.casefold(): name for name in sorted(names)}
    folded = given.casefold()
    swapped = [folded[:at] + folded[at + 1] + folded[at] + folded[at + 2 :] for at in range(len(folded) - 1)]
    alike = difflib.get_close_matches(folded, by_folded, n=1, cutoff=SLIP_LIKENESS)
    return next((by_folded[name] for name in [*alike, *swapped] if name in by_folded), None)


def with_params(model: Model, params: Mapping[str, Any]) -> Model:
    """With values in place of its own params. They are validated as if the suite had them, or RuleError is raised."""
    wanted = own_params(model)
    if not wanted:
        return model
    values = {key: _value(param, params) for key, param in wanted.items()}
    given = {key: getattr(model, key) for key in model.model_fields_set}
    try:
        validated = type(model).model_validate(given | values)
    except ValidationError as error:
        raise RuleError(_why_not(error, wanted, values)) from None
    return model.model_copy(update={key: getattr(validated, key) for key in wanted})


def _value(param: Param, params: Mapping[str, Any]) -> Any:
    value = params.get(param.name)
    if value is None:
        hint = did_you_mean(param.name, set(params) - {param.name})
        way = f"; pass it in `params`, or as --param {param.name}=VALUE, or give it a default in the suite's `params`"
        raise RuleError(f"the param {param.name!r} has no value{hint or way}")
    if isinstance(value, Param | Mapping | list | tuple | set):
        raise RuleError(f"the param {param.name!r} is a bound, so it must be a single value")
    number = parse_number(value.strip()) if isinstance(value, str) else None  # as a command line or a template gives it
    return value if number is None else number


def _why_not(error: ValidationError, wanted: Mapping[str, Param], values: Mapping[str, Any]) -> str:
    detail = error.errors()[0]
    problem = detail["msg"].removeprefix("Value error, ").replace("Input should be", "expected")
    at_fault = [key for key in wanted if key in detail["loc"][:1]] or list(wanted)
    given = (f"`{key}` is {show(values[key])}, from the param {wanted[key].name!r}" for key in at_fault)
    return f"{' and '.join(given)}: {problem}"
