"""Past a stated limit comes a clear refusal, in a process whose memory and processor time are capped."""

import gzip
import json
import subprocess
import sys
import zipfile

import openpyxl
import pytest

pytestmark = pytest.mark.slow

MEGABYTE = b"1" * 2**20
RULES = "rules: [{rule: row_count, min: 0}]\n"
CAPPED = """
import json, resource, sys
resource.setrlimit(resource.RLIMIT_DATA, (2 * 2**30, 2 * 2**30))
resource.setrlimit(resource.RLIMIT_CPU, (90, 90))
import dq_ops as dq
for name in sys.argv[1:]:
    try:
        outcome = dq.check(*(("plain.csv", name) if name.endswith(".yml") else (name, "plain.yml"))).status
    except dq.DqError as error:
        outcome = str(error)
    print(json.dumps([name, outcome]), flush=True)
"""


def text(*parts):
    return lambda path: path.write_text("".join(part * times for part, times in parts))


def aliases(first, levels):
    lines = [f"  a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 10)}]\n" for n in range(1, levels)]
    return text((f"{RULES}metadata:\n  a0: &a0 {first}\n{''.join(lines)}", 1))


def gzip_bomb(path):
    path.write_bytes(gzip.compress(MEGABYTE) * 10_000)


def zip_bomb(member):
    def write(path):
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as zip, zip.open(member, "w") as inner:
            for _ in range(260):
                inner.write(MEGABYTE)

    return write


def far_corner(path):
    book = openpyxl.Workbook()
    book.active["A1"], book.active["XFD1048576"] = "a", 1
    book.save(path)


CASES = {
    "plain.csv": (text(("a\n1\n", 1)), "pass"),
    "plain.yml": (text((RULES, 1)), "pass"),
    "large.yml": (text((RULES, 1), ("# padding\n", 600_000)), "is over 5 MB"),
    "deep.yml": (text(("rules: ", 1), ("[", 100_000)), "nested"),
    "aliases.yml": (aliases("x", 30), "at most 1,000,000 values"),
    "long aliases.yml": (aliases("x" * 100_000, 6), "50,000,000 characters"),
    "pattern.yml": (text(("rules: [{rule: matches, column: a, pattern: ", 1), ("a", 20_001), ("}]", 1)), "20,000"),
    "long line.csv": (text(("a,b\n1,", 1), ("x", 1_900_000), ("\n", 1)), "pass"),
    "longer line.csv": (text(("a,b\n", 1), ("1,2\n", 999), ("x", 2_100_000), (",1\n", 1)), "line 1001: the line is"),
    "endless line.csv": (text(("a,b\n1,", 1), ("x", 50_000_000)), "line 2: the line is longer than 2,000,000"),
    "open quote.csv": (text(('a,b\n1,"', 1), ("2,3\n", 2_000_000)), "line 2: a quote is not closed"),
    "wide.csv": (text(("a,", 500_000), ("b\n", 1)), "over 10,000 columns"),
    "large.jsonl": (text(('{"a": 1}\n{"a": "', 1), ("x", 50_000_000), ('"}\n', 1)), "line 2: a record is larger"),
    "deep.jsonl": (text(('{"a":', 200), ("1", 1), ("}", 200)), "nested more than 100 deep"),
    "deeper.jsonl": (text(('{"a": 1}\n', 1), ('{"a":', 100_000), ("1", 1), ("}", 100_000)), "nested more than 100"),
    "deeper.json": (text(('[{"a":', 100_000)), "nested more than 100 deep"),
    "bomb.csv.gz": (gzip_bomb, "unpacks to over 256 MB"),
    "bomb.xlsx": (zip_bomb("xl/workbook.xml"), "unpacks to over 256 MB"),
    "sparse.xlsx": (far_corner, "spans over 50,000,000 cells"),
}


@pytest.fixture(scope="module")
def outcomes(tmp_path_factory):
    """One process for all, since starting Python takes longer than most refusals."""
    folder = tmp_path_factory.mktemp("limits")
    for name, (write, _) in CASES.items():
        write(folder / name)
    command = [sys.executable, "-c", CAPPED, *CASES]
    run = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=600, check=False)
    for name in CASES:
        (folder / name).unlink()
    return dict(map(json.loads, run.stdout.splitlines())), f"exit {run.returncode}: {run.stderr[-2000:]}"


@pytest.mark.parametrize("name", CASES)
def test_a_limit(outcomes, name):
    found, ending = outcomes
    assert CASES[name][1] in found.get(name, ""), ending
