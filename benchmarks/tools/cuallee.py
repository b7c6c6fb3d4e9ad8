"""cuallee: one Check. Its metrics test for one exact value and report none, so they are computed but not compared.

It has no row count to test, and counts a missing value as failing every rule, which is taken off afterwards.
"""

from cuallee import Check, CheckLevel

METRICS = {
    "mean": Check.has_mean,
    "stddev": Check.has_std,
    "min_value": Check.has_min,
    "max_value": Check.has_max,
    "sum": Check.has_sum,
    "distinct_count": Check.has_cardinality,
}


def add(check, rule, on_spark):
    column, low, high = rule.get("column"), rule.get("min"), rule.get("max")
    match rule["rule"]:
        case "not_null":
            check.is_complete(column)
        case "in_range":
            check.is_between(column, (type(high)(low), high))  # it refuses bounds of unlike types
        case "in_set":
            check.is_contained_in(column, tuple(rule["values"]))
        case "matches":
            check.has_pattern(column, f"^{rule['pattern']}$")
        case "compare":
            check.satisfies(column, f"{column} {rule['op']} {rule['other']}")
        case "length" if on_spark:
            check.satisfies(column, f"length({column}) BETWEEN {low} AND {high}")
        case "length":
            check.is_custom(column, lambda rows: rows[column].str.len().between(low, high))
        case "unique" if on_spark:
            check.are_unique(rule["columns"])
        case "unique":  # on pandas, are_unique looks at each column alone
            check.is_custom(rule["columns"][0], lambda rows: ~rows.duplicated(rule["columns"]))
        case kind:
            METRICS[kind](check, column, low or high or 0)


def validation(violations, suite, on_spark):
    check, rules = Check(CheckLevel.ERROR, "lineitem"), [rule for rule in suite["rules"] if rule["rule"] != "row_count"]
    for rule in rules:
        add(check, rule, on_spark)

    def run():
        found = {rule["name"]: count for rule, count in zip(rules, violations(check), strict=True)}
        values = {"surplus_copies": found["unique"]}
        for rule in rules:
            if rule["rule"] not in (*METRICS, "unique"):
                columns = [] if rule["rule"] == "not_null" else [rule["column"], rule.get("other")]
                values[rule["name"]] = found[rule["name"]] - sum(found.get(f"not_null_{name}", 0) for name in columns)
        return values

    return run


def frame(data, suite):
    return validation(lambda check: check.validate(data)["violations"], suite, on_spark=False)


def spark(data, suite):
    return validation(lambda check: [row.violations for row in check.validate(data).collect()], suite, on_spark=True)
