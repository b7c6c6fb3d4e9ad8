"""Quarantined rows on the engine in this process, read as their load read them."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dq_ops.backends import Marking, Source
from dq_ops.backends.engine import UNCHANGED
from dq_ops.backends.in_memory import ArrowSource
from dq_ops.backends.quarantine import Owner
from dq_ops.backends.retyping import is_text
from dq_ops.model.settings import TableSettings
from dq_ops.options import Options
from dq_ops.rules.across_tables import Pairs
from dq_ops.run.quarantine import Mask
from dq_ops.run.workspace import Workspace
from dq_ops.sql.aggregates import count_if
from dq_ops.sql.column import Column
from dq_ops.sql.expr import TRUE, Expr, coalesce, lit
from dq_ops.sql.relations import filtered, grouped, lookup
from dq_ops.sql.table import DATA, Table

NO_LIMIT = 2**31 - 1  # with a limit, a database gives just the columns that the role may read


class _Fragment(Workspace):
    def _open_ref(self, name: str, ref: object) -> Source:
        """The rows cannot go to a ref's own engine, so the ref comes to them, however large it is."""
        source = super()._open_ref(name, ref)
        if source.engine_name is None or isinstance(source, ArrowSource):
            return source
        moved = ArrowSource(source.to_arrow(NO_LIMIT))
        moved.read_like(source)
        return moved


@contextmanager
def opened(rows: Source, settings: TableSettings, options: Options) -> Iterator[Workspace]:
    with _Fragment(rows, settings, replace(options, engine=None)) as workspace:
        workspace.open(frozen=True)
        yield workspace


def as_loaded(rows: pa.Table, owner: Owner | None, settings: TableSettings) -> ArrowSource:
    """The suite's notation comes first, since that may be what was corrected."""
    source = ArrowSource(rows)
    source.all_text = owner.all_text if owner else all(map(is_text, rows.columns))
    if source.all_text:
        source.decimal = settings.csv.decimal or (owner.decimal if owner else ".")
        source.thousands = settings.csv.thousands
    return source


def masks(workspace: Workspace, conditions: Sequence[Expr]) -> list[Mask]:
    """For each condition, the rows in which it holds."""
    names = workspace.sources[DATA].names
    # With a flag that is always up, the bad rows are all the rows, in their order.
    flags = {str(number): flag.is_true() for number, flag in enumerate([*conditions, TRUE])}
    marking = Marking(workspace.planner.compiler, names, flags, TRUE, {}, lit(UNCHANGED))
    with workspace.engine.divide(marking).bad().batches([len(marking.kept_in_bad)]) as reader:
        numbers = reader.read_all().column(0).combine_chunks()
    found = np.zeros((len(flags), len(numbers)), bool)
    found[np.asarray(numbers.flatten().cast(pa.int32())), np.asarray(pc.list_parent_indices(numbers))] = True
    return list(found[:-1])


def paired(ref: Table, ours: Sequence[Column]) -> Pairs:
    return Pairs(ours, [ref.column(column.name) for column in ours])


def copies_in(ref: Table, ours: Sequence[Column], among: Expr = TRUE) -> Expr:
    """How many of the ref's selected rows have these values, compared as the suite reads them."""
    pairs = paired(ref, ours)
    known = grouped(filtered(ref.rows, ref.selected & among & ~pairs.their_fault), pairs.theirs)
    return coalesce(lookup(known, pairs.ours, count_if()).only(~pairs.our_fault), 0)
