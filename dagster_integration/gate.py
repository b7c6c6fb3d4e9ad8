"""One suite on one asset: what the decorator, the builder and the component share."""

from collections.abc import Container, Iterator, Mapping
from inspect import Parameter
from typing import Any

import dagster as dg

from dagster_integration.alerts import Alerts
from dagster_integration.assets import CONTEXT, Asset, spec_of
from dagster_integration.checks import check_results, check_specs, summary
from dagster_integration.history import DataQualityHistory
from dagster_integration.run import how_to_waive, partition_options, run_time, tagged_waivers
from dq_ops import Job, Report, SqlTable, SuiteLike, Waiver, as_suite
from dq_ops.integration import Options, Verb, is_path, keywords_of, listening, without_useless_retries

KEYWORDS = frozenset({*keywords_of("check", "publish"), "history_resource"})


def for_run(given: Any, context: Any) -> Any:
    """Any keyword, and any ref, may be a function of the step's context."""
    return given(context) if callable(given) else given


class Gate:
    def __init__(
        self, asset: dg.AssetSpec, suite: SuiteLike, prefix: str, samples: bool, options: Mapping[str, Any]
    ) -> None:
        if unknown := sorted(options.keys() - KEYWORDS):
            raise Options.unknown(unknown[0], "history_resource")
        self.asset, self.suite, self.samples = asset, as_suite(suite), samples
        self.options = {name: value for name, value in options.items() if value is not None}
        self.refs: Mapping[str, Any] = self.options.pop("refs", {})
        self.alert_to = self.options.pop("alert_to", None)  # not for the engine, which knows nothing of retries
        resource = self.options.pop("history_resource", None)
        self.resources = [Parameter(resource, CONTEXT.kind, annotation=DataQualityHistory)] if resource else []
        self.ref_keys = {name: spec_of(ref).key for name, ref in self.refs.items() if isinstance(ref, Asset)}
        self.input_names: dict[dg.AssetKey, str] = {}
        """The step's input for each asset, by its key as defined. Keys may be changed later, but names are not."""
        has_mode = "mode" in self.options or "partition_column" in self.options
        self.specs = check_specs(self.suite, asset, dict.fromkeys(self.ref_keys.values()), prefix, has_mode)

    def ref_inputs(self, loaded: Container[dg.AssetKey] = ()) -> dict[str, Asset]:
        """An input for each ref that is an asset, unless the step has its value already."""
        wanted = {key: self.refs[name] for name, key in self.ref_keys.items()}
        others = (ref for key, ref in wanted.items() if key not in loaded and key != self.asset.key)
        return {f"dq_ref_{number}": ref for number, ref in enumerate(others)}

    def _key(self, context: Any) -> dg.AssetKey:
        """As the run knows it, after any `key_prefix` or `map_asset_specs`."""
        key: dg.AssetKey = next(iter(context.op_execution_context.assets_def.check_specs)).asset_key
        return key

    def _ref_key(self, context: Any, defined: dg.AssetKey) -> dg.AssetKey:
        if defined == self.asset.key:
            return self._key(context)
        key: dg.AssetKey = context.op_execution_context.assets_def.node_keys_by_input_name[self.input_names[defined]]
        return key

    def _alerts(self, context: Any) -> Alerts:
        return Alerts(context.op_execution_context, self._key(context), self.suite, for_run(self.alert_to, context))

    def options_for(self, context: Any, inputs: Mapping[str, Any]) -> dict[str, Any]:
        """The user's keywords, over the run's own defaults."""
        with without_useless_retries(final):
            alerts = self._alerts(context)
        with alerts.if_stopped({}), without_useless_retries(final):
            return self._options(context, inputs)

    def _options(self, context: Any, inputs: Mapping[str, Any]) -> dict[str, Any]:
        step: dg.OpExecutionContext = context.op_execution_context
        key = self._key(context)
        # `map_asset_specs` may have partitioned the asset, but a separate step of checks does not follow it.
        is_own_step = key in step.assets_def.keys
        partitions = step.assets_def.get_asset_spec(key).partitions_def if is_own_step else self.asset.partitions_def
        job = Job(
            f"dq-ops.{key.to_user_string()}",
            parent=Job(step.job_name, run_id=step.run.run_id),
            refs={name: self._ref_key(context, ref).to_user_string() for name, ref in self.ref_keys.items()},
        )
        options = {"run_id": step.run.run_id, "lineage": job, **partition_options(step, key, partitions)}
        options |= {name: for_run(given, context) for name, given in self.options.items()}
        if self.resources:
            options["history"] = inputs[self.resources[0].name].url
        # Publishing under it would keep a copy of an unpartitioned asset for every run.
        if "history" in options and not options.keys() & {"partition", "good_to", "bad_to"}:
            options["partition"] = run_time(step)
        if options.get("mode") == "append":  # each run adds its rows, and a re-execution adds them only once
            options.setdefault("partition", run_time(step))
        waivers = Waiver.listed(options.get("waivers") or ()) + tagged_waivers(step, key)
        return options | {"waivers": waivers}

    def judge(
        self, context: Any, options: dict[str, Any], data: Any, inputs: Mapping[str, Any], good_rows_only: bool = False
    ) -> tuple[Any, Report]:
        """The data, or its good rows, and the report."""
        from dq_ops.integration.running import run, verb_for  # loading definitions needs no engine

        key = self._key(context)
        values = {ref: inputs.get(name) for ref, name in self.input_names.items()} | {self.asset.key: data}
        refs = {
            name: values[self.ref_keys[name]] if name in self.ref_keys else for_run(ref, context)
            for name, ref in self.refs.items()
        }
        is_frame = not (is_path(data) or isinstance(data, SqlTable))  # those have names of their own
        options = {"dataset": key.to_user_string() if is_frame else None, "refs": refs} | options
        verb: Verb = "split" if good_rows_only else verb_for(options)
        alerts = self._alerts(context)
        with alerts.if_stopped(options), without_useless_retries(final), listening(lambda step: None):
            finished = run(verb, data, self.suite, options, caller_takes="good" if good_rows_only else "data")
        report = finished.report
        data = finished.checked if finished.frames is None else finished.frames[0]
        alerts.judged(report, options)
        (context.log.info if report.status == "pass" else context.log.warning)(report.explain())
        for note in report.notes:
            context.log.warning(note)
        if report.status == "fail":
            context.log.info(how_to_waive(report, key))
        return data, report

    def results(self, context: Any, report: Report) -> Iterator[dg.AssetCheckResult]:
        """Those of the checks that the run selected."""
        selected = {key.name for key in context.selected_asset_check_keys}
        results = check_results(report, self._key(context), self.specs, self.samples)
        return (each for each in results if each.check_name in selected)


def final(why: str) -> dg.Failure:
    return dg.Failure(why, allow_retries=False)


def blocked(report: Report) -> dg.Failure:
    """The same data would fail again, so there is no retry."""
    return dg.Failure(report.explain(), metadata=summary(report), allow_retries=False)
