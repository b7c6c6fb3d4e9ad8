"""Refs from elsewhere, for a database in which a check creates no table. They travel inside each query."""

from collections.abc import Callable

from dq_ops.backends.in_memory import ArrowSource


class SentRefs:
    def __init__(self, as_query: Callable[[ArrowSource], str]) -> None:
        """`as_query` writes a SELECT of the columns that rules have asked for."""
        self._as_query = as_query
        self._refs: dict[str, ArrowSource] = {}

    def add(self, ref: ArrowSource) -> str:
        """Gives its name in SQL."""
        name = f"dq_ops_ref{len(self._refs)}"
        self._refs[name] = ref
        return name

    def put_into(self, sql: str) -> str:
        """The query, with a WITH clause for the refs that it reads."""
        used = [f"{name} AS ({self._as_query(ref)})" for name, ref in self._refs.items() if f"FROM {name} t" in sql]
        return f"WITH {', '.join(used)} {sql}" if used else sql
