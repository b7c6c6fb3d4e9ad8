import dagster as dg
import pytest
from dagster._core.definitions.job_base import InMemoryJob
from dagster._core.execution.api import execute_run
from support.dagster_runs import BAD, GOOD, SUITE, failure, source
from support.receivers import webhook

from dagster_integration import build_asset_checks, checked_asset


@pytest.fixture
def hook():
    with webhook() as receiver:
        yield receiver


def test_a_blocked_asset_alerts_once(deployment, hook, monkeypatch):
    monkeypatch.setenv("ALERTS", f"{hook.url}/CANARY")
    to = [f"{hook.url}/500/CANARY", dg.EnvVar("ALERTS")]

    @checked_asset(SUITE, alert_to=to, report_url="https://dq.example/r", retry_policy=dg.RetryPolicy(2))
    def orders():
        return BAD

    run = deployment.run(orders)
    assert not run.success
    assert [post.path for post in hook.posts] == ["/500/CANARY", "/CANARY"]
    assert "positive: 1 of 4 rows failed" in hook.posts[1].text and "https://dq.example/r" in hook.posts[1].text
    recorded = deployment.everything_recorded(run)
    assert "an alert was not sent" in recorded and "CANARY" not in recorded


@pytest.mark.parametrize(("arrives_at", "alerts"), [(2, 0), (3, 1)])
def test_an_outage_is_told_only_after_the_last_retry(deployment, hook, tmp_path, arrives_at, alerts):
    def data(context):
        return GOOD if context.retry_number == arrives_at else tmp_path / "absent.csv"

    orders, retried = source(GOOD), {"retry_policy": dg.RetryPolicy(2)}
    run = deployment.run(orders, build_asset_checks(orders, SUITE, data=data, alert_to=hook.url, op_options=retried))
    assert (run.success, len(hook.posts)) == (not alerts, alerts)
    assert all("absent.csv: no such file" in post.text for post in hook.posts)


def test_an_automatic_retry_of_the_run_is_not_told_again(deployment, hook):
    orders = source(BAD)
    assets = [orders, build_asset_checks(orders, SUITE, alert_to=hook.url)]
    job = dg.Definitions(assets, executor=dg.in_process_executor).resolve_implicit_global_asset_job_def()
    instance = deployment.instance
    first = job.execute_in_process(instance=instance, raise_on_error=False).run_id
    for tags, told in (({"dagster/retry_number": "1"}, 1), ({}, 2)):
        again = instance.create_run_for_job(job, root_run_id=first, parent_run_id=first, tags=tags)
        result = execute_run(InMemoryJob(job), again, instance, raise_on_error=False)
        assert "1 of 4 rows failed" in failure(result)
        assert len(hook.posts) == told


def test_an_owner_hears_once_of_a_failure_and_then_of_its_recovery(deployment, hook, monkeypatch, tmp_path):
    monkeypatch.setenv("TILLS", f"{hook.url}/tills")
    routes = {"tills": dg.EnvVar("TILLS"), "*": f"{hook.url}/others"}
    gate = checked_asset(SUITE | {"owner": "tills"}, name="orders", alert_to=routes, history=tmp_path / "history.db")
    values = iter([BAD, BAD, GOOD, GOOD])
    orders = gate(lambda: next(values))
    told = []
    for _ in range(4):
        deployment.run(orders)
        told.append(len(hook.posts))
    assert (told, {post.path for post in hook.posts}) == ([1, 1, 2, 2], {"/tills"})


@pytest.mark.parametrize("news", ["undelivered", "worse"])
def test_an_automatic_retry_of_the_run_tells_what_nobody_has_heard(deployment, hook, news):
    values = [BAD]
    orders = checked_asset(SUITE, name="orders", alert_to=hook.url)(lambda: values[-1])
    job = dg.Definitions([orders], executor=dg.in_process_executor).resolve_implicit_global_asset_job_def()
    instance = deployment.instance
    if news == "undelivered":
        hook.down.set()
    first = job.execute_in_process(instance=instance, raise_on_error=False).run_id
    hook.down.clear()
    if news == "worse":
        values.append(BAD.assign(id=1))
    for number in "12":
        tags = {"dagster/retry_number": number}
        again = instance.create_run_for_job(job, root_run_id=first, parent_run_id=first, tags=tags)
        execute_run(InMemoryJob(job), again, instance, raise_on_error=False)
        assert len(hook.posts) == 2
