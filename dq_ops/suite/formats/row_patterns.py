r"""Pydantic's patterns as ours. Its `\d`, `\w` and `\s` know all of Unicode, and ours only ASCII."""

import re
from collections.abc import Iterator
from functools import cache
from typing import Literal

from pydantic_core import SchemaValidator, core_schema

from dq_ops.suite.formats.drafts import NotImportedError

Engine = Literal["rust-regex", "python-re"]
TOKEN = re.compile(r"\\[pP]\{\w+\}|\\.|\[\^?\]?|\(\?[a-zA-Z]+|.", re.DOTALL)
CHARACTERS = (range(0xD800), range(0xE000, 0x110000))  # all but the surrogates
RUST_ONLY = (r"\<", r"\>")


def portable(pattern: str | re.Pattern[str], engine: Engine) -> str:
    if isinstance(pattern, re.Pattern):
        flags = pattern.flags & ~re.UNICODE
        if flags & ~(re.IGNORECASE | re.DOTALL):
            raise NotImportedError("its pattern has a flag other than IGNORECASE and DOTALL")
        inline = "(?i)" * bool(flags & re.IGNORECASE) + "(?s)" * bool(flags & re.DOTALL)
        return portable(inline + pattern.pattern, "python-re")
    return "".join(_rewritten(pattern, engine))


def _rewritten(pattern: str, engine: Engine) -> Iterator[str]:
    in_class = False
    for token in TOKEN.findall(pattern):
        if token.lower() in (r"\d", r"\w", r"\s") or token.lower().startswith(r"\p{"):
            yield members(token, engine) if in_class else f"[{members(token, engine)}]"
        elif engine == "rust-regex" and (token in RUST_ONLY or (in_class and token[0] == "[")):
            raise NotImportedError("its pattern has a word boundary or a nested class, which no rule can take")
        elif token.startswith("(?") and token != "(?P" and not in_class and set(token[2:]) - set("is"):
            raise NotImportedError("its pattern has a flag other than (?i) and (?s)")
        elif token == "$" and engine == "python-re" and not in_class:
            yield r"\n?$"
        else:
            yield r"\Z" if token == r"\z" else token
        if token == "]" or (in_class and token in ("[]", "[^]")):
            in_class = False
        elif token[0] == "[":
            in_class = True


@cache
def members(escape: str, engine: Engine) -> str:
    """The inside of a class. Pydantic itself is asked, since its Unicode tables are not Python's."""
    only_these = SchemaValidator(core_schema.str_schema(pattern=rf"^{escape}+$", regex_engine=engine))
    any_of_these = SchemaValidator(core_schema.str_schema(pattern=escape, regex_engine=engine))
    spans: list[list[int]] = []

    def search(text: str) -> None:
        if not any_of_these.isinstance_python(text):
            return
        if len(text) > 1 and not only_these.isinstance_python(text):
            search(text[: len(text) // 2])
            search(text[len(text) // 2 :])
        elif spans and spans[-1][1] + 1 == ord(text[0]):
            spans[-1][1] = ord(text[-1])
        else:
            spans.append([ord(text[0]), ord(text[-1])])

    for codes in CHARACTERS:
        search("".join(map(chr, codes)))
    return "".join(_shown(first) if first == last else f"{_shown(first)}-{_shown(last)}" for first, last in spans)


def _shown(code: int) -> str:
    if chr(code).isalnum() or (code > 0xFF and chr(code).isprintable()):
        return chr(code)
    return f"\\u{code:04x}" if code <= 0xFFFF else f"\\U{code:08x}"
