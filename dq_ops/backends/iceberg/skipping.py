"""Which manifests and files may hold rows within some bounds. Values are compared as Iceberg stores them."""

import struct
from collections.abc import Callable, Mapping
from dataclasses import replace
from datetime import date, datetime
from functools import partial
from typing import Any

from pyiceberg import transforms, types
from pyiceberg.conversions import from_bytes
from pyiceberg.manifest import DataFile, ManifestFile
from pyiceberg.partitioning import PartitionField, PartitionSpec
from pyiceberg.schema import Schema
from pyiceberg.utils.datetime import date_to_days, datetime_to_micros

from dq_ops.sql.bounds import (
    EVERY_ROW,
    Between,
    Bounds,
    OnColumn,
    OneOf,
    all_of,
    rewritten,
)
from dq_ops.sql.extents import Extent, may_meet

# One value of these has one spelling, and so one hash and one truncation.
TRANSFORMED = (
    types.IntegerType,
    types.LongType,
    types.StringType,
    types.DateType,
    types.TimestampType,
    types.TimestamptzType,
)
COMPARED = (*TRANSFORMED, types.BooleanType, types.FloatType, types.DoubleType, types.DecimalType)
UNREADABLE = (ValueError, OverflowError, struct.error)


class Filter:
    def __init__(self, bounds: Bounds, schema: Schema, specs: Mapping[int, PartitionSpec]) -> None:
        self._schema = schema
        self._specs = specs
        self._bounds = rewritten(bounds, self._as_stored)
        self._on_partitions = {
            number: rewritten(self._bounds, partial(self._on_partition, spec)) for number, spec in specs.items()
        }

    def takes_manifest(self, manifest: ManifestFile) -> bool:
        def extent(position: int) -> Extent:
            if not manifest.partitions:
                return Extent()
            summary = manifest.partitions[position]
            field = self._specs[manifest.partition_spec_id].fields[position]
            type = field.transform.result_type(self._schema.find_type(field.source_id))
            low = _value(type, summary.lower_bound)
            high = _value(type, summary.upper_bound)
            is_all_null = summary.contains_null and summary.lower_bound is None
            return Extent(low, high, may_have_nulls=summary.contains_null, may_have_values=not is_all_null)

        return may_meet(self._on_partitions[manifest.partition_spec_id], extent)

    def takes_file(self, file: DataFile) -> bool:
        if not may_meet(self._on_partitions[file.spec_id], lambda at: Extent.of_constant(file.partition[at])):
            return False
        return may_meet(self._bounds, lambda position: extent_in(file, self._schema.fields[position]))

    def _as_stored(self, condition: OnColumn) -> Bounds:
        if not isinstance(self._schema.fields[condition.column].field_type, COMPARED):
            return EVERY_ROW
        return _converted(condition, as_stored)

    def _on_partition(self, spec: PartitionSpec, condition: OnColumn) -> Bounds:
        """The same condition, or a wider one, on the fields of a partition."""
        column = self._schema.fields[condition.column]
        return all_of(
            _transformed(replace(condition, column=position), field, column.field_type)
            for position, field in enumerate(spec.fields)
            if field.source_id == column.field_id
        )


def _transformed(condition: OnColumn, field: PartitionField, type: types.IcebergType) -> Bounds:
    transform = field.transform
    if isinstance(transform, transforms.IdentityTransform):
        return condition
    is_hashed = isinstance(transform, transforms.BucketTransform)
    is_ordered = isinstance(transform, transforms.TimeTransform | transforms.TruncateTransform)
    if not isinstance(type, TRANSFORMED) or not (is_ordered or (is_hashed and not isinstance(condition, Between))):
        return EVERY_ROW

    def apply(value: Any) -> Any:
        if isinstance(transform, transforms.TimeTransform) and value < 0:
            raise ValueError("old writers put times before 1970 in the next partition")
        return transform.transform(type)(value)

    try:
        return _converted(condition, apply)
    except UNREADABLE:
        return EVERY_ROW


def _converted(condition: OnColumn, convert: Callable[[Any], Any]) -> OnColumn:
    if isinstance(condition, OneOf):
        return OneOf(condition.column, tuple(map(convert, condition.values)))
    if isinstance(condition, Between):
        low, high = (None if end is None else convert(end) for end in (condition.low, condition.high))
        return Between(condition.column, low, high)
    return condition


def as_stored(value: Any) -> Any:
    if isinstance(value, datetime):
        return datetime_to_micros(value)
    return date_to_days(value) if isinstance(value, date) else value


def extent_in(file: DataFile, column: types.NestedField) -> Extent:
    id = column.field_id
    nulls = (file.null_value_counts or {}).get(id)
    low = _value(column.field_type, (file.lower_bounds or {}).get(id))
    high = _value(column.field_type, (file.upper_bounds or {}).get(id))
    return Extent(low, high, may_have_nulls=nulls != 0, may_have_values=nulls != file.record_count)


def _value(type: Any, stored: bytes | None) -> Any:
    try:
        return None if stored is None else from_bytes(type, stored)
    except UNREADABLE:
        return None
