import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

import dq_ops as dq

MODES = {"poke": "mode='poke'", "reschedule": "mode='reschedule'", "deferrable": "deferrable=True"}


@pytest.fixture(params=MODES)
def run_sensors(request, airflow):
    """Runs tasks that are made with `sensor(task_id, ...)`, in each mode."""
    factory = f"""
        def sensor(task_id, **given):
            usual = dict(suite=SUITE, poke_interval=0.1, timeout=60, {MODES[request.param]})
            return DataQualitySensor(task_id=task_id, **usual | given)
    """
    return lambda tasks: airflow.run(factory + tasks)


def test_it_waits_until_the_data_is_there_and_good(run_sensors, tmp_path):
    run = run_sensors("""
        def delivery():
            with (HERE / "looks").open("a") as looks:
                looks.write(".")
            return HERE / {1: "absent.csv", 2: "bad.csv", 3: "good.csv"}[len((HERE / "looks").read_text())]

        sensor("gate", data=delivery, outlets=[Asset("a")])
    """)
    assert (run.states["gate"], run.tries["gate"]) == ("success", 1)
    assert (tmp_path / "looks").read_text() == "..."
    assert run.summary()["status"] == "pass"
    assert run.asset_events == [{"dq_summary": run.xcoms["gate"]["return_value"]}]
    assert run.last_event()["inputs"][0]["name"] == str(tmp_path / "good.csv")
    assert "outside of the Task Runner" not in run.log


def test_on_timeout_it_says_what_was_still_wrong(run_sensors, tmp_path):
    run = run_sensors("""
        sensor("absent", data=HERE / "absent.csv", timeout=0.2)
        sensor("unmarked", data=HERE / "good.csv", marker="{{ ds }}.done", timeout=0.2)
        sensor("changing", data=HERE / "good.csv", stable_for="1h", timeout=0.2)
        sensor("failing", data=HERE / "bad.csv", timeout=0.2)
        sensor("soft", data=HERE / "absent.csv", timeout=0.2, soft_fail=True)
    """)
    reasons = {
        "absent": "absent.csv: no such file",
        "unmarked": "the marker 2013-02-08.done is absent",
        "changing": "has not yet been seen unchanged for 3600 seconds",
        "failing": "in_range_amount: 1 of 3 rows failed",
    }
    for task, reason in reasons.items():
        assert run.failed_at_once(task)
        assert reason in run.last_event(task)["run"]["facets"]["errorMessage"]["message"]
    assert run.summary("failing")["blocked"] is True
    assert run.states["soft"] == "skipped"
    assert "987654321" not in repr(run)


def test_what_waiting_cannot_mend_fails_at_once(run_sensors):
    run = run_sensors("""
        sensor("rule", data=HERE / "bad.csv", suite=[*SUITE["rules"], {"rule": "not_null", "column": "absent"}])
        sensor("suite", data=HERE / "absent.csv", suite="absent.yml")
        sensor("unwatchable", data=lambda: HERE / "good.csv", stable_for=1)
    """)
    assert all(run.failed_at_once(task) for task in ("rule", "suite", "unwatchable"))
    assert "Waiting" not in run.log


def test_a_pass_counts_only_for_data_that_stayed_as_it_was_read(run_sensors, tmp_path):
    (tmp_path / "_SUCCESS").touch()
    run = run_sensors("""
        def append_once(mean):
            if mean == 20:
                with (HERE / "good.csv").open("a") as file:
                    file.write("4,40\\n")
            return True

        suite = [{"rule": "mean", "column": "amount", "assertion": append_once}]
        sensor("gate", data=HERE / "good.csv", suite=suite, marker="_SUCCESS", stable_for=0.3)
    """)
    assert "the data changed while it was being checked" in run.log
    assert (run.states["gate"], run.summary()["row_count"]) == ("success", 4)


def test_nothing_is_stored_of_a_file_that_changed(airflow, tmp_path):
    run = airflow.run("""
        def keep_growing(_):
            with (HERE / "good.csv").open("a") as file:
                file.write("4,40\\n")
            return True

        DataQualitySensor(
            task_id="gate", data=HERE / "good.csv", suite=[{"rule": "row_count", "assertion": keep_growing}],
            history=HERE / "history.db", states=HERE / "states", report_to=HERE / "report.json",
            poke_interval=0.1, timeout=0.1,
        )
    """)
    assert "the data changed while it was being checked" in run.log
    (gave_up,) = dq.History(tmp_path / "history.db").runs().to_dict("records")
    assert (gave_up["status"], gave_up["row_count"]) == ("error", None)
    assert not (tmp_path / "states").exists() and not (tmp_path / "report.json").exists()


def test_stable_for_sees_a_change_over_http(airflow):
    changes = iter(range(10**6))

    class Changing(BaseHTTPRequestHandler):
        """Each answer has the same size, and neither a date nor a tag."""

        def do_HEAD(self):
            self.send_response(200)
            self.send_header("Content-Length", "14")
            self.end_headers()

        def do_GET(self):
            self.do_HEAD()
            self.wfile.write(b"amount\n%06d\n" % (next(changes) if "changing" in self.path else 1))

    with ThreadingHTTPServer(("127.0.0.1", 0), Changing) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        run = airflow.run(f"""
            for name, timeout in (("changing", 1), ("still", 60)):
                DataQualitySensor(
                    task_id=name, data=f"http://127.0.0.1:{server.server_port}/{{name}}.csv", suite=SUITE,
                    stable_for=0.3, poke_interval=0.1, timeout=timeout,
                )
        """)
        server.shutdown()
    assert run.states == {"changing": "failed", "still": "success"}
