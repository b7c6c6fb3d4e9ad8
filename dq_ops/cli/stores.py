"""Commands that list and prune what earlier runs stored."""

from typing import Annotated

import typer
from typer import Argument, Option

import dq_ops as dq
from dq_ops.cli.arguments import Format
from dq_ops.integration import printable


def history(
    url: Annotated[str, Argument(help="An SQLite file or a PostgreSQL URL.")],
    suite: Annotated[str | None, Option(metavar="NAME", help="Only this suite.")] = None,
    dataset: Annotated[str | None, Option(metavar="NAME", help="Only this dataset.")] = None,
    rule: Annotated[str | None, Option(metavar="NAME", help="List this result of each run.")] = None,
    limit: Annotated[int, Option(min=1, help="How many of the latest runs.")] = 30,
    format: Format = Format.console,
    report_to: Annotated[str | None, Option(metavar="URL", help="Save an overview of all datasets: .html.")] = None,
    prune: Annotated[str | None, Option(metavar="AGE", help="Delete the runs checked longer ago than this.")] = None,
) -> None:
    """List earlier runs, write an overview of them, or prune them."""
    from dq_ops.integration.tools import print_table

    store = dq.History(url)
    if prune:
        typer.echo(f"runs deleted: {store.prune(prune, suite, dataset):,}")
        return
    if report_to:
        overview = store.overview(suite, dataset, limit)
        overview.write(report_to)
        overview.show(format.value)
        return
    table = store.results(suite, dataset, rule, limit) if rule else store.runs(suite, dataset, limit)
    if format == Format.json:
        typer.echo(table.to_json(orient="records", date_format="iso", double_precision=15, indent=2))
    else:
        counts = ["value", "expected_low", "expected_high"] if rule else ["row_count", "bad_row_count"]
        print_table(table[["suite", "dataset", "partition", "status", *counts]])


def waivers(
    url: Annotated[str, Argument(help="A history: an SQLite file or a PostgreSQL URL.")],
    suite: Annotated[str | None, Option(metavar="NAME", help="Only this suite.")] = None,
    dataset: Annotated[str | None, Option(metavar="NAME", help="Only this dataset.")] = None,
    limit: Annotated[int | None, Option(min=1, help="Only so many of the latest.")] = None,
    format: Format = Format.console,
) -> None:
    """List the waivers that runs have used: who, why, when, and for which failure."""
    from dq_ops.integration.tools import print_table

    table = dq.History(url).waivers(suite, dataset, limit)
    if format == Format.json:
        typer.echo(table.to_json(orient="records", date_format="iso", indent=2))
        return
    table["used_at"] = table["used_at"].dt.strftime("%Y-%m-%d %H:%M UTC")
    print_table(table[["used_at", "by", "suite", "dataset", "partition", "rule", "failure", "reason"]])


def states(
    url: Annotated[str, Argument(help="A folder or URL of states.")],
    drop: Annotated[str | None, Option(metavar="PARTITION", help="Forget this partition first.")] = None,
) -> None:
    """List the partitions that have a stored state, or drop one."""
    store = dq.States(url)
    if drop is not None:
        store.drop(drop)
    for partition in store.partitions():
        typer.echo(printable(partition))
