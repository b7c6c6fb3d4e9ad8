"""The rule reference, generated from the models."""

import inspect
import re
from collections.abc import Collection

from pydantic import BaseModel
from pydantic.fields import FieldInfo

from dq_ops.model.errors import SuiteError
from dq_ops.rules.base import CHARACTERISTICS, RULES, Rule, load_plugins, rule_class
from dq_ops.rules.metric import MetricRule
from dq_ops.rules.row import RowRule

FAMILIES: dict[type[Rule], str] = {RowRule: "row", MetricRule: "metric", Rule: "table"}
INTRODUCTION = """\
# Rules

This page is generated from the source by `make generated`. `dq-ops rules NAME` prints one rule.

[Semantics](semantics.md) says what holds for every rule. In Python, `in_range` is `dq.InRange`, and so on.
"""


def catalogue() -> dict[str, type[Rule]]:
    load_plugins()
    return dict(sorted(RULES.items()))


def family(cls: type[Rule]) -> type[Rule]:
    return next(base for base in FAMILIES if issubclass(cls, base))


def described(cls: type[Rule]) -> tuple[str, str]:
    """The description and the example in a rule's docstring."""
    description, _, example = inspect.cleandoc(cls.__doc__ or "").partition("Example: ")
    return description.strip(), example.strip()


def _meaning(field: FieldInfo) -> str:
    sentences = (field.description or "").split()
    literals = " ".join(re.findall(r"Literal\[(.*?)\]", str(field.annotation)))
    choices = [f"`{word}`" for word in dict.fromkeys(re.findall(r"'([a-z_]+|[<>=!]+)'", literals))]
    if len(choices) > 1:
        sentences.append(f"One of {', '.join(choices)}.")
    if field.is_required():
        sentences.append("Required.")
    elif isinstance(field.default, str | int | float) and field.default is not False:
        sentences.append(f"Default: `{'true' if field.default is True else field.default}`.")
    return " ".join(sentences).replace("|", r"\|")


def key_table(cls: type[BaseModel], left_out: Collection[str] = ()) -> str:
    """In Markdown. It is empty if there are no keys."""
    cls.model_rebuild()
    fields = {field.alias or key: field for key, field in cls.model_fields.items() if key not in left_out}
    if not fields:
        return ""
    rows = [f"| `{key}` | {_meaning(field)} |\n" for key, field in fields.items()]
    return "| Key | Meaning |\n|---|---|\n" + "".join(rows)


def _page(cls: type[Rule]) -> str:
    description, example = described(cls)
    parts = [f"## {cls.kind()}\n", f"*{FAMILIES[family(cls)].title()} rule.* {description}\n"]
    if example:
        parts.append(f"```yaml\n- {example}\n```\n")
    if keys := key_table(cls, left_out=family(cls).model_fields):
        parts.append(keys)
    if cls.characteristics:
        parts.append(f"ISO/IEC 25012: {', '.join(cls.characteristics)}.\n")
    return "\n".join(parts)


def _index() -> str:
    rows = ["| DAMA dimension | Rules | ISO/IEC 25012, unless the rule says otherwise |", "|---|---|---|"]
    for dimension, characteristics in CHARACTERISTICS.items():
        links = [f"[{kind}](#{kind})" for kind, cls in catalogue().items() if cls.default_dimension == dimension]
        rows.append(f"| {dimension} | {', '.join(links)} | {', '.join(characteristics)} |")
    return "\n".join(rows) + "\n"


def reference() -> str:
    common = [
        "## Keys of every rule\n",
        key_table(Rule),
        "A **row rule** judges each row, and also takes:\n",
        key_table(RowRule, left_out=Rule.model_fields),
        "A **metric rule** judges one number. It also takes these, and needs a bound or an `assertion`:\n",
        key_table(MetricRule, left_out=Rule.model_fields),
        "A **table rule** judges the table as a whole, and takes only the keys listed with it.\n",
    ]
    return "\n".join([INTRODUCTION, _index(), *common, *map(_page, catalogue().values())])


def rule_list() -> list[str]:
    """A line for each rule: its name, its family and the first sentence of its description."""
    lines = []
    for kind, cls in catalogue().items():
        summary = re.split(r"(?<=\.)\s", described(cls)[0])[0]
        lines.append(f"{kind:22}{FAMILIES[family(cls)]:7}{summary}")
    return lines


def rule_page(name: str) -> str:
    try:
        return _page(rule_class(name))
    except ValueError as error:
        raise SuiteError(str(error)) from None
