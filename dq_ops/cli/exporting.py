"""The command that writes a suite in another format."""

from enum import StrEnum
from typing import Annotated

import typer
from typer import Argument, Option

from dq_ops.cli.arguments import Plugins, load_plugins


class Standard(StrEnum):
    odcs = "odcs"


def export(
    suite: Annotated[str, Argument(metavar="SUITE")],
    to: Annotated[Standard, Option(metavar="odcs", help="The Open Data Contract Standard, which is the only format.")],
    plugin: Plugins = None,
) -> None:
    """Print a suite as a data contract."""
    from dq_ops.integration.formats import contract_of

    load_plugins(plugin)
    typer.echo(contract_of(suite).encode(), nl=False)
