"""pandera on Polars: one schema, validated lazily. Metrics are custom checks, which give a verdict and no value."""

import pandera.polars as pa
import polars as pl
from tools import polars_inputs
from tools.polars_inputs import METRICS


def column_check(rule):
    name = rule["name"]
    match rule["rule"]:
        case "in_range":
            return pa.Check.in_range(*polars_inputs.bounds(rule), error=name)
        case "in_set":
            return pa.Check.isin(rule["values"], error=name)
        case "matches":
            return pa.Check.str_matches(f"^{rule['pattern']}$", error=name)
        case _:
            return pa.Check.str_length(*polars_inputs.bounds(rule), error=name)


def frame_check(rule):
    holds = polars_inputs.metric_holds if rule["rule"] in METRICS else polars_inputs.comparison_holds
    return pa.Check(lambda data: data.lazyframe.select(holds(rule)), error=rule["name"])


def checker(names, suite):
    columns = {name: pa.Column(nullable=True) for name in names}
    checks = []
    key = None
    for rule in suite["rules"]:
        if rule["rule"] == "not_null":
            columns[rule["column"]].nullable = False
        elif rule["rule"] == "unique":
            key = rule["columns"]
        elif rule["rule"] in (*METRICS, "compare"):
            checks.append(frame_check(rule))
        else:
            columns[rule["column"]].checks.append(column_check(rule))
    schema = pa.DataFrameSchema(columns, checks, unique=key)
    name = pl.col("check").replace("multiple_fields_uniqueness", "unique")
    name = pl.when(name == "not_nullable").then("not_null_" + pl.col("column")).otherwise(name)

    def check(data):
        try:
            schema.validate(data, lazy=True)
        except pa.errors.SchemaErrors as errors:
            counts = errors.failure_cases.group_by(name.alias("name")).len()
            return polars_inputs.counted(suite) | dict(counts.iter_rows())
        return polars_inputs.counted(suite)

    return check


def polars(data, suite):
    check = checker(data.columns, suite)
    return lambda: check(data)


def file(path, suite):
    check = checker(polars_inputs.read(path).columns, suite)
    return lambda: check(polars_inputs.read(path))
