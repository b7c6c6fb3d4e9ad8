"""Real events, through the file transport and to receivers on loopback."""

import json
import logging
import os
import subprocess
import sys
import threading
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

import fsspec
import pandas as pd
import pytest
from support import arrow_table, free_port, to_postgres

import dq_ops as dq
from dq_ops.lineage.client import THREAD
from dq_ops.lineage.datasets import identity
from dq_ops.model.job import Job

ORDERS = {"id": [1, 2, 3, 4], "amount": [10, 20, None, 50], "country": ["NO", "SE", "NO", "CANARY-CELL"]}
PASSING = {"name": "orders", "rules": [{"rule": "unique", "column": "id"}]}
BLOCKING = {"name": "orders", "rules": [{"rule": "not_null", "column": "amount"}]}


@pytest.fixture(autouse=True)
def own_configuration(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    yield
    for name in [name for name in os.environ if name.startswith("OPENLINEAGE")]:  # the client sets some itself
        del os.environ[name]


@pytest.fixture
def orders():
    return pd.DataFrame(ORDERS)


def use_transport(**transport):
    os.environ["OPENLINEAGE__TRANSPORT"] = json.dumps(transport)


@pytest.fixture
def events(tmp_path):
    """Reads what has been sent, as strict JSON."""
    path = tmp_path / "events.jsonl"
    use_transport(type="file", log_file_path=str(path), append=True)
    path.touch()
    return lambda: [json.loads(line, parse_constant=pytest.fail) for line in path.read_text().splitlines()]


@pytest.fixture
def receiver():
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            server.received.append((self.path, json.loads(self.rfile.read(int(self.headers["Content-Length"])))))
            server.keys.add(self.headers["Authorization"])
            server.answering.wait()
            self.send_response(server.status)
            self.end_headers()

        def log_message(self, *args):
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.received, server.keys, server.status, server.answering = [], set(), 200, threading.Event()
    server.url = f"http://127.0.0.1:{server.server_port}"
    server.answering.set()
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    yield server
    server.answering.set()
    wait_for_senders()
    server.shutdown()
    server.server_close()


def wait_for_senders():
    for thread in threading.enumerate():
        if thread.name == THREAD:
            thread.join()


def names(datasets):
    return [(dataset["namespace"], dataset["name"]) for dataset in datasets]


def assertions(event):
    return event["inputs"][0]["inputFacets"]["dataQualityAssertions"]["assertions"]


def cli(*arguments):
    command = [sys.executable, "-c", "from dq_ops.cli import main; main()", "check", *arguments]
    return subprocess.run(command, capture_output=True, text=True, timeout=120)


@pytest.fixture
def files(orders, tmp_path):
    orders.to_csv(tmp_path / "orders.csv", index=False)
    (tmp_path / "suite.yml").write_text(json.dumps(BLOCKING))
    return ["orders.csv", "--suite", "suite.yml"]


@pytest.mark.parametrize(("suite", "end"), [(PASSING, "COMPLETE"), (BLOCKING, "FAIL")])
def test_a_check_is_one_run_that_ends_as_its_verdict(events, orders, suite, end):
    dq.check(orders, suite, partition="2026-01-31")
    first, last = events()
    assert (first["eventType"], last["eventType"]) == ("START", end)
    assert first["run"]["runId"] == last["run"]["runId"]
    assert first["eventTime"] < last["eventTime"]
    assert (last["job"]["namespace"], last["job"]["name"]) == ("default", "dq-ops.orders")
    assert names(first["inputs"]) == names(last["inputs"]) == [("default", "orders")]
    facets = last["run"]["facets"]
    assert {tag["key"]: tag["value"] for tag in facets["tags"]["tags"]}["dq_partition"] == "2026-01-31"
    assert ("1 of 4 rows failed" in facets.get("errorMessage", {}).get("message", "")) == (end == "FAIL")


def test_each_assertion_has_its_rule_column_and_status(events, orders):
    rules = [
        dq.NotNull(column="amount", severity="warn"),
        dq.Unique(columns=["id", "country"], name="key"),
        dq.InRange(column="id", min=0, where="id > 9", name="none"),
        dq.Mean(column="absent", min=0),
    ]
    dq.check(orders, rules)
    found = assertions(events()[-1])
    assert [(a["name"], a["assertion"], a.get("column"), a["severity"], a["status"], a["success"]) for a in found] == [
        ("not_null_amount", "not_null", "amount", "warn", "fail", False),
        ("key", "unique", "id", "error", "pass", True),
        ("key", "unique", "country", "error", "pass", True),
        ("none", "in_range", "id", "error", "skip", False),
        ("mean_absent", "mean", "absent", "error", "error", False),
        ("not_empty", "not_empty", None, "error", "pass", True),
    ]
    assert found[0]["params"] == {"dimension": "completeness", "value": 0.75, "evaluated": 4, "failed": 1}


def test_metrics_are_of_whole_columns_and_the_schema_of_the_whole_table(events, orders):
    rules = [
        *(rule(column="amount", min=0) for rule in (dq.MinValue, dq.MaxValue, dq.Sum)),
        dq.NotNull(column="amount"),
        dq.DistinctCount(column="country", min=0),
        dq.Sum(column="id", min=0, where="country = 'NO'"),
        dq.MaxValue(column="id", min=0, group_by="country"),
        dq.Sum(column="nothing", min=0),
    ]
    dq.check(orders.assign(nothing=float("nan")), rules)
    checked = events()[-1]["inputs"][0]
    metrics = checked["inputFacets"]["dataQualityMetrics"]
    assert metrics["rowCount"] == 4
    assert metrics["columnMetrics"] == {
        "amount": {"min": 10, "max": 50, "sum": 80, "nullCount": 1, "count": 4, "quantiles": {}},
        "country": {"distinctCount": 3, "quantiles": {}},
    }
    fields = [(field["name"], field["type"]) for field in checked["facets"]["schema"]["fields"]]
    assert fields == [("id", "integer"), ("amount", "float"), ("country", "text"), ("nothing", "float")]


def test_a_waiver_says_who_why_and_until_when(events, orders):
    waiver = {"rule": "not_null_amount", "reason": "till outage", "by": "ada", "expires": "2999-01-01T00:00:00Z"}
    dq.check(orders, BLOCKING, waivers=[waiver])
    last = events()[-1]
    waived = assertions(last)[0]
    assert (last["eventType"], waived["success"], waived["params"]["waiver"]) == ("COMPLETE", False, waiver)


@pytest.mark.parametrize(("budget", "written"), [(0.5, ["good", "bad"]), (0.1, ["bad"])])
def test_refs_are_inputs_and_what_was_written_is_output(events, files, orders, tmp_path, budget, written):
    orders.to_parquet("known.parquet")
    refs, job = {"known": "known.parquet", "frame": orders}, Job("load", "shop", refs={"frame": "customers"})
    dq.publish("orders.csv", BLOCKING | {"max_bad_rate": budget}, "good", "bad", refs=refs, lineage=job)
    last = events()[-1]
    checked, *read = names(last["inputs"])
    assert checked == ("file", f"{tmp_path}/orders.csv")
    assert sorted(read) == [("file", f"{tmp_path}/known.parquet"), ("shop", "customers")]
    assert names(last["outputs"]) == [("file", f"{tmp_path}/{name}") for name in written]


def test_s3_is_named_by_bucket_and_key(events, orders, bucket):
    fsspec.filesystem("s3").pipe(f"{bucket}/in/orders.csv", orders.to_csv(index=False).encode())
    dq.publish(f"{bucket}/in/orders.csv", PASSING, good_to=f"{bucket}/lake/orders/")
    last = events()[-1]
    assert names(last["inputs"] + last["outputs"]) == [(bucket, "in/orders.csv"), (bucket, "lake/orders")]


def test_postgresql_is_named_by_server_and_full_name_without_its_password(events, postgres, caplog):
    caplog.set_level(logging.DEBUG)
    table, target = to_postgres(arrow_table(ORDERS), postgres), f"good_{uuid.uuid4().hex}"
    dq.publish(table, PASSING, good_to=dq.SqlTable(target, postgres))
    last, server = events()[-1], f"postgres://127.0.0.1:{urlsplit(postgres).port}"
    assert names(last["inputs"]) == [(server, f"postgres.public.{table.table}")]
    assert names(last["outputs"]) == [(server, f"postgres.public.{target}")]
    assert "CANARY" not in json.dumps(events()) + caplog.text


@pytest.mark.parametrize(
    ("dataset", "expected"),
    [
        ("file:///data/orders/", ("file", "/data/orders")),
        ("s3a://lake/orders/day=1", ("s3://lake", "orders/day=1")),
        ("s3://lake", ("s3://lake", "/")),
        ("gcs://lake/orders", ("gs://lake", "orders")),
        ("hdfs://node:8020/data/orders", ("hdfs://node:8020", "/data/orders")),
        ("postgresql://db/shop.public.orders", ("postgres://db:5432", "shop.public.orders")),
        ("file:/data/orders", ("file", "/data/orders")),
        ("file://localhost/data/orders", ("file", "/data/orders")),
        ("file://nas/data/orders", ("file://nas", "/data/orders")),
        ("dbfs:/mnt/orders/", ("dbfs", "/mnt/orders")),
        ("dbfs:///mnt/orders", ("dbfs", "/mnt/orders")),
        ("dbfs://workspace/mnt/orders", ("dbfs://workspace", "/mnt/orders")),
        ("abfs://box@shop.dfs.core.windows.net/orders", ("abfss://box@shop.dfs.core.windows.net", "/orders")),
        ("wasb://box@shop.blob.core.windows.net/a/b", ("wasbs://box@shop.blob.core.windows.net", "a/b")),
        ("sales:orders", ("ours", "sales:orders")),
        ("warehouse/orders", ("ours", "warehouse/orders")),
    ],
)
def test_other_spellings_land_on_the_conventional_name(dataset, expected):
    assert identity(dataset, "ours") == expected


def test_the_rules_of_a_scan_send_no_cell_value(events):
    usual = {
        "word": ["Canary"] * 30 + ["CANARYBIRD"] * 30,
        "code": [f"CANARY-{n:03}" for n in range(60)],
        "script": [f"金丝雀{n}" for n in range(60)],
        "mail": [f"canary{n}@example.org" for n in range(60)],
        "amount": [str(777000 + n) for n in range(60)],
    }
    odd = {"word": "Canery", "code": "canary 1", "script": "金丝雀", "mail": "canary", "amount": "777 canaries"}
    data = pd.DataFrame({name: [*values, odd[name]] for name, values in usual.items()})

    assert dq.check(data, dq.scan(data).suite).blocked

    sent = json.dumps(events()[-1]["inputs"] + [events()[-1]["run"]["facets"]], ensure_ascii=False).lower()
    assert "not_suspect" in sent
    assert [value for value in ("canar", "caner", "金丝雀", "777000") if value in sent] == []


def test_no_cell_value_is_sent_or_logged(events, orders, caplog):
    caplog.set_level(logging.DEBUG)
    rules = [
        dq.InSet(column="country", values=["NO", "SE"]),
        dq.Mean(column="country", min=0),
        dq.RowCount(min=2, group_by="country"),
        dq.DistinctValues(column="country", exactly=["NO"]),
        dq.MostCommon(column="country", values=["SE"], where="id = 4"),
        dq.Expression(sql="CAST(country AS INTEGER) > 0"),
        dq.MaxValue(column="salary", max=0),
    ]
    suite = dq.Suite(rules=rules, sensitive=["salary"])
    report = dq.check(orders.assign(salary=918273645546), suite, dataset="s3://me:CANARY-KEY@lake/a?token=CANARY")
    assert "CANARY-CELL" in report.to_json()
    assert len(report.problems()) == len(rules)
    sent = json.dumps(events()) + caplog.text
    assert "lake" in sent
    assert not [secret for secret in ("CANARY", "918273645546", "918,273") if secret in sent]


def test_the_parent_is_the_given_one_or_else_the_environments(events, orders):
    parent_id = str(uuid.uuid4())
    os.environ.update(OPENLINEAGE_PARENT_ID=f"airflow://prod/daily.load/{parent_id}", OPENLINEAGE_NAMESPACE="shop")
    dq.check(orders, PASSING)
    dq.check(orders, PASSING, lineage=Job("gate", run_id="run 7", parent=Job("nightly", run_id="manual__1")))
    inherited, given = (event["run"]["facets"]["parent"] for event in events()[1::2])
    assert inherited["run"]["runId"] == parent_id
    assert (inherited["job"]["namespace"], inherited["job"]["name"]) == ("airflow://prod", "daily.load")
    assert given["run"]["runId"] == str(uuid.uuid5(uuid.NAMESPACE_URL, "manual__1"))
    assert (given["job"]["namespace"], given["job"]["name"]) == ("shop", "nightly")


def test_it_can_be_turned_off(events, orders):
    dq.check(orders, PASSING, lineage=False)
    os.environ["OPENLINEAGE_DISABLED"] = "true"
    dq.check(orders, PASSING)
    assert events() == []


@pytest.mark.slow
def test_with_no_configuration_the_client_is_not_even_imported(files):
    code = "import sys, dq_ops; dq_ops.check('orders.csv', 'suite.yml'); assert 'openlineage' not in sys.modules"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")


def test_a_configuration_without_a_transport_prints_no_event(orders, tmp_path, caplog, capsys):
    caplog.set_level(logging.INFO)
    (tmp_path / "openlineage.yml").write_text("tags: {job: {team: data}}")
    dq.check(orders, PASSING)
    assert "eventType" not in caplog.text + "".join(capsys.readouterr())


@pytest.mark.slow
def test_the_cli_reads_openlineage_yml_and_reports_a_blocked_run(files, receiver, tmp_path):
    (tmp_path / "openlineage.yml").write_text(f"transport: {{type: http, url: '{receiver.url}'}}")
    assert cli(*files).returncode == 1
    assert [event["eventType"] for _, event in receiver.received] == ["START", "FAIL"]


def test_http_with_the_usual_variables(orders, receiver):
    os.environ.update(OPENLINEAGE_URL=receiver.url, OPENLINEAGE_API_KEY="key")
    dq.check(orders, PASSING)
    sent = [(path, event["eventType"]) for path, event in receiver.received]
    assert sent == [("/api/v1/lineage", "START"), ("/api/v1/lineage", "COMPLETE")]
    assert receiver.keys == {"Bearer key"}


@pytest.mark.slow
def test_a_receiver_that_hangs_keeps_neither_the_verdict_nor_the_process(files, receiver):
    receiver.answering.clear()
    use_transport(type="http", url=receiver.url, timeout=600)
    done = cli(*files, "--waive", "not_null_amount=known")
    assert (done.returncode, done.stderr.strip()) == (0, "lineage was not sent within 5 seconds")
    assert len(receiver.received) == 1


@pytest.mark.parametrize("fault", ["down", "refusing", "refusing one of several", "misconfigured"])
def test_a_fault_is_a_warning_without_the_password(orders, receiver, caplog, fault):
    caplog.set_level(logging.DEBUG)
    receiver.status, port = 403, free_port() if fault == "down" else receiver.server_port
    http = {"type": "http", "url": f"http://me:CANARY-PASSWORD@127.0.0.1:{port}", "retry": {"total": 0}}
    others = {"refusing one of several": {"type": "composite", "transports": [http]}, "misconfigured": {"type": "x"}}
    use_transport(**others.get(fault, http))
    assert (dq.check(orders, PASSING).status, dq.check(orders, BLOCKING).status) == ("pass", "fail")
    assert any(record.levelname == "WARNING" for record in caplog.records)
    assert "CANARY" not in caplog.text


def test_the_async_transport_logs_no_password(orders, receiver, caplog):
    caplog.set_level(logging.DEBUG)
    receiver.status = 403
    use_transport(type="async_http", url=f"http://me:CANARY-PASSWORD@127.0.0.1:{receiver.server_port}")
    assert dq.check(orders, PASSING).status == "pass"
    assert receiver.received
    assert "CANARY" not in caplog.text
