"""Runs DAG files with `dag.test()`, a JSON request a line. Airflow takes over a process, so it gets its own."""

import json
import os
import runpy
import sys
import time
from contextlib import suppress
from datetime import datetime

replies = os.fdopen(os.dup(1), "w", buffering=1)
os.dup2(2, 1)


def let_people_answer():
    """Between two tasks, the test is shown each form that waits. Its moves go through Airflow's own code."""
    from airflow.models.dagrun import DagRun
    from airflow.utils.session import create_session

    update_state = DagRun.update_state

    def after_answers(dag_run, *, session, **options):
        for task in dag_run.get_task_instances(state=["awaiting_input"], session=session):
            with create_session(scoped=False) as own:
                attend_to(own.get(type(task), task.id), own)
            session.expire_all()
        return update_state(dag_run, session=session, **options)

    DagRun.update_state = after_answers


def attend_to(task, session):
    from airflow.api_fastapi.app import init_auth_manager
    from airflow.api_fastapi.auth.managers.simple.user import SimpleAuthManagerUser
    from airflow.api_fastapi.core_api.datamodels.hitl import UpdateHITLDetailPayload
    from airflow.api_fastapi.core_api.routes.public.hitl import update_hitl_detail
    from airflow.jobs.job import Job
    from airflow.jobs.scheduler_job_runner import SchedulerJobRunner
    from airflow.models.hitl import HITLDetail
    from airflow.models.taskinstance import clear_task_instances
    from fastapi import HTTPException

    detail = session.get(HITLDetail, task.id)
    form = {key: getattr(detail, key) for key in ("subject", "body", "params", "assignees")}
    print(json.dumps({"form": form | {"task": task.task_id, "map_index": task.map_index}}), file=replies)
    move = json.loads(sys.stdin.readline())
    if "choice" in move:
        payload = UpdateHITLDetailPayload(chosen_options=[move["choice"]], params_input=move["fields"])
        user = SimpleAuthManagerUser(username=move["user"], role="admin")
        init_auth_manager()
        with suppress(HTTPException):  # the form goes on waiting
            update_hitl_detail(task.dag_id, task.run_id, task.task_id, payload, user, session, task.map_index)
    if move.get("clear"):
        clear_task_instances([task], session, dag_run_state=False)
    while not move and task.state == "awaiting_input":
        time.sleep(0.05)
        SchedulerJobRunner(Job()).check_awaiting_input_timeouts(session=session)


def run(path, date, conf, environment):
    from airflow.models.asset import AssetEvent
    from airflow.models.xcom import XComModel
    from airflow.utils.session import create_session
    from sqlalchemy import select

    os.environ.update(environment)
    try:
        dag_run = runpy.run_path(path)["dag"].test(logical_date=date and datetime.fromisoformat(date), run_conf=conf)
    finally:
        for name in environment:
            del os.environ[name]

    def name(row):
        return row.task_id + (f"[{row.map_index}]" if row.map_index >= 0 else "")

    with create_session() as session:
        tasks = dag_run.get_task_instances(session=session)
        xcoms = {name(task): {} for task in tasks}
        for xcom in session.scalars(select(XComModel).filter_by(dag_id=dag_run.dag_id, run_id=dag_run.run_id)):
            xcoms[name(xcom)][xcom.key] = xcom.value
        events = select(AssetEvent).filter_by(source_dag_id=dag_run.dag_id, source_run_id=dag_run.run_id)
        return {
            "id": dag_run.run_id,
            "run_after": dag_run.run_after.isoformat(),
            "states": {name(task): task.state for task in tasks},
            "tries": {name(task): task.try_number for task in tasks},
            "xcoms": xcoms,
            "asset_events": [event.extra for event in session.scalars(events)],
        }


sys.path.append(os.environ["AIRFLOW__CORE__DAGS_FOLDER"])
let_people_answer()
for line in sys.stdin:
    try:
        reply = run(**json.loads(line))
    except Exception as error:
        reply = {"error": f"{type(error).__name__}: {error}"}
    sys.stdout.flush()
    print(json.dumps(reply), file=replies)
