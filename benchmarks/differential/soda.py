"""Soda Core 3 and Soda 4 against the suites imported from their files. It exits 1 if a verdict differs."""

import json
import random
import re
import subprocess
import sys
import tempfile
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from ruamel.yaml import YAML

import dq_ops as dq
from dq_ops.suite.formats.soda.contracts import SodaContracts
from dq_ops.suite.formats.soda.named_formats import PATTERNS
from dq_ops.suite.formats.soda.sodacl import SodaCl

HERE = Path(__file__).parent
NOW = datetime(2026, 3, 10, 12, tzinfo=UTC)
TIMES = [NOW.replace(tzinfo=None) - timedelta(hours=hours) for hours in (0.5, 24, 31, 90)]
# Each column's type, its good values, and its bad ones.
COLUMNS = {
    "status": (pa.string(), ["open", "shipped"], ["lost", "N/A", "", "OPEN", "returned", "it's", None, None]),
    "amount": (pa.int64(), [1, 2, 5, 10], [0, -1, 11, None]),
    "price": (pa.float64(), [0.5, 2.25, 4.0], [0.49, 9.5, 9.51, None]),
    "code": (pa.string(), ["7", " +12", "0012"], ["-3", "1,5", "21.5", None]),
    "ordered": (pa.timestamp("us"), TIMES[:2], [*TIMES[2:], None]),
    "due": (pa.date32(), [time.date() for time in TIMES[:2]], [TIMES[3].date(), None]),
    "Order Note": (pa.string(), ["a"], [None]),
}
CUSTOMERS = pa.table({"id": [1, 2, 5, 10], "state": ["open", "shipped", "open", "shipped"]})
# Values that are mangled to try the named formats.
FORMAT_SEEDS = [
    *("12", "-0", "+ 1.5", "-,25 %", "0.0%", "1,234.50 USD", "1.234,5eur", "12/31/2026", "31.1.26", "2026-03-10"),
    *("2026-W10-2", "20260310T23:59:59,5+01:00", "23:5", "12:59:9.25", "10.0.0.255", "+47 (555) 123-4567"),
    *("123e4567-e89b-12d3-a456-426614174000", "1:2:3:4:5:6:7:8", "1:2::7:8", "1:2:3:4:5:6::8", "::ffff:1.2.3.249"),
    *("1:2::10.0.0.1", "fe80::1%eth0", "å.b+c@ex-ample.info", "4111 1111 1111 1111", "4111-1111-1111-1111"),
    "411111111111111",
]


def random_table(seed, rows, badness):
    chance = random.Random(seed)
    ids = [chance.choice([1, 2, None]) if chance.random() < badness else n + 1 for n in range(rows)]
    columns = {"id": pa.array(ids, pa.int64())}
    for name, (type, good, bad) in COLUMNS.items():
        values = [chance.choice(bad if chance.random() < badness else good) for _ in range(rows)]
        columns[name] = pa.array(values, type)
    return pa.table(columns | {"extra": pa.array([1.0] * rows, pa.float64())})


def with_values(table, **columns):
    for name, values in columns.items():
        table = table.set_column(table.column_names.index(name), name, pa.array(values, table[name].type))
    return table


def tables():
    shapes = [(4, 0), (4, 0.3), (3, 0.4), (6, 0.3), (8, 0.4), (8, 0.7), (4, 1), (0, 0)]
    made = {f"random_{seed}": random_table(seed, *shape) for seed, shape in enumerate(shapes)}
    clean = made["random_0"]
    made["quarter_missing"] = with_values(clean, status=[None, "open", "open", "open"], amount=[0, 2, 2, 5])
    made["quarter_invalid"] = with_values(clean, status=[None, "lost", "open", "open"], ordered=[TIMES[1]] * 4)
    made["matching"] = with_values(clean, status=CUSTOMERS["state"].to_pylist(), amount=[1, 2, 5, 10])
    made["third_missing"] = with_values(clean[:3], status=[None, "open", "shipped"], due=[TIMES[1].date()] * 3)
    made["repeated"] = with_values(clean, id=[1, 1, 3, 3], status=["open", "open", None, None])
    made["all_missing"] = with_values(clean[:2], **{name: [None] * 2 for name in ("id", *COLUMNS)})
    other_columns = clean.drop_columns("extra").add_column(0, "extra", pa.array(["x"] * 4))
    made["other_columns"] = other_columns.append_column("secret_key", pa.array([1] * 4))
    # Here one row is a share that SodaCL rounds to 0%.
    made["large"] = with_values(random_table(0, 20_001, 0), status=[None] + ["open"] * 20_000)
    return made


def format_samples():
    chance = random.Random(0)
    samples = list(FORMAT_SEEDS)
    for _ in range(30_000):
        letters = list(chance.choice(FORMAT_SEEDS))
        for _ in range(chance.randint(1, 3)):
            start = chance.randrange(len(letters) + 1)
            letters[start : start + chance.randint(0, 2)] = chance.choices(
                "00112359 .,:-+%/aZé", k=chance.randint(0, 2)
            )
        samples.append("".join(letters))
    return samples


def sodacl_file(case):
    return case["file"] if isinstance(case, dict) and "file" in case else {"checks for orders": [case]}


def contract_file(case):
    check = {key: value for key, value in case.items() if key != "column"}
    keys = {"columns": [{"name": case["column"], "checks": [check]}]} if "column" in case else {"checks": [check]}
    return {"dataset": "shop/main/orders", "columns": []} | case.get("file", keys)


def peer_python(name):
    uv = Path(sys.executable).with_name("uv")
    folder = HERE.parents[1] / "build/peers" / name
    subprocess.run([uv, "venv", "--quiet", "--allow-existing", "--python", sys.executable, folder], check=True)
    pins = HERE.parent / f"tools/{name}.txt"
    subprocess.run([uv, "pip", "install", "--quiet", "--python", folder, "--requirements", pins], check=True)
    return folder / "bin/python"


def ask_soda(name, version, jobs, folder):
    (folder / "jobs.json").write_text(json.dumps(jobs))
    # -P keeps this file from being imported as the package `soda`.
    subprocess.run([peer_python(name), "-P", HERE / "soda_peer.py", version, folder], check=True)
    return json.loads((folder / "answers.json").read_text())


def imported_suite(texts, folder):
    """One suite for all the cases. A rule's name starts with the number of its case."""
    rules = []
    params = {}
    for number, text in enumerate(texts):
        (folder / "case.yml").write_text(text)
        suites, left_out = dq.import_suites(folder / "case.yml")
        if left_out:
            sys.exit(f"{text}\n{left_out[0]}")
        (folder / "suite.yml").write_text(suites["orders"].to_yaml())
        suite = dq.Suite.from_yaml(folder / "suite.yml")
        params |= suite.params or {}
        rules += [rule.model_copy(update={"name": f"{number}_{n}"}) for n, rule in enumerate(suite.rules)]
    return dq.Suite(name="orders", allow_empty=True, params=params, rules=rules)


def our_verdict(results):
    errors = [result.message for result in results if result.status == "error"]
    failed = {result.severity for result in results if result.status == "fail"}
    if errors:
        return f"error: {errors[0]}"
    if "error" in failed:
        return "fail"
    return "warn" if failed else "pass"


def agrees(theirs, ours, rows):
    """Soda does not judge a metric that has no value. Ours fails then, unless the table is empty."""
    if theirs == "none":
        return ours == "pass" or (ours == "fail" and rows > 0)
    return theirs == ours and not ours.startswith("error")


def differences(texts, verdicts, data, folder):
    suite = imported_suite(texts, folder)
    for name, table in data.items():
        report = dq.check(table, suite, refs={"customers": CUSTOMERS}, now=NOW)
        for number, text in enumerate(texts):
            ours = our_verdict([result for result in report.results if result.name.startswith(f"{number}_")])
            if not agrees(verdicts[name][number], ours, len(table)):
                yield f"{text} on {name}: Soda gives {verdicts[name][number]}, and ours {ours}"
    for number, text in enumerate(texts):
        seen = {verdicts[name][number] for name in data}
        if "pass" not in seen or not seen & {"fail", "warn"}:
            yield f"{text} only ever gives {sorted(seen)}"


def mappings_with_no_case(format, texts):
    for row in format.equivalents():
        for name in re.findall("`(.+?)`", row.theirs):
            words = re.sub(r"^values in \(a\)|^name| t\b.*", "", name).strip()
            if not any(re.search(rf"\b{re.escape(words)}\b", text) for text in texts):
                yield f"{format.tool}: {name} has no case"


def format_differences(accepted, samples):
    for name, theirs in accepted.items():
        pattern = re.compile(PATTERNS[name], re.ASCII)
        wrong = [text for text, valid in zip(samples, theirs, strict=True) if bool(pattern.search(text)) != valid]
        if wrong or not any(theirs):
            yield f"the format {name} differs on {wrong[:5]}, and accepts {sum(theirs)} samples"


def main():
    cases = YAML(typ="safe").load(HERE / "soda_cases.yml")
    tools = [
        (SodaCl(), "soda3", "3", [json.dumps(sodacl_file(case)) for case in cases["sodacl"]]),
        (SodaContracts(), "soda", "4", [json.dumps(contract_file(case)) for case in cases["contracts"]]),
    ]
    data = tables()
    samples = format_samples()
    problems = []
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for name, table in (data | {"customers": CUSTOMERS}).items():
            pq.write_table(table, folder / f"{name}.parquet")
        for format, peer, version, texts in tools:
            jobs = {"tables": list(data), "files": texts, "now": NOW.isoformat(), "samples": samples}
            answers = ask_soda(peer, version, jobs, folder)
            problems += differences(texts, answers["verdicts"], data, folder)
            problems += format_differences(answers["formats"], samples)
            problems += mappings_with_no_case(format, texts)
            print(f"{format.tool}: {len(texts)} cases on {len(data)} tables, and {len(answers['formats'])} formats")
    print("\n".join(problems) or "Every verdict agrees.")
    return bool(problems)


if __name__ == "__main__":
    sys.exit(main())
