"""The gates of one step, as they are defined."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, TypeVar, cast

import dagster as dg

from dagster_integration.gate import Gate

if TYPE_CHECKING:
    from dagster_integration.judging import Judging

Definition = TypeVar("Definition", bound=dg.AssetsDefinition)


class BlockedFailure(dg.Failure):
    """Every part has its verdict, and some verdict blocks."""


@dataclass(frozen=True)
class GatedStep:
    """Assets are known here by their keys as defined. Those may be changed later, but a step's names are not."""

    gates: Sequence[Gate]
    """In the order in which they are judged."""
    inputs: Mapping[dg.AssetKey, str]
    outputs: Mapping[dg.AssetKey, str] = field(default_factory=dict)

    def start(self, context: Any, inputs: Mapping[str, Any]) -> "Judging":
        from dagster_integration.judging import Judging  # loading definitions needs no engine

        return Judging(self, context, inputs)

    def keys_in(self, step: dg.OpExecutionContext) -> dict[dg.AssetKey, dg.AssetKey]:
        """Each key as the run knows it."""
        keys = {key: step.assets_def.node_keys_by_input_name[name] for key, name in self.inputs.items()}
        keys |= {key: step.assets_def.node_keys_by_output_name[name] for key, name in self.outputs.items()}
        return keys | {gate.asset.key: gate.key_in(step) for gate in self.gates}

    def selected_gates(self, step: dg.OpExecutionContext) -> list[Gate]:
        """An asset is gated though the run leaves out its checks."""
        if not self.outputs:
            return list(self.gates)
        return [gate for gate in self.gates if gate.key_in(step) in step.selected_asset_keys]

    def recording_failures(self, built: Definition) -> Definition:
        """Only a hook learns that an input could not be loaded, or that the IO manager could not write."""
        if not any(gate.has_history for gate in self.gates):
            return built

        @dg.failure_hook(name="dq_ops_failed_to_run")
        def record(context: dg.HookContext) -> None:
            from dagster_integration.alerts import record_stopped, why_stopped
            from dagster_integration.parts import parts_of

            if isinstance(context.op_exception, BlockedFailure):
                return
            step = dg.OpExecutionContext(context._step_execution_context)
            kind = dg.AssetExecutionContext if self.outputs else dg.AssetCheckExecutionContext
            for gate in self.selected_gates(step):
                if gate.has_history:
                    with suppress(dg.Failure):  # the step has failed of the same
                        record_stopped(parts_of(gate, kind(step)), why_stopped(context.op_exception))

        return cast(Definition, built.with_hooks({*built.hook_defs, record}))
