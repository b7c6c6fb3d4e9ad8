"""Rows go from a quarantine to its target in three commits: they are marked, loaded and removed.

The mark names the addition under which they load. After a kill, the same rows load under the same name, which a target
takes only once.
"""

import uuid
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dq_ops.backends import Load, registry
from dq_ops.backends.arrow import Array
from dq_ops.backends.fingerprint import fingerprint_of
from dq_ops.backends.retyping import is_text, parsed, printed
from dq_ops.model.errors import DataError
from dq_ops.model.report import Written
from dq_ops.options import Options
from dq_ops.run.check import Check
from dq_ops.run.divide import divide, foresee_typing
from dq_ops.run.fragment import as_loaded, opened
from dq_ops.run.quarantine import MOVING, BadTable, Mask, Quarantine
from dq_ops.run.target_rows import TargetRows
from dq_ops.sql.names import find_name
from dq_ops.suite.model import Suite


def _digest(rows: BadTable) -> str:
    return fingerprint_of(rows.rows.to_reader())[:12]


def _looks_nested(values: Array) -> bool:
    return is_text(values) and bool(pc.any(pc.match_substring_regex(printed(values), r"^[\[{]")).as_py())


def new_mark(rows: BadTable) -> str:
    """Not by the digest alone, since an equal row may be moved another day."""
    return f"{MOVING}{uuid.uuid4().hex[:12]}-{_digest(rows)}"


def are_as_marked(rows: BadTable, mark: str) -> bool:
    return mark.endswith(f"-{_digest(rows)}")


@dataclass
class Mover:
    suite: Suite
    options: Options
    load: Load
    """Of the good rows."""
    quarantine: Quarantine
    target: TargetRows

    @cached_property
    def _typed_names(self) -> list[str]:
        """The target's columns whose type `parsed` can read."""
        unparsed = ("text", "other", "duration", "null")
        return [name for name, type in self.target.types.items() if type.kind not in unparsed]

    @cached_property
    def _target_schema(self) -> pa.Schema:
        with self.target.whole() as source:
            return pa.schema([]) if source is None else source.to_arrow(1).schema

    def retyped(self, rows: BadTable) -> tuple[pa.Table, Mask]:
        """Typed data that the quarantine printed, in the target's types again; and the rows that do not fit those."""
        table = rows.rows
        is_unfit = np.zeros(len(rows), bool)
        if rows.owner is None or rows.owner.all_text:
            return table, is_unfit
        prints_all = all(map(is_text, table.columns))  # as CSV does; a database prints only nested values
        for position, name in enumerate(table.column_names):
            texts = table.column(position)
            if not (prints_all or _looks_nested(texts)):
                continue
            place = find_name(name, self._typed_names)
            if place is None or self.load.hints.declared_type(name) is not None:
                continue
            values = parsed(texts, self._target_schema.field(self._typed_names[place]).type)
            is_unfit |= np.asarray(values.is_null()) & np.asarray(texts.is_valid())
            table = table.set_column(position, name, values)
        return table, is_unfit

    def move(self, stored: BadTable, marked: BadTable, mark: str) -> Written:
        """`marked` is what the partition is to hold, in place of `stored`, until the rows with the mark are loaded."""
        leaving = marked.only(marked.has_mark(mark))
        table, is_unfit = self.retyped(leaving)
        rows = as_loaded(table, leaving.owner, self.suite)
        load = replace(self.load, hints=replace(self.load.hints, omits_empty_columns=not rows.all_text))
        if load.mode != "upsert":
            load = replace(load, mode="append", addition=mark.removeprefix(MOVING))

        typing = self.suite.model_copy(update={"rules": (), "where": None})
        options = replace(self.options, mode="replace", partition_column=None, refs={})
        with opened(rows, typing, options) as workspace:
            check = Check(workspace, typing)
            check.run(foresee_typing)
            if is_unfit.any() or check.bad_row_count or not check.every_row_judged:
                raise DataError(
                    f"rows that an earlier replay marked {mark} no longer fit the types under `columns`, or those of "
                    "the target; replay with the suite that passed them"
                )
            typed = divide(check, wants_good=True).rows.good()

            quarantine = replace(self.quarantine, session=workspace)
            marking = quarantine.rewrite(load.label, stored, marked)
            good = registry.open_target(self.options.good_to, workspace, load)
            # So rows that the target refuses get no mark, and rows that were superseded meanwhile no commit.
            with good.staged(typed):
                marking.commit()
            quarantine.remove(load.label, mark)
        return good.written or Written(added=len(leaving))
