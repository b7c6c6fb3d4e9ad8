"""Small inputs with their right results, on every engine."""

import pytest
from support.cases import CASES, run_case

RUNS = [
    pytest.param(case, engine, id=f"{engine}-{case['case']}")
    for engine in ("pandas", "file", "spark", "postgresql")
    for case in CASES
    if engine not in case.get("not_on", []) and ("csv" not in case or engine in ("file", "spark"))
]


@pytest.mark.parametrize(("case", "name"), RUNS)
def test_case(case, name, engines):
    run_case(case, engines(name))
