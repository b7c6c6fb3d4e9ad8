"""Runs in Great Expectations' own environment, of either version: the cases in one file, the verdicts to another."""

import json
import logging
import sqlite3
import sys
import tempfile
import warnings
from contextlib import closing
from pathlib import Path

import great_expectations as gx
import pandas as pd
from great_expectations.core import ExpectationSuite

IS_LEGACY = gx.__version__.startswith("0.")
PARAMS_KEYWORD = "evaluation_parameters" if IS_LEGACY else "suite_parameters"


def apart(cases):
    """In one suite, 1.25 answers an expectation on a column's quantiles with those of another."""
    groups = {}
    for case in cases:
        shares = case["kwargs"].get("quantile_ranges", {}).get("quantiles", ())
        groups.setdefault(tuple(shares), []).append(case)
    return groups.values()


def suite_of(cases):
    if IS_LEGACY:
        from great_expectations.core import ExpectationConfiguration

        entries = [ExpectationConfiguration(case["type"], case["kwargs"], meta={"case": case["id"]}) for case in cases]
        return ExpectationSuite("cases", expectations=entries)
    entries = [{"type": case["type"], "kwargs": case["kwargs"], "meta": {"case": case["id"]}} for case in cases]
    return ExpectationSuite("cases", expectations=entries)


def request_for(context, name, frame, engine, other, folder):
    sources = context.sources if IS_LEGACY else context.data_sources
    if engine == "pandas":
        asset = sources.add_pandas(name).add_dataframe_asset("t")
        return asset.build_batch_request(frame if IS_LEGACY else {"dataframe": frame})
    path = Path(folder, f"{name}.db")
    with closing(sqlite3.connect(path)) as connection:
        frame.to_sql("t", connection, index=False)
        other.to_sql("other", connection, index=False)
    source = sources.add_sqlite(name, connection_string=f"sqlite:///{path}")
    return source.add_table_asset("t", table_name="t").build_batch_request()


def verdict_of(result):
    return "raised" if "'raised_exception': True" in str(dict(result.exception_info or {})) else bool(result.success)


def main(given, found):
    job = json.loads(Path(given).read_text())
    context = gx.get_context(mode="ephemeral")
    context.variables.progress_bars = {"globally": False}
    frames = {name: pd.DataFrame(rows).astype(job["types"]) for name, rows in job["tables"].items()}
    answer = {"suites": [], "verdicts": {name: {} for name in frames}}
    with tempfile.TemporaryDirectory() as folder:
        for engine in ("pandas", "sqlite"):
            own = [case for case in job["cases"] if case["engine"] == engine]
            answer["suites"].append(suite_of(own).to_json_dict())
            suites = [suite_of(some) for some in apart(own)]
            for name, frame in frames.items():
                request = request_for(context, f"{engine}_{name}", frame, engine, frames["tidy"], folder)
                for suite in suites:
                    validator = context.get_validator(batch_request=request)
                    for result in validator.validate(suite, **{PARAMS_KEYWORD: job["params"]}).results:
                        answer["verdicts"][name][result.expectation_config.meta["case"]] = verdict_of(result)
    Path(found).write_text(json.dumps(answer))


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    logging.disable(logging.CRITICAL)
    main(*sys.argv[1:])
