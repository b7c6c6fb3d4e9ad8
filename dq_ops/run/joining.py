"""The bad rows of two loads in one partition of a quarantine, though their columns, types and notation may differ."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dq_ops.backends.arrow import Array
from dq_ops.backends.engine import REASONS
from dq_ops.backends.quarantine import Owner
from dq_ops.backends.retyping import in_one_type, is_text, parsed, printed
from dq_ops.run.quarantine import OTHER_FORMAT, BadTable, Mask

MARKED_NUMBER = r"^\s*[-+]?[\d.,' ]*[.,]\d+([eE][-+]?\d+)?\s*$"


def _by_name(rows: pa.Table) -> dict[tuple[str, int], tuple[str, Array]]:
    """A repeated name is told apart by its number."""
    seen: Counter[str] = Counter()
    columns = {}
    for name, values in zip(rows.column_names, rows.columns, strict=True):
        seen[name.casefold()] += 1
        columns[name.casefold(), seen[name.casefold()]] = name, values
    return columns


def _paired(first: pa.Table, second: pa.Table) -> Iterator[tuple[str, Array, Array]]:
    """Each column that either has. In the other it is missing."""
    ours, theirs = _by_name(first), _by_name(second)
    for key, (name, _) in (ours | theirs).items():
        our_values = ours[key][1] if key in ours else pa.nulls(len(first))
        their_values = theirs[key][1] if key in theirs else pa.nulls(len(second))
        yield name, our_values, their_values


def twins(earlier: BadTable, new: BadTable) -> tuple[Mask, Mask]:
    """On each side, the rows whose values a row of the other has too. Each copy pairs with one copy."""
    if not len(earlier) or not len(new):
        return np.zeros(len(earlier), bool), np.zeros(len(new), bool)
    our_columns, their_columns = [], []
    for _, ours, theirs in _paired(earlier.rows, new.rows):
        if is_text(ours) and not is_text(theirs) and theirs.null_count < len(theirs):
            # The quarantine printed them, in its own way.
            ours = pc.coalesce(printed(parsed(ours, theirs.type)), printed(ours))
        our_texts, their_texts = map(printed, in_one_type(ours, theirs))
        our_columns.append(our_texts.to_pylist())
        their_columns.append(their_texts.to_pylist())
    our_rows, their_rows = list(zip(*our_columns, strict=True)), list(zip(*their_columns, strict=True))
    return _among(our_rows, Counter(their_rows)), _among(their_rows, Counter(our_rows))


def _among(rows: list[tuple[str, ...]], copies: Counter[tuple[str, ...]]) -> Mask:
    found = []
    for row in rows:
        found.append(copies[row] > 0)
        copies[row] -= 1
    return np.array(found, bool)


def _lacks_values_of(rows: BadTable, other: BadTable) -> bool:
    own = _by_name(rows.rows)
    return any(key not in own and values.null_count < len(values) for key, (_, values) in _by_name(other.rows).items())


def _has_marked_number(rows: BadTable) -> Mask:
    found = np.zeros(len(rows), bool)
    for values in filter(is_text, rows.rows.columns):
        found |= np.asarray(pc.match_substring_regex(printed(values), MARKED_NUMBER).fill_null(False))
    return found


def _decimal(rows: BadTable) -> str:
    return rows.owner.decimal if rows.owner else "."


def _owner_of_both(earlier: BadTable, new: BadTable) -> Owner | None:
    """That of the new rows, with the notation of the earlier."""
    if new.owner is None:
        return earlier.owner
    if earlier.owner is None:
        return replace(new.owner, decimal=".", all_text=all(map(is_text, earlier.rows.columns)))
    owner = replace(new.owner, decimal=earlier.owner.decimal, all_text=earlier.owner.all_text)
    if earlier.owner.checked_by == new.owner.checked_by:
        return owner
    return replace(owner, feed="" if len(new) else earlier.owner.checked_by)


def joined(earlier: BadTable, new: BadTable, omits_empty_columns: bool) -> BadTable:
    """The partition keeps one notation and one set of columns. A row that would be misread under them is marked."""
    if not len(earlier):
        return new
    if not len(new):
        return replace(earlier, owner=_owner_of_both(earlier, new))

    # An upsert would take a column that a row never had for one that it empties.
    if not omits_empty_columns and _lacks_values_of(earlier, new):
        earlier = earlier.marked(OTHER_FORMAT)
    if not omits_empty_columns and _lacks_values_of(new, earlier):
        new = new.marked(OTHER_FORMAT)

    names, columns = [], []
    for name, ours, theirs in _paired(earlier.rows, new.rows):
        names.append(name)
        columns.append(pa.concat_tables(pa.table({"": each}) for each in in_one_type(ours, theirs)).column(0))
    reasons = pa.array([*earlier.reasons, *new.reasons], pa.list_(pa.string()))
    both = BadTable(pa.table([*columns, reasons], names=[*names, REASONS]), _owner_of_both(earlier, new))
    if _decimal(earlier) == _decimal(new):
        return both
    is_new = np.arange(len(both)) >= len(earlier)
    return both.marked(OTHER_FORMAT, is_new & _has_marked_number(both))
