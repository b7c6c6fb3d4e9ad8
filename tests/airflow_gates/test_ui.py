"""The pages inside Airflow, from a real API server below a path, as users with different rights see them."""

import html
import json
import re
import shutil
import subprocess
import sys
import uuid
from contextlib import closing, contextmanager
from importlib.metadata import version
from pathlib import Path
from urllib.parse import quote, urlsplit

import fsspec
import pytest
import requests
from support.browser import chromium

SCENE = Path(__file__).with_name("ui_scene")
ODD_RUN = "try 1+1:2 & <b>=~"  # Airflow itself can store no XCom for a run whose id has ? or #
RUNS = [
    ("payroll", 1, "payroll-run"),
    ("sales", 6, "day-6"),
    ("sales", 7, "day-7"),
    ("sales", 8, "manual__2013-02-08T00:00:00+00:00"),
    ("assorted", 8, ODD_RUN),
    ("payroll", 2, "payroll-rerun"),
    ("decayed", 7, "day-7"),
    ("decayed", 8, "day-8"),
]
BLOCKED = {"dag_id": "sales", "run_id": RUNS[3][2], "task_id": "gate"}
CELLS = ("987654321", "CELL-kiosk", "CELL-shop")  # a sample, a segment and a group

PARTS = ("Website", "Plugins", "Task Instances", "DAG Runs", "DAG Versions", "Task Logs", "XComs", "HITL Detail")
BROWSING = [("can_read", part) for part in PARTS]
WRITING_XCOMS = [("can_create", "XComs"), ("can_edit", "XComs")]
RIGHTS = {
    "admin": [*BROWSING, ("can_read", "DAGs"), ("can_edit", "DAGs")],
    "viewer": [*BROWSING, ("can_read", "DAGs")],
    "seller": [*BROWSING, *WRITING_XCOMS, ("can_read", "DAG:sales"), ("can_edit", "DAG:sales")],
    "editor_elsewhere": [*BROWSING, ("can_read", "DAGs"), ("can_edit", "DAG:payroll")],
    "payer": [*BROWSING, ("can_read", "DAG:payroll")],
    "no_tasks": [("can_read", "DAGs")],
    "no_dags": BROWSING,
}


@pytest.fixture(scope="module")
def server(new_home, postgres, s3_server):
    home = new_home()
    home.url += "/team/airflow"
    home.passwords = {user: user for user in RIGHTS}
    fsspec.filesystem("s3").mkdir(bucket := f"dq-{uuid.uuid4().hex}")
    home.environment |= {
        "AIRFLOW__API__BASE_URL": home.url,
        "AIRFLOW__CORE__AUTH_MANAGER": "airflow.providers.fab.auth_manager.fab_auth_manager.FabAuthManager",
        "AIRFLOW__CORE__XCOM_BACKEND": "airflow.providers.common.io.xcom.backend.XComObjectStorageBackend",
        "AIRFLOW__COMMON_IO__XCOM_OBJECTSTORAGE_PATH": (home.folder / "xcoms").as_uri(),
        "AIRFLOW__COMMON_IO__XCOM_OBJECTSTORAGE_THRESHOLD": "0",
        "AIRFLOW__FAB__UPDATE_FAB_PERMS": "false",
        "AIRFLOW__OPENLINEAGE__DISABLED": "true",
        "AIRFLOW__SCHEDULER__ALLOWED_RUN_ID_PATTERN": ".*",
        "BUCKET": f"s3://lake@{bucket}",
    }
    url = urlsplit(postgres)
    database = {"host": url.hostname, "port": url.port, "schema": url.path[1:]}
    storage = json.dumps({"endpoint_url": s3_server, "region_name": "us-east-1"})
    connections = {
        "history": {"conn_type": "postgres", "login": url.username, "password": url.password, **database},
        "lake": {"conn_type": "aws", "login": "testing", "password": "CANARY-SECRET-KEY", "extra": storage},
    }
    (home.folder / "scene.json").write_text(json.dumps({"rights": RIGHTS, "connections": connections, "runs": RUNS}))
    shutil.copy(SCENE / "gates.py", home.dags)
    (home.folder / "xcoms").mkdir()
    home.environment["HISTORY_URL"] = postgres
    with home.process("stage", SCENE / "stage.py") as stage:
        assert stage.wait() == 0, (home.folder / "stage.log").read_text()
    with home.serving("api-server"):
        yield home


def get(server, path, user=None, token=None, **params):
    token = token or (user and server.token(user))
    with requests.Session() as session:
        session.trust_env = False
        cookies = {"_token": token} if token else {}
        return session.get(f"{server.url}/dq-ops/{path}", params=params, cookies=cookies, allow_redirects=False)


def page(server, path, user, **params):
    response = get(server, path, user, **params)
    assert response.status_code == 200, response.text
    assert response.headers["Cache-Control"] == "no-store"
    return html.unescape(response.text)


def tab(server, task_id, user="admin", **params):
    return page(server, "report", user, dag_id="assorted", run_id=ODD_RUN, task_id=task_id, **params)


def cells_in(text):
    return tuple(cell for cell in CELLS if cell in text)


def days_in_trends(text):
    return sorted(set(re.findall(r"<circle[^>]*><title>2013-02-(\d\d)", text)))


def rows_of(text):
    """Each dataset's task, and the state that its row shows."""
    rows = re.split(r"data-words=", text)[1:]
    return [(re.search(r">(\w+ / [^<]+)</a>", row)[1], re.search(r'class="tag [^>]*>([^<]+)', row)[1]) for row in rows]


@contextmanager
def changed(server, table, column, value, **where):
    """For a while, in Airflow's database."""
    condition = " and ".join(f"{name} = ?" for name in where)
    [(before,)] = server.query(f"select {column} from {table} where {condition}", *where.values())

    def put(value):
        with closing(server.database()) as database, database:
            database.execute(f"update {table} set {column} = ? where {condition}", [value, *where.values()])

    put(value)
    try:
        yield
    finally:
        put(before)


def record_of(server, dag_id, run_id, task_id):
    query = "select value from xcom where key = 'dq_record' and dag_id = ? and run_id = ? and task_id = ?"
    return json.loads(server.query(query, dag_id, run_id, task_id)[0][0])


@pytest.mark.parametrize("path", ["report", "datasets"])
@pytest.mark.parametrize("who", [{}, {"token": "not-a-token"}, {"user": "no_tasks"}, {"user": "no_dags"}])
def test_every_route_needs_a_login_and_the_right_to_read_tasks(server, path, who):
    response = get(server, path, **who, **BLOCKED)
    assert response.status_code in (401, 403)
    assert "orders" not in response.text


@pytest.mark.parametrize("path", ["docs", "redoc", "openapi.json", ""])
def test_there_is_no_other_route(server, path):
    assert get(server, path).status_code == 404


def test_an_editor_sees_samples_segments_groups_and_trends(server):
    shown = page(server, "report", "admin", **BLOCKED, map_index="{MAP_INDEX}")
    assert "<h1>Blocked</h1>" in shown
    assert "38 of 380" in shown
    assert cells_in(shown) == CELLS
    assert days_in_trends(shown) == ["01", "02", "06", "07", "08"]
    assert 'id="notices"' not in shown


@pytest.mark.parametrize("user", ["viewer", "editor_elsewhere"])
def test_cell_values_need_the_right_to_edit_that_dag(server, user):
    shown = page(server, "report", user, **BLOCKED)
    assert "38 of 380" in shown
    assert "only to those who may edit this DAG" in shown
    others = [tab(server, task, user) for task in ("only_html", "remote", "bare", "with_password")]
    assert cells_in("".join([shown, *others, page(server, "datasets", user)])) == ()


def test_no_record_holds_a_cell_value_or_a_password(server):
    records = str(server.query("select value from xcom where key = 'dq_record'"))
    assert "no_refunds" in records
    assert cells_in(records) == ()
    assert "CANARY" not in records


def test_a_dag_that_may_not_be_read_looks_like_one_that_does_not_exist(server):
    task = {"run_id": "payroll-rerun", "task_id": "salaries"}
    assert get(server, "report", "admin", dag_id="payroll", **task).status_code == 200
    answers = [get(server, "report", "seller", dag_id=dag_id, **task) for dag_id in ("payroll", "absent", "~", "")]
    assert {(answer.status_code, answer.text) for answer in answers} == {(403, answers[0].text)}


def test_a_shared_history_shows_nothing_of_other_dags(server):
    report, datasets = page(server, "report", "seller", **BLOCKED), page(server, "datasets", "seller")
    assert cells_in(report) == CELLS
    assert days_in_trends(report) == ["06", "07", "08"]
    assert rows_of(datasets) == [("sales / gate", "blocked")]
    assert not re.search("(?i)payroll|salaries|2013-02-0[12]", report + datasets)


def test_the_list_has_every_dataset_with_the_worst_first(server):
    shown = page(server, "datasets", "viewer")
    rows = rows_of(shown)
    blocked = ["mapped[1]", "bare", "only_html", "replaced", "remote", "with_password", "from_a_job"]
    assert sorted(rows) == sorted(
        [
            *((f"assorted / {task}", "blocked") for task in blocked),
            ("sales / gate", "blocked"),
            ("payroll / salaries", "blocked"),
            ("assorted / never_rendered", "failed to run"),
            ("decayed / once_good", "failed to run"),
            ("assorted / mapped[0]", "passed"),
            ("assorted / retried", "passed"),
        ]
    )
    states = [state for _, state in rows]
    assert states == sorted(states, key=["blocked", "failed to run", "passed"].index)
    assert "payments" in shown
    assert "Gates with no history show only their last run" in shown


def test_a_gate_behind_a_failed_task_has_failed_to_run(server):
    with changed(
        server,
        "task_instance",
        "state",
        "upstream_failed",
        task_id="once_good",
        dag_id="decayed",
        run_id=last_run_of(server, "decayed"),
    ):
        assert ("decayed / once_good", "failed to run") in rows_of(page(server, "datasets", "viewer"))


def last_run_of(server, dag_id):
    return server.query("select run_id from dag_run where dag_id = ? order by logical_date", dag_id)[-1][0]


def test_a_forged_record_opens_nothing(server):
    """The user may write XComs of `sales`, and tries to have the server open the report of `payroll`."""
    own, theirs = record_of(server, **BLOCKED), record_of(server, "payroll", "payroll-rerun", "salaries")
    redirected = own | {"record": own["record"].replace("sales-2013-02-08.json", "latest.json")}
    assert redirected != own
    run = quote(BLOCKED["run_id"], safe="")
    address = f"api/v2/dags/sales/dagRuns/{run}/taskInstances/gate/xcomEntries/dq_record"
    forgeries = [theirs, theirs | {"signature": own["signature"]}, redirected, own | {"signature": "é"}, [1], "text"]
    with changed(server, "xcom", "value", json.dumps(own), key="dq_record", **BLOCKED):
        for forged in forgeries:
            server.api(address, {"value": forged}, "PATCH", user="seller")
            shown = page(server, "report", "seller", **BLOCKED) + page(server, "datasets", "seller")
            assert "record cannot be verified</h1>" in shown
            assert "Datasets of sales may be missing" in shown
            assert cells_in(shown) == ()
            assert "salaries" not in shown
        # The same call with the true record works, so it was the signature that refused the others.
        server.api(address, {"value": own}, "PATCH", user="seller")
        assert cells_in(page(server, "report", "seller", **BLOCKED)) == CELLS


def test_a_report_that_another_dag_has_replaced_is_not_shown(server):
    shown = tab(server, "replaced")
    assert "Another run has replaced the saved report" in shown
    assert "20 of 200" in shown
    assert "salaries" not in shown
    assert cells_in(shown) == ()


def test_with_no_history_or_saved_report_it_shows_the_summary_and_says_what_to_set(server):
    shown = tab(server, "bare")
    for text in ("<h1>Blocked</h1>", "no_refunds", "20 of 200", "payments", "report_to", "history_conn_id"):
        assert text in shown


def test_without_a_report_in_json_it_shows_the_copy_in_the_history(server):
    shown = tab(server, "only_html")
    assert "Pass rates" in shown
    assert "add a .json address" in shown
    assert cells_in(shown) == ("CELL-shop",)


def test_a_bucket_and_a_history_are_opened_through_their_connections(server):
    shown = tab(server, "remote")
    assert cells_in(shown) == CELLS
    assert 'id="notices"' not in shown


def test_a_history_in_a_url_is_opened_without_its_password(server):
    """This server trusts every login."""
    assert "Pass rates" in tab(server, "with_password")


def test_open_waivers_are_listed_for_those_who_may_read_their_dag(server):
    assert "PAYROLL-REASON" in page(server, "datasets", "payer")
    assert "PAYROLL-REASON" not in page(server, "datasets", "seller")


def test_a_gate_on_the_report_of_a_job_shows_it_and_asks_for_no_history(server):
    shown = tab(server, "from_a_job")
    assert cells_in(shown) == CELLS
    assert 'id="notices"' not in shown


def test_files_that_the_server_lacks_leave_the_summary(server, tmp_path):
    names = ("sales-2013-02-08.json", "history.db")
    for name in names:
        shutil.move(server.folder / name, tmp_path)
    try:
        shown, datasets = page(server, "report", "admin", **BLOCKED), page(server, "datasets", "seller")
        assert not (server.folder / "history.db").exists()
    finally:
        for name in names:
            shutil.move(tmp_path / name, server.folder)
    for text in ("38 of 380", "could not read the saved report", "could not read the history"):
        assert text in shown
    assert rows_of(datasets) == [("sales / gate", "blocked")]


def test_each_mapped_task_has_its_own_report(server):
    assert "<h1>Passed</h1>" in tab(server, "mapped", map_index="0")
    assert cells_in(tab(server, "mapped", map_index="1")) == CELLS
    for index in ("2", "-1", "x", "²", "9" * 30):
        task = {"dag_id": "assorted", "run_id": ODD_RUN, "task_id": "mapped", "map_index": index}
        assert get(server, "report", "admin", **task).status_code == 404


def test_a_task_with_no_report_says_why(server):
    assert "<h1>Failed to run</h1>" in tab(server, "never_rendered")
    assert "has checked no data" in page(server, "report", "admin", dag_id="sales", run_id="day-7", task_id="load")


@pytest.mark.parametrize(
    ("state", "says"),
    [
        ("success", None),
        ("awaiting_input", "Waiting for approval"),
        (None, "report of try 2"),
        ("failed", "afterwards"),
    ],
)
def test_the_tab_says_what_became_of_the_task(server, state, says):
    with changed(server, "task_instance", "state", state, task_id="retried"):
        shown = tab(server, "retried")
    assert "<h1>Passed</h1>" in shown
    assert says in shown if says else 'id="task-state"' not in shown


FRAME = 'document.querySelector("iframe").contentDocument'


@contextmanager
def logged_in(server, folder, user):
    with chromium(folder) as browser:
        browser.call("Network.setCookie", name="_token", value=server.token(user), url=server.url)
        yield browser


@pytest.mark.browser
def test_from_the_menu_through_a_search_to_the_tab_in_the_theme_of_airflow(server, tmp_path):
    with logged_in(server, tmp_path, "admin") as browser:
        # Airflow's own choice of theme must win over the system's.
        browser.call("Page.addScriptToEvaluateOnNewDocument", source="localStorage.setItem('theme', 'dark')")
        browser.open(f"{server.url}/dags", dark=False)
        browser.click("Data quality")
        if version("apache-airflow") != "3.3.0":  # later ones change the address once the frame has loaded
            browser.until("location.pathname.endsWith('/dq-ops/datasets')")
        browser.until(f"{FRAME}.querySelector('#search:not([hidden])').focus() ?? true")
        browser.call("Input.insertText", text="mapped[1]")
        browser.until(f"{FRAME}.querySelectorAll('[data-words]:not([hidden])').length === 1")
        browser.ask(f"{FRAME}.querySelector('[data-words]:not([hidden]) a[href*=\"/dags/\"]').click()")
        browser.until(f"{FRAME}.body.innerText.includes('987654321')")
        assert browser.ask("location.pathname").endswith("/tasks/mapped/mapped/1/plugin/dq-report")
        background = f"getComputedStyle({FRAME}.querySelector('.dq')).backgroundColor"
        assert browser.ask(background) == "rgb(23, 29, 44)"
        browser.ask("dispatchEvent(new StorageEvent('storage', {key: 'theme', newValue: 'light'}))")
        browser.until(f"{background} === 'rgb(255, 255, 255)'")


def printed_by(program, home):
    done = subprocess.run([sys.executable, "-c", program], env=home.environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.split()


def test_loading_the_plugin_imports_no_page_and_no_engine(new_home):
    program = """
import sys, airflow.sdk.plugins_manager, airflow_provider
from airflow.sdk import conf
before = set(sys.modules)
import airflow_provider.ui.plugin
print(*sorted(set(sys.modules) - before))
"""
    assert printed_by(program, new_home()) == ["airflow_provider.ui", "airflow_provider.ui.plugin"]


def test_with_no_key_set_a_signature_cannot_be_foreseen(new_home):
    program = """
from airflow_provider.signing import signature
print(signature("text"))
"""
    homes = [new_home(), new_home()]
    for home in homes:
        home.environment.pop("AIRFLOW__API__SECRET_KEY", None)
    assert printed_by(program, homes[0]) != printed_by(program, homes[1])
