"""Holds each mapping of Great Expectations to the verdict of the real tool, in 1.x and in 0.18.

    .venv/bin/python benchmarks/differential/great_expectations_check.py [1] [0.18]

The tool writes the suites that are imported. It runs them on pandas, and on SQLite where it needs a database.
"""

import json
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

import pandas as pd
from great_expectations_cases import PARAMS, TYPES, cases, tables

import dq_ops as dq
from dq_ops.suite.formats.great_expectations.mappings import MAPPINGS

HERE = Path(__file__).resolve().parent
sys.path.append(str(HERE.parent))
from racing import ENVIRONMENT, python_for  # noqa: E402

PEERS = {"1": "great_expectations_sql", "0.18": "great_expectations_018"}


def ask_peer(version, folder):
    job = {"cases": cases(version), "tables": tables(), "types": TYPES, "params": PARAMS}
    (folder / "job").write_text(json.dumps(job))
    command = [python_for(PEERS[version]), HERE / "great_expectations_peer.py", folder / "job", folder / "answer"]
    subprocess.run(command, check=True, env=ENVIRONMENT | {"GE_USAGE_STATS": "false"}, cwd=folder)
    return json.loads((folder / "answer").read_text())


def imported_rules(suites, folder):
    """Each expectation is imported alone, and its rules are named for its case."""
    path = folder / "suite.json"
    for suite, dialect in zip(suites, (None, "sqlite"), strict=True):
        for entry in suite["expectations"]:
            path.write_text(json.dumps(suite | {"expectations": [entry]}))
            ours, left_out = dq.import_suites(path, dialect=dialect)
            if left_out:
                sys.exit(f"{left_out[0]}\n{entry}")
            for number, rule in enumerate(ours["cases"].rules):
                yield rule.model_copy(update={"name": f"{entry['meta']['case']}_{number}"})


def disagreements(version, folder):
    answer = ask_peer(version, folder)
    suite = dq.Suite(rules=list(imported_rules(answer["suites"], folder)), allow_empty=True)
    frames = {name: pd.DataFrame(rows).astype(TYPES) for name, rows in tables().items()}
    seen = defaultdict(set)
    compared = 0
    for name, frame in frames.items():
        report = dq.check(frame, suite, params=PARAMS, refs={"other": frames["tidy"]})
        statuses = defaultdict(set)
        for result in report.results:
            statuses[result.name.partition("_")[0]].add(result.status)
        for case in cases(version):
            theirs = answer["verdicts"][name][case["id"]]
            ours = statuses[case["id"]]
            if theirs == "raised":  # which is no verdict on the data
                continue
            compared += 1
            seen[case["type"]].add(theirs)
            if "error" in ours or theirs == ("fail" in ours):
                yield f"on {name}, theirs is {theirs} and ours {sorted(ours)}: {case['type']} {case['kwargs']}"
    wanted = MAPPINGS if version == "1" else {case["type"] for case in cases(version)}
    for kind in wanted:
        if seen[kind] != {True, False}:
            yield f"{kind} needs a case that passes and one that fails"
    raised = len(frames) * len(cases(version)) - compared
    print(f"{version}: {len(wanted)} mappings, {compared:,} verdicts compared; the tool raised in {raised} more")


def main():
    found = []
    for version in sys.argv[1:] or PEERS:
        with tempfile.TemporaryDirectory() as folder:
            found += [f"{version}: {problem}" for problem in disagreements(version, Path(folder))]
    print("\n".join(found) or "All agree.")
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
