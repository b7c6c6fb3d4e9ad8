"""dataframely: one schema, and `filter`, which counts each rule's failures. Metrics give a verdict and no value."""

import dataframely as dy
import polars as pl
from tools import polars_inputs
from tools.polars_inputs import METRICS

COLUMNS = {pl.Int32: dy.Int32, pl.Int64: dy.Int64, pl.Float64: dy.Float64, pl.String: dy.String, pl.Date: dy.Date}


def holds(rule):
    if rule["rule"] in METRICS:
        return polars_inputs.metric_holds(rule)
    if rule["rule"] == "unique":
        return pl.struct(rule["columns"]).is_unique()
    column = pl.col(rule["column"])
    match rule["rule"]:
        case "not_null":
            return column.is_not_null()
        case "in_range":
            return column.is_between(*polars_inputs.bounds(rule))
        case "in_set":
            return column.is_in(rule["values"])
        case "matches":
            return column.str.contains(f"^{rule['pattern']}$")
        case "length":
            return column.str.len_chars().is_between(*polars_inputs.bounds(rule))
        case _:
            return polars_inputs.comparison_holds(rule)


def checker(types, suite):
    columns = {name: COLUMNS.get(kind.base_type(), dy.Any) for name, kind in types.items()}
    members = {name: column() if column is dy.Any else column(nullable=True) for name, column in columns.items()}
    members |= {rule["name"]: dy.rule()(lambda _, rule=rule: holds(rule)) for rule in suite["rules"]}
    schema = type(dy.Schema)("Lineitem", (dy.Schema,), members)
    return lambda data: polars_inputs.counted(suite) | schema.filter(data).failure.counts()


def polars(data, suite):
    check = checker(data.schema, suite)
    return lambda: check(data)


def file(path, suite):
    check = checker(polars_inputs.read(path).schema, suite)
    return lambda: check(polars_inputs.read(path))
