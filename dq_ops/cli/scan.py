"""Problems with no rules given, as a command."""

from typing import Annotated, Any

import typer
from typer import Option

import dq_ops as dq
from dq_ops import SuiteError
from dq_ops.cli.arguments import (
    Data,
    Format,
    Plugins,
    QueryText,
    Sensitive,
    TableName,
    load_plugins,
    located,
    pairs,
    refuse_to_lose,
    refuse_to_replace,
    with_keywords_of,
)


@with_keywords_of("scan")
def scan(
    data: Data,
    suite: Annotated[
        str | None, Option("--suite", "-s", metavar="FILE", help="More rules, or how to read the table.")
    ] = None,
    ranges: Annotated[
        list[str] | None, Option("--range", metavar="COLUMN=MIN..MAX", help="A column's bounds; one is enough.")
    ] = None,
    missing_threshold: Annotated[
        float, Option(metavar="SHARE", help="Flag missing values where they are rarer than this.")
    ] = 0.01,
    two_pass: Annotated[bool, Option(help="Look for suspect values and combinations.")] = True,
    skip: Annotated[list[str] | None, Option(metavar="ISSUE", help="An issue not to look for.")] = None,
    min_score: Annotated[
        float | None, Option(metavar="SHARE", min=0, max=1, help="Exit 1 if the score is lower.")
    ] = None,
    sensitive: Sensitive = None,
    samples: Annotated[bool, Option(help="Show a few flagged values.")] = True,
    format: Format = Format.console,
    cells_to: Annotated[str | None, Option(metavar="URL", help="Save the flagged cells, as .csv or .parquet.")] = None,
    suite_to: Annotated[str | None, Option(metavar="URL", help="Save the rules that were run.")] = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace a file of cells or rules.")] = False,
    table: TableName = None,
    query: QueryText = None,
    plugin: Plugins = None,
    **given: Any,
) -> None:
    """Find problems with no rules given, and score the table."""
    from dq_ops.integration.files import save
    from dq_ops.integration.tools import read_suite, spreadsheet_cell

    load_plugins(plugin)
    if cells_to and not cells_to.endswith((".csv", ".parquet")):
        raise SuiteError("give --cells-to a name that ends in .csv or .parquet")
    source, keywords = located(data, table, given, "scan", query=query)
    saved = given["report_to"] or []
    refuse_to_lose([data, *keywords["refs"].values()], *saved, cells_to, suite_to)
    if not overwrite:
        refuse_to_replace(cells_to, suite_to)
    settings = read_suite(suite)
    found = dq.scan(
        source,
        settings.model_copy(update={"sensitive": (*settings.sensitive, *(sensitive or ()))}),
        ranges={name: _ends(ends) for name, ends in pairs("--range", ranges).items()},
        missing_threshold=missing_threshold,
        two_pass=two_pass,
        skip=skip or (),  # type: ignore[arg-type]
        **keywords if samples else keywords | {"report_to": None},
    )
    shown = found if samples else found.without_samples()
    shown.show(format.value)
    if not samples:
        for url in saved:
            shown.write(url)
    if suite_to:
        save(suite_to, found.suite.to_yaml())
    if cells_to:
        cells = found.cells()
        cells = cells.toPandas() if hasattr(type(cells), "toPandas") else cells
        as_csv = cells_to.endswith(".csv")
        save(cells_to, cells.map(spreadsheet_cell).to_csv(index=False) if as_csv else cells.to_parquet(index=False))
    is_low = min_score is not None and (found.score is None or found.score < min_score)
    raise typer.Exit(1 if is_low else 2 if any(finding.share is None for finding in found.findings) else 0)


def _ends(given: str) -> tuple[str | None, str | None]:
    low, dots, high = given.partition("..")
    if not dots:
        raise SuiteError("write --range COLUMN=MIN..MAX, as in age=0..120 or price=0..")
    return low or None, high or None
