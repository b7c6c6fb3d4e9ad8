"""Alerts, against a real SMTP server and an HTTP receiver."""

import base64
import logging
import ssl
import subprocess
import sys
import time
from contextlib import nullcontext
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import quote

import pandas as pd
import pytest
from support import free_port
from support.receivers import PASSWORD, mail_server, webhook

import dq_ops as dq
from dq_ops.integration import link_to
from dq_ops.storage.places import StoredPath

GOOD = pd.DataFrame({"shop": ["a", "b"], "code": ["ok", "ok"]})
BAD = pd.DataFrame({"shop": ["CANARY-SHOP", "b"], "code": ["CANARY-CODE", "ok"]})
SUITE = {"name": "orders", "rules": [{"rule": "in_set", "column": "code", "values": ["ok"], "group_by": "shop"}]}
LOGIN = f"me:{quote(PASSWORD, safe='')}@"


@pytest.fixture
def hook():
    with webhook() as receiver:
        yield receiver


@pytest.fixture
def inbox():
    with mail_server() as server:
        yield server


def smtp(inbox, login="", query="to=ops@example.org", scheme="smtp"):
    return f"{scheme}://{login}127.0.0.1:{inbox.port}?{query}"


def test_a_blocked_run_is_told_with_a_link_and_no_cells(hook, inbox, tmp_path):
    class Own(dq.Reporter):
        def send(self, report):
            heard.append(report)

    heard, page = [], tmp_path / "report.html"
    to = [smtp(inbox, query="to=ops+dq@example.org,b@example.org&from=dq@example.org"), hook.url, Own()]
    assert not dq.check(GOOD, SUITE, alert_to=to).blocked
    assert not dq.check(BAD, [SUITE["rules"][0] | {"severity": "warn"}], alert_to=to).blocked
    assert not (hook.posts or inbox.mails or heard)

    dq.check(BAD, SUITE, alert_to=to, partition="2026-01-05", report_to=[tmp_path / "report.json", page])
    (mail,), (post,), (own,) = inbox.mails, hook.posts, heard
    assert (mail.to, mail.message["From"]) == (["ops+dq@example.org", "b@example.org"], "dq@example.org")
    assert mail.message["Subject"] == "[dq-ops] BLOCKED: orders 2026-01-05"
    for text in (mail.text, post.text):
        assert "1 of 2 rows failed" in text and str(page) in text
    assert own.link == str(page)
    assert "CANARY" not in mail.text + post.text + own.to_json()
    assert "CANARY-SHOP" in page.read_text()


def test_the_link_is_a_web_address_where_there_is_one(hook, bucket):
    dq.check(BAD, SUITE, alert_to=hook.url, report_to=f"{bucket}/a b.html")
    dq.check(BAD, SUITE, alert_to=hook.url, report_url="https://me:CANARY@dq.example/r?a=1&b=x|y>")
    assert [post.text.splitlines()[-1] for post in hook.posts] == [
        f"The report: `{bucket}/a b.html`",  # which is not at Amazon
        "<https://dq.example/r?a=1&amp;b=x%7Cy%3E|Open the report>",
    ]


@pytest.mark.parametrize(
    ("endpoint", "link"),
    [
        ("https://s3.eu-west-1.amazonaws.com", "https://console.aws.amazon.com/s3/object/lake?prefix=a%20b.html"),
        ("https://amazonaws.com.example", "s3://lake/a b.html"),
        ("http://127.0.0.1:9000", "s3://lake/a b.html"),
    ],
)
def test_only_amazons_own_endpoint_gets_a_link_to_its_console(endpoint, link):
    store = SimpleNamespace(s3=SimpleNamespace(meta=SimpleNamespace(endpoint_url=endpoint)))
    assert link_to(StoredPath(store, "lake/a b.html", "s3://lake/a b.html")) == link


def test_a_busy_webhook_is_tried_again_when_it_says(hook, caplog):
    started = time.monotonic()
    dq.check(BAD, SUITE, alert_to=f"{hook.url}/busy/1/1")
    assert time.monotonic() - started >= 1
    dq.check(BAD, SUITE, alert_to=f"{hook.url}/busy/2/soon")
    assert (len(hook.posts), caplog.messages) == (2 + 3, [])


@pytest.mark.parametrize(("wait", "tries"), [("3600", 1), (quote("Fri, 01 Jan 2100 00:00:00 GMT"), 1), ("0", 3)])
def test_a_busy_webhook_is_given_up_within_the_time_limit(hook, caplog, monkeypatch, wait, tries):
    monkeypatch.setattr("dq_ops.reporters.alerts.PATIENCE", 1.7)  # room for pauses of 0.25 and 0.5, but not then 1
    assert dq.check(BAD, SUITE, alert_to=f"{hook.url}/busy/99/{wait}").blocked
    assert len(hook.posts) == tries and caplog.messages[0].endswith("HTTPError 429")


def test_every_way_of_being_blocked_is_one_alert(hook, tmp_path):
    class Broken(dq.Reporter):
        def send(self, report):
            raise KeyError("CANARY")

    (tmp_path / "file").touch()
    table = dq.SqlTable("orders", f"postgresql://me:CANARY@127.0.0.1:{free_port()}/db")
    runs = [
        (lambda **to: dq.split(BAD, SUITE, **to), None, "1 of 2 rows failed"),
        (lambda **to: dq.publish(BAD, SUITE, tmp_path / "good.csv", **to), None, "1 of 2 rows failed"),
        (lambda **to: dq.split(BAD, [dq.NotNull(column="typo")], **to), dq.BlockedError, "typo: could not run"),
        (lambda **to: dq.check(tmp_path / "absent.csv", SUITE, **to), dq.DataNotFoundError, "absent.csv: no such file"),
        (lambda **to: dq.check(GOOD, tmp_path / "absent.yml", **to), dq.DqError, "absent.yml: no such file"),
        (lambda **to: dq.check(table, SUITE, **to), dq.OutageError, "could not run"),
        (lambda **to: dq.check(BAD, SUITE, report_to=tmp_path / "file/r", **to), None, "1 of 2 rows failed"),
        (lambda **to: dq.check(GOOD, SUITE, report_to=Broken(), **to), KeyError, "but then: unexpected KeyError"),
    ]
    for run, error, words in runs:
        with pytest.raises(error) if error else nullcontext():
            run(alert_to=[hook.url, hook.url])
        (post,) = hook.posts
        assert words in post.text and "CANARY" not in post.text and "The report" not in post.text
        hook.posts.clear()


def test_an_outage_changes_no_verdict_and_stops_no_other_alert(hook, inbox, caplog, monkeypatch):
    monkeypatch.setattr("dq_ops.reporters.alerts.PATIENCE", 1)
    caplog.set_level(logging.DEBUG)
    caplog.set_level(logging.CRITICAL, "mail.log")  # the server's own
    caplog.handler.setLevel(logging.DEBUG)
    outages = {
        f"http://127.0.0.1:{free_port()}/CANARY": "ConnectionRefusedError",
        f"{hook.url}/500/CANARY": "HTTPError 500",
        f"{hook.url}/302/CANARY": "HTTPError 302",
        f"{hook.url}/silent/CANARY": "TimeoutError",
        f"smtp://127.0.0.1:{free_port()}?to=a@example.org": "ConnectionRefusedError",
        smtp(inbox, "me:CANARY-wrong@", "to=a@example.org&tls=none"): "SMTPAuthenticationError 535",
        smtp(inbox, query="to=a@example.org,nobody@example.org"): "refused nobody@example.org",
    }
    assert dq.check(BAD, SUITE, alert_to=[*outages, f"{hook.url}/last"]).status == "fail"
    errors = [record.getMessage() for record in caplog.records if record.name.startswith("dq_ops")]
    assert all(error.endswith(cause) for error, cause in zip(errors, outages.values(), strict=True)), errors
    assert hook.posts[-1].path == "/last"
    assert "CANARY" not in caplog.text


def test_a_password_travels_only_over_tls_that_is_trusted(inbox, tmp_path, monkeypatch, caplog):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    request = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*request.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True)
    (context := ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)).load_cert_chain(certificate, key)
    with mail_server(tls_context=context) as upgrading, mail_server(ssl_context=context) as encrypted:
        to = [smtp(inbox, LOGIN), smtp(upgrading, LOGIN), smtp(encrypted, LOGIN, scheme="smtps")]
        dq.check(BAD, SUITE, alert_to=to)
        assert not (inbox.logins or upgrading.logins or encrypted.logins)
        assert "offers no TLS" in caplog.text and "SSLCertVerificationError" in caplog.text

        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        dq.check(BAD, SUITE, alert_to=to)
    assert [mail.encrypted for mail in (*inbox.mails, *upgrading.mails, *encrypted.mails)] == [True, True]
    assert (inbox.logins, upgrading.logins, encrypted.logins) == ([], ["me"], ["me"])


def test_a_webhook_may_have_a_login(hook):
    dq.check(BAD, SUITE, alert_to=hook.url.replace("//", f"//{LOGIN}"))
    assert base64.b64decode(hook.posts[0].headers["Authorization"].removeprefix("Basic ")).decode() == f"me:{PASSWORD}"


def test_names_stay_text(hook, inbox):
    name = "é\r\nBcc: x@example.org =?utf-8?q?=0AX-Added:_1?= ``` <!channel> <https://example.org|a> &"
    dq.check(
        pd.DataFrame({name: [None]}),
        [dq.NotNull(column=name, name=name)],
        dataset=name,
        alert_to=[smtp(inbox), hook.url],
    )
    (mail,), (post,) = inbox.mails, hook.posts
    assert (mail.to, mail.message["Bcc"], mail.message["X-Added"]) == (["ops@example.org"], None, None)
    assert r"é\r\nBcc: x@example.org" in mail.message["Subject"] and "\n" not in mail.message["Subject"]
    _, inside, after = post.text.split("```")
    assert "&lt;!channel&gt;" in inside and "<" not in post.text and after == ""


def test_many_long_problems_fit_one_message(hook):
    rules = [dq.RowCount(name=f"r{number}_{'x' * 100}", min=5) for number in range(50)]
    dq.check(GOOD, rules, dataset="y" * 5000, alert_to=hook.url)
    (post,) = hook.posts
    assert len(post.text) < 4000
    assert f"and {50 - post.text.count('- r')} more" in post.text and "yyy" in post.text


@pytest.mark.parametrize(
    "address",
    [
        *("", "ops@example.org", "CANARY", "ftp://127.0.0.1/CANARY", "smtp://me:CANARY@127.0.0.1", print),
        *("http://127.0.0.1/CANARY http://127.0.0.1/b", "http://127.0.0.1/CANARYé", dq.LogReporter),
        *({"team": "CANARY"}, {"team": []}, {"http://127.0.0.1/CANARY": "team"}, "team=ftp://127.0.0.1/CANARY"),
        "smtp://:CANARY@127.0.0.1?to=a@b.org",
        *("smtp://me:CANARY/x@127.0.0.1?to=a@b.org", "smtp://me:CANARY#@127.0.0.1?to=a@b.org"),
        *("smtp://127.0.0.1?to=a@b.org&cc=c@b.org", "smtp://127.0.0.1?to=a@b.org&tls=no", "smtp://127.0.0.1?to=ops"),
    ],
)
def test_a_wrong_address_is_refused_on_a_good_day(address):
    with pytest.raises(dq.SuiteError) as raised:
        dq.check(GOOD, SUITE, alert_to=address)
    assert "CANARY" not in str(raised.value)


@pytest.mark.slow
def test_the_command_takes_its_secret_from_the_environment(hook, tmp_path, monkeypatch):
    BAD.to_csv(tmp_path / "bad.csv")
    (tmp_path / "suite.yml").write_text(dq.Suite(**SUITE).to_yaml())
    monkeypatch.setenv("DQ_OPS_ALERT_TO", f"{hook.url}/503/CANARY {hook.url}/up")
    command = [Path(sys.executable).with_name("dq-ops"), "check", "bad.csv", "-s", "suite.yml"]
    command += ["--report-to", "r.html", "--report-url", "https://dq.example/r.html"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (1, "an alert was not sent: the webhook at 127.0.0.1: HTTPError 503\n")
    assert hook.posts[1].text.endswith("<https://dq.example/r.html|Open the report>")
