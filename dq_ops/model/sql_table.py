"""A table in a database, as users name it. Its connection says which backend takes it."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True, repr=False)
class SqlTable:
    """A table or a view in PostgreSQL.

    `table` is `name` or `schema.name`; put double quotes around a part that holds a dot. `connection` is a URL, an
    SQLAlchemy engine, or an open SQLAlchemy or psycopg connection, whose transaction the check then shares.
    """

    table: str
    connection: Any

    def __repr__(self) -> str:
        return f"SqlTable({self.table!r})"
