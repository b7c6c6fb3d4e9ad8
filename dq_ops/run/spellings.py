"""Values that differ as the suite reads them, and are one value in their column of the target."""

import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal

import pyarrow as pa
import pyarrow.compute as pc

from dq_ops.backends import Source
from dq_ops.backends.arrow import Array, portable_type
from dq_ops.backends.in_memory import ArrowSource
from dq_ops.backends.retyping import is_text, parsed, printed
from dq_ops.run.target_rows import TargetRows
from dq_ops.sql.names import find_name
from dq_ops.sql.types import FLOAT32

BARE_UUID = "^([0-9a-f]{8})([0-9a-f]{4})([0-9a-f]{4})([0-9a-f]{4})([0-9a-f]{12})$"
PADDED_DATES = [(r"^ *(\d{4})-(\d)-", r"\1-0\2-"), (r"^ *(\d{4}-\d\d)-(\d)($|[Tt ])", r"\1-0\2\3")]
DATABASE_SPELLINGS = {
    "boolean": [("(?i)^ *(t|y|yes) *$", "true"), ("(?i)^ *(f|n|no) *$", "false")],
    "date": PADDED_DATES,
    "timestamp": PADDED_DATES,
}


def _uuids(texts: Array) -> Array:
    """In their usual spelling. Any other text gives NULL."""
    bare = pc.replace_substring_regex(pc.ascii_lower(texts), "[-{} ]|urn:|uuid:", "")
    spelt = pc.replace_substring_regex(bare, BARE_UUID, r"\1-\2-\3-\4-\5")
    return pc.if_else(pc.match_substring_regex(bare, BARE_UUID), spelt, None)


def _singles(values: Array, like: Source) -> Array:
    """As floats of 32 bits."""
    if portable_type(values.type).numeric:
        return values.cast(pa.float32(), safe=False)
    if not is_text(values):
        return values
    texts = pc.utf8_trim_whitespace(printed(values))
    if like.thousands:
        texts = pc.replace_substring(texts, like.thousands, "")
    return parsed(pc.replace_substring(texts, like.decimal, "."), pa.float32())


def _readable(texts: Array, kind: str) -> Array:
    """With the spellings that only a database reads put as the rules read them."""
    for pattern, replacement in DATABASE_SPELLINGS[kind]:
        texts = pc.replace_substring_regex(texts, pattern, replacement)
    return texts


def _plain_number(digits: str) -> str:
    return str(Decimal(digits).normalize())


def _folded(text: str) -> str:
    with suppress(ValueError, ArithmeticError):
        text = json.dumps(json.loads(text, parse_int=_plain_number, parse_float=_plain_number), sort_keys=True)
    return text.strip().casefold()


@dataclass(frozen=True)
class Spellings:
    """Of the columns with these names."""

    target: TargetRows
    names: Sequence[str]

    def _positions(self, rows: pa.Table | pa.RecordBatch) -> list[int]:
        found = {find_name(name, rows.column_names) for name in self.names}
        return sorted(position for position in found if position is not None)

    def _has_own_type(self, name: str) -> bool:
        """One that only the database can compare, such as citext or jsonb."""
        type = self.target.type_of(name)
        return type is not None and type.kind == "other"

    def _stored(self, name: str, values: Array, like: Source) -> Array:
        type = self.target.type_of(name)
        if type == FLOAT32:
            return _singles(values, like)
        if type is None or not is_text(values) or values.type == pa.uuid():
            return values
        texts = printed(values)
        if type.kind in DATABASE_SPELLINGS:
            spelt = _readable(texts, type.kind)
            return values if spelt.equals(texts) else spelt
        if type.kind not in ("text", "other"):
            return values
        spelt = pc.coalesce(_uuids(texts), texts)
        if spelt.equals(texts) or not (self._has_own_type(name) or self.target.holds_uuids(name)):
            return values
        return spelt

    def as_stored(self, source: ArrowSource) -> ArrowSource:
        """What is then equal is equal in the target too. It is the same source if nothing changes."""
        table = source.table
        for position in self._positions(table):
            name = table.column_names[position]
            table = table.set_column(position, name, self._stored(name, table.column(position), source))
        return source if table.equals(source.table) else with_table(source, table)

    def leave_doubt(self, rows: pa.Table) -> bool:
        """Whether the target may hold still more of the values equal."""
        for position in self._positions(rows):
            values = rows.column(position)
            if not self._has_own_type(rows.column_names[position]) or values.type == pa.uuid():
                continue
            if _uuids(printed(values)).null_count > values.null_count:
                return True
        return False

    def folded(self, rows: pa.Table | pa.RecordBatch) -> pa.Table | pa.RecordBatch:
        """What is then equal may be equal in the target: it differs only in case, or in the layout of JSON."""
        for position in self._positions(rows):
            name = rows.column_names[position]
            if self._has_own_type(name):
                texts = printed(rows.column(position)).to_pylist()
                folded = [None if text is None else _folded(text) for text in texts]
                rows = rows.set_column(position, name, pa.array(folded, pa.string()))
        return rows


def with_table(source: Source, table: pa.Table) -> ArrowSource:
    """Other values, which are read as the source's are."""
    other = ArrowSource(table)
    other.read_like(source)
    return other
