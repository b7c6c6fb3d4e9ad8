import dagster as dg
import pytest
from support.dagster_runs import Deployment


def pytest_itemcollected(item):
    for notice in ("PreviewWarning", "BetaWarning"):
        item.add_marker(pytest.mark.filterwarnings(f"ignore::dagster.{notice}"))


@pytest.fixture
def deployment():
    with dg.DagsterInstance.ephemeral(settings={"telemetry": {"enabled": False}}) as instance:
        yield Deployment(instance)
