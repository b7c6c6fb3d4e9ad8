"""Profiles, against figures from pandas and NumPy."""

import json
from datetime import date, datetime, time, timedelta
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from support.orders import load, orders
from typer.testing import CliRunner

import dq_ops as dq
from dq_ops.cli import app
from dq_ops.learning.keys import count_combinations
from dq_ops.learning.sampled import SampledColumn
from dq_ops.progress import listening


def rounded(profile):
    return json.loads(profile.model_dump_json(exclude={"engine", "dataset"}), parse_float=lambda x: f"{float(x):.9g}")


def test_the_figures_are_those_of_pandas():
    frame = orders()
    found = dq.profile(frame)
    assert (found.row_count, found.sample_rows, found.estimated) == (400, 400, [])
    numbers = {"quantity": frame.quantity, "total": frame.total, "weight": pd.to_numeric(frame.weight, "coerce")}
    for name, values in numbers.items():
        column = found[name]
        assert (column.missing, column.distinct) == (values.isna().sum(), values.nunique())
        figures = [column.min, column.max, column.mean, column.stddev, column.quantiles["5%"], column.quantiles["75%"]]
        assert figures == pytest.approx([*values.agg(["min", "max", "mean", "std"]), *values.quantile([0.05, 0.75])])
        edges = [each.low for each in column.histogram] + [column.histogram[-1].high]
        assert [each.count for each in column.histogram] == list(np.histogram(values.dropna(), edges)[0])
        assert sum(each.count for each in column.histogram) == values.count()
    assert (found["weight"].stored_type, found["weight"].inferred_type) == ("text", "number")
    assert found["weight"].missing_spellings == {"(null)": 20, "N/A": 20}
    assert {each.value: each.count for each in found["city"].frequent} == frame.city.value_counts().to_dict()
    assert (found["city"].formats[0].value, found["city"].formats[0].count) == ("Aa", 400)
    assert (found["city"].min_length, found["city"].max_length, found["country"].data_class) == (4, 6, "country")
    assert (found["due"].inferred_type, found["due"].time_format, found["due"].max) == (
        "date",
        "%d/%m/%Y",
        "2026-02-28",
    )
    assert found["ordered"].min == frame.ordered.min().isoformat()
    assert ("order_id", "line") in found.keys
    assert all(not frame.duplicated(list(key)).any() for key in found.keys)
    dependencies = {(each.column, each.determines) for each in found.dependencies}
    assert ("city", "country") in dependencies
    assert ("country", "city") not in dependencies
    correlations = {each.columns: each.value for each in found.correlations}
    assert correlations["quantity", "total"] == pytest.approx(frame.quantity.corr(frame.total), abs=1e-6)
    assert correlations["city", "country"] == 1
    assert list(found.to_pandas()["name"]) == list(frame)


def test_every_engine_gives_one_profile_in_three_passes(engine, scans):
    found = dq.profile(load(engine, orders()), predictability=True)
    assert 1 <= len(scans) <= 3  # in process, only the sample needs SQL
    assert rounded(found) == rounded(
        dq.profile(orders().sample(frac=1, random_state=0, ignore_index=True), predictability=True)
    )


@pytest.mark.parametrize("sample", [None, 2])
def test_distinct_values_are_counted_alike_from_a_whole_sample_and_by_the_engine(sample):
    close = [Decimal("12345678901234567890.01"), Decimal("12345678901234567890.02")]
    table = pa.table(
        {
            "zeros": [0.0, -0.0, float("inf"), float("nan")] * 5,
            "close": close * 10,
            "long": ["x" * 300 + "a", "x" * 300 + "b"] * 10,
            "placeholders": ["a", "b", "N/A", None] * 5,
            "empty": pa.nulls(20, pa.float64()),
        }
    )
    found = dq.profile(table, {"missing_values": ["N/A"]}, sample=sample)
    assert [column.distinct for column in found.columns] == [2, 2, 2, 2, 0]


def test_columns_with_more_combinations_than_an_integer_holds_are_counted():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.integers(0, 10**6, (3000, 8))).sample(5000, replace=True, random_state=0)
    columns = [SampledColumn.of(None, pa.array(frame[name])) for name in frame]
    assert count_combinations(columns) == len(frame.drop_duplicates())


def test_a_sample_is_bounded_unbiased_and_repeatable(engine):
    frame = pd.DataFrame(
        {"n": np.arange(20_000), "almost": np.arange(20_000) % 19_999, "kind": ["a", "b", "b", "b"] * 5000}
    )
    data = load(engine, frame)
    found = dq.profile(data, sample=2000)
    assert found.sample_rows == pytest.approx(2000, rel=0.1)
    assert {"quantiles", "frequent"} <= set(found.estimated)
    assert (found["n"].max, found["n"].mean, found["almost"].distinct, found.keys[0]) == (
        19_999,
        9999.5,
        19_999,
        ("n",),
    )
    assert ("almost",) not in found.keys
    assert found["n"].quantiles["50%"] == pytest.approx(10_000, rel=0.08)
    assert found["kind"].frequent[0].count == pytest.approx(15_000, rel=0.05)
    assert rounded(dq.profile(data, sample=2000)) == rounded(found)


@pytest.mark.slow
def test_passes_do_not_grow_with_the_columns(scans):
    steps = []
    with listening(steps.append):
        dq.profile(pd.concat([orders(60).add_suffix(f"_{n}") for n in range(12)], axis=1))
    assert len(scans) == 1
    assert "sampling 60 of 60 rows" in steps


def test_predictability_is_judged_on_held_out_rows():
    found = dq.profile(orders(2000)[["city", "country", "quantity", "ordered"]], predictability=True)
    assert found["country"].predictability.accuracy == 1
    assert found["country"].predictability.baseline == pytest.approx(0.7, abs=0.06)
    assert found["quantity"].predictability.accuracy < 0.16  # ten bins, and nothing to go by


@pytest.mark.parametrize(
    ("values", "inferred", "spellings", "unreadable"),
    [
        (["1", " 2", "NA", "", "-3"], "integer", {"NA": 1, "": 1}, 0),
        ([f"{n}.5" for n in range(19)] + ["heavy"], "number", {}, 1),
        (["0501", "1200"], "text", {}, 0),
        (["NO", "NA", "SE"], "text", {}, 0),
        (["None", "Mild", "Severe"], "text", {}, 0),
        (["TRUE", "false"], "boolean", {}, 0),
        (["2026-01-31", "2026-02-01T10:00:00+01:00"], "timestamp", {}, 0),
        (["01/02/2026", "03/04/2026"], "text", {}, 0),
        (['{"a": 1}', "[2]"], "json", {}, 0),
        ([1.0, 2.0, -999.0, None], "integer", {"(null)": 1, "-999": 1}, 0),
        ([-999, -800, 5], "integer", {}, 0),
        ([1.5, np.inf, 1e300, -1e300], "number", {}, 1),
        ([np.inf, np.inf], "integer", {}, 2),
        ([None, None], "unknown", {"(null)": 2}, 0),
    ],
)
def test_types_and_spellings_of_missing(values, inferred, spellings, unreadable):
    column = dq.profile(pd.DataFrame({"x": values}))["x"]
    assert (column.inferred_type, column.missing_spellings, column.unreadable) == (inferred, spellings, unreadable)


def test_a_date_with_dots_is_no_number_with_thousands(tmp_path):
    (path := tmp_path / "data.csv").write_text("day;sum\n31.01.2026;1.234,5\n13.02.2026;7\n")
    profile = dq.profile(path, {"csv": {"decimal": ",", "thousands": "."}})
    assert (profile["day"].max, profile["sum"].max) == ("2026-02-13", 1234.5)


def test_personal_and_sensitive_values_are_left_out():
    frame = pd.DataFrame(
        {
            "reach": ["canary@example.com", "canary2@example.com"] * 20,
            "note": ["write to canary@example.com, please", "ok", "ok", "fine"] * 10,
            "who": ["Canary Smith", "Canary Jones", "Canary Brown", "Canary Wong"] * 10,
            "lastName": ["canary", "canary2"] * 20,
            "salary": [777001, 777002] * 20,
            "declared": [777003, 777004] * 20,
            "person": [{"dob": "1977-07-07", "tags": ["canary"]}] * 40,
            "open": ["plain", "seen"] * 20,
        }
    )
    found = dq.profile(frame, {"sensitive": "decl*"})
    assert [column.name for column in found.columns if not column.sensitive] == ["person.tags", "open"]
    text = found.to_json().lower()
    assert "plain" in text
    assert [secret for secret in ("canary", "7770", "1977") if secret in text] == []


def test_no_format_or_length_points_to_one_sensitive_value():
    frame = pd.DataFrame(
        {
            "result": ["Positive"] * 30 + ["Not detected"] * 70,
            "blood": ["A+", "B+", "O+", "O-", "AB+"] * 20,
            "card": [f"{n:04}-{n:04}" for n in range(90)] + ["Reported stolen"] * 10,
        }
    )
    found = dq.profile(frame, {"sensitive": "*"})
    shown = [([each.value for each in c.formats], c.min_length, c.max_length) for c in found.columns]
    assert shown == [([], None, None), ([], None, None), (["9-9"], 9, None)]


@pytest.mark.parametrize("rows", [0, 1, 3])
def test_every_type_in_a_tiny_table(rows):
    values = {
        "time": time(9, 30), "duration": timedelta(hours=1), "date": date(2026, 1, 1), "binary": b"\xff",
        "decimal": Decimal("1.50"), "boolean": True, "array": [1, 2], "timestamp": datetime(2026, 1, 1),
        "text": "long " * 500, "integer": np.uint64(2**64 - 1), "float": np.float32(0.5),
    }  # fmt: skip
    table = pa.table({kind: [value] * 3 for kind, value in values.items()})
    found = dq.profile(table.append_column("time", table["text"])[:rows], predictability=True)
    assert [column.stored_type for column in found.columns] == [*values, "text"]
    assert {column.distinct for column in found.columns} == {min(rows, 1)}
    assert json.loads(found.to_json())["row_count"] == rows
    if rows:
        assert (found["integer"].max, found["text"].max_length, found["duration"].min) == (2**64 - 1, 2500, "1h")


def test_the_console_names_what_was_profiled(capsys):
    dq.profile(pd.DataFrame({"id": [1, 2, 3]})).show()
    assert capsys.readouterr().out.startswith("Profile of a frame: 3 rows, 1 column\n")


def test_the_command_reads_a_file_as_its_settings_say(tmp_path):
    (data := tmp_path / "prices.csv").write_text("shop;price;pin\na;1.250,5;7777\na;-;7778\nb;3,5;7779\nc;9;1\n")
    (settings := tmp_path / "how.yml").write_text("csv: {decimal: ',', thousands: .}\nwhere: shop != 'c'\n")
    page = tmp_path / "profile.html"
    arguments = [data, "--settings", settings, "--sensitive", "pin", "--format", "json", "--report-to", page]
    done = CliRunner().invoke(app, ["profile", *map(str, arguments)])
    _, price, _ = json.loads(done.stdout)["columns"]
    assert (price["min"], price["max"], price["missing_spellings"]) == (3.5, 1250.5, {"-": 1})
    assert "7777" not in done.stdout + page.read_text()
