"""A resource as the connection to a database."""

import dagster as dg
import pytest
import sqlalchemy as sa
from support.dagster_runs import BAD, GOOD, SUITE, failure, source, verdicts

import dq_ops as dq
from dagster_integration import build_asset_checks, checked_asset


class WithUrl(dg.ConfigurableResource):
    url: str


class WithEngine(dg.ConfigurableResource):
    address: str

    def get_engine(self):
        return sa.create_engine(self.address, poolclass=sa.NullPool)


@pytest.fixture
def url(tmp_path, monkeypatch):
    url = f"sqlite:///{tmp_path}/shop.db"
    engine = sa.create_engine(url, poolclass=sa.NullPool)
    BAD.to_sql("orders", engine, index=False)
    GOOD[:3].to_sql("known", engine, index=False)
    monkeypatch.setenv("WAREHOUSE_URL", url)
    return url


RESOURCES = {
    "url": lambda url: url,
    "engine": lambda url: sa.create_engine(url, poolclass=sa.NullPool),
    "resource with a url": lambda url: WithUrl(url=dg.EnvVar("WAREHOUSE_URL")),
    "resource with an engine": lambda url: WithEngine(address=url),
}


@pytest.mark.parametrize("kind", RESOURCES)
def test_tables_and_refs_at_a_resource(deployment, url, kind):
    suite = [*SUITE["rules"], dq.ForeignKey(name="known", column="id", ref="known")]

    @checked_asset(suite, data="table:orders", refs={"known": "table:known"}, connection_resource="warehouse")
    def orders() -> None: ...

    run = deployment.run(orders, resources={"warehouse": RESOURCES[kind](url)})
    assert verdicts(run) == {"positive": False, "unique_id": True, "known": False, "not_empty": True}


def test_a_query_at_a_resource_and_a_table_at_a_variable(deployment, url):
    def query(context):
        return dq.SqlQuery("select * from orders where amount > 0", context.resources.warehouse)

    orders = source(GOOD)
    checks = [
        build_asset_checks(orders, SUITE, data=query, prefix="query_", connection_resource="warehouse"),
        build_asset_checks(orders, SUITE, data=dq.SqlTable("orders", dg.EnvVar("WAREHOUSE_URL"))),
    ]
    found = verdicts(deployment.run(orders, *checks, resources={"warehouse": WithUrl(url=url)}))
    assert (found["query_positive"], found["positive"]) == (True, False)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [({}, "needs a `connection_resource`"), ({"connection_resource": "warehouse"}, "a dict is no connection")],
)
def test_what_is_no_connection_says_so(deployment, keywords, message):
    orders = source(GOOD)
    checks = build_asset_checks(orders, SUITE, data="table:orders", **keywords)
    run = deployment.run(orders, checks, resources={"warehouse": {"password": "CANARY"}})
    assert message in failure(run)
    assert "CANARY" not in deployment.everything_recorded(run)
