"""Every conformance case, inside PostgreSQL."""

import psycopg
from support import query

from dq_ops.conformance.running import run_cases

# PostgreSQL has no type for a struct.
NOT_STORED = {
    "JSON Schema on a struct",
    "nested elements against their parent",
    "nested arrays at depth, keys and metrics",
    "the order of an object's keys does not matter",
    "a struct is as sensitive as its fields",
}


def test_every_case_holds_and_the_schema_is_removed(postgres):
    with psycopg.connect(postgres) as connection:
        others = {result.case: result for result in run_cases(connection) if result.verdict != "agrees"}
    assert [result for result in others.values() if result.verdict != "not stored"] == []
    assert set(others) == NOT_STORED
    assert query(postgres, "SELECT nspname FROM pg_namespace WHERE nspname LIKE 'dq_scratch%'") == []
