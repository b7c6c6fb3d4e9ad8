"""Assets that are checked before their IO manager writes them."""

import functools
import inspect
from collections.abc import Callable, Iterator, Mapping, Sequence
from graphlib import CycleError, TopologicalSorter
from typing import Any

import dagster as dg

from dagster_integration.assets import CONTEXT, Asset, as_ins, as_parameters, declare, spec_of, stored_type
from dagster_integration.gate import KEYWORDS, Gate, ref_inputs, refuse_unsound, resource_parameters
from dagster_integration.step import GatedStep
from dagster_integration.storing import judge_and_store
from dq_ops import SuiteError, SuiteLike

CONTEXT_NAMES = ("context", "_context", "context_", "_")  # as Dagster has it
OF_ONE_ASSET = ("data", "dataset", "good_to", "bad_to", "states")
Decorator = Callable[[Callable[..., Any]], dg.AssetsDefinition]


def checked_asset(
    suite: SuiteLike,
    *,
    good_rows_only: bool = False,
    data: Any = None,
    prefix: str = "",
    samples: bool = False,
    **keywords: Any,
) -> Decorator:
    """Like `@asset`, but a blocked value is never stored, so the last good one stays.

    It also takes the keywords of `@asset`, except `check_specs`, and those of `dq.check` and `dq.publish`.

    Args:
        suite: A `dq.Suite`, rules or a path. It is read when the definitions load, so import your own rules first.
        good_rows_only: Store a value that may load without its bad rows. Otherwise the IO manager gets every row.
        data: The path, `dq.SqlTable` or `dq.SqlQuery` to check, for an asset that writes for itself and returns
            nothing.
        prefix: Goes before each check's name, so that two suites can share an asset.
        samples: Put a few failing rows, and any breakdown, into each check's metadata. Otherwise no cell value
            reaches Dagster's event log.

    Keyword Args:
        refs: By name: an asset, an `AssetSpec` or an `AssetKey`, which becomes a dependency; or any data. A string
            is a path.
        connection_resource: The key of a resource that has a database's URL or engine.
        history_resource: The key of a `DataQualityHistory(url=...)` resource, in place of `history`.
    """
    options = _take_options(keywords)
    options |= {"good_rows_only": good_rows_only, "data": data, "prefix": prefix, "samples": samples}
    refuse_unsound(options)

    def decorate(function: Callable[..., Any]) -> dg.AssetsDefinition:
        if inspect.isgeneratorfunction(function) or _is_async(function):
            raise SuiteError("@checked_asset takes a plain function that returns its value")
        unchecked = dg.asset(**keywords)(function)  # Dagster itself works out the key, the inputs and the type
        gate = Gate(spec_of(unchecked), suite, options)
        step, refs = _step_of(unchecked, [gate])
        define: Decorator = dg.asset(
            **{name: value for name, value in keywords.items() if name not in ("ins", "dagster_type")},
            ins={**(keywords.get("ins") or {}), **as_ins(refs)},
            dagster_type=stored_type(unchecked),
            check_specs=list(gate.specs.values()),
        )
        return step.recording_failures(define(_gated(function, step, refs)))

    return decorate


def checked_multi_asset(
    *,
    suites: Mapping[str, SuiteLike] | Mapping[dg.AssetKey, SuiteLike],
    per_asset: Mapping[str, Mapping[str, Any]] | Mapping[dg.AssetKey, Mapping[str, Any]] | None = None,
    **keywords: Any,
) -> Decorator:
    """Like `@multi_asset`, but nothing is stored or published unless every asset that has a suite passes.

    It also takes the keywords of `@multi_asset`, and those of `@checked_asset`, which then apply to every suite.

    Args:
        suites: The suite of each asset, by its key, as in `shop/orders`, or by its name in `outs`.
        per_asset: The keywords of single assets, by the same names. `data`, `dataset`, `good_to`, `bad_to` and
            `states` go here, or are a function that reads `context.asset_key`.
    """
    shared = _take_options(keywords)
    if not suites:
        raise SuiteError("`suites` is empty; give a suite for at least one asset")
    for name in OF_ONE_ASSET:
        if len(suites) > 1 and shared.get(name) is not None and not callable(shared[name]):
            raise SuiteError(f"several assets cannot share `{name}`; give each its own in `per_asset`")
    if keywords.get("specs"):
        keywords["specs"] = [_storable(spec) for spec in keywords["specs"]]

    def decorate(function: Callable[..., Any]) -> dg.AssetsDefinition:
        if _is_async(function):
            raise SuiteError(
                "@checked_multi_asset takes a function that returns or yields its values, and is not async"
            )
        unchecked = dg.multi_asset(**keywords)(function)
        own = _by_key(per_asset or {}, unchecked, "per_asset")
        gates = []
        for key, suite in _by_key(suites, unchecked, "suites").items():
            gates.append(Gate(unchecked.get_asset_spec(key), suite, {**shared, **own.pop(key, {})}, unchecked.keys))
        if own:
            raise SuiteError(f"`per_asset` names {next(iter(own)).to_user_string()}, which has no suite in `suites`")
        step, refs = _step_of(unchecked, _in_order(gates))
        define = dg.multi_asset(
            **{**keywords, **_with_refs(keywords, step), "ins": {**(keywords.get("ins") or {}), **as_ins(refs)}},
            check_specs=[spec for gate in gates for spec in gate.specs.values()],
        )
        return step.recording_failures(define(_gated(function, step, refs)))

    return decorate


def _take_options(keywords: dict[str, Any]) -> dict[str, Any]:
    """Dagster's own keywords are left."""
    if "check_specs" in keywords:
        raise SuiteError("the suite declares the checks of a gated asset; add others with @asset_check")
    return {name: keywords.pop(name) for name in KEYWORDS & keywords.keys()}


def _is_async(function: Callable[..., Any]) -> bool:
    return inspect.iscoroutinefunction(function) or inspect.isasyncgenfunction(function)


def _storable(spec: dg.AssetSpec) -> dg.AssetSpec:
    """Dagster takes no value for a spec that names no IO manager."""
    return spec if "dagster/io_manager_key" in spec.metadata else spec.with_io_manager_key("io_manager")


def _by_key(given: Mapping[Any, Any], assets: dg.AssetsDefinition, keyword: str) -> dict[dg.AssetKey, Any]:
    known: dict[Any, dg.AssetKey] = dict(assets.keys_by_output_name)
    for key in assets.keys:
        known |= {key: key, key.to_user_string(): key}
    found = {}
    for name, value in given.items():
        if name not in known:
            names = ", ".join(sorted(key.to_user_string() for key in assets.keys))
            raise SuiteError(f"`{keyword}` names {name!r}, which is none of the assets: {names}")
        if known[name] in found:
            raise SuiteError(f"`{keyword}` names {known[name].to_user_string()} twice")
        found[known[name]] = value
    return found


def _in_order(gates: Sequence[Gate]) -> list[Gate]:
    """A ref to an asset that keeps only its good rows is to those, so that asset is judged first."""
    filtering = {gate.asset.key: gate for gate in gates if gate.good_rows_only}
    needs = {}
    for gate in gates:
        needs[gate] = [filtering[key] for key in gate.ref_keys.values() if key in filtering and key != gate.asset.key]
    try:
        return list(TopologicalSorter(needs).static_order())
    except CycleError:
        raise SuiteError("assets with `good_rows_only` cannot be refs of one another in a circle") from None


def _with_refs(keywords: Mapping[str, Any], step: GatedStep) -> dict[str, Any]:
    """Where a multi-asset says what each asset depends on, its refs must be among that."""
    upstream = {gate.asset.key: gate.upstream for gate in step.gates}
    if keywords.get("specs"):
        specs = []
        for spec in keywords["specs"]:
            known = {dep.asset_key for dep in spec.deps}
            specs.append(spec.merge_attributes(deps=[key for key in upstream.get(spec.key, ()) if key not in known]))
        return {"specs": specs}
    if keywords.get("internal_asset_deps"):
        deps = dict(keywords["internal_asset_deps"])
        for key, name in step.outputs.items():
            if name in deps:
                deps[name] = {*deps[name], *upstream.get(key, ())}
        return {"internal_asset_deps": deps}
    return {}


def _step_of(unchecked: dg.AssetsDefinition, gates: Sequence[Gate]) -> tuple[GatedStep, dict[str, Asset]]:
    """With the inputs that it needs beside the function's own."""
    inputs = {}
    for name, key in unchecked.keys_by_input_name.items():
        if not unchecked.op.input_def_named(name).dagster_type.is_nothing:
            inputs[key] = name
    refs = ref_inputs(gates, inputs)
    inputs |= {spec_of(ref).key: name for name, ref in refs.items()}
    outputs = {key: name for name, key in unchecked.keys_by_output_name.items()}
    in_order = sorted(outputs, key=lambda key: list(unchecked.op.outs).index(outputs[key]))
    return GatedStep(gates, inputs, {key: outputs[key] for key in in_order}), refs


def _gated(function: Callable[..., Any], step: GatedStep, refs: Mapping[str, Asset]) -> Callable[..., Any]:
    """The function, with the parameters that its gates need."""
    parameters = list(inspect.signature(function, eval_str=True).parameters.values())
    own_names = {parameter.name for parameter in parameters}
    needed = [*resource_parameters(step.gates), *as_parameters(refs)]
    added = [parameter for parameter in needed if parameter.name not in own_names]
    added_names = {parameter.name for parameter in added}
    takes_context = bool(parameters) and parameters[0].name in CONTEXT_NAMES

    @functools.wraps(function)
    def compute(context: Any, /, **arguments: Any) -> Iterator[Any]:
        judging = step.start(context, arguments)
        own = {name: value for name, value in arguments.items() if name not in added_names}
        returned = function(context, **own) if takes_context else function(**own)
        yield from judge_and_store(judging, returned)

    first, *rest = parameters if takes_context else [CONTEXT, *parameters]
    declare(compute, [first, *added, *rest])
    return compute
