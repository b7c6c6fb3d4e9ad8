"""One suite on one asset, as it is defined: what the decorators, the builder and the component share."""

from collections.abc import Container, Iterable, Mapping
from inspect import Parameter
from typing import Any, TypeAlias

import dagster as dg

from dagster_integration.assets import CONTEXT, Asset, spec_of
from dagster_integration.checks import check_specs
from dagster_integration.history import DataQualityHistory
from dq_ops import SuiteError, SuiteLike, as_suite
from dq_ops.integration import Options, keywords_of

AnyResource: TypeAlias = dg.ResourceParam[Any]
OWN_KEYWORDS = ("history_resource", "connection_resource", "data", "good_rows_only", "prefix", "samples")
KEYWORDS = frozenset({*keywords_of("check", "publish"), *OWN_KEYWORDS})


def for_run(given: Any, context: Any) -> Any:
    """Any keyword, and any ref, may be a function of the step's context."""
    return given(context) if callable(given) else given


def refuse_unsound(keywords: Mapping[str, Any]) -> None:
    if unknown := sorted(keywords.keys() - KEYWORDS):
        raise Options.unknown(unknown[0], *OWN_KEYWORDS)
    if keywords.get("good_rows_only") and (keywords.get("data") is not None or keywords.get("good_to") is not None):
        raise SuiteError("`good_rows_only` hands the good rows to the IO manager, so it takes no `data` or `good_to`")


class Gate:
    def __init__(
        self,
        asset: dg.AssetSpec,
        suite: SuiteLike,
        keywords: Mapping[str, Any],
        siblings: Container[dg.AssetKey] = (),
    ) -> None:
        """`siblings` are the assets of the same step."""
        refuse_unsound(keywords)
        self.asset = asset
        self.suite = as_suite(suite)
        self.options = {name: value for name, value in keywords.items() if value is not None}
        """Those that go to each run, once the gate has taken its own."""
        self.data = self.options.pop("data", None)
        self.good_rows_only = bool(self.options.pop("good_rows_only", False))
        self.samples = bool(self.options.pop("samples", False))
        self.refs: Mapping[str, Any] = self.options.pop("refs", {})
        self.alert_to = self.options.pop("alert_to", None)  # not for the engine, which knows nothing of retries
        self.history_resource: str | None = self.options.pop("history_resource", None)
        self.connection_resource: str | None = self.options.pop("connection_resource", None)
        self.partition_column = self.options.pop("partition_column", None)

        self.ref_keys = {name: spec_of(ref).key for name, ref in self.refs.items() if isinstance(ref, Asset)}
        others = [key for key in self.ref_keys.values() if key != asset.key and key not in siblings]
        self.upstream = list(dict.fromkeys(others))
        """The refs that the step must load."""
        has_mode = "mode" in self.options or self.partition_column is not None
        self.specs = check_specs(self.suite, asset, self.upstream, self.options.pop("prefix", ""), has_mode)

    @property
    def has_target(self) -> bool:
        return "good_to" in self.options or "bad_to" in self.options

    @property
    def has_history(self) -> bool:
        return self.history_resource is not None or "history" in self.options

    def key_in(self, step: dg.OpExecutionContext) -> dg.AssetKey:
        """As the run knows it, after any `key_prefix` or `map_asset_specs`. The step's outputs keep their names."""
        output = self.specs["not_empty"].get_python_identifier()
        return step.assets_def.node_check_specs_by_output_name[output].asset_key


def resource_parameters(gates: Iterable[Gate]) -> list[Parameter]:
    """A step asks for a resource by a parameter."""
    types: dict[str, Any] = {}
    for gate in gates:
        if gate.history_resource:
            types[gate.history_resource] = DataQualityHistory
        if gate.connection_resource:
            types[gate.connection_resource] = AnyResource
    return [Parameter(name, CONTEXT.kind, annotation=type) for name, type in types.items()]


def ref_inputs(gates: Iterable[Gate], loaded: Container[dg.AssetKey] = ()) -> dict[str, Asset]:
    """An input for each ref that is an asset, unless the step has its value already."""
    wanted = {}
    for gate in gates:
        for name, key in gate.ref_keys.items():
            if key in gate.upstream and key not in loaded:
                wanted[key] = gate.refs[name]
    return {f"dq_ref_{number}": ref for number, ref in enumerate(wanted.values())}


class GateFailure(dg.Failure):
    """The gate could give no verdict. Its text holds no cell value."""


def final(why: str) -> dg.Failure:
    return GateFailure(why, allow_retries=False)
