"""A block of JSON through Arrow's parser, if it fits the shape that is known.

Arrow is never left to guess a type: it would take text for timestamps, and round long numbers.
"""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.json

from dq_ops.backends.arrow import in_one_array, leaf_arrays, retyped
from dq_ops.backends.files.json_blocks import Block, count_matches
from dq_ops.backends.files.json_records import LONG_DIGITS, LONG_FRACTION
from dq_ops.backends.files.json_shapes import BEYOND_SIGNED, UNQUOTED, Kind, Shape
from dq_ops.backends.files.text import as_one_value
from dq_ops.backends.files.widening import widened

MOST_CELLS = 2**21
"""Arrow stores a cell for each field that a record lacks."""
SCALAR = r"-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?|true|false"
PLAIN_KEY = re.compile(r"[A-Za-z_][\w .-]*", re.ASCII)
TINY_EXPONENT = re.compile(rb"-0*(?:29\d|[3-9]\d\d|\d{4,})[\s,\]}]")
FOUR_TRUE = 0x01010101


class ArrowParser:
    def __init__(self, shape: Shape) -> None:
        self.shape = shape
        # For a decimal, Arrow would accept strings and fractions too.
        parsed = pa.schema([field.with_type(retyped(field.type, _unsigned)) for field in shape.schema])
        self._options = pyarrow.json.ParseOptions(explicit_schema=parsed, unexpected_field_behavior="error")
        self._has_doubles = any(leaf.type == pa.float64() for _, leaf in shape.leaves)
        self._has_short_numbers = any(_holds_only_short_numbers(leaf) for _, leaf in shape.leaves)
        self._keys_to_quote = _keys_to_quote(shape)

    def parse(self, block: Block) -> pa.Table | None:
        """None if the block is damaged, or may hold something that the shape does not cover."""
        records = block.count()
        if not records or not self.shape.fields or records * len(self.shape.leaves) > MOST_CELLS:
            return None
        text = self._quoted(block.text)
        may_be_long = self._has_short_numbers and _has_long_run(text)
        if self._has_doubles and _may_underflow(text):
            return None
        if self._has_doubles and may_be_long and count_matches(text, rf"[:,\[]\s*-?(?:{LONG_FRACTION})"):
            return None
        try:
            in_one_block = pyarrow.json.ReadOptions(use_threads=False, block_size=len(text) + 1)
            table = pyarrow.json.read_json(pa.BufferReader(text), in_one_block, self._options)
            table.validate(full=b"\\" in text)  # an escape may stand for half of a character
        except pa.ArrowInvalid:
            return None
        if len(table) != records or self._has_new_extremes(table, may_be_long):
            return None
        if table.schema == self.shape.schema:
            return table
        columns = map(widened, map(in_one_array, table.columns), self.shape.schema.types)
        return pa.table(list(columns), schema=self.shape.schema)

    def _quoted(self, text: bytes) -> bytes:
        """Numbers and booleans become strings in the fields that are text.

        Only a key can match, since a string holds no bare quote.
        """
        if not self._keys_to_quote:
            return text
        keys = "|".join(rf"\Q{key}\E" for key in self._keys_to_quote)
        pattern = rf'([^\\]"(?:{keys})"\s*:\s*)({SCALAR})'
        quoted = pc.replace_substring_regex(as_one_value(text, pa.large_binary()), pattern, r'\1"\2"')
        return bytes(quoted[0].as_py())

    def _has_new_extremes(self, table: pa.Table, may_be_long: bool) -> bool:
        """A long integer, or an infinity, which some versions of Arrow make of a number that overflows."""
        if not may_be_long and not self._has_doubles:
            return False
        arrays = (leaf for column in table.columns for leaf in leaf_arrays(in_one_array(column)))
        for (_, leaf), values in zip(self.shape.leaves, arrays, strict=True):
            if may_be_long and _holds_only_short_numbers(leaf):
                extremes = pc.min_max(values).as_py().values()
                if any(abs(extreme or 0) >= 10 ** (LONG_DIGITS - 1) for extreme in extremes):
                    return True
            elif leaf.type == pa.float64() and pc.is_inf(values).true_count:
                return True
        return False


def _keys_to_quote(shape: Shape) -> list[str]:
    """Those that, at whatever depth, are only of fields that are text and have held something unquoted."""
    mixed = set()
    others = set()
    for key, leaf in shape.leaves:
        if leaf.type == pa.string() and leaf.kinds & UNQUOTED:
            mixed.add(key)
        else:
            others.add(key)
    return [key for key in mixed - others if key and PLAIN_KEY.fullmatch(key)]


def _unsigned(leaf: pa.DataType) -> pa.DataType:
    return pa.uint64() if leaf == BEYOND_SIGNED else leaf


def _holds_only_short_numbers(leaf: Shape) -> bool:
    return leaf.type in (pa.int64(), pa.float64()) and Kind.LONG_INTEGER not in leaf.kinds


def _has_long_run(text: bytes) -> bool:
    """True wherever 15 digits or points follow each other, since those fill three words of four bytes."""
    content = np.frombuffer(text, np.uint8, count=len(text) // 4 * 4)
    shifted = content - ord(".")  # a smaller byte wraps round
    is_numeric = np.less_equal(shifted, ord("9") - ord("."), out=shifted.view(bool))
    words = is_numeric.view(np.uint32) == FOUR_TRUE
    return bool((words[:-2] & words[1:-1] & words[2:]).any())


def _may_underflow(text: bytes) -> bool:
    content = np.frombuffer(text, np.uint8)
    dashes = np.flatnonzero(content == ord("-"))
    before = content[dashes - 1]
    signs = dashes[(before == ord("e")) | (before == ord("E"))]
    return any(TINY_EXPONENT.match(text, sign) for sign in signs.tolist())
