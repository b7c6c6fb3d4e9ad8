"""An expression's values in one batch. Where few of them differ, each is held, and so worked on, only once."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dq_ops.backends.local.kernels.arrays import to_numpy

PROBE = 2048
FEWEST_REPEATS = 64
"""So many repeats in a probe suggest at most some 30,000 different values."""


class Codes:
    """For each row, the place of its value among the different ones. All that is derived from them shares these."""

    def __init__(self, places: pa.Array, count: int) -> None:
        self.places = places
        self.count = count

    def narrowest(self) -> pa.Array:
        return self.places.cast(pa.from_numpy_dtype(np.min_scalar_type(self.count)), safe=False)

    @cached_property
    def rows_of_each(self) -> Any:
        return np.bincount(to_numpy(self.places), minlength=self.count)


class Vector:
    """`values` has one value for all rows if it `is_constant`, one for each of the `codes`, or else one a row."""

    __slots__ = ("_by_row", "codes", "derived", "is_constant", "values")

    def __init__(self, values: pa.Array, codes: Codes | None = None, is_constant: bool = False) -> None:
        self.values = values
        self.codes = codes
        self.is_constant = is_constant
        self.derived: dict[object, Any] = {}
        """What several kernels would each work out from it."""
        self._by_row: pa.Array | None = None

    @classmethod
    def constant(cls, value: object, type: pa.DataType) -> Self:
        return cls(pa.array([value], type), is_constant=True)

    @classmethod
    def of(cls, values: pa.Array, codes: Codes | None = None) -> "Vector":
        """A constant where that is plain to see, as it is for most tests of good data."""
        if values.null_count == len(values):
            return cls(pa.nulls(1, values.type), is_constant=True)
        if not values.null_count and isinstance(values, pa.BooleanArray):
            count = values.true_count
            if count in (0, len(values)):
                return ALWAYS if count else NEVER
        return cls(values, codes)

    @classmethod
    def of_dictionary(cls, encoded: pa.DictionaryArray) -> "Vector":
        values = encoded.dictionary
        places = encoded.indices
        if 2 * len(values) > len(encoded):
            return cls.of(values.take(places))
        if places.null_count:  # NULL is a value like any other, so that tests for it need no row either
            places = places.cast(pa.int32()).fill_null(len(values))
            values = pa.concat_arrays([values, pa.nulls(1, values.type)])
        return cls.of(values, Codes(places, len(values)))

    @property
    def is_null(self) -> bool:
        return self.is_constant and bool(self.values.null_count)

    def rows(self, size: int) -> pa.Array:
        """A value for each row."""
        if self.is_constant:
            return pa.repeat(self.values[0], size)
        return self._varying()

    def _varying(self) -> pa.Array:
        if self.codes is None:
            return self.values
        if self._by_row is None:
            self._by_row = pc.take(self.values, self.codes.places, boundscheck=False)
        return self._by_row

    def at(self, rows: Any) -> pa.Array:
        """The values of the rows at these positions."""
        if self.is_constant:
            return self.rows(len(rows))
        return self.values.take(rows if self.codes is None else self.codes.places.take(rows))

    def true_count(self, size: int) -> int:
        if self.is_constant:
            return int(size * self.values.true_count)
        if self.codes is None or self._by_row is not None:
            return int(self._varying().true_count)
        return int(self.codes.rows_of_each[to_numpy(self.values, False)].sum())

    def encode_repeats(self) -> None:
        """From now on hold each different value once, if they are few. It pays before any slow kernel."""
        if self.is_constant or self.codes or "probed" in self.derived:
            return
        self.derived["probed"] = True
        if has_repeats(self.values):
            encoded = Vector.of_dictionary(pc.dictionary_encode(self.values))
            if encoded.codes:
                self._by_row = self.values
                self.values = encoded.values
                self.codes = encoded.codes


ALWAYS = Vector.constant(True, pa.bool_())
NEVER = Vector.constant(False, pa.bool_())


def has_repeats(values: pa.Array) -> bool:
    if len(values) < 2 * PROBE:
        return False
    probe = values.slice(len(values) // 2, PROBE)
    return bool(len(probe.unique()) <= PROBE - probe.null_count - FEWEST_REPEATS)


def applied(kernel: Callable[..., pa.Array], operands: Sequence[Vector]) -> Vector:
    """The kernel gets arrays of one length. Beside an array, a constant comes as a scalar."""
    varying = [operand for operand in operands if not operand.is_constant]
    if not varying:
        values = kernel(*(operand.values for operand in operands))
        if values.type == pa.bool_():
            return Vector.of(values)
        return Vector(values, is_constant=True)

    codes = varying[0].codes
    if any(operand.codes is not codes for operand in varying):
        codes = None
    arguments = []
    for operand in operands:
        if operand.is_constant:
            arguments.append(operand.values[0])
        else:
            arguments.append(operand.values if codes else operand._varying())
    return Vector.of(kernel(*arguments), codes)
