"""A digest of a frame's rows, worked out on the cluster. Targets store it, so it must never change."""

import hashlib

from pyspark.sql import DataFrame, functions

from dq_ops.backends.source import positional
from dq_ops.backends.spark.errors import spark_errors

# Given in full, so that no setting of the session plays a part.
AS_JSON = {
    "timeZone": "UTC",
    "ignoreNullFields": "false",
    "dateFormat": "yyyy-MM-dd",
    "timestampFormat": "yyyy-MM-dd'T'HH:mm:ss.SSSSSSXXX",
    "timestampNTZFormat": "yyyy-MM-dd'T'HH:mm:ss.SSSSSS",
}
PART = 15  # hexadecimal digits, which fit a signed 64-bit integer


def fingerprint_of(frame: DataFrame) -> str:
    """The same in any order of rows and columns."""
    with spark_errors():
        names = [name.casefold() for name in frame.columns]
        if not names:
            return "no rows"
        order = sorted(range(len(names)), key=names.__getitem__)
        row = functions.struct(*(functions.col(f"c{old}").alias(f"c{new}") for new, old in enumerate(order)))
        digest = functions.sha2(functions.to_json(row, AS_JSON), 256)
        digests = frame.toDF(*positional(len(names))).select(digest.alias("digest"))
        sums = [f"sum(CAST(conv(substr(digest, {start}, {PART}), 16, 10) AS DECIMAL(20)))" for start in (1, PART + 1)]
        ((count, first, second),) = digests.selectExpr("count(*)", *sums).collect()
    if not count:
        return "no rows"
    return hashlib.sha256(f"{sorted(names)} {count} {first} {second}".encode()).hexdigest()[:32]
