"""pandera: one schema, validated lazily and in place. Metrics are custom checks, which give a verdict and no value."""

import math
import operator

import pandera.pandas as pa

OPERATORS = {">": operator.gt, ">=": operator.ge}
METRICS = {
    "mean": "mean",
    "stddev": "std",
    "min_value": "min",
    "max_value": "max",
    "sum": "sum",
    "distinct_count": "nunique",
}


def column_check(rule):
    low, high, name = rule.get("min", -math.inf), rule.get("max", math.inf), rule["name"]
    match rule["rule"]:
        case "in_range":
            return pa.Check.in_range(low, high, error=name)
        case "in_set":
            return pa.Check.isin(rule["values"], error=name)
        case "matches":
            return pa.Check.str_matches(f"^{rule['pattern']}$", error=name)
        case "length":
            return pa.Check.str_length(low, high, error=name)
        case kind:
            return pa.Check(lambda values: low <= values.agg(METRICS[kind]) <= high, error=name)


def frame_check(rule):
    if rule["rule"] == "row_count":
        return pa.Check(lambda rows: len(rows) >= rule["min"], error=rule["name"])

    def holds(rows):
        left, right = rows[rule["column"]], rows[rule["other"]]
        return OPERATORS[rule["op"]](left, right) | left.isna() | right.isna()

    return pa.Check(holds, error=rule["name"], ignore_na=False)


def frame(data, suite):
    columns, checks, key = {name: pa.Column(nullable=True) for name in data}, [], None
    for rule in suite["rules"]:
        match rule["rule"]:
            case "not_null":
                columns[rule["column"]].nullable = False
            case "unique":
                key = rule["columns"]
            case "compare" | "row_count":
                checks.append(frame_check(rule))
            case _:
                columns[rule["column"]].checks.append(column_check(rule))
    schema = pa.DataFrameSchema(columns, checks, unique=key, report_duplicates="all")
    counted = [rule["name"] for rule in suite["rules"] if rule["rule"] not in (*METRICS, "row_count")]

    def check():
        try:
            schema.validate(data, lazy=True, inplace=True)
        except pa.errors.SchemaErrors as errors:
            cases = errors.failure_cases
            names = cases["check"].replace("multiple_fields_uniqueness", "unique")
            names = names.mask(names == "not_nullable", "not_null_" + cases["column"].astype(str))
            return dict.fromkeys(counted, 0) | cases.groupby(names)["index"].nunique().to_dict()
        return dict.fromkeys(counted, 0)

    return check
