"""Commands for writing suites, which read no data."""

import json
import re
from typing import Annotated

import typer
from typer import Argument, Option

from dq_ops.cli.arguments import Plugins, load_plugins
from dq_ops.model.errors import SuiteError
from dq_ops.model.storage import without_secrets


def validate(suites: Annotated[list[str], Argument(metavar="FILE...")], plugin: Plugins = None) -> None:
    """Check suite files, without any data."""
    from dq_ops.suite.lint import lint

    load_plugins(plugin)
    for path in suites:
        count = len(lint(path).rules)
        typer.echo(f"{without_secrets(path)}: valid, with {count} rule{'s' * (count > 1)}")


def schema(plugin: Plugins = None) -> None:
    """Print the JSON Schema of suite files, for editors."""
    from dq_ops.suite.json_schema import suite_schema

    load_plugins(plugin)
    typer.echo(json.dumps(suite_schema(), indent=2))


def rules(
    name: Annotated[str | None, Argument(help="The rule to describe.")] = None,
    markdown: Annotated[bool, Option("--markdown", help="Print the whole reference.")] = False,
    plugin: Plugins = None,
) -> None:
    """List the rules, or describe one."""
    from dq_ops.reporters import reference
    from dq_ops.rules.base import rule_class

    load_plugins(plugin)
    if name:
        try:
            typer.echo(reference.rule_page(rule_class(name)))
        except ValueError as error:
            raise SuiteError(str(error)) from None
    elif markdown:
        typer.echo(reference.reference().encode(), nl=False)
    else:
        for kind, cls in reference.catalogue().items():
            summary = re.split(r"(?<=\.)\s", reference.described(cls)[0])[0]
            typer.echo(f"{kind:22}{reference.FAMILIES[reference.family(cls)]:7}{summary}")
