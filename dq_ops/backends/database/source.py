"""A table or a query in a database that we have no dialect for. Its rows are fetched once."""

import copy
import tempfile
import time
from collections.abc import Collection, Generator, Iterable, Sequence
from contextlib import closing
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import pyarrow as pa

from dq_ops.backends.arrow import engine_type, portable_type
from dq_ops.backends.database.conditions import Condition, condition_for
from dq_ops.backends.database.database import Database
from dq_ops.backends.database.errors import timed_out
from dq_ops.backends.database.fetched import Batch, FetchedRows, only_counted, settle, spool
from dq_ops.backends.database.reading import Reading
from dq_ops.backends.database.relation import VALUE, Column, Relation
from dq_ops.backends.database.wanted import minds_other_columns, rules_of, wanted_columns
from dq_ops.backends.local.shelf import Shelf
from dq_ops.backends.session import Session
from dq_ops.backends.source import Source
from dq_ops.backends.stream import Unfetched
from dq_ops.model.errors import DataError, DataNotFoundError, RuleError
from dq_ops.model.sql_table import InDatabase, SqlQuery
from dq_ops.progress import announce
from dq_ops.sql.bounds import Bounds
from dq_ops.sql.names import is_wildcard, matching
from dq_ops.sql.types import Type

MOST_FETCHED = 10_000_000
MOST_ODD_TEXTS = 100


def _bound(query: SqlQuery, database: Database, session: Session) -> tuple[str, list[Any]]:
    """The query in brackets, and its values."""
    from dq_ops.backends.user_query import read_select  # SQLGlot is slow to import

    select = read_select(query, database.kind, session.options.params)
    return f"({select.sql(lambda _: VALUE)})", [database.as_param(value) for value in select.values]


def _refuse_names_taken_for_text(query: SqlQuery, database: Database, session: Session) -> None:
    """SQLite reads a "name" that no column has as text, so a mistyped one would pass `not_null`.

    It never does so in backticks. Its own switch needs Python 3.12, and would also apply to the database's views.
    """
    from dq_ops.backends.user_query import with_backticks

    sql, values = _bound(replace(query, sql=with_backticks(query.sql)), database, session)
    try:
        database.rows(f"SELECT 1 FROM {sql} t WHERE 1 = 0", values)
    except DataError as error:
        raise DataError(f"{error}; double quotes name a column, and text takes single quotes") from None


def _query_relation(query: SqlQuery, database: Database, session: Session) -> Relation:
    sql, values = _bound(query, database, session)
    columns = database.columns_of(sql, values)
    if database.kind == "sqlite" and '"' in query.sql:
        _refuse_names_taken_for_text(query, database, session)
    names = [column.name for column in columns]
    if len(set(names)) < len(names):
        raise DataError("two columns of the query have one name; give each its own with AS")
    return Relation(sql, columns, values)


def _table_relation(name: str, database: Database) -> Relation:
    try:
        return database.table(name)
    except DataNotFoundError:
        raise DataNotFoundError(f"{database.kind} has no table {name}, or does not show it to this user") from None


def _with_hidden_columns(relation: Relation, session: Session) -> Relation:
    """A rule on a column that the database hides must not say that there is no such column."""
    columns = list(relation.columns)
    for name in dict.fromkeys(name for rule in rules_of(session) for name in (*rule.checked_columns, *rule.for_each)):
        if not is_wildcard(name) and not matching(name, [column.name for column in columns]):
            columns.append(Column(name, refusal=f"the user lacks the SELECT privilege on {name}, if it exists"))
    return replace(relation, columns=columns)


class TableSource(Unfetched):
    can_skip_rows = True

    def __init__(self, reading: Reading, relation: Relation, session: Session, is_data: bool) -> None:
        self.names = [column.name for column in relation.columns]
        self.dataset = relation.dataset
        self._reading = reading
        self._places = reading.database.places()
        self._relation = relation
        self._session = session
        self._is_data = is_data
        self._condition: Condition | None = None
        self._is_as_declared: dict[int, bool] = {}
        self._odd_texts: dict[tuple[int, bool], list[str]] = {}
        self._most_rows = session.options.max_fetched_rows or MOST_FETCHED

    @classmethod
    def open(cls, given: InDatabase, session: Session) -> Self:
        reading = Reading.of(session, given.connection)
        database = reading.database
        is_data = given is session.data
        if isinstance(given, SqlQuery):
            relation = _query_relation(given, database, session)
        else:
            relation = _table_relation(given.table, database)
        if relation.hides_columns and is_data:
            relation = _with_hidden_columns(relation, session)
        return cls(reading, relation, session, is_data)

    def places(self) -> frozenset[str]:
        return self._places

    @property
    def _database(self) -> Database:
        return self._reading.database

    def inferred_columns(self) -> frozenset[str]:
        return frozenset(column.name for column in self._relation.columns if len(column.types) != 1)

    # Which rows

    def type_of(self, position: int) -> Type:
        """In every row of the table. The rules ask the fetched rows instead, so this serves only to find bounds."""
        column = self._relation.columns[position]
        if position not in self._is_as_declared:
            self._is_as_declared[position] = column.known_type is not None and not self._has_misfit(column)
        if not self._is_as_declared[position]:
            raise RuleError(f"the type of {column.name} is known only from its values")
        return portable_type(engine_type(column.known_type))

    def _has_misfit(self, column: Column) -> bool:
        if column.unless is None:
            return False
        if self.dataset is None:  # to find out, a query would have to run twice
            return True
        test = column.unless.format(f"t.{self._database.quoted(column.name)}")
        return bool(self._database.rows(f"SELECT 1 FROM {self._relation.sql} t WHERE {test} LIMIT 1"))

    def odd_texts(self, position: int, with_times: bool) -> Collection[str] | None:
        """See `ListsOddTexts`."""
        test = self._database.not_iso(with_times)
        if test is None or self.dataset is None:
            return None
        if (position, with_times) not in self._odd_texts:
            text = self._database.compared(self._relation.columns[position])
            odd = f"SELECT DISTINCT {text} FROM {self._relation.sql} t WHERE {text} IS NOT NULL AND {test.format(text)}"
            rows = self._database.rows(f"{odd} LIMIT {MOST_ODD_TEXTS + 1}")
            self._odd_texts[position, with_times] = [text for (text,) in rows]
        found = self._odd_texts[position, with_times]
        return found if len(found) <= MOST_ODD_TEXTS else None

    def within(self, bounds: Bounds) -> Source:
        comparable = {
            position: column
            for position, column in enumerate(self._relation.columns)
            if column.is_comparable and self._is_as_declared.get(position)
        }
        condition = condition_for(bounds, comparable, self._database)
        if condition is None:
            return self
        narrowed = copy.copy(self)
        narrowed._condition = condition
        narrowed.skipped_rows = None
        return narrowed

    def skips_any(self) -> bool | None:
        if self._condition is None or self.dataset is None:
            return None
        is_left_out = f"CASE WHEN {self._condition.sql} THEN 0 ELSE 1 END = 1"
        return self._has_more_than(0, f"FROM {self._relation.sql} t WHERE {is_left_out}", self._condition.values)

    def _from(self) -> tuple[str, list[Any]]:
        sql = f"FROM {self._relation.sql} t"
        if self._condition is None:
            return sql, [*self._relation.values]
        return f"{sql} WHERE {self._condition.sql}", [*self._relation.values, *self._condition.values]

    def _count(self, rows: str, values: Sequence[Any]) -> int:
        return int(self._database.rows(f"SELECT count(*) {rows}", values)[0][0])

    def _has_more_than(self, count: int, rows: str, values: Sequence[Any]) -> bool:
        if self._database.has_limit:  # it stops there, however large the table is
            return bool(self._database.rows(f"SELECT 1 {rows} LIMIT 1 OFFSET {count}", values))
        return self._count(rows, values) > count

    # Fetching

    def fetch_wanted(self) -> Source:
        wanted = wanted_columns(self._session, self.names, self._is_data)
        if self._is_data and self._session.wants_rows:
            return self._whole
        if wanted is None or (self._is_data and minds_other_columns(self._session)):
            self._refuse_hidden_columns()
        positions = range(len(self.names)) if wanted is None else wanted
        return self._fetch([position for position in positions if not self._relation.columns[position].refusal])

    def read(self) -> pa.RecordBatchReader:
        return self._whole.read()

    @cached_property
    def _whole(self) -> FetchedRows:
        """For rows that go somewhere else, which must have every value."""
        self._refuse_hidden_columns()
        for column in self._relation.columns:
            if column.refusal:
                raise DataError(column.refusal)
        rows = self._fetch(range(len(self.names)))
        for position in range(len(self.names)):
            if problem := rows.problem_of(position):
                raise DataError(problem)
        return rows

    def _refuse_hidden_columns(self) -> None:
        if self._relation.hides_columns:
            raise DataError(
                f"this run needs every column of {self.dataset}, and the user has the SELECT privilege on only some; "
                "grant it, or check a dq.SqlQuery of those columns"
            )

    def _fetch(self, positions: Sequence[int]) -> FetchedRows:
        announce("fetching the rows")
        columns = self._relation.columns
        shelf = Shelf(Path(tempfile.mkdtemp(dir=self._session.scratch)))
        if positions:
            with closing(self._batches([columns[position] for position in positions])) as batches:
                spooled = list(spool(batches, positions, shelf))
        else:
            spooled = list(only_counted(self._count(*self._from())))
        self.notes = [self._note(sum(piece.size for piece in spooled), len(positions))]
        self._reading.table_is_fetched()
        types = {at: settle(columns[at], [piece.runs[at] for piece in spooled], shelf) for at in positions}
        rows = FetchedRows(columns, types, spooled)
        rows.read_like(self)
        rows.stored_at = self._places
        return rows

    def _note(self, rows: int, columns: int) -> str:
        kind = self._database.kind
        if not columns:
            return f"the rows were counted in {kind}, and none was fetched"
        return (
            f"{rows:,} row{' was' if rows == 1 else 's were'} fetched from {kind}, with {columns} of "
            f"{len(self.names)} column{'s' * (len(self.names) > 1)}, and checked outside it"
        )

    def _batches(self, columns: Iterable[Column]) -> Generator[Batch, None, None]:
        database = self._database
        rows, values = self._from()
        # A query is not counted first, since it would then run twice.
        if self.dataset is not None and self._has_more_than(self._most_rows, rows, values):
            raise self._too_many_rows()
        selected = [column.fetched_as.format(f"t.{database.quoted(column.name)}") for column in columns]
        limit = f" LIMIT {self._most_rows + 1}" if database.has_limit else ""
        started = time.monotonic()
        count = 0
        with database.result(f"SELECT {', '.join(selected)} {rows}{limit}", values) as cursor:
            for batch in database.batches(cursor, len(selected)):
                count += len(batch[0])
                if max(count, database.rows_ahead(cursor)) > self._most_rows:
                    raise self._too_many_rows()
                if database.timeout and time.monotonic() - started > database.timeout.total_seconds():
                    raise timed_out(database.kind)
                yield batch

    def _too_many_rows(self) -> DataError:
        return DataError(
            f"{self.dataset or 'the query'} has over {self._most_rows:,} rows to fetch from {self._database.kind}; "
            "select fewer with `where` or a query, or raise `max_fetched_rows`"
        )
