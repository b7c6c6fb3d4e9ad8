"""Checks on an asset that is already stored."""

from collections.abc import Iterator, Mapping
from typing import Any

import dagster as dg

from dagster_integration.assets import CONTEXT, Asset, as_ins, as_parameters, declare, spec_of
from dagster_integration.checks import valid_name
from dagster_integration.evaluations import blocks
from dagster_integration.gate import Gate, ref_inputs, resource_parameters
from dagster_integration.step import GatedStep
from dq_ops import SuiteError, SuiteLike


def build_asset_checks(
    asset: Asset | str,
    suite: SuiteLike,
    *,
    data: Any = None,
    prefix: str = "",
    samples: bool = False,
    op_options: Mapping[str, Any] | None = None,
    **options: Any,
) -> dg.AssetChecksDefinition:
    """Checks a stored asset, in one step with an asset check for each rule. A failure stops what is downstream.

    It also takes the gate's keywords of `@checked_asset`, except `good_rows_only`.

    Args:
        asset: A definition, an `AssetSpec` or a key. For one of a multi-asset, pass `assets.get_asset_spec(key)`.
        data: The path, `dq.SqlTable` or `dq.SqlQuery` to check. By default the asset's IO manager loads the value.
        op_options: Keywords for Dagster's `multi_asset_check`.
    """
    if "good_rows_only" in options:
        raise SuiteError("the value is stored already, so `good_rows_only` needs @checked_asset")
    gate = Gate(spec_of(asset), suite, {"data": data, "prefix": prefix, "samples": samples, **options})
    loaded: dict[str, Asset | str] = {**ref_inputs([gate])}
    if data is None:
        loaded["dq_data"] = asset
    step = GatedStep([gate], {spec_of(each).key: name for name, each in loaded.items()})

    def checks(context: dg.AssetCheckExecutionContext, **inputs: Any) -> Iterator[Any]:
        judging = step.start(context, inputs)
        yield from judging.judge({gate.asset.key: inputs.get("dq_data")})
        events = list(judging.evaluations())
        yield from events
        judging.announce_passes()
        if any(map(blocks, events)):
            raise judging.failure()

    declare(checks, [CONTEXT, *resource_parameters([gate]), *as_parameters(loaded)])
    built = dg.multi_asset_check(
        specs=list(gate.specs.values()),
        ins=as_ins(loaded),
        can_subset=True,
        **{"name": valid_name(f"{gate.asset.key.to_python_identifier()}_{prefix}checks"), **(op_options or {})},
    )(checks)
    return step.recording_failures(built)
