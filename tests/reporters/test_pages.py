"""The HTML pages, in headless Chromium."""

import re

import pandas as pd
import pytest
from support.browser import chromium
from typer.testing import CliRunner

import dq_ops as dq
from dq_ops.cli import app

MARKUP = "</style></title></svg>\"'><img src=x><script>document.title=1</script>{{7*7}}" + "w" * 80
COUNTS = [100, 104, 98, 102, 40]
SUITE = {
    "name": "orders",
    "key": ["id"],
    "sensitive": ["card"],
    "rules": [
        {"rule": "in_range", "column": "id", "min": 1, "severity": "warn"},
        {"rule": "unique", "column": "id"},
        {
            "rule": "anomaly",
            "metric": {"rule": "row_count"},
            "strategy": {"type": "absolute_change", "max_decrease": 10},
        },
        {"rule": "not_null", "column": "card", "group_by": "shop"},
        {"rule": "length", "column": "card", "max": 3, "severity": "warn"},
    ],
}
CONTRAST = """(() => {
  const pen = new OffscreenCanvas(1, 1).getContext("2d");
  const light = color => {
    pen.fillStyle = color; pen.fillRect(0, 0, 1, 1);
    const [r, g, b] = [...pen.getImageData(0, 0, 1, 1).data].map(c => ((c / 255 + 0.055) / 1.055) ** 2.4);
    return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
  };
  const behind = e => (c => c == "rgba(0, 0, 0, 0)" ? behind(e.parentElement) : c)(getComputedStyle(e).backgroundColor);
  const ratios = [...document.querySelectorAll("main *")].filter(e => e.innerText && !e.children.length)
    .map(e => light(getComputedStyle(e).color) / light(behind(e)));
  return [Math.min(...ratios.map(r => Math.max(r, 1 / r))), light(behind(document.querySelector("main"))) < 0.2];
})()"""


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    with chromium(tmp_path_factory.mktemp("chromium")) as opened:
        yield opened


@pytest.fixture(scope="module")
def pages(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pages")
    history = folder / "history.db"
    for day, count in enumerate(COUNTS, 1):
        cards = [None if count == 40 and n < 3 else "CANARY" for n in range(count)]
        table = pd.DataFrame({"id": range(count), "shop": ["north", "south"] * (count // 2), "card": cards})
        table.to_csv(data := folder / f"2026-01-0{day}.csv", index=False)
        dq.check(data, SUITE, history=history, partition=data.stem, report_to=folder / "report.html")

    table = pd.DataFrame({MARKUP: [MARKUP] * 199 + [None], f"n{MARKUP}": [*range(199), 10**6]})
    rule = dq.InSet(name=MARKUP, description=MARKUP, column=MARKUP, values=["x"], group_by=MARKUP)
    suite = dq.Suite(name=MARKUP, rules=[rule], metadata={MARKUP: MARKUP})
    for partition in (f"1{MARKUP}", f"2{MARKUP}"):
        dq.check(table, suite, history=history, dataset=MARKUP, partition=partition, report_to=folder / "markup.html")
    dq.profile(table).write(folder / "profile.html")
    dq.scan(table).write(folder / "scan.html")
    dq.check(table, [dq.RowCount(min=1)], history=history)
    assert (
        CliRunner().invoke(app, ["history", str(history), "--report-to", str(folder / "overview.html")]).exit_code == 0
    )
    return folder


@pytest.mark.parametrize("name", ["report", "markup", "overview", "profile", "scan"])
@pytest.mark.parametrize(("width", "dark"), [(1200, False), (360, True)])
def test_a_page_loads_nothing_fits_the_screen_and_can_be_read(browser, pages, name, width, dark):
    browser.open(path := pages / f"{name}.html", width, dark)
    browser.each("details", "e.open = true")
    browser.each("main *", "e.style.contentVisibility = 'visible'")
    requested = {event["request"]["url"] for event in browser.heard("Network.requestWillBeSent")}
    assert requested <= {path.as_uri(), "data:,"}
    assert browser.heard("Log.entryAdded") == []
    assert len(browser.each("img, script")) == (name == "overview")  # its search
    assert (MARKUP in browser.ask("document.body.innerText")) == (name != "report")
    assert browser.ask("document.documentElement.scrollWidth") == width
    assert not any(browser.each(".card", "e.scrollWidth > e.clientWidth"))
    contrast, is_dark = browser.ask(CONTRAST)
    assert contrast >= 4.5 and is_dark == dark


def test_the_report_says_what_failed_and_how_it_was_before(browser, pages):
    browser.open(pages / "report.html")
    assert browser.each("h1, h2")[:3] == ["Blocked", "What failed", "Pass rates"]
    assert browser.each(".problem .tag") == ["fail", "fail", "warn", "warn"]
    cells = browser.each(".problem:nth-child(2) tr", "[...e.cells].map(c => c.textContent.trim()).join()")
    assert cells[:3] == ["shop,Observed", "north,2 of 20 failed", "south,1 of 20 failed"]
    rates = browser.each(".rates tr", "[...e.cells].map(c => c.textContent.trim()).join()")
    assert "id,,1 of 2,98.75%" in rates and "completeness,,1 of 2,92.5%" in rates  # 79 of 80, and 37 of 40
    assert "CANARY" not in (pages / "report.html").read_text()

    assert browser.each(".problem:first-child circle")[-2:] == [
        "2026-01-04: 102, expected from 88",
        "2026-01-05: 40, expected from 92",
    ]
    middle = "(box => box.top + box.height / 2)(e.getBoundingClientRect())"
    heights = browser.each(".problem:first-child circle", middle)
    assert [104 - 64 * (y - heights[1]) / (heights[4] - heights[1]) for y in heights] == pytest.approx(COUNTS, abs=0.2)
    (band_ends,) = browser.each(".problem:first-child path", "e.getBoundingClientRect().bottom")
    assert max(heights[:4]) < band_ends < heights[4]


def test_a_histogram_is_drawn_to_scale(browser, tmp_path):
    dq.profile(pd.DataFrame({"n": [1] * 40 + [2] * 10 + [3] * 20})).write(tmp_path / "profile.html")
    browser.open(tmp_path / "profile.html")
    heights = browser.each("rect", "e.getBoundingClientRect().height")
    assert [40 * height / heights[0] for height in heights] == pytest.approx([40, 10, 20])


def test_a_notebook_keeps_its_own_styles(browser, tmp_path):
    view = dq.check(pd.DataFrame({"a": [None]}), [dq.NotNull(column="a")])._repr_html_()
    (tmp_path / "notebook.html").write_text(f"<body data-jp-theme-light=false>{view}")
    browser.open(tmp_path / "notebook.html")
    selectors = browser.ask(
        "[...document.styleSheets[0].cssRules].flatMap(r => r.media ? [...r.cssRules] : [r]).map(r => r.selectorText)"
    )
    assert all(".dq" in part for selector in selectors for part in re.sub(r"\(.*?\)", "", selector).split(","))
    assert browser.ask(CONTRAST)[1]


def test_2000_results_are_all_there_and_few_are_laid_out(browser, tmp_path):
    small = dq.check(pd.DataFrame({"a": [1, -1]}), [dq.InRange(column="a", min=0), dq.NotNull(column="a")])
    results = [small.results[n % 2].model_copy(update={"name": f"r{n}", "columns": [f"c{n}"]}) for n in range(2000)]
    small.model_copy(update={"results": results}).write(page := tmp_path / "large.html")
    browser.open(page)
    assert len(browser.each(".tag")) == 2000
    assert sum(browser.each(".tag", "e.checkVisibility()")) == 60
    assert page.stat().st_size < 2_000_000


@pytest.mark.parametrize("store", ["sqlite", "postgresql"])
def test_trends_and_the_overview_follow_one_series(store, tmp_path, request):
    history = dq.History(request.getfixturevalue("postgres") if store == "postgresql" else tmp_path / "history.db")
    suite, reports = {"name": "trending", "rules": [{"rule": "row_count", "max": 3, "severity": "warn"}]}, {}
    for partition, count in {"2026-01-03|eu": 3, "2026-01-01|eu": 5, "2026-01-02|us": 9, "2026-01-02|eu": 2}.items():
        reports[count] = dq.check(pd.DataFrame({"a": range(count)}), suite, history=history, partition=partition)
    earlier = {
        count: history.trends(report, ["row_count"], 10).get("row_count", []) for count, report in reports.items()
    }
    assert {count: [point.value for point in points] for count, points in earlier.items()} == {
        3: [5, 2],
        5: [],
        9: [],
        2: [5],
    }
    assert [point.status for point in earlier[3]] == ["warn", "pass"]
    states = history.overview("trending", limit=2).datasets
    assert [(state.dataset, [run.value for run in state.runs]) for state in states] == [
        ("trending|us", [9]),
        ("trending|eu", [2, 3]),
    ]
