"""No spelling of a password reaches a report."""

import subprocess
import sys
from pathlib import Path

import pytest
from support import Inbox, frame

import dq_ops as dq


@pytest.mark.parametrize(
    ("given", "shown"),
    [
        *(
            (f"postgresql://u:{password}@db/d", "postgresql://db/d")
            for password in ("123/zqx", "z@q/x", "z qx#?", "z://qx")
        ),
        ("https://u:123/zqx@example.org/a.csv", "https://example.org/a.csv"),
        ("postgresql://db/d?password=zqx", "postgresql://db/d"),
        ("postgresql:/u:zqx@db/d", "postgresql:/db/d"),
        ("host=db password='z qx' user=u", "host=db password=*** user=u"),
        ("jdbc:sqlserver://db;user=u;password={z qx}", "jdbc:sqlserver://db;user=u;password=***"),
        ("Server=db;PWD=zqx", "Server=db;PWD=***"),
        ("s3://lake/token=7/a@b.csv", "s3://lake/token=7/a@b.csv"),
        ("https://example.org:8080/@scope/a.csv", "https://example.org:8080/@scope/a.csv"),
    ],
)
def test_a_dataset_is_named_without_its_password(given, shown):
    inbox = Inbox()
    assert dq.check(frame(id=[None]), [dq.NotNull(column="id")], dataset=given, alert_to=inbox).dataset == shown
    assert shown in inbox.text


@pytest.mark.parametrize("password", ["zqx", "zqx zqx", "zqx\nzqx", "zqx zqx@zqx zqx"])
@pytest.mark.parametrize(
    "url",
    [
        "postgresql://u:{}@127.0.0.1:1/d",
        "postgresql://u :{}@127.0.0.1:1/d",
        "postgresql:///u:{}@127.0.0.1:1/d",
        "postgresql://u@127.0.0.1:1/d?password={}",
        "postgresql: //u:{}@127.0.0.1:1/d",
        "postgresql//u:{}@127.0.0.1:1/d",
        "mariadb:/u:{}@127.0.0.1:1/d",
        "trino:u:{}@127.0.0.1:1/d",
    ],
)
def test_the_error_for_a_malformed_url_holds_no_password(url, password):
    with pytest.raises(dq.DqError) as raised:
        dq.check(url.format(password), [dq.NotNull(column="id")])
    assert "zqx" not in str(raised.value)


@pytest.mark.parametrize("keyword", ["good_to", "bad_to", "states"])
@pytest.mark.parametrize("given", ["host=127.0.0.1 user=u password=zqx dbname=d#t", "postgresql:/u:zqx@127.0.0.1/d#t"])
def test_a_login_never_becomes_the_name_of_a_file(keyword, given, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    verb = {"good_to": dq.publish, "bad_to": dq.split, "states": dq.check}[keyword]
    with pytest.raises(dq.SuiteError, match="looks like a login") as raised:
        verb(frame(id=[1]), [dq.NotNull(column="id")], partition="p", **{keyword: given})
    assert "zqx" not in str(raised.value)
    assert not [*tmp_path.iterdir()]


def test_a_stray_argument_is_repeated_without_its_password():
    command = [Path(sys.executable).with_name("dq-ops"), "check", "a.csv", "postgresql://u:zqx@db/d", "-s", "s.yml"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 2
    assert "(postgresql://db/d)" in done.stderr
