"""Which rows of a checked table are good, and which are bad."""

from dataclasses import dataclass

from dq_ops.backends import Division, Marking
from dq_ops.backends.engine import UNCHANGED
from dq_ops.model.errors import DataError, SuiteError
from dq_ops.run import declared
from dq_ops.run.check import Check
from dq_ops.run.tasks import ask
from dq_ops.sql.aggregates import count_if
from dq_ops.sql.expr import TRUE, Expr, case, lit
from dq_ops.sql.facts import EveryRow
from dq_ops.sql.names import find_name
from dq_ops.sql.relations import Input
from dq_ops.sql.table import DATA

TOO_LONG = 0
UNREADABLE = 1
CAUSES = {
    TOO_LONG: "has too many digits (an integer has 64 bits, a number about 15 digits, and a timestamp microseconds)",
    UNREADABLE: "is unreadable as that type, and no rule set its row aside",
}


@dataclass(frozen=True)
class Divided:
    rows: Division
    notes: list[str]


def divide(check: Check, wants_good: bool) -> Divided:
    """Without `wants_good` only the bad rows are of use, and nothing about the good ones is refused."""
    wants_good = wants_good and check.every_row_judged
    may_load, notes = _may_load(check) if wants_good else (TRUE, [])
    typed, changed = _typed_columns(check) if wants_good else ({}, lit(UNCHANGED))

    flags = check.bad_rows.flags() if check.row_count is not None else {}
    workspace = check.workspace
    names = workspace.sources[DATA].names
    rows = workspace.engine.divide(Marking(workspace.planner.compiler, names, flags, may_load, typed, changed))
    change = rows.highest_changed() if typed else None
    if change is not None and change != UNCHANGED:
        position, cause = divmod(change, len(CAUSES))
        raise DataError(
            f"{names[position]!r} cannot be given the type that `columns` declares, since a value in a good row "
            f"{CAUSES[cause]}; correct the value, or declare the column as text to keep its values as they are"
        )
    return Divided(rows, notes)


def _may_load(check: Check) -> tuple[Expr, list[str]]:
    """Rows outside the suite's `where` were not checked, so the suite must say what becomes of them."""
    suite, workspace = check.suite, check.workspace
    if suite.where is None:
        return TRUE, []
    unread = workspace.narrowed.skipped_rows
    if unread is None and suite.unselected == "drop":
        return check.table.in_suite, ["any rows outside the suite's `where` are left out, and were not counted"]
    if unread is None:  # without `unselected`, rows are left unread only where there are known to be some
        rows = "some rows are outside the suite's `where`"
    else:
        (read,) = ask(workspace, lambda: check.table.facts.totals(Input(DATA), count_if()))
        outside = read + unread - check.row_count
        if not outside:
            return TRUE, []
        rows = f"{outside:,} row{'s are' if outside > 1 else ' is'} outside the suite's `where`"
    if suite.unselected == "drop":
        return check.table.in_suite, [f"{rows}, and left out"]
    if suite.unselected == "keep":
        return TRUE, [f"{rows}, and passed on unchecked"]
    raise SuiteError(
        f"{rows}, and so not checked; add `unselected: drop` to the suite to leave such rows out, "
        "or `unselected: keep` to pass them on unchecked"
    )


def foresee_typing(check: Check) -> None:
    """A task beside the rules. It learns how many digits the numbers need, and lets an engine type them in its pass."""
    typed, change = _typed_columns(check)
    check.context.facts.foreseen |= dict.fromkeys(map(EveryRow, [*typed.values(), change]))


def _typed_columns(check: Check) -> tuple[dict[int, Expr], Expr]:
    """The declared columns in their types, by position, and a code for the position and cause of a row's change."""
    typed = {}
    changes = []
    for name in check.suite.columns:
        position = find_name(name, check.table.schema.names)
        if position is None:
            continue
        column = check.table.column(name)
        value = declared.typed(column)
        if value is not None:
            typed[position] = value
            code = position * len(CAUSES)
            changes.append((declared.is_unreadable(column), code + UNREADABLE))
            changes.append((declared.is_changed(column, value), code + TOO_LONG))
    return typed, case(*changes, otherwise=UNCHANGED)
