"""Runs the cases against a connection."""

from collections.abc import Generator
from dataclasses import dataclass
from typing import Any, Literal

from dq_ops.api import check
from dq_ops.backends import registry
from dq_ops.backends.scratch_schema import CannotStoreError, ScratchSchema
from dq_ops.conformance.case import Case, all_cases, arrow_table
from dq_ops.conformance.comparing import Difference, differences
from dq_ops.model.errors import DataError, SuiteError

Verdict = Literal["agrees", "exception", "not stored", "differs"]


@dataclass(frozen=True)
class CaseResult:
    case: str
    verdict: Verdict
    """`exception`: a rule ended in an error, as the backend says it will. `not stored`: the table cannot be there."""
    why: str = ""


def check_case(case: Case, data: object, refs: dict[str, object], **options: Any) -> list[Difference]:
    """Of tables that are stored already."""
    try:
        report = check(data, case.whole_suite, refs=refs, now=case.now, params=case.params, **options)
    except (DataError, SuiteError) as error:
        return [Difference(f"the check raised: {error}", is_refusal=True)]
    return list(differences(case, report.to_json()))


def run_case(case: Case, schema: ScratchSchema) -> CaseResult:
    try:
        data = schema.load(arrow_table(case.data, case.types))
        refs = {name: schema.load(arrow_table(columns, case.types)) for name, columns in case.refs.items()}
    except CannotStoreError as error:
        return CaseResult(case.name, "not stored", str(error))
    found = check_case(case, data, refs)
    if not found:
        return CaseResult(case.name, "agrees")
    if case.name in schema.exceptions and all(difference.is_refusal for difference in found):
        return CaseResult(case.name, "exception", schema.exceptions[case.name])
    return CaseResult(case.name, "differs", "; ".join(difference.text for difference in found))


def run_cases(connection: object, containing: str = "") -> Generator[CaseResult, None, None]:
    """Those whose name holds the text, in a scratch schema that is removed when the iterator ends or is closed."""
    cases = [case for case in all_cases() if containing.casefold() in case.name.casefold()]
    if not cases:
        raise SuiteError(f"no case has {containing!r} in its name")
    with registry.scratch_schema(connection) as schema:
        for case in cases:
            yield run_case(case, schema)
