"""One suite, with a `format` for its dates, serves a workbook and its CSV."""

from datetime import date, datetime

import openpyxl
import pyarrow.parquet as pq
import pytest

import dq_ops as dq


def saved(folder, cells):
    book = openpyxl.Workbook()
    book.active.append(["id", "Day"])
    for number, cell in enumerate(cells):
        book.active.append([number, cell])
    book.save(folder / "days.xlsx")
    return folder / "days.xlsx"


def suite(format, type="date"):
    columns = {"day": {"type": type, "format": format}}
    return {"columns": columns, "max_bad_rate": 0.5, "rules": [{"rule": "not_null", "column": "id"}]}


@pytest.mark.parametrize("format", ["%d/%m/%Y", "%-m/%-d/%y", "%d %B %Y", "%Y%m%d", "%Y-%m-%d"])
def test_date_cells_are_published_as_those_dates(tmp_path, format):
    days = [date(2026, 1, 2), None, date(2026, 3, 4)]
    report = dq.publish(saved(tmp_path, days), suite(format), tmp_path / "good.parquet")
    assert report.bad_row_count == 0
    assert pq.read_table(tmp_path / "good.parquet")["Day"].to_pylist() == days


def test_beside_text_they_pass_if_one_shows_that_none_was_swapped(tmp_path):
    cells = [date(2026, 1, 2), "03/01/2026", date(2026, 1, 31), "soon"]
    report = dq.publish(saved(tmp_path, cells), suite("%d/%m/%Y"), tmp_path / "good.parquet")
    assert report.bad_row_count == 1
    published = pq.read_table(tmp_path / "good.parquet")["Day"].to_pylist()
    assert published == [date(2026, 1, 2), date(2026, 1, 3), date(2026, 1, 31)]


def test_dates_that_a_spreadsheet_may_have_swapped_fail(tmp_path):
    """11, 12 and 13 February, as a spreadsheet set to the United States opens them."""
    report = dq.check(saved(tmp_path, [date(2026, 11, 2), date(2026, 12, 2), "13/02/2026"]), suite("%d/%m/%Y"))
    assert (report.blocked, report.bad_row_count) == (True, 2)
    assert any("may have swapped" in note for note in report.notes)


@pytest.mark.parametrize(
    ("format", "type", "cell"),
    [
        ("%d/%m/%Y", "date", datetime(2026, 1, 2, 10, 30)),
        ("%d/%m/%y", "date", date(1950, 1, 2)),
        ("%d/%m/%Y %H:%M", "timestamp", datetime(2026, 1, 2, 10, 30, 15)),
        ("%d/%m/%Y", "date", "2026-02-30"),
    ],
)
def test_a_cell_that_the_format_cannot_hold_fails_and_is_not_cut(tmp_path, format, type, cell):
    report = dq.check(saved(tmp_path, [date(2026, 1, 2), cell]), suite(format, type))
    assert report.bad_row_count == 1
