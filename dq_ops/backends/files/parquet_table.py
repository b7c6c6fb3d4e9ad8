"""Parquet files as one table."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Self

import pyarrow as pa

from dq_ops.backends.arrow import converted, portable_type
from dq_ops.backends.files.damage import require_same_columns
from dq_ops.backends.files.listing import File
from dq_ops.backends.files.parquet_file import ParquetFile, open_files
from dq_ops.backends.files.widening import NoCommonTypeError, common_type
from dq_ops.model.errors import DataError
from dq_ops.sql.types import NULL


@dataclass(frozen=True)
class ParquetTable:
    parts: Sequence[ParquetFile]
    schema: pa.Schema
    is_uniform: bool
    """Whether every file has that schema."""
    widened: Sequence[str] = ()
    """The columns that have values of several types."""

    @classmethod
    def open(cls, files: Sequence[File]) -> Self:
        parts = open_files(files)
        first = parts[0].schema
        if all(part.schema is first or part.schema == first for part in parts):
            return cls(parts, first, is_uniform=True)
        require_same_columns(files, [part.schema.names for part in parts])
        if len(set(first.names)) < len(first):
            raise DataError(f"{files[0].name} repeats a column's name, so the other files must have its schema")
        common = {}
        widened = []
        for name in first.names:
            types = _types_of(name, parts)
            common[name] = _type_for_all(name, types)
            if _are_unlike(types):
                widened.append(name)
        return cls(parts, pa.schema(common), is_uniform=False, widened=widened)

    def position_in(self, part: ParquetFile, position: int) -> int:
        """Files may have their columns in any order."""
        if self.is_uniform:
            return position
        return int(part.schema.get_field_index(self.schema.field(position).name))


def _are_unlike(types: dict[ParquetFile, pa.DataType]) -> bool:
    return len(set(map(portable_type, types.values())) - {NULL}) > 1


def _types_of(name: str, parts: Sequence[ParquetFile]) -> dict[ParquetFile, pa.DataType]:
    """A column's type in each file that has a say in it. A writer makes up a type for a column that has no value."""
    types = {part: part.schema.field(name).type for part in parts}
    if not _are_unlike(types):
        return types
    filled = [part for part in parts if any(values.null_count < len(values) for values in part.values(name))]
    return {part: types[part] for part in filled or parts[:1]}


def _type_for_all(name: str, types: dict[ParquetFile, pa.DataType]) -> pa.DataType:
    try:
        common = reduce(common_type, types.values())
        if _are_unlike(types):
            others = [part for part, type in types.items() if type != common]
            for part in others:
                for values in part.values(name):
                    converted(values, common)  # raises if a value would change
    except (NoCommonTypeError, pa.ArrowException):
        examples = {type: part.file.name for part, type in reversed(types.items())}
        found = " and ".join(f"{type} in {file}" for type, file in reversed(examples.items()))
        raise DataError(
            f"{name} is {found}, and no one type holds those values unchanged; "
            "write the files with one type, or check them apart"
        ) from None
    return common
