"""What a step judges by itself: one partition of one asset, with the keywords of its run."""

import os
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

import dagster as dg

from dagster_integration.connections import connected, connection_of
from dagster_integration.gate import Gate, final, for_run
from dagster_integration.partitions import NarrowedContext, Partition, at_partition, partitions_of
from dagster_integration.run import for_partition, run_time, tagged_waivers
from dq_ops import Job, Report, SuiteError, Waiver
from dq_ops.integration import Origin, link_to, listed, saved_to

if TYPE_CHECKING:
    from dq_ops.integration.partitions import Portion

SAVING = ("report_to", "failing_to")


@dataclass(eq=False)
class Part:
    gate: Gate
    key: dg.AssetKey
    """As the run knows it."""
    partition: Partition | None
    context: Any
    """What a keyword that is a function gets."""
    options: dict[str, Any] = field(default_factory=dict)
    portion: "Portion" = field(init=False)
    report: Report = field(init=False)
    value: Any = field(init=False)
    """The rows as they were checked, or the good ones."""
    withdraw: Callable[[str], None] | None = None
    """While it is on record as passed, but is not written yet. It takes the reason why it will not be."""

    @property
    def name(self) -> str:
        asset = self.key.to_user_string()
        return asset if self.partition is None else f"{asset} [{self.partition.key}]"

    @property
    def origin(self) -> Origin:
        is_partitioned = self.partition is not None or "partition" in self.gate.options
        op_name = self.context.op_execution_context.op.name
        return Origin(self.key.to_user_string(), op_name, is_partitioned=is_partitioned)

    @property
    def link(self) -> str | None:
        """To the saved report."""
        from dq_ops.integration.alerts import was_delivered

        if not was_delivered(self.report):
            return None
        return link_to(self.options.get("report_to"), self.options.get("report_url"))

    def place(self, given: Any, context: Any = None) -> Any:
        """The data, a ref or a target."""
        resource = self.gate.connection_resource
        connection = connection_of(getattr(self.context.resources, resource)) if resource else None
        return connected(for_run(given, context or self.context), connection)

    def history_options(self) -> dict[str, Any]:
        """Just those that say where the run is recorded. They may be known when the others cannot be."""
        gate, step = self.gate, self.context.op_execution_context
        options = {"run_id": step.run.run_id}
        if self.partition is not None:
            options["partition"] = self.partition.key
        for name in ("history", "partition", "dataset", "run_id"):
            if name in gate.options:
                options[name] = for_run(gate.options[name], self.context)
        if gate.history_resource:
            options["history"] = getattr(self.context.resources, gate.history_resource).url
        # Publishing under it would keep a copy of an unpartitioned asset for every run.
        if "history" in options and "partition" not in options and not gate.has_target:
            options["partition"] = run_time(step)
        return options

    def read_options(self, ref_keys: Mapping[dg.AssetKey, dg.AssetKey]) -> None:
        """The user's keywords, over the run's own defaults. `ref_keys` gives each ref's key as the run knows it."""
        gate, step = self.gate, self.context.op_execution_context
        options = self.options = self.history_options()
        options["lineage"] = Job(
            f"dq-ops.{self.key.to_user_string()}",
            parent=Job(step.job_name, run_id=step.run.run_id),
            refs={name: ref_keys[key].to_user_string() for name, key in gate.ref_keys.items()},
        )
        if self.partition is not None and self.partition.window:
            options["now"] = self.partition.window.end
        for name, given in gate.options.items():
            if name in ("good_to", "bad_to"):
                options[name] = self.place(given)
            elif name not in ("history", "partition", "dataset", "run_id"):
                options[name] = for_run(given, self.context)
        if options.get("mode") == "append":  # each run adds its rows, and a re-execution adds them only once
            options.setdefault("partition", run_time(step))
        waivers = Waiver.listed(options.get("waivers") or ()) + tagged_waivers(step, self.key)
        options["waivers"] = list(for_partition(waivers, self.partition))

    def stop_the_clock(self) -> None:
        """For a part that is run twice. With no partition, its entry in the history goes by `now`."""
        if self.options.get("now") is None:
            self.options["now"] = datetime.now(UTC)


def parts_of(gate: Gate, context: Any) -> list[Part]:
    """A suite's thresholds are for one partition: over several at once, a good one would hide a bad one."""
    step: dg.OpExecutionContext = context.op_execution_context
    key = gate.key_in(step)
    context = for_asset(context, key)
    in_job = step.job_def.asset_layer.get(key).partitions_def
    # `map_asset_specs` may have partitioned the asset, but a separate step of checks does not follow it.
    definition = in_job if key in step.assets_def.node_keys_by_output_name.values() else gate.asset.partitions_def
    if definition is None:
        if in_job is not None:
            raise final(
                f"{key.to_user_string()} is partitioned, but its checks were built from its key alone; "
                "give the asset or its AssetSpec (in defs.yaml, `defined_in`)"
            )
        return [Part(gate, key, None, context)]
    partitions = partitions_of(step, definition)
    if len(partitions) == 1:
        return [Part(gate, key, partitions[0], context)]
    return [Part(gate, key, partition, at_partition(context, partition)) for partition in partitions]


def for_asset(context: Any, key: dg.AssetKey) -> Any:
    """In a multi-asset, `context.asset_key` is that of the gate."""
    outputs = context.op_execution_context.assets_def.node_keys_by_output_name
    return NarrowedContext(context, asset_key=key) if len(outputs) > 1 else context


def refuse_collisions(parts: Sequence[Part]) -> None:
    """Of one asset's parts, none may take another's place in a target or in the history."""
    if len(parts) == 1:
        return
    if len({str(part.options["partition"]) for part in parts}) < len(parts):
        raise SuiteError("`partition` is the same for several partitions of the range; leave it out")
    for keyword in ("good_to", "bad_to"):
        targets = [repr(part.options[keyword]) for part in parts if part.options.get(keyword) is not None]
        if len(set(targets)) < len(targets) and any(part.options.get("overwrite") for part in parts):
            raise SuiteError(
                f"with `overwrite`, each partition of a range could replace the others in `{keyword}`; leave it out"
            )


def keep_files_apart(parts: Sequence[Part]) -> None:
    """Parts that would save to one file each get their own, or a passing day's report would replace a blocked one's."""
    for keyword in SAVING:
        sharing = defaultdict(list)
        for part in parts:
            for file in saved_to(part.options.get(keyword)):
                sharing[str(file)].append(part)
        for part in parts:
            files = saved_to(part.options.get(keyword))
            rivals = [rival for file in files for rival in sharing[str(file)] if rival is not part]
            if rivals:
                _label_files(part, keyword, _label(part, rivals))


def _label(part: Part, rivals: Sequence[Part]) -> str:
    words: list[str] = []
    if any(rival.key != part.key for rival in rivals):
        words += part.key.path
    if part.partition is not None and any(rival.key == part.key for rival in rivals):
        words += [dimension.key for dimension in part.partition.dimensions]
    return ".".join(quote(word, safe="") for word in words)


def _label_files(part: Part, keyword: str, label: str) -> None:
    labelled = [_labelled(target, label) for target in listed(part.options[keyword])]
    if keyword == "failing_to":
        (part.options[keyword],) = labelled
        return
    part.options[keyword] = labelled
    if part.options.get("report_url"):
        part.options["report_url"] = _labelled(part.options["report_url"], quote(label))


def _labelled(target: Any, label: str) -> Any:
    """report.html becomes report.LABEL.html."""
    if hasattr(target, "send"):
        return target
    if not isinstance(target, str) and hasattr(target, "with_name"):
        return target.with_name(_labelled(target.name, label))
    address, mark, query = os.fspath(target).partition("?")
    stem, suffix = os.path.splitext(address)  # noqa: PTH122, since a Path would spoil a URL
    return f"{stem}.{label}{suffix}{mark}{query}"
