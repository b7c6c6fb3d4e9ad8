"""The conformance cases, run on one of the tests' engines."""

from dq_ops.conformance import running
from dq_ops.conformance.case import all_cases

CASES = {case.name: case for case in all_cases()}


def run_case(case, engine):
    result = running.run_case(case, engine)
    assert result.verdict == "agrees", result.why
