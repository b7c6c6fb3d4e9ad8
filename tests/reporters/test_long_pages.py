"""The index of a long page, and the histogram of a column with outliers."""

import pandas as pd
from support import frame
from support.browser import chromium

import dq_ops as dq

WIDE = pd.DataFrame({f'c #{number}"': [1, 2, 3] for number in range(65)})


def test_each_link_of_an_index_shows_its_target_even_if_that_was_folded(tmp_path):
    report = dq.check(WIDE, dq.NotNull(for_each=["*"]))
    with chromium(tmp_path / "chromium") as browser:
        for number, (shown, count) in enumerate([(report, 66), (dq.profile(WIDE), 65), (dq.scan(WIDE), 65)]):
            shown.write(page := tmp_path / f"{number}.html")
            browser.open(page)
            is_named = "document.querySelector(e.hash).textContent.includes(e.textContent)"
            assert browser.each(".index a", is_named) == [True] * count

            folded = browser.each(".more [id]", "e.id")[-1]
            browser.click("", f".index a[href='#{folded}']")
            assert browser.until("document.querySelector(':target').closest('details').open", seconds=20)


def test_a_short_page_has_no_index():
    assert "<nav" not in dq.check(WIDE, dq.RowCount(min=1)).render("html")


def test_outliers_get_bins_of_their_own():
    profile = dq.profile(frame(x=[-5000, *range(200), 10**6, 10**7]))
    bins = [(each.low, each.high, each.count, each.outlying) for each in profile["x"].histogram]
    usual = [(low, low + 10, 10, False) for low in range(0, 200, 10)]
    assert bins == [(-5000, -5000, 1, True), *usual, (10**6, 10**7, 2, True)]
    assert "2 far above" in profile.render("html")
