"""The members of JSON text. Each step is a primitive, since engines have different languages of paths."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from sqlglot import ParseError, TokenError, exp, jsonpath

from dq_ops.model.errors import SqlError
from dq_ops.sql import parsing
from dq_ops.sql.column import Column
from dq_ops.sql.expr import FALSE, Expr, case, lit
from dq_ops.sql.types import DOUBLE, INTEGER, JSON, TEXT, Type
from dq_ops.sql.user.syntax import arguments, function_name, unsupported, without_parens

GIVING_JSON = {"jsonextract", "jsonbextract", "jsonb_extract_path", "json_value"}
GIVING_TEXT = {"jsonextractscalar", "jsonbextractscalar", "jsonb_extract_path_text", "json_unquote"}
LONG_INTEGER = r"-?[1-9]\d{0,18}(?:\.0+)?"


@dataclass(frozen=True)
class Step:
    """The member of an object, or the item of an array. Some paths leave open which of the two they mean."""

    name: str | None = None
    index: int | None = None


@dataclass(frozen=True)
class Member:
    """Where a value is in the JSON of some text."""

    text: exp.Expr
    steps: tuple[Step, ...] = ()
    is_lenient: bool = False
    """Whether text that is not JSON has no members, and is not a fault."""
    scalars_only: bool = False


Reading = Callable[[Column, Member], tuple[Expr, Expr]]
"""It gives a value of the member, and the rows in which there should be one but is not."""


def gives_json(node: exp.Expr) -> bool:
    return member_of(node).text is not without_parens(node)


def member_of(node: exp.Expr) -> Member:
    """Of `->` and its kin, however they are nested. Anything else is the text itself."""
    node = without_parens(node)
    name = function_name(node)
    if isinstance(node, exp.Cast) and node.to.is_type("json", "jsonb"):
        inner = member_of(node.this)
        return Member(inner.text, inner.steps, inner.is_lenient or name == "trycast", inner.scalars_only)
    if name == "parsejson":
        return member_of(node.this)
    if name == "case" and (text := _parsed_if_valid(node)):
        return Member(text, is_lenient=True)
    if name in GIVING_JSON:
        return inside(node)
    return Member(node)


def inside(node: exp.Expr) -> Member:
    """The member that a function's arguments name: some JSON, and then any paths."""
    operands = arguments(node)
    if not operands:
        raise unsupported(node)
    name = function_name(node)
    if len(operands) > 2 and not name.startswith("jsonb_extract_path"):
        raise unsupported(node)
    outer = member_of(operands[0])
    steps = [step for path in operands[1:] for step in _steps(path, name)]
    return Member(outer.text, (*outer.steps, *steps), outer.is_lenient, outer.scalars_only or name == "json_value")


def _parsed_if_valid(node: exp.Expr) -> exp.Expr | None:
    """The text in `CASE WHEN json_valid(text) THEN text::JSON END`, which is how SQLGlot writes try_parse_json."""
    branch, *others = node.args["ifs"]
    then = branch.args["true"]
    if others or node.this or not isinstance(node.args.get("default") or exp.null(), exp.Null):
        return None
    if not (isinstance(then, exp.Cast) and then.to.is_type("json", "jsonb")):
        return None
    is_tested = function_name(branch.this) == "json_valid" and branch.this.expressions == [then.this]
    return then.this if is_tested else None


def _steps(path: exp.Expr, function: str) -> Sequence[Step]:
    if isinstance(path, exp.JSONPath):
        return [_step(part, path) for part in path.expressions if not isinstance(part, exp.JSONPathRoot)]
    if path.is_int:
        return [Step(index=int(path.to_py()))]
    text = path.name
    if not path.is_string:
        raise SqlError(f"`{path.sql(dialect='duckdb'):.40}` must be a constant here")
    if function.startswith("jsonb_extract_path"):
        return [_name_or_index(text)]
    if function.startswith("jsonbextract") and text[:1] + text[-1:] == "{}" and not set(text) & set('"\\'):
        return [_name_or_index(name.strip()) for name in text[1:-1].split(",")]  # PostgreSQL's '{a,0}'
    if function.startswith("jsonbextract"):
        raise unsupported(path)
    if text.startswith("/"):  # a JSON Pointer
        return [_name_or_index(name.replace("~1", "/").replace("~0", "~")) for name in text.split("/")[1:]]
    if not text.startswith("$"):
        return [Step(text)]
    return _steps(_parsed_path(path), function)


def _parsed_path(path: exp.Expr) -> exp.Expr:
    try:
        return jsonpath.parse(path.name, "duckdb")
    except (ParseError, TokenError):
        raise unsupported(path) from None


def _step(part: exp.Expr, path: exp.Expr) -> Step:
    if isinstance(part, exp.JSONPathKey) and isinstance(part.this, str):
        return Step(part.this)
    if isinstance(part, exp.JSONPathSubscript) and isinstance(part.this, int):
        return Step(index=part.this)
    raise SqlError("a JSON path has only names and positions, as in '$.items[0].id'")


def _name_or_index(text: str) -> Step:
    return Step(text, int(text) if text.isascii() and text.isdecimal() else None)


def _kind(json: Expr) -> Expr:
    return Expr("json_kind", TEXT, json).shared()


def _items(json: Expr) -> Expr:
    return Expr("json_items", Type("array", item=JSON), json)


def _text_of(column: Column) -> Expr:
    """A struct's missing fields are left out, since Spark does not write them."""
    return parsing.without_null_fields(column.text) if column.type.nested else column.text


def _found(column: Column, member: Member) -> tuple[Expr, Expr]:
    text = _text_of(column)
    json = Expr("json_parse", JSON, text.only(parsing.is_json(text))).shared()
    fault = FALSE if member.is_lenient else ~column.missing & json.is_null()
    for step in member.steps:
        branches = []
        if step.name is not None:
            branches.append((_kind(json).eq("object"), Expr("json_field", JSON, json, step.name)))
        if step.index is not None:
            branches.append((_kind(json).eq("array"), _item(json, step.index)))
        json = case(*branches).shared()
    if member.scalars_only:
        json = json.only(~_holds_others(json)).shared()
    return json, fault


def _item(json: Expr, index: int) -> Expr:
    if abs(index) >= 2**31 - 1:
        raise SqlError(f"no JSON array has an item {index}")
    if index >= 0:
        return Expr("item", JSON, _items(json), lit(index + 1))
    position = Expr("+", INTEGER, _items(json).length(), index + 1).shared()
    return Expr("item", JSON, _items(json), position.only(position > 0))


def _holds_others(json: Expr) -> Expr:
    return _kind(json).eq("object") | _kind(json).eq("array")


def as_text(column: Column, member: Member) -> tuple[Expr, Expr]:
    """Each engine would write an object, an array or a number in a way of its own."""
    json, fault = _found(column, member)
    kind = _kind(json)
    written = Expr("json_text", TEXT, json).shared()
    digits = written.only(kind.eq("number")).shared()
    is_integer = digits.matches(LONG_INTEGER).shared()
    double = Column(column.table, parsing.read_number(digits.only(~is_integer).shared(), DOUBLE))
    text = case(
        (kind.eq("string") | kind.eq("boolean"), written),
        (is_integer, Expr("split_part", TEXT, digits, ".", 1)),
        otherwise=double.text,
    ).shared()
    return text, fault | (kind.ne("null").is_true() & text.is_null())


def is_there(column: Column, member: Member) -> tuple[Expr, Expr]:
    """True, even for a null, or else NULL."""
    json, fault = _found(column, member)
    return lit(True).only(_kind(json).is_present()), fault


def has_value(column: Column, member: Member) -> tuple[Expr, Expr]:
    """True for anything but a null, or else NULL."""
    json, fault = _found(column, member)
    return lit(True).only(_kind(json).ne("null")), fault


def _exists(column: Column, member: Member) -> tuple[Expr, Expr]:
    found, fault = is_there(column, member)
    return found.is_present().only(~column.missing), fault


def _array_length(column: Column, member: Member) -> tuple[Expr, Expr]:
    json, fault = _found(column, member)
    kind = _kind(json)
    return case((kind.eq("array"), _items(json).length()), (kind.is_present(), 0)), fault


def _is_valid(column: Column, member: Member) -> tuple[Expr, Expr]:
    if member.steps:
        return is_there(column, member)
    return parsing.is_json(_text_of(column)).only(~column.missing), FALSE


def _kind_name(column: Column, member: Member) -> tuple[Expr, Expr]:
    json, fault = _found(column, member)
    return _kind(json), fault


FUNCTIONS: dict[str, Reading] = {
    **dict.fromkeys(GIVING_TEXT, as_text),
    "json_exists": _exists,
    "json_valid": _is_valid,
    "json_array_length": _array_length,
    "jsonb_array_length": _array_length,
    "json_typeof": _kind_name,
    "jsonb_typeof": _kind_name,
}
NAMES = {*FUNCTIONS, *GIVING_JSON, "parsejson"}
