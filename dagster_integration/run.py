"""What a Dagster run says about a check: its time and its waivers."""

import json
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime

import dagster as dg

from dagster_integration.partitions import Partition
from dq_ops import Report, SuiteError, Waiver

WAIVERS_TAG = "dq_ops/waivers"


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


def for_partition(waivers: Iterable[Waiver], partition: Partition | None) -> Iterator[Waiver]:
    """A waiver that names some dimensions of this partition gets its whole key, which is all that a run knows."""
    for waiver in waivers:
        if partition is not None and _names_dimensions_of(waiver, partition):
            yield waiver.model_copy(update={"partition": partition.key})
        else:
            yield waiver


def _names_dimensions_of(waiver: Waiver, partition: Partition) -> bool:
    keys = {dimension.name: dimension.key for dimension in partition.dimensions}
    if isinstance(waiver.partition, dict):
        return all(keys.get(name) == key for name, key in waiver.partition.items())
    if len(keys) == 1 or waiver.partition is None or waiver.partition not in keys.values():
        return False
    meant = [each.name for each in partition.dimensions if each.definition.has_partition_key(waiver.partition)]
    if len(meant) > 1:
        raise SuiteError(
            f"a waiver's partition {waiver.partition!r} is a key of both {' and '.join(meant)}; "
            f"say which, as in {json.dumps({'partition': {meant[0]: waiver.partition}})}"
        )
    return True


def how_to_waive(context: dg.OpExecutionContext, key: dg.AssetKey, reports: Iterable[Report]) -> str | None:
    """The whole value of the next run's tag, which must repeat what this run's has waived. None if no waiver helps."""
    drafts = [draft for report in reports for draft in report.waivers_to_complete()]
    if not drafts:
        return None
    if not context.job_def.asset_layer.get(key).is_partitioned:
        # An append's partition is the time of its run, so the next run has another.
        for draft in drafts:
            draft.pop("partition", None)
    tag = _own_tag(key)
    given = Waiver.listed(context.run.tags.get(tag, ()))
    kept = [waiver.model_dump(mode="json", exclude_none=True) for waiver in given]
    value = json.dumps([*kept, *drafts])
    return f"To accept this failure, fill in `reason` and `by`, and run again with the tag {tag}:\n{value}"
