"""Suite.from_model. Pydantic itself says which rows are good."""

import enum
import random
import re
import uuid
from datetime import date, datetime, time
from decimal import Decimal
from typing import Annotated, Any, Literal

import pyarrow as pa
import pytest
from pydantic import (
    UUID4,
    AliasChoices,
    AliasPath,
    AwareDatetime,
    BaseModel,
    ConfigDict,
    Field,
    FutureDatetime,
    PastDate,
    PrivateAttr,
    SecretBytes,
    SecretStr,
    StrictBool,
    StrictInt,
    StringConstraints,
    ValidationError,
    create_model,
    field_validator,
    model_validator,
)

import dq_ops as dq


class Colour(enum.StrEnum):
    RED = "red"
    BLUE = "blue"


class Level(enum.IntEnum):
    LOW = 1
    HIGH = 2


class Item(BaseModel):
    model_config = ConfigDict(extra="forbid")

    sku: str = Field(min_length=2)
    count: int | None = Field(None, gt=0)
    tags: list[Colour] | None = None


def having(type, **constraints):
    return Annotated[type, Field(**constraints)]


def is_valid(model, row):
    try:
        model.model_validate(row)
    except ValidationError:
        return False
    return True


def passes(table, model):
    return not dq.check(table, dq.Suite.from_model(model)).blocked


INTEGERS = [-6, -1, 0, 1, 2, 3, 10, 2**62]
FLOATS = [-0.3, 0.0, 0.1 + 0.2, 0.3, 0.35, 1.0, 2.0, 12.5, 123.45, 1234.56, 123456789.1, 1e-5, 1e-30, float("inf")]
NUMERALS = [
    "1",
    "+2",
    " 3 ",
    "6.0",
    "007",
    "1.50",
    "0.05",
    "0.123",
    "999",
    "1000",
    "12.345",
    "abc",
    "",
    "1e2",
    "1.5e-1",
]
DECIMALS = [Decimal(text) for text in ("0.000", "1.000", "0.050", "99.990", "100.000", "-1.230", "1.234")]
TEXTS = ["", " ", "a", " a ", "ab", "AB", "José", "ab\n", "12", "١٢", "a\xa0b", "a-b", "e\u0301", "😀😀", "red", "a]"]
DAYS = [date(2020, 1, 1), date(2020, 1, 2), date(2200, 1, 1)]
MOMENTS = [datetime(2020, 1, 1), datetime(2020, 1, 2, 9, 30), datetime(2200, 1, 1)]
DAY_TEXTS = ["2020-01-01", "2020-01-02", "2020-02-30", "01/02/2020", "2020-01-02T09:30:00", "soon"]
ID = uuid.UUID(int=0xABCDEF << 90, version=4)
IDS = [str(ID), ID.hex, ID.urn, f"{{{ID}}}", str(ID).upper(), str(uuid.UUID(int=5)), str(ID)[1:], "x"]
ITEMS = [
    {"sku": sku, "count": count, "tags": tags, **extra}
    for sku, count, tags, extra in [
        ("ab", 1, ["red"], {}),
        ("ab", None, None, {}),
        ("a", 1, [], {}),
        (None, 1, [], {}),
        ("ab", 0, [], {}),
        ("ab", 1, ["red", "pink"], {}),
        ("ab", 1, [None], {}),
        ("ab", 1, [], {"other": 1}),
    ]
]
FIELDS = [
    (having(int, ge=0, lt=10), [INTEGERS, FLOATS, NUMERALS, DECIMALS]),
    (having(int, gt=0, ge=2, multiple_of=3), [INTEGERS, NUMERALS]),
    (StrictInt, [INTEGERS]),
    (float, [FLOATS, NUMERALS]),
    (having(float, gt=0.3, allow_inf_nan=False), [FLOATS]),
    (having(float, multiple_of=0.1), [FLOATS, NUMERALS]),
    (int | float, [FLOATS]),
    (having(Decimal, max_digits=4, decimal_places=2), [DECIMALS, FLOATS, NUMERALS]),
    (having(Decimal, max_digits=3), [DECIMALS, NUMERALS]),
    (having(Decimal, decimal_places=6), [FLOATS]),
    (having(Decimal, multiple_of=Decimal("0.05"), le=100), [DECIMALS, FLOATS, NUMERALS]),
    (bool, [[True, False], INTEGERS, ["yes", "Off", "T", "0", " true", "maybe"]]),
    (StrictBool, [[True, False]]),
    (having(str, min_length=1, max_length=2), [TEXTS]),
    *((having(str, pattern=pattern), [TEXTS]) for pattern in ("b$", r"^\w+$", r"^\d{2}$", r"^\S+$", r"^[^\s\]-]+$")),
    (having(str, pattern=r"^\p{Lu}[\w.]{1,100}$"), [TEXTS]),
    (having(str, pattern=re.compile("^ab$", re.IGNORECASE)), [TEXTS]),
    (Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, pattern="^a.?$")], [TEXTS]),
    (Annotated[str, StringConstraints(to_lower=True, pattern="^[a-z]+$")], [TEXTS]),
    (having(date, gt=date(2020, 1, 1)), [DAYS, MOMENTS, DAY_TEXTS]),
    (having(datetime, le=datetime(2020, 1, 2)), [DAYS, MOMENTS, DAY_TEXTS]),
    (SecretStr, [TEXTS]),
    (having(SecretStr, min_length=1, max_length=2), [TEXTS]),
    (having(SecretStr, strict=True), [TEXTS]),
    (PastDate, [DAYS]),
    (FutureDatetime, [MOMENTS]),
    (uuid.UUID, [IDS]),
    (UUID4, [IDS]),
    (Colour, [TEXTS]),
    (Level, [INTEGERS, NUMERALS[:4]]),
    (Literal["a", "ab"] | Literal["12", None], [TEXTS]),
    (Literal[1, 2], [INTEGERS, FLOATS]),
    (having(list[having(int, gt=0)], min_length=1, max_length=2), [[[], [1], [0], [1, None], [1, 2], [1, 2, 3]]]),
    (list[list[int | None]], [[[], [[]], [None], [[1, None]]]]),
    (tuple[Colour, ...], [[[], ["red"], ["red", "a"]]]),
    (Item, [ITEMS]),
    (list[Item], [[[], [None], *([ITEMS[0], item] for item in ITEMS)]]),
]


def test_each_value_is_judged_as_pydantic_judges_it(monkeypatch):
    chance = random.Random(19)
    rows = 20
    fields = {}
    columns = {}
    for annotation, pools in FIELDS:
        for pool in pools:
            name = f"c{len(fields)}"
            may_be_none = annotation | None if chance.random() < 0.5 else annotation
            fields[name] = (may_be_none, chance.choice([..., None]))
            columns[name] = chance.sample([None, *pool, *chance.choices(pool, k=rows - 1 - len(pool))], rows)
    table = pa.table({"row": range(rows), **columns})
    suite = dq.Suite.from_model(create_model("Row", **fields)).model_copy(update={"key": ("row",)})

    monkeypatch.setattr("dq_ops.rules.base.SAMPLES", rows * 3)  # so that they name every row that fails
    report = dq.check(table, suite)

    assert [f"{each.name}: {each.message}" for each in report.results if each.status == "error"] == []
    ours = {name: set() for name in columns}
    for result in report.results:
        if result.status == "fail":
            assert result.samples, result.message
            ours[result.name.partition("_")[0]].update(sample["row"] for sample in result.samples)
    differences = []
    for name, values in columns.items():
        model = create_model("One", **{name: fields[name]})
        for row, value in enumerate(values):
            if is_valid(model, {name: value}) == (row in ours[name]):
                differences.append(f"{fields[name][0]}: {value!r} is {'bad' if row in ours[name] else 'good'} here")
    assert not differences, "\n".join(dict.fromkeys(differences))


class Address(BaseModel):
    city: str | None
    zip: int = 0


class Closed(BaseModel):
    model_config = ConfigDict(extra="forbid", validate_by_name=True, use_enum_values=True)

    order_id: int = Field(alias="order id", gt=0)
    colour: Colour = Colour.RED
    step: StrictInt = Field(0, multiple_of=5, validation_alias=AliasChoices("by", "stride"))
    home: Address | None = None
    items: list[Item] = []
    deep: int = Field(0, validation_alias=AliasPath("more", "depth"))
    anything: dict[str, Any] | None = None
    _cache: int = PrivateAttr(0)


@pytest.mark.parametrize(
    ("row", "valid"),
    [
        ({"order id": 1}, True),
        ({"order_id": 1, "by": 5, "colour": "red", "more": {"depth": 1}, "anything": {"a": 1}}, True),
        ({"order_id": 0}, False),
        ({"colour": "red"}, False),
        ({"order id": 1, "other": None}, False),
        ({"order id": 1, "colour": None}, False),
        ({"order id": 1, "stride": 4}, False),
        ({"order id": 1, "stride": 5.0}, False),
        ({"order id": 1, "more": {"depth": "x"}}, False),
        ({"order id": 1, "home": {"city": None}}, True),
        ({"order id": 1, "home": {"zip": 1}}, False),
        ({"order id": 1, "home": {"city": 7}}, False),
        ({"order id": 1, "home": "Oslo"}, False),
        ({"order id": 1, "home": None, "items": []}, True),
        ({"order id": 1, "items": [{"sku": "ab", "tags": None}]}, True),
    ],
)
def test_columns_are_required_optional_and_forbidden_as_in_pydantic(row, valid):
    assert is_valid(Closed, row) == valid
    assert passes(pa.Table.from_pylist([row]), Closed) == valid


def test_the_config_holds_for_the_models_own_fields():
    class Row(BaseModel):
        model_config = ConfigDict(strict=True, str_max_length=2)

        name: str
        count: int

    assert passes(pa.table({"name": ["ab"], "count": [1]}), Row)
    assert not passes(pa.table({"name": ["abc"], "count": [1]}), Row)
    assert not passes(pa.table({"name": ["ab"], "count": ["1"]}), Row)


@pytest.mark.parametrize("default", [0, 1])
def test_a_default_that_is_validated_must_be_valid(default):
    model = create_model("Row", count=(int, Field(default, gt=0, validate_default=True)))
    assert passes(pa.table({"other": [1]}), model) == is_valid(model, {"other": 1}) == bool(default)


def test_bad_rows_of_a_file_are_counted_and_the_suite_can_be_saved(tmp_path):
    class Row(BaseModel):
        id: int = Field(gt=0)
        name: str = Field(pattern=r"^\w+$")
        step: int = Field(0, multiple_of=2)

    (tmp_path / "rows.csv").write_text("id,name\n1,José\n0,Ann\n2,\n3,a b\n", encoding="utf-8")
    (tmp_path / "Row.yml").write_text(dq.Suite.from_model(Row).to_yaml(), encoding="utf-8")
    assert dq.check(tmp_path / "rows.csv", tmp_path / "Row.yml").bad_row_count == 3


class Awkward(BaseModel):
    id: int = Field(gt=0)
    code: str
    when: AwareDatetime
    opens: time
    either: int | str
    ahead: str = Field(pattern=re.compile("a(?=b)"))
    parent: "Awkward | None" = None

    @field_validator("id")
    @classmethod
    def is_odd(cls, value):
        return value

    @field_validator("code", mode="before")
    @classmethod
    def as_text(cls, value):
        return str(value)

    @model_validator(mode="after")
    def agrees(self):
        return self

    def model_post_init(self, context):
        assert self.id


def test_all_that_cannot_come_over_is_listed():
    with pytest.raises(dq.SuiteError, match="skip_unsupported=True") as raised:
        dq.Suite.from_model(Awkward)
    for said in (
        "Awkward: the validator `Awkward.agrees`",
        "Awkward: its `model_post_init`",
        "Awkward.id: the validator `Awkward.is_odd`",
        "Awkward.code: the validator `Awkward.as_text`",
        "Awkward.when: no rule says its `tz_constraint`",
        "Awkward.opens: no rule checks its type",
        "Awkward.either: it is a union",
        "Awkward.ahead: it would be a `matches` rule",
        "Awkward.parent: it holds itself",
    ):
        assert said in str(raised.value)


def test_what_is_skipped_stays_as_a_comment_and_the_rest_is_checked():
    suite = dq.Suite.from_model(Awkward, skip_unsupported=True)
    assert "# Left out: Awkward.id: the validator `Awkward.is_odd` is Python code" in suite.to_yaml()
    names = {rule.label for rule in suite.rules}
    assert {"id_range", "opens_not_null"} <= names
    assert not any(name.startswith("code_") for name in names)


class Login(BaseModel):
    password: SecretStr = Field(min_length=12)


class Account(BaseModel):
    model_config = ConfigDict(str_min_length=8)

    name: str
    token: SecretStr | None = Field(alias="api_token", min_length=2)
    key: SecretBytes
    login: Login
    codes: list[SecretStr]


def test_a_secret_is_checked_and_never_shown():
    suite = dq.Suite.from_model(Account)
    assert set(suite.sensitive) == {"api_token", "key", "login.password", "codes"}
    row = {"name": "Ann", "api_token": "hush1", "key": b"hush2", "login": {"password": "hush3"}, "codes": ["hush4"]}
    with pytest.raises(ValidationError) as refused:
        Account.model_validate(row)
    report = dq.check(pa.Table.from_pylist([row]), suite)
    failed = {result.name.partition("_")[0] for result in report.results if result.status == "fail"}
    assert failed == {error["loc"][0].partition("_")[0] for error in refused.value.errors()}
    assert "Ann" in report.to_json()
    assert "hush" not in report.to_json()


def test_a_secret_that_no_rule_can_check_is_still_masked():
    model = create_model("Odd", id=(int, ...), pin=(SecretStr | int, ...), keys=(dict[str, SecretStr], ...))
    assert set(dq.Suite.from_model(model, skip_unsupported=True).sensitive) == {"pin", "keys"}


@pytest.mark.parametrize("given", [Address(city=None), dict, BaseModel, create_model("Open", later=("Unknown", ...))])
def test_what_is_no_finished_model_is_refused(given):
    with pytest.raises(dq.SuiteError, match=r"takes the class|not fully defined"):
        dq.Suite.from_model(given)
