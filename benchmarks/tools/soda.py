"""Soda Core: one contract, verified locally. A frame is registered in DuckDB."""

import json
from collections import defaultdict
from pathlib import Path
from urllib.parse import urlsplit

import duckdb
from soda_core.contracts import verify_contract_locally
from soda_duckdb import DuckDBDataSource

FUNCTIONS = {"mean": "avg", "min_value": "min", "max_value": "max", "sum": "sum"}
EXPRESSIONS = {"stddev": "stddev({})", "distinct_count": "count(DISTINCT {})"}


def check_for(rule):
    """The column that it goes under, if any, its type and its keys."""
    column, low, high = rule.get("column"), rule.get("min"), rule.get("max")
    bounds = {"must_be_less_than_or_equal": high} if low is None else {"must_be_greater_than_or_equal": low}
    if None not in (low, high):
        bounds = {"must_be_between": {"greater_than_or_equal": low, "less_than_or_equal": high}}
    match rule["rule"]:
        case "not_null":
            return column, "missing", {}
        case "in_range":
            return column, "invalid", {"valid_min": low, "valid_max": high}
        case "in_set":
            return column, "invalid", {"valid_values": rule["values"]}
        case "matches":
            return column, "invalid", {"valid_format": {"name": "pattern", "regex": f"^{rule['pattern']}$"}}
        case "length":
            return column, "invalid", {"valid_min_length": low, "valid_max_length": high}
        case "compare":
            return None, "failed_rows", {"expression": f"NOT ({column} {rule['op']} {rule['other']})"}
        case "row_count":
            return None, "row_count", {"threshold": bounds}
        case "unique":
            return None, "duplicate", {"columns": rule["columns"], "name": "surplus_copies"}
        case kind if kind in FUNCTIONS:
            return column, "aggregate", {"function": FUNCTIONS[kind], "threshold": bounds}
        case kind:
            return None, "metric", {"expression": EXPRESSIONS[kind].format(column), "threshold": bounds}


def saved(name, content):
    Path(name).write_text(json.dumps(content))
    return name


def contract(dataset, suite):
    checks = defaultdict(list)
    for rule in suite["rules"]:
        column, kind, keys = check_for(rule)
        checks[column].append({kind: {"name": rule["name"], "qualifier": rule["name"]} | keys})
    columns = [{"name": name, "checks": listed} for name, listed in checks.items() if name]
    return saved("contract.yml", {"dataset": dataset, "columns": columns, "checks": checks[None]})


def verify(path, **source):
    session = verify_contract_locally(contract_file_path=path, **source)
    assert not session.has_errors, session.get_errors_str()
    return {each.check.name: each.threshold_value for each in session.contract_verification_results[0].check_results}


def frame(data, suite):
    path = contract("frames/main/lineitem", suite)

    def check():
        with duckdb.connect() as connection:
            cursor = connection.cursor().register("lineitem", data)
            return verify(path, data_sources=[DuckDBDataSource.from_existing_cursor(cursor, name="frames")])

    return check


def postgres(url, suite):
    parts, path = urlsplit(url), contract("server/postgres/public/lineitem", suite)
    connection = {"host": parts.hostname, "port": parts.port, "user": parts.username, "password": parts.password}
    source = {"type": "postgres", "name": "server", "connection": connection | {"database": "postgres"}}
    return lambda: verify(path, data_source_file_path=saved("source.yml", source))
