"""The tests of dbt_expectations that look only at a table's columns."""

from collections.abc import Sequence
from functools import partial

from dq_ops.suite.formats.dbt.arguments import Arguments
from dq_ops.suite.formats.dbt.checks import Check, Mapped, bounds
from dq_ops.suite.formats.dbt.fragments import QUOTED
from dq_ops.suite.formats.drafts import NotImportedError
from dq_ops.suite.formats.type_names import family_of


def _name(given: object) -> str:
    """These tests compare names, and put none in SQL."""
    quoted = QUOTED.fullmatch(str(given))
    return "".join(quoted.groups("")) if quoted else str(given)


def _typed(arguments: Arguments, types: Sequence[object]) -> Check:
    families = [family_of(str(name), arguments.dialect) for name in types]
    if None in families:
        raise NotImportedError(f"none of our families of types is {types[families.index(None)]}; write a `schema` rule")
    column = _name(arguments.required("column_name"))
    return Check([{"rule": "schema", "types": {column: list(dict.fromkeys(families))}}], most_failures=1)


def of_type(arguments: Arguments) -> Check:
    return _typed(arguments, [arguments.required("column_type")])


def in_type_list(arguments: Arguments) -> Check:
    """A null in the list is the name of no type, so it allows nothing more."""
    types = [name for name in arguments.listed("column_type_list") if name is not None]
    return _typed(arguments, types)


def exists(arguments: Arguments) -> Check:
    arguments.choice("transform", ["upper", "lower"])
    return Check([{"rule": "schema", "required": [_name(arguments.required("column_name"))]}], most_failures=1)


def listed(arguments: Arguments, key: str, **keys: bool) -> Check:
    arguments.choice("transform", ["upper", "lower"])
    return Check([{"rule": "schema", key: [_name(name) for name in arguments.listed("column_list")], **keys}])


def count_between(arguments: Arguments) -> Check:
    """The macro takes a bound of 0 for no bound."""
    limits = {key: bound for key, bound in bounds(arguments, strict=False).items() if bound != 0}
    return Check([{"rule": "column_count", **(limits or {"min": 0})}], most_failures=1)


def count_equal(arguments: Arguments) -> Check:
    return Check([{"rule": "column_count", "equals": arguments.number("value")}], most_failures=1)


BY_FAMILY = "It checks the family of the type, such as integer or text."
TABLE_SHAPE = {
    "expect_column_to_exist": Mapped("schema", exists, "Not with `column_index`."),
    "expect_column_values_to_be_of_type": Mapped("schema", of_type, BY_FAMILY),
    "expect_column_values_to_be_in_type_list": Mapped("schema", in_type_list, BY_FAMILY),
    "expect_table_columns_to_contain_set": Mapped("schema", partial(listed, key="required")),
    "expect_table_columns_to_not_contain_set": Mapped("schema", partial(listed, key="forbidden")),
    "expect_table_columns_to_match_set": Mapped("schema", partial(listed, key="required", exact=True)),
    "expect_table_columns_to_match_ordered_list": Mapped(
        "schema", partial(listed, key="required", exact=True, ordered=True)
    ),
    "expect_table_column_count_to_be_between": Mapped("column_count", count_between),
    "expect_table_column_count_to_equal": Mapped("column_count", count_equal),
}
