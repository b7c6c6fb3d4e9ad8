"""The suite and the data behind the states in stored/every-rule.

In tests/, `python -m support.pinned NAME` pins Monday's states there as NAME-typed and NAME-text. Never pin over
what a release stored. Those named `released` list no meanings, and are found by the shape of their expressions.
"""

import sys
import tempfile
from pathlib import Path

import pyarrow as pa
from pyarrow import csv
from ruamel.yaml import YAML

import dq_ops as dq
from support import ROOT

FOLDER = ROOT / "tests/stored/every-rule"
FORMS = ("typed", "text")
TAKE_NO_GROUPS = ("column_count", "schema", "distribution")


def suite():
    given = YAML(typ="safe").load(FOLDER / "suite.yml")
    rules = given["rules"]
    narrowed = [
        rule | {"where": "count != 5", "group_by": "shop"} for rule in rules if rule["rule"] not in TAKE_NO_GROUPS
    ]
    named = [rule | {"name": f"{rule['rule']}_{number}"} for number, rule in enumerate(rules + narrowed)]
    return given | {"rules": named}


def load(form, days, folder):
    """The rows of these days, as one Arrow table or one CSV file."""
    paths = [FOLDER / f"{day}.csv" for day in days]
    if form == "typed":
        empty_is_null = csv.ConvertOptions(null_values=[""], strings_can_be_null=True)
        return pa.concat_tables(csv.read_csv(path, convert_options=empty_is_null) for path in paths)
    header = paths[0].read_text().splitlines()[0]
    rows = [row for path in paths for row in path.read_text().splitlines()[1:]]
    joined = Path(folder) / "orders.csv"
    joined.write_text("\n".join([header, *rows, ""]))
    return joined


def options(folder):
    source = pa.table({"shop": ["north", "south"], "count": [2, 3], "sold": ["2026-01-06 09:00", "2026-01-07 01:00"]})
    return {
        "dataset": "orders",
        "now": "2026-01-07T06:30:00Z",
        "refs": {"source": source},
        "history": tempfile.mkdtemp(dir=folder) + "/history.db",
    }


def store_monday(form, states, folder):
    dq.store_state(load(form, ["monday"], folder), suite(), partition="2026-01-05", states=states, **options(folder))


if __name__ == "__main__":
    for form in FORMS:
        with tempfile.TemporaryDirectory() as folder:
            store_monday(form, FOLDER / f"{sys.argv[1]}-{form}", folder)
