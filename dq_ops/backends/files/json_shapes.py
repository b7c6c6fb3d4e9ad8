"""What has been seen at each place in some JSON records, and the one type that holds it all unchanged."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from enum import Flag, auto
from functools import cached_property

import pyarrow as pa

from dq_ops.backends.files.limits import MOST_COLUMNS

BEYOND_SIGNED = pa.decimal128(20, 0)


class Kind(Flag):
    NOTHING = 0
    BOOLEAN = auto()
    INTEGER = auto()
    LONG_INTEGER = auto()
    """Of 16 digits or more, which a double might round."""
    UNSIGNED_INTEGER = auto()
    """It fits 64 bits only without a sign."""
    VAST_INTEGER = auto()
    FRACTION = auto()
    LONG_FRACTION = auto()
    """A double would round it."""
    STRING = auto()
    LIST = auto()
    OBJECT = auto()
    TOO_MANY_KEYS = auto()


NUMBERS = Kind.INTEGER | Kind.FRACTION
INTEGERS = Kind.INTEGER | Kind.LONG_INTEGER
UNQUOTED = NUMBERS | INTEGERS | Kind.UNSIGNED_INTEGER | Kind.VAST_INTEGER | Kind.LONG_FRACTION | Kind.BOOLEAN
# The first that has room for all the kinds is taken.
SCALAR_TYPES = [
    (Kind.NOTHING, pa.null()),
    (Kind.BOOLEAN, pa.bool_()),
    (INTEGERS, pa.int64()),
    (INTEGERS | Kind.UNSIGNED_INTEGER, BEYOND_SIGNED),
    (NUMBERS, pa.float64()),
]


@dataclass(frozen=True)
class Shape:
    kinds: Kind = Kind.NOTHING
    fields: Mapping[str, "Shape"] = field(default_factory=dict)
    """Of the objects, in the order of their first appearance."""
    item: "Shape | None" = None
    """Of the lists."""

    @cached_property
    def type(self) -> pa.DataType:
        """Text holds what no other type can."""
        if self.kinds == Kind.LIST and self.item:
            return pa.list_(self.item.type)
        if self.kinds == Kind.OBJECT and self.fields and not unusable(self.fields):
            return pa.struct(self.schema)
        return next((type for kinds, type in SCALAR_TYPES if self.kinds in kinds), pa.string())

    @cached_property
    def schema(self) -> pa.Schema:
        return pa.schema({key: inner.type for key, inner in self.fields.items()})

    @cached_property
    def leaves(self) -> list[tuple[str | None, "Shape"]]:
        """The ends of its lists and structs, in order, each with its key unless it is a list's item."""
        return [leaf for key, inner in self.fields.items() for leaf in inner._leaves(key)]

    def _leaves(self, key: str | None) -> Iterator[tuple[str | None, "Shape"]]:
        if pa.types.is_struct(self.type):
            yield from self.leaves
        elif pa.types.is_list(self.type) and self.item:
            yield from self.item._leaves(None)
        else:
            yield key, self

    def joined(self, other: "Shape | None") -> "Shape":
        """This very shape, if the other adds nothing."""
        if other is None or other is self:
            return self
        kinds = self.kinds | other.kinds
        fields = dict(self.fields)
        for key, inner in other.fields.items():
            fields[key] = fields[key].joined(inner) if key in fields else inner
        if len(fields) > MOST_COLUMNS or Kind.TOO_MANY_KEYS in kinds:
            kinds |= Kind.TOO_MANY_KEYS
            fields = {}
        both = Shape(kinds, fields, self.item.joined(other.item) if self.item else other.item)
        return self if both == self else both


def unusable(keys: Collection[str]) -> list[str]:
    spellings = Counter(key.lower() for key in keys)
    return [key for key in keys if not key or spellings[key.lower()] > 1]


def casts_to(narrow: pa.DataType, wide: pa.DataType) -> bool:
    """Whether a cast gives what parsing for the wider type would. No cast gives back a number's spelling."""
    if narrow == wide or narrow == pa.null():
        return True
    if pa.types.is_struct(narrow) and pa.types.is_struct(wide):
        return all(casts_to(inner.type, wide.field(inner.name).type) for inner in narrow)
    if pa.types.is_list(narrow) and pa.types.is_list(wide):
        return casts_to(narrow.value_type, wide.value_type)
    return narrow == pa.int64() and wide in (pa.float64(), BEYOND_SIGNED)
