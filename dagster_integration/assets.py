"""The ways in which users name an asset, and assets as the inputs of a step."""

from collections.abc import Callable, Mapping, Sequence
from inspect import Parameter, Signature
from typing import Any

import dagster as dg

from dq_ops import SuiteError

Asset = dg.AssetsDefinition | dg.AssetSpec | dg.SourceAsset | dg.AssetKey
CONTEXT = Parameter("context", Parameter.POSITIONAL_OR_KEYWORD)


def spec_of(asset: Asset | str) -> dg.AssetSpec:
    if isinstance(asset, dg.AssetsDefinition):
        if len(asset.keys) != 1:
            raise SuiteError("name one asset of a multi-asset, as in assets.get_asset_spec(key)")
        return asset.get_asset_spec()
    if isinstance(asset, dg.SourceAsset):
        return dg.AssetSpec(asset.key, partitions_def=asset.partitions_def)
    if isinstance(asset, dg.AssetSpec):
        return asset
    return dg.AssetSpec(dg.AssetKey.from_user_string(asset) if isinstance(asset, str) else asset)


def stored_type(asset: dg.AssetsDefinition) -> dg.DagsterType:
    return asset.node_def.output_def_named(asset.get_output_name_for_asset_key(asset.key)).dagster_type


def as_ins(inputs: Mapping[str, Asset | str]) -> dict[str, dg.AssetIn]:
    return {name: dg.AssetIn(key=spec_of(asset).key) for name, asset in inputs.items()}


def as_parameters(inputs: Mapping[str, Asset | str]) -> list[Parameter]:
    """Each is annotated with the type that its asset declares, since database IO managers choose how to load by it."""
    return [Parameter(name, Parameter.POSITIONAL_OR_KEYWORD, annotation=_python_type(a)) for name, a in inputs.items()]


def declare(function: Callable[..., Any], parameters: Sequence[Parameter]) -> None:
    """Dagster reads what a step needs from its function's signature, and in some versions from its annotations."""
    function.__signature__ = Signature(parameters)  # type: ignore[attr-defined]
    annotated = {each.name: each.annotation for each in parameters if each.annotation is not Parameter.empty}
    function.__annotations__ = annotated


def _python_type(asset: Asset | str) -> Any:
    if not isinstance(asset, dg.AssetsDefinition) or not asset.is_executable:
        return Parameter.empty
    if (declared := stored_type(asset)).is_nothing:
        raise SuiteError(
            f"the asset {asset.key.to_user_string()} stores no value; "
            "give the path or the dq.SqlTable that it writes, as `data` or as the ref"
        )
    return declared.typing_type
