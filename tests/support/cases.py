"""The cases in tests/cases, and how one is run.

A case has `data` (columns; `types` where they cannot be inferred) or `csv` (a file's text), `rules`, and optionally
`suite` (more suite keys), `refs`, `params`, `now` and `not_on`. `expect` gives fields of the first results, in order;
`report` gives fields of the report; `absent` lists text that the report must not hold.
"""

import json

import pytest
from ruamel.yaml import YAML

import dq_ops as dq
from support import ROOT

CASES = [case for path in sorted((ROOT / "tests/cases").glob("*.yml")) for case in YAML(typ="safe").load(path)]


def like(wanted):
    if isinstance(wanted, dict):
        return {key: like(value) for key, value in wanted.items()}
    if isinstance(wanted, list):
        return [like(value) for value in wanted]
    return pytest.approx(wanted, rel=1e-9) if isinstance(wanted, float) else wanted


def run_case(case, engine):
    options = {"now": case.get("now"), "params": case.get("params")}
    if "csv" in case:
        (data := engine.folder / "case.csv").write_bytes(case["csv"].encode())
        options |= {"engine": "spark", "spark": engine.service} if engine.name == "spark" else {}
    else:
        data = engine.load(case["data"], case.get("types"))
    refs = {name: engine.load(ref, case.get("types")) for name, ref in case.get("refs", {}).items()}
    text = dq.check(data, {**case.get("suite", {}), "rules": case["rules"]}, refs=refs, **options).to_json()
    report = json.loads(text, parse_constant=int)  # int() refuses NaN and Infinity, as strict JSON does

    for position, wanted in enumerate(case.get("expect", [])):
        result = report["results"][position]
        for sample in result["samples"]:
            sample.pop("dq_line", None)  # only some of a case's engines read a file
        result["samples"].sort(key=str)
        assert {key: result[key] for key in wanted} == like(wanted), (
            f"{position}: {result['name']}: {result['message']}"
        )
    assert {key: report[key] for key in case.get("report", {})} == like(case.get("report", {}))
    assert not [secret for secret in case.get("absent", []) if secret in text]
