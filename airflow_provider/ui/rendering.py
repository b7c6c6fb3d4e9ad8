"""Our own pages' templates, with those that add to them what only Airflow knows."""

import base64
import hashlib
from functools import cache
from importlib.resources import files
from typing import Any
from urllib.parse import quote

import jinja2
from markupsafe import Markup

from airflow_provider.ui.plugin import AIRFLOW_ROOT, REPORT_TAB
from airflow_provider.ui.records import TaskKey
from dq_ops.integration.pages import templates

SIGNATURE_ADVICE = (
    "Either the XCom dq_record was changed, or the worker has another [api] secret_key than the API server. "
    "Give both the same key, and the gate's next run will show."
)


@cache
def _templates() -> jinja2.Environment:
    shared = templates()
    loaders = [jinja2.PackageLoader("airflow_provider.ui"), shared.loader]
    return shared.overlay(loader=jinja2.ChoiceLoader(list(filter(None, loaders))))


@cache
def _script() -> dict[str, Markup]:
    """With the hash by which a page's content security policy lets it run."""
    script = files("airflow_provider.ui").joinpath("templates/frame.js").read_text(encoding="utf-8")
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    return {"frame_script": Markup(script), "frame_hash": Markup(f"'sha256-{digest}'")}


def render(template: str, **variables: Any) -> str:
    shared = {"whole": True, "airflow_root": AIRFLOW_ROOT, **_script()}
    return _templates().get_template(template).render(shared | variables)


def message_page(heading: str, advice: str) -> str:
    return render("airflow_message.html", heading=heading, advice=advice)


def task_address(task: TaskKey, tab: str = f"plugin/{REPORT_TAB}") -> str:
    """In Airflow's UI."""
    dag_id, run_id, task_id = (quote(name, safe="") for name in (task.dag_id, task.run_id, task.task_id))
    mapped = f"/mapped/{task.map_index}" if task.map_index >= 0 else ""
    return f"{AIRFLOW_ROOT}/dags/{dag_id}/runs/{run_id}/tasks/{task_id}{mapped}/{tab}".rstrip("/")
