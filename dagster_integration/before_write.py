"""An asset that is checked before its IO manager writes it."""

import functools
import inspect
from collections.abc import Callable, Iterator
from typing import Any

import dagster as dg

from dagster_integration.assets import CONTEXT, as_ins, as_parameters, spec_of, stored_type
from dagster_integration.checks import summary
from dagster_integration.gate import KEYWORDS, Gate, blocked, for_run
from dq_ops import SuiteError, SuiteLike

CONTEXT_NAMES = ("context", "_context", "context_", "_")  # as Dagster has it


def checked_asset(
    suite: SuiteLike,
    *,
    good_rows_only: bool = False,
    data: Any = None,
    prefix: str = "",
    samples: bool = False,
    **keywords: Any,
) -> Callable[[Callable[..., Any]], dg.AssetsDefinition]:
    """Like `@asset`, but a blocked value is never stored, so the last good one stays.

    With `good_rows_only`, a value that may load is stored without its bad rows. A function that returns nothing names
    what it wrote in `data`. `prefix` and `samples` are as in `build_asset_checks`. The other keywords are those of
    `@asset`, `dq.check` and `dq.publish`.
    """
    options = {name: keywords.pop(name) for name in KEYWORDS & keywords.keys()}
    if "check_specs" in keywords:
        raise SuiteError("the suite declares the checks of a @checked_asset; add others with @asset_check")
    if good_rows_only and (data is not None or options.get("good_to") is not None):
        raise SuiteError("`good_rows_only` hands the good rows to the IO manager, so it takes no `data` or `good_to`")

    def decorate(function: Callable[..., Any]) -> dg.AssetsDefinition:
        kinds = (inspect.isgeneratorfunction, inspect.iscoroutinefunction, inspect.isasyncgenfunction)
        if any(is_kind(function) for is_kind in kinds):
            raise SuiteError("@checked_asset takes a plain function that returns its value")
        unchecked = dg.asset(**keywords)(function)  # Dagster itself works out the key, the inputs and the type
        gate = Gate(spec_of(unchecked), suite, prefix, samples, options)
        own_inputs = unchecked.keys_by_input_name.items()
        loaded = {key: name for name, key in own_inputs if not unchecked.op.ins[name].dagster_type.is_nothing}
        refs = gate.ref_inputs(loaded)
        gate.input_names = loaded | {spec_of(ref).key: name for name, ref in refs.items()}
        parameters = list(inspect.signature(function, eval_str=True).parameters.values())
        own_names = {parameter.name for parameter in parameters}
        added = [each for each in (*gate.resources, *as_parameters(refs)) if each.name not in own_names]
        takes_context = bool(parameters) and parameters[0].name in CONTEXT_NAMES

        @functools.wraps(function)
        def compute(context: Any, /, **arguments: Any) -> Iterator[Any]:
            run_options = gate.options_for(context, arguments)
            own = {name: value for name, value in arguments.items() if name not in {each.name for each in added}}
            result = _as_result(function(context, **own) if takes_context else function(**own))
            if data is not None and result.value is not None:
                raise SuiteError("the function returned a value, which would be stored unchecked; leave out `data`")
            checked = result.value if data is None else for_run(data, context)
            value, report = gate.judge(context, run_options, checked, arguments, good_rows_only)
            results = list(gate.results(context, report))
            if report.blocked:
                yield from results
                raise blocked(report)
            # The materialization goes first, or Dagster would tie the results to the one before it.
            yield dg.MaterializeResult(
                metadata={**(result.metadata or {}), **summary(report)},
                data_version=result.data_version,
                tags=result.tags,
                **({"value": value} if data is None else {}),
            )
            yield from results

        first, *rest = parameters if takes_context else [CONTEXT, *parameters]
        compute.__signature__ = inspect.Signature([first, *added, *rest])  # type: ignore[attr-defined]
        define: Callable[[Callable[..., Any]], dg.AssetsDefinition] = dg.asset(
            **{name: value for name, value in keywords.items() if name not in ("ins", "dagster_type")},
            ins={**(keywords.get("ins") or {}), **as_ins(refs)},
            dagster_type=stored_type(unchecked),
            check_specs=list(gate.specs.values()),
        )
        return define(compute)

    return decorate


def _as_result(returned: Any) -> dg.Output[Any]:
    if not isinstance(returned, dg.Output | dg.MaterializeResult):
        return dg.Output(returned)
    if getattr(returned, "check_results", None):
        raise SuiteError("the suite gives the check results of a @checked_asset; add others with @asset_check")
    has_value = returned.value is not dg.MaterializeResult().value
    return dg.Output(
        returned.value if has_value else None,
        metadata=returned.metadata,
        data_version=returned.data_version,
        tags=returned.tags,
    )
