"""A suite as a person would write it: a rule a line, under its comment. A dumper knows neither that nor our reader."""

import re
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from datetime import date, time
from typing import Any

from dq_ops.model.text import printable

WIDTH = 120
LONGEST_KEY = 1000  # YAML wants a ? before a longer one
SINGLE = {"columns": "column", "pattern": "pattern", "determines": "determines"}
LAST = ("min", "max", "min_pass_rate", "on_empty", "severity")
# Other YAML readers take more words for booleans than ours does.
PLAIN = r"(?!(?i:true|false|null|yes|no|on|off|y|n)$)[A-Za-z_][\w./-]*(?: [\w./-]+)*"


def _flow(value: Any) -> str:
    match value:
        case None | bool():
            return "null" if value is None else str(value).lower()
        case Mapping():
            return "{" + ", ".join(f"{_key(key)} {_flow(item)}" for key, item in value.items()) + "}"
        case list() | tuple():
            return f"[{', '.join(map(_flow, value))}]"
        case date() | time():
            return value.isoformat() if type(value) is date else f"'{value.isoformat()}'"
        case str() if not value.isprintable():
            return '"' + "".join(c if c.isprintable() and c not in '"\\' else f"\\U{ord(c):08x}" for c in value) + '"'
        case str():
            return value if re.fullmatch(PLAIN, value) else "'" + value.replace("'", "''") + "'"
    return str(value)


def _key(key: Any) -> str:
    text = _flow(key)
    return f"? {text}:" if len(text) > LONGEST_KEY else f"{text}:"


def _entry(key: str, value: Any, indent: str) -> Iterator[str]:
    """On one line if it fits, and otherwise with as many members on each line as do."""
    line = f"{indent}{key}: {_flow(value)}"
    if len(line) <= WIDTH or not isinstance(value, Mapping | list | tuple):
        yield line
        return
    members = [_flow({k: v})[1:-1] for k, v in value.items()] if isinstance(value, Mapping) else map(_flow, value)
    opening, closing = "{}" if isinstance(value, Mapping) else "[]"
    line = f"{indent}{key}: {opening}"
    for number, member in enumerate(members):
        if number and len(line) + len(member) + 1 > WIDTH:
            yield line.rstrip()
            line = indent + "  "
        line += f"{member}, "
    yield line.removesuffix(", ") + closing


def _comment(text: str | None, indent: str = "") -> list[str]:
    return textwrap.wrap(printable(text or ""), WIDTH, initial_indent=f"{indent}# ", subsequent_indent=f"{indent}# ")


def _in_short(rule: Mapping[str, Any]) -> Mapping[str, Any]:
    """With `column: x` for `columns: [x]`, and the thresholds last."""
    if "." in rule["rule"]:  # the keys of a user's own rule may mean anything
        return rule
    short = {}
    for key in sorted(rule, key=lambda key: LAST.index(key) if key in LAST else -1):
        value = rule[key]
        if key in SINGLE and isinstance(value, tuple) and len(value) == 1:
            short[SINGLE[key]] = value[0]
        elif key == "of" and isinstance(value, Mapping) and "rule" in value:
            short[key] = _in_short(value)
        else:
            short[key] = value
    return short


def _rule(rule: Mapping[str, Any]) -> list[str]:
    rule = _in_short(rule)
    line = f"  - {_flow(rule)}"
    if len(line) <= WIDTH:
        return [line]
    first, *rest = (line for key, value in rule.items() for line in _entry(key, value, "    "))
    return [f"  - {first.lstrip()}", *rest]


def write(suite: Mapping[str, Any], heading: str, comments: Sequence[str | None]) -> str:
    lines = [line for paragraph in heading.split("\n") for line in _comment(paragraph)]
    lines += [line for key, value in suite.items() if key != "rules" for line in _entry(key, value, "")]
    lines.append("rules:")
    for rule, comment in zip(suite["rules"], comments, strict=True):
        lines += _comment(comment, "  ") + _rule(rule)
    return "\n".join(lines) + "\n"
