"""Checks on an asset that is already stored."""

from collections.abc import Iterator, Mapping
from inspect import Signature
from typing import Any

import dagster as dg

from dagster_integration.assets import CONTEXT, Asset, as_ins, as_parameters, spec_of
from dagster_integration.checks import valid_name
from dagster_integration.gate import Gate, blocked, for_run
from dq_ops import SuiteLike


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
    """An asset check for each rule, all in one step. A failed `error` rule stops what is downstream.

    The asset's IO manager loads the value, unless `data` is a path, a dq.SqlTable or a function of the context that
    gives one. `prefix` goes before each check's name, `samples` puts failing rows into its metadata, and `op_options`
    are keywords for `multi_asset_check`. The other keywords are those of `dq.check` and `dq.publish`.
    """
    gate = Gate(spec_of(asset), suite, prefix, samples, options)

    def checks(context: dg.AssetCheckExecutionContext, **inputs: Any) -> Iterator[dg.AssetCheckResult]:
        run_options = gate.options_for(context, inputs)
        value = inputs["dq_data"] if data is None else for_run(data, context)
        _, report = gate.judge(context, run_options, value, inputs)
        results = list(gate.results(context, report))
        yield from results
        if any(not result.passed and result.severity == dg.AssetCheckSeverity.ERROR for result in results):
            raise blocked(report)

    loaded: dict[str, Asset | str] = {**gate.ref_inputs(), **({"dq_data": asset} if data is None else {})}
    gate.input_names = {spec_of(each).key: name for name, each in loaded.items()}
    checks.__signature__ = Signature([CONTEXT, *gate.resources, *as_parameters(loaded)])  # type: ignore[attr-defined]
    return dg.multi_asset_check(
        specs=list(gate.specs.values()),
        ins=as_ins(loaded),
        can_subset=True,
        **{"name": valid_name(f"{gate.asset.key.to_python_identifier()}_{prefix}checks"), **(op_options or {})},
    )(checks)
