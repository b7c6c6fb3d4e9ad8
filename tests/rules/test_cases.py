"""Small inputs with their right results, on the engines that are no databases. test_conformance.py has those."""

from pathlib import Path

import pytest
from ruamel.yaml import YAML
from support.cases import CASES, run_case

from dq_ops.conformance.case import Case
from dq_ops.conformance.running import check_case

NOT_ON_SPARK = {
    "durations in a range",  # its Parquet reader takes a duration for an integer
    "columns that differ only in case",  # its Parquet reader refuses the file; test_spark.py has the same as a frame
    "a rule that the engine refuses spoils no other, and leaks no value",  # it gives NULL where the others raise
    "when every rule is skipped the report warns",  # its Parquet reader takes a column of no type for integers
}
RUNS = [
    pytest.param(case, engine, id=f"{engine}-{name}")
    for engine in ("pandas", "file", "spark")
    for name, case in CASES.items()
    if engine != "spark" or name not in NOT_ON_SPARK
]
TEXT_FILES = YAML(typ="safe").load(Path(__file__).with_name("text_file_cases.yml"))


@pytest.mark.parametrize(("case", "name"), RUNS)
def test_case(case, name, engines):
    run_case(case, engines(name))


@pytest.mark.parametrize("name", ["file", "spark"])
@pytest.mark.parametrize("given", TEXT_FILES, ids=lambda given: given["case"])
def test_case_of_a_text_file(given, name, engines, tmp_path):
    path = tmp_path / "case.csv"
    path.write_bytes(given["csv"].encode())
    case = Case(data={}, **{key: value for key, value in given.items() if key != "csv"})
    options = {"engine": "spark", "spark": engines(name).service} if name == "spark" else {}
    assert check_case(case, path, {}, **options) == []
