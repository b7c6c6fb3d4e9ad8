"""An upsert into a table of Spark's catalogue, as one MERGE."""

from collections.abc import Sequence

from pyspark.sql import DataFrame

from dq_ops.backends.spark.fitting import column_named, quoted
from dq_ops.model.errors import DataError
from dq_ops.model.report import Written
from dq_ops.model.values import show_all


def merge_counts(name: str, stored: DataFrame, rows: DataFrame, key: Sequence[str]) -> Written:
    """What a MERGE will do, unless another writer comes first. The rows are in the table's types."""
    places = [f"k{position}" for position in range(len(key))]
    ours = rows.select(*map(column_named, key)).toDF(*places)
    theirs = stored.select(*map(column_named, key)).toDF(*places)
    row_count = ours.count()
    if ours.distinct().count() < row_count:
        raise DataError(f"some keys that differ in the data are the same in {name}; spell each key one way")
    matches = theirs.join(ours, places, "left_semi").groupBy(*places).count()
    ((matched, most),) = matches.selectExpr("count(*)", "coalesce(max(`count`), 0)").collect()
    if most > 1:
        raise DataError(
            f"{name} has several rows for one key of {show_all(key)}; remove the repeats, or give the suite a `key` "
            "that tells its rows apart"
        )
    return Written(added=row_count - matched, updated=matched)


def merge_statement(table: str, rows: str, names: Sequence[str], key: Sequence[str]) -> str:
    same_key = " AND ".join(f"t.{quoted(name)} = s.{quoted(name)}" for name in key)
    settings = ", ".join(f"t.{quoted(name)} = s.{quoted(name)}" for name in names if name not in key)
    update = f"WHEN MATCHED THEN UPDATE SET {settings}" if settings else ""
    columns = ", ".join(map(quoted, names))
    values = ", ".join(f"s.{quoted(name)}" for name in names)
    insert = f"WHEN NOT MATCHED THEN INSERT ({columns}) VALUES ({values})"
    return f"MERGE INTO {table} AS t USING {rows} AS s ON {same_key} {update} {insert}"
