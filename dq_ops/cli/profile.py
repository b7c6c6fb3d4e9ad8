"""Commands for an unknown table: its profile, and a suite for it."""

import re
from typing import Annotated, Any

import typer
from typer import Option

import dq_ops as dq
from dq_ops.cli.arguments import (
    Data,
    Format,
    Plugins,
    QueryText,
    Sensitive,
    TableName,
    load_plugins,
    located,
    refuse_to_lose,
    refuse_to_replace,
    with_keywords_of,
)
from dq_ops.integration import without_secrets

Settings = Annotated[
    str | None, Option(metavar="FILE", help="A suite, or those of its keys that say how to read the table.")
]
SampleRows = Annotated[int | None, Option(metavar="ROWS", min=1, help="How many rows to draw for the costly figures.")]


def _settings(path: str | None, sensitive: list[str] | None) -> dict[str, Any]:
    from dq_ops.integration.tools import read_settings

    settings = read_settings(path).model_dump(exclude_unset=True) if path else {}
    if sensitive:  # an empty list would say that no column is personal
        settings["sensitive"] = [*settings.get("sensitive", ()), *sensitive]
    return settings


@with_keywords_of("profile")
def profile(
    data: Data,
    table: TableName = None,
    query: QueryText = None,
    settings: Settings = None,
    sensitive: Sensitive = None,
    predictability: Annotated[bool, Option("--predictability", help="Predict each column from the others.")] = False,
    sample: SampleRows = None,
    format: Format = Format.console,
    plugin: Plugins = None,
    **given: Any,
) -> None:
    """Describe each column of a table, and how they relate."""
    load_plugins(plugin)
    refuse_to_lose([data], *given["report_to"] or ())
    source, keywords = located(data, table, given, "profile", query=query)
    found = dq.profile(source, _settings(settings, sensitive), sample, predictability, **keywords)
    found.show(format.value)


@with_keywords_of("suggest")
def suggest(
    data: Data,
    output: Annotated[
        str | None, Option("--output", "-o", metavar="FILE", help="Write it here, not to stdout.")
    ] = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace the file if there is one.")] = False,
    name: Annotated[str | None, Option(help="The suite's name; by default that of the file or the table.")] = None,
    batch_rows: Annotated[int | None, Option(metavar="ROWS", min=1, help="The smallest batch to be checked.")] = None,
    table: TableName = None,
    query: QueryText = None,
    settings: Settings = None,
    sensitive: Sensitive = None,
    not_sensitive: Annotated[
        list[str] | None, Option(metavar="COLUMN", help="A column that only looks personal.")
    ] = None,
    history: Annotated[str | None, Option(metavar="URL", help="Suggest volume and freshness rules from it.")] = None,
    dataset: Annotated[str | None, Option(help="The data's name in the history.")] = None,
    sample: SampleRows = None,
    plugin: Plugins = None,
    **given: Any,
) -> None:
    """Write a suite for a table, with the evidence for each rule."""
    from dq_ops.integration.files import save

    load_plugins(plugin)
    refuse_to_lose([data, history] if history else [data], output)
    if not overwrite:
        refuse_to_replace(output)
    stem = re.findall(r"(?:^|[/\\])(\w[\w-]*)", without_secrets(output or table or data))
    name = name or (stem[-1] if stem else "suggested")
    source, keywords = located(data, table, given, "suggest", query=query)
    keywords |= {"not_sensitive": not_sensitive or (), "history": history, "dataset": dataset}
    suite = dq.suggest(source, _settings(settings, sensitive), name, batch_rows, sample, **keywords)
    if not output:
        typer.echo(suite.to_yaml().encode(), nl=False)
        return
    save(output, suite.to_yaml())
    warnings = sum(rule.severity == "warn" for rule in suite.rules)
    typer.echo(f"{without_secrets(output)}: {len(suite.rules)} rules, of which {warnings} only warn")
