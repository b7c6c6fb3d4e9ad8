"""`on_blocked="ask"`. The answers go through Airflow's own route, and clears and timeouts through its own code."""

import json
import re
from datetime import UTC, datetime, timedelta

import pandas as pd
import pytest
from support.receivers import webhook

ASKING = """
def gate(task_id, kind=DataQualityOperator, **more):
    \"""With a file and a target of its own.\"""
    usual = dict(data=HERE / f"{task_id}.csv", suite=SUITE, good_to=HERE / f"{task_id}-loaded", on_blocked="ask")
    return kind(task_id=task_id, **usual | more)
"""
CLEAR, TIME_OUT = {"clear": True}, {}


def approve(reason="A refund", user="ana", **fields):
    return {"choice": "Approve", "user": user, "fields": {"reason": reason, **fields}}


def reject(reason="Not today"):
    return approve(reason) | {"choice": "Reject"}


def orders(*amounts):
    return "id,amount\n" + "".join(f"{n},{amount}\n" for n, amount in enumerate(amounts, 1))


def unescaped(form):
    return re.sub(r"\\(.)", r"\1", form["body"])


@pytest.fixture
def loaded(tmp_path):
    def ids(task):
        folder = tmp_path / f"{task}-loaded"
        return sorted(int(value) for file in folder.glob("*.parquet") for value in pd.read_parquet(file)["id"])

    return ids


@pytest.fixture
def play(airflow, tmp_path):
    """Each gate's file has one bad row of three. A step of its script is a move, or a new file and a move."""

    def run(tasks, **scripts):
        for task in scripts:
            (tmp_path / f"{task}.csv").write_text(orders(10, -987654321, 30))

        def person(form):
            step = scripts[form["task"]].pop(0) if scripts[form["task"]] else reject()
            if isinstance(step, tuple):
                (tmp_path / f"{form['task']}.csv").write_text(step[0])
                return step[1]
            return step

        return airflow.run(ASKING + re.sub(r"(?m)^ {8}", "", tasks), person=person)

    return run


def asked(run, task):
    return [form for form in run.forms if form["task"] == task]


def test_an_approval_is_a_waiver_in_the_users_name_and_the_data_is_published(play, loaded):
    before = datetime.now(UTC).replace(microsecond=0)
    with webhook() as hook:
        run = play(
            f"""
        rule = SUITE["rules"][0] | dict(name="amount ![x](y)", owner="payments")
        owned = dict(name="orders", runbook="https://wiki.example/orders", rules=[rule])
        told = dict(alert_to="{hook.url}", history=HERE / "history.db", outlets=[Asset("orders")])
        gate("gate", suite=owned, **told) >> EmptyOperator(task_id="load")
        gate("whole", approvers=["bo"])
        """,
            gate=[approve(by="the boss", up_to=1000, load_rows="no")],
            whole=[approve(), approve(user="bo", load_rows=True)],
        )
    assert set(run.states.values()) == {"success"} and run.tries["gate"] == 1
    assert (loaded("gate"), loaded("whole")) == ([1, 3], [1, 2, 3])
    assert run.summary("whole")["problems"][0]["waived"]["by"] == "bo"

    (form,) = asked(run, "gate")
    for expected in ("1 of 3 rows failed", "payments", "](https://wiki.example/orders)"):
        assert expected in unescaped(form)
    assert "![x](y)" not in form["body"] and list(form["params"]) == ["reason", "load_rows", "new_level"]

    waiver = run.summary()["problems"][0]["waived"]
    expires = datetime.fromisoformat(waiver.pop("expires"))
    assert before <= expires - timedelta(days=2) <= datetime.now(UTC)
    bound = {"rule": "amount ![x](y)", "partition": "2013-02-08", "up_to": 1, "out_of": 3}
    assert waiver == bound | {"by": "ana", "reason": "A refund"}
    assert [event["dq_summary"]["status"] for event in run.asset_events] == ["warn"]
    assert run.last_event()["eventType"] == "COMPLETE" and "A refund" in json.dumps(run.last_event())

    waiting, recovered = hook.posts
    assert "1 of 3 rows failed" in waiting.text and "/tasks/gate/required_actions" in waiting.text
    assert "BLOCKED" not in recovered.text
    assert "payments" in run.log and "https://wiki.example/orders" in run.log
    assert "987654321" not in repr(run) + waiting.text


def test_anything_but_an_approval_of_this_failure_blocks(play, loaded, tmp_path):
    with webhook() as hook:
        run = play(
            f"""
        for name in ("rejected", "blank", "worse"):
            gate(name, alert_to="{hook.url}/" + name)
        gate("late", approval_timeout=timedelta(milliseconds=1), alert_to="{hook.url}/late")
        gate("different", suite=SUITE | dict(rules=[*SUITE["rules"], dict(rule="not_null", column="amount")]))
        gate("broken", suite=SUITE | dict(rules=[*SUITE["rules"], dict(rule="not_null", column="absent")]))
        gate("reshaped", suite=[dict(rule="schema", required=["id", "price"])])
        """,
            rejected=[(orders(1, 2, 3), reject())],
            blank=[approve(" \u200b\n")],
            worse=[(orders(10, -1, -1, 5, 5, 5, 5), approve())],
            late=[TIME_OUT],
            different=[(orders(10, "", 30), approve())],
            broken=[],
            reshaped=[("price,amount\n1,2\n", approve())],
        )
    for task in run.states:
        assert run.failed_at_once(task) and loaded(task) == [], task
        assert len(asked(run, task)) == (task != "broken")
    for said in ("Rejected by ana: Not today", "ana gave no reason", "Nobody approved in time", "no waiver can cover"):
        assert said in run.log
    assert sorted(post.path for post in hook.posts) == ["/blank", "/late", "/rejected", "/worse", "/worse"]
    rejected = run.last_event("rejected")
    assert rejected["eventType"] == "FAIL" and "in_range_amount" in json.dumps(rejected["inputs"])


def test_as_many_failures_elsewhere_are_not_what_was_approved(play, loaded):
    run = play(
        """
        gate("other_row")
        gate("moved")
        gate("other_group", suite=[dict(rule="mean", column="amount", min=0, group_by=["id"])])
        budget = dict(max_bad_rate=0.1, rules=[*SUITE["rules"], dict(rule="not_null", column="amount")])
        gate("other_rule", suite=budget)
        """,
        other_row=[(orders(-5, 20, 30), approve(load_rows=True))],
        moved=[(orders(10, 20, -987654321), approve(load_rows=True))],
        other_group=[(orders(-987654321, 20, 30), approve())],
        other_rule=[(orders(10, "", 30), approve(load_rows=True))],
    )
    assert {task: loaded(task) for task in run.states if loaded(task)} == {"moved": [1, 2, 3]}
    for said in ("is for other rows", "is for other groups", "allow 0 failures of not_null_amount"):
        assert said in run.log


def test_an_alert_that_was_not_delivered_is_sent_when_the_wait_ends(play):
    with webhook() as hook:
        play(f'gate("gate", alert_to="{hook.url}/503")', gate=[reject()])
    assert ["required_actions" in post.text for post in hook.posts] == [True, False]


def test_a_clear_asks_again_and_a_retry_does_not(play, loaded):
    run = play(
        """
        def down_once_approved(ti):
            if ti.try_number == 1 and ti.xcom_pull(task_ids=ti.task_id, key="dq_summary"):
                raise ConnectionError
            return HERE / "outage.csv"

        gate("outage", data=down_once_approved)
        for name in ("same", "milder", "worse"):
            gate(name)
        """,
        outage=[approve()],
        same=[approve() | CLEAR, reject()],
        milder=[(orders(10, -1, 30, 40), CLEAR), approve()],
        worse=[(orders(-1, -1, 30), approve() | CLEAR), approve()],
    )
    assert {task: (state, len(asked(run, task)), loaded(task)) for task, state in run.states.items()} == {
        "outage": ("success", 1, [1, 3]),
        "same": ("failed", 2, []),
        "milder": ("success", 2, [1, 3, 4]),
        "worse": ("failed", 1, []),
    }
    assert set(run.tries.values()) == {2}
    assert run.summary("outage")["problems"][0]["waived"]["by"] == "ana"
    assert "Airflow would show the form of an earlier try" in run.log


def test_every_kind_of_gate_can_ask(play, tmp_path):
    (tmp_path / "old.csv").write_text("at\n2020-01-01T00:00:00Z\n")
    run = play(
        """
        gate("stale", data=HERE / "old.csv", suite=[dict(rule="freshness", column="at", max_age="1d")])
        task.data_quality(task_id="returned", suite=SUITE, on_blocked="ask")(lambda: str(HERE / "bad.csv"))()
        mapped = DataQualityOperator.partial(task_id="mapped", suite=SUITE, on_blocked="ask")
        mapped.expand(data=[str(HERE / "bad.csv")] * 2)
        branch = gate("branch", DataQualityBranchOperator, if_passed="load", if_blocked="hold")
        branch >> [EmptyOperator(task_id="load"), EmptyOperator(task_id="hold")]
        """,
        stale=[approve()],
        returned=[approve()],
        mapped=[approve(), reject()],
        branch=[reject()],
    )
    approved, rejected = (f"mapped[{form['map_index']}]" for form in asked(run, "mapped"))
    assert {task for task, state in run.states.items() if state != "success"} == {rejected, "load"}
    assert run.summary(approved)["problems"][0]["waived"]["partition"] == approved.replace("mapped", "2013-02-08")
    assert run.xcoms["returned"]["return_value"] == str(tmp_path / "bad.csv")
    assert "failing rows included" in asked(run, "returned")[0]["body"]


@pytest.mark.parametrize("wrong", ['on_blocked="wait"', "approvers=[]", 'approval_timeout="1h"'])
def test_a_wrong_argument_is_refused_when_the_dag_is_parsed(play, wrong):
    with pytest.raises(RuntimeError, match=f"ValueError: `{wrong.partition('=')[0]}`"):
        play(f'gate("gate", {wrong})')
