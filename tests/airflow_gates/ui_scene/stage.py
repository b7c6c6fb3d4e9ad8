"""Gives an Airflow with FAB its users, Connections and finished runs, in one process."""

import json
import os
import runpy
from datetime import UTC, datetime
from pathlib import Path
from unittest.mock import patch

from airflow.models.connection import Connection
from airflow.models.dagrun import DagRun
from airflow.providers.fab.auth_manager.cli_commands.utils import get_application_builder
from airflow.providers.fab.auth_manager.models.db import FABDBManager
from airflow.utils.session import create_session
from werkzeug.security import generate_password_hash

HERE = Path(os.environ["AIRFLOW_HOME"])
SCENE = json.loads((HERE / "scene.json").read_text())


def add_users():
    with create_session() as session:
        FABDBManager(session).initdb()
    with get_application_builder() as builder:
        for name, rights in SCENE["rights"].items():
            builder.sm.bulk_sync_roles([{"role": name, "perms": rights}])
            quickly_hashed = generate_password_hash(name, "pbkdf2:sha256:1")
            role = builder.sm.find_role(name)
            builder.sm.add_user(name, name, name, f"{name}@example.com", role, hashed_password=quickly_hashed)


def add_connections():
    with create_session() as session:
        session.add_all(Connection(conn_id=name, **fields) for name, fields in SCENE["connections"].items())


def write_orders(name, rows, is_bad):
    lines = ["id,channel,shop,amount,note"]
    for row in range(rows):
        channel = "CELL-kiosk" if row % 10 == 0 else f"web-{row % 3}"
        amount = -987654321 if is_bad and row % 10 == 0 else 10 + row
        shop, note = ("CELL-shop", "") if is_bad and row == 7 else (f"shop-{row % 2}", "fine")
        lines.append(f"{row},{channel},{shop},{amount},{note}")
    (HERE / f"{name}.csv").write_text("\n".join(lines))


def run_dags():
    write_orders("good", 200, is_bad=False)
    write_orders("bad", 200, is_bad=True)
    dags = runpy.run_path(str(HERE / "dags" / "gates.py"))
    for dag_id, day, run_id in SCENE["runs"]:
        write_orders(f"2013-02-{day:02}", 300 + 10 * day, is_bad=day == 8)
        with patch.object(DagRun, "generate_run_id", return_value=run_id):
            dags[dag_id].test(logical_date=datetime(2013, 2, day, tzinfo=UTC))


add_users()
add_connections()
run_dags()
