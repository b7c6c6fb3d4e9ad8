"""Regular expressions that mean the same on every engine.

A pattern is parsed by Python and written out again with explicit classes, so no engine applies its own idea of
`\\d`, `.` or `$`.
"""

import re
import warnings
from dataclasses import dataclass
from functools import lru_cache
from re import _parser  # type: ignore[attr-defined]
from typing import Annotated, Any

from pydantic import AfterValidator

LONGEST_PATTERN = 20_000
MOST_REPEATS = 1000  # RE2's limit, on nested counts multiplied
REPEATS_AT_ONCE = 255  # PostgreSQL's limit
LAST_CODE = 0x10FFFF
CLASSES = {
    "DIGIT": [(48, 57)],
    "SPACE": [(9, 13), (32, 32)],
    "WORD": [(48, 57), (65, 90), (95, 95), (97, 122)],
}
ONE_CHARACTER = ("LITERAL", "NOT_LITERAL", "ANY", "IN")
REFUSED = {
    "ASSERT": "lookahead and lookbehind",
    "ASSERT_NOT": "lookahead and lookbehind",
    "GROUPREF": "backreferences",
    "AT": r"\b, \B and (?m)",
}

Ranges = list[tuple[int, int]]


@dataclass(frozen=True)
class Syntax:
    """How an engine spells any code point, and the very end of the text."""

    code_point: str = r"\x{{{:x}}}"
    end: str = r"\z"
    lists_ascii: bool = False
    """Java tests a class's single characters in one step, and its ranges one by one."""

    def character(self, code: int) -> str:
        return chr(code) if code < 128 and chr(code).isalnum() else self.code_point.format(code)

    def one_of(self, ranges: Ranges, flags: int, negated: bool = False) -> str:
        if flags & re.IGNORECASE:
            ranges = ranges + _other_case(ranges)
        if not negated and len(ranges) == 1 and ranges[0][0] == ranges[0][1]:
            return self.character(ranges[0][0])
        if self.lists_ascii and len(ranges) > 1:
            ranges = [span for a, b in ranges for span in ([(c, c) for c in range(a, b + 1)] if b < 128 else [(a, b)])]
        spans = (self.character(a) + ("" if a == b else "-" + self.character(b)) for a, b in ranges)
        return f"[{'^' * negated}{''.join(spans)}]"

    def write(self, nodes: Any, flags: int, repeats: int = 1) -> str:
        return "".join(self._node(kind.name, body, flags, repeats) for kind, body in nodes)

    def _node(self, kind: str, body: Any, flags: int, repeats: int) -> str:
        match kind:
            case "LITERAL" | "NOT_LITERAL":
                return self.one_of([(body, body)], flags, negated=kind == "NOT_LITERAL")
            case "ANY":
                return self.one_of([(0, LAST_CODE)], 0) if flags & re.DOTALL else self.one_of([(10, 10)], 0, True)
            case "IN":
                ranges = [span for member, value in body for span in _ranges(member.name, value)]
                return self.one_of(ranges, flags, negated=body[0][0].name == "NEGATE")
            case "BRANCH":
                return f"(?:{'|'.join(self.write(branch, flags, repeats) for branch in body[1])})"
            case "SUBPATTERN":
                group, added, removed, inner = body
                return f"({'' if group else '?:'}{self.write(inner, (flags | added) & ~removed, repeats)})"
            case "MAX_REPEAT" | "MIN_REPEAT":
                return self._repeat(body[0], None if body[1] is _parser.MAXREPEAT else body[1], body[2], flags, repeats)
            case "AT" if "BOUNDARY" not in body.name and not flags & re.MULTILINE:
                return r"\A" if "BEGINNING" in body.name else self.end
        raise ValueError(f"{REFUSED.get(kind, 'this construct')} cannot mean the same on every engine")

    def _repeat(self, least: int, most: int | None, inner: Any, flags: int, repeats: int) -> str:
        repeats *= max(most or least, 1)
        if repeats > MOST_REPEATS:
            raise ValueError(f"a count above {MOST_REPEATS} does not work on every engine; use the `length` rule")
        unit = self.write(inner, flags, repeats)
        is_one_character = len(inner) == 1 and inner[0][0].name in ONE_CHARACTER
        if not is_one_character:
            unit = f"(?:{unit})"
        head = ""
        while (most or least) > REPEATS_AT_ONCE:
            head += f"{unit}{{{min(least, REPEATS_AT_ONCE)},{REPEATS_AT_ONCE}}}"
            least = max(least - REPEATS_AT_ONCE, 0)
            if most:
                most -= REPEATS_AT_ONCE
        return f"{head}{unit}{{{least},{'' if most is None else most}}}"


def _ranges(kind: str, body: Any) -> Ranges:
    if kind != "CATEGORY":
        return {"LITERAL": [(body, body)], "RANGE": [body], "NEGATE": []}[kind]
    ranges = CLASSES[body.name.rpartition("_")[2]]
    if "_NOT_" not in body.name:
        return ranges
    return list(zip([0] + [b + 1 for _, b in ranges], [a - 1 for a, _ in ranges] + [LAST_CODE], strict=True))


def _other_case(ranges: Ranges) -> Ranges:
    letters = (chr(code) for a, b in ranges if b != LAST_CODE for code in range(a, b + 1))
    twins = {ord(twin) for letter in letters for twin in (letter.lower(), letter.upper()) if len(twin) == 1}
    return [(code, code) for code in sorted(twins) if not any(a <= code <= b for a, b in ranges)]


@lru_cache(maxsize=1024)
def translate(pattern: str, syntax: Syntax, whole: bool) -> str:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("error")  # Python only warns of [[:alpha:]], and then misreads it
            tree = _parser.parse(pattern)
        body = syntax.write(tree, tree.state.flags)
    except FutureWarning:
        raise ValueError("nested and POSIX classes differ between engines; list the characters, as in [A-Z]") from None
    except (re.error, OverflowError, RecursionError, DeprecationWarning) as error:
        raise ValueError(f"not a valid pattern: {error}") from None
    return rf"\A{body}{syntax.end}" if whole else body  # alternatives come in a group of their own


def classes_in(pattern: str) -> set[frozenset[int]]:
    """The ASCII codes of each character or class that a pattern tests for."""
    found = set()

    class Recorder(Syntax):
        def one_of(self, ranges: Ranges, flags: int, negated: bool = False) -> str:
            spans = ranges + _other_case(ranges) if flags & re.IGNORECASE else ranges
            found.add(frozenset(code for first, last in spans for code in range(first, min(last + 1, 128))))
            return ""

    tree = _parser.parse(pattern)
    Recorder().write(tree, tree.state.flags)
    return found


def check_pattern(pattern: str) -> str:
    if not 0 < len(pattern) <= LONGEST_PATTERN:
        raise ValueError(f"a pattern has 1 to {LONGEST_PATTERN:,} characters")
    translate(pattern, Syntax(), False)
    return pattern


def like_to_regex(like: str, escape: str = "") -> str:
    wildcards = {"%": ".*", "_": "."}
    tokens = re.findall(f"{re.escape(escape)}.|." if escape else ".", like, re.DOTALL)
    return f"(?s:{''.join(wildcards.get(token) or re.escape(token[-1]) for token in tokens)})"


Pattern = Annotated[str, AfterValidator(check_pattern)]
