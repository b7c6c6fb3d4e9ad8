"""Writes the tables of the page on migrating from what `dq-ops import` uses. With --check, only compares."""

import re
import sys
from pathlib import Path

from dq_ops.suite.formats.format import Format
from dq_ops.suite.formats.known import FORMATS

PAGE = Path(__file__).parents[1] / "docs/reference/migrating.md"


def cell(text: str) -> str:
    is_a_name = re.fullmatch(r"[a-z_.]+", text)
    return f"`{text}`" if is_a_name else text.replace("|", r"\|")


def table(format: Format) -> str:
    rows = [f"| {cell(row.theirs)} | {cell(row.ours)} | {cell(row.note)} |" for row in format.equivalents()]
    return "\n".join(["| Theirs | Ours | Note |", "|---|---|---|", *rows])


def with_tables(page: str) -> str:
    for format in FORMATS:
        start = f"<!-- `make generated` writes the table for {format.tool} -->\n"
        before, rest = page.split(start)
        _, after = rest.split("<!-- end -->", 1)
        page = f"{before}{start}\n{table(format)}\n\n<!-- end -->{after}"
    return page


if __name__ == "__main__":
    page = PAGE.read_text(encoding="utf-8")
    if "--check" not in sys.argv:
        PAGE.write_text(with_tables(page), encoding="utf-8")
    elif page != with_tables(page):
        sys.exit("docs/reference/migrating.md is out of date; run `make generated`")
