"""The command that holds a database to our cases."""

import json
import signal
import sys
from collections import Counter
from contextlib import closing
from dataclasses import asdict
from typing import Annotated

import typer
from typer import Argument, Option

from dq_ops import DataError
from dq_ops.cli.arguments import Format
from dq_ops.integration import counted, printable

TALLIES = {
    "agrees": "agree",
    "exception": "end in an error that the backend lists",
    "not stored": "cannot be stored",
    "differs": "differ",
}


def conformance(
    url: Annotated[str, Argument(help="A database in which this user may create a schema.")],
    case: Annotated[str, Option(metavar="TEXT", help="Run only the cases that have this in their name.")] = "",
    format: Format = Format.console,
) -> None:
    """Run our cases in a scratch schema, and print what agrees. Exit 1 if any differs."""
    from dq_ops.integration.conformance import run_cases

    signal.signal(signal.SIGTERM, lambda *_: sys.exit(2))  # so that a cancelled job still removes the schema
    results = []
    with closing(run_cases(url, case)) as running:
        for result in running:
            results.append(result)
            if format == Format.console:
                why = f": {result.why}" if result.why else ""
                typer.echo(printable(f"{result.verdict:<10}  {result.case}{why}"))

    counts = Counter[str](result.verdict for result in results)
    if format == Format.json:
        typer.echo(json.dumps([asdict(result) for result in results], indent=2))
    else:
        tally = ", ".join(f"{counts[verdict]} {words}" for verdict, words in TALLIES.items() if counts[verdict])
        typer.echo(f"\nOf {counted(len(results), 'case')}, {tally}.")
    if counts["differs"]:
        raise typer.Exit(1)
    if counts["not stored"] == len(results):
        raise DataError("no case could be stored, so nothing was checked")
