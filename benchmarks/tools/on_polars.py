"""What the peers on Polars share: its readers, and the suite's rules as its expressions.

A peer is a Validator, made from the suite. Its `check` gives the failures of each rule that failed, and its `publish`
also writes the good rows and the bad.
"""

import math
import operator
from datetime import datetime
from pathlib import Path

import polars as pl

CODEC = "snappy"  # as we write, and faster than the default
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
# Reading times as text and giving their format is four times as fast as leaving them to the CSV reader.
TIMES = {
    "l_shipdate": {"format": "%Y-%m-%d %H:%M:%S", "cache": False},
    "l_commitdate": {"format": "%Y-%m-%d %H:%M:%S", "cache": False},
    "l_receiptdate": {"format": "%Y-%m-%d %H:%M:%S", "cache": False},
    "time_hour": {"format": "%Y-%m-%dT%H:%M:%SZ", "time_zone": "UTC"},
    "placed_at": {"format": "%Y-%m-%dT%H:%M:%S%:z", "time_zone": "UTC", "cache": False},
}


def columns_in(suite):
    names = []
    for rule in suite["rules"]:
        names += [rule[key] for key in ("column", "other") if key in rule]
        names += rule.get("columns", [])
    return list(dict.fromkeys(names))


def scan(path, types, columns):
    """A file or a folder, by the fastest reader for it. No type is inferred where the reader can be told."""
    if path.is_dir():
        path = path / f"*.{path.name.rpartition('-')[2]}"
    types = {name: pl.String if name in TIMES else kind for name, kind in types.items()}
    match path.suffix:
        case ".parquet":
            return pl.scan_parquet(path).select(columns)
        case ".csv" | ".gz":
            return pl.scan_csv(path, schema=types, skip_lines=2 if "titled" in path.name else 0).select(columns)
        case ".jsonl":
            return pl.scan_ndjson(path, schema={name: types[name] for name in columns})
        case ".avro":
            return pl.read_avro(path, columns=columns).lazy()
        case ".xlsx":
            return pl.read_excel(path, columns=columns).lazy()


def with_times(rows):
    texts = [name for name, kind in rows.collect_schema().items() if name in TIMES and kind == pl.String]
    return rows.with_columns(pl.col(name).str.to_datetime(**TIMES[name]) for name in texts)


def set_up(validator_class, task, data):
    """The timed call: it reads or converts the data, and validates it. A check reads only the columns in its rules."""
    kind, suite = task["kind"], task["suite"]
    types = pl.read_parquet_schema(task["parquet"])
    columns = list(types) if kind == "publish" else columns_in(suite)
    validator = validator_class(columns, suite)
    validate = validator.publish if kind == "publish" else validator.check
    passed = {rule["name"]: 0 for rule in suite["rules"] if rule["rule"] not in METRICS}

    def read():
        if kind == "frame":
            return pl.from_pandas(data[columns]).lazy()
        if kind == "polars":
            return data.lazy().select(columns)
        return scan(Path(data), types, columns)

    return lambda: passed | validate(with_times(read()).collect())


def bounds(rule):
    both = rule.get("min", -math.inf), rule.get("max", math.inf)
    return [datetime.fromisoformat(bound) if isinstance(bound, str) else bound for bound in both]


def pattern(rule):
    return f"^{rule['pattern']}$"


def metric_holds(rule):
    values = pl.col(rule["column"]) if "column" in rule else pl.first()
    return getattr(values, METRICS[rule["rule"]])().is_between(*bounds(rule))


def comparison_holds(rule):
    return OPERATORS[rule["op"]](pl.col(rule["column"]), pl.col(rule["other"])).fill_null(True)
