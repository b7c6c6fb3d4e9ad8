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
    dialect: Annotated[str | None, Option(help="That of the SQL in the checks, such as snowflake.")] = None,
    force: Annotated[bool, Option("--force", help="Overwrite suites that are in the folder.")] = False,
    format: Format = Format.console,
) -> None:
    """Write a suite for each table from Great Expectations, dbt, Soda or ODCS. Exit 1 if a check was left out."""
    from dq_ops.integration.formats import save_suites

    found = dq.import_suites(path, dialect)
    paths = save_suites(found.suites, output, force)
    if format == Format.json:
        left_out = [{"where": each.where, "why": each.why} for each in found.left_out]
        summary = {"checks": found.checks, "imported": found.imported, "left_out": left_out}
        typer.echo(json.dumps(summary | {"suites": list(map(str, paths))}, indent=2))
    else:
        for saved, suite in zip(paths, found.suites.values(), strict=True):
            typer.echo(printable(f"{saved}: {len(suite.rules)} rule{'s' * (len(suite.rules) > 1)}"))
        for each in found.left_out:
            typer.echo(printable(each))
        typer.echo(f"{found.imported} of {found.checks} checks came over.")
    if found.left_out:
        raise typer.Exit(1)
