"""Patterns on many texts. Ids, numbers and free text differ, but mostly not in any way that their pattern can tell."""

from functools import lru_cache, partial

import pyarrow as pa
import pyarrow.compute as pc

from dq_ops.backends.local.kernels.arrays import TEXT, missing_as, text_parts
from dq_ops.backends.local.kernels.vector import Vector, applied
from dq_ops.model.patterns import Syntax, classes_in, translate

RE2 = Syntax()
PROBE = 512
FEWEST_SHAPED = 2 * PROBE
DIGITS = b"0123456789"
DIGITS_ALIKE = bytes.maketrans(DIGITS, b"0" * len(DIGITS))


def spelled(pattern: str, is_whole: bool) -> str:
    return translate(pattern, RE2, is_whole)


@lru_cache(maxsize=1024)
def _stand_ins(pattern: str) -> bytes:
    """For each ASCII character, the first that the pattern cannot tell from it. Other bytes stay."""
    classes = classes_in(pattern)
    first: dict[tuple[bool, ...], int] = {}
    alike = [first.setdefault(tuple(code in each for each in classes), code) for code in range(128)]
    return bytes([*alike, *range(128, 256)])


def _shaped(texts: pa.Array, stand_ins: bytes) -> pa.Array:
    """As `Flat 12` may be `Aaaa 00`."""
    starts, content = text_parts(texts)
    shaped = content.to_pybytes().translate(stand_ins)
    return missing_as(
        pa.Array.from_buffers(TEXT, len(texts), [None, pa.py_buffer(starts), pa.py_buffer(shaped)]), texts
    )


def _has_few_shapes(texts: pa.Array, stand_ins: bytes) -> bool:
    if len(texts) < FEWEST_SHAPED:
        return False
    return 4 * len(_shaped(texts.slice(0, PROBE), stand_ins).unique()) < PROBE


def _shapes(texts: Vector, stand_ins: bytes) -> Vector | None:
    if stand_ins not in texts.derived:
        texts.derived[stand_ins] = None
        if _has_few_shapes(texts.values, stand_ins):
            texts.derived[stand_ins] = Vector.of_dictionary(pc.dictionary_encode(_shaped(texts.values, stand_ins)))
    shapes: Vector | None = texts.derived[stand_ins]
    return shapes


def matches(texts: Vector, pattern: str, is_whole: bool) -> Vector:
    if not texts.is_constant:
        stand_ins = _stand_ins(pattern)
        # A number meets several patterns, none of which tells its digits apart. They can share one shape.
        if len(set(DIGITS.translate(stand_ins))) == 1 and (shapes := _shapes(texts, DIGITS_ALIKE)):
            return _by_shape(texts, shapes, pattern, is_whole)
        if shapes := _shapes(texts, stand_ins):
            return _by_shape(texts, shapes, pattern, is_whole)
    return _matched(texts, pattern, is_whole)


def _matched(texts: Vector, pattern: str, is_whole: bool) -> Vector:
    return applied(partial(pc.match_substring_regex, pattern=spelled(pattern, is_whole)), [texts])


def _by_shape(texts: Vector, shapes: Vector, pattern: str, is_whole: bool) -> Vector:
    """There is a shape for each of `texts.values`."""
    found = _matched(shapes, pattern, is_whole)
    if found.is_constant or texts.codes is None:
        return found
    return Vector(found.rows(len(texts.values)), texts.codes)
