"""What a Dagster run says about a check: its partition, its `now` and its waivers."""

import json
from datetime import UTC, datetime
from typing import Any

import dagster as dg

from dq_ops import Report, Waiver

WAIVERS_TAG = "dq_ops/waivers"


def partition_options(
    context: dg.OpExecutionContext, key: dg.AssetKey, partitions: dg.PartitionsDefinition[Any] | None
) -> dict[str, Any]:
    """A suite's thresholds are for one partition: over several at once, a good one would hide a bad one."""
    name = key.to_user_string()
    if partitions is None:
        if context.job_def.asset_layer.get(key).partitions_def is not None:
            raise dg.Failure(
                f"{name} is partitioned, but its checks were built from its key alone; "
                "give the asset or its AssetSpec (in defs.yaml, `defined_in`)",
                allow_retries=False,
            )
        return {}
    if len(context.partition_keys) != 1:
        raise dg.Failure(f"{name} is checked one partition at a time; launch a run for each", allow_retries=False)
    dimensions = [partitions]
    if isinstance(partitions, dg.MultiPartitionsDefinition):
        dimensions = [dimension.partitions_def for dimension in partitions.partitions_defs]
    timed = sum(isinstance(dimension, dg.TimeWindowPartitionsDefinition) for dimension in dimensions) == 1
    return {"partition": str(context.partition_key), "now": context.partition_time_window.end if timed else None}


def run_time(context: dg.OpExecutionContext) -> str:
    """That of the first attempt, so that a re-execution replaces its entry in the history and a new run does not."""
    record = context.instance.get_run_record_by_id(context.run.root_run_id or context.run.run_id)
    return (record.create_timestamp if record else datetime.now(UTC)).isoformat()


def _own_tag(key: dg.AssetKey) -> str:
    return f"{WAIVERS_TAG}.{'.'.join(key.path)}"


def tagged_waivers(context: dg.OpExecutionContext, key: dg.AssetKey) -> list[Waiver]:
    """Those for every gate in the run, and those for this asset alone."""
    tags = context.run.tags
    return [waiver for name in (WAIVERS_TAG, _own_tag(key)) if name in tags for waiver in Waiver.listed(tags[name])]


def how_to_waive(report: Report, key: dg.AssetKey) -> str:
    drafts = json.dumps(report.waivers_to_complete())
    return f"To accept this failure, fill in `reason` and `by`, and run again with the tag {_own_tag(key)}:\n{drafts}"
