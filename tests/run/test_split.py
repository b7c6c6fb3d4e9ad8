"""Quarantine. That good and bad make up the input for random rules is in test_properties.py."""

from datetime import UTC, date, datetime

import pandas as pd
import pytest

import dq_ops as dq

FRAMES = pytest.mark.parametrize("name", ["pandas", "file", "spark"])


def rows(frame):
    found = [row.asDict(True) for row in frame.collect()] if hasattr(frame, "collect") else frame.to_dict("records")
    return sorted(found, key=lambda row: row["id"])


def reasons(bad):
    return {row["id"]: list(row["dq_failed_rules"]) for row in rows(bad)}


@FRAMES
def test_nested_and_lookup_rules_neither_lose_nor_multiply_rows(name, engines):
    engine = engines(name)
    items = [[{"sku": "z"}, {"sku": "z"}], [{"sku": "a"}], [], None, [{"sku": "z"}, {"sku": "z"}]]
    rules = [
        dq.ForeignKey(name="known", column="items[*].sku", ref="skus", ref_columns="sku"),
        dq.NotNull(name="filled", column="items", min_pass_rate=0.5),
        dq.InRange(column="id", max=0, severity="warn"),
    ]
    data, skus = engine.load({"id": [1, 2, 3, 4, 5], "items": items}), engine.load({"sku": ["a", "a", None]})

    good, bad, report = dq.split(data, {"where": "id < 5", "unselected": "keep", "rules": rules}, refs={"skus": skus})

    assert [row["id"] for row in rows(good)] == [2, 3, 5]
    assert reasons(bad) == {1: ["known"], 4: ["filled"]}
    assert (report.row_count, report.bad_row_count) == (4, 2)


@FRAMES
def test_declared_columns_are_typed_in_good_and_raw_in_bad(name, engines):
    text = {"due": "31/01/2026", "n": " 7", "x": "1e1", "ok": "TRUE", "at": "2026-01-01T09:00"}
    data = {"id": [1, 2], **{column: [value, "junk" if column == "due" else value] for column, value in text.items()}}
    types = {"n": "integer", "x": "number", "ok": "boolean", "at": "timestamp"}
    columns = {"due": {"type": "date", "format": "%d/%m/%Y"}} | {
        column: {"type": type} for column, type in types.items()
    }
    suite = {"timezone": "Asia/Tokyo", "columns": columns, "rules": [dq.NotNull(column="id")]}

    good, bad, _ = dq.split(engines(name).load(data), suite)

    (row,) = rows(good)
    assert row.pop("at").astimezone(UTC) == datetime(2026, 1, 1, tzinfo=UTC)
    assert row == {"id": 1, "due": date(2026, 1, 31), "n": 7, "x": 10.0, "ok": True}
    assert rows(bad) == [{"id": 2, **text, "due": "junk", "dq_failed_rules": ["parses_as_due_date"]}]


def test_typing_never_drops_a_value_outside_the_suites_where():
    suite = {"where": "id = 1", "columns": {"n": {"type": "integer"}}, "rules": [dq.NotNull(column="id")]}
    data = pd.DataFrame({"id": [1, 2], "n": ["1", "junk"]})
    with pytest.raises(dq.DataError, match=r"'n' cannot be given the type.*is unreadable as that type"):
        dq.split(data, suite | {"unselected": "keep"})
    with pytest.raises(dq.DataError, match=r"'n' cannot be given the type.*an integer has 64 bits"):
        dq.split(data.assign(n=["1", str(2**63)]), suite | {"unselected": "keep"})
    assert dq.split(data, suite | {"unselected": "drop"})[0]["n"].tolist() == [1]


def test_no_row_is_good_if_a_row_rule_could_not_run():
    data = pd.DataFrame({"id": [1]})
    with pytest.raises(dq.BlockedError, match="no column 'typo'"):
        dq.split(data, [dq.NotNull(column="id"), dq.NotNull(column="typo")])
    assert len(dq.split(data, [dq.NotNull(column="typo", severity="warn")])[0]) == 1


@pytest.mark.slow
def test_every_bad_row_is_returned_with_its_index():
    data = pd.DataFrame({"x": range(200_000)}, index=[7, 3] * 100_000)
    good, bad, _ = dq.split(data, [dq.InRange(column="x", lt=1)])
    pd.testing.assert_frame_equal(pd.concat([good, bad[["x"]]]), data)


def test_a_quarantine_can_be_split_again():
    _, bad, _ = dq.split(pd.DataFrame({"id": [1]}), [dq.IsNull(name="first", column="id")])
    _, again, _ = dq.split(bad, [dq.IsNull(name="second", column="id")])
    assert (list(again.columns), reasons(again)) == (["id", "dq_failed_rules"], {1: ["second"]})


def test_a_spark_plan_that_is_not_deterministic(spark):
    data = spark.range(1000).selectExpr("id", "java_method('java.util.UUID', 'randomUUID') AS x")
    good, bad, report = dq.split(data, [dq.Matches(column="x", pattern="[0-7].*")])
    good, bad = rows(good), rows(bad)
    assert sorted(row["id"] for row in good + bad) == list(range(1000))
    assert all(row["x"] < "8" for row in good) and all(row["x"] > "8" for row in bad)
    assert report.bad_row_count == len(bad)


CHANGED_BY_TYPING = [
    ("number", "9007199254740993"),
    ("number", "1234567890123.45678"),
    ("number", "1.00000000000000000001e5"),
    ("number", "1e-400"),
    ("timestamp", "2026-01-01T00:00:00.123456789"),
]
KEPT_BY_TYPING = ["0.30000000000000004", "1e22", "0.000", "100000000000000000000", " -1.5000000000000000000"]


@pytest.mark.parametrize("name", ["pandas", "postgresql", "spark"])
def test_typing_changes_no_value(name, engines, tmp_path):
    def publish(type, texts):
        data = engines(name).load({"v": texts})
        target = dq.SqlTable(f"{data.table}_out", data.connection) if name == "postgresql" else tmp_path / "out.parquet"
        dq.publish(data, {"columns": {"v": {"type": type}}, "rules": [dq.NotNull(column="v")]}, target)
        return dq.split(target, [dq.NotNull(column="v")])[0]["v"].tolist()

    for type, text in CHANGED_BY_TYPING[1::3] if name == "spark" else CHANGED_BY_TYPING:
        with pytest.raises(dq.DataError, match="'v' cannot be given the type"):
            publish(type, [text])
    assert sorted(publish("number", KEPT_BY_TYPING)) == sorted(map(float, KEPT_BY_TYPING))


@pytest.mark.parametrize("name", ["pandas", "postgresql", "spark"])
def test_rows_outside_the_suites_where_go_where_the_suite_says(name, engines, tmp_path):
    data = engines(name).load({"day": [1, 1, 2, None], "v": [5, -6, -7, 8]})
    suite = {"where": "day = 1", "max_bad_rate": 0.5, "rules": [dq.InRange(column="v", min=0)]}
    target = dq.SqlTable(f"{data.table}_out", data.connection) if name == "postgresql" else tmp_path / "out"

    def published(**more):
        report = dq.publish(data, suite | more, target, partition="1")
        return sorted(dq.split(target, [dq.NotNull(column="v")])[0]["v"]), report.notes

    is_counted = name == "pandas"  # a database would have to scan them
    with pytest.raises(dq.SuiteError, match=f"{2 if is_counted else 'some'} rows are outside .* `unselected: drop`"):
        published()
    counted = "2 rows are outside the suite's `where`, and left out"
    uncounted = "any rows outside the suite's `where` are left out, and were not counted"
    assert published(unselected="drop") == ([5], [counted if is_counted else uncounted])
    assert published(unselected="keep")[0] == [-7, 5, 8]


def test_a_declared_integer_of_18_digits_is_typed_though_no_rule_reads_it(engine):
    suite = {"columns": {"id": {"type": "integer"}}, "rules": [{"rule": "not_null", "column": "id"}]}
    good, _, _ = dq.split(engine.load({"id": ["123456789012345678", "7"]}), suite)
    ids = [row.id for row in good.collect()] if engine.name == "spark" else good["id"]
    assert sorted(ids) == [7, 123456789012345678]
