"""pandera on Polars: one schema, validated lazily. Metrics are custom checks, which give a verdict and no value."""

import pandera.polars as pa
import polars as pl
from tools import on_polars


def custom_check(holds, rule):
    return pa.Check(lambda data: data.lazyframe.select(holds(rule)), error=rule["name"])


def column_check(rule):
    name = rule["name"]
    match rule["rule"]:
        case "in_range":
            return pa.Check.in_range(*on_polars.bounds(rule), error=name)
        case "in_set":
            return pa.Check.isin(rule["values"], error=name)
        case "matches":
            return pa.Check.str_matches(on_polars.pattern(rule), error=name)
        case "length":
            return pa.Check.str_length(*on_polars.bounds(rule), error=name)
        case _:  # as a check of the frame, its failures would go through Python row by row
            return custom_check(on_polars.comparison_holds, rule)


def counts(failures):
    name = pl.col("check").replace("multiple_fields_uniqueness", "unique")
    name = pl.when(name == "not_nullable").then("not_null_" + pl.col("column")).otherwise(name)
    return dict(failures.group_by(name.alias("name")).len().iter_rows())


class Validator:
    def __init__(self, columns, suite):
        columns = {name: pa.Column(nullable=True) for name in columns}
        checks = []
        key = None
        for rule in suite["rules"]:
            if rule["rule"] == "not_null":
                columns[rule["column"]].nullable = False
            elif rule["rule"] == "unique":
                key = rule["columns"]
            elif rule["rule"] in on_polars.METRICS:
                checks.append(custom_check(on_polars.metric_holds, rule))
            else:
                columns[rule["column"]].checks.append(column_check(rule))
        self.schema = pa.DataFrameSchema(columns, checks, unique=key)

    def failures(self, data):
        try:
            self.schema.validate(data, lazy=True)
        except pa.errors.SchemaErrors as errors:
            return errors.failure_cases
        return pl.DataFrame(schema={"check": pl.String, "column": pl.String, "index": pl.Int32})

    def check(self, data):
        return counts(self.failures(data))

    def publish(self, data):
        failures = self.failures(data)
        is_bad = pl.repeat(False, len(data), eager=True).scatter(failures["index"].unique(), True)
        data.filter(~is_bad).write_parquet("good.parquet", compression=on_polars.CODEC)
        data.filter(is_bad).write_parquet("bad.parquet", compression=on_polars.CODEC)
        return counts(failures)
