"""The events by which Dagster learns of each check's result, in each partition."""

from collections.abc import Iterator, Sequence
from typing import Any

import dagster as dg
from dagster._core.definitions.asset_checks.asset_check_evaluation import (
    AssetCheckEvaluationTargetMaterializationData as Target,
)

from dagster_integration.checks import FIT_TO_LOAD, check_results
from dagster_integration.parts import Part


def evaluations(context: Any, parts: Sequence[Part]) -> Iterator[Any]:
    """Of one asset's parts."""
    results = {}
    for part in parts:
        results[part] = check_results(part.report, part.key, part.gate.specs, part.gate.samples, part.link)
    return _events(context, results)


def stray_evaluations(context: Any, parts: Sequence[Part], why: str) -> Iterator[Any]:
    """No other check has run."""
    spec = parts[0].gate.specs.get(FIT_TO_LOAD)
    if spec is not None:
        failed = dg.AssetCheckResult(passed=False, asset_key=parts[0].key, check_name=spec.name, description=why)
        yield from _events(context, {part: [failed] for part in parts})


def nothing_checked(step: dg.OpExecutionContext, key: dg.AssetKey) -> Iterator[Any]:
    """Dagster wants the outputs of the checks even of an asset that was skipped. They get no result."""
    for name, spec in step.assets_def.check_specs_by_output_name.items():
        if spec.asset_key == key and step.op_def.output_def_named(name).is_required:
            yield dg.Output(None, output_name=name)


def blocks(event: Any) -> bool:
    is_result = isinstance(event, dg.AssetCheckResult | dg.AssetCheckEvaluation)
    return is_result and not event.passed and event.severity == dg.AssetCheckSeverity.ERROR


def _events(context: Any, results: dict[Part, list[dg.AssetCheckResult]]) -> Iterator[Any]:
    """An AssetCheckResult has no partition in a range, and may come only once. So a range gives what it stands for."""
    step: dg.OpExecutionContext = context.op_execution_context
    outputs = {spec.key: name for name, spec in step.assets_def.check_specs_by_output_name.items()}
    reported = {}
    for part, of_part in results.items():
        selected = {key.name: key for key in step.selected_asset_check_keys if key.asset_key == part.key}
        wanted = [result for result in of_part if result.check_name in selected]
        if part.partition is None or step.has_partition_key:
            yield from wanted
            continue
        target = _latest_materialization(step, part.key, part.partition.key)
        for result in wanted:
            key = selected[str(result.check_name)]
            reported[key] = outputs[key]
            yield dg.AssetCheckEvaluation(
                asset_key=part.key,
                check_name=key.name,
                passed=result.passed,
                metadata=result.metadata,
                target_materialization_data=target,
                severity=result.severity,
                description=result.description,
                blocking=result.severity == dg.AssetCheckSeverity.ERROR,
                partition=part.partition.key,
            )
    for name in reported.values():  # the steps downstream wait for these
        yield dg.Output(None, output_name=name)


def _latest_materialization(step: dg.OpExecutionContext, key: dg.AssetKey, partition: str) -> Target | None:
    wanted = dg.AssetRecordsFilter(asset_key=key, asset_partitions=[partition])
    records = step.instance.fetch_materializations(wanted, limit=1).records
    if not records:
        return None
    return Target(storage_id=records[0].storage_id, run_id=records[0].run_id, timestamp=records[0].timestamp)
