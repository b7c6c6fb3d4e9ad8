"""Patterns on many texts. Ids, numbers and free text differ, but mostly not in any way that their pattern can tell."""

from functools import lru_cache

import pyarrow as pa
import pyarrow.compute as pc

from dq_ops.backends.local.kernels.arrays import TEXT, missing_as, text_parts
from dq_ops.backends.local.kernels.vector import PROBE
from dq_ops.model.patterns import Syntax, classes_in, translate

RE2 = Syntax()


def spelled(pattern: str, is_whole: bool) -> str:
    return translate(pattern, RE2, is_whole)


@lru_cache(maxsize=1024)
def _stand_ins(pattern: str) -> bytes:
    """For each ASCII character, the first that the pattern cannot tell from it. Other bytes stay."""
    classes = classes_in(pattern)
    first: dict[tuple[bool, ...], int] = {}
    alike = [first.setdefault(tuple(code in each for each in classes), code) for code in range(128)]
    return bytes([*alike, *range(128, 256)])


def _shapes(texts: pa.Array, pattern: str) -> pa.Array:
    """The texts in stand-ins, as `Flat 12` may be `Aaaa 00`."""
    starts, content = text_parts(texts)
    shaped = content.to_pybytes().translate(_stand_ins(pattern))
    return pa.Array.from_buffers(TEXT, len(texts), [None, pa.py_buffer(starts), pa.py_buffer(shaped)])


def _has_few_shapes(texts: pa.Array, pattern: str) -> bool:
    if len(texts) < 2 * PROBE:
        return False
    return 8 * len(_shapes(texts.slice(0, PROBE), pattern).unique()) < PROBE


def matches(texts: pa.Array, pattern: str, is_whole: bool) -> pa.Array:
    if not _has_few_shapes(texts, pattern):
        return pc.match_substring_regex(texts, spelled(pattern, is_whole))
    shapes = pc.dictionary_encode(_shapes(texts, pattern))
    found = pc.match_substring_regex(shapes.dictionary, spelled(pattern, is_whole))
    return missing_as(pc.take(found, shapes.indices, boundscheck=False), texts)
