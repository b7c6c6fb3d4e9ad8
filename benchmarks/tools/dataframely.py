"""dataframely: one schema, and `filter`, which counts each rule's failures. Metrics give a verdict and no value."""

import dataframely as dy
import polars as pl
from tools import on_polars


def holds(rule):
    if rule["rule"] in on_polars.METRICS:
        return on_polars.metric_holds(rule)
    if rule["rule"] == "unique":
        return pl.struct(rule["columns"]).is_unique()
    column = pl.col(rule["column"])
    match rule["rule"]:
        case "not_null":
            return column.is_not_null()
        case "in_range":
            return column.is_between(*on_polars.bounds(rule))
        case "in_set":
            return column.is_in(rule["values"])
        case "matches":
            return column.str.contains(on_polars.pattern(rule))
        case "length":
            return column.str.len_chars().is_between(*on_polars.bounds(rule))
        case _:
            return on_polars.comparison_holds(rule)


class Validator:
    def __init__(self, columns, suite):
        members = {name: dy.Any() for name in columns}
        members |= {rule["name"]: dy.rule()(lambda _, rule=rule: holds(rule)) for rule in suite["rules"]}
        self.schema = type(dy.Schema)("Table", (dy.Schema,), members)

    def check(self, data):
        return self.schema.filter(data.lazy()).failure.counts()  # lazily, so that the good rows are not copied

    def publish(self, data):
        good, failure = self.schema.filter(data)
        good.write_parquet("good.parquet", compression=on_polars.CODEC)
        failure.write_parquet("bad.parquet", compression=on_polars.CODEC)
        return failure.counts()
