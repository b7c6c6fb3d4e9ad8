"""As what kind of value text is read: by what most of it looks like, or by what it is compared with."""

import re
from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING

from dq_ops.model.errors import RuleError
from dq_ops.model.values import PLAIN_NUMBER
from dq_ops.sql import parsing, times
from dq_ops.sql.expr import Expr
from dq_ops.sql.types import DATE

if TYPE_CHECKING:
    from dq_ops.sql.column import Column

# Looser than what can be read, so that 31/01/2026 and 9:00 fail instead of sorting as text.
LOOKS = {
    "date": r" *(?:\d{4}[./-]\d\d?[./-]\d\d?|\d\d?[./-]\d\d?[./-]\d{4}|\d\d?/\d\d?/\d\d)(?:[T ].*)?",
    "timestamp": r" *\d{4}-\d\d-\d\d[T ]\d.*",
    "time": r" *\d\d?:\d\d.*",
}


def inferred_kind(columns: Sequence["Column"]) -> str:
    """What most of the selected values in these text columns look like."""
    kinds = [_usual_kind(column.origin or column) for column in columns]
    inferred = _widest(kinds) or "text"
    columns[0].table.depends_on("read as", [column.name for column in columns], inferred)
    return inferred


def _usual_kind(column: "Column") -> str:
    if not column.value.per_row:
        raise RuleError("cannot tell whether to read this text as numbers; cast it")
    tests = {"any": ~column.missing, "decimal": column.plain_digits.matches(PLAIN_NUMBER).shared()}
    tests |= {kind: column.value.matches(pattern) for kind, pattern in LOOKS.items()}
    example = column.table.schema.example(column.name)
    expected = [kind for kind, pattern in LOOKS.items() if re.fullmatch(pattern, example)] or ["decimal"]
    likely = {column.table.count(test): int(kind in ("any", *expected)) for kind, test in tests.items()}
    if len(likely) == 1:  # no row is selected, so the counts are all one expression
        return "text"
    counts = dict(zip(tests, column.table.guess(likely), strict=True))
    kind = max(("decimal", "date", "time"), key=counts.__getitem__)
    # A tie goes to the typed reading, under which a bad value fails.
    if not counts["any"] or 2 * counts[kind] < counts["any"]:
        return "text"
    return "timestamp" if kind == "date" and counts["timestamp"] else kind


def _widest(kinds: Collection[str]) -> str | None:
    order = ("time", "timestamp", "date", "float", "decimal", "integer", "duration", "boolean")
    return next((kind for kind in order if kind in kinds), None)


def aligned(columns: Sequence["Column"], ordering: bool = False) -> list[Expr]:
    """The columns read so that they compare: text is read as whatever the others are."""
    texts = [column for column in columns if column.undeclared_text]
    quoted = [column for column in columns if column.is_text and column.value.is_literal]
    kind = _widest([column.kind for column in columns if column not in quoted])
    if kind is None and ordering and texts:
        kind = _widest([column.kind for column in quoted]) or inferred_kind(texts)
    values = [column.as_kind(kind or "text") for column in columns]
    types = {column.type for column in columns}
    if len(types) > 1 and all(type.has_keys for type in types):  # a field that one side lacks is missing there
        return [parsing.without_null_fields(value) for value in values]
    if {value.type for value in values if value.type.dated} <= {DATE}:
        return values
    return [times.instant(value, columns[0].table.zone) if value.type.dated else value for value in values]
