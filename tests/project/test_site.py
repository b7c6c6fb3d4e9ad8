"""The generated reference is current and whole, and the site works with no network. `make docs` checks its links."""

import functools
import re
import subprocess
import sys
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from support import ROOT
from support.browser import chromium

import dq_ops as dq

DOCS = ROOT / "docs"


@pytest.mark.slow
def test_the_generated_pages_are_current():
    done = subprocess.run([sys.executable, ROOT / "scripts/reference.py", "--check"], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("model", [dq.Report, dq.Result])
def test_the_api_names_every_field_of_a_report(model):
    page = (DOCS / "reference/api.md").read_text()
    section = page.split(f"\n## {model.__name__}\n")[1].split("\n## ")[0]
    saved = [name for name, field in model.model_fields.items() if not field.exclude]
    assert [name for name in saved if f"`{name}`" not in section] == []


@pytest.mark.parametrize("page", ["api", "cli", "keys", "operators", "rules"])
def test_every_key_and_argument_has_a_meaning(page):
    rows = re.findall(r"^\| (`.*?`) \|(.*)\|$", (DOCS / f"reference/{page}.md").read_text(), re.MULTILINE)
    assert rows
    assert [name for name, meaning in rows if meaning.strip() in ("", "Required.")] == []


def test_every_page_is_in_the_navigation():
    listed = set(re.findall(r'"([^"]+\.md)"', (ROOT / "zensical.toml").read_text()))
    assert listed == {"changelog.md", *(page.relative_to(DOCS).as_posix() for page in DOCS.rglob("*.md"))}


@pytest.mark.parametrize("name", ["README.md", "CONTRIBUTING.md"])
def test_links_from_outside_the_site_lead_somewhere(name):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", (ROOT / name).read_text()):
        linked = ROOT / (target or name)
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


@pytest.fixture
def served_site():
    subprocess.run(["make", "docs"], cwd=ROOT, check=True)
    handler = functools.partial(SimpleHTTPRequestHandler, directory=ROOT / "build/manual/site")
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


@pytest.mark.browser
def test_search_finds_a_rule_and_nothing_is_fetched_from_elsewhere(served_site, tmp_path):
    everything = "[...document.querySelectorAll('*')].flatMap(e => [...e.shadowRoot?.querySelectorAll('*') ?? []])"
    with chromium(tmp_path) as browser:
        browser.open(served_site)
        browser.click("", ".md-search__button")
        browser.until(f"{everything}.find(e => e.matches('input')).focus() ?? true")
        browser.call("Input.insertText", text="functional_dependency")
        browser.until(f"{everything}.some(e => e.href?.endsWith('#functional_dependency'))", seconds=60)
        requested = [event["request"]["url"] for event in browser.heard("Network.requestWillBeSent")]
    assert f"{served_site}search.json" in requested
    assert [url for url in requested if not url.startswith((served_site, "data:"))] == []
