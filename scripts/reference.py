"""Writes the generated pages of docs/reference from the source and scripts/templates. With --check, only compares.

Griffe reads the source without importing it, so this needs neither Airflow nor Dagster.
"""

import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from enum import EnumType
from functools import cache
from importlib.metadata import entry_points
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, get_args, get_type_hints

import griffe
import jinja2
import typer

from dq_ops.backends.registry import ENTRY_POINT
from dq_ops.cli import app
from dq_ops.cli.arguments import flag_for
from dq_ops.options import KEYWORDS, RUNS, Keyword, Verb
from dq_ops.reporters.reference import key_table, reference

ROOT = Path(__file__).parents[1]
COMMANDS = typer.main.get_command(app).commands
FEWEST_TO_SHARE = 3
"""A flag that so many commands have alike is described once."""


@cache
def package(name: str) -> Any:
    return griffe.load(name, search_paths=[ROOT], allow_inspection=False)


def find(path: str) -> Any:
    name, _, inner = path.partition(".")
    return package(name)[inner]


def one_line(text: str) -> str:
    return " ".join(text.split()).replace("|", r"\|")


def table(heading: str, rows: Iterable[tuple[str, str]]) -> str:
    lines = [f"| `{name}` | {one_line(meaning)} |" for name, meaning in rows]
    if not lines:
        return ""
    return "\n".join([f"| {heading} | Meaning |", "|---|---|", *lines])


def sections(path: str, *kinds: str) -> list[Any]:
    docstring = find(path).docstring
    if not docstring:
        return []
    return [section.value for section in docstring.parse("google", warnings=False) if section.kind.value in kinds]


def text(path: str) -> str:
    """A docstring without its arguments."""
    return "\n\n".join(sections(path, "text"))


def signature(path: str) -> str:
    """With defaults, and without the types, which an editor shows."""
    found, shown = find(path), []
    for parameter in found.parameters:
        if parameter.name in ("self", "cls"):
            continue
        if parameter.kind is griffe.ParameterKind.keyword_only and "*" not in shown:
            shown.append("*")
        if parameter.kind is griffe.ParameterKind.var_keyword:
            shown.append(f"**{parameter.name}")
        elif parameter.default is None:
            shown.append(parameter.name)
        else:
            shown.append(f"{parameter.name}={parameter.default}")
    return f"{found.name}({', '.join(shown)})"


def arguments(*paths: str) -> str:
    """One table from the docstrings of several classes or functions."""
    rows = []
    for path in paths:
        described = [each for listed in sections(path, "parameters", "other parameters") for each in listed]
        for argument in described:
            default = ""
            if str(argument.default) not in ("None", "False", "''") and "default" not in argument.description:
                default = f" Default: `{argument.default}`."
            rows.append((argument.name, argument.description + default))
    return table("Argument", rows)


def members(path: str, names: str) -> str:
    rows = []
    for name in names.split():
        member = f"{path}.{name}"
        shown = signature(member) if find(member).is_function else name
        rows.append((shown, text(member)))
    return table("Member", rows)


def taken_by(how: Keyword) -> str:
    others = [verb for verb in get_args(Verb) if verb not in how.verbs]
    if not others:
        return "all"
    if len(others) <= 3:
        return f"all but {', '.join(others)}"
    return ", ".join(how.verbs).replace(", ".join(RUNS), "runs")


def flags_of(command: Any) -> Iterator[tuple[str, str]]:
    """But for those of the shared keywords, which the page of the API lists."""
    for option in command.params:
        is_keyword = option.name in KEYWORDS and option.help == KEYWORDS[option.name].help
        if option.param_type_name != "option" or is_keyword:
            continue
        name = ", ".join(option.secondary_opts or option.opts)
        meaning = option.help or ""
        if option.secondary_opts:
            meaning = f"Do not {meaning[0].lower()}{meaning[1:]}"
        choices = get_type_hints(command.callback)[option.name]
        if isinstance(choices, EnumType) and len(choices) > 1:
            meaning += f" One of {', '.join(f'`{choice}`' for choice in choices)}."
        if option.default and not option.is_flag:
            meaning += f" Default: `{option.default}`."
        yield f"{name} {option.metavar or ''}".strip(), meaning


def shared_flags() -> list[tuple[str, str]]:
    uses = Counter(flag for command in COMMANDS.values() for flag in flags_of(command))
    return [flag for flag, count in uses.items() if count >= FEWEST_TO_SHARE]


def usage(name: str) -> str:
    words = ["dq-ops", name]
    for parameter in COMMANDS[name].params:
        word = parameter.metavar or parameter.name.upper()
        if parameter.param_type_name == "argument":
            words.append(word if parameter.required else f"[{word}]")
        elif parameter.required:
            words += [parameter.opts[0], word]
    return " ".join(words)


def backends() -> dict[str, Any]:
    return {point.name: point.load() for point in entry_points(group=ENTRY_POINT) if point.dist.name == "dq-ops"}


def pages() -> Iterator[tuple[Path, str]]:
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(ROOT / "scripts/templates"),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    helpers = [arguments, backends, find, flag_for, flags_of, key_table, members, one_line, resolve_name]
    helpers += [shared_flags, signature, table, taken_by, text, usage]
    templates.globals = {helper.__name__: helper for helper in helpers}
    templates.globals |= {"COMMANDS": COMMANDS, "KEYWORDS": KEYWORDS}
    templates.globals["GENERATED"] = "This page is generated from the source by `make generated`."

    yield ROOT / "docs/reference/rules.md", reference()
    for name in templates.list_templates():
        page = templates.get_template(name).render()
        yield ROOT / "docs/reference" / name.removesuffix(".jinja"), page.strip() + "\n"


if __name__ == "__main__":
    for path, page in pages():
        if "--check" not in sys.argv:
            path.write_text(page, encoding="utf-8")
        elif path.read_text(encoding="utf-8") != page:
            sys.exit(f"{path.relative_to(ROOT)} is out of date; run `make generated`")
