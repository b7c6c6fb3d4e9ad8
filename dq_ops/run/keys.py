"""Which quarantined rows have one of some keys, as the target would compare them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dq_ops.backends.in_memory import ArrowSource
from dq_ops.backends.retyping import is_text, printed
from dq_ops.model.errors import DataError, RuleError
from dq_ops.model.settings import ColumnType, TableSettings
from dq_ops.options import Options
from dq_ops.run.fragment import as_loaded, copies_in, masks, opened
from dq_ops.run.quarantine import BadTable, Mask
from dq_ops.run.spellings import Spellings, with_table
from dq_ops.run.target_rows import TargetRows
from dq_ops.run.tasks import ask
from dq_ops.run.workspace import Workspace
from dq_ops.sql.expr import Expr, all_of, any_of
from dq_ops.sql.names import find_name
from dq_ops.sql.table import Table

# For each kind of column in a target, the type to read text in.
DECLARED_AS = {
    **dict.fromkeys(("integer", "decimal", "float"), "number"),
    "boolean": "boolean",
    "date": "date",
    "timestamp": "timestamp",
}
ONLY_SPELLING = r"^(0|-?[1-9]\d*|\d{4}-\d\d-\d\d)$"


@dataclass(frozen=True)
class Match:
    sure: Mask
    possible: Mask
    """Also the rows whose key is equal only if the target's type makes it so, which is not known."""


def keys_of(parts: Sequence[BadTable], settings: TableSettings) -> Iterator[tuple[list[int], ArrowSource]]:
    """The keys of those parts that have any. Parts that are read alike come as one source, with their positions."""
    alike: dict[object, list[tuple[int, pa.Table]]] = {}
    for number, part in enumerate(parts):
        positions = [find_name(name, part.rows.column_names) for name in settings.key]
        if len(part) and None not in positions:
            keys = part.rows.select(positions).rename_columns(settings.key)
            source = as_loaded(part.rows, part.owner, settings)
            alike.setdefault((keys.schema, source.all_text, source.decimal), []).append((number, keys))
    for group in alike.values():
        numbers = [number for number, _ in group]
        first = parts[numbers[0]]
        keys = pa.concat_tables(keys for _, keys in group)
        yield numbers, with_table(as_loaded(first.rows, first.owner, settings), keys)


def _has_key_in(workspace: Workspace) -> Expr:
    table = Table(workspace.context)
    key = [table.column(name) for name in workspace.settings.key]
    is_found = any_of(copies_in(table.ref(name), key) > 0 for name in workspace.options.refs)
    return all_of(~column.missing for column in key) & is_found


def _found(sources: Sequence[ArrowSource], settings: TableSettings) -> Mask:
    """The keys of the first source that one of the others has."""
    keys, *wanted = sources
    options = Options(refs={f"keys {number}": each for number, each in enumerate(wanted)})
    with opened(keys, settings.model_copy(update={"where": None}), options) as workspace:
        try:
            condition = ask(workspace, partial(_has_key_in, workspace))
        except RuleError as error:
            raise DataError(f"the keys in the quarantine cannot be compared with those of the load: {error}") from None
        (mask,) = masks(workspace, [condition])
    return mask


def _has_other_spellings(values: pa.ChunkedArray) -> bool:
    return is_text(values) and pc.all(pc.match_substring_regex(printed(values), ONLY_SPELLING)).as_py() is False


def _in_target_types(sources: Sequence[ArrowSource], settings: TableSettings, target: TargetRows) -> TableSettings:
    """With the target's types declared for those keys in text that they bear on, as 7.0 is 7 among integers."""
    columns = dict(settings.columns)
    for position, name in enumerate(settings.key):
        type = target.type_of(name)
        if type is None or type.kind not in DECLARED_AS or find_name(name, list(columns)) is not None:
            continue
        if any(_has_other_spellings(source.table.column(position)) for source in sources):
            columns[name] = ColumnType.model_validate({"type": DECLARED_AS[type.kind]})
    return settings.model_copy(update={"columns": columns})


def _match(sources: Sequence[ArrowSource], settings: TableSettings, target: TargetRows) -> Match:
    sure = _found(sources, settings)  # also of keys that the target could not hold
    spellings = Spellings(target, settings.key)
    stored = list(map(spellings.as_stored, sources))
    typed = _in_target_types(stored, settings, target)
    if stored != list(sources) or typed.columns != settings.columns:
        sure = sure | _found(stored, typed)
    if not spellings.leave_doubt(stored[0].table):
        return Match(sure, sure)
    folded = [with_table(source, spellings.folded(source.table)) for source in stored]
    return Match(sure, sure | _found(folded, typed))


def with_keys(
    parts: Sequence[BadTable], wanted: Sequence[ArrowSource], settings: TableSettings, target: TargetRows
) -> list[Match]:
    """For each part, the rows whose key is among the wanted."""
    found = [Match(np.zeros(len(part), bool), np.zeros(len(part), bool)) for part in parts]
    if not wanted:
        return found
    for numbers, keys in keys_of(parts, settings):
        match = _match([keys, *wanted], settings, target)
        start = 0
        for number in numbers:
            end = start + len(parts[number])
            found[number] = Match(match.sure[start:end], match.possible[start:end])
            start = end
    return found
