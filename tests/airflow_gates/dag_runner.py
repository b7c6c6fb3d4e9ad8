"""Runs DAG files with `dag.test()`, a JSON request a line. Airflow takes over a process, so it gets its own."""

import json
import os
import runpy
import sys
from datetime import datetime

replies = os.fdopen(os.dup(1), "w", buffering=1)
os.dup2(2, 1)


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
for line in sys.stdin:
    try:
        reply = run(**json.loads(line))
    except Exception as error:
        reply = {"error": f"{type(error).__name__}: {error}"}
    sys.stdout.flush()
    print(json.dumps(reply), file=replies)
