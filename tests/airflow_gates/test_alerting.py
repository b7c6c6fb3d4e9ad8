from collections import Counter

import pytest
from support import free_port
from support.receivers import PASSWORD, mail_server, webhook

import dq_ops as dq


@pytest.fixture
def hook():
    with webhook() as receiver:
        yield receiver


def test_a_gate_alerts_once_when_it_has_ended_blocked(airflow, hook):
    run = airflow.run(f"""
        from airflow.sdk.exceptions import AirflowFailException

        def late(ti):
            return HERE / ("good.csv" if ti.try_number > 1 else "absent.csv")

        def leaking():
            raise AirflowFailException(str(987654320 + 1))

        def gate(kind, task_id, data, **more):
            data = HERE / data if isinstance(data, str) else data
            return kind(task_id=task_id, data=data, suite=SUITE, alert_to="{hook.url}/" + task_id, **more)

        gate(DataQualityOperator, "absent", "absent.csv")
        gate(DataQualityOperator, "late", late, alert_conn_id="misspelt")
        gate(DataQualityOperator, "leaking", leaking)
        gate(DataQualityOperator, "unsaved", "bad.csv", report_to=HERE / "bad.csv/report.html")
        waiting = dict(poke_interval=0.05, timeout=0.3)
        gate(DataQualitySensor, "soft", "bad.csv", soft_fail=True, **waiting)
        gate(DataQualitySensor, "deferred", "absent.csv", deferrable=True, **waiting)
        gate(DataQualityBranchOperator, "branch", "bad.csv", if_passed=[], if_blocked=[])
        task.data_quality(task_id="returned", suite=SUITE, alert_to="{hook.url}/returned")(lambda: HERE / "bad.csv")()
        mapped = DataQualityOperator.partial(task_id="mapped", suite=SUITE, alert_to="{hook.url}/mapped")
        mapped.expand(data=[str(HERE / "good.csv"), str(HERE / "bad.csv")])
        DataQualityReportOperator(task_id="unproven", report=HERE / "absent.json", alert_to="{hook.url}/unproven")
    """)
    reasons = {
        "/absent": "absent.csv: no such file",
        "/leaking": "unexpected AirflowFailException",
        "/unsaved": "1 of 3 rows failed",
        "/soft": "1 of 3 rows failed",
        "/deferred": "Gave up after 0.3 seconds",
        "/branch": "1 of 3 rows failed",
        "/returned": "1 of 3 rows failed",
        "/mapped": "partition 2013-02-08[1]",
        "/unproven": "nothing shows that the data was checked",
    }
    assert Counter(post.path for post in hook.posts) == Counter(list(reasons))
    for post in hook.posts:
        assert reasons[post.path] in post.text and f"/tasks{post.path}" in post.text
        assert "987654321" not in post.text
    assert hook.url not in repr(run) and "the Connection misspelt can get no alert" in repr(run)
    assert (run.tries["absent"], run.tries["late"]) == (2, 2)
    assert [run.states[task] for task in ("late", "soft", "branch")] == ["success", "skipped", "success"]


def test_with_a_history_each_owner_hears_once_and_of_the_recovery(airflow, hook, tmp_path):
    for name in ("payments", "others"):
        airflow.connection(name, {"conn_type": "http", "host": f"127.0.0.1/{name}", "port": hook.port})
    gate = """
        DataQualityOperator(
            task_id="gate", data=HERE / "today.csv", suite=SUITE | dict(owner="payments"), dataset="orders",
            history=HERE / "history.db", alert_conn_id={"payments": "payments", "*": "others"},
        )
    """
    for source, posts in (("bad.csv", 1), ("bad.csv", 1), ("good.csv", 2)):
        (tmp_path / "today.csv").write_text((tmp_path / source).read_text())
        airflow.run(gate)
        assert [post.path for post in hook.posts] == ["/payments"] * posts
    assert "BLOCKED" in hook.posts[0].text and "BLOCKED" not in hook.posts[1].text

    # It never reaches the engine, and has nobody to alert.
    broken = """
        DataQualityOperator(task_id="gate", conn_id="absent", table="orders", suite=SUITE, history=HERE / "history.db")
    """
    airflow.run(broken, date="2013-02-09T00:00:00Z")
    (state,) = dq.History(tmp_path / "history.db").overview().datasets
    assert (state.dataset, state.state, state.partition) == ("orders", "failed", "2013-02-09")


def test_alerts_take_connections(airflow, hook, tmp_path):
    with mail_server() as inbox:
        here = {"host": "127.0.0.1", "login": "me", "password": PASSWORD}
        extra = {"disable_ssl": True, "disable_tls": True, "from_email": "airflow@example.org"}
        airflow.connection("mail", here | {"conn_type": "smtp", "port": inbox.port, "extra": extra})
        airflow.connection("down", here | {"conn_type": "http", "port": free_port()})
        airflow.connection("chat", {"conn_type": "http", "host": "127.0.0.1/hooks/CANARY", "port": hook.port})
        airflow.connection("slack", {"conn_type": "slackwebhook", "password": f"{hook.url}/services/CANARY"})
        run = airflow.run("""
            DataQualityOperator(
                task_id="gate", data=HERE / "bad.csv", suite=SUITE,
                on_failure_callback=lambda _: (HERE / "own").touch(),
                report_to=[HERE / "{{ ds }}.json", HERE / "{{ ds }}.html"], report_url="https://dq.example/{{ ds }}",
                alert_conn_id=["unknown", "down", "mail", "chat", "slack"], alert_emails="ops@example.org",
            )
        """)
    (mail,) = inbox.mails
    assert run.failed_at_once() and (tmp_path / "own").exists() and (tmp_path / "2013-02-08.html").exists()
    assert (mail.to, mail.message["From"], inbox.logins) == (["ops@example.org"], "airflow@example.org", ["me"])
    assert [post.path for post in hook.posts] == ["/hooks/CANARY", "/services/CANARY"]
    assert all("https://dq.example/2013-02-08" in told.text for told in (mail, *hook.posts))
    assert run.log.count("an alert was not sent") == run.log.count("the Connection unknown can get no alert") == 1
    assert "CANARY" not in repr(run)
