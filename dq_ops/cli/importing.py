"""The command that brings over other tools' checks."""

import json
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import dq_ops as dq
from dq_ops.cli.arguments import Format
from dq_ops.integration import printable


def import_(
    path: Annotated[str, Argument(metavar="FILE_OR_PROJECT")],
    output: Annotated[Path, Option("--output", "-o", metavar="FOLDER", help="Where the suites go.")],
    dialect: Annotated[str | None, Option(help="The dialect of the checks' SQL, such as snowflake.")] = None,
    force: Annotated[bool, Option("--force", help="Overwrite suites that are in the folder.")] = False,
    format: Format = Format.console,
) -> None:
    """Write a suite for each table from Great Expectations, dbt, Soda or ODCS. Exit 1 if a check was left out."""
    from dq_ops.integration.formats import options_needed, save_suites, show_all

    found = dq.import_suites(path, dialect)
    paths = save_suites(found.suites, output, force)
    if format == Format.json:
        left_out = [{"where": each.where, "why": each.why} for each in found.left_out]
        summary = {"checks": found.checks, "imported": found.imported, "left_out": left_out}
        typer.echo(json.dumps(summary | {"suites": list(map(str, paths)), "passed_over": found.passed_over}, indent=2))
    else:
        for saved, suite in zip(paths, found.suites.values(), strict=True):
            line = f"{saved}: {len(suite.rules)} rule{'s' * (len(suite.rules) > 1)}"
            options = options_needed(suite)
            typer.echo(printable(f"{line}; check with {options}" if options else line))
        if found.passed_over:
            typer.echo(printable(f"No checks were found in {show_all(found.passed_over)}."))
        for each in found.left_out:
            typer.echo(printable(each))
        # How many checks a file holds is not known if it cannot be read, so there is no total.
        typer.echo(f"Checks that came over: {found.imported}. Checks, keys or files left out: {len(found.left_out)}.")
    if found.left_out:
        raise typer.Exit(1)
