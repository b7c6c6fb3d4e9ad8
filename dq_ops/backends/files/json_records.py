"""The records of a JSON file, read one by one so that damage has a line."""

import json
import re
from collections.abc import Iterator, Sequence
from decimal import Decimal
from pathlib import Path
from typing import Any

from dq_ops.backends.files.damage import damaged
from dq_ops.backends.files.limits import LONGEST_RECORD, TOO_DEEP, TOO_LARGE
from dq_ops.backends.files.listing import File

SPACE = re.compile(r"[ \t\r\n\ufeff]*")
STRING_OR_NUMBER = re.compile(r'"[^"\\]*(?:\\.[^"\\]*)*"|(-?\d+(?:\.\d+)?(?:[eE][+-]?\d{1,9})?)')
EXACT_NUMBERS = "fields with a number that a double would round are read as text"


def _distinct(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    record = dict(pairs)
    if len(record) < len(pairs):
        raise KeyError
    return record


DECODER = json.JSONDecoder(object_pairs_hook=_distinct, parse_int=str, parse_float=str)


def _records(file: File, text: str, first_line: int = 1) -> Iterator[str]:
    """The objects of one array, or objects that follow each other. Each is given as it was written."""

    def after_space(position: int) -> int:
        return SPACE.match(text, position).end()  # type: ignore[union-attr]

    def refuse(position: int, problem: str) -> Exception:
        return damaged(file, first_line + text.count("\n", 0, min(position, len(text.rstrip()))), problem)

    at = after_space(0)
    in_array = text.startswith("[", at)
    if in_array:
        at = after_space(at + 1)
    while at < len(text) and not (in_array and text[at] == "]"):
        if text[at] != "{":
            raise refuse(at, "JSON has no comments" if text[at] in "/#" else "each record must be a JSON object")
        try:
            end = DECODER.raw_decode(text, at)[1]
        except json.JSONDecodeError as error:
            raise refuse(error.pos, "this is not valid JSON; is the file cut?") from None
        except KeyError:
            raise refuse(at, "a key is repeated in this record") from None
        except RecursionError:
            raise refuse(at, TOO_DEEP) from None
        if end - at > LONGEST_RECORD:
            raise refuse(at, TOO_LARGE)
        yield text[at:end]
        at = after_space(end)
        if text.startswith(",", at):
            at = after_space(at + 1)
    if in_array and text[at:].strip() != "]":
        raise refuse(at, "the array is not closed, or text follows it; is the file cut?")


def check_lines(files: Sequence[File]) -> None:
    for file in files:
        _check_lines(file)


def _check_lines(file: File) -> None:
    with file.local.open(encoding="utf-8") as text:
        for number, line in enumerate(iter(lambda: text.readline(LONGEST_RECORD + 1), ""), 1):
            if len(line) > LONGEST_RECORD:
                raise damaged(file, number, TOO_LARGE)
            if line.lstrip().startswith("[") or len(list(_records(file, line, number))) > 1:
                raise damaged(file, number, "each line must be one JSON object")


def is_lines(file: File) -> bool:
    with file.local.open(encoding="utf-8-sig", newline="") as text:
        first = text.readline(LONGEST_RECORD)
    is_cut = len(first) == LONGEST_RECORD
    return first.startswith("{") and (is_cut or first.rstrip().endswith("}")) and not first.endswith("\r")


def _is_a_double(number: str) -> bool:
    """Whether the nearest double gives back every digit that was written."""
    written = Decimal(number)
    digits = "".join(map(str, written.as_tuple().digits)).rstrip("0")
    nearest = float(number)
    return written in (Decimal(repr(nearest)), Decimal(f"{nearest:.{max(len(digits), 1)}g}"))


def with_exact_numbers(file: File, scratch: Path) -> File:
    """DuckDB parses every fraction as a double, even to give it as text. So those that would change get quotes."""
    notes: set[str] = set()

    def quoted(found: re.Match[str]) -> str:
        number = found[1]
        if number is None or number.lstrip("-").isdigit() or _is_a_double(number):
            return found[0]
        notes.add(EXACT_NUMBERS)
        return f'"{number}"'

    copy = file.copy_in(scratch)
    with file.local.open(encoding="utf-8") as lines, copy.local.open("w", encoding="utf-8") as target:
        target.writelines(STRING_OR_NUMBER.sub(quoted, line) for line in lines)
    return copy.with_notes(*notes)


def as_lines(file: File, scratch: Path) -> File:
    copy = file.copy_in(scratch)
    with copy.local.open("w", encoding="utf-8") as target:
        for record in _records(file, file.local.read_text(encoding="utf-8")):
            target.write(record.replace("\n", " ") + "\n")  # no JSON string holds a raw line end
    return copy
