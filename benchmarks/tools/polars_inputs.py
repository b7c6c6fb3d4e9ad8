"""What the tools on Polars share: its readers, and the suite's rules as its expressions."""

import math
import operator

import polars as pl

OPERATORS = {">": operator.gt, ">=": operator.ge}
METRICS = {
    "mean": "mean",
    "stddev": "std",
    "min_value": "min",
    "max_value": "max",
    "sum": "sum",
    "distinct_count": "n_unique",
    "row_count": "len",
}


def read(path):
    return pl.read_csv(path, try_parse_dates=True) if path.endswith(".csv") else pl.read_parquet(path)


def bounds(rule):
    return rule.get("min", -math.inf), rule.get("max", math.inf)


def metric_holds(rule):
    values = pl.col(rule["column"]) if "column" in rule else pl.first()
    return getattr(values, METRICS[rule["rule"]])().is_between(*bounds(rule))


def comparison_holds(rule):
    return OPERATORS[rule["op"]](pl.col(rule["column"]), pl.col(rule["other"])).fill_null(True)


def counted(suite):
    return {rule["name"]: 0 for rule in suite["rules"] if rule["rule"] not in METRICS}
