"""What Airflow loads, in every one of its processes. So the pages are imported only at their first request."""

import asyncio
from importlib import import_module
from typing import Any
from urllib.parse import quote, urlsplit

from airflow.sdk import conf
from airflow.sdk.plugins_manager import AirflowPlugin

PREFIX = "/dq-ops"
AIRFLOW_ROOT = urlsplit(conf.get("api", "base_url", fallback="") or "").path.rstrip("/")
ROOT = AIRFLOW_ROOT + PREFIX
REPORT_TAB = "dq-report"


async def pages(scope: Any, receive: Any, send: Any) -> None:
    """An ASGI application. It imports in a thread, since this server also takes the heartbeats of tasks."""
    routes = await asyncio.to_thread(import_module, "airflow_provider.ui.routes")
    await routes.app(scope, receive, send)


def _icon(colour: str) -> str:
    shapes = '<rect x="3" y="3" width="18" height="18" rx="3"/><path d="M3 9h18M8.5 15l2.5 2.5 4.5-5"/>'
    pen = f'fill="none" stroke="{colour}" stroke-width="2" stroke-linecap="round" stroke-linejoin="round"'
    drawing = f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 24 24" {pen}>{shapes}</svg>'
    return f"data:image/svg+xml,{quote(drawing)}"


LABEL = {"name": "Data quality", "icon": _icon("#7487ab"), "icon_dark_mode": _icon("#dfe5f0")}


class DataQualityPlugin(AirflowPlugin):
    name = "dq_ops"
    fastapi_apps = [{"name": "dq-ops", "app": pages, "url_prefix": PREFIX}]  # noqa: RUF012
    external_views = [  # noqa: RUF012
        {
            **LABEL,
            "destination": "task_instance",
            "url_route": REPORT_TAB,
            "href": ROOT + "/report?dag_id={DAG_ID}&run_id={RUN_ID}&task_id={TASK_ID}&map_index={MAP_INDEX}",
        },
        {**LABEL, "destination": "nav", "nav_top_level": True, "url_route": "dq-datasets", "href": ROOT + "/datasets"},
    ]
