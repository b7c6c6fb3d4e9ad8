"""No spelling of a password reaches a report."""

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
