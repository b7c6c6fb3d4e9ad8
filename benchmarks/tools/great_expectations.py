"""Great Expectations: one suite of built-in expectations, validated on one batch, with the default result format."""

import great_expectations as gx
import great_expectations.expectations as expect

BOUNDED = {
    "in_range": expect.ExpectColumnValuesToBeBetween,
    "length": expect.ExpectColumnValueLengthsToBeBetween,
    "mean": expect.ExpectColumnMeanToBeBetween,
    "stddev": expect.ExpectColumnStdevToBeBetween,
    "min_value": expect.ExpectColumnMinToBeBetween,
    "max_value": expect.ExpectColumnMaxToBeBetween,
    "sum": expect.ExpectColumnSumToBeBetween,
    "distinct_count": expect.ExpectColumnUniqueValueCountToBeBetween,
}


def expectation(rule):
    column, meta = rule.get("column"), {"name": rule["name"]}
    match rule["rule"]:
        case "not_null":
            return expect.ExpectColumnValuesToNotBeNull(column=column, meta=meta)
        case "in_set":
            return expect.ExpectColumnValuesToBeInSet(column=column, value_set=rule["values"], meta=meta)
        case "matches":
            return expect.ExpectColumnValuesToMatchRegex(column=column, regex=f"^{rule['pattern']}$", meta=meta)
        case "compare":
            pair = {"column_A": column, "column_B": rule["other"], "or_equal": rule["op"] == ">="}
            return expect.ExpectColumnPairValuesAToBeGreaterThanB(
                **pair, ignore_row_if="either_value_is_missing", meta=meta
            )
        case "row_count":
            return expect.ExpectTableRowCountToBeBetween(min_value=rule["min"], meta=meta)
        case "unique":
            return expect.ExpectCompoundColumnsToBeUnique(column_list=rule["columns"], meta=meta)
        case kind:
            return BOUNDED[kind](column=column, min_value=rule.get("min"), max_value=rule.get("max"), meta=meta)


def validation(add_source, data, suite):
    context = gx.get_context(mode="ephemeral")
    context.variables.progress_bars = {"globally": False}
    batches = (
        add_source(context.data_sources).add_dataframe_asset("lineitem").add_batch_definition_whole_dataframe("all")
    )
    expectations = gx.ExpectationSuite("lineitem", [expectation(rule) for rule in suite["rules"]])

    def check():
        results = batches.get_batch({"dataframe": data}).validate(expectations).results
        found = {each.expectation_config.meta["name"]: each.result for each in results}
        return {name: each.get("unexpected_count", each.get("observed_value")) for name, each in found.items()}

    return check


def frame(data, suite):
    return validation(lambda sources: sources.add_pandas("frames"), data, suite)


def spark(data, suite):
    return validation(lambda sources: sources.add_spark("frames", persist=False), data, suite)
