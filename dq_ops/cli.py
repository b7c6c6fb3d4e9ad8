"""The command line. Exit 0: may load. 1: blocked by the data. 2: blocked because it could not be checked."""

import getpass
import importlib
import json
import os
import re
import sys
from enum import StrEnum
from typing import Annotated, Any

import typer
from typer import Argument, Option

import dq_ops as dq
from dq_ops.model.errors import DqError, SuiteError
from dq_ops.model.storage import without_secrets

DATABASE_URL = r"postgres(ql)?(\+\w+)?://"
EXIT_CODES = {"pass": 0, "warn": 0, "fail": 1, "error": 2}

app = typer.Typer(
    help=__doc__, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None
)
Plugins = Annotated[
    list[str] | None, Option("--plugin", metavar="MODULE", help="Import a module that registers rules.")
]


class Engine(StrEnum):
    pandas = "pandas"
    spark = "spark"


class Format(StrEnum):
    console = "console"
    json = "json"


def _pairs(option: str, given: list[str] | None) -> dict[str, str]:
    pairs = [item.partition("=") for item in given or []]
    if not all(name and equals for name, equals, _ in pairs) or len({name for name, _, _ in pairs}) < len(pairs):
        raise SuiteError(f"write {option} NAME=VALUE, once for each name")
    return {name: value for name, _, value in pairs}


def _load(plugins: list[str] | None) -> None:
    sys.path += [os.curdir] if plugins else []
    for module in plugins or []:
        try:
            importlib.import_module(module)
        except ImportError as error:
            raise SuiteError(f"--plugin {module}: {error}") from None


@app.command()
def check(
    data: Annotated[str, Argument(help="A file, folder, glob or URL; with --table, a PostgreSQL URL.")],
    suite: Annotated[str, Option("--suite", "-s", metavar="FILE")],
    ref: Annotated[list[str] | None, Option(metavar="NAME=DATA", help="A table that rules refer to.")] = None,
    param: Annotated[list[str] | None, Option(metavar="NAME=VALUE", help="The value of :NAME in SQL.")] = None,
    engine: Annotated[Engine | None, Option(help="For files; pandas by default.")] = None,
    format: Format = Format.console,
    samples: Annotated[bool, Option(help="Show a few failing rows.")] = True,
    now: Annotated[str | None, Option(metavar="TIME", help="In place of the clock.")] = None,
    partition: str | None = None,
    dataset: Annotated[str | None, Option(help="The data's name in the report and in lineage.")] = None,
    run_id: str | None = None,
    report_to: Annotated[str | None, Option(metavar="URL", help="Save the JSON report.")] = None,
    history: Annotated[str | None, Option(metavar="URL", help="An SQLite file or a PostgreSQL URL.")] = None,
    states: Annotated[str | None, Option(metavar="URL", help="Judge the whole table, from stored states.")] = None,
    good_to: Annotated[str | None, Option(metavar="TARGET", help="Publish the good rows, unless blocked.")] = None,
    bad_to: Annotated[str | None, Option(metavar="TARGET", help="Write the bad rows.")] = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace a target that holds other rows.")] = False,
    table: Annotated[str | None, Option(help="The table to check in the database at DATA.")] = None,
    timeout: Annotated[str | None, Option(metavar="DURATION", help="For each query in the database.")] = None,
    waive: Annotated[list[str] | None, Option(metavar="RULE=REASON", help="Let a failed rule pass this run.")] = None,
    waived_by: Annotated[str | None, Option(metavar="NAME", help="By default your login.")] = None,
    waived_until: Annotated[str | None, Option(metavar="TIME", help="When the waivers expire.")] = None,
    plugin: Plugins = None,
) -> None:
    """Check data against a suite.

    A ref or a target in PostgreSQL is URL#TABLE, or table:TABLE for the database at DATA.
    """
    _load(plugin)

    def source(given: str) -> Any:
        if re.match(DATABASE_URL, given):
            url, _, name = given.rpartition("#")
            if not url or "@" in name:
                raise SuiteError("name a table in PostgreSQL as URL#TABLE")
            return dq.SqlTable(name, url)
        return dq.SqlTable(given.removeprefix("table:"), data) if table and given.startswith("table:") else given

    if not table and re.match(DATABASE_URL, data):
        raise SuiteError("name the table to check with --table")
    from dq_ops.api import gate

    report = gate(
        dq.SqlTable(table, data) if table else data,
        suite,
        good_to and source(good_to),
        bad_to and source(bad_to),
        overwrite,
        refs={name: source(given) for name, given in _pairs("--ref", ref).items()},
        params=_pairs("--param", param),
        engine=engine and engine.value,  # type: ignore[arg-type]
        now=now,
        partition=partition,
        dataset=dataset,
        run_id=run_id,
        report_to=report_to,
        history=history,
        states=states,
        timeout=timeout,
        waivers=[
            {"rule": rule, "reason": reason, "partition": partition, "expires": waived_until}
            | {"by": waived_by or getpass.getuser()}
            for rule, reason in _pairs("--waive", waive).items()
        ],
    )
    if format == Format.json:
        typer.echo((report if samples else report.without_samples()).to_json().encode())
    else:
        from dq_ops.reporters.console import print_report

        print_report(report, samples)
    raise typer.Exit(EXIT_CODES[report.status])


@app.command()
def history(
    url: Annotated[str, Argument(help="An SQLite file or a PostgreSQL URL.")],
    suite: Annotated[str | None, Option(metavar="NAME")] = None,
    dataset: Annotated[str | None, Option(metavar="NAME")] = None,
    rule: Annotated[str | None, Option(metavar="NAME", help="List this result of each run.")] = None,
    limit: Annotated[int, Option(min=1, help="How many of the latest runs.")] = 30,
    format: Format = Format.console,
    prune: Annotated[str | None, Option(metavar="AGE", help="Delete the runs checked longer ago than this.")] = None,
) -> None:
    """List earlier runs, or prune them."""
    from dq_ops.reporters.console import print_table

    store = dq.History(url)
    if prune:
        typer.echo(f"runs deleted: {store.prune(prune, suite, dataset):,}")
        return
    table = store.results(suite, dataset, rule, limit) if rule else store.runs(suite, dataset, limit)
    if format == Format.json:
        typer.echo(table.to_json(orient="records", date_format="iso", double_precision=15, indent=2))
    else:
        counts = ["value", "expected_low", "expected_high"] if rule else ["row_count", "bad_row_count"]
        print_table(table[["suite", "dataset", "partition", "status", *counts]])


@app.command()
def states(
    url: Annotated[str, Argument(help="A folder or URL of states.")],
    drop: Annotated[str | None, Option(metavar="PARTITION", help="Forget this partition first.")] = None,
) -> None:
    """List the partitions that have a stored state, or drop one."""
    store = dq.States(url)
    if drop is not None:
        store.drop(drop)
    for partition in store.partitions():
        typer.echo(partition)


@app.command()
def validate(suites: Annotated[list[str], Argument(metavar="FILE...")], plugin: Plugins = None) -> None:
    """Check suite files, without any data."""
    from dq_ops.suite.lint import lint

    _load(plugin)
    for path in suites:
        count = len(lint(path).rules)
        typer.echo(f"{without_secrets(path)}: valid, with {count} rule{'s' * (count > 1)}")


@app.command()
def schema(plugin: Plugins = None) -> None:
    """Print the JSON Schema of suite files, for editors."""
    from dq_ops.suite.json_schema import suite_schema

    _load(plugin)
    typer.echo(json.dumps(suite_schema(), indent=2))


@app.command()
def rules(
    name: Annotated[str | None, Argument(help="The rule to describe.")] = None,
    markdown: Annotated[bool, Option("--markdown", help="Print the whole reference.")] = False,
    plugin: Plugins = None,
) -> None:
    """List the rules, or describe one."""
    from dq_ops.reporters import reference
    from dq_ops.rules.base import rule_class

    _load(plugin)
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


def main() -> None:
    try:
        app()
    except DqError as error:
        typer.echo(f"dq-ops: {error}", err=True)
        sys.exit(2)
    except Exception as error:  # Python's own exit code, 1, would read as bad data, and its text may hold a cell
        if os.environ.get("DQ_OPS_DEBUG"):
            sys.excepthook(type(error), error, error.__traceback__)
        typer.echo(f"dq-ops: unexpected {type(error).__name__}; set DQ_OPS_DEBUG=1 to see where", err=True)
        sys.exit(2)
