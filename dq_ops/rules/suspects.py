"""Values that do not look like the others, alone or beside those of another column."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, Literal, Self

from pydantic import model_validator

from dq_ops.learning.census import MOST, is_one_of
from dq_ops.learning.column_types import magnitude, type_of
from dq_ops.learning.corrections import listed_correction
from dq_ops.learning.dependence import PairCounts
from dq_ops.learning.histograms import spans_of
from dq_ops.learning.number_signs import number_signs, quantity_signs
from dq_ops.learning.quantities import find_quantities
from dq_ops.learning.run_in import ends_after, find_run_ins, start_before
from dq_ops.learning.signs import REASONS, Shown, Sign
from dq_ops.learning.stacking import as_text
from dq_ops.learning.text_signs import TextSigns
from dq_ops.model.fields import default
from dq_ops.model.settings import Keyword
from dq_ops.model.values import Listed, Value
from dq_ops.rules.base import as_tuples, register
from dq_ops.rules.groups import is_member
from dq_ops.rules.learned import Convention, LearnedRule, NothingLearnedError
from dq_ops.rules.missing import is_not_blank
from dq_ops.sql.column import Column
from dq_ops.sql.expr import FALSE, Expr, all_of, coalesce


@register("not_suspect")
class NotSuspect(LearnedRule):
    """The value looks like the others of its column: it shows none of the [signs](scanning.md#suspect-values). With
    several columns, the others nearly determine the last, and the row is no rare exception to that.

    Example: {rule: not_suspect, column: price, min_values: 5}
    """

    default_dimension = "accuracy"
    column_range = (1, None)

    allow: Listed[Value | tuple[Value, ...]] = default(())
    """Values that are never suspect. For several columns, each is a list."""
    ignore: Listed[Annotated[Sign, Keyword]] = default(())
    """Signs not to look for, in one column."""
    method: Annotated[Literal["dependence", "vote", "run_in", "moved"], Keyword] = "dependence"
    """How [several columns](scanning.md#suspect-combinations) are judged."""

    @model_validator(mode="after")
    def _keys_fit(self) -> Self:
        width = len(self.columns) + bool(self.for_each)
        as_tuples(self.allow, width)
        if self.ignore and width > 1:
            raise ValueError("`ignore` is for one column")
        if self.method == "vote" and width < 2:
            raise ValueError("`method: vote` needs a key and a value in `columns`")
        if self.method in ("run_in", "moved") and width != 2:
            raise ValueError(f"`method: {self.method}` needs two `columns`: the neighbour, and then the one to judge")
        return self

    def applies(self, *columns: Column) -> Expr:
        """A blank is for the rules on missing values."""
        if self.method in ("vote", "moved"):
            columns = columns[:-1]
        elif self.method == "run_in":
            columns = columns[1:]
        return all_of(map(is_not_blank, columns))

    def learn(self, *columns: Column) -> Convention:
        found = Convention(self.requirement(), {})
        if len(columns) == 1:
            self._learn_signs(found, *columns)
        elif self.method == "vote":
            self._learn_vote(found, columns)
        elif self.method == "run_in":
            self._learn_run_ins(found, *columns)
        elif self.method == "moved":
            self._learn_moves(found, *columns)
        else:
            self._learn_dependence(found, columns)
        allowed = is_member(columns, as_tuples(self.allow, len(columns))) if self.allow else FALSE
        return replace(found, faults={reason: (fault & ~allowed).shared() for reason, fault in found.faults.items()})

    def _learn_signs(self, found: Convention, column: Column) -> None:
        wanted = [sign for sign in REASONS if sign not in self.ignore]
        signs = self._signs(column, wanted)
        for sign in wanted:
            if sign in signs:
                found.add(*REASONS[sign], *signs[sign])
        if not found.faults:
            raise NothingLearnedError("`ignore` leaves no sign for such values")

    def _signs(self, column: Column, wanted: list[Sign]) -> dict[Sign, Shown]:
        census = self.sufficient_census(column) if column.is_text else None
        number = magnitude(column)
        if number is not None:
            table = column.table
            spans = spans_of(table, number, lambda: self.of_siblings(table, self._magnitude))
            self.require_values(int(sum(span.rows for span in spans)))
            return number_signs(column, number, spans)
        if census is None:
            raise NothingLearnedError(f"it holds {column.type.kind} values")
        type = type_of(column)
        if type and type.type != "json":
            return {"type": Shown(~column.reads_as(type))}
        quantities = find_quantities(census)
        if quantities:
            return quantity_signs(column, census, quantities)
        return TextSigns(column, census).shown(wanted)

    def _magnitude(self, column: Column) -> Expr | None:
        if column.is_text:
            self.census(column)  # with its siblings'
        return magnitude(column)

    def _learn_dependence(self, found: Convention, columns: Sequence[Column]) -> None:
        pairs = PairCounts(columns)
        dependence, rows = pairs.dependence()
        self.require_values(rows)
        if not dependence.holds:
            raise NothingLearnedError(f"{self._keys} does not come close to determining {self.columns[-1]}")
        is_rare = pairs.is_exception(dependence.is_noisy)
        found.add(f"is rare beside this {self._keys}", dependence.confidence, is_rare, pairs.usual_value())

    def _learn_vote(self, found: Convention, columns: Sequence[Column]) -> None:
        table = columns[0].table
        self.require_values(*table.totals(table.count(self.applies(*columns))))
        pairs = PairCounts(columns)
        margin = pairs.margin()
        is_outvoted = margin.is_present()
        is_given = is_not_blank(columns[-1]).is_true()
        usual = pairs.usual_value()
        differs = is_outvoted & is_given
        is_clear = (margin > MOST).is_true()
        found.add(f"differs from most rows of this {self._keys}", 0.9, differs & is_clear, usual)
        found.add(f"differs from the commonest one for this {self._keys}", 0.65, differs & ~is_clear, usual)
        found.add(f"is missing, though other rows of this {self._keys} have one", 0.85, is_outvoted & ~is_given, usual)

    def _learn_run_ins(self, found: Convention, neighbour: Column, column: Column) -> None:
        starts, start, is_moved = self._run_ins(neighbour, column)
        likely = coalesce(start, listed_correction(column, starts))
        found.add(f"has the value of {neighbour.name} run into it", 0.85, start.is_present() | is_moved, likely)

    def _learn_moves(self, found: Convention, holder: Column, column: Column) -> None:
        starts, _, is_moved = self._run_ins(column, holder)
        likely = listed_correction(holder, ends_after(starts))
        found.add(f"is missing, and {holder.name} ends in such a value", 0.85, is_moved, likely)

    def _run_ins(self, neighbour: Column, column: Column) -> tuple[dict[str, str], Expr, Expr]:
        """The values that may hold the neighbour's, with their starts; the start of a cell that repeats its
        neighbour; and whether a cell has taken its neighbour's value and left it empty."""
        if not column.is_text:
            raise NothingLearnedError(f"{column.name} holds {column.type.kind} values, and no text")
        starts = find_run_ins(self.sufficient_census(column), self.census(neighbour) if neighbour.is_text else None)
        start = start_before(column.text, as_text(neighbour)).shared()
        is_listed = is_one_of(column, starts)
        is_empty = ~is_not_blank(neighbour).is_true()
        is_moved = is_listed & is_empty
        is_run_in = start.is_present() | is_moved
        table = column.table
        conditions = (~column.missing, is_run_in, is_listed, is_listed & is_run_in, is_empty & ~is_listed)
        rows, run_ins, listed, confirmed, empty = table.totals(*map(table.count, conditions))
        # If the neighbour is often missing anyway, its absence shows nothing.
        if 2 * confirmed < listed or max(run_ins, empty) > (1 - MOST) * rows:
            raise NothingLearnedError(f"nothing shows that {neighbour.name} has run into {column.name}")
        return starts, start, is_moved

    @property
    def _keys(self) -> str:
        return ", ".join(self.columns[:-1])

    def requirement(self) -> str:
        if self.method == "run_in":
            return f"a value that does not end in that of {self.columns[0]}"
        if self.method == "moved":
            return f"a value here, and not at the end of {self.columns[0]}"
        return f"the usual {self.columns[-1]} for its {self._keys}" if self._keys else "a value like the others"
