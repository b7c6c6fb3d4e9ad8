"""Whether rows fit a table: the same columns, in types that change no value."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

from dq_ops.backends.engine import REASONS
from dq_ops.backends.postgresql.casts import NUMBERS, Cast, literal, printed
from dq_ops.backends.postgresql.catalog import LONGEST_NAME, TableColumn, TableName, columns_of
from dq_ops.backends.postgresql.database import Database
from dq_ops.backends.postgresql.errors import PrivilegeError, RefusedRowsError
from dq_ops.backends.postgresql.selection import Selection
from dq_ops.backends.table_names import identifier
from dq_ops.backends.target import PARTITION_COLUMN, Load
from dq_ops.model.errors import DataError, RuleError
from dq_ops.model.values import parse_number, show_all
from dq_ops.sql.names import find_name, matching
from dq_ops.sql.table import DATA, Context


def refuse_unfit_names(names: Sequence[str]) -> None:
    unfit = [name for name in names if not 0 < len(name.encode()) <= LONGEST_NAME or "\0" in name]
    if unfit:
        raise DataError(f"a column's name must have 1 to {LONGEST_NAME} bytes; rename {show_all(unfit)}")
    repeated = sorted({name for name in names if names.count(name) > 1})
    if repeated:
        raise DataError(f"several columns are named {show_all(repeated)}; rename all but one")


def _objection(database: Database, source: str, casts: Sequence[Cast]) -> str | None:
    """None if every value reads back unchanged. Otherwise, any more that can be said of why not."""
    if not casts:
        return None
    is_changed = " OR ".join(f"({cast.is_changed})" for cast in casts)
    try:
        return "" if database.value(f"SELECT EXISTS (SELECT FROM {source} WHERE {is_changed})") else None
    except RefusedRowsError as error:  # by a domain
        return f", constraint {error.constraint or 'NOT NULL'}"
    except RuleError:
        return ""


@dataclass(frozen=True)
class Label:
    """A partition's name in the table's column for it, which may be of any type."""

    value: str
    """As SQL."""
    condition: str
    """Selects the partition's rows."""

    @classmethod
    def fitted(cls, database: Database, label: str, column: TableColumn) -> Self:
        """In dq_partition."""
        # 1.1 and 1.10 are two partitions, while a moment has several spellings.
        is_moment = column.base in ("date", "timestamp", "timestamptz")
        value = _label_value(database, label, column, not is_moment, "make the column text")
        # The first test can use an index. The second tells apart what the type or its collation holds equal.
        same_text = f"{printed(PARTITION_COLUMN, column)} = {printed(value, column)}"
        return cls(value, f"{PARTITION_COLUMN} = {value} AND {same_text}")

    @classmethod
    def in_own_column(cls, database: Database, label: str, column: TableColumn) -> Self:
        """In a `partition_column`, whose type says which values are the same."""
        number = parse_number(label) if column.base in NUMBERS else None
        if number is not None:
            label = str(number)  # the month 01 is no code
        value = _label_value(database, label, column, False, "give a `partition` of that type")
        return cls(value, f"{column.sql} = {value}")


def _label_value(database: Database, label: str, column: TableColumn, as_written: bool, advice: str) -> str:
    cast = Cast("c0", _as_text(column), column, as_written)
    if _objection(database, f"(SELECT CAST({literal(label)} AS TEXT)) AS s(c0)", [cast]) is not None:
        raise DataError(
            f"its column {column.name} is of type {column.declared}, which cannot hold the partition "
            f"{label!r} unchanged; {advice}"
        )
    return f"CAST({literal(label)} AS {column.declared})"


class Fitting:
    """Its methods give, for each of the table's columns that the rows fill, the SQL of its value."""

    def __init__(self, table: TableName, rows: Selection) -> None:
        self.database = rows.database
        self.table = table
        self.source = rows.aliased
        self.given = rows.columns

    def into_table(self, context: Context, load: Load, fills_itself: bool) -> dict[TableColumn, str]:
        """With `fills_itself`, a trigger or a view may supply the columns that the rows lack."""
        if load.new_columns:
            self._add_new_columns()
        columns = self._columns()
        casts = self._casts(columns)
        filled = {cast.wanted for cast in casts}
        unfilled = [c.name for c in columns if c not in filled and c.may_insert and not c.has_default]
        if fills_itself or load.mode == "upsert" or not self.given:
            unfilled = []
        self._refuse_differences(casts, unfilled)
        self._refuse_unwritable([cast for cast in casts if cast.given.name not in load.key])
        if context.schemas[DATA].decimal != ".":
            casts = [replace(cast, point_is_decimal=False) for cast in casts]
        problems = self._unfit(casts) or self._merging(casts, load.hints.unique)
        if problems:
            names = show_all([cast.wanted.name for cast in problems])
            types = "; ".join(f"{cast.wanted.declared}{detail}" for cast, detail in problems.items())
            given_types = show_all([cast.given.declared for cast in problems])
            raise DataError(
                f"it cannot hold the values of {names} unchanged ({types}), which come as {given_types}. "
                "Widen the type, or declare the column's type and format under the suite's `columns`"
            )
        return {cast.wanted: cast.stored for cast in casts}

    def into_quarantine(self) -> dict[TableColumn, str]:
        """It gains the columns that it lacks, and a column that cannot hold a value as it was written becomes text."""
        if not self.database.exists(f"SELECT FROM {self.source}"):
            return {}
        if REASONS not in self.destinations():  # it may be a table of good rows, named by mistake
            raise DataError(f"it has no column {REASONS}, so it is no quarantine; add that as text[], or name another")
        self._add_new_columns()
        casts = [replace(cast, as_written=True) for cast in self._casts(self._columns())]
        self._refuse_unwritable(casts)
        values = {cast.wanted: cast.stored for cast in casts}
        for cast in self._unfit(casts):
            del values[cast.wanted]
            values[self._widened(cast.wanted)] = printed(cast.value, cast.given)
        return values

    def destinations(self) -> dict[str, TableColumn]:
        """The table's column for each of the rows' names."""
        return {cast.given.name: cast.wanted for cast in self._casts(self._columns())}

    def new_columns(self) -> list[TableColumn]:
        """Those of the rows that the table lacks."""
        placed = self.destinations()
        return [column for column in self.given if column.name not in placed]

    def _add_new_columns(self) -> None:
        new = self.new_columns()
        if not new:
            return
        additions = ", ".join(f"ADD COLUMN {column.sql} {column.declared}" for column in new)
        statement = f"ALTER TABLE {self.table.sql} {additions}"
        try:
            self.database.rows(statement)
        except (PrivilegeError, RuleError) as error:
            names = show_all([column.name for column in new])
            raise DataError(f"it has no column {names}, and {error}. As the table's owner, run {statement}") from None

    def _columns(self) -> list[TableColumn]:
        return [column for column in columns_of(self.database, self.table.sql) if column.name != PARTITION_COLUMN]

    def _casts(self, columns: Sequence[TableColumn]) -> list[Cast]:
        """For each of the given columns that the table has. No two get the same, and an exact name comes first."""
        given_names = {column.name for column in self.given}
        exact = {column.name: column for column in columns if column.name in given_names}
        others = [column for column in columns if column.name not in given_names]
        casts = []
        for position, column in enumerate(self.given):
            wanted = exact.get(column.name)
            if wanted is None:
                found = find_name(column.name, [other.name for other in others])
                wanted = None if found is None else others.pop(found)
            if wanted is not None:
                casts.append(Cast(f"c{position}", column, wanted))
        return casts

    def _refuse_differences(self, casts: Sequence[Cast], unfilled: Sequence[str]) -> None:
        placed = {cast.given for cast in casts}
        unplaced = [column.name for column in self.given if column not in placed]
        differences = []
        if unplaced:
            advice = "add it to the table, or pass new_columns=True (--new-columns)"
            differences.append(f"The table has no column {show_all(unplaced)}; {advice}")
        if unfilled:
            differences.append(f"The data has no column {show_all(unfilled)}; add it, or give it a default")
        if differences:
            raise DataError(". ".join(["its columns differ from the data's", *differences]))

    def _refuse_unwritable(self, casts: Sequence[Cast]) -> None:
        generated = [cast.wanted.name for cast in casts if cast.wanted.is_generated]
        if generated:
            raise DataError(f"the table generates the values of {show_all(generated)}; leave that out of the data")
        denied = [cast.wanted.name for cast in casts if not cast.wanted.may_insert]
        if denied:
            raise PrivilegeError(f"the role lacks the INSERT privilege on {show_all(denied)}")

    def _unfit(self, casts: Sequence[Cast]) -> dict[Cast, str]:
        needed = [cast for cast in casts if cast.is_needed]
        if _objection(self.database, self.source, needed) is None:
            return {}
        objections = {cast: _objection(self.database, self.source, [cast]) for cast in needed}
        return {cast: objection for cast, objection in objections.items() if objection is not None}

    def _merging(self, casts: Sequence[Cast], unique: Sequence[str]) -> dict[Cast, str]:
        """Two spellings of one value, such as 1.0 and 1.00, passed as unique and would be stored as duplicates."""
        problems = {}
        for cast in casts:
            if cast.parses_text and any(matching(name, [cast.given.name]) for name in unique):
                stored = printed(cast.stored, cast.wanted) if cast.wanted.base in ("", "json") else cast.stored
                merges = f"count(DISTINCT {stored}) < count(DISTINCT {printed(cast.value, cast.given)})"
                if self.database.value(f"SELECT {merges} FROM {self.source}"):
                    problems[cast] = ", in which unique values would become duplicates"
        return problems

    def _widened(self, column: TableColumn) -> TableColumn:
        name = identifier(column.name)
        statement = f"ALTER TABLE {self.table.sql} ALTER {name} TYPE text"
        try:
            self.database.rows(f"{statement} USING {printed(name, column)}")
        except (PrivilegeError, RuleError) as error:
            raise DataError(
                f"{column.name} must become text to hold these bad rows, but {error}. "
                f"As the table's owner, and with no view on that column, run {statement}"
            ) from None
        return _as_text(column)


def _as_text(column: TableColumn) -> TableColumn:
    return replace(column, declared="text", base="text", unsized="text", sized="text", is_array=False)
