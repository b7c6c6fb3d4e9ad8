import pytest
from support.lakes import Iceberg


@pytest.fixture
def lake(in_tmp_path, monkeypatch):
    return Iceberg(monkeypatch)
