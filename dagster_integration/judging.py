"""One step's verdicts. Every part is judged before any is published or stored."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import dagster as dg

from dagster_integration import dividing
from dagster_integration.alerts import Alerts, why_stopped
from dagster_integration.checks import summary
from dagster_integration.evaluations import evaluations, nothing_checked, stray_evaluations
from dagster_integration.gate import Gate, final, for_run
from dagster_integration.parts import Part, for_asset, keep_files_apart, parts_of, refuse_collisions
from dagster_integration.run import how_to_waive
from dagster_integration.step import BlockedFailure, GatedStep
from dq_ops import SqlTable
from dq_ops.integration import Verb, is_path, listening, without_useless_retries
from dq_ops.integration.alerts import only_warning
from dq_ops.integration.partitions import Held, Portion, is_frame, joined
from dq_ops.integration.running import run, verb_for

MOST_EXPLAINED = 10


class Judging:
    """It starts before the asset's function does, so that a wrong keyword or tag stops that too."""

    def __init__(self, definition: GatedStep, context: Any, inputs: Mapping[str, Any]) -> None:
        self.definition, self.context, self.inputs = definition, context, inputs
        self.step: dg.OpExecutionContext = context.op_execution_context
        self.keys = definition.keys_in(self.step)
        self.alerts = Alerts(self.step)
        self.parts: dict[Gate, list[Part]] = {}
        self._skipped: list[dg.AssetKey] = []
        self._values: dict[dg.AssetKey, Any] = {}
        """By the key as defined, what the step has made or loaded."""
        self._held: dict[int, tuple[Any, Held]] = {}
        self._groups: dict[Gate, list[tuple[Any, list[Part]]]] = {}
        """Each piece of a gate's data, with the parts that it holds."""
        self._ref_portions: dict[tuple[Gate, dg.AssetKey], list[Any]] = {}

        for gate in definition.selected_gates(self.step):
            with self._stopping(Part(gate, gate.key_in(self.step), None, context)):
                self.parts[gate] = parts_of(gate, context)
            for part in self.parts[gate]:
                with self._stopping(part):
                    part.read_options(self.keys)
                    self.alerts.recipients(part)
            with self._stopping(self.parts[gate][0]):
                refuse_collisions(self.parts[gate])
        keep_files_apart(self.all_parts)

    @property
    def all_parts(self) -> list[Part]:
        return [part for parts in self.parts.values() for part in parts]

    @property
    def _is_alone(self) -> bool:
        return sum(map(len, self.parts.values())) == 1

    @contextmanager
    def _stopping(self, part: Part) -> Iterator[None]:
        with self.alerts.if_stopped(part), without_useless_retries(final), listening(lambda step: None):
            yield

    def skip(self, gate: Gate) -> None:
        """The function did not make this asset, and did not have to."""
        del self.parts[gate]
        self._skipped.append(gate.key_in(self.step))

    def judge(self, values: Mapping[dg.AssetKey, Any]) -> Iterator[Any]:
        """`values` are those of the step's own assets. If it has to raise, it first yields the checks that say why."""
        self._values = dict(values)
        for gate, parts in self.parts.items():
            with self._stopping(parts[0]):
                try:
                    self._divide(gate, parts)
                except dividing.StrayRowsError as error:
                    yield from stray_evaluations(self.context, parts, str(error))
                    raise

        try:
            for part in self.all_parts:
                self._run(part, holds_back=not self._is_alone)
            if not self._is_alone and not self.blocked:
                self._publish()
        except Exception as error:
            self._withdraw(self.all_parts, f"it passed, but was not written: {why_stopped(error)}")
            raise
        if self.blocked:
            self._withdraw(self.all_parts, f"it passed, but was not written, since {self.blocked[0].name} was blocked")
        self._log()
        for part in self.blocked:
            self.alerts.judged(part)

    def _publish(self) -> None:
        """Each is checked again as it is published, since a file or a table may have changed."""
        parts = [part for part in self.all_parts if part.gate.has_target]
        self._withdraw(parts, "it passed, but has not been written yet")
        for part in parts:
            part.withdraw = None  # the second run records how it ends
            self._run(part, holds_back=False)
            if part.report.blocked:
                return

    def _withdraw(self, parts: Sequence[Part], why: str) -> None:
        """A load that never happened must neither look sound in the history, nor be what later ones go by."""
        for part in parts:
            if part.withdraw is not None:
                with only_warning(self.context.log.error, f"{part.name} is still on record as passed"):
                    part.withdraw(why)

    @property
    def blocked(self) -> list[Part]:
        return [part for part in self.all_parts if part.report.blocked]

    def _again(self, value: Any) -> Any:
        """A plan or a stream gives the same rows to each of its readers."""
        if id(value) not in self._held:
            self._held[id(value)] = value, Held(value, self.definition.gates[0].suite)
        return self._held[id(value)][1].again()

    def _pieces(self, gate: Gate, parts: list[Part]) -> list[tuple[Any, list[Part]]]:
        first = parts[0]
        if gate.data is None:
            data = self._values[gate.asset.key]
        else:
            try:
                data = first.place(gate.data, for_asset(self.context, first.key))
            except dg.DagsterInvariantViolationError:  # it asked a range for its `partition_key`
                return [(part.place(gate.data), [part]) for part in parts]
        entries = dividing.by_partition(data, parts, first.key.to_user_string())
        if entries is None:
            return [(data, parts)]
        return [(entry, [part]) for entry, part in zip(entries, parts, strict=True)]

    def _divide(self, gate: Gate, parts: list[Part]) -> None:
        self._groups[gate] = self._pieces(gate, parts)
        is_stored_asset = gate.data is not None and not self.definition.outputs
        for data, held_parts in self._groups[gate]:
            portions = [Portion(data, gate.suite)]
            if dividing.needs_dividing(held_parts):
                portions = dividing.portions(self._again(data), held_parts, is_stored_asset)
            for part, portion in zip(held_parts, portions, strict=True):
                part.portion = portion

    def _run(self, part: Part, holds_back: bool) -> None:
        gate, portion = part.gate, part.portion
        if holds_back and gate.has_target:
            part.stop_the_clock()
        with self._stopping(part):
            is_read_once = self._is_alone and gate.asset.key not in gate.ref_keys.values()
            data = portion.data if is_read_once else self._again(portion.data)
            has_own_name = is_path(data) or isinstance(data, SqlTable)
            options = {"dataset": None if has_own_name else part.key.to_user_string(), **part.options}
            options["refs"] = {name: self._ref(part, name) for name in gate.refs}
            options["params"] = {**(options.get("params") or {}), **portion.params}
            if dividing.loads_by_column(part):
                options["partition_column"] = for_run(gate.partition_column, part.context)
            verb: Verb = "split" if gate.good_rows_only else verb_for(options)
            finished = run(
                verb,
                data,
                portion.suite,
                options,
                caller_takes="good" if gate.good_rows_only else "data",
                origin=part.origin,
                holds_back=holds_back,
            )
        part.report = finished.report
        is_unwritten = gate.has_target or bool(self.definition.outputs)
        if holds_back and is_unwritten and not part.report.blocked:
            part.withdraw = finished.withdraw
        part.value = finished.checked if finished.frames is None else finished.frames[0]

    def _ref(self, part: Part, name: str) -> Any:
        gate = part.gate
        if name not in gate.ref_keys:
            return part.place(gate.refs[name])
        key = gate.ref_keys[name]
        if key == gate.asset.key:
            return self._again(part.portion.data)
        parts = self.parts[gate]
        position = parts.index(part)
        for sibling, theirs in self.parts.items():
            if sibling.asset.key == key:
                return self._judged_sibling(sibling, [theirs[position]] if len(theirs) == len(parts) else theirs)

        is_partitioned = self.step.job_def.asset_layer.get(self.keys[key]).partitions_def is not None
        if key in self.definition.outputs and key not in self._values:
            return self._stored_sibling(key, part, is_partitioned)
        input_name = self.definition.inputs.get(key)
        value = self._values[key] if input_name is None else self.inputs[input_name]
        if len(parts) == 1 or not is_partitioned:
            is_read_once = self._is_alone and input_name is not None
            return value if is_read_once else self._again(value)
        if (gate, key) not in self._ref_portions:
            keys = self.step.asset_partition_keys_for_input(input_name) if input_name else self.step.partition_keys
            self._ref_portions[gate, key] = dividing.ref_portions(self._again(value), self.keys[key], parts, keys)
        return self._again(self._ref_portions[gate, key][position])

    def _judged_sibling(self, gate: Gate, parts: Sequence[Part]) -> Any:
        """What will be stored of these parts. There are several if the asset that refers to them has no partitions."""
        values = [self._again(part.value if gate.good_rows_only else part.portion.data) for part in parts]
        return joined(values) if len(values) > 1 and is_frame(values[0]) else values[0]

    def _stored_sibling(self, key: dg.AssetKey, part: Part, is_partitioned: bool) -> Any:
        """An asset of the same step that this run does not make."""
        for sibling in self.definition.gates:
            if sibling.asset.key == key and sibling.data is not None:
                return part.place(sibling.data)
        partition = part.partition.key if is_partitioned and part.partition else None
        return self.step.load_asset_value(self.keys[key], partition_key=partition)

    def to_store(self, key: dg.AssetKey) -> Any:
        """The value of one of the step's assets, with the rows that were checked."""
        given = self._values[key]
        gate = next((gate for gate in self.parts if gate.asset.key == key), None)
        if gate is None:
            return self._again(given) if id(given) in self._held else given
        groups = self._groups[gate]
        values = [self._group_value(gate, data, parts) for data, parts in groups]
        if isinstance(given, Mapping):
            return {
                part.partition.key: value for (_, (part,)), value in zip(groups, values, strict=True) if part.partition
            }
        return values[0]

    def _group_value(self, gate: Gate, data: Any, parts: Sequence[Part]) -> Any:
        if gate.good_rows_only:
            return parts[0].value if len(parts) == 1 else joined([part.value for part in parts])
        return self._again(data) if id(data) in self._held else parts[0].value

    def _explain(self, part: Part) -> str:
        explained = part.report.explain()
        return explained if self._is_alone else f"{part.name}: {explained}"

    def _log(self) -> None:
        log = self.context.log
        for parts in self.parts.values():
            for part in parts:
                (log.info if part.report.status == "pass" else log.warning)(self._explain(part))
                for note in part.report.notes:
                    log.warning(note)
            if hint := how_to_waive(self.step, parts[0].key, [part.report for part in parts]):
                log.info(hint)

    def evaluations(self) -> Iterator[Any]:
        """Those of the checks that the run selected."""
        for parts in self.parts.values():
            yield from evaluations(self.context, parts)
        for key in self._skipped:
            yield from nothing_checked(self.step, key)

    def announce_passes(self) -> None:
        for part in self.all_parts:
            if not part.report.blocked:
                self.alerts.judged(part)

    def failure(self) -> dg.Failure:
        """The same data would fail again, so there is no retry."""
        blocked = self.blocked
        lines = [self._explain(part) for part in blocked[:MOST_EXPLAINED]]
        metadata = summary(blocked[0].report, blocked[0].link)
        if len(self.all_parts) > 1:
            lines.insert(0, f"{len(blocked):,} of {len(self.all_parts):,} blocked.")
            metadata["dq_blocked"] = [part.name for part in blocked]
        return BlockedFailure("\n".join(lines), metadata=metadata, allow_retries=False)
