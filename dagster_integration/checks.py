"""A suite as check specs, and a report as their results."""

import hashlib
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import dagster as dg

from dq_ops import Report, Result, Suite
from dq_ops.integration import is_on_the_web, prose

MOST_SHOWN = 20
FIT_TO_LOAD = "dq_fit_to_load"
"""One check for the results that a mode adds, since the mode may be known only at run time."""
NOTHING_ASKED = Result(
    name=FIT_TO_LOAD,
    rule=FIT_TO_LOAD,
    dimension="validity",
    status="pass",
    message="this mode asks nothing of the rows",
)


def valid_name(label: str) -> str:
    return re.sub(r"\W+", "_", label, flags=re.ASCII)


def _check_names(labels: Iterable[str]) -> dict[str, str]:
    """A valid name is kept. One that had to change, and then meets another, gains a digest of what it was."""
    names = {label: valid_name(label) for label in labels}
    uses = Counter(names.values())
    return {
        label: f"{name}_{hashlib.sha256(label.encode()).hexdigest()[:6]}" if name != label and uses[name] > 1 else name
        for label, name in names.items()
    }


def _asks(expected: str) -> str:
    """The UI reads Markdown, in which a line that starts with `>= 0` is a quotation of `= 0`."""
    return f"Expected: {prose(expected)}"


def check_specs(
    suite: Suite, asset: dg.AssetSpec, refs: Iterable[dg.AssetKey], prefix: str, has_mode: bool
) -> dict[str, dg.AssetCheckSpec]:
    """By the name of the result, or of the rule where its results are known only at run time."""
    declared = {rule.label: (rule.description or _asks(rule.expected()), rule.severity) for rule in suite.known_rules}
    declared["not_empty"] = (_asks("at least one row"), "error")
    if suite.max_bad_rate is not None:
        declared["bad_rate"] = (_asks("no more bad rows than max_bad_rate allows"), "error")
    if has_mode:
        declared[FIT_TO_LOAD] = (_asks("one row for each key of an upsert, and no row of another partition"), "error")
    names, deps = _check_names(declared), [key for key in refs if key != asset.key]
    return {
        label: dg.AssetCheckSpec(
            valid_name(prefix) + names[label],
            asset=asset.key,
            description=description,
            blocking=severity == "error",
            additional_deps=deps,
            partitions_def=asset.partitions_def,
        )
        for label, (description, severity) in declared.items()
    }


def check_results(
    report: Report, asset: dg.AssetKey, specs: dict[str, dg.AssetCheckSpec], samples: bool, link: str | None
) -> list[dg.AssetCheckResult]:
    """One for every spec, or an error: Dagster lets a run go on past a check that gave no result."""
    by_rule: defaultdict[Any, list[Result]] = defaultdict(list)
    for result in report.results:
        if result.is_built_in and result.name not in specs:
            by_rule[FIT_TO_LOAD].append(result)
        else:
            by_rule[result.expanded_from if result.expanded_from in specs else result.name].append(result)
    if FIT_TO_LOAD in specs:
        by_rule.setdefault(FIT_TO_LOAD, [NOTHING_ASKED])
    if unmatched := by_rule.keys() ^ specs.keys():
        raise dg.Failure(f"the report and the declared checks differ in {sorted(unmatched)}", allow_retries=False)
    causes = {"bad_rate": report.causes()}
    return [
        _check_result(asset, spec, by_rule[label], causes.get(label, []), samples, link)
        for label, spec in specs.items()
    ]


def _check_result(
    asset: dg.AssetKey,
    spec: dg.AssetCheckSpec,
    results: Sequence[Result],
    causes: Sequence[Result],
    samples: bool,
    link: str | None,
) -> dg.AssetCheckResult:
    worst_first = sorted(results, key=lambda r: (not r.problem, bool(r.waived), r.status == "skip"))
    worst = worst_first[0]
    shown = [*(result for result in worst_first if result.problem), *causes][:MOST_SHOWN] or [worst]
    metadata: dict[str, Any] = {"status": worst.status, "rule": worst.rule, "dimension": worst.dimension}
    metadata |= _numbers_for_each(worst_first) if len(results) > 1 else _numbers(worst)
    metadata["waiver"] = worst.waived and worst.waived.model_dump(mode="json", exclude_none=True)
    metadata |= {"owner": worst.owner, "runbook": _as_link(worst.runbook, dg.MetadataValue.text)}
    metadata["report"] = _as_link(link, dg.MetadataValue.path)
    if samples:
        metadata |= _cell_values(shown)
    return dg.AssetCheckResult(
        asset_key=asset,
        check_name=spec.name,
        # Automation waits for a blocking check to pass, whatever its severity, so a waived one must.
        passed=not worst.problem or bool(worst.waived),
        severity=dg.AssetCheckSeverity.ERROR if spec.blocking else dg.AssetCheckSeverity.WARN,
        description="\n\n".join(map(_described, shown)),
        metadata={key: value for key, value in metadata.items() if value is not None},
    )


def _cell_values(results: Sequence[Result]) -> dict[str, Any]:
    rows = [row for result in results for row in result.samples]
    segments = [
        {"rule": result.name, **each.model_dump(mode="json")} for result in results for each in result.breakdown
    ]
    found = {"samples": rows, "breakdown": segments}
    return {key: dg.MetadataValue.json(values) for key, values in found.items() if values}


def _as_link(address: str | None, otherwise: Callable[[str], Any]) -> Any:
    """The UI makes a link of any URL, even one that runs a script, so only the web's are given as such."""
    if not address:
        return None
    return dg.MetadataValue.url(address) if is_on_the_web(address) else otherwise(address)


def _described(result: Result) -> str:
    """The UI reads a description as Markdown."""
    return ("WAIVED " if result.waived else "SKIPPED " if result.status == "skip" else "") + prose(result.explain())


def _numbers(result: Result) -> dict[str, Any]:
    """The UI plots each number across runs."""
    return {"value": result.value, "failed": result.failed, "evaluated": result.evaluated}


def _numbers_for_each(results: Sequence[Result]) -> dict[str, Any]:
    counted = [result.failed for result in results if result.failed is not None]
    return {
        "columns": len(results),
        "columns_failed": sum(result.problem for result in results),
        "failed": sum(counted) if counted else None,
        "results": {result.name: {"status": result.status, **_numbers(result)} for result in results[:MOST_SHOWN]},
    }


def summary(report: Report, link: str | None) -> dict[str, Any]:
    """For a materialization or a failure."""
    found = {"status": report.status, "row_count": report.row_count, "bad_row_count": report.bad_row_count}
    written: dict[str, str | None] = {f"{kind}_rows_in": target for kind, target in report.outputs.items()}
    counts = {
        f"{kind}_rows_{what}": count
        for kind, done in report.written.items()
        for what, count in done.model_dump(exclude={"version"}).items()
    }
    if "good" in report.written:
        written["good_version"] = report.written["good"].version
    everything = found | written | counts | {"version": report.version, "report": _as_link(link, dg.MetadataValue.path)}
    return {f"dq_{key}": value for key, value in everything.items() if value is not None}
