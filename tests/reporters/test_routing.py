"""Who is told of a failure, how often, and of its end."""

import pandas as pd
import pytest
from support.receivers import mail_server, webhook

import dq_ops as dq
from dq_ops.integration import Origin
from dq_ops.integration.alerts import alert, recipients

RULES = [
    {"rule": "not_null", "column": "card", "owner": "payments", "runbook": "https://wiki.example/cards"},
    {"rule": "not_null", "column": "shop"},
]
SUITE = {"name": "orders", "owner": "sales", "runbook": "https://wiki.example/orders", "rules": RULES}


def orders(card=0, shop=0):
    """With so many values missing."""
    return pd.DataFrame({name: [None] * n + ["x"] * (3 - n) for name, n in {"card": card, "shop": shop}.items()})


@pytest.fixture
def hook():
    with webhook() as receiver:
        yield receiver


def heard(hook):
    found = [f"{post.path[1:]} {post.text.split('*')[1].removeprefix('dq-ops: ')}" for post in hook.posts]
    hook.posts.clear()
    return found


def test_an_alert_names_owners_and_runbooks(hook, tmp_path):
    dq.check(orders(card=1, shop=1), SUITE, alert_to=hook.url)
    with pytest.raises(dq.DataNotFoundError):
        dq.check(tmp_path / "absent.csv", SUITE, alert_to={"sales": hook.url})
    blocked, failed = (post.text for post in hook.posts)
    assert "\n  Owner: payments\n  Runbook: https://wiki.example/cards\n- not_null_shop" in blocked
    for text in (blocked, failed):
        assert text.count("\nOwner: sales\nRunbook: https://wiki.example/orders\n") == 1


@pytest.mark.parametrize(
    ("routes", "missing", "told"),
    [
        ("payments sales *", {"card": 1}, "payments"),
        ("payments sales *", {"shop": 1}, "sales"),
        ("Payments sales *", {"card": 1, "shop": 1}, "Payments sales"),
        ("sales *", {"card": 1}, "sales"),
        ("payments *", {"shop": 1}, "*"),
        ("payments other", {"shop": 1}, "payments other"),
        ("payments all", {"card": 1}, "payments all"),
        ("payments all", {"shop": 1}, "all"),
    ],
)
@pytest.mark.parametrize("as_text", [False, True])
def test_routes(hook, routes, missing, told, as_text):
    def route(owner):
        url = f"{hook.url}/{owner}"
        if owner == "all":
            return url
        return f"{owner}={url}" if as_text else {owner: url}

    dq.check(orders(**missing), SUITE, alert_to=[route(owner) for owner in routes.split()])
    assert [post.path[1:] for post in hook.posts] == told.split()


def test_a_failure_is_told_once_and_so_is_its_end(hook, tmp_path):
    def check(partition="1", **missing):
        routes = {"payments": f"{hook.url}/payments", "sales": f"{hook.url}/sales"}
        dq.check(orders(**missing), SUITE, history=tmp_path / "h.db", partition=partition, alert_to=routes)
        return heard(hook)

    assert check() == []
    assert check(card=1) == ["payments BLOCKED"]
    assert check(card=1) == []
    assert check(card=1, shop=1) == ["sales BLOCKED"]
    assert check(card=2, shop=1) == ["payments BLOCKED"]
    assert check(shop=1) == []
    assert check(card=2, shop=1) == ["payments BLOCKED"]
    assert check("2") == []
    assert check("3", card=2) == ["payments BLOCKED"]
    assert check() == ["payments RECOVERED", "sales RECOVERED"]
    assert check() == []
    assert check(card=2) == ["payments BLOCKED"]
    assert hook.url.encode() not in (tmp_path / "h.db").read_bytes()


def test_only_what_was_delivered_counts_as_told(hook, postgres):
    def check(**missing):
        dq.check(orders(**missing), SUITE, history=postgres, dataset=hook.url[7:], partition="1", alert_to=to)
        return len(heard(hook)), len(inbox.mails)

    with mail_server() as inbox:
        to = [hook.url, f"smtp://127.0.0.1:{inbox.port}?to=ops@example.org"]
        for missing, mails in [({"card": 1}, 1), ({}, 2)]:
            hook.down.set()
            assert check(**missing) == (1, mails)
            hook.down.clear()
            assert [check(**missing), check(**missing)] == [(1, mails), (0, mails)]
    assert inbox.mails[1].message["Subject"].startswith("[dq-ops] RECOVERED: orders")


@pytest.mark.parametrize("partition", [None, "2026-01-05"])
def test_absent_and_then_stale_data(hook, tmp_path, partition):
    def check(now):
        suite = [dq.Freshness(column="at", max_age="1d")]
        dq.check(path, suite, history=tmp_path / "h.db", partition=partition, now=now, alert_to=f"{hook.url}/a")
        return heard(hook)

    path = tmp_path / "orders.csv"
    for _ in range(2):
        with pytest.raises(dq.DataNotFoundError):
            check(None)
    assert heard(hook) == ["a BLOCKED"]
    path.write_text("at\n2026-01-01\n")
    assert [check(now) for now in ("2026-01-05", "2026-01-06", "2026-01-01")] == [["a BLOCKED"], [], ["a RECOVERED"]]


def test_a_reporter_of_ones_own_is_sent_no_report_that_passed(tmp_path):
    class Pager(dq.Reporter):
        def send(self, report):
            pages.append(report.blocked)

    pages = []
    for missing in (1, 1, 0):
        dq.check(orders(missing), SUITE, history=tmp_path / "h.db", partition="1", alert_to=[Pager(), Pager()])
    assert pages == [True, True]


def test_a_history_that_is_down_stops_no_alert(hook, tmp_path):
    report, warnings = dq.check(orders(card=1), SUITE), []
    down = {"history": tmp_path / "absent/h.db", "origin": Origin("dag", "gate")}
    alert(recipients(hook.url), report, None, warnings.append, **down, next_step="Approve it")
    assert "Approve it" in hook.posts[0].text and "may be repeated" in warnings[0]


def test_segments_reach_neither_an_alert_nor_the_history(hook, tmp_path):
    table = pd.DataFrame({"shop": ["CANARY"] * 50 + ["b"] * 150, "card": [None] * 50 + ["x"] * 150})
    report = dq.check(table, SUITE | {"breakdown": ["shop"]}, history=tmp_path / "h.db", alert_to=hook.url)
    assert "CANARY" in str(report["not_null_card"].breakdown)
    assert "CANARY" not in hook.posts[0].text and b"CANARY" not in (tmp_path / "h.db").read_bytes()


@pytest.mark.parametrize("rule", [{"rule": "freshness", "max_age": "1d"}, {"rule": "in_range", "min": "2026-01-02"}])
def test_more_groups_or_other_groups_are_another_failure(hook, tmp_path, rule):
    suite = [rule | {"column": "at", "group_by": ["shop"]}]
    shops = ["CANARY-a", "CANARY-b", "CANARY-c"]
    told = []
    for hour, stale in enumerate(["a", "a", "b", "bc", "bc"]):
        times = pd.to_datetime(["2026-01-01" if shop[-1] in stale else "2026-01-05" for shop in shops])
        run = {"history": tmp_path / "h.db", "partition": "1", "now": f"2026-01-05T0{hour}:00:00Z"}
        dq.check(pd.DataFrame({"shop": shops, "at": times}), suite, alert_to=hook.url, **run)
        told.append(len(hook.posts))
    assert told == [1, 1, 2, 3, 3]
    assert "CANARY" not in "".join(post.text for post in hook.posts)
