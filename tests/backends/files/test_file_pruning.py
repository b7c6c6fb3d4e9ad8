"""A `where` leaves row groups and Hive folders unread, and changes no result."""

import random
from datetime import date, time, timedelta
from pathlib import Path
from urllib.parse import quote

import fsspec
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support import write
from support.random_wheres import (
    COMPARABLE,
    NUMBERS,
    TIMES,
    random_settings,
    random_table,
    selected,
    selected_without_pruning,
)

import dq_ops as dq
from dq_ops.backends.files.listing import HIVE_NULL
from dq_ops.backends.files.parquet_bytes import StoredParquet
from dq_ops.backends.files.parquet_file import ParquetFile

pytestmark = pytest.mark.usefixtures("in_tmp_path")

DAYS = [date(2026, 1, 1) + timedelta(days) for days in range(10)]
RULES = [{"rule": "in_range", "column": "v", "min": 0}]


@pytest.fixture
def opened(monkeypatch):
    """The folder of each Parquet file whose footer was read."""
    folders = set()
    open_file = StoredParquet.open

    def noting(file):
        folders.add(file.label.rpartition("/")[0])
        return open_file(file)

    monkeypatch.setattr(StoredParquet, "open", noting)
    return folders


@pytest.fixture
def decoded(monkeypatch):
    """The numbers of the row groups that were decoded."""
    numbers = set()
    read = ParquetFile.read

    def noting(part, groups, *args):
        numbers.update(groups)
        return read(part, groups, *args)

    monkeypatch.setattr(ParquetFile, "read", noting)
    return numbers


def write_part(folder, table):
    Path(folder).mkdir(parents=True, exist_ok=True)
    pq.write_table(table, f"{folder}/part.parquet")


def write_days():
    for day in DAYS:
        write_part(f"t/day={day}", pa.table({"v": [day.day, -1]}))


@pytest.mark.parametrize("seed", range(2))
def test_skipping_row_groups_never_changes_which_rows_are_selected(seed, decoded):
    chance = random.Random(seed)
    pq.write_table(random_table(chance, 60), "t.parquet", row_group_size=2, store_decimal_as_integer=bool(seed))
    pruned = 0
    for _ in range(25):
        settings = random_settings(chance)
        decoded.clear()
        found = selected("t.parquet", settings)
        if len(decoded) < 30:
            assert found == selected_without_pruning("t.parquet", settings), settings
            pruned += not isinstance(found, str)
    assert pruned >= 6


def test_skipping_folders_never_changes_which_rows_are_selected(opened):
    chance = random.Random(0)
    table = random_table(chance, 48)
    days = ["2026-03-27", "2026-03-28", " 2026-03-28", "2026-03-29 00:30:00", "2026-02-28", "soon", "NA", HIVE_NULL]
    hours = ["0", "02", "2", "1.5", "-999", "x", HIVE_NULL]
    for number in range(24):
        folder = f"t/ds={quote(days[number % 8])}/hr={hours[number % 7]}"
        write_part(folder, table.slice(2 * number, 2))
    keys = [(["ds", "CAST(ds AS DATE)"], TIMES), (["hr", "hr + 1"], NUMBERS)]
    pruned = 0
    for _ in range(25):
        settings = random_settings(chance, [*keys, *keys, COMPARABLE[0]])
        opened.clear()
        found = selected("t", settings)
        if len(opened) < 24:
            assert found == selected_without_pruning("t", settings), settings
            pruned += not isinstance(found, str)
    assert pruned >= 6


@pytest.mark.parametrize(
    ("where", "days"),
    [
        ("day = :text", [3]),
        ("day = :date", [3]),
        ("day = current_date - 1", [4]),
        ("day BETWEEN '2026-01-02' AND :date", [2, 3]),
        ("day >= now() - INTERVAL 1 DAY AND day < :date + INTERVAL 3 DAY", [4, 5]),
        ("day LIKE '%-10' OR day IN ('2026-01-01')", [1, 10]),
    ],
)
def test_only_the_folders_of_the_selected_days_are_opened(where, days, opened):
    write_days()
    params = {"text": "2026-01-03", "date": date(2026, 1, 3)}
    report = dq.check("t", {"where": where, "rules": RULES}, params=params, now="2026-01-05T00:00:00Z")
    assert opened == {f"day=2026-01-{day:02}" for day in days}
    assert (report.row_count, report.results[0].failed) == (2 * len(days), len(days))


def test_a_where_on_other_columns_too_opens_one_more_file_to_learn_them(opened):
    write_days()
    assert dq.check("t", {"where": "day = '2026-01-03' AND v > 0", "rules": RULES}).row_count == 1
    assert opened == {"day=2026-01-03", "day=2026-01-10"}


def test_a_day_that_has_not_arrived_is_empty_and_blocks():
    write_days()
    report = dq.check("t", {"where": "day = '2026-02-01'", "rules": RULES})
    assert (report.row_count, report.blocked, list(report.column_types)) == (0, True, ["v", "day"])


def test_a_column_of_the_files_comes_before_the_name_of_their_folder():
    write_part("t/day=a", pa.table({"day": ["a", "b"], "v": [1, -1]}))
    write_part("t/day=b", pa.table({"day": ["b"], "v": [1]}))
    report = dq.check("t", {"where": "day = 'b'", "rules": RULES})
    assert (report.row_count, report.results[0].failed) == (2, 1)


def test_numbered_folders_of_text_files_are_skipped_and_failing_rows_keep_their_places():
    write("t/year=2026/month=01/a.csv", "v\n1\n-2\n")
    write("t/year=2026/month=02/a.csv", b"PAR1 is not even CSV")
    rows = dq.failing_rows("t", {"where": "year = 2026 AND month = 1", "rules": RULES})
    assert rows[["v", "dq_file", "dq_line"]].values.tolist() == [["-2", "year=2026/month=01/a.csv", 3]]


def test_the_folders_of_a_ref_are_skipped(opened):
    write_days()
    rule = {"rule": "foreign_key", "column": "v", "ref": "r", "ref_where": "day = DATE '2026-01-03'"}
    assert dq.check(pa.table({"v": [3, 4]}), [rule], refs={"r": "t"}).results[0].failed == 1
    assert opened == {"day=2026-01-03"}


def test_a_split_of_a_folder_says_what_became_of_the_other_days(opened):
    write_days()
    suite = {"where": "day = '2026-01-03'", "max_bad_rate": 0.5, "rules": RULES}
    good, bad, report = dq.split("t", {**suite, "unselected": "drop"})
    assert (list(good["v"]), list(bad["v"]), opened) == ([3], [-1], {"day=2026-01-03"})
    assert report.notes == ["any rows outside the suite's `where` are left out, and were not counted"]
    assert len(dq.split("t", {**suite, "unselected": "keep"})[0]) == 19
    with pytest.raises(dq.SuiteError, match="18 rows are outside"):
        dq.split("t", suite)


def test_only_the_row_groups_of_a_day_are_decoded_and_the_others_are_counted(decoded):
    table = pa.table({"day": [day for day in DAYS for _ in range(2)], "v": [1, -1] * 10})
    pq.write_table(table, "t.parquet", row_group_size=2)
    suite = {"where": "day = :ds", "unselected": "drop", "max_bad_rate": 0.5, "rules": RULES}
    good, bad, report = dq.split("t.parquet", suite, params={"ds": "2026-01-03"})
    assert (len(good), len(bad), decoded) == (1, 1, {2})
    assert report.notes == ["18 rows are outside the suite's `where`, and left out"]
    assert dq.split("t.parquet", suite, params={"ds": "2027-01-01"})[2].row_count == 0


@pytest.mark.parametrize("type", [pa.time32("ms"), pa.time64("us"), pa.time64("ns")], ids=str)
def test_row_groups_are_skipped_by_times_of_day(type, decoded):
    pq.write_table(pa.table({"at": pa.array([time(hour) for hour in range(24)], type)}), "t.parquet", row_group_size=4)
    suite = {"where": "\"at\" > '07:00' AND \"at\" <= '12:00'", "rules": [{"rule": "not_null", "column": "at"}]}
    assert dq.check("t.parquet", suite).row_count == 5
    assert len(decoded) == 2


def test_remote_files_of_other_days_are_not_downloaded(monkeypatch, tmp_path):
    store = fsspec.filesystem("memory")
    store.pipe({f"{tmp_path}/day={day}/a.csv": b"v\n1\n" for day in DAYS})
    downloads = []
    get_file = type(store).get_file

    def noting(self, path, local):
        downloads.append(path)
        get_file(self, path, local)

    monkeypatch.setattr(type(store), "get_file", noting)
    assert dq.check(f"memory://{tmp_path}", {"where": "day = '2026-01-03'", "rules": RULES}).row_count == 1
    assert downloads == [f"{tmp_path}/day=2026-01-03/a.csv"]
