"""What holds for Delta and Iceberg targets alike. Each is read back by its own library."""

import stat
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pytest
from support.lakes import ANY_ROWS, LAKES, SUITE, open_target, rows

import dq_ops as dq
from dq_ops.backends import Load
from dq_ops.backends.in_memory import ArrowSource

NOON = datetime(2026, 1, 5, 12, 0, 0, 1234)


@pytest.fixture(params=LAKES)
def lake(request, in_tmp_path, monkeypatch):
    return LAKES[request.param](monkeypatch)


@pytest.mark.parametrize("is_partitioned", [True, False])
@pytest.mark.parametrize(
    ("label", "ours", "other"),
    [
        ("2026-01-05", date(2026, 1, 5), date(2026, 1, 6)),
        ("07", 7, -7),
        ("it's \\ 100%", "it's \\ 100%", "it's"),
        ("true", True, False),
        ("-1234567890123456.1", Decimal("-1234567890123456.10"), Decimal("-1234567890123456.11")),
        (NOON.isoformat(), NOON, NOON + timedelta(microseconds=1)),
        (f"{NOON + timedelta(hours=1)}", NOON.replace(tzinfo=UTC), NOON.replace(tzinfo=UTC, microsecond=1233)),
    ],
)
def test_a_users_own_table_is_replaced_by_its_partition_column(lake, label, ours, other, is_partitioned):
    name = "The day.x"
    own = rows(1, 2, 3).append_column(name, pa.array([ours, other, None]))
    lake.create(own, partition_by=name if is_partitioned else None)
    zone = "Europe/Berlin" if getattr(ours, "tzinfo", None) else "UTC"
    new = rows(8, 9).append_column(name, own[name].take([0, 0]))
    for removed in (1, 2):
        assert lake.load(new, {**SUITE, "timezone": zone}, partition=label, partition_column=name) == (2, 0, removed)
        assert lake.stored("x", name) == [(2, other), (3, None), (8, ours), (9, ours)]
    assert lake.read().column_names == ["id", "x", name]


def test_a_table_that_cannot_tell_partitions_apart_needs_overwrite(lake):
    lake.create(rows(1, 2))
    with pytest.raises(dq.DataError, match=r"partition_column.*overwrite=True"):
        lake.load(rows(3), partition="a")
    assert lake.load(rows(3), overwrite=True) == (1, 0, 2)

    lake.load(rows(1), to=lake.address("ours"))
    with pytest.raises(dq.DataError, match="earlier load"):
        lake.load(rows(2), to=lake.address("ours"))
    assert lake.load(rows(2), to=lake.address("ours"), overwrite=True) == (1, 0, 1)


def test_a_replace_voids_the_receipts_of_its_partition(lake):
    def join(data):
        target = open_target(lake.address(), Load("a", False, False, mode="append", addition="fixed"))
        with target.staged(ArrowSource(data)):
            pass
        return target.written.added

    lake.load(rows(1), partition="a")
    assert lake.load(rows(1), partition="a", mode="append") == (0, 0, 0)
    with pytest.raises(dq.DataError, match="with other rows"):
        lake.load(rows(1, 2), partition="a", mode="append")
    assert (join(rows(2)), join(rows(2, 3))) == (1, 0)
    assert lake.load(rows(4), partition="a") == (1, 0, 2)
    assert join(rows(2)) == 1
    assert lake.stored("dq_partition", "x") == [("a", 2), ("a", 4)]


def test_a_receipt_whose_rows_are_gone_is_not_believed(lake):
    how = {"mode": "append", "partition_column": "day"}
    for day in "ab":
        lake.load(rows(1, day=day), partition=day, **how)
    lake.delete("day = 'a'")
    assert lake.load(rows(1, day="a"), partition="a", **how) == (1, 0, 0)
    lake.delete()
    assert [lake.load(rows(2, day="a"), partition="a", **how) for _ in range(2)] == [(1, 0, 0), (0, 0, 0)]


def test_a_retry_looks_for_its_rows_where_nothing_tells_partitions_apart(lake):
    def retry():
        return lake.load(rows(1, 2), mode="append", partition="a")

    lake.create(rows(9, first=9))
    retry()
    lake.delete("x < 9")
    assert [retry(), retry()] == [(2, 0, 0), (0, 0, 0)]
    lake.delete("x = 1")
    with pytest.raises(dq.DataError, match="1 of the 2 have since been changed or deleted"):
        retry()
    lake.correct("lake", 2, 5)  # no row is as it was, but a key is still there
    with pytest.raises(dq.DataError, match="2 of the 2"):
        retry()
    assert lake.stored("id", "x") == [(2, 5), (9, 9)]


def test_a_table_that_we_created_can_be_published_onward(lake):
    lake.load(rows(1, -2, 3), ANY_ROWS, partition="a")
    for mode in ("replace", "append", "upsert"):
        lake.load(lake.address(), to=lake.address(mode), bad_to=lake.address(f"bad_{mode}"), partition="b", mode=mode)
        assert (lake.stored("x", table=mode), lake.stored("dq_partition", table=f"bad_{mode}")) == ([1, 3], ["b"])
    assert lake.stored("dq_partition", table="replace") == ["b", "b"]
    assert lake.read("append").column_names == lake.read("upsert").column_names == ["id", "x"]
    with pytest.raises(dq.DataError, match="leave it out of `key`"):
        lake.load(lake.address(), {**SUITE, "key": ["id", "dq_partition"]}, lake.address("replace"), mode="upsert")


def test_an_upsert_keeps_the_columns_that_the_rows_lack(lake):
    odd = 'a "b`.c'
    lake.create(rows(1, 2, note="kept", **{odd: 0}))
    new = pa.table({"ID": [2, 3, 4, 4], "x": [20.0, 30.0, 1.0, 2.0], odd: [1] * 4})
    assert lake.load(new, mode="upsert", partition="a") == (1, 1, 0)
    assert lake.stored("id", "x", "note", odd) == [(1, 1, "kept", 0), (2, 20, "kept", 1), (3, 30, None, 1)]
    assert lake.load(rows(5, more="new"), mode="upsert", partition="b", new_columns=True) == (0, 1, 0)
    assert lake.stored("x", "note", "more") == [(20, "kept", None), (30, None, None), (5, "kept", "new")]
    assert lake.commits() == 3


def test_an_upsert_creates_its_table_and_finds_keys_finer_than_the_statistics(lake):
    first = pa.table({"id": [NOON], "x": [1]})
    assert lake.load(first, mode="upsert") == (1, 0, 0)
    assert lake.load(first, mode="upsert") == (0, 1, 0)
    assert lake.read().column_names == ["id", "x"]


@pytest.mark.parametrize("mode", ["replace", "append", "upsert"])
def test_a_replay_moves_corrected_rows_from_one_table_to_the_other(lake, mode):
    lake.load(rows(1, -2, 3, -4), bad_to=lake.address("bad"), partition="a", mode=mode)
    lake.correct("bad", -2, 2)
    for _ in range(2):
        dq.replay(
            SUITE,
            good_to=lake.address(),
            bad_from=lake.address("bad"),
            partition="a",
            mode="upsert" if mode == "upsert" else None,
        )
        assert (lake.stored("x"), lake.stored("x", table="bad")) == ([1, 2, 3], [-4])


def test_the_quarantine_beside_a_table_is_as_private_as_the_table(lake):
    lake.create(rows(1))
    Path("lake").chmod(0o700)
    lake.load(rows(1, -1), mode="append", partition="a")
    assert stat.S_IMODE(Path("_dq_bad/lake").stat().st_mode) == 0o700


def test_a_table_as_the_quarantine_takes_any_columns_and_gives_them_back(lake):
    odd = {"x": ["oops"], "ID": [1.5], "t": [time(9)], "ns": pa.array([1], pa.timestamp("ns", "UTC")), "dq_owner": [1]}
    given = {"a": rows(-1), "b": pa.table(odd)}
    for partition, data in given.items():
        dq.publish(data, SUITE, lake.address(), lake.address("bad"), partition=partition)
    assert lake.stored("dq_partition", "x", "x_2", table="bad") == [("a", -1, None), ("b", None, "oops")]

    for partition, data in given.items():
        target = open_target(lake.address("bad"), Load(partition, False, True))
        assert (target.partitions(), target.partition_owner().suite) == (["a", "b"], "orders")
        assert target.partition_rows().to_arrow() == data.append_column("dq_failed_rules", [[["positive"]]])

    with pytest.raises(dq.DataError, match="another `good_to`"):
        dq.publish(rows(1), SUITE, lake.address("other"), lake.address("bad"), partition="a")
    dq.publish(rows(1), SUITE, lake.address(), lake.address("bad"), partition="a")
    assert lake.stored("dq_partition", table="bad") == ["b"]
    with pytest.raises(dq.DataError, match="not a quarantine"):
        dq.publish(rows(1), SUITE, "elsewhere", lake.address(), partition="a", overwrite=True)


def test_a_replace_never_removes_what_another_writer_has_just_added(lake):
    lake.create(pa.concat_tables([rows(1, day="a"), rows(2, day="b")]))
    how = {"partition_column": "day"}
    lake.just_before_the_commit(lambda: lake.load(rows(3, day="b"), partition="b", **how))
    assert lake.load(rows(4, day="a"), partition="a", **how) == (1, 0, 1)

    lake.just_before_the_commit(lambda: lake.append(rows(5, day="a")))
    with pytest.raises(dq.OutageError, match="another writer changed this partition"):
        lake.load(rows(6, day="a"), partition="a", **how)
    assert lake.stored("x") == [3, 4, 5]


@pytest.mark.parametrize("method", ["create", "append"])
def test_two_tries_of_one_append_add_it_once(lake, method):
    if method == "append":
        lake.create(rows())
    lake.just_before_the_commit(lambda: lake.load(rows(1), mode="append", partition="a"))
    assert lake.load(rows(1), mode="append", partition="a") == (0, 0, 0)
    assert lake.stored("x") == [1]


def test_two_upserts_of_one_new_key_add_it_once(lake):
    lake.create(rows())
    lake.just_before_the_commit(lambda: lake.load(rows(1, 2, more=1), mode="upsert", new_columns=True))
    assert lake.load(rows(3), mode="upsert") == (0, 1, 0)
    assert lake.stored("id", "x", "more") == [(1, 3, 1), (2, 2, 1)]
