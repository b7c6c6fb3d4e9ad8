"""Where a report differs from what its case expects."""

import json
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from dq_ops.conformance.case import Case
from dq_ops.model.report import LINE

TOLERANCE = 1e-9


@dataclass(frozen=True)
class Difference:
    text: str
    is_refusal: bool = False
    """Whether it comes of a rule that said that it could not run. Any other is a wrong result."""


def _agrees(found: Any, wanted: Any) -> bool:
    if isinstance(wanted, dict) and isinstance(found, dict):
        return found.keys() == wanted.keys() and all(_agrees(found[key], wanted[key]) for key in wanted)
    if isinstance(wanted, list) and isinstance(found, list):
        return len(found) == len(wanted) and all(map(_agrees, found, wanted))
    if isinstance(wanted, float) and isinstance(found, int | float):
        return math.isclose(found, wanted, rel_tol=TOLERANCE, abs_tol=TOLERANCE**2)
    return bool(found == wanted)


def _wrong_fields(found: Mapping[str, Any], wanted: Mapping[str, Any]) -> str:
    wrong = [key for key in wanted if not _agrees(found.get(key), wanted[key])]
    return ", ".join(f"{key} is {found.get(key)!r}, not {wanted[key]!r}" for key in wrong)


def _with_comparable_samples(result: dict[str, Any]) -> dict[str, Any]:
    """Samples come in any order, and only those of a file have lines."""
    samples = [{key: value for key, value in sample.items() if key != LINE} for sample in result["samples"]]
    return result | {"samples": sorted(samples, key=str)}


def differences(case: Case, report_json: str) -> Iterator[Difference]:
    report = json.loads(report_json, parse_constant=int)  # int() refuses NaN and Infinity, as strict JSON does
    results = report["results"]
    if len(results) < len(case.expect):
        yield Difference(f"there are {len(results)} results, not {len(case.expect)}")

    any_refused = False
    for result, wanted in zip(results, case.expect, strict=False):
        wrong = _wrong_fields(_with_comparable_samples(result), wanted)
        if wrong and result["status"] == "error":
            any_refused = True
            yield Difference(f"{result['name']} could not run: {result['message']}", is_refusal=True)
        elif wrong:
            yield Difference(f"{result['name']}: {wrong}")

    wrong = _wrong_fields(report, case.report)
    if wrong:
        yield Difference(f"the report's {wrong}", is_refusal=any_refused and report["blocked"])
    for text in case.absent:
        if text in report_json:
            yield Difference(f"the report holds the sensitive value {text}")
