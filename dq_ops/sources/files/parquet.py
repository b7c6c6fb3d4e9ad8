"""Parquet."""

from collections import Counter
from collections.abc import Sequence

import pyarrow as pa
import pyarrow.parquet as pq

from dq_ops.model.errors import DataError
from dq_ops.model.values import show_all
from dq_ops.sources.arrow import portable_type
from dq_ops.sources.duck import path_list
from dq_ops.sources.files.listing import File
from dq_ops.sources.files.scan import Scan, same_columns
from dq_ops.sql.types import NULL


def schema(file: File) -> pa.Schema:
    try:
        return pq.read_schema(file.local)
    except (pa.ArrowException, OSError):
        raise DataError(f"{file.name} is not a whole Parquet file") from None


def scan(files: Sequence[File]) -> Scan:
    schemas = [schema(file) for file in files]
    same_columns(files, [each.names for each in schemas], ordered=False)
    # Without union_by_name, later files are cast to the first one's types. Statistics hide NaN unless told.
    differ = any(each != schemas[0] for each in schemas)
    options = f"hive_partitioning = false, can_have_nan = true, union_by_name = {differ}"
    types = {(field.name, portable_type(field.type).kind) for each in schemas for field in each}
    mixed = [name for name, count in Counter(name for name, kind in types if kind != NULL.kind).items() if count > 1]
    notes = [f"the files disagree on the type of {show_all(sorted(mixed))}, so the widest is used"] if mixed else []
    sql = f"read_parquet({path_list(file.local for file in files)}, {options})"
    return Scan(sql, schemas[0].names, files, notes=notes)
