"""The command line. Exit 0: may load. 1: blocked by the data. 2: blocked because it could not be checked."""

import gc
import os
import sys
from importlib.metadata import version
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from dq_ops import DqError
from dq_ops.cli import check, conformance, exporting, importing, profile, replay, scan, stores, suites
from dq_ops.integration import printable, without_secrets

OBJECTS_BETWEEN_COLLECTIONS = 50_000  # most of a short run is imports, which leave no garbage


class Commands(TyperGroup):
    def invoke(self, ctx: Any) -> Any:
        try:
            return super().invoke(ctx)
        except Exception as error:
            if hasattr(error, "message"):  # a misuse, whose message repeats the argument
                error.message = without_secrets(error.message)
            raise


app = typer.Typer(
    cls=Commands,
    help=__doc__,
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


def _print_version(is_asked: bool) -> None:
    if is_asked:
        typer.echo(f"dq-ops {version('dq-ops')}")
        raise typer.Exit


@app.callback()
def _before_any_command(
    _: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    pass


for command in (
    *(check.check, replay.replay, stores.history, stores.waivers, stores.states),
    *(profile.profile, profile.suggest, scan.scan),
    *(suites.validate, suites.schema, suites.rules, conformance.conformance),
):
    app.command()(command)
app.command("import")(importing.import_)
app.command()(exporting.export)


def main() -> None:
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
    try:
        app()
    except DqError as error:
        typer.echo("dq-ops: " + "\n".join(map(printable, str(error).splitlines())), err=True)
        sys.exit(2)
    except Exception as error:  # Python's own exit code, 1, would read as bad data, and its text may hold a cell
        if os.environ.get("DQ_OPS_DEBUG"):
            sys.excepthook(type(error), error, error.__traceback__)
        typer.echo(f"dq-ops: unexpected {type(error).__name__}; set DQ_OPS_DEBUG=1 to see where", err=True)
        sys.exit(2)
    finally:
        gc.freeze()  # or Python would spend a sixth of a short run on collecting its modules, just before it exits
