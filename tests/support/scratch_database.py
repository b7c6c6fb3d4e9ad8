"""Databases apart from the other tests', so that tables and roles can have short names."""

import uuid
from dataclasses import dataclass
from functools import cache

import dq_ops as dq
from support import query

HAS_ID = [dq.NotNull(column="id")]
ANY_ROWS = [dq.RowCount(min=0)]
BUDGET = {"max_bad_rate": 0.5, "rules": [dq.InRange(column="v", min=0)]}


@dataclass
class Scratch:
    url: str

    def __call__(self, statement):
        return query(f"{self.url}?client_encoding=utf8", statement)

    def table(self, name="t", role="dq"):
        return dq.SqlTable(name, self.url.replace("//dq:", f"//{role}:"))


def new_database(postgres, options=""):
    name = f"d{uuid.uuid4().hex}"
    query(postgres, f"CREATE DATABASE {name} {options}")
    return Scratch(f"{postgres.rpartition('/')[0]}/{name}")


@cache
def _shared_database(postgres):
    if not query(postgres, "SELECT 1 FROM pg_roles WHERE rolname = 'gate'"):
        query(postgres, "CREATE ROLE gate LOGIN")
    return new_database(postgres)


def emptied_database(postgres):
    """Its schema has nothing in it, and the role `gate` may create tables there."""
    db = _shared_database(postgres)
    db("DROP SCHEMA public CASCADE; CREATE SCHEMA public; GRANT ALL ON SCHEMA public TO gate")
    return db
