import uuid

import psycopg
import pytest


@pytest.fixture(params=["sqlite", "postgresql"])
def url(request, tmp_path):
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path}/history.db"
    with psycopg.connect(server := request.getfixturevalue("postgres"), autocommit=True) as connection:
        connection.execute(f"CREATE SCHEMA {(name := f's{uuid.uuid4().hex}')}")
    return f"{server}?options=-csearch_path={name}"
