"""The routes, and who may see what. Airflow mounts a plugin with no authentication of its own."""

from airflow.api_fastapi.app import get_auth_manager
from airflow.api_fastapi.auth.managers.models.base_user import BaseUser
from airflow.api_fastapi.auth.managers.models.resource_details import DagAccessEntity, DagDetails
from airflow.api_fastapi.core_api.security import GetUserDep, get_user, requires_access_dag
from airflow.models.dag import DagModel
from fastapi import Depends, FastAPI, HTTPException, Request
from fastapi.responses import HTMLResponse

from airflow_provider.ui.datasets_page import datasets_page
from airflow_provider.ui.records import TaskKey
from airflow_provider.ui.rendering import message_page
from airflow_provider.ui.tables import status_of
from airflow_provider.ui.task_page import task_page

HEADERS = {"Cache-Control": "no-store", "Content-Security-Policy": "frame-ancestors 'self'"}

app = FastAPI(openapi_url=None, dependencies=[Depends(get_user)])


@app.exception_handler(HTTPException)
def refusal(request: Request, error: HTTPException) -> HTMLResponse:
    advice = "Log in to Airflow, and open this page again." if error.status_code == 401 else ""
    return HTMLResponse(message_page(error.detail, advice), error.status_code, HEADERS)


@app.get("/report")
def report(user: GetUserDep, dag_id: str, run_id: str, task_id: str, map_index: str = "-1") -> HTMLResponse:
    dag = DagDetails(id=dag_id, team_name=DagModel.get_team_name(dag_id))
    rights = get_auth_manager()
    # With no id, Airflow would answer whether the user may read any DAG at all.
    if not dag_id or not rights.is_authorized_dag(
        method="GET", access_entity=DagAccessEntity.TASK_INSTANCE, details=dag, user=user
    ):
        raise HTTPException(403, "You may not read this DAG's tasks")
    task = TaskKey(dag_id, run_id, task_id, _as_index(map_index))
    status = status_of(task)
    if status is None:
        raise HTTPException(404, "There is no such task instance")
    may_edit = rights.is_authorized_dag(method="PUT", details=dag, user=user)
    return HTMLResponse(task_page(task, status, _readable_dags(user), with_cells=may_edit), headers=HEADERS)


@app.get("/datasets", dependencies=[Depends(requires_access_dag("GET", DagAccessEntity.TASK_INSTANCE))])
def datasets(user: GetUserDep) -> HTMLResponse:
    return HTMLResponse(datasets_page(_readable_dags(user)), headers=HEADERS)


def _readable_dags(user: BaseUser) -> set[str]:
    return get_auth_manager().get_authorized_dag_ids(user=user, method="GET")


def _as_index(given: str) -> int:
    """For a task that is not mapped, Airflow leaves the placeholder in the tab's address."""
    if given in ("-1", "{MAP_INDEX}"):
        return -1
    if not given.isdecimal() or len(given) > 9:
        raise HTTPException(404, "There is no such task instance")
    return int(given)
