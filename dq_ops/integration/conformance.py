"""For the command that holds a backend to our cases."""

from dq_ops.conformance.running import CaseResult, run_cases

__all__ = ["CaseResult", "run_cases"]
