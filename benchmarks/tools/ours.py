"""dq-ops with its defaults, so with samples and the count of bad rows."""

import dq_ops as dq


def values(report, suite):
    results = {result.name: result for result in report.results}
    asked = [results[rule["name"]] for rule in suite["rules"]]
    assert all(result.samples for result in asked if result.failed), "a failure has no samples"
    return {result.name: result.value if result.failed is None else result.failed for result in asked}


def frame(data, suite):
    check, parsed = dq.check, dq.Suite.model_validate(suite)
    return lambda: values(check(data, parsed), suite)


file = polars = spark = cluster = frame


def postgres(url, suite):
    return frame(dq.SqlTable("lineitem", url), suite)


def split(data, suite):
    divide, parsed = dq.split, dq.Suite.model_validate(suite)
    return lambda: values(divide(data, parsed)[2], suite)


def publish(path, suite):
    write, parsed = dq.publish, dq.Suite.model_validate(suite | {"max_bad_rate": 0.1})
    return lambda: values(write(path, parsed, good_to="good.parquet", bad_to="bad.parquet"), suite)
